"""The commands and the generated header, on models with run-time extents."""

import json
import subprocess

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from guides import code_blocks
from harness import BUILD, DATA, ROOT, assert_matches, export, reference, tcc, tcc_error
from open_models import classifier, export_images, export_tagger, segmenter, texts


def json_of(*arguments):
    return json.loads(tcc(*arguments, "--json").stdout)


def scores_of(predictions):
    rows = [sorted(row["top"], key=lambda entry: entry["class"]) for row in predictions]
    return torch.tensor([[entry["score"] for entry in row] for row in rows])


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    network, path = export_tagger(folder / "tagger.pt2")
    shapes = "--input-shape=ids=NxT", "--input-shape=mask=NxT"
    tcc("compile", path, "-o", folder / "tagger.so", *shapes, "--extent=T=2:16:40", "--profile")
    return network, folder / "tagger.so"


def test_run_takes_the_extents_from_the_arrays(tagger, tmp_path):
    network, library = tagger
    for count, length in [(1, 2), (3, 37), (0, 5)]:
        inputs = texts(count, length)
        np.savez(tmp_path / "x.npz", *inputs)
        tcc("run", library, tmp_path / "x.npz", "-o", tmp_path / "y.npz")
        outputs = [*map(torch.from_numpy, np.load(tmp_path / "y.npz").values())]
        assert_matches(outputs, reference(network, inputs), 1e-5)


@pytest.mark.parametrize(
    ("ids", "mask", "message"),
    [
        ((1, 7), (1, 9), "T is 7 in input 'ids' (1x7), but 9 in input 'mask' (1x9)"),
        ((1, 41), (1, 41), "N = 1, T = 41, but the model needs T <= 40"),
        ((7,), (1, 7), "'ids' must be i64 NxT, but is i64 7"),
    ],
)
def test_bad_extents_are_named(tagger, tmp_path, ids, mask, message):
    np.savez(tmp_path / "x.npz", np.zeros(ids, int), np.zeros(mask, "f"))
    assert message in tcc_error("run", tagger[1], tmp_path / "x.npz", "-o", tmp_path / "y.npz")


def test_inspect_shows_extents_and_formulas(tagger):
    library = tagger[1]
    facts = json_of("inspect", library)
    assert facts["extents"][1] == {"name": "T", "min": 2, "typical": 16, "max": 40}
    assert facts["outputs"][1]["sizes"] == ["N", "T", "3"]
    assert facts["outputs"][1]["shape"][1:] == [16, 3]
    text = tcc("inspect", library).stdout
    assert "NxTx3" in text and "from 2 to 40, typically 16" in text
    assert json_of("inspect", library.with_suffix(".pt2"))["extents"][1]["max"] == 64


def test_bench_at_chosen_extents(tagger):
    bench = "bench", tagger[1], "--runs=2", "--layers"
    assert json_of(*bench)["flops"] > 0
    report = json_of(*bench, "--extent=T=33", "--batch=5")
    assert report["extents"] == {"N": 5, "T": 33} and report["flops"] is None
    assert "T = 33" in tcc(*bench, "--extent=T=33").stdout
    assert "extents are: N, T" in tcc_error(*bench, "--extent=H=3")
    assert "T <= 40" in tcc_error(*bench, "--extent=T=99")
    assert "N = 1099511627776" in tcc_error(*bench, f"--extent=N={2**40}")
    assert "already compiled" in tcc_error(*bench, "--extent=T=1:9", status=2)


def test_predict_and_evaluate_on_files_of_different_lengths(tagger, tmp_path):
    network, library = tagger
    parts = {"short": texts(19, 3), "long": texts(2, 31)}
    expected = {name: reference(network, inputs)[0] for name, inputs in parts.items()}
    for name, inputs in {**parts, "bad": texts(1, 50)}.items():
        np.savez(tmp_path / f"{name}.npz", *inputs)
    files = [tmp_path / f"{name}.npz" for name in ("short", "bad", "long")]
    done = tcc("predict", library, *files, "--json", status=1)
    assert "bad.npz" in done.stderr and "T = 50" in done.stderr
    assert_matches([scores_of(json.loads(done.stdout))], [torch.cat([*expected.values()])], 1e-5)

    np.save(tmp_path / "labels.npy", expected["short"].argmax(1))
    assert json_of("evaluate", library, files[0], "--labels", tmp_path / "labels.npy")["top1"] == 1


def test_predict_on_images_of_any_size(tmp_path):
    network, library = classifier(), tmp_path / "model.so"
    tcc("compile", export_images(network, tmp_path / "model.pt2"), "-o", library)
    pixels = np.random.default_rng(0).integers(256, size=(21, 35, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "x.png")
    np.save(tmp_path / "x.npy", pixels[None])
    expected = reference(network, [torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255])
    for file, *flags in [("x.png", "--resize=none", "--crop=21x35"), ("x.npy",)]:
        rows = json_of("predict", library, tmp_path / file, "--mean=0", "--std=1", *flags)
        assert_matches([scores_of(rows)], expected, 1e-5)


def test_evaluate_an_output_whose_size_varies(tmp_path):
    network, library, x = segmenter(), tmp_path / "model.so", torch.randn(3, 3, 11, 9)
    tcc("compile", export_images(network, tmp_path / "model.pt2"), "-o", library)
    np.savez(tmp_path / "x.npz", x=x, labels=reference(network, [x])[0].argmax(1))
    assert json_of("evaluate", library, tmp_path / "x.npz")["top1"] == 1
    assert "not one score per class" in tcc_error("predict", library, tmp_path / "x.npz")


def test_batches_are_chosen_within_the_range(tmp_path):
    network, library, x = nn.Linear(5, 4), tmp_path / "model.so", torch.randn(14, 5)
    batch = {0: torch.export.Dim("batch", min=3, max=6)}
    tcc(
        "compile",
        export(network, [x[:4]], tmp_path / "m.pt2", dynamic_shapes=[batch]),
        "-o",
        library,
    )
    np.save(tmp_path / "x.npy", x)
    rows = json_of("predict", library, tmp_path / "x.npy")
    assert_matches([scores_of(rows)], reference(network, [x]), 1e-5)
    assert 3 <= json_of("bench", library, "--runs=1")["batch"] <= 6
    assert "= 14, but" in tcc_error("run", library, tmp_path / "x.npy", "-o", tmp_path / "y.npy")


def test_a_c_program_that_cmake_builds(tmp_path):
    network = segmenter()
    export_images(network, tmp_path / "sides.pt2")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(sides C)
        set(TCC_EXECUTABLE {BUILD}/bin/tcc)
        include({ROOT}/cmake/TccAddModel.cmake)
        tcc_add_model(sides MODEL sides.pt2 INPUT_SHAPE 1x3xHxW EXTENT H=5:500 W=5:)
        add_executable(program {DATA}/programs/extents.c)
        target_compile_options(program PRIVATE -std=c99 -Wall -Wextra -Werror -pedantic)
        target_link_libraries(program PRIVATE sides)
    """)
    for command in ("cmake -B build -G Ninja", "cmake --build build", "build/program"):
        done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    first, too_low, second, too_large, third = done.stdout.splitlines()
    assert "H = 4, W = 7, but the model needs H >= 5" in too_low
    assert "H = 200, W = 300, but the workspace is too small" in too_large
    for line, (height, width) in [(first, (5, 7)), (second, (97, 61)), (third, (31, 17))]:
        x = (torch.arange(3 * height * width) % 7 - 3.0).view(1, 3, height, width)
        (y,) = reference(network, [x])
        wanted = pytest.approx([*y.shape[2:], y.sum().item()], rel=1e-4, abs=1e-4)
        assert [*map(float, line.split())] == wanted


def test_the_guides_commands(tmp_path):
    class Segment(nn.Sequential):
        def forward(self, image):
            return super().forward(image)

    export_images(Segment(*segmenter()), tmp_path / "segment.pt2")
    for line in code_blocks("extents.md", "sh")[0].splitlines():
        output = tcc(*line.split()[1:], cwd=tmp_path).stdout
    assert "from 32 to 2048, typically 512" in output and "32 or more" in output
