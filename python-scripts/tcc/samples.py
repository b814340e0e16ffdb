"""Feeds any number of samples to a model, whatever batch it was compiled for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from tcc.dtypes import Array
from tcc.errors import FileError, InputError, NotFoundError
from tcc.images import Preprocessing, is_image, list_images
from tcc.ports import Port, bind, convert, format_shape, has_own_type
from tcc.tensor import as_array

_CHUNK_BYTES = 16 << 20


def fits(shape: Sequence[int], sample: Sequence[int]) -> bool:
    """Extents of 1 do not count, and a flat array may hold a sample in row-major order."""
    given, wanted = ([extent for extent in s if extent != 1] for s in (shape, sample))
    return given in (wanted, [math.prod(wanted)])


def require_fit(shape: Sequence[int], sample: Sequence[int]) -> None:
    if not fits(shape, sample):
        raise InputError(f"its shape is {format_shape(shape)}, but must be {format_shape(sample)}")


def as_sample(port: Port, value: Any, preprocessing: Preprocessing) -> Array:
    """One array, list or image, for a port whose shape is that of a sample."""
    if is_image(value):
        if not port.dtype.is_floating_point:
            raise InputError(f"it is an image, but the model takes {port.dtype}")
        return preprocessing.apply(value, port.shape).astype(port.dtype.numpy, copy=False)
    array = as_array(value)
    require_fit(array.shape, port.shape)
    return convert(array, port.dtype, has_own_type(value)).reshape(port.shape)


class Column:
    """The samples for one input, which are converted only when they are taken."""

    def __init__(self, port: Port, source: Any, preprocessing: Preprocessing) -> None:
        self.port, self.preprocessing = port, preprocessing
        if is_image(source):
            source = list_images(source)
        self.rows = source
        if isinstance(source, list | tuple) and not (source and isinstance(source[0], Number)):
            return
        self.rows, self.typed = as_array(source), has_own_type(source)
        if self.rows.ndim and fits(self.rows.shape[1:], port.shape):
            return
        if not fits(self.rows.shape, port.shape):
            raise InputError(
                f"input {port.name!r} takes samples of {format_shape(port.shape)}, but the array "
                f"is {format_shape(self.rows.shape)}; give one, or several along the first axis"
            )
        self.rows = self.rows[np.newaxis]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: slice | Array) -> Array:
        place = ""
        try:
            if isinstance(self.rows, np.ndarray):
                rows = convert(self.rows[which], self.port.dtype, self.typed)
                return rows.reshape(len(rows), *self.port.shape)
            indices = range(len(self))[which] if isinstance(which, slice) else which
            rows = np.empty((len(indices), *self.port.shape), self.port.dtype.numpy)
            for i, index in enumerate(indices):
                place = f", sample {index}"
                rows[i] = as_sample(self.port, self.rows[index], self.preprocessing)
            return rows
        except (InputError, FileError) as error:
            raise type(error)(f"input {self.port.name!r}{place}: {error}") from None


class Layout:
    """How a model's arrays divide into samples. Its ports have the shape of one sample."""

    def __init__(
        self, inputs: Sequence[Port], outputs: Sequence[Port], chosen: Sequence[int | str]
    ) -> None:
        if not inputs:
            raise InputError("the model has no input, and so takes no samples; call it instead")
        self._indices = [_find_output(outputs, which) for which in chosen]
        results = [outputs[index] for index in self._indices]
        ports = [*inputs, *results]
        firsts = {(port.shape[:1], port.batched) for port in ports}
        first, self._any_batch = next(iter(firsts))
        self._has_axis = (
            len(firsts) == 1
            and first not in ((), (0,))
            and (self._any_batch or any(len(port.shape) > 1 for port in ports))
        )
        if any(port.batched for port in ports) and not (self._has_axis and first == (1,)):
            raise InputError("the model's inputs and outputs are not one row per sample; call it")
        self._capacity = first[0] if self._has_axis else 1
        self.inputs = [self._sample_port(port) for port in inputs]
        self.outputs = [self._sample_port(port) for port in results]

    def _sample_port(self, port: Port) -> Port:
        return replace(port, shape=port.shape[self._has_axis :], batched=False)

    @property
    def chunk(self) -> int:
        """How many samples to hold in memory at once."""
        size = sum(4 * math.prod(port.shape) for port in (*self.inputs, *self.outputs))
        unit = 16 if self._any_batch else self._capacity
        return unit * max(1, _CHUNK_BYTES // (unit * max(size, 1024)))

    def columns(self, samples: Any, preprocessing: Preprocessing | None) -> list[Column]:
        """Several inputs take a tuple, or a mapping from their names."""
        if isinstance(samples, Mapping):
            sources = bind(self.inputs, (), dict(samples))
        elif isinstance(samples, tuple) and (len(self.inputs) > 1 or len(samples) == 1):
            sources = bind(self.inputs, samples, {})
        else:
            sources = bind(self.inputs, [samples], {})
        steps = preprocessing or Preprocessing()
        columns = [Column(*pair, steps) for pair in zip(self.inputs, sources, strict=True)]
        if len({len(column) for column in columns}) > 1:
            counts = ", ".join(f"{column.port.name!r} has {len(column)}" for column in columns)
            raise InputError(f"the inputs differ in their number of samples: {counts}")
        return columns

    def chunks(self, count: int) -> Iterator[slice]:
        return (slice(first, first + self.chunk) for first in range(0, count, self.chunk))

    def empty_results(self, count: int) -> list[Array]:
        return [np.zeros((count, *port.shape), port.dtype.numpy) for port in self.outputs]

    def run(
        self, infer: Callable[[Sequence[Array]], Sequence[Array]], rows: Sequence[Array]
    ) -> list[Array]:
        """Gives the chosen outputs for arrays that have a row for each sample."""
        count = len(rows[0])
        results = self.empty_results(count)
        step = self.chunk if self._any_batch else self._capacity
        for first in range(0, count, step):
            batch = [array[first : first + step] for array in rows]
            real = len(batch[0])
            if real < step and not self._any_batch:
                # Copies of a real sample, which the model is sure to take.
                batch = [array[np.arange(step) % real] for array in batch]
            outputs = infer(batch if self._has_axis else [array[0, ...] for array in batch])
            for result, index in zip(results, self._indices, strict=True):
                output = outputs[index]
                result[first : first + real] = output[:real] if self._has_axis else output
        return results


def _find_output(outputs: Sequence[Port], which: int | str) -> int:
    for index, port in enumerate(outputs):
        if which in (index, index - len(outputs), port.name):
            return index
    names = ", ".join(port.name for port in outputs) or "none"
    raise NotFoundError(f"the model has no output {which!r}; it has {names}")
