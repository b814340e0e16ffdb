"""The tcc command: usage, bad input, and what run, inspect and bench give."""

import json
import os
import resource
import subprocess

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from torch import nn

from harness import ROOT, TCC, export, randomize, reference, tcc, tcc_error

DEMO = ROOT / "examples" / "demo"


class TwoWay(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, padding=1)
        self.head = nn.Linear(8 * 6 * 6, 5)

    def forward(self, image, bias):
        features = self.stem(image).relu()
        return self.head(features.flatten(1)) + bias, features


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with model.pt2, model.so, its inputs, and PyTorch's outputs."""
    folder = tmp_path_factory.mktemp("two-way")
    inputs = (torch.randn(2, 3, 6, 6), torch.randn(2, 5))
    network = randomize(TwoWay(), *inputs)
    tcc("compile", export(network, inputs, folder / "model.pt2"), "-o", folder / "model.so")
    np.save(folder / "image.npy", inputs[0])
    np.save(folder / "bias.npy", inputs[1])
    np.savez(folder / "expected.npz", *reference(network, inputs))
    return folder


def assert_outputs(outputs, files):
    assert sorted(outputs) == ["output0", "output1"]
    for index, expected in enumerate(np.load(files / "expected.npz").values()):
        np.testing.assert_allclose(outputs[f"output{index}"], expected, atol=1e-5)


@pytest.mark.parametrize("command", ["compile", "run", "predict", "bench", "inspect"])
def test_help(command):
    assert command in tcc("--help").stdout
    text = tcc(command, "--help").stdout
    assert text.startswith(f"Usage: tcc {command} ") and "--input-shape" in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage"),
        ("compyle", "did you mean 'compile'"),
        ("compile", "MODEL is missing"),
        ("compile m", "-o OUT is missing"),
        ("compile m -o", "needs a value"),
        ("compile m n -o a.so", "name each, as in NAME=MODEL"),
        ("inspect m n", "unexpected argument 'n'"),
        ("compile m -o a.exe", "must end in .so"),
        ("compile m -o a.so -o b.so", "twice"),
        ("compile m -o a.so --wieghts w", "did you mean '--weights'"),
        ("compile m -o a.so --weights-key k", "needs --weights"),
        ("compile m -o a.so --profile=1", "takes no value"),
        ("compile m -o a.so --name 1x", "not a C identifier"),
        ("compile m -o a.so --input-shape 1x-3", "not an extent"),
        ("compile m -o a.so --input-shape 1xx3", "not an extent"),
        ("compile m -o a.so --input-shape 1xh", "a name in capitals"),
        ("compile m -o a.so --extent H", "NAME=MIN:MAX"),
        ("compile m -o a.so --extent H=512", "needs a range"),
        ("compile m -o a.so --extent H=-1:4", "not a whole number"),
        ("compile m -o a.so --extent H=8:4:16", "rising order"),
        ("compile m -o a.so --extent H=1:2 --extent H=1:3", "has a range already"),
        ("bench m x.npy --extent H=2", "does not go with input files"),
        ("compile m -o a.so --input-shape 1x3:f31", "the type must be"),
        ("compile m -o a.so --input-shape 9999999999x9999999999", "--input-shape"),
        ("run m x.npy -o y.txt", ".npy"),
        ("bench m --threads 0", "from 1 to"),
        ("bench m --seconds soon", "takes numbers"),
        ("predict m", "INPUT is missing"),
        ("predict m x --std 0", "above zero"),
        ("predict m x --resize 1x2x3", "N, HxW or none"),
    ],
)
def test_bad_usage(words, message, tmp_path):
    assert message in tcc_error(*words.split(), status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
@pytest.mark.parametrize("name", ["model.pt2", "model.so"])
def test_truncated_model(files, tmp_path, name, kept):
    content = (files / name).read_bytes()
    cut = tmp_path / name
    cut.write_bytes(content[: int(kept * len(content))])
    inputs = (files / "image.npy", files / "bias.npy")
    for command in (["inspect", cut], ["run", cut, *inputs, "-o", tmp_path / "y.npz"]):
        message = tcc_error(*command)
        assert str(cut) in message and ("truncated" if kept else "empty") in message
    assert list(tmp_path.iterdir()) == [cut]


def test_files_that_are_no_model(files, tmp_path):
    (tmp_path / "notes.pt2").write_text("remember to export the model\n")
    others = [tmp_path / "notes.pt2", tmp_path / "absent", tmp_path, DEMO / "images" / "bag.png"]
    for path in [*others, files / "image.npy", files / "model.so"]:
        assert str(path) in tcc_error("compile", path, "-o", tmp_path / "out.so")
    assert "no model compiled by tcc" in tcc_error("bench", TCC)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.pt2"]


def test_unsupported_ops_are_listed_together_and_the_old_output_stays(tmp_path):
    def spectrum(x):
        return torch.linalg.det(x) + torch.linalg.det(x + 1) + torch.linalg.eigvalsh(x)

    model = export(spectrum, [torch.eye(3)], tmp_path / "model.pt2")
    (tmp_path / "out.so").write_text("old")
    message = tcc_error("compile", model, "-o", tmp_path / "out.so")
    assert "linalg_det" in message and "linalg_eigvalsh" in message
    assert (tmp_path / "out.so").read_text() == "old" and not (tmp_path / "out.h").exists()
    unsupported = json.loads(tcc("inspect", model, "--json").stdout)["unsupported"]
    assert sorted(map(len, unsupported.values())) == [1, 2]


def test_unwritable_outputs(files, tmp_path):
    (tmp_path / "folder.so").mkdir()
    (tmp_path / "header.h").mkdir()
    for name, culprit in [("no/a.so", "no/a.so"), ("folder.so",) * 2, ("header.so", "header.h")]:
        assert culprit in tcc_error("compile", files / "model.pt2", "-o", tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder.so", "header.h"]


@pytest.mark.parametrize("limit", [1000, 100_000])
def test_a_write_that_fails_midway_leaves_the_old_files(tmp_path, limit):
    for name in ("out.so", "out.h"):
        (tmp_path / name).write_text("old")
    tcc_error(
        *("compile", DEMO / "fashion.pt2", "-o", tmp_path / "out.so"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        env={"TMPDIR": str(tmp_path)},
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_compiling_is_reproducible_and_needs_no_other_program(files, tmp_path):
    one_cpu = {min(os.sched_getaffinity(0))}
    command = ("compile", files / "model.pt2", "-o", "model.so")
    done = tcc(*command, cwd=tmp_path, env={}, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert done.stdout + done.stderr == ""
    for name in ("model.so", "model.h"):
        assert (tmp_path / name).read_bytes() == (files / name).read_bytes()


@pytest.mark.parametrize(
    ("extension", "text"), [("mlir", "tcc."), ("ll", "llvm.fmuladd"), ("s", "vfmadd")]
)
def test_outputs_to_look_at(files, tmp_path, extension, text):
    tcc("compile", files / "model.pt2", "-o", tmp_path / f"a.{extension}", "--cpu=x86-64-v3")
    assert [text in path.read_text() for path in tmp_path.iterdir()] == [True]


@pytest.mark.parametrize("model", ["model.pt2", "model.so"])
def test_run_takes_a_file_per_input(files, tmp_path, model):
    tcc("run", files / model, files / "image.npy", files / "bias.npy", "-o", tmp_path / "y.npz")
    assert_outputs(np.load(tmp_path / "y.npz"), files)


def test_run_takes_one_file_for_all_inputs(files, tmp_path):
    image, bias = np.load(files / "image.npy"), np.load(files / "bias.npy")
    np.savez(tmp_path / "named.npz", bias=bias, image=np.asfortranarray(image))
    np.savez_compressed(tmp_path / "ordered.npz", image, bias)
    save_file({"bias": bias, "image": image}, tmp_path / "named.safetensors")
    for name in ("named.npz", "ordered.npz", "named.safetensors"):
        tcc("run", files / "model.so", tmp_path / name, "-o", tmp_path / "y.safetensors")
        assert_outputs(load_file(tmp_path / "y.safetensors"), files)


def test_run_checks_its_inputs(files, tmp_path):
    image, bias, bad = files / "image.npy", files / "bias.npy", tmp_path / "bad.npy"

    def refusal(*words, output="y.npz", status=1):
        return tcc_error("run", files / "model.so", *words, "-o", tmp_path / output, status=status)

    np.save(bad, np.zeros((2, 4), np.float32))
    assert "bad.npy: input 'bias' must be f32 2x5, but is f32 2x4" in refusal(image, bad)
    np.save(bad, np.zeros((2, 5)))
    assert "but is f64 2x5; convert it to f32" in refusal(image, bad)
    assert "2 inputs" in refusal(image) and "2 inputs" in refusal(image, bias, bias)
    assert "2 outputs" in refusal(image, bias, output="y.npy")
    assert "already compiled" in refusal(image, bias, "-O0", status=2)
    assert list(tmp_path.iterdir()) == [bad]


def test_inspect_agrees_on_a_model_and_its_compiled_forms(files, tmp_path):
    for name in ("a.o", "a.a"):
        tcc("compile", files / "model.pt2", "-o", tmp_path / name)
    for path in (files / "model.pt2", files / "model.so", tmp_path / "a.o", tmp_path / "a.a"):
        report = json.loads(tcc("inspect", path, "--json").stdout)
        ports = [(p["name"], p["dtype"], p["shape"]) for p in report["inputs"]]
        assert ports == [("image", "f32", [2, 3, 6, 6]), ("bias", "f32", [2, 5])]
        assert [port["shape"] for port in report["outputs"]] == [[2, 5], [2, 8, 6, 6]]
        assert any("conv" in op for op in report["ops"])
        assert "2x3x6x6" in tcc("inspect", path).stdout


def test_bench_reports_layers_and_writes_a_trace(files, tmp_path):
    options = ("--runs=3", "--layers", "--trace", tmp_path / "trace.json")
    report = json.loads(tcc("bench", files / "model.pt2", *options, "--json").stdout)
    assert report["runs"] == 3 and 0 < report["min_ms"] <= report["median_ms"]
    stem = next(layer for layer in report["layers"] if "stem" in layer["name"])
    assert stem["flops"] >= 2 * (2 * 8 * 6 * 6) * 27
    assert stem["share_of_peak"] == pytest.approx(stem["gflops"] / report["peak_gflops"])
    assert sum(op["flops"] for op in report["ops"]) == report["flops"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == 3 * [layer["name"] for layer in report["layers"]]
    assert "--profile" in tcc_error("bench", files / "model.so", "--layers")


def test_bench_takes_threads_and_batches(files):
    model = (DEMO / "fashion.pt2", "--input-shape=Nx1x28x28")
    command = ("bench", *model, "--batch=19", "--runs=1", "--json")
    report = json.loads(tcc(*command, env={"TCC_NUM_THREADS": "2"}).stdout)
    assert (report["batch"], report["threads"]) == (19, 2)
    assert "TCC_NUM_THREADS" in tcc_error("bench", files / "model.so", env={"TCC_NUM_THREADS": "x"})
    assert "run-time batch" in tcc_error("bench", files / "model.so", "--batch=2")


def test_a_closed_pipe_is_no_signal(files):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([TCC, "inspect", files / "model.so"], stdout=writer, check=False)
    os.close(writer)
    assert done.returncode == 1
