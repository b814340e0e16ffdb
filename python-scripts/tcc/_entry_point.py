"""Calls of a compiled model, as a model and a session both make them."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tcc._capi import decode, encode
from tcc._native import extension
from tcc.dtypes import DTYPES, Array, DType
from tcc.errors import InputError
from tcc.ports import Extent, Port, array_for, bind, check_shapes
from tcc.tensor import writable_view


def _ports(fields: Sequence[tuple[Any, ...]]) -> tuple[Port, ...]:
    return tuple(
        Port(decode(name), DTYPES[dtype], shape, bool(batched), sizes)
        for name, dtype, shape, batched, sizes in fields
    )


def _refuse_call(*arguments: object) -> Any:
    raise InputError("the model is closed")


class EntryPoint:
    """One entry point of a library: the first, unless `entry` gave it."""

    def __init__(self, description: tuple[Any, ...], entry: str | None = None) -> None:
        self._handle, name, cpu, threads, inputs, outputs, extents, entries = description
        self._entry = entry
        self.name: str = name
        self.cpu: str = cpu
        self.threads: int = threads
        self.entries: tuple[str, ...] = entries
        self.inputs, self.outputs = _ports(inputs), _ports(outputs)
        self.extents = tuple(Extent(*fields) for fields in extents)
        # Returns None for arrays that are not just as the model needs them.
        self._run: Any = functools.partial(extension.run_model, self._handle)
        self._has_bf16 = any(port.dtype is DType.BF16 for port in (*self.inputs, *self.outputs))

    def _opened(self) -> Any:
        return self._handle or _refuse_call()

    def entry(self, name: str) -> Self:
        """The entry point of that name, on the same weights, threads and state."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        EntryPoint.__init__(other, extension.open_entry(self._opened(), encode(name)), name)
        return other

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
            pairs = zip(self.outputs, extension.output_shapes(self._opened(), arrays), strict=True)
            wanted = ", ".join(f"{port.dtype} {shape}" for port, shape in pairs)
            raise InputError(f"the outputs must be writable, row-major arrays of {wanted}")
        results = (result,) if len(self.outputs) == 1 else result
        return tuple(map(_widen, results)) if self._has_bf16 else results

    def output_shapes(self, /, *inputs: Any, **named: Any) -> tuple[tuple[int, ...], ...]:
        """The shape of each output that a call with these inputs would give."""
        values = bind(self.inputs, inputs, named)
        return extension.output_shapes(self._opened(), tuple(map(array_for, self.inputs, values)))

    def close(self) -> None:
        """Frees the threads and memory without waiting for the garbage collector."""
        self._handle, self._run = None, _refuse_call

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        inputs = ", ".join(f"{port.name}: {port}" for port in self.inputs)
        outputs = ", ".join(map(str, self.outputs))
        return f"<tcc.{type(self).__name__} {self.name}({inputs}) -> {outputs}>"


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
