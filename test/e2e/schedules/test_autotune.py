"""--autotune, and the file that repeats its choices."""

import json

import pytest
import torch
from torch import nn

from harness import AVX2, assert_matches, check_file, export, randomize, reference, tcc, tcc_error
from library import Library


def network(width=32):
    return nn.Sequential(
        *(nn.Conv2d(3, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, 32, 3, padding=1)),
        *(nn.ReLU(), nn.Conv2d(32, 96, 1), nn.Conv2d(96, 96, 3, groups=96), nn.MaxPool2d(2)),
        *(nn.Flatten(2), nn.Linear(19 * 19, 40)),
    )


def export_network(path, width=32):
    inputs = [torch.randn(1, 3, 40, 40)]
    model = randomize(network(width), *inputs)
    return export(model, inputs, path), inputs, reference(model, inputs)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    path, inputs, expected = export_network(folder / "m.pt2")
    done = tcc("compile", path, "-o", folder / "m.so", "--autotune", *AVX2.flags)
    assert done.stderr == ""
    assert_matches(Library(folder / "m.so", "m")(*inputs), expected, 3e-5)
    return folder


def test_the_file_repeats_the_build(tuned, tmp_path):
    flags = ("--tuning", tuned / "m.tuning.json", *AVX2.flags)
    tcc("compile", tuned / "m.pt2", "-o", tmp_path / "m.so", *flags)
    assert (tmp_path / "m.so").read_bytes() == (tuned / "m.so").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_edited_file_serves_other_weights(encoding, tuned, tmp_path):
    choices = json.loads((tuned / "m.tuning.json").read_text())
    for region in choices["regions"]:
        region["chain"] = ""
    (tmp_path / "t.json").write_text(json.dumps(choices, indent=1), encoding, newline="\r\n")
    flags = ("--tuning", tmp_path / "t.json")
    check_file(*export_network(tmp_path / "m.pt2"), *flags, variants=[AVX2], tolerance=3e-5)
    report = tcc("bench", tmp_path / "m.pt2", *flags, *AVX2.flags, "--layers", "--runs=1").stdout
    assert "blocks of" not in report and "tile" in report


DAMAGES = {
    "it is damaged, or no tuning file": lambda text: text[: len(text) // 2],
    "its format is 'other'": lambda text: text.replace("tcc-tuning", "other"),
    "a newer tcc": lambda text: text.replace('"version": 1', '"version": 2'),
    "for the processor": lambda text: text.replace("x86-64-v3", "x86-64-v2"),
    "does not offer": lambda text: text.replace("tile ", "tile 9"),
}


@pytest.mark.parametrize("cause", DAMAGES)
def test_a_bad_file_is_refused(cause, tuned, tmp_path):
    (tmp_path / "t.json").write_text(DAMAGES[cause]((tuned / "m.tuning.json").read_text()))
    flags = ("--tuning", tmp_path / "t.json", *AVX2.flags)
    message = tcc_error("compile", tuned / "m.pt2", "-o", tmp_path / "m.so", *flags)
    assert cause in message and "t.json" in message and not (tmp_path / "m.so").exists()


def test_the_file_of_another_model_is_refused(tuned, tmp_path):
    path, *_ = export_network(tmp_path / "m.pt2", width=48)
    flags = ("--tuning", tuned / "m.tuning.json", *AVX2.flags)
    assert "another model" in tcc_error("compile", path, "-o", tmp_path / "m.so", *flags)


@pytest.mark.parametrize("flag", ["-O0", "--cpu=x86-64-v2,x86-64-v3"])
def test_what_cannot_be_tuned(flag, tuned, tmp_path):
    command = ("compile", tuned / "m.pt2", "-o", tmp_path / "m.so", "--autotune", flag)
    assert "one --cpu" in tcc_error(*command, status=2) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("shape", ["Nx24", "NxTx24"])
def test_run_time_extents(shape, tmp_path):
    model = nn.Sequential(nn.Linear(24, 96), nn.GELU(), nn.LayerNorm(96), nn.Linear(96, 40))
    x = torch.randn((11, 24) if shape == "Nx24" else (2, 37, 24))
    axes = [dict.fromkeys(range(x.dim() - 1), torch.export.Dim.DYNAMIC)]
    path = export(model, [x], tmp_path / "m.pt2", dynamic_shapes=axes)
    for flags in ["--autotune"], []:
        options = {"variants": [AVX2], "tolerance": 1e-5}
        flags += ["--tuning", tmp_path / "t.json"]
        check_file(path, [x], reference(model, [x]), *flags, **options)
