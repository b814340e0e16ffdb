"""Turns arrays, lists and images into the rows of samples that the C API takes."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any, Protocol, TypeVar

import numpy as np

from tcc import _ragged as ragged
from tcc._capi import Handle, c, create, extents
from tcc.dtypes import Array
from tcc.errors import FileError, InputError, NotFoundError
from tcc.images import Preprocessing, is_image, list_images
from tcc.ports import Port, bind, convert, format_shape, format_sizes, has_own_type
from tcc.tensor import Tensor, adopt_arrays, as_array, pointers_to

_CHUNK_BYTES = 16 << 20
Result = TypeVar("Result")


class Runnable(Protocol):
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    def _lend(self, borrow: Callable[..., Any]) -> Any: ...


def fits(shape: Sequence[int], sample: Sequence[int]) -> bool:
    """Extents of 1 do not count, and a flat array may hold a sample in row-major order."""
    given, wanted = ([extent for extent in s if extent != 1] for s in (shape, sample))
    return given in (wanted, [math.prod(wanted)])


def require_fit(shape: Sequence[int], sample: Sequence[int]) -> None:
    if not fits(shape, sample):
        raise InputError(f"its shape is {format_shape(shape)}, but must be {format_shape(sample)}")


def fit_sample(shape: Sequence[int], port: Port) -> tuple[int, ...] | None:
    """The shape of the sample that an array holds, for a port whose shape is that of a sample."""
    if not port.open_axes:
        return port.shape if fits(shape, port.shape) else None
    # Fixed extents of 1 may be left out, and a flat array settles one open extent.
    axes = [i for i, size in enumerate(port.sizes) if size != 1 or len(shape) == len(port.sizes)]
    fixed = math.prod(size for size in port.sizes if isinstance(size, int))
    if len(shape) == len(axes):
        given = dict(zip(axes, shape, strict=True))
    elif len(shape) == len(port.open_axes) == 1 and fixed and shape[0] % fixed == 0:
        given = {port.open_axes[0]: shape[0] // fixed}
    else:
        return None
    if any(size != port.shape[axis] for axis, size in given.items() if axis not in port.open_axes):
        return None
    return tuple(given.get(axis, size) for axis, size in enumerate(port.shape))


def sample_shape(shape: Sequence[int], port: Port) -> tuple[int, ...]:
    """Like `fit_sample`, but raises."""
    sample = fit_sample(shape, port)
    if sample is None:
        wanted = format_sizes(port.sizes or port.shape)
        raise InputError(f"its shape is {format_shape(shape)}, but must be {wanted}")
    return sample


def as_sample(port: Port, value: Any, preprocessing: Preprocessing) -> Array:
    """One array, list or image, for a port whose shape is that of a sample."""
    if is_image(value):
        if not port.dtype.is_floating_point:
            raise InputError(f"it is an image, but the model takes {port.dtype}")
        image = preprocessing.apply(value, preprocessing.shape_for(port))
        return image.astype(port.dtype.numpy, copy=False)
    array = as_array(value)
    shape = sample_shape(array.shape, port)
    return convert(array, port.dtype, has_own_type(value)).reshape(shape)


class Column:
    """The samples for one input, which are converted only when they are taken."""

    def __init__(self, port: Port, source: Any, preprocessing: Preprocessing) -> None:
        self.port, self.preprocessing = port, preprocessing
        if is_image(source):
            source = list_images(source)
        self.rows = list(source) if ragged.is_ragged(source) and port.open_axes else source
        if isinstance(self.rows, list | tuple) and not (
            self.rows and isinstance(self.rows[0], Number)
        ):
            return
        self.rows, self.typed = as_array(source), has_own_type(source)
        shape = self.rows.shape
        is_one = bool(port.open_axes) and fit_sample(shape, port) == shape
        if shape and not is_one and fit_sample(shape[1:], port) is not None:
            return
        if fit_sample(shape, port) is None:
            raise InputError(
                f"input {port.name!r} takes samples of {format_sizes(port.sizes or port.shape)}, "
                f"but the array is {format_shape(shape)}; give one, or several along the first axis"
            )
        self.rows = self.rows[np.newaxis]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def may_be_ragged(self) -> bool:
        if isinstance(self.rows, np.ndarray) or not self.port.open_axes:
            return False
        return not all(map(is_image, self.rows))

    def take(self, which: slice | Array) -> Array:
        """The rows are ragged if the samples differ in shape."""
        place = ""
        try:
            if isinstance(self.rows, np.ndarray):
                rows = convert(self.rows[which], self.port.dtype, self.typed)
                return rows.reshape(len(rows), *sample_shape(rows.shape[1:], self.port))
            samples = []
            for index in range(len(self))[which] if isinstance(which, slice) else which:
                place = f", sample {index}"
                samples.append(as_sample(self.port, self.rows[index], self.preprocessing))
            if not samples:
                return np.empty((0, *self.port.shape), self.port.dtype.numpy)
            return ragged.stack(samples)
        except (InputError, FileError) as error:
            raise type(error)(f"input {self.port.name!r}{place}: {error}") from None


class Layout:
    """How a model's arrays divide into samples. Its ports have the shape of one sample."""

    def __init__(self, model: Runnable, chosen: Sequence[int | str]) -> None:
        if not model.inputs:
            raise InputError("the model has no input, and so takes no samples; call it instead")
        self._indices = [_find_output(model.outputs, which) for which in chosen]
        has_axis, self._fixed_batch = self.with_predictor(
            model, lambda p: (c.predictor_has_batch_axis(p), c.predictor_fixed_batch(p))
        )

        def of_sample(port: Port) -> Port:
            return replace(
                port, shape=port.shape[has_axis:], batched=False, sizes=port.sizes[has_axis:]
            )

        self.inputs = [of_sample(port) for port in model.inputs]
        self.outputs = [of_sample(model.outputs[index]) for index in self._indices]

    def with_predictor(self, model: Runnable, use: Callable[[Handle], Result]) -> Result:
        """Calls `use` with a tcc_predictor for the chosen outputs."""

        def borrow(make: Any, *source: object) -> Result:
            try:
                address = create(make, *source, extents(self._indices), len(self._indices))
            except InputError as error:
                raise InputError(f"{error}; call it") from None
            return use(Handle(address, c.predictor_close))

        return model._lend(borrow)

    @property
    def chunk(self) -> int:
        """How many samples to hold in memory at once."""
        size = sum(4 * math.prod(port.shape) for port in (*self.inputs, *self.outputs))
        unit = self._fixed_batch or 16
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

    def run(self, model: Runnable, rows: Sequence[Array]) -> Sequence[Array]:
        """Gives the chosen outputs for arrays that have a row for each sample.

        Of ragged rows, those with the same shapes run together.
        """
        if not any(map(ragged.is_ragged, rows)):
            return self._run_alike(model, rows)
        results: list[list[Any]] = [[None] * len(rows[0]) for _ in self.outputs]
        for places in ragged.groups(rows):
            alike = [np.stack([column[place] for place in places]) for column in rows]
            for result, output in zip(results, self._run_alike(model, alike), strict=True):
                for place, row in zip(places, output, strict=True):
                    result[place] = row
        return [*map(ragged.stack, results)]

    def _run_alike(self, model: Runnable, rows: Sequence[Array]) -> Sequence[Array]:
        inputs, outputs = [*map(Tensor.of, rows)], pointers_to([None] * len(self.outputs))
        arguments = pointers_to(inputs), len(inputs), outputs, len(outputs)
        self.with_predictor(model, lambda predictor: c.predict(predictor, *arguments))
        return adopt_arrays(outputs)


def _find_output(outputs: Sequence[Port], which: int | str) -> int:
    for index, port in enumerate(outputs):
        if which in (index, index - len(outputs), port.name):
            return index
    names = ", ".join(port.name for port in outputs) or "none"
    raise NotFoundError(f"the model has no output {which!r}; it has {names}")
