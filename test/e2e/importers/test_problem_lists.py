"""One attempt names everything that stops a model, and nothing that merely follows from it."""

import json

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper
from torch import nn

import scripting
from harness import Function, export, tcc, tcc_error
from onnx_models import check_with_runtime, floats, ints, make_graph, make_model, node, save


def check_problems(path, expected, unsupported, *flags):
    """`expected` has the layers and a part of the cause of each problem, in order."""
    summary = json.loads(tcc("inspect", path, "--json", *flags).stdout)
    found = [(problem["layers"], problem["cause"]) for problem in summary["problems"]]
    assert [layers for layers, _ in found] == [layers for layers, _ in expected], found
    assert all(part in cause for (_, part), (_, cause) in zip(expected, found, strict=True)), found
    assert summary["unsupported"] == unsupported

    message = tcc_error("compile", path, "-o", path.with_name("out.so"), *flags)
    for text in message, tcc("inspect", path, *flags).stdout:
        assert all(part in text for _, part in expected) and all(op in text for op in unsupported)
    return message


class Unsigned(nn.Module):
    def forward(self, x):
        return x + torch.ones_like(x, dtype=torch.uint32)


class Chosen(nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda x: x.digamma(), Unsigned().forward, [x])


class Repeated(nn.Module):
    def forward(self, x):
        return torch.while_loop(lambda x: x.sum() < 9, lambda x: (x.erfinv(),), (x,))[0]


def troubled(*more):
    layers = [Function(torch.lgamma), nn.Dropout(), nn.Linear(4, 4), Unsigned(), nn.Dropout()]
    return nn.Sequential(*layers, nn.Linear(4, 4), *more)


def test_pt2(tmp_path):
    free = {0: torch.export.Dim("batch"), 1: torch.export.Dim("steps")}
    path = export(troubled(), [torch.randn(2, 3, 4)], tmp_path / "m.pt2", dynamic_shapes=[free])
    expected = [(["1", "4"], "model.eval()"), (["3"], "uint32")]
    unsupported = {"aten.lgamma": ["0"]}
    message = check_problems(path, expected, unsupported, "--input-shape", "Nx5x4")
    assert "3 problems" in message and "layers '1', '4' (aten.dropout)" in message
    check_problems(path, expected, unsupported)

    torch.save({"2.weight": torch.eye(4)}, tmp_path / "w.pt")
    flags = ["--weights", tmp_path / "w.pt", "--input-shape", "2x3"]
    check_problems(path, [([], "5.weight"), ([], "2 dimensions"), *expected], unsupported, *flags)


def test_pt2_subgraphs(tmp_path):
    model = nn.Sequential(Repeated(), Chosen(), nn.Dropout())
    summary = tcc("inspect", export(model, [torch.rand(3)], tmp_path / "m.pt2"), "--json").stdout
    summary = json.loads(summary)
    assert set(summary["unsupported"]) == {"aten.erfinv", "aten.digamma"}
    assert [problem["op"] for problem in summary["problems"]] == ["aten.ones_like", "aten.dropout"]


def test_samples_that_depend_on_each_other_are_no_problem(tmp_path):
    path = export(lambda x: x - x.mean(0), [torch.randn(2, 3)], tmp_path / "m.pt2")
    summary = json.loads(tcc("inspect", path, "--json", "--input-shape", "Nx3").stdout)
    assert not summary["problems"] and [extent["name"] for extent in summary["extents"]] == ["N"]


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout()

    def forward(self, x):
        x = self.dropout(x) if x.sum() > 0 else x.digamma()
        while x.max() > 1:
            x = x.erfinv()
        return x


class LogGamma(nn.Module):
    def forward(self, x):
        return x.lgamma()


@pytest.mark.parametrize("shape", ["2x4", None])
def test_scripted(shape, tmp_path):
    model = nn.Sequential(LogGamma(), nn.Linear(4, 4), Gated(), nn.Dropout())
    expected = [(["2.dropout", "3"], "model.eval()")]
    unsupported = {"aten.lgamma": ["0"], "aten.digamma": ["2"], "aten.erfinv": ["2"]}
    path = scripting.save(scripting.script(model), tmp_path)
    if shape:
        check_problems(path, expected, unsupported, "--input-shape", shape)
    else:
        check_problems(path, [([], "--input-shape input="), *expected], unsupported)


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right, self.after = nn.Linear(4, 2), nn.Linear(5, 2), nn.Linear(2, 2)

    def forward(self, x):
        return self.after(self.left(x)), self.right(x)


def test_scripted_layers_that_do_not_fit(tmp_path):
    path = scripting.save(scripting.script(TwoHeads()), tmp_path)
    check_problems(path, [(["left"], "linear"), (["right"], "linear")], {}, "--input-shape", "1x3")


def troubled_graph():
    def branch(*nodes):
        return make_graph(nodes, outputs=nodes[-1].output)

    body = make_graph(
        [node("Elu", ["v"], ["next"], "in_loop", beta=1.0), node("Det", ["next"], ["det"], "deep")],
        {"i": np.array(0), "go": np.array(True), "v": (2, 2)},
        outputs=["go", "det"],
    )
    choices = {
        "then_branch": branch(node("Neg", ["c"], ["t"], "in_then", gamma=1.0)),
        "else_branch": branch(node("Cast", ["c"], ["e"], "in_else", to=TensorProto.UINT32)),
    }
    nodes = [
        node("Det", ["x"], ["a"], "first"),
        node("MatMul", ["a", "w"], ["b"], "sound"),
        node("Relu", ["b"], ["c"], "odd", axis=1),
        node("If", ["use"], ["d"], "choice", **choices),
        node("Loop", ["trips", "", "d"], ["y"], "loop", body=body),
    ]
    inputs = {"x": ("n", "h", 3, 3), "use": np.array(True), "trips": np.array(2)}
    inputs["wide"] = np.zeros(2, np.uint64)
    return make_model(nodes, inputs, {"w": floats(5, 2)})


def test_onnx_without_records_of_shapes(tmp_path):
    path = save(troubled_graph(), tmp_path)
    expected = [
        ([], "input 'wide': the element type uint64"),
        (["odd"], "'axis'"),
        (["in_then"], "'gamma'"),
        (["in_else"], "uint32"),
        (["in_loop"], "'beta'"),
    ]
    check_problems(path, expected, {"Det": ["first", "deep"]})


def test_onnx_with_records_of_shapes(tmp_path):
    nodes = [
        node("Det", ["x"], ["a"], "first"),
        node("Reshape", ["a", "shape"], ["y"], "unfit"),
        node("MatMul", ["a", "w"], ["z"], "sound"),
    ]
    weights = {"shape": ints(7, -1), "w": floats(5, 2)}
    model = make_model(nodes, {"x": ("n", 5, 3, 3)}, weights, ["y", "z"])
    check_problems(save(model, tmp_path), [], {"Det": ["first"]})
    model.graph.value_info.append(helper.make_tensor_value_info("a", TensorProto.FLOAT, ["n", 5]))
    check_problems(save(model, tmp_path), [(["unfit"], "1x5 cannot be")], {"Det": ["first"]})


def test_a_missing_data_file_is_one_problem(tmp_path):
    nodes = [node("Add", [f"t{i}", f"w{i}"], [f"t{i + 1}"], f"add{i}") for i in range(9)]
    model = make_model(nodes, {"t0": (3,)}, {f"w{i}": floats(3) for i in range(9)}, ["t9"])
    options = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
    onnx.save(model, tmp_path / "model.onnx", **options)
    (tmp_path / "data").unlink()
    layers = [f"add{i}" for i in range(9)]
    check_problems(tmp_path / "model.onnx", [(layers, "'data', which cannot be opened")], {})


@pytest.mark.parametrize(
    "shapes",
    [
        {"a": ("batch", "steps"), "b": ("batch", "steps"), "c": ("batch", "steps")},
        {"a": ("batch", "steps"), "b": ("steps",), "c": ("batch", None)},
        {"a": ("steps", "steps"), "b": (1, "steps"), "c": ("steps", 1)},
    ],
    ids=["alike", "first", "square"],
)
def test_open_extents_that_inputs_share(shapes, tmp_path):
    path = save(make_model([node("Sum", list(shapes), ["y"])], shapes), tmp_path)
    sizes = {"batch": 2, "steps": 5, None: 5, 1: 1}
    inputs = {name: floats(*map(sizes.get, shape)) for name, shape in shapes.items()}
    check_with_runtime(path, inputs)


@pytest.mark.parametrize("first", ["N", "2"])
def test_an_extent_given_for_one_input_holds_for_those_that_share_it(first, tmp_path):
    shapes = dict.fromkeys("ab", ("batch", "steps"))
    path = save(make_model([node("Add", list(shapes), ["y"])], shapes), tmp_path)
    inputs = {name: floats(2, 5) for name in shapes}
    check_with_runtime(path, inputs, "--input-shape", f"b={first}x5")
