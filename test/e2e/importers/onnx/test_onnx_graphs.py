"""The structure of ONNX graphs: order, functions, control flow, open extents and output layers."""

import random

import numpy as np
import pytest
import torch
from onnx import AttributeProto, TensorProto, helper

from harness import AVX2, assert_matches, check_file, compile_library, tcc_error
from library import RunError
from onnx_models import (
    check_with_runtime,
    floats,
    ints,
    make_graph,
    make_model,
    node,
    one_op,
    save,
    to_torch,
)


def test_nodes_in_any_order(tmp_path):
    nodes = [node("Add", [f"t{i}", f"t{i // 2}"], [f"t{i + 1}"]) for i in range(12)]
    branch = make_graph([node("Neg", ["t12"], ["z"])], outputs=["z"])
    nodes.append(node("If", ["yes"], ["y"], then_branch=branch, else_branch=branch))
    random.Random(0).shuffle(nodes)
    values = [torch.randn(3)]
    for i in range(12):
        values.append(values[i] + values[i // 2])
    path = save(make_model(nodes, {"t0": (3,)}, {"yes": np.array(True)}), tmp_path)
    check_file(path, values[:1], [-values[-1]], variants=[AVX2])


def test_a_very_deep_graph_in_reverse_order(tmp_path):
    nodes = [node("Identity", [f"t{i}"], [f"t{i + 1}"]) for i in reversed(range(100_000))]
    path = save(make_model(nodes, {"t0": (3,)}, outputs=["t100000"]), tmp_path)
    x = torch.randn(3)
    check_file(path, [x], [x], variants=[AVX2])


def test_outputs_that_are_inputs_weights_or_repeated(tmp_path):
    x, w = floats(2), floats(2)
    model = make_model([node("Neg", ["x"], ["y"])], {"x": x}, {"w": w}, ["x", "y", "w", "y"])
    expected = [to_torch(value) for value in (x, -x, w, -x)]
    check_file(save(model, tmp_path), [to_torch(x)], expected)


def referring(proto, **references):
    for name, reference in references.items():
        proto.attribute.add(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT)
    return proto


def test_functions_with_attributes_defaults_and_their_own_opset(tmp_path):
    inner = helper.make_function(
        *("mine", "Inner", ["a", "low"], ["c"]),
        [
            referring(node("LeakyRelu", ["a"], ["b"]), alpha="slope"),
            node("Clip", ["b", "low"], ["c"]),
        ],
        [helper.make_opsetid("", 13)],
        attribute_protos=[helper.make_attribute("slope", 0.5)],
    )
    outer = helper.make_function(
        *("mine", "Outer", ["a"], ["c"]),
        [
            referring(node("Inner", ["a"], ["b"], domain="mine"), slope="leak"),
            node("Softmax", ["b"], ["c"]),
        ],
        [helper.make_opsetid("", 11), helper.make_opsetid("mine", 1)],
        attributes=["leak"],
    )
    nodes = [
        node("Outer", ["x"], ["given"], domain="mine", leak=0.25),
        node("Outer", ["x"], ["default"], domain="mine"),
    ]
    model = make_model(
        nodes, {"x": (2, 3, 4)}, outputs=["given", "default"], functions=[inner, outer]
    )
    x = torch.randn(2, 3, 4)
    expected = [
        torch.nn.functional.leaky_relu(x, slope).flatten(1).softmax(1).view_as(x)
        for slope in (0.25, 0.5)
    ]
    check_file(save(model, tmp_path), [x], expected, variants=[AVX2])


def branch(*nodes):
    return make_graph(nodes, outputs=nodes[-1].output)


def test_only_the_branch_that_is_taken_must_be_supported(tmp_path):
    choices = {
        "then_branch": branch(node("Neg", ["x"], ["a"])),
        "else_branch": branch(node("Det", ["x"], ["b"], "determinant")),
    }
    nodes = [
        node("Size", ["x"], ["size"]),
        node("Equal", ["size", "four"], ["small"]),
        node("If", ["small"], ["y"], **choices),
    ]
    path = save(make_model(nodes, {"x": ("n", "n")}, {"four": np.array(4)}), tmp_path)
    check_with_runtime(path, {"x": floats(2, 2)}, "--input-shape", "2x2")
    message = tcc_error("compile", path, "-o", tmp_path / "model.so", "--input-shape", "3x3")
    assert "Det: 1 use, in 'determinant'" in message


def test_a_branch_on_data_fails_only_where_it_is_taken(tmp_path):
    choices = {
        "then_branch": branch(node("Gather", ["x", "i"], ["a"])),
        "else_branch": branch(node("ReduceSum", ["x"], ["b"])),
    }
    inputs = {"use": np.array(True), "x": (3,), "i": ints(0)}
    library = compile_library(save(one_if(inputs, choices), tmp_path))
    x = torch.tensor([1.0, 2.0, 4.0])
    assert library(torch.tensor(True), x, torch.tensor([-2]))[0] == 2
    assert library(torch.tensor(False), x, torch.tensor([9]))[0] == 7
    with pytest.raises(RunError, match="out of range"):
        library(torch.tensor(True), x, torch.tensor([9]))

    path = save(one_if(inputs | {"i": np.array(0)}, choices), tmp_path)
    assert "same types and ranks" in tcc_error("compile", path, "-o", tmp_path / "model.so")


def one_if(inputs, choices):
    return make_model([node("If", ["use"], ["y"], **choices)], inputs)


def doubling_loop(*condition):
    """Doubles x while `condition` gives 'more', and also returns every step."""
    body = make_graph(
        [node("Add", ["v", "v"], ["twice"]), node("Neg", ["twice"], ["step"]), *condition],
        {"i": np.array(0), "go": np.array(True), "v": (1,)},
        outputs=["more", "twice", "step"],
    )
    nodes = [node("Loop", ["limit", "yes", "x"], ["y", "steps"], "doubler", body=body)]
    weights = {"limit": np.array(9), "yes": np.array(True), "two": np.array(2)}
    return make_model(nodes, {"x": (1,)}, weights, ["y", "steps"])


def test_a_loop_ends_on_a_known_condition(tmp_path):
    path = save(doubling_loop(node("Less", ["i", "two"], ["more"])), tmp_path)
    expected = [torch.tensor([8.0]), torch.tensor([[-2.0], [-4.0], [-8.0]])]
    check_file(path, [torch.ones(1)], expected, variants=[AVX2])


def test_a_loop_ends_on_data(tmp_path):
    model = doubling_loop(node("Less", ["twice", "x_limit"], ["more"]))
    model.graph.initializer.append(helper.make_tensor("x_limit", TensorProto.FLOAT, [], [5]))
    library = compile_library(save(model, tmp_path))
    for x, rounds in (1.0, 3), (3.0, 1), (-1.0, 9):
        steps = x * 2.0 ** torch.arange(1, rounds + 1)[:, None]
        assert_matches(library(torch.tensor([x])), [steps[-1], -steps])


def flattening_classifier(shape):
    """Flattens as exporters write x.view(x.size(0), -1)."""
    nodes = [
        node("GlobalAveragePool", ["x"], ["pooled"], "pool"),
        node("Shape", ["pooled"], ["shape"]),
        node("Gather", ["shape", "zero"], ["batch"]),
        node("Unsqueeze", ["batch", "axes"], ["batches"]),
        node("Concat", ["batches", "rest"], ["flat_shape"], axis=0),
        node("Reshape", ["pooled", "flat_shape"], ["features"], "flatten"),
        node("MatMul", ["features", "w"], ["y"], "classifier"),
    ]
    weights = {"zero": np.array(0), "axes": ints(0), "rest": ints(-1), "w": floats(3, 5)}
    return make_model(nodes, {"x": shape}, weights), to_torch(weights["w"])


@pytest.mark.parametrize("first", ["batch", None, -1])
def test_an_open_first_extent_is_the_batch(first, tmp_path):
    model, weight = flattening_classifier((first, 3, 4, 4))
    library = compile_library(save(model, tmp_path))
    for batch in 1, 2, 11:
        x = torch.randn(batch, 3, 4, 4)
        assert_matches(library(x), [x.mean((2, 3)) @ weight])


def test_input_shape_fixes_open_extents(tmp_path):
    model, weight = flattening_classifier(("batch", 3, "height", "width"))
    path = save(model, tmp_path)
    x = torch.randn(3, 3, 5, 6)
    for shape in "Nx3xHxW", "x=Nx3x5x6", "3x3x5x6":
        check_file(path, [x], [x.mean((2, 3)) @ weight], "--input-shape", shape, variants=[AVX2])


@pytest.mark.parametrize("name", ["flatten", "features"])
def test_output_layer_by_node_or_tensor_leaves_out_what_follows(name, tmp_path):
    model, _ = flattening_classifier((2, 3, 4, 4))
    model.graph.node[-1].op_type = "Magic"
    x = torch.randn(2, 3, 4, 4)
    path = save(model, tmp_path)
    check_file(path, [x], [x.mean((2, 3))], "--output-layer", name, variants=[AVX2])


def test_unknown_output_layer(tmp_path):
    path = save(flattening_classifier((2, 3, 4, 4))[0], tmp_path)
    message = tcc_error("compile", path, "-o", tmp_path / "model.so", "--output-layer", "flaten")
    assert "'flaten'" in message and "'flatten'" in message


@pytest.mark.parametrize(
    ("op", "indices", "weights"),
    [
        ("Gather", ints(0, 0), {}),
        ("GatherElements", ints(0, 0), {}),
        ("GatherND", ints(0, 0).reshape(2, 1), {}),
        ("ScatterElements", ints(0, 1), {"new": np.float32([1, 2])}),
        ("ScatterND", ints(0, 1).reshape(2, 1), {"new": np.float32([1, 2])}),
    ],
)
def test_an_index_out_of_range_fails_the_run(op, indices, weights, tmp_path):
    library = compile_library(save(one_op(op, {"x": (3,), "i": indices}, weights), tmp_path))
    x, fine = torch.randn(3), to_torch(indices)
    assert_matches(library(x, fine - 3), library(x, fine))
    for offset in 3, -5, 2**40:
        with pytest.raises(RunError, match="out of range"):
            library(x, fine + offset)


def test_half_models_compute_in_f32_but_round_where_they_cast(tmp_path):
    nodes = [
        node("Mul", ["x", "x"], ["square"]),
        node("Div", ["square", "x"], ["y"]),
        node("Cast", ["wide"], ["half"], to=TensorProto.FLOAT16),
        node("Cast", ["half"], ["z"], to=TensorProto.FLOAT),
    ]
    x, wide = np.float16([1000]), np.float32([1.0001])
    path = save(make_model(nodes, {"x": x, "wide": wide}, outputs=["y", "z"]), tmp_path)
    check_file(path, [to_torch(x), to_torch(wide)], [to_torch(x), torch.ones(1)], tolerance=0)


def test_guessed_extents_move_to_what_the_layers_need(tmp_path):
    """The first extent is guessed to be 1, for which there is no third row."""
    nodes = [node("Gather", ["x", "third"], ["row"]), node("Reshape", ["row", "shape"], ["y"])]
    model = make_model(nodes, {"x": ("rows", "length")}, {"third": ints(2), "shape": ints(3, -1)})
    library = compile_library(save(model, tmp_path))
    for x in (torch.randn(3, 6), torch.randn(9, 33)):
        assert library(x)[0].equal(x[2].reshape(3, -1))


def test_a_guessed_length_moves_far(tmp_path):
    nodes = [node("Gather", ["x", "late"], ["y"], axis=1)]
    model = make_model(nodes, {"x": (1, "samples")}, {"late": ints(480_000)})
    x = torch.randn(1, 480_001)
    assert compile_library(save(model, tmp_path))(x)[0].equal(x[:, -1:])
