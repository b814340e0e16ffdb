"""Reads the rows of a DataFrame or an RDD as arrays, and deals with the bad ones."""

import itertools
import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Row, functions, types

from tcc import _ragged as ragged
from tcc.dtypes import Array
from tcc.errors import FileError, InputError
from tcc.images import Preprocessing
from tcc.losses import LossChoice
from tcc.ports import Port, bind, convert
from tcc.samples import Layout, as_sample, sample_shape
from tcc.spark import arrow
from tcc.spark.labels import Labelling
from tcc.tensor import as_array

Errors = Literal["raise", "null"]
InputColumns = str | Sequence[str] | Mapping[str, str] | None
Padding = float | Mapping[str, float] | None
# An Arrow array, or an RDD's list, for each input and then for the labels.
Batch = Sequence[Any]

_NUMPY_KINDS = {types.BooleanType: "?", types.IntegralType: "l", types.FractionalType: "d"}


def context_of(data: Any) -> Any:
    return data.sparkSession.sparkContext if isinstance(data, DataFrame) else data.context


def _column_names(ports: Sequence[Port], input_col: InputColumns) -> list[str]:
    if input_col is None:
        return ["features"] if len(ports) == 1 else [port.name for port in ports]
    if isinstance(input_col, Mapping):
        return bind(ports, (), input_col)
    return bind(ports, [input_col] if isinstance(input_col, str) else input_col, {})


def _numeric_column(frame: DataFrame, name: str, port: Port | None, steps: Preprocessing) -> Any:
    """Checks the type of a column, before any job runs. Without a port it holds labels."""
    column = frame[name]
    kind = element = frame.select(column).schema[0].dataType
    if type(kind).__name__ == "VectorUDT":
        from pyspark.ml.functions import vector_to_array

        # It would fail on a null without naming the column.
        column, element = (
            functions.when(column.isNotNull(), vector_to_array(column)),
            types.DoubleType(),
        )
    while isinstance(element, types.ArrayType):
        element = element.elementType
    like = next((code for base, code in _NUMPY_KINDS.items() if isinstance(element, base)), None)
    try:
        if port and isinstance(kind, types.BinaryType):
            steps.check(port.shape)
        elif like is None:
            raise InputError(
                f"it is {kind.simpleString()}, not numbers, arrays, vectors or, as the format "
                "binaryFile gives them, encoded images"
            )
        elif port:
            convert(np.zeros(1, like), port.dtype, typed=True)
    except InputError as error:
        raise InputError(f"column {name!r}: {error}") from None
    if isinstance(element, types.DecimalType):
        return column.cast(kind.simpleString().replace(element.simpleString(), "double"))
    return column


def _plain(value: Any) -> Any:
    if value is None:
        raise InputError("it is null")
    return value.toArray() if hasattr(value, "toArray") else value


@dataclass
class Rows:
    """The good rows of a batch of `count`: their places in it, and an array for each column.

    With run-time extents, an array may be ragged.
    """

    count: int
    kept: Array
    arrays: list[Array]


class Reader:
    """Made on the driver, where it checks what it can, and used in tasks."""

    def __init__(
        self,
        layout: Layout,
        input_col: InputColumns,
        errors: Errors,
        pad: Padding,
        preprocessing: Preprocessing | None,
    ) -> None:
        if errors not in ("raise", "null"):
            raise InputError(f"errors must be 'raise' or 'null', not {errors!r}")
        self.layout, self.errors = layout, errors
        self.names = _column_names(layout.inputs, input_col)
        self.steps = preprocessing or Preprocessing()
        self.pads = pad if isinstance(pad, Mapping) else dict.fromkeys(self.names, pad)
        if unknown := set(self.pads) - set(self.names):
            raise InputError(f"pad names {unknown.pop()!r}, which is not an input column")
        self.labelling: Labelling | None = None

    def add_labels(self, data: Any, name: str, loss: LossChoice, first_class: int) -> Labelling:
        """Looks at one label, unless the schema says all about them."""
        if self.layout.outputs[0].open_axes:
            raise InputError(
                f"the output is {self.layout.outputs[0]} for a sample, but labels need one of a "
                "fixed shape; fix it with input_shape, or use predict"
            )
        if isinstance(data, DataFrame):
            labels = data.select(_numeric_column(data, name, None, self.steps).alias("label"))
            kind = labels.schema[0].dataType
            if isinstance(kind, types.ArrayType):
                found = [row[0] for row in labels.dropna().take(1)]
            else:
                found = [0.0 if isinstance(kind, types.FractionalType) else 0]
        else:
            found = data.map(lambda row: _label(row, name)).filter(lambda y: y is not None).take(1)
        result = self.layout.outputs[0].shape
        example = as_array(_plain(found[0])) if found else np.zeros(result)
        self.labelling = Labelling(result, example.shape, loss, first_class)
        self.labelling.check(np.empty((0, *example.shape), example.dtype))
        self.names.append(name)
        return self.labelling

    def columns(self, frame: DataFrame) -> list[Any]:
        pairs = enumerate(itertools.zip_longest(self.names, self.layout.inputs))
        return [
            _numeric_column(frame, n, port, self.steps).alias(f"_{i}") for i, (n, port) in pairs
        ]

    def map_partitions(self, data: Any, function: Callable[[Iterator[Rows]], Iterable[Any]]) -> Any:
        """An RDD of whatever `function` makes of each partition."""
        if not isinstance(data, DataFrame):
            return data.mapPartitions(lambda rows: function(self.read_all(self._batches_of(rows))))

        def pickled(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for item in function(self.read_all(batch.columns for batch in batches)):
                yield pa.record_batch([pa.array([pickle.dumps(item)])], ["item"])

        items = data.select(self.columns(data)).mapInArrow(pickled, "item binary")
        return items.rdd.map(lambda row: pickle.loads(row[0]))

    def _batches_of(self, elements: Iterator[Any]) -> Iterator[Batch]:
        while chunk := list(itertools.islice(elements, self.layout.chunk)):
            yield list(zip(*map(self._cells, chunk), strict=True))

    def _cells(self, element: Any) -> list[Any]:
        if isinstance(element, Row) and set(self.names) <= set(getattr(element, "__fields__", ())):
            return [element[name] for name in self.names]
        sample, *label = _pair(element) if self.labelling else [element]
        ports = self.layout.inputs
        if sample is None or (len(ports) == 1 and not isinstance(sample, Mapping)):
            return [sample] * len(ports) + label
        named = isinstance(sample, Mapping)
        return (bind(ports, (), sample) if named else bind(ports, sample, {})) + label

    def read_all(self, batches: Iterable[Batch]) -> Iterator[Rows]:
        for batch in batches:
            for chunk in self.layout.chunks(len(batch[0])):
                columns = [column[chunk] for column in batch]
                count = len(columns[0])
                yield self.attempt(Rows(count, np.arange(count), columns), self._read)

    def attempt(self, rows: Rows, function: Callable[[Batch], list[Array]]) -> Rows:
        """Applies a function to all rows at once, or if that fails to each alone."""
        if not len(rows.kept):
            return Rows(rows.count, rows.kept, [])
        try:
            return Rows(rows.count, rows.kept, function(rows.arrays))
        except InputError:
            pass
        results = {}
        for i, place in enumerate(rows.kept):
            try:
                results[place] = function([column[i : i + 1] for column in rows.arrays])
            except InputError as error:
                if self.errors == "raise":
                    raise InputError(f"{error} (errors='null' passes over such rows)") from None
        arrays = [ragged.concatenate(parts) for parts in zip(*results.values(), strict=True)]
        return Rows(rows.count, np.array(list(results), int), arrays)

    def run(self, model: Any, rows: Rows) -> Rows:
        """Replaces the inputs by the outputs."""
        count = len(self.layout.inputs)

        def infer(arrays: Batch) -> list[Array]:
            try:
                return [*self.layout.run(model, arrays[:count]), *arrays[count:]]
            except InputError as error:
                names = " or ".join(map(repr, self.names[:count]))
                raise InputError(f"a row of column {names}: {error}") from None

        return self.attempt(rows, infer)

    def _read(self, columns: Batch) -> list[Array]:
        arrays = []
        for name, port, column in itertools.zip_longest(self.names, self.layout.inputs, columns):
            try:
                arrays.append(
                    self._read_input(name, port, column) if port else self._read_labels(column)
                )
            except (InputError, FileError) as error:
                raise InputError(f"a row of column {name!r}: {error}") from None
        return arrays

    def _read_input(self, name: str, port: Port, column: Any) -> Array:
        value, size = None if port.open_axes else self.pads.get(name), math.prod(port.shape)
        if isinstance(column, pa.Array) and not arrow.is_binary(column):
            rows = arrow.to_numpy(column, None if value is None else (value, size))
            shape = sample_shape(rows.shape[1:], port)
            return convert(rows, port.dtype, typed=True).reshape(len(rows), *shape)
        cells = [*map(_plain, column.to_pylist() if isinstance(column, pa.Array) else column)]
        if value is not None:
            cells = [[*cell, *[value] * (size - len(cell))] for cell in cells]
        return ragged.stack([as_sample(port, cell, self.steps) for cell in cells])

    def _read_labels(self, column: Any) -> Array:
        assert self.labelling
        is_arrow = isinstance(column, pa.Array)
        labels = arrow.to_numpy(column) if is_arrow else as_array([*map(_plain, column)])
        return self.labelling.read(labels)


def _label(element: Any, name: str) -> Any:
    return element[name] if name in getattr(element, "__fields__", ()) else _pair(element)[1]


def _pair(element: Any) -> Sequence[Any]:
    if element is not None and (not isinstance(element, tuple | list) or len(element) != 2):
        raise InputError("an RDD with labels must hold pairs of a sample and its label")
    return element or (None, None)
