"""Results under Wine and in Node, against PyTorch's.

TCC_PROGRAMS sets how many random programs each system runs, with fixed and open extents in turn.
"""

import os
import random
from dataclasses import replace

import pytest
import torch
import transformers
from torch import nn

import harness
import tcc
import tcc.transformers
from cases import check_cases
from decoders import prompt_of, scores_of, small_decoder
from foreign import WASM, WINDOWS, WasmLibrary, windows_loader
from generated.trial import LIBERTIES, Route, check_program
from harness import NETWORK_TOLERANCE, Variant, assert_matches, check, compile_library, reference
from importers.test_open_networks import LastState, export_open, text
from library import RunError
from networks import build
from op_cases import GROUPS
from open_models import OPEN, export_tagger, texts
from sweeps import SWEEPS, draw

# The first is the usual one.
FLAGS = {
    "windows": [
        (*WINDOWS, "--cpu=host"),
        (*WINDOWS, "--cpu=x86-64-v3"),
        (*WINDOWS, "--cpu=x86-64-v2"),
        (*WINDOWS, "--cpu=x86-64-v2", "-O0"),
    ],
    "wasm": [WASM, (*WASM, "--cpu=relaxed-simd"), WASM, (*WASM, "-O0")],
}


@pytest.fixture(scope="module", params=FLAGS)
def choices(request, tmp_path_factory):
    """The ways to compile for a system, whose libraries the harness then loads."""
    is_windows = request.param == "windows"
    with pytest.MonkeyPatch.context() as patch:
        loader = windows_loader(tmp_path_factory.mktemp("runner")) if is_windows else WasmLibrary
        patch.setattr(harness, "Library", loader)
        patch.setattr(harness, "LIBRARY_ENDING", ".dll" if is_windows else ".wasm")
        yield FLAGS[request.param]


def variants(*choices):
    return [Variant(" ".join(flags), flags) for flags in dict.fromkeys(choices)]


def test_a_draw_of_every_sweep(choices, tmp_path):
    cases = [case for family in SWEEPS for case in draw(family, seed=0, count=2)]
    check_cases(cases, tmp_path, variants=variants(*choices[:2]))


@pytest.mark.slow
@pytest.mark.parametrize("family", SWEEPS)
def test_sweeps(choices, family, tmp_path):
    check_cases(draw(family, seed=1, count=15), tmp_path, variants=variants(*choices))


@pytest.mark.slow
@pytest.mark.parametrize("group", GROUPS)
def test_every_op(choices, group, tmp_path):
    check_cases(GROUPS[group], tmp_path, variants=variants(choices[0]))


@pytest.mark.parametrize("seed", range(int(os.environ.get("TCC_PROGRAMS", 4))))
def test_program(choices, seed, tmp_path):
    seed += 100_000
    dice = random.Random(seed)
    route = Route.draw(seed, is_open=seed % 2 == 1)
    route = replace(route, flags=dice.choice(choices) + dice.choice(LIBERTIES))
    check_program(seed, route, tmp_path)


@pytest.mark.parametrize("side", [64, pytest.param(224, marks=pytest.mark.slow)])
def test_resnet18(choices, side, tmp_path):
    network, inputs = build("resnet18", side)
    check(network, inputs, tmp_path, variants=variants(choices[0]), tolerance=NETWORK_TOLERANCE)


@pytest.mark.slow
def test_minilm_at_several_sizes(choices, tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    network = LastState(transformers.AutoModel.from_pretrained(name))
    torch.export.save(export_open(network, text(2, 32), [0, 1]), tmp_path / "model.pt2")
    calls = [text(*size) for size in [(1, 2), (1, 7), (3, 61), (1, 131)]]
    library = compile_library(tmp_path / "model.pt2", *choices[0])
    for inputs, outputs in zip(calls, library.run_calls(calls), strict=True):
        assert_matches(outputs, reference(network, inputs), NETWORK_TOLERANCE)


def test_extents_grow_and_are_checked(choices, tmp_path):
    network, path = export_tagger(tmp_path / "model.pt2")
    library = compile_library(path, *choices[0])
    calls = [texts(*size) for size in [(1, 1), (3, 17), (2000, 64), (0, 5), (2, 5)]]
    for inputs, outputs in zip(calls, library.run_calls(calls), strict=True):
        assert_matches(outputs, reference(network, inputs), 1e-5)
    with pytest.raises(RunError, match=r"the call has \w+ = 2, \w+ = 65, but .* 64"):
        library(*texts(2, 65))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_minima_and_maxima_keep_a_nan(choices, dtype, tmp_path):
    def bounded(x):
        return x.relu(), x.clamp(-1, 2), x.exp(), x.tanh(), x.amin(0), x.amax(1), x.argmax(0)

    x = torch.randn(9, 37, dtype=dtype)
    x[::4, ::5] = torch.nan
    check(bounded, [x], tmp_path, variants=variants(*choices))


def test_sizes_from_the_data(choices, tmp_path):
    def select(x):
        return x[x > 0], x.sum()

    path = harness.export(
        select, [torch.randn(9)], tmp_path / "model.pt2", dynamic_shapes=(({0: OPEN},),)
    )
    calls = [[torch.randn(5)], [-torch.rand(3)], [torch.randn(300_000)]]
    results = compile_library(path, *choices[0]).run_calls(calls)
    for inputs, outputs in zip(calls, results, strict=True):
        assert_matches(outputs, reference(select, inputs), 1e-5)


@pytest.mark.parametrize("weights", ["f16", "bf16", "int8", "int4"])
def test_narrow_weights_as_on_linux(choices, weights, tmp_path):
    network, x = nn.Sequential(nn.Linear(128, 96), nn.Linear(96, 40)), torch.randn(7, 128)
    path = harness.export(network, [x], tmp_path / "model.pt2")
    expected = torch.as_tensor(tcc.compile(path, weight_type=weights, cpu="x86-64-v2")(x))
    flags = choices[2]
    assert_matches(compile_library(path, *flags, "--weight-type", weights)(x), [expected], 1e-5)


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    model, path = small_decoder(), tmp_path_factory.mktemp("decoder") / "model.pt2"
    torch.export.save(tcc.transformers.export(model, max_length=64)["run"], path)
    return model, path


def test_a_decoder_keeps_its_cache(choices, decoder):
    model, path = decoder
    ids = prompt_of(40)
    pieces = [(0, 21), (21, 22), (22, 23), (23, 39), (39, 40)]
    calls = [[torch.tensor([ids[a:b]]), torch.arange(a, b)] for a, b in pieces]
    results = compile_library(path, *choices[0], "--keep-state").run_calls(calls)
    expected = scores_of(model, ids)
    for (_, end), (scores,) in zip(pieces, results, strict=True):
        assert_matches([scores.flatten()], [expected[end - 1]], NETWORK_TOLERANCE)
