"""Python functions for the C API to call."""

import ctypes
from collections.abc import Callable, Generator
from typing import Any, Self

_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)


class Callbacks:
    """Surrounds a C call. What a callback raises ends that call, and is raised in its place."""

    def __init__(self) -> None:
        self._functions: list[Any] = []
        self._failure: BaseException | None = None

    def add(self, function: Callable[[int], object]) -> ctypes.c_void_p:
        """Makes a C function that takes one pointer, and returns 0 unless `function` raises."""
        server = self._serve(function)
        next(server)
        self._functions.append(_FUNCTION(server.send))
        # ctypes.cast would tie the function into a cycle, and so keep the samples alive.
        return ctypes.c_void_p(ctypes.c_void_p.from_buffer(self._functions[-1]).value)

    def _serve(self, function: Callable[[int], object]) -> Generator[int, int, None]:
        # A Ctrl-C during the C code is raised at Python's next instruction. A generator resumes
        # inside its try, where a function would start outside it and ctypes would drop the error.
        try:
            while True:
                function((yield 0))
        except GeneratorExit:
            return
        except BaseException as failure:
            self._failure = failure
        while True:
            yield 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._functions.clear()
        if self._failure is not None:
            raise self._failure from self._failure.__cause__
