"""ONNX Runtime's int8, as a peer."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numpy.typing import NDArray


def quantize_onnx(
    source: Path, output: Path, batches: Iterable[Sequence[NDArray[Any]]], **options: Any
) -> Path:
    """By default with unsigned activations and per-channel signed weights, which suit VNNI."""
    import onnx
    from onnxruntime import quantization

    names = [port.name for port in onnx.load(source).graph.input]
    feeds = (dict(zip(names, batch, strict=True)) for batch in batches)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    defaults = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder) / "prepared.onnx"
        quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(prepared, output, reader, **(defaults | options))
    return output
