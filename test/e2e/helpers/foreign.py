"""Runs compiled models under Wine and in Node.

A runner reads a file of calls: their count, and then each call's inputs. It writes each call's
outputs. A tensor is its rank, its shape, its size in bytes and its content. Numbers have 64 bits.
"""

import functools
import json
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import torch

from benchmark.targets import relaxed_flags
from benchmark.wine import MINGW, start_wine
from emulation import DTYPE_NAMES, dense_bytes
from harness import DATA, ROOT, tcc
from library import DTYPES, RunError, tensors_of

WINDOWS, WASM = ("--target", "x86_64-windows"), ("--target", "wasm32")


@functools.cache
def node():
    return ("node", *relaxed_flags())


def output_of(*command, status=0, **options):
    """All that a command prints."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, check=False, timeout=600, **streams, **options)
    assert done.returncode == status, done.stdout
    return done.stdout


def build_for_windows(name, folder):
    program = Path(folder, name).with_suffix(".exe")
    source = DATA / "windows" / f"{name}.c"
    output_of(MINGW, "-O2", f"-I{ROOT}/runtime/include", source, "-o", program)
    return program


def _pack(tensor):
    content = dense_bytes(tensor).numpy().tobytes()
    return struct.pack(f"{tensor.dim() + 2}q", tensor.dim(), *tensor.shape, len(content)) + content


def _unpack(file, dtype):
    def numbers(count):
        return struct.unpack(f"{count}q", file.read(8 * count))

    *shape, size = numbers(numbers(1)[0] + 1)
    if not size:
        return torch.empty(shape, dtype=dtype)
    return torch.frombuffer(bytearray(file.read(size)), dtype=dtype).view(shape)


class _ForeignLibrary:
    """Stands in for `Library`."""

    def __init__(self, path, name="model"):
        self.path = Path(path)
        self.facts = json.loads(tcc("inspect", path, "--json").stdout)
        self.inputs = [SimpleNamespace(name=x["name"].encode()) for x in self.facts["inputs"]]

    def __call__(self, *inputs):
        return self.run_calls([inputs])[0]

    def run_calls(self, calls):
        """The outputs of each, from one instance."""
        given, results = self.path.with_suffix(".calls"), self.path.with_suffix(".results")
        given.write_bytes(struct.pack("q", len(calls)) + b"".join(map(_pack, tensors_of(calls))))
        command = [*self.command(), given, results]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)
        if done.returncode:
            raise RunError(done.returncode, done.stderr)
        dtypes = [DTYPES[DTYPE_NAMES.index(port["dtype"])] for port in self.facts["outputs"]]
        with results.open("rb") as file:
            return [[_unpack(file, dtype) for dtype in dtypes] for _ in calls]


class WindowsLibrary(_ForeignLibrary):
    def __init__(self, start, path, name="model"):
        super().__init__(path, name)
        self.start = start

    def command(self):
        return (*self.start, self.path, "3")


def windows_loader(folder):
    return functools.partial(
        WindowsLibrary, (*start_wine(), build_for_windows("run_calls", folder))
    )


class WasmLibrary(_ForeignLibrary):
    def command(self):
        return (*node(), DATA / "web" / "run_calls.mjs", self.path.with_suffix(".mjs"))
