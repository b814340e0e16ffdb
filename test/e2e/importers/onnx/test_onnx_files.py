"""How ONNX files hold their tensors, and what is said of files that are wrong."""

import hashlib
import json
import os
import random
import subprocess

import ml_dtypes
import numpy as np
import onnx
import pytest
import torch
from huggingface_hub.utils._shared_blobs import shared_blob_path
from onnx import TensorProto, helper, numpy_helper

from harness import AVX2, TCC, check_file, tcc, tcc_error
from onnx_models import floats, ints, make_graph, make_model, node, one_op, save, to_torch

WEIGHT = np.arange(6, dtype=np.float32).reshape(2, 3)


def refusal(model, folder, *flags):
    path = save(model, folder)
    message = tcc_error("compile", path, "-o", folder / "model.so", *flags)
    assert str(path) in message and not (folder / "model.so").exists()
    return message


def adder():
    return one_op("Add", {"x": (2, 3)}, {"w": WEIGHT})


def check_adder(path, *flags, weight=WEIGHT):
    x = torch.randn(2, 3)
    check_file(path, [x], [x + to_torch(weight)], *flags, variants=[AVX2])


def external_adder(**entries):
    model = adder()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return model


def test_elements_in_typed_lists_and_as_raw_data(tmp_path):
    types = [np.bool_, np.uint8, np.int8, np.int16, np.int32, np.int64, np.float16, np.float32]
    arrays = [np.array([-3, 0, 100]).astype(t) for t in [*types, np.float64, ml_dtypes.bfloat16]]
    nodes = []
    for array in arrays:
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        for tensor in helper.make_tensor("", kind, [3], array), numpy_helper.from_array(array):
            nodes.append(node("Constant", [], [f"y{len(nodes)}"], value=tensor))
    path = save(make_model(nodes, outputs=[n.output[0] for n in nodes]), tmp_path)
    check_file(path, [], [to_torch(a) for a in arrays for _ in range(2)], variants=[AVX2])


@pytest.mark.parametrize("indices", [ints(1, 5), ints(0, 1, 1, 2).reshape(2, 2)])
def test_sparse_initializer(indices, tmp_path):
    model = adder()
    del model.graph.initializer[:]
    values = numpy_helper.from_array(np.float32([7, 9]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    check_adder(save(model, tmp_path), weight=np.float32([[0, 7, 0], [0, 0, 9]]))


def test_weights_listed_as_inputs_and_unused_ones_of_any_type(tmp_path):
    model = adder()
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [2, 3]))
    model.graph.initializer.append(helper.make_tensor("labels", TensorProto.STRING, [1], [b"cat"]))
    check_adder(save(model, tmp_path))


def test_weights_from_a_checkpoint(tmp_path):
    other = floats(2, 3)
    torch.save({"w": to_torch(other)}, tmp_path / "weights.pt")
    check_adder(save(adder(), tmp_path), "--weights", tmp_path / "weights.pt", weight=other)


def test_external_data_in_a_subfolder_at_an_odd_offset(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "w.bin").write_bytes(b"abc" + WEIGHT.tobytes() + b"rest")
    check_adder(save(external_adder(location="data/w.bin", offset=3, length=24), tmp_path))


def test_external_data_in_a_file_for_each_tensor(tmp_path):
    weights = {f"w{i}": floats(2, 3) for i in range(40)}
    path = tmp_path / "model.onnx"
    options = {"all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(one_op("Max", {"x": (2, 3)}, weights), path, save_as_external_data=True, **options)
    x = torch.full((2, 3), -9.0)
    check_file(path, [x], [to_torch(np.max(list(weights.values()), 0))], variants=[AVX2])


def test_model_and_data_as_links_into_a_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir(), snapshot.mkdir()
    (blobs / "1f3a").write_bytes(WEIGHT.tobytes())
    (snapshot / "w.bin").symlink_to("../blobs/1f3a")
    (snapshot / "model.onnx").symlink_to(save(external_adder(location="w.bin"), blobs))
    check_adder(snapshot / "model.onnx")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def cache_file(cache, name, content, is_shared):
    """Stores a file as the Hugging Face cache does, and returns its path in the snapshot."""
    digest, repository = hashlib.sha256(content).hexdigest(), cache / "models--me--adder"
    blob = real = repository / "blobs" / digest
    if is_shared:
        real = shared_blob_path(cache, digest[::-1])
        link(blob, real)
    real.parent.mkdir(parents=True, exist_ok=True)
    real.write_bytes(content)
    link(path := repository / "snapshots" / ("0" * 40) / name, blob)
    return path


@pytest.mark.parametrize("shares_data", [False, True])
@pytest.mark.parametrize("shares_model", [False, True])
def test_the_hugging_face_cache(shares_model, shares_data, tmp_path):
    model = external_adder(location="model.onnx_data").SerializeToString()
    cache = tmp_path / "hub"
    path = cache_file(cache, "onnx/model.onnx", model, shares_model)
    data = cache_file(cache, "onnx/model.onnx_data", WEIGHT.tobytes(), shares_data)
    check_adder(path)

    for elsewhere in "token", "blobs/ab/abcd", "hub/blobs/ab/cdef", "hub/models--b/blobs/abcd":
        (tmp_path / elsewhere).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / elsewhere).write_bytes(WEIGHT.tobytes())
        # The last link on the way: the snapshot's, or that of the repository's blob.
        last = data.parent / data.readlink() if shares_data else data
        last.unlink()
        last.symlink_to(tmp_path / elsewhere)
        assert "out of the model's folder" in tcc_error("compile", path, "-o", tmp_path / "m.so")


@pytest.mark.parametrize(
    "location",
    ["../w.bin", "inner/../../w.bin", "{root}/w.bin", "link.bin", "up/w.bin", "twin.bin"],
)
def test_external_data_outside_the_folder(location, tmp_path):
    folder, twin = tmp_path / "model", tmp_path / "model2"
    (folder / "inner").mkdir(parents=True), twin.mkdir()
    for place in tmp_path, twin:
        (place / "w.bin").write_bytes(WEIGHT.tobytes())
    (folder / "link.bin").symlink_to("../w.bin")
    (folder / "twin.bin").symlink_to("../model2/w.bin")
    (folder / "up").symlink_to("..")
    message = refusal(external_adder(location=location.format(root=tmp_path)), folder)
    assert "outside its folder" in message or "out of the model's folder" in message


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "gone.bin"}, "'gone.bin', which cannot be opened"),
        ({"location": "folder"}, "not a regular file"),
        ({}, "has no location"),
        ({"location": "w.bin", "offset": 4}, "beyond the end of 'w.bin'"),
        ({"location": "w.bin", "offset": 2**64 - 8}, "beyond the end of 'w.bin'"),
        ({"location": "w.bin", "offset": -1}, "'-1' in place of a number"),
        ({"location": "w.bin", "length": 20}, "holds 20 bytes, but its shape needs 24"),
    ],
)
def test_bad_external_data(entries, cause, tmp_path):
    (tmp_path / "w.bin").write_bytes(WEIGHT.tobytes())
    (tmp_path / "folder").mkdir()
    message = refusal(external_adder(**entries), tmp_path)
    assert "tensor 'w'" in message and cause in message


@pytest.mark.parametrize(
    ("dims", "cause"),
    [([2, 4], "holds 24 bytes"), ([-2, -3], "negative"), ([2**62, 4], "too large")],
)
def test_tensor_that_does_not_fit_its_shape(dims, cause, tmp_path):
    model = adder()
    model.graph.initializer[0].dims[:] = dims
    assert cause in refusal(model, tmp_path)


def test_truncated_file(tmp_path):
    content = adder().SerializeToString()
    path = tmp_path / "model.onnx"
    for size in range(3, len(content), 11):
        path.write_bytes(content[:size])
        assert "truncated or damaged" in tcc_error("compile", path, "-o", tmp_path / "model.so")


def test_damaged_files_never_give_a_signal(tmp_path):
    nodes = [
        node("Conv", ["x", "w"], ["c"], pads=[1, 1, 1, 1], strides=[2, 2]),
        node("Resize", ["c", "", "scales"], ["r"], mode="linear"),
        node("Reshape", ["r", "shape"], ["y"]),
    ]
    weights = {"w": floats(1, 1, 2, 2), "scales": np.float32([1, 1, 2, 2]), "shape": ints(0, -1)}
    content = make_model(nodes, {"x": (1, 1, 4, 4)}, weights).SerializeToString()
    generator, path, statuses = random.Random(0), tmp_path / "model.onnx", set()
    for _ in range(40):
        damaged = bytearray(content)
        damaged[generator.randrange(len(content))] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged)
        command = [TCC, "compile", path, "-o", tmp_path / "model.mlir"]
        statuses.add(subprocess.run(command, capture_output=True, check=False).returncode)
    assert statuses == {0, 1}


def test_unsupported_ops_are_listed_at_once(tmp_path):
    body = [node("StringSplit", ["a"], ["b"], "noise")]
    function = helper.make_function("mine", "Block", ["a"], ["b"], body, [])
    nodes = [
        node("Det", ["x"], ["a"], "first"),
        node("Det", ["a"], ["b"], "second"),
        node("Block", ["b"], ["c"], "block", domain="mine"),
        node("Magic", ["c"], ["y"], "spell\x1b[2J", domain="mine"),
        node("StringConcat", ["x"], ["unused"]),
    ]
    model = make_model(nodes, {"x": (2, 2)}, functions=[function])
    message = refusal(model, tmp_path)
    assert "Det: 2 uses, in 'first', 'second'" in message
    assert "StringSplit: 1 use, in 'block/noise'" in message
    assert "mine.Magic" in message and "\x1b" not in message and "StringConcat" not in message

    summary = tcc("inspect", tmp_path / "model.onnx", "--json").stdout
    assert all(op in json.dumps(json.loads(summary)["unsupported"]) for op in ("Det", "mine.Magic"))


IMAGE = {"x": (1, 2, 4, 4)}
KERNEL = {"w": np.ones((2, 2, 3, 3), np.float32)}

BAD_NODES = {
    "'axis' is repeated, or is not one that tcc knows": one_op("Relu", IMAGE, axis=1),
    "'alpha' must be a float": one_op("Elu", IMAGE, alpha=1),
    "'kernel_shape' is missing": one_op("MaxPool", IMAGE),
    "'strides' holds 0": one_op("Conv", IMAGE, KERNEL, strides=[0, 1]),
    "'pads' has 2 values, but needs 4": one_op("Conv", IMAGE, KERNEL, pads=[1, 1]),
    "'kernel_shape' does not match": one_op("Conv", IMAGE, KERNEL, kernel_shape=[2, 2]),
    "'auto_pad' is 'SAME', but must be one of": one_op("Conv", IMAGE, KERNEL, auto_pad="SAME"),
    "group": one_op("Conv", IMAGE, KERNEL, group=0),
    "axis 4 is out of range": one_op("Softmax", IMAGE, axis=4),
    "axis 1 is repeated": one_op("Transpose", IMAGE, perm=[0, 1, 1, 2]),
    "input 1 is missing": one_op("Add", IMAGE),
    "input 1 is not supported": one_op("Relu", IMAGE, KERNEL),
    "output 1 is not supported": one_op("Relu", IMAGE, outputs=["y", "z"]),
    "1x2x4x4 cannot be reshaped to 5x-1": one_op("Reshape", IMAGE, {"s": ints(5, -1)}),
    "out of range": one_op("Gather", IMAGE, {"i": ints(2)}, axis=1),
    "do not add up to 4": one_op("Split", IMAGE, {"s": ints(1, 2)}, ["y", "z"], axis=2),
    "step": one_op("Slice", IMAGE, {k: ints(0) for k in "abcd"}),
    "pairs extents of 2 and 4": one_op("Einsum", IMAGE, equation="abbc"),
    "element type uint32 is not supported": one_op("Cast", IMAGE, to=TensorProto.UINT32),
    "'ghost' is not an input": make_model([node("Neg", ["ghost"], ["y"], "layer")], IMAGE),
}


@pytest.mark.parametrize("cause", BAD_NODES)
def test_bad_node(cause, tmp_path):
    model = BAD_NODES[cause]
    message = refusal(model, tmp_path)
    assert f"layer 'layer' ({model.graph.node[0].op_type})" in message and cause in message


def nested_branches(depth):
    """Graphs within graphs, as bytes, since protobuf's own library limits their depth."""

    def field(number, content):
        size, length = len(content), bytearray()
        while size > 127:
            length.append(size & 127 | 128)
            size >>= 7
        return bytes([number << 3 | 2, *length, size]) + content

    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return b"\x08\x08" + field(7, graph)


def test_graphs_nested_too_deep(tmp_path):
    (tmp_path / "model.onnx").write_bytes(nested_branches(5000))
    assert "nested more than 64 deep" in tcc_error("inspect", tmp_path / "model.onnx")


def calling(*callees):
    """A model of functions F0, F1 and so on, each of which calls the given one twice."""
    functions = []
    for i, callee in enumerate(callees):
        domain = "mine" if callee.startswith("F") else ""
        body = [node(callee, [a], [b], domain=domain) for a, b in ("ab", "bc")]
        functions.append(helper.make_function("mine", f"F{i}", ["a"], ["c"], body, []))
    return make_model([node("F0", ["x"], ["y"], domain="mine")], IMAGE, functions=functions)


def endless_loop():
    """It carries a list, so it can only be unrolled."""
    inputs = {"i": np.array(0), "go": np.array(True), "list": (1,)}
    body = make_graph([], inputs, outputs=["go", "list"])
    nodes = [
        node("SequenceConstruct", ["x"], ["start"]),
        node("Loop", ["", "yes", "start"], ["end"], body=body),
        node("ConcatFromSequence", ["end"], ["y"], axis=0),
    ]
    return make_model(nodes, IMAGE, {"yes": np.array(True)})


BAD_GRAPHS = {
    "cycle: layer 'one' depends on its own result through layer 'two'": make_model(
        [node("Add", ["x", "y"], ["a"], "one"), node("Neg", ["a"], ["y"], "two")], IMAGE
    ),
    "cycle: layer 'y'": make_model([node("Neg", ["y"], ["y"])], IMAGE),
    "both compute the tensor 'y'": make_model([node("Neg", ["x"], ["y"])] * 2, IMAGE),
    "'y' is not an input": make_model([], IMAGE),
    "returns no tensor": make_model([], IMAGE, outputs=[]),
    "opset 6, but the oldest": one_op("Relu", IMAGE, opset=6),
    "input 'x': the element type uint64": one_op("Abs", {"x": np.zeros(2, np.uint64)}),
    "'mine.F0' calls itself": calling("F0"),
    "once its functions are inlined": calling(*[f"F{i}" for i in range(1, 40)], "Neg"),
    "once its loops are unrolled": endless_loop(),
}


@pytest.mark.parametrize("cause", BAD_GRAPHS)
def test_bad_graph(cause, tmp_path):
    assert cause in refusal(BAD_GRAPHS[cause], tmp_path)


def test_newer_opset_compiles_with_a_warning(tmp_path):
    path = save(one_op("Relu", IMAGE, opset=99), tmp_path)
    assert "opset 99" in tcc("compile", path, "-o", tmp_path / "model.so").stderr


def test_every_opset_of_the_onnx_package_is_known(tmp_path):
    path = save(one_op("Relu", IMAGE, opset=onnx.defs.onnx_opset_version()), tmp_path)
    assert tcc("compile", path, "-o", tmp_path / "model.so").stderr == ""
