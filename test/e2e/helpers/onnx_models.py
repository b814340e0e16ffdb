"""Builds small ONNX models, and asks ONNX Runtime what they compute."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

from harness import AVX2, check_file

node = helper.make_node


def to_torch(array):
    array = numpy_helper.to_array(array) if isinstance(array, onnx.TensorProto) else array
    array = np.array(array)
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def floats(*shape):
    return torch.randn(shape).numpy()


def ints(*values):
    return np.array(values, np.int64)


def describe(name, value):
    """An input or output, like an array, or of the given shape in floats."""
    if isinstance(value, np.ndarray):
        kind = helper.np_dtype_to_tensor_dtype(value.dtype)
        return helper.make_tensor_value_info(name, kind, value.shape)
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, value)


def make_graph(nodes, inputs=None, weights=None, outputs=("y",)):
    return helper.make_graph(
        nodes,
        "graph",
        [describe(name, value) for name, value in (inputs or {}).items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.array(v), name) for name, v in (weights or {}).items()],
    )


def make_model(nodes, inputs=None, weights=None, outputs=("y",), opset=21, functions=()):
    domains = {n.domain: 1 for n in [*nodes, *functions]} | {"": opset}
    return helper.make_model(
        make_graph(nodes, inputs, weights, outputs),
        opset_imports=[helper.make_opsetid(*entry) for entry in domains.items()],
        functions=functions,
        ir_version=10,
    )


def one_op(op, inputs, weights=None, outputs=("y",), opset=21, **attributes):
    """A model of one node, which reads the inputs and then the weights; None leaves one out."""
    weights = weights or {}
    names = [name if value is not None else "" for name, value in (inputs | weights).items()]
    given = {name: value for name, value in weights.items() if value is not None}
    return make_model(
        [node(op, names, outputs, "layer", **attributes)], inputs, given, outputs, opset
    )


def save(model, folder):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def runtime_session(path, level=onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, save_as=""):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(save_as)
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def runtime_outputs(path, inputs):
    return [to_torch(output) for output in runtime_session(path).run(None, inputs)]


def with_unsigned_weights(path):
    """An equal model for ONNX Runtime, whose unsigned by signed products saturate without VNNI."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            shifted = (numpy_helper.to_array(tensor).astype(np.int16) + 128).astype(np.uint8)
            tensor.CopyFrom(numpy_helper.from_array(shifted, tensor.name))
    onnx.save(model, copy := path.with_suffix(".unsigned.onnx"))
    return copy


def check_with_runtime(path, inputs, *flags, variants=(AVX2,), tolerance=1e-5):
    tensors = [to_torch(value) for value in inputs.values()]
    expected = runtime_outputs(path, inputs)
    check_file(path, tensors, expected, *flags, variants=variants, tolerance=tolerance)


def export_onnx(model, inputs, path, dynamo=True, **options):
    """With `dynamo`, by PyTorch's present exporter, and otherwise by its TorchScript-based one."""
    torch.onnx.export(model, tuple(inputs), path, dynamo=dynamo, verbose=False, **options)
    return path
