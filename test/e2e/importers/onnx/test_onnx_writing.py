"""Models written as ONNX: they pass the checker, match in ONNX Runtime, and compile again."""

import collections
import os

import onnx
import pytest
import torch
from torch import nn

import scripting
from generated.trial import Route, check_program
from harness import (
    NETWORK_TOLERANCE,
    assert_matches,
    compile_library,
    export,
    reference,
    tcc,
    tcc_error,
)
from onnx_models import runtime_session, to_torch
from open_models import OPEN, export_tagger, texts
from ops import test_data_shapes as data_shapes
from zoo import networks

FIRST = int(os.environ.get("TCC_FIRST_PROGRAM", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("TCC_PROGRAMS", 12)))
BENCHMARKED = [
    "resnet50",
    "mobilenet_v2",
    "efficientnet_b0",
    "squeezenet1_1",
    "convnext_tiny",
    "vit_b_16",
]


def write(path, *flags):
    written = path.with_name("written.onnx")
    tcc("compile", path, "-o", written, *flags)
    onnx.checker.check_model(written, full_check=True)
    return written


def run(session, inputs):
    feeds = {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs, strict=True)}
    return [to_torch(y) for y in session.run(None, feeds)]


def check_written(written, model, calls, tolerance=1e-5):
    session, library = runtime_session(written), compile_library(written)
    for inputs in calls:
        assert_matches(run(session, inputs), reference(model, inputs), tolerance)
        assert_matches(library(*inputs), reference(model, inputs), tolerance)


def ops_in(written):
    return collections.Counter(node.op_type for node in onnx.load(written).graph.node)


@pytest.mark.parametrize(
    "name", ["resnet18@64", *(pytest.param(x, marks=pytest.mark.slow) for x in BENCHMARKED)]
)
def test_networks(name, tmp_path):
    network, inputs = networks.build(name, 1)
    written = write(export(network, inputs, tmp_path / "m.pt2"))
    check_written(written, network, [inputs], NETWORK_TOLERANCE)
    convolutions = sum(isinstance(module, nn.Conv2d) for module in network.modules())
    assert ops_in(written)["Conv"] == convolutions
    names = {tensor.name for tensor in onnx.load(written).graph.initializer}
    assert all(name in names for name, _ in network.named_parameters())


def test_a_published_encoder_of_any_length(tmp_path):
    encoder, inputs = networks.build("all-MiniLM-L6-v2@16", 2)
    axes = [{0: OPEN, 1: OPEN}] * 2
    written = write(export(encoder, inputs, tmp_path / "m.pt2", dynamic_shapes=axes))
    calls = []
    for batch, length in (1, 7), (3, 41):
        mask = torch.arange(length) < torch.randint(1, length, (batch, 1))
        calls.append((torch.randint(1000, 20000, (batch, length)), mask.long()))
    check_written(written, encoder, calls, NETWORK_TOLERANCE)
    assert (ops_in(written)["Attention"], ops_in(written)["LayerNormalization"]) == (6, 13)


class Steered(nn.Module):
    def forward(self, x):
        x = x + 1 if bool(x[0, 0] > 0) else x * 3
        while bool(x.abs().sum() > 2):
            x = x / 2
        return x[x[:, 1] != 0]


def test_a_script_with_a_loop_and_a_branch(tmp_path):
    model = Steered()
    written = write(scripting.save(scripting.script(model), tmp_path), "--input-shape=Nx6")
    check_written(
        written, model, [[x] for x in (torch.randn(4, 6) * 9, torch.rand(2, 6), -torch.rand(7, 6))]
    )
    assert {"If", "Loop"} <= set(ops_in(written))


@pytest.mark.parametrize("name", ["mask", "masked rows", "unique rows", "suppression", "cond"])
def test_shapes_from_the_data(name, tmp_path):
    function = data_shapes.FUNCTIONS[name]
    written = write(data_shapes.export_rows(function, tmp_path))
    check_written(written, function, [[torch.randn(rows, 6)] for rows in (3, 20)])


def test_names_extents_and_checks_survive(tmp_path):
    model, path = export_tagger(tmp_path / "m.pt2")
    written = write(path, "--input-shape=ids=BxT", "--input-shape=mask=BxT")
    check_written(written, model, [texts(1, 5), texts(3, 64)])
    session = runtime_session(written)
    assert [(port.name, port.shape) for port in session.get_inputs()] == [
        ("ids", ["B", "T"]),
        ("mask", ["B", "T"]),
    ]
    with pytest.raises(Exception, match="T must be at most 64"):
        run(session, texts(1, 65))
    with pytest.raises(Exception, match="out of range"):
        run(session, (torch.full((1, 5), 20), torch.ones(1, 5)))


def test_new_weights_in_a_file_of_their_own(tmp_path):
    old, new, x = nn.Linear(700, 600), nn.Linear(700, 600), torch.randn(2, 700)
    torch.save(new.state_dict(), tmp_path / "new.pth")
    written = write(
        export(old, [x], tmp_path / "m.pt2"),
        "--weights",
        tmp_path / "new.pth",
        "--separate-weights",
    )
    assert written.stat().st_size < 1000 < (tmp_path / "written.onnx.data").stat().st_size
    check_written(written, new, [[x]])


@pytest.mark.slow
def test_weights_beyond_two_gigabytes(tmp_path):
    model, x = nn.Sequential(*(nn.Linear(16384, 16384) for _ in range(2))), torch.randn(1, 16384)
    written = write(export(model, [x], tmp_path / "m.pt2"))
    assert (tmp_path / "written.onnx.data").stat().st_size > 2**31
    assert_matches(run(runtime_session(written), [x]), reference(model, [x]), NETWORK_TOLERANCE)


class Noise(nn.Module):
    def forward(self, x):
        return x + torch.rand_like(x)


def test_what_onnx_cannot_hold_is_refused(tmp_path):
    path = export(nn.Sequential(Noise(), nn.ReLU(), Noise()), [torch.ones(3)], tmp_path / "m.pt2")
    message = tcc_error("compile", path, "-o", tmp_path / "m.onnx")
    assert "random numbers, in '0', '2'" in message and not (tmp_path / "m.onnx").exists()
    assert "--precision" in tcc_error(
        "compile", path, "-o", tmp_path / "m.onnx", "--precision=bf16", status=2
    )


@pytest.mark.parametrize("extents", ["fixed", "open"])
@pytest.mark.parametrize("seed", SEEDS)
def test_program(seed, extents, tmp_path):
    check_program(seed, Route(".onnx", (), extents == "open"), tmp_path)
