"""--output-layer, for every format."""

import pytest
import torch
from torch import nn

import scripting
from harness import O0, check_file, export, tcc, tcc_error
from onnx_models import make_model, node, save

X = torch.tensor([[-1.0, 0.5, 2.0]])


class Magic(nn.Module):
    def forward(self, x):
        return x.lgamma()


def network():
    model = nn.Sequential()
    for name, layer in ("squash", nn.Tanh()), ("rectify", nn.ReLU(inplace=True)), ("end", Magic()):
        model.add_module(name, layer)
    return model


def as_onnx(folder):
    nodes = [
        node("Tanh", ["x"], ["a"], "squash"),
        node("Relu", ["a"], ["b"], "rectify"),
        node("Magic", ["b"], ["y"], "end"),
    ]
    return save(make_model(nodes, {"x": (1, 3)}), folder)


def as_pt2(folder):
    return export(network(), [X], folder / "model.pt2")


def as_trace(folder):
    return scripting.save(scripting.trace(network(), [X]), folder)


def as_module(folder):
    tcc("compile", as_onnx(folder), "-o", folder / "model.mlirbc", "--output-layer", "rectify")
    return folder / "model.mlirbc"


@pytest.fixture(scope="module", params=[as_onnx, as_pt2, as_trace, as_module])
def path(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("layers"))


def test_several_layers_come_in_the_order_of_the_options(path):
    flags = [f"--output-layer={name}" for name in ("rectify", "squash", "rectify")]
    expected = [X.tanh().relu(), X.tanh(), X.tanh().relu()]
    check_file(path, [X], expected, *flags, variants=[O0])


def test_unknown_names_get_near_ones_and_no_list_of_ops(path):
    flags = [f"--output-layer={name}" for name in ("sqash", "squash", "Rectifi")]
    message = tcc_error("compile", path, "-o", path.with_name("out.so"), *flags)
    for text in message, tcc("inspect", path, *flags).stdout:
        lines = [line for line in text.splitlines() if "no layer called" in line]
        assert len(lines) == 2 and "support" not in text
        assert "'sqash'" in lines[0] and "are 'squash'" in lines[0]
        assert "'Rectifi'" in lines[1] and "are 'rectify'" in lines[1]


def test_a_call_that_never_happens(path):
    message = tcc_error("compile", path, "-o", path.with_name("out.so"), "--output-layer=squash@1")
    assert "no layer called 'squash@1'" in message and "are 'squash'" in message
