"""A compiled model, loaded into this process."""

import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tcc._capi import StrPath, c, encode, int64
from tcc._entry_point import EntryPoint
from tcc._files import Library
from tcc._native import extension
from tcc.dtypes import BITS
from tcc.errors import InputError
from tcc.predictor import Predictor
from tcc.session import Session

_MAX_THREADS = 4096


def thread_option(threads: int | None) -> int:
    if threads is not None and threads not in range(1, _MAX_THREADS + 1):
        raise InputError(f"threads must be from 1 to {_MAX_THREADS}, not {threads!r}")
    return int(threads or 0)


class Model(EntryPoint, Predictor):
    """What `load` and `compile` return. Any number of threads may call it at once.

    If the model keeps state, each call starts from the initial one. A `session` lets it last.
    """

    report = ""
    """What the compiler printed besides warnings, such as the error of a lower precision."""

    def __init__(
        self, library: Library, threads: int | None = None, seed: int = 0, max_iterations: int = 0
    ) -> None:
        self._library, self._options = library, (threads, seed, max_iterations)
        super().__init__(
            extension.open_model(
                encode(library.path),
                thread_option(threads),
                seed,
                int64(max_iterations),
                np.empty,
                BITS,
            )
        )

    def session(self) -> Session:
        """A new instance of the model, whose state lasts from call to call."""
        return Session(extension.open_session(self._opened()), self._entry)

    @property
    def path(self) -> Path:
        return self._library.path

    def _lend(self, borrow: Callable[..., Any]) -> Any:
        return extension.lend_instance(
            self._opened(), functools.partial(borrow, c.predictor_from_instance)
        )

    def save(self, path: StrPath) -> None:
        """Copies the library, with its header and weights file if it has them."""
        library, *companions = self._library.files()
        header = library.with_suffix(".h")
        if companions and companions[0].stem != Path(path).stem:
            raise InputError(
                f"the library names its weights {companions[0].name}, which could replace those of "
                "another; keep that stem, or give output= to compile"
            )
        copies = {file: Path(path).with_name(file.name) for file in companions}
        if header.exists():
            copies[header] = Path(path).with_suffix(".h")
        for source, target in {**copies, library: Path(path)}.items():
            # Writing in place would change the code under any process that has loaded it.
            partial = target.with_name(f".{target.name}.{os.getpid()}")
            try:
                shutil.copy(source, partial)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._entry is None:
            return Model, (self._library, *self._options)
        return _load_entry, (self._entry, self._library, *self._options)


def _load_entry(name: str, *arguments: Any) -> Model:
    return Model(*arguments).entry(name)


def load(
    path: StrPath, threads: int | None = None, *, seed: int = 0, max_iterations: int = 0
) -> Model:
    """Opens a .so that tcc compiled. It is native code, so open only those that you trust.

    Without `threads`, TCC_NUM_THREADS decides, or else the CPUs that the process may use. `seed`
    decides what random ops draw. With `max_iterations`, a call fails if its loops on data go on
    longer.
    """
    return Model(Library(path), threads, seed, max_iterations)
