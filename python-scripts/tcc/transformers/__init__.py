"""Compiles the language and speech models of Hugging Face's transformers for `tcc.Generator`."""

import os
from typing import Any

import tcc
from tcc._capi import StrPath
from tcc.errors import CompileError

try:
    import torch
    import transformers
except ImportError as error:
    raise ImportError(f"{error}; pip install 'tcc-compiler[transformers]'") from None

from tcc.transformers._export import export_decoder, export_encoder_decoder

__all__ = ["compile", "export"]

_USUAL_LENGTH = 2048


def _load(name: StrPath) -> Any:
    config = transformers.AutoConfig.from_pretrained(name)
    if not config.is_encoder_decoder:
        kind = transformers.AutoModelForCausalLM
    elif type(config) in transformers.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING:
        kind = transformers.AutoModelForSpeechSeq2Seq
    else:
        kind = transformers.AutoModelForSeq2SeqLM
    return kind.from_pretrained(name, dtype=torch.float32)


def _cache_length(config: Any, asked: int | None) -> int:
    config = config.get_text_config(decoder=True)
    limits = (
        getattr(config, name, None) for name in ("max_target_positions", "max_position_embeddings")
    )
    limit = next((limit for limit in limits if limit and limit > 0), None)
    if asked is not None and asked < 4:
        raise CompileError(f"max_length must be at least 4, not {asked}")
    return min(asked or _USUAL_LENGTH, limit or asked or _USUAL_LENGTH)


def export(model: Any, max_length: int | None = None, encoder_input: Any = None) -> dict[str, Any]:
    """The programs that `compile` compiles with `keep_state`, by their entry points."""
    model = _load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, transformers.PreTrainedModel) or not model.can_generate():
        raise CompileError(
            f"a {type(model).__name__} does not generate tokens; give a model with a head for "
            "that, such as AutoModelForCausalLM loads, or use tcc.compile"
        )
    length, was_training = _cache_length(model.config, max_length), model.training
    try:
        with torch.no_grad():
            if model.eval().config.is_encoder_decoder:
                return export_encoder_decoder(model, length, encoder_input)
            return {"run": export_decoder(model, length)}
    finally:
        model.train(was_training)


def compile(
    model: Any,
    output: StrPath | None = None,
    *,
    max_length: int | None = None,
    encoder_input: Any = None,
    **options: Any,
) -> tcc.Model:
    """Compiles a model that generates, given as an object, a name on the hub or a folder.

    The cache holds `max_length` tokens: 2048 by default, and no more than the model has positions.
    An encoder that takes neither tokens nor a spectrogram needs an example as `encoder_input`. The
    other options, such as `weight_type`, are those of `tcc.compile`.
    """
    programs = export(model, max_length, encoder_input)
    return tcc.compile(programs.get("run", programs), output=output, keep_state=True, **options)
