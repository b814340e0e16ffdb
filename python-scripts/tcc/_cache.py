"""The libraries that the torch.compile backend keeps on disk."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Mapping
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


def _key(program: Any, options: Mapping[str, Any]) -> str:
    graphs = [m.code for m in program.graph_module.modules() if hasattr(m, "code")]
    inputs = [repr(node.meta["val"]) for node in program.graph.find_nodes(op="placeholder")]
    ranges = program.range_constraints
    digest = hashlib.sha256(
        repr((_environment(), graphs, inputs, ranges, sorted(options.items()))).encode()
    )
    for name, tensor in {**program.state_dict, **program.constants}.items():
        digest.update(name.encode())
        digest.update(tensor.detach().flatten().contiguous().view(torch.uint8).numpy())
    return digest.hexdigest()[:40]


def _prune(folder: Path) -> None:
    """Removes the least recently used files. Other processes may be doing so too."""
    with contextlib.suppress(FileNotFoundError):
        ours = [file for file in folder.iterdir() if re.fullmatch(r"[0-9a-f]{40}\.\w+", file.name)]
        total = 0
        for file in sorted(ours, key=lambda file: -file.stat().st_atime):
            total += file.stat().st_size
            if total > _MAX_BYTES:
                file.unlink()


def load_or_compile(program: Any, options: Mapping[str, Any], threads: int) -> Model:
    # The key does not cover the content of files or arrays among the options.
    if options.keys() & {"calibration", "weights"}:
        return compile(program, threads=threads, **options)
    path = _folder() / f"{_key(program, options)}.so"
    with contextlib.suppress(Error):
        return load(path, threads)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    writable = os.access(path.parent, os.W_OK)
    model = compile(program, output=path if writable else None, threads=threads, **options)
    if writable:
        _prune(path.parent)
    return model
