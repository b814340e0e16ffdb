"""Models that ONNX Runtime's tools have quantized, against ONNX Runtime."""

import numpy as np
import pytest
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic
from torch import nn

from harness import O0, VARIANTS, compile_library, randomize, tcc, tcc_error
from onnx_models import (
    check_with_runtime,
    export_onnx,
    floats,
    one_op,
    runtime_outputs,
    save,
    with_unsigned_weights,
)
from zoo.quantize import quantize_onnx


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.depthwise = nn.Conv2d(16, 16, 3, padding=1, groups=16)
        self.left, self.right = nn.Conv2d(16, 9, 3, padding=1), nn.Conv2d(16, 9, 1)
        self.head = nn.Linear(18, 10)

    def forward(self, x):
        x = self.stem(x)
        x = x + self.depthwise(x)
        x = torch.cat([self.left(x).sigmoid(), nn.functional.leaky_relu(self.right(x))], 1)
        return self.head(nn.functional.adaptive_avg_pool2d(x, 1).flatten(1)), x


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    x, path = torch.randn(2, 3, 12, 10), tmp_path_factory.mktemp("float") / "model.onnx"
    return export_onnx(randomize(Network(), x), [x], path, dynamo=False, input_names=["x"]), x


def check_closely(path, x, *flags):
    """A value that falls on the other side of a rounding is off by a whole step, but few do."""
    expected = runtime_outputs(with_unsigned_weights(path), {"x": x.numpy()})
    for actual, wanted in zip(compile_library(path, *flags)(x), expected, strict=True):
        assert (actual - wanted).norm() < 2e-3 * wanted.norm()


def integer_products(path, folder):
    tcc("compile", path, "-o", folder / "kernels.ll", "--cpu", "znver4")
    kernels = (folder / "kernels.ll").read_text().split("\ndefine ")
    return sum("call" in kernel and "vpdpbusd" in kernel.partition("\n}")[0] for kernel in kernels)


@pytest.mark.parametrize(
    ("options", "in_integers"),
    [
        ({}, True),
        ({"activation_type": QuantType.QInt8, "per_channel": False}, True),
        ({"quant_format": QuantFormat.QOperator}, True),
        ({"weight_type": QuantType.QUInt8, "per_channel": False}, None),
        ({"activation_type": QuantType.QInt16}, False),
    ],
    ids=["unsigned", "signed", "operators", "unsigned-weights", "16-bit"],
)
def test_a_statically_quantized_network(options, in_integers, exported, tmp_path):
    source, x = exported
    path = quantize_onnx(source, tmp_path / "model.onnx", [[x.numpy()]], **options)
    check_closely(path, x)
    check_closely(path, x, *O0.flags)
    if in_integers is not None:
        assert (integer_products(path, tmp_path) >= 2) == in_integers


@pytest.mark.parametrize("weights", [QuantType.QInt8, QuantType.QUInt8], ids=str)
def test_a_dynamically_quantized_network(weights, tmp_path):
    network, x = (
        nn.Sequential(nn.Linear(32, 50), nn.GELU(), nn.Linear(50, 7)),
        torch.randn(2, 5, 32),
    )
    source = export_onnx(network, [x], tmp_path / "float.onnx", dynamo=False, input_names=["x"])
    quantize_dynamic(source, tmp_path / "model.onnx", weight_type=weights, per_channel=True)
    check_closely(tmp_path / "model.onnx", x)
    assert integer_products(tmp_path / "model.onnx", tmp_path) >= 1


@pytest.mark.parametrize("zero_point", [np.uint8(3), np.int8(-7), np.int16(100)], ids=repr)
def test_quantizing_rounds_halves_to_even_and_saturates(zero_point, tmp_path):
    inputs = {"x": np.float32([*np.arange(-300, 300) / 4, 1e9, -1e9])}
    model = one_op("QuantizeLinear", inputs, {"scale": np.float32(0.5), "zero": zero_point})
    check_with_runtime(save(model, tmp_path), inputs, variants=VARIANTS)


def test_scales_that_do_not_fit_are_refused(tmp_path):
    model = one_op("QuantizeLinear", {"x": floats(2, 3)}, {"scale": floats(4)})
    message = tcc_error("compile", save(model, tmp_path), "-o", tmp_path / "model.so")
    assert "'layer'" in message and "must be one number or 3, but is 4" in message
