"""Writes the seeds of the fuzzer of saved modules.

The seed version1.mlirbc is not made here: it is what release 1 wrote for the model `Mixed`.
"""

import subprocess
import tempfile
from pathlib import Path

import torch

from harness import BUILD, export, tcc
from importers.test_saved_modules import Mixed

SEEDS = Path(__file__).parent / "seeds"


def save_all_forms(model, name, folder):
    for suffix in ".mlir", ".mlirbc":
        tcc("compile", model, "-o", folder / f"{name}{suffix}")
    # Without a checksum, which would stop every mutation.
    command = [BUILD / "bin" / "tcc-opt", f"{name}.mlirbc", "--emit-bytecode"]
    subprocess.run([*command, "-o", f"{name}-unchecked.mlirbc"], cwd=folder, check=True)


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = SEEDS / "module"
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = torch.randn(1, 3, 5, 5), torch.tensor([4, 0])
        save_all_forms(export(Mixed(), inputs, Path(scratch) / "m.pt2"), "mixed", folder)
    for name in "pools-21", "slices_and_pads-21", "top_values_with_ties-21":
        save_all_forms(SEEDS / "onnx" / name, name.partition("-")[0], folder)
        (folder / f"{name.partition('-')[0]}.mlirbc").unlink()
