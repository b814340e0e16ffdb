"""A compiled model, loaded into this process."""

import functools
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from tcc._capi import StrPath, c, decode, encode
from tcc._files import Library
from tcc._native import extension
from tcc.dtypes import BITS, DTYPES, Array, DType
from tcc.errors import InputError
from tcc.ports import Extent, Port, array_for, bind, check_shapes
from tcc.predictor import Predictor
from tcc.tensor import writable_view

_MAX_THREADS = 4096


def thread_option(threads: int | None) -> int:
    if threads is not None and threads not in range(1, _MAX_THREADS + 1):
        raise InputError(f"threads must be from 1 to {_MAX_THREADS}, not {threads!r}")
    return int(threads or 0)


def _ports(fields: Sequence[tuple[Any, ...]]) -> tuple[Port, ...]:
    return tuple(
        Port(decode(name), DTYPES[dtype], shape, bool(batched), sizes)
        for name, dtype, shape, batched, sizes in fields
    )


def _refuse_call(*arguments: object) -> Any:
    raise InputError("the model is closed")


class Model(Predictor):
    """What `load` and `compile` return. Any number of threads may call it at once."""

    report = ""
    """What the compiler printed besides warnings, such as the error of a lower precision."""

    def __init__(self, library: Library, threads: int | None = None) -> None:
        handle, name, cpu, used, inputs, outputs, extents = extension.open_model(
            encode(library.path), thread_option(threads), np.empty, BITS
        )
        self.name: str = name
        self.cpu: str = cpu
        self.threads: int = used
        self.inputs, self.outputs = _ports(inputs), _ports(outputs)
        self.extents = tuple(Extent(*fields) for fields in extents)
        self._library, self._threads_asked = library, threads
        # Returns None for arrays that are not just as the model needs them.
        self._run: Any = functools.partial(extension.run_model, handle)
        self._output_shapes: Any = functools.partial(extension.output_shapes, handle)
        self._lend_instance: Any = functools.partial(extension.lend_instance, handle)
        self._has_bf16 = any(port.dtype is DType.BF16 for port in (*self.inputs, *self.outputs))

    @property
    def path(self) -> Path:
        return self._library.path

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Returns a new NumPy array, or a tuple of them for several outputs."""
        result = None if named or self._has_bf16 else self._run(inputs)
        if result is None:
            outputs = self.run(bind(self.inputs, inputs, named))
            return outputs[0] if len(outputs) == 1 else outputs
        return result

    def run(self, inputs: Sequence[Any], outputs: Sequence[Any] | None = None) -> tuple[Array, ...]:
        """Like a call, but always gives a tuple, and fills `outputs` if there are any."""
        arrays = tuple(map(array_for, self.inputs, bind(self.inputs, inputs, {})))
        if outputs is None:
            result = self._run(arrays)
        else:
            result = self._run(arrays, tuple(map(_memory_of, outputs)))
        if result is None:
            if not any(port.sizes for port in self.inputs):
                check_shapes(self.inputs, arrays)
            pairs = zip(self.outputs, self._output_shapes(arrays), strict=True)
            wanted = ", ".join(f"{port.dtype} {shape}" for port, shape in pairs)
            raise InputError(f"the outputs must be writable, row-major arrays of {wanted}")
        results = (result,) if len(self.outputs) == 1 else result
        return tuple(map(_widen, results)) if self._has_bf16 else results

    def output_shapes(self, /, *inputs: Any, **named: Any) -> tuple[tuple[int, ...], ...]:
        """The shape of each output that a call with these inputs would give."""
        values = bind(self.inputs, inputs, named)
        return self._output_shapes(tuple(map(array_for, self.inputs, values)))

    def _lend(self, borrow: Callable[..., Any]) -> Any:
        return self._lend_instance(functools.partial(borrow, c.predictor_from_instance))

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

    def close(self) -> None:
        """Frees the threads and memory without waiting for the garbage collector."""
        self._run = self._output_shapes = self._lend_instance = _refuse_call

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._library, self._threads_asked)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{port.name}: {port}" for port in self.inputs)
        return f"<tcc.Model {self.name}({inputs}) -> {', '.join(map(str, self.outputs))}>"


def _memory_of(output: Any) -> Any:
    """Never a copy, which the caller would not see being filled."""
    if isinstance(output, np.ndarray):
        return output.view(np.uint16) if output.dtype.name == "bfloat16" else output
    view = writable_view(output) if hasattr(output, "__dlpack__") else None
    return None if view is None else view.bits()


def _widen(array: Array) -> Array:
    if array.dtype != np.uint16:
        return array
    wide = array.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def load(path: StrPath, threads: int | None = None) -> Model:
    """Opens a .so that tcc compiled. It is native code, so open only those that you trust.

    Without `threads`, TCC_NUM_THREADS decides, or else the CPUs that the process may use.
    """
    return Model(Library(path), threads)
