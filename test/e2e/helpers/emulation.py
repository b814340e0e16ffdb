"""Builds C programs for other processors, and runs compiled models on those under qemu-user."""

import json
import math
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

from harness import DATA, ROOT, tcc
from library import DTYPES, RunError, tensors_of

ARM_LIBC = Path("/usr/aarch64-linux-gnu")
DTYPE_NAMES = ["bool", "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"]

needs_qemu = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and ARM_LIBC.exists()),
    reason="needs qemu-user and libc6-dev-arm64-cross",
)

# The C library alone is enough, without a cross compiler's own start files and libraries.
ARM_CC = (
    *("clang-22", "--target=aarch64-linux-gnu", "-fuse-ld=lld-22", "-nostdlib", "-nostdlibinc"),
    *(f"-isystem{ARM_LIBC}/include", f"-L{ARM_LIBC}/lib", f"{ARM_LIBC}/lib/Scrt1.o", "-lc"),
)
# The first processor of its architecture, with no extensions.
ARM_QEMU = ("qemu-aarch64", "-cpu", "cortex-a53", "-L", str(ARM_LIBC))


def build_runner(folder, compiler=("cc",)):
    source = DATA / "programs" / "run_model.c"
    runner = folder / "run_model"
    subprocess.run(
        [*compiler, f"-I{ROOT}/runtime/include", source, "-lm", "-o", runner], check=True
    )
    return runner


@dataclass
class EmulatedLibrary:
    """Stands in for `Library`. `command` starts the runner."""

    command: tuple
    path: Path
    name: str = "model"
    # What the last call chose.
    cpu: str = ""

    def __call__(self, *inputs):
        facts = json.loads(tcc("inspect", self.path, "--json").stdout)
        tensors = tensors_of(inputs)
        pairs = zip(facts["inputs"], tensors, strict=True)
        batch = next((len(t) // port["shape"][0] for port, t in pairs if port["batched"]), 1)
        given = b"".join(bytes(dense_bytes(tensor).numpy()) for tensor in tensors)
        done = subprocess.run(
            [*self.command, self.path, str(batch)], input=given, capture_output=True, check=False
        )
        if done.returncode:
            raise RunError(done.returncode, done.stderr.decode())
        self.cpu = done.stderr.decode().splitlines()[-1]

        rest, outputs = torch.frombuffer(bytearray(done.stdout + b"."), dtype=torch.uint8), []
        for port in facts["outputs"]:
            dtype, shape = DTYPES[DTYPE_NAMES.index(port["dtype"])], port["shape"]
            if port["batched"]:
                shape[0] *= batch
            outputs.append(torch.empty(shape, dtype=dtype))
            if size := math.prod(shape) * dtype.itemsize:
                outputs[-1].view(-1).view(torch.uint8).copy_(rest[:size])
                rest = rest[size:]
        return outputs


def dense_bytes(tensor):
    dense = torch.empty(tensor.numel(), dtype=tensor.dtype)
    dense.view(tensor.shape).copy_(tensor.detach())
    return dense.view(torch.uint8) if dense.numel() else torch.empty(0, dtype=torch.uint8)
