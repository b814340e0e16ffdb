"""One library for several x86-64 processors."""

import copy
import json
import shutil

import pytest
import torch
from torch import nn

from emulation import EmulatedLibrary, build_runner, needs_qemu
from gradients import Step, check_step
from harness import (
    NETWORK_TOLERANCE,
    ROOT,
    assert_matches,
    cpu_has,
    export,
    reference,
    tcc,
    tcc_error,
)
from library import Library, RunError
from networks import build
from schedules import test_kernels as kernels

LEVELS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
NATIVE_LEVELS = LEVELS if cpu_has("avx512vl") else LEVELS[:2]
DEMO = ROOT / "examples" / "demo" / "fashion.pt2"


def compile_for(cpus, model, *flags):
    library = model.with_name(f"{'_'.join(cpus)}.so")
    tcc("compile", model, "-o", library, "--name=model", "--cpu", ",".join(cpus), *flags)
    return library


def load_as(cpu, library, monkeypatch):
    """A library chooses once, so each choice needs a copy."""
    monkeypatch.setenv("TCC_CPU", cpu)
    loaded = Library(shutil.copy(library, library.with_suffix(f".{cpu}")), "model")
    assert loaded.info.cpu.decode() == cpu
    return loaded


def check_every_level(model, inputs, folder, monkeypatch, *flags, tolerance=3e-5):
    library = compile_for(LEVELS, export(model, inputs, folder / "model.pt2"), *flags)
    for cpu in NATIVE_LEVELS:
        actual = load_as(cpu, library, monkeypatch)(*inputs)
        assert_matches(actual, reference(model, inputs), tolerance)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))]
)
@pytest.mark.parametrize(
    ("make", "count"),
    [
        (kernels.convolution, 12),
        (kernels.narrow_groups, 10),
        (kernels.linear, 10),
        (kernels.winograd, 3),
        (kernels.chain, 2),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_tiles_of_any_width_read_the_same_panels(make, count, seed, tmp_path, monkeypatch):
    check_every_level(*kernels.draw_cases(make, count, seed), tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("make", "count"), [(kernels.convolution, 12), (kernels.linear, 10), (kernels.winograd, 3)]
)
def test_a_wide_tile_reads_several_panels(make, count, tmp_path):
    """The first of these has the tiles of AVX-512, but needs only AVX2's instructions."""
    model, inputs = kernels.draw_cases(make, count, seed=0)
    path = export(model, inputs, tmp_path / "model.pt2")
    library = Library(compile_for(LEVELS[:2], path, "--tune", LEVELS[2]), "model")
    assert_matches(library(*inputs), reference(model, inputs), 3e-5)


@pytest.mark.parametrize("flags", [[], ["-O0"], ["--separate-weights"]], ids=str)
def test_a_run_time_batch(flags, tmp_path, monkeypatch):
    layers = [nn.Conv2d(3, 40, 3), nn.ReLU(), nn.Flatten(), nn.Linear(40 * 6 * 6, 70)]
    inputs, shape = [torch.randn(11, 3, 8, 8)], "--input-shape=Nx3x8x8"
    check_every_level(nn.Sequential(*layers), inputs, tmp_path, monkeypatch, shape, *flags)


@pytest.mark.parametrize("cpu", [LEVELS[0], pytest.param(LEVELS[1], marks=pytest.mark.slow)])
def test_a_training_step(cpu, tmp_path, monkeypatch):
    network = nn.Sequential(
        *(nn.Conv2d(5, 64, 3, padding=1), nn.BatchNorm2d(64), nn.Tanh()),
        *(nn.Conv2d(64, 64, 3, padding=1), nn.Conv2d(64, 64, 3, 2, groups=64)),
        *(nn.Conv2d(64, 128, 3, 2), nn.Flatten(), nn.Linear(128 * 4 * 4, 70)),
    )
    inputs = [torch.randn(4, 5, 20, 20)]
    model = export(copy.deepcopy(network), inputs, tmp_path / "model.pt2")
    monkeypatch.setenv("TCC_CPU", cpu)
    step = Step(model, "--cpu", f"{cpu},{LEVELS[2]}", "--separate-weights")
    check_step(step, network, inputs)


@needs_qemu
def test_each_processor_picks_its_code_from_one_copy_of_the_weights(tmp_path):
    network, inputs = build("resnet18", 32)
    model, expected = export(network, inputs, tmp_path / "model.pt2"), reference(network, inputs)
    every, newest = compile_for(LEVELS, model), compile_for(LEVELS[-1:], model)
    facts = [json.loads(tcc("inspect", path, "--json").stdout) for path in (every, newest)]
    assert facts[0]["cpu"] == "x86-64-v4,x86-64-v3,x86-64-v2"
    assert facts[0]["weights_bytes"] <= facts[1]["weights_bytes"]

    assert json.loads(tcc("bench", every, "--runs=1", "--json").stdout)["cpu"] == NATIVE_LEVELS[-1]

    runner = build_runner(tmp_path)
    nehalem, haswell = (("qemu-x86_64", "-cpu", name, runner) for name in ("Nehalem", "Haswell"))
    for command, cpu in [
        (nehalem, LEVELS[0]),
        (haswell, LEVELS[1]),
        ((runner,), NATIVE_LEVELS[-1]),
    ]:
        library = EmulatedLibrary(command, every)
        assert_matches(library(*inputs), expected, NETWORK_TOLERANCE)
        assert library.cpu == cpu
    with pytest.raises(RunError, match="needs avx512f, which this CPU lacks"):
        EmulatedLibrary(haswell, newest)(*inputs)
    with pytest.raises(RunError, match=r"needs sse4\.2, which this CPU lacks"):
        EmulatedLibrary(("qemu-x86_64", "-cpu", "core2duo", runner), every)(*inputs)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cpu", "x86-64-v2,x86-64-v9"], "'x86-64-v9' is not a known processor"),
        (["--cpu", "x86-64-v2,,x86-64-v3"], "empty name"),
        (["--cpu", "neoverse-n1"], "--target aarch64-linux-gnu"),
        (["--target", "sparc-sun-solaris"], "'sparc-sun-solaris' is not supported"),
    ],
)
def test_an_unknown_processor_or_target(flags, message, tmp_path):
    assert message in tcc_error("compile", DEMO, "-o", tmp_path / "a.so", *flags)
    assert not list(tmp_path.iterdir())
