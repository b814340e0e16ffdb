"""Models that ONNX Runtime's tools have quantized, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic
from onnxruntime.quantization.registry import IntegerOpsRegistry, QLinearOpsRegistry
from torch import nn

from harness import O0, VARIANTS, compile_library, randomize, tcc, tcc_error
from importers.onnx.test_onnx_ops import Sweep
from onnx_models import (
    check_with_runtime,
    describe,
    export_onnx,
    floats,
    ints,
    make_model,
    node,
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
        assert (actual - wanted).float().norm() < 2e-3 * wanted.float().norm()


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


def ops_of(path):
    return {n.op_type for n in onnx.load(path).graph.node}


def every_static_op():
    """A chain through all that the quantizer has an operator for."""
    steps = [
        ("Conv", ["w"], {"pads": [1] * 4}),
        ("Relu", [], {}),
        ("Pad", ["pads"], {}),
        ("AveragePool", [], {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [1, 2]}),
        ("Resize", ["", "scales"], {}),
        ("MaxPool", [], {"kernel_shape": [2, 2]}),
        ("Mul", ["factor"], {}),
        ("Clip", ["low", "high"], {}),
        ("Add", ["factor"], {}),
        ("LeakyRelu", [], {}),
        ("Transpose", [], {"perm": [0, 1, 3, 2]}),
        ("Gather", ["rows"], {"axis": 2}),
        ("Unsqueeze", ["axes"], {}),
        ("Squeeze", ["axes"], {}),
    ]
    nodes = [
        node(op, [f"t{i}" if i else "x", *more], [f"t{i + 1}"], op, **attributes)
        for i, (op, more, attributes) in enumerate(steps)
    ]
    nodes += [
        node("Split", [nodes[-1].output[0]], ["a", "b"], axis=1, num_outputs=2),
        node("Sigmoid", ["b"], ["gate"]),
        node("Where", ["choice", "a", "gate"], ["chosen"]),
        node("Concat", ["chosen", "a"], ["joined"], axis=1),
        node("GlobalAveragePool", ["joined"], ["pooled"]),
        node("Flatten", ["pooled"], ["flat"]),
        node("Gemm", ["flat", "matrix", "bias"], ["hidden"]),
        node("Reshape", ["hidden", "shape"], ["stacked"]),
        node("MatMul", ["stacked", "matrix"], ["scores"]),
        node("Softmax", ["scores"], ["y"]),
        node("ArgMax", ["scores"], ["best"], axis=-1),
    ]
    weights = {
        "w": floats(4, 3, 3, 3) / 4,
        "pads": ints(0, 0, 1, 0, 0, 0, 0, 2),
        "scales": np.float32([1, 1, 2, 2]),
        "factor": floats(4, 1, 1),
        "low": np.float32(-2),
        "high": np.float32(2),
        "rows": ints(3, 0, 5),
        "axes": ints(0),
        "choice": floats(3, 1) > 0,
        "matrix": floats(4, 4),
        "bias": floats(4),
        "shape": ints(1, 2, 4),
    }
    model = make_model(nodes, {"x": (2, 3, 8, 8)}, weights, ["y", "best", "joined"])
    return onnx.shape_inference.infer_shapes(model)


def quantize_every_static_op(folder, form=QuantFormat.QOperator):
    source, x = save(every_static_op(), folder), torch.randn(2, 3, 8, 8)
    assert ops_of(source) >= set(QLinearOpsRegistry) - {"EmbedLayerNormalization"}
    options = {"quant_format": form, "extra_options": {"ForceQuantizeNoInputCheck": True}}
    return quantize_onnx(source, folder / "quantized.onnx", [[x.numpy()]], **options), x


@pytest.mark.parametrize("form", [QuantFormat.QOperator, QuantFormat.QDQ], ids=str)
def test_every_op_of_static_quantization(form, tmp_path):
    path, x = quantize_every_static_op(tmp_path, form)
    if form == QuantFormat.QOperator:
        assert ops_of(path) >= {"QLinearAveragePool", "QLinearSoftmax", "QLinearWhere"}
    check_closely(path, x)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_forms_that_only_the_optimizer_writes(dtype, tmp_path):
    s, scale, zero = Sweep(0), np.array(0.0713, "f"), np.array(9, dtype)
    image = s.data((floats(2, 5, 6, 3) * 40).astype(dtype))
    codings = scale, zero, np.array(0.0531, "f"), zero
    pool = {"kernel_shape": [2, 3], "auto_pad": "SAME_UPPER", "strides": [2, 2]}
    s.add("com.microsoft.QLinearAveragePool", image, *codings, channels_last=1, **pool)
    weight, columns = (floats(3, 4) * 20).astype(dtype), floats(4)
    s.add("com.microsoft.DynamicQuantizeMatMul", s.data((2, 3)), weight, columns, "", floats(4))
    s.add("com.microsoft.MatMulIntegerToFloat", image, weight, scale, columns, zero, zero)
    check_with_runtime(
        save(make_model(s.nodes, s.inputs, s.weights, s.outputs), tmp_path), s.inputs
    )


def quantize_every_dynamic_op(folder, per_channel=True):
    fused = {"domain": "com.microsoft"}
    tables = {"words": floats(9, 8), "places": floats(5, 8), "segments": floats(2, 8)}
    tables |= {"gamma": floats(8), "beta": floats(8)}
    embed = ["x", "parts", *tables, "mask"]
    nodes = [
        node("Mod", ["x", "two"], ["parts"]),
        node("Min", ["x", "one"], ["mask"]),
        node("EmbedLayerNormalization", embed, ["e", "lengths"], **fused),
        node("Attention", ["e", "qkv", "qkv_bias", "lengths"], ["a"], num_heads=2, **fused),
        node("Transpose", ["a"], ["steps"], perm=[1, 0, 2]),
        node("LSTM", ["steps", *"wrb"], ["y", "h", "c"], hidden_size=6, direction="bidirectional"),
        node("Gather", ["words", "x"], ["rows"]),
        node("MatMul", ["rows", "qkv"], ["product"]),
        node("Conv", ["product", "kernel"], ["z"]),
    ]
    weights = tables | {"qkv": floats(8, 24) / 3, "qkv_bias": floats(24), "kernel": floats(2, 5, 3)}
    weights |= {"w": floats(2, 24, 8) / 3, "r": floats(2, 24, 6) / 3, "b": floats(2, 48)}
    weights |= {"one": np.int32(1), "two": np.int32(2)}
    x = torch.tensor([[3, 8, 1, 2, 5], [7, 4, 6, 0, 0]], dtype=torch.int32)
    model = make_model(nodes, {"x": x.numpy()}, weights, ["a", "y", "h", "c", "z"])
    # The quantizer cannot infer the types of the fused ops' results.
    model.graph.output[0].CopyFrom(describe("a", (2, 5, 8)))
    source = save(model, folder)
    assert ops_of(source) >= set(IntegerOpsRegistry)
    path, types = folder / "quantized.onnx", {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(source, path, per_channel=per_channel, extra_options=types)
    return path, x


@pytest.mark.parametrize("per_channel", [False, True])
def test_every_op_of_dynamic_quantization(per_channel, tmp_path):
    path, x = quantize_every_dynamic_op(tmp_path, per_channel)
    assert ops_of(path) >= {"QEmbedLayerNormalization", "QAttention", "DynamicQuantizeLSTM"}
    check_closely(path, x)


@pytest.mark.parametrize("zero_point", [np.uint8(3), np.int8(-7), np.int16(100)], ids=repr)
def test_quantizing_rounds_halves_to_even_and_saturates(zero_point, tmp_path):
    inputs = {"x": np.float32([*np.arange(-300, 300) / 4, 1e9, -1e9])}
    model = one_op("QuantizeLinear", inputs, {"scale": np.float32(0.5), "zero": zero_point})
    check_with_runtime(save(model, tmp_path), inputs, variants=VARIANTS)


def test_scales_that_do_not_fit_are_refused(tmp_path):
    model = one_op("QuantizeLinear", {"x": floats(2, 3)}, {"scale": floats(4)})
    message = tcc_error("compile", save(model, tmp_path), "-o", tmp_path / "model.so")
    assert "'layer'" in message and "must be one number or 3, but is 4" in message
