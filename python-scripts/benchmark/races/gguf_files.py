"""Writes a model of Llama's family as llama.cpp's files, with no tokenizer."""

import ctypes
from pathlib import Path
from typing import Any

import gguf
import llama_cpp

from benchmark.artifacts import PeerError

# llama.cpp's counterpart of each weight type.
FILE_TYPES = {"f16": "F16", "bf16": "BF16", "int8": "Q8_0", "int4": "Q4_0"}


def _interleave_halves(weight: Any, heads: int) -> Any:
    """llama.cpp rotates neighbours, where transformers rotates the two halves of a head."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def write_f32(model: Any, path: Path) -> None:
    config = model.config
    if config.model_type != "llama" or config.rope_parameters["rope_type"] != "default":
        raise PeerError("only a plain Llama can be written for llama.cpp here")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for name, parameter in model.named_parameters():
        weight = parameter.detach().numpy()
        if count := heads.get(name.split(".")[-2]):
            weight = _interleave_halves(weight, count)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(source: Path, target: Path, weight_type: str) -> None:
    """As llama-quantize does."""
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{FILE_TYPES[weight_type]}")
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(options)):
        raise PeerError(f"llama.cpp cannot write {target}")
