"""A model's inputs and outputs, and the checks on the arrays for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tcc.dtypes import Array, DType
from tcc.errors import InputError
from tcc.tensor import Tensor, as_array

Value = TypeVar("Value")


def format_shape(shape: Sequence[object]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def type_name(dtype: np.dtype[Any]) -> str:
    try:
        return DType.of(dtype).value
    except InputError:
        return dtype.name


def format_sizes(sizes: Sequence[int | str]) -> str:
    """As the commands do: "Nx3xHx(W // 2)", but "batch x tokens"."""
    words = [f"({size})" if " " in str(size) else str(size) for size in sizes]
    return (" x " if any(map(str.islower, "".join(words))) else "x").join(words) or "scalar"


@dataclass(frozen=True)
class Extent:
    """A number that each call chooses. The schedules are made for its typical value."""

    name: str
    min: int
    typical: int
    max: int


@dataclass(frozen=True)
class Port:
    """An input or output. With `batched`, multiply the first extent by the run-time batch.

    If other run-time extents change its shape, `shape` is the typical one, and `sizes` has a number
    or a formula for each dimension, as in ("N", 3, "H // 2").
    """

    name: str
    dtype: DType
    shape: tuple[int, ...]
    batched: bool
    sizes: tuple[int | str, ...] = ()

    @property
    def open_axes(self) -> list[int]:
        """The dimensions whose size is a formula."""
        return [axis for axis, size in enumerate(self.sizes) if isinstance(size, str)]

    def shape_for(self, batch: int) -> tuple[int, ...]:
        return (self.shape[0] * batch, *self.shape[1:]) if self.batched else self.shape

    def __str__(self) -> str:
        if self.sizes:
            return f"{self.dtype} {format_sizes(self.sizes)}"
        shape: list[object] = [*self.shape]
        if self.batched:
            shape[0] = "N" if self.shape[0] == 1 else f"{self.shape[0]}N"
        return f"{self.dtype} {format_shape(shape)}"


def bind(ports: Sequence[Port], values: Sequence[Value], named: Mapping[str, Value]) -> list[Value]:
    """Puts values that were given by position and by name into the order of the inputs."""
    rest = [port.name for port in ports[len(values) :]]
    if len(values) > len(ports) or set(rest) != set(named):
        names = ", ".join(repr(port.name) for port in ports) or "nothing"
        by_name = f" and {', '.join(map(repr, named))} by name" if named else ""
        raise InputError(f"the model takes {names}, but got {len(values)} by position{by_name}")
    return [*values, *(named[name] for name in rest)]


def has_own_type(value: object) -> bool:
    """False for Python's lists and numbers, which take the type that is needed."""
    return hasattr(value, "dtype") or hasattr(value, "__dlpack__")


def convert(array: Array, dtype: DType, typed: bool) -> Array:
    """Converts between floats, and between integers that fit. Untyped ones may become floats."""
    wanted, kind = dtype.numpy, array.dtype.kind
    if dtype.is_floating_point:
        allowed = "f" if typed else "biuf"
    else:
        allowed = "b" if dtype is DType.BOOL and typed else "biu"
    if array.size and kind not in allowed:
        raise InputError(
            f"it holds {type_name(array.dtype)}, but the model takes {dtype}; arrays are not "
            "scaled or normalized, so convert it as the model expects"
        )
    result = array.astype(wanted, copy=False)
    if not (dtype.is_floating_point or np.can_cast(array.dtype, wanted) or (result == array).all()):
        raise InputError(f"it holds {array[result != array][0]}, which is beyond {dtype}")
    return result


def array_for(port: Port, value: Any) -> Array:
    """A value as a dense array of the port's type, copied only if it is not one."""
    try:
        if port.dtype is DType.BF16 and has_own_type(value):
            # NumPy has no bf16, so float32 may stand for it.
            tensor = Tensor.of(value)
            if tensor.dtype in (DType.BF16, DType.F32):
                return tensor.to(DType.BF16).contiguous().bits()
        array = as_array(value)
        if not has_own_type(value):
            array = convert(array, port.dtype, typed=False)
    except InputError as error:
        raise InputError(f"input {port.name!r}: {error}") from None
    if array.dtype.newbyteorder("=") != port.dtype.numpy:
        raise InputError(
            f"input {port.name!r} must be {port}, but is {type_name(array.dtype)} "
            f"{format_shape(array.shape)}; convert it to {port.dtype}"
        )
    if port.dtype is DType.BF16:
        return array_for(port, array)
    return np.require(array, port.dtype.numpy, ["C", "A"])


def check_shapes(ports: Sequence[Port], arrays: Sequence[Array]) -> None:
    """Checks the inputs of a model whose shapes are fixed but for a run-time batch."""
    batches = {}
    for port, array in zip(ports, arrays, strict=True):
        if port.batched and array.ndim:
            batches[port.name] = len(array) // max(port.shape[0], 1)
        if array.shape != port.shape_for(batches.get(port.name, 1)):
            raise InputError(
                f"input {port.name!r} must be {port}, but is {format_shape(array.shape)}; give it "
                "that shape, or use predict for any number of samples"
            )
    if len(set(batches.values())) > 1:
        sizes = ", ".join(f"{name!r} has {size}" for name, size in batches.items())
        raise InputError(f"the inputs' batches must be equal, but {sizes}")
