"""What release 1 stored still opens, and programs written against it still run."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from harness import BUILD, ROOT, tcc

RELEASE = ROOT / "test" / "releases" / "1"


@pytest.fixture(autouse=True)
def _among_stored_files(tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "stored", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def expect(actual, name):
    expected = np.load(f"{name}.npy")
    np.testing.assert_allclose(np.reshape(actual, expected.shape), expected, rtol=1e-4, atol=1e-5)


def output_of(*command, **variables):
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("rebuilt", ["nothing", "the model", "the model and the program"])
def test_the_c_program(rebuilt):
    if "model" in rebuilt:
        tcc("compile", "network.mlirbc", "-o", "plain.so")
    if "program" in rebuilt:
        output_of(
            *("cc", "-Wall", "-Werror", RELEASE / "program.c", "-o", "program"),
            *("-I.", f"-I{ROOT}/runtime/include"),
            *("-L.", "-l:plain.so", f"-L{BUILD}/lib", "-ltcc_runtime"),
        )
    lines = output_of("./program", LD_LIBRARY_PATH=f".:{BUILD}/lib").splitlines()
    results = {name: list(map(float, values)) for name, *values in map(str.split, lines)}
    for name in ("header", "./plain.so", "./apart.so"):
        expect(results[name], "network_output")
    expect(results["trained"], "output_after_step2")
    assert results["f16"] == [1, -2.5, 3]


def test_the_python_script():
    output_of(sys.executable, RELEASE / "script.py", PYTHONPATH=str(ROOT / "python-scripts"))


@pytest.mark.parametrize("model", ["plain.so", "apart.so", "learner.so", "ops.mlir", "ops.mlirbc"])
def test_libraries_and_saved_modules_run(model):
    tcc("inspect", model)
    tcc("run", model, "samples.npy", "-o", "output.npy")
    expect(np.load("output.npy"), "ops_output" if "ops" in model else "network_output")


def test_training_resumes_to_the_same_bits():
    arguments = ["learner.so", "samples.npy", "--labels=labels.npy", "-o", "stopped.safetensors"]
    tcc("train", *arguments, "--resume", "--epochs=3")
    resumed, unstopped = load_file("stopped.safetensors"), load_file("unstopped.safetensors")
    np.testing.assert_equal(resumed, unstopped)
