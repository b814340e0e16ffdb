"""Exports, compiles and calls models as a user would, and compares the results with PyTorch's."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from torch.utils import _pytree as pytree

from library import Library, tensors_of
from zoo.weights import randomize as randomize

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("TCC_BUILD", ROOT / "build")).resolve()
TCC = BUILD / "bin" / "tcc"
DATA = ROOT / "test" / "e2e" / "data"

NETWORK_TOLERANCE = 1e-4
# Tests for another system replace this and `Library`.
LIBRARY_ENDING = ".so"


def tcc(*arguments, status=0, **options):
    """Runs the command and checks its exit status. Returns the process, with its output as text."""
    command = [str(TCC), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, f"{' '.join(command)} gave {done.returncode}:\n{done.stderr}"
    return done


def tcc_error(*arguments, status=1, **options):
    """Runs a command that must fail, and returns its message."""
    message = tcc(*arguments, status=status, **options).stderr
    assert "internal error" not in message and "failed to legalize" not in message, message
    return message


def shared_path(relative):
    """A path in the folder of outside test files; skips the test if it is not there."""
    path = Path(os.environ.get("TCC_SHARED", ROOT.parent / "shared")) / relative
    if not path.exists():
        pytest.skip(f"{path} is missing; set TCC_SHARED to the folder of shared test files")
    return path


def cpu_has(flag):
    return flag in Path("/proc/cpuinfo").read_text().split()


@dataclass(frozen=True)
class Variant:
    """A way to compile. Its name, which shows in test IDs, says what really runs."""

    name: str
    flags: tuple[str, ...]


O0 = Variant("O0", ("-O0",))
AVX2 = Variant("avx2", ("--cpu", "x86-64-v3"))
AVX512 = (
    Variant("avx512", ("--cpu", "x86-64-v4"))
    if cpu_has("avx512vl")
    else Variant("avx512-tiles-on-avx2", ("--cpu", "x86-64-v3", "--tune", "x86-64-v4"))
)
VARIANTS = [O0, AVX2, AVX512]


class Parallel(torch.nn.ModuleList):
    def forward(self, *inputs):
        return [layer(x) for layer, x in zip(self, inputs, strict=True)]


class Function(torch.nn.Module):
    """A function as a module, for export."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def as_module(model):
    return model if isinstance(model, torch.nn.Module) else Function(model)


def export(model, inputs, path, decompose=False, **options):
    """Saves a module or a function of the tuple `inputs` as a .pt2."""
    program = torch.export.export(as_module(model), copy_of(tuple(inputs)), **options)
    torch.export.save(program.run_decompositions() if decompose else program, path)
    return path


def copy_of(inputs):
    return pytree.tree_map_only(torch.Tensor, torch.clone, inputs)


def reference(model, inputs):
    """PyTorch's outputs as a flat list. In-place ops leave `inputs` as they were."""
    with torch.no_grad():
        return tensors_of(model(*copy_of(tuple(inputs))))


def assert_matches(actual, expected, tolerance=None):
    """Compares lists of tensors: to `tolerance` of the largest value, or else as PyTorch does."""
    assert len(actual) == len(expected)
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        limits = {}
        if tolerance is not None and wanted.is_floating_point():
            finite = wanted[wanted.isfinite()].abs()
            limits = {"rtol": 0, "atol": tolerance * finite.max().item() if finite.numel() else 0}
        torch.testing.assert_close(
            got, wanted, equal_nan=True, msg=lambda text, i=index: f"output {i}: {text}", **limits
        )


def compile_library(model_path, *flags):
    """Compiles a model file to a new library in its folder, and loads that."""
    # The loader would take a second library at one path for the first.
    handle, path = tempfile.mkstemp(LIBRARY_ENDING, "model", dir=Path(model_path).parent)
    os.close(handle)
    tcc("compile", model_path, "-o", path, "--name", "model", *flags)
    return Library(path, "model")


def check_file(model_path, inputs, expected, *flags, variants=VARIANTS, tolerance=None):
    """Compiles a model file in each variant, and compares its outputs with `expected`."""
    for variant in variants:
        try:
            library = compile_library(model_path, *variant.flags, *flags)
            assert_matches(library(*inputs), expected, tolerance)
        except AssertionError as error:
            error.add_note(f"variant {variant.name} of {model_path}")
            raise


def check(model, inputs, folder, *flags, decompose=False, **options):
    """Exports a module or function once, and checks it against PyTorch as `check_file` does."""
    path = export(model, inputs, Path(folder) / "model.pt2", decompose)
    check_file(path, inputs, reference(model, inputs), *flags, **options)
