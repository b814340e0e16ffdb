"""Exports the steps of generation, with their caches as buffers."""

import copy
from typing import Any

import torch
from transformers import DynamicCache, EncoderDecoderCache, GenerationConfig, StaticCache
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache
from transformers.modeling_outputs import BaseModelOutput

from tcc.errors import CompileError

_TYPICAL_PROMPT = 128


def _export(module: Any, inputs: tuple[Any, ...], shapes: Any) -> Any:
    try:
        return torch.export.export(module, inputs, dynamic_shapes=shapes, strict=False)
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise CompileError(f"PyTorch cannot export the model with its cache: {cause}") from error


def _export_step(step: Any, length: int) -> Any:
    """A step takes tokens and their positions, and gives the scores of the token after them."""
    example = torch.arange(min(_TYPICAL_PROMPT, length // 2))
    tokens = torch.export.Dim("tokens", min=1, max=length - 1)
    inputs = torch.zeros_like(example)[None], example
    return _export(step, inputs, ({1: tokens}, {0: tokens}))


class _DecoderStep(torch.nn.Module):
    def __init__(self, model: Any, length: int) -> None:
        super().__init__()
        # The caller's model keeps its own settings.
        model = copy.copy(model)
        model.generation_config = GenerationConfig(use_cache=True, cache_implementation="static")
        self.step = TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=length)

    def forward(self, input_ids: Any, cache_position: Any) -> Any:
        return self.step(input_ids=input_ids, cache_position=cache_position)[:, -1].float()


def export_decoder(model: Any, length: int) -> Any:
    return _export_step(_DecoderStep(model, length), length)


def _first_cache(model: Any, encoder_input: Any) -> Any:
    """The cache after one token, which has the keys and values of what was encoded."""
    first = torch.zeros(1, 1, dtype=torch.long)
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    model(
        **{model.main_input_name: encoder_input},
        decoder_input_ids=first,
        cache=cache,
        use_cache=True,
    )
    return cache


class _Memory(torch.nn.Module):
    """What the encoder leaves for the decoder. Equal names make it one state of both."""

    def __init__(self, layers: Any, rows: int | None) -> None:
        """`rows` is the encoder's longest input, or None if its length is fixed."""
        super().__init__()
        self.count = len(layers)
        for index, layer in enumerate(layers):
            for kind in ("keys", "values"):
                _, heads, own, width = (tensor := getattr(layer, kind)).shape
                self.register_buffer(
                    f"{kind}{index}", tensor.new_zeros(1, heads, rows or own, width)
                )
        self.register_buffer("length", rows and torch.tensor(0))

    def layers(self) -> list[tuple[Any, Any]]:
        return [(getattr(self, f"keys{i}"), getattr(self, f"values{i}")) for i in range(self.count)]


class _Encode(torch.nn.Module):
    def __init__(self, model: Any, memory: _Memory) -> None:
        super().__init__()
        self.model, self.memory = model, memory

    def forward(self, encoder_input: Any) -> Any:
        cache = _first_cache(self.model, encoder_input).cross_attention_cache
        rows = cache.layers[0].keys.shape[2]
        for kept, layer in zip(self.memory.layers(), cache.layers, strict=True):
            for buffer, value in zip(kept, (layer.keys, layer.values), strict=True):
                buffer.index_copy_(2, torch.arange(rows), value)
        length = torch.full((), rows)
        if self.memory.length is not None:
            self.memory.length.copy_(length)
        return length


class _Decode(torch.nn.Module):
    """Unlike transformers' own wrapper, this does not project the encoder's output on each step."""

    def __init__(self, model: Any, memory: _Memory, first: Any, length: int) -> None:
        super().__init__()
        self.model, self.memory = model, memory
        self.cache = StaticCache(config=model.config, max_cache_len=length)
        _, heads, _, width = (keys := first.self_attention_cache.layers[0].keys).shape
        self.cache.early_initialization(1, heads, width, keys.dtype, keys.device)

    def forward(self, input_ids: Any, cache_position: Any) -> Any:
        for layer in self.cache.layers:
            layer.cumulative_length.copy_(cache_position[0])
        encoded = DynamicCache()
        for index, (keys, values) in enumerate(self.memory.layers()):
            encoded.update(keys[:, :, :1], values[:, :, :1], index)
            encoded.layers[index].keys, encoded.layers[index].values = keys, values
        rows, length = keys.shape[2], self.memory.length
        # Only its shape matters, since the keys and values are given.
        hidden = keys.new_zeros(1, rows, self.model.get_encoder().config.hidden_size)
        outputs = self.model(
            encoder_outputs=BaseModelOutput(hidden),
            attention_mask=None if length is None else (torch.arange(rows) < length)[None],
            decoder_input_ids=input_ids,
            cache=EncoderDecoderCache(self.cache, encoded),
            use_cache=True,
        )
        return outputs.logits[:, -1].float()


def _spectrogram(model: Any) -> Any:
    config = model.config
    if not hasattr(config, "num_mel_bins") or not hasattr(config, "max_source_positions"):
        raise CompileError(
            f"give an example of the encoder's {model.main_input_name!r} as encoder_input"
        )
    return torch.zeros(1, config.num_mel_bins, 2 * config.max_source_positions, dtype=model.dtype)


def export_encoder_decoder(model: Any, length: int, example: Any) -> dict[str, Any]:
    is_text = model.main_input_name == "input_ids"
    if example is None and is_text:
        example = torch.zeros(1, min(_TYPICAL_PROMPT, length // 2), dtype=torch.long)
    example = _spectrogram(model) if example is None else torch.as_tensor(example)
    first = _first_cache(model, example)
    memory = _Memory(first.cross_attention_cache.layers, length if is_text else None)
    shapes = ({1: torch.export.Dim("source", min=1, max=length - 1)},) if is_text else None
    return {
        "encode": _export(_Encode(model, memory), (example,), shapes),
        "decode": _export_step(_Decode(model, memory, first, length), length),
    }
