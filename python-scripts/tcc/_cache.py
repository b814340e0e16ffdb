"""The libraries that the torch.compile backend and `python -m tcc.transformers` keep on disk."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from tcc._native import COMPILER
from tcc.compiler import compile
from tcc.errors import Error
from tcc.model import Model, load

_MAX_BYTES = 8 << 30


def _folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tcc", "graphs")
    return Path(os.environ.get("TCC_CACHE_DIR") or default)


@functools.cache
def _environment() -> str:
    """Machines with different processors may share a home folder."""
    cpu = re.findall(r"^(?:model name|flags).*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    compiler = COMPILER.stat()
    return repr((cpu[:2], compiler.st_size, compiler.st_mtime_ns, torch.__version__))


def _digest(program: Any) -> str:
    graphs = [m.code for m in program.graph_module.modules() if hasattr(m, "code")]
    inputs = [repr(node.meta["val"]) for node in program.graph.find_nodes(op="placeholder")]
    ranges = program.range_constraints
    digest = hashlib.sha256(repr((graphs, inputs, ranges)).encode())
    for name, tensor in {**program.state_dict, **program.constants}.items():
        digest.update(name.encode())
        digest.update(tensor.detach().flatten().contiguous().view(torch.uint8).numpy())
    return digest.hexdigest()


def _prune(folder: Path, newest: str) -> None:
    """Removes the least recently used files. Other processes may be doing so too."""
    with contextlib.suppress(FileNotFoundError):
        ours = [file for file in folder.iterdir() if re.fullmatch(r"[0-9a-f]{40}\.\w+", file.name)]
        total = 0
        for file in sorted(ours, key=lambda file: -file.stat().st_atime):
            total += file.stat().st_size
            if total > _MAX_BYTES and file.stem != newest:
                file.unlink()


def load_or_make(key: object, make: Callable[[Path | None], Model], threads: int | None) -> Model:
    """`make` gets the path to compile to, if there is room. The key counts by its repr."""
    path = _folder() / f"{hashlib.sha256(repr((_environment(), key)).encode()).hexdigest()[:40]}.so"
    with contextlib.suppress(Error):
        return load(path, threads)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    writable = os.access(path.parent, os.W_OK)
    model = make(path if writable else None)
    if writable:
        _prune(path.parent, path.stem)
    return model


def load_or_compile(program: Any, options: Mapping[str, Any], threads: int) -> Model:
    def make(path: Path | None) -> Model:
        return compile(program, output=path, threads=threads, **options)

    # The key does not cover the content of files or arrays among the options.
    if options.keys() & {"calibration", "weights", "tuning"}:
        return make(None)
    return load_or_make((_digest(program), sorted(options.items())), make, threads)
