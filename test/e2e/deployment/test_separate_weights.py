"""Weights in a file of their own. test/unit/backend damages one in every way."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import torch
from torch import nn

from harness import ROOT, assert_matches, export, reference, tcc, tcc_error

DEMO = ROOT / "examples" / "demo"


def run(model, x, folder, *flags):
    np.save(folder / "x.npy", x.numpy())
    tcc("run", model, folder / "x.npy", "-o", folder / "y.npy", *flags)
    return [torch.from_numpy(np.load(folder / "y.npy"))]


def test_a_library_moves_with_its_weights_and_refuses_others(tmp_path):
    x = torch.randn(3, 300)
    layers = {name: nn.Linear(300, 800) for name in ("first", "second")}
    for name, layer in layers.items():
        (tmp_path / name).mkdir()
        model = export(layer, [x], tmp_path / f"{name}.pt2")
        tcc("compile", model, "-o", tmp_path / name / "libnet.so", "--separate-weights")
    folder = (tmp_path / "first").rename(tmp_path / "moved here")
    library, weights = folder / "libnet.so", folder / "libnet.tccweights"
    assert library.stat().st_size < weights.stat().st_size / 10
    assert weights.name in library.with_suffix(".h").read_text()
    assert json.loads(tcc("inspect", library, "--json").stdout)["weights_file"] == weights.name
    assert_matches(run(library, x, tmp_path), reference(layers["first"], [x]), 1e-5)

    shutil.copy(tmp_path / "second" / weights.name, weights)
    assert "belongs to another model" in tcc_error("bench", library)
    weights.unlink()
    assert "'libnet.tccweights') cannot be opened" in tcc_error("bench", library)


def test_running_a_model_file(tmp_path):
    layer, x = nn.Linear(30, 40), torch.randn(3, 30)
    model = export(layer, [x], tmp_path / "a.pt2")
    assert_matches(run(model, x, tmp_path, "--separate-weights"), reference(layer, [x]), 1e-5)


@pytest.mark.parametrize(("output", "link"), [("fashion.o", []), ("fashion.a", ["-static"])])
def test_a_program_finds_them_beside_itself(output, link, tmp_path):
    tcc("compile", DEMO / "fashion.pt2", "-o", tmp_path / output, "--separate-weights")
    sources = (ROOT / "examples" / "classify.c", output)
    subprocess.run(["cc", "-I.", *sources, *link, "-o", "classify"], cwd=tmp_path, check=True)
    command = ["classify", DEMO / "sneaker.pgm"]
    assert subprocess.check_output(command, env={"PATH": str(tmp_path)}, text=True) == "sneaker\n"


@pytest.mark.slow
def test_three_gigabytes_go_beside_the_library_unasked(tmp_path):
    # The first matrix alone is beyond 32-bit offsets.
    side = 24576
    network = nn.Sequential(nn.Linear(side, side), nn.ReLU(), nn.Linear(side, side // 3))
    x = torch.randn(2, side)
    expected, model = reference(network, [x]), export(network, [x], tmp_path / "large.pt2")
    del network
    try:
        assert "large.tccweights" in tcc("compile", model, "-o", tmp_path / "large.so").stderr
        assert (tmp_path / "large.tccweights").stat().st_size >= 3 << 30
        assert_matches(run(tmp_path / "large.so", x, tmp_path), expected, 1e-4)
    finally:
        shutil.rmtree(tmp_path)
