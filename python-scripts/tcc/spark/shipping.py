"""Gets a model to the executors once, and loads it once in each Python worker."""

import contextlib
import functools
import hashlib
import shutil
from pathlib import Path
from typing import Any

from pyspark import SparkFiles, TaskContext

from tcc._capi import StrPath
from tcc.model import Model, load
from tcc.module import Module

# For each shipped file, its name in Spark and its own.
Files = tuple[tuple[str, str], ...]


def _add_file(context: Any, file: Path) -> tuple[str, str]:
    with file.open("rb") as content:
        name = f"tcc-{hashlib.file_digest(content, 'sha256').hexdigest()[:32]}"
    # Spark reads the file whenever an executor joins, and removes this folder when it stops.
    staged = Path(SparkFiles.getRootDirectory(), "tcc-staged", name)
    if not staged.exists():
        staged.parent.mkdir(exist_ok=True)
        try:
            context.addFile(shutil.copyfile(file, staged).as_posix())
        except BaseException:
            staged.unlink(missing_ok=True)
            raise
    return name, file.name


@functools.lru_cache(maxsize=8)
def _load(files: Files, threads: int, trainable: bool) -> Model | Module:
    # A library finds its weights beside it, under their own name.
    folder = Path(SparkFiles.get(f"{files[0][0]}-links"))
    folder.mkdir(exist_ok=True)
    for shipped, name in files:
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(SparkFiles.get(shipped))
    return (Module if trainable else load)(folder / files[0][1], threads)


def open_on_driver(model: Model | Module | StrPath) -> Model | Module:
    return model if isinstance(model, Model | Module) else load(model, threads=1)


class Shipment:
    """Stands for a model in a task. A module goes with its weights as they are now."""

    def __init__(self, context: Any, model: Model | Module) -> None:
        self._files = tuple(_add_file(context, file) for file in model._library.files())
        self._snapshot = None
        self.update(context, model)

    def update(self, context: Any, model: Model | Module) -> None:
        """Replaces the weights, once no job needs the old ones."""
        self.discard()
        if isinstance(model, Module):
            self._snapshot = context.broadcast(model.snapshot())

    def discard(self) -> None:
        if self._snapshot is not None:
            self._snapshot.destroy()
        self._snapshot = None

    def open(self, alone: bool = False) -> Any:
        """In a task, with as many threads as that has CPUs.

        Unless this is `alone` in the task, another shipment may give the same module other weights.
        """
        model = _load(self._files, TaskContext.get().cpus(), self._snapshot is not None)
        if isinstance(model, Module) and self._snapshot is not None:
            model = model if alone else model.clone()
            model.restore(self._snapshot.value)
        return model
