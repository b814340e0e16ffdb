"""Writes the seeds of the ONNX fuzzer."""

import tempfile
from pathlib import Path

import onnx
import torch

from importers.onnx import test_onnx_files as files
from importers.onnx import test_onnx_graphs as graphs
from importers.onnx import test_onnx_quantized as quantized
from importers.onnx.test_onnx_ops import SWEEPS, Sweep
from importers.test_problem_lists import troubled_graph
from onnx_models import make_model, node


def models():
    for name, (function, opset) in SWEEPS.items():
        s = Sweep(0)
        function(s, opset)
        yield name, make_model(s.nodes, s.inputs, s.weights, s.outputs, opset)
    yield "external", files.external_adder(location="w.bin", offset=8, length=24)
    yield "functions", files.calling("F1", "Neg")
    yield "loop", graphs.doubling_loop(node("Less", ["i", "two"], ["more"]))
    yield "shapes", graphs.flattening_classifier(("batch", 3, 4, 4))[0]
    yield "problems", troubled_graph()
    with tempfile.TemporaryDirectory() as folder:
        yield "static", onnx.load(quantized.quantize_every_static_op(Path(folder))[0])
        yield "dynamic", onnx.load(quantized.quantize_every_dynamic_op(Path(folder))[0])


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = Path(__file__).parent / "seeds" / "onnx"
    folder.mkdir(exist_ok=True)
    for name, model in models():
        (folder / name).write_bytes(model.SerializeToString())
