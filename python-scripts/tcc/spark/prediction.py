"""Prediction and evaluation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql.functions import arrow_udf, struct

from tcc._capi import StrPath
from tcc.dtypes import Array, DType
from tcc.images import Preprocessing
from tcc.losses import LossChoice, LossName
from tcc.metrics import Metrics
from tcc.model import Model
from tcc.module import Module
from tcc.ports import Port
from tcc.predictor import best_classes, require_classes
from tcc.spark import arrow
from tcc.spark.labels import Labelling
from tcc.spark.rows import Errors, InputColumns, Padding, Reader, Rows, context_of
from tcc.spark.shipping import Shipment, open_on_driver


def _map_rows(
    data: Any,
    shipment: Shipment,
    reader: Reader,
    outputs: Mapping[str, Port],
    finish: Callable[[Array], Array],
) -> Any:
    def results(batches: Iterator[Rows]) -> Iterator[tuple[Rows, Sequence[Array]]]:
        model = shipment.open()
        for rows in batches:
            rows = reader.run(model, rows)
            yield rows, [*map(finish, rows.arrays or reader.layout.empty_results(0))]

    def elements(batches: Iterator[Rows]) -> Iterator[Any]:
        for rows, arrays in results(batches):
            cells = [array.tolist() if array.ndim == 1 else array for array in arrays]
            values = cells[0] if len(cells) == 1 else zip(*cells, strict=True)
            yield from map(dict(zip(rows.kept, values, strict=True)).get, range(rows.count))

    def tcc_predict(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        for rows, arrays in results(reader.read_all(batch.flatten() for batch in batches)):
            columns = [
                arrow.spread(arrow.from_numpy(array, port.open_axes), rows.kept, rows.count)
                for array, port in zip(arrays, outputs.values(), strict=True)
            ]
            yield pa.StructArray.from_arrays(columns, list(outputs))

    if not isinstance(data, DataFrame):
        return reader.map_partitions(data, elements)
    # Unlike mapInArrow, a function of columns leaves the frame's other columns in the JVM.
    schema = types.StructType(
        [types.StructField(n, arrow.spark_type(p)) for n, p in outputs.items()]
    )
    result = arrow_udf(tcc_predict, schema)(struct(*reader.columns(data)))
    return data.withColumns({name: result[name] for name in outputs})


def predict(
    data: Any,
    model: Model | Module | StrPath,
    input_col: InputColumns = None,
    output_col: str | Mapping[str, int | str] = "prediction",
    *,
    errors: Errors = "raise",
    pad: Padding = None,
    preprocessing: Preprocessing | None = None,
) -> Any:
    """Adds the model's first output to a DataFrame, or maps an RDD of samples to it.

    `input_col` is "features" by default. Several inputs take a list of columns or a dict from their
    names, which are the default. A dict as `output_col` says which output each new column gets.
    With errors="null", a bad row gives null. `pad` is a value, or a dict of them by column, that
    fills up lists of tokens for an input of fixed length.
    """
    opened = open_on_driver(model)
    chosen = {output_col: 0} if isinstance(output_col, str) else output_col
    reader = Reader(opened._layout(*chosen.values()), input_col, errors, pad, preprocessing)
    outputs = dict(zip(chosen, reader.layout.outputs, strict=True))
    return _map_rows(data, Shipment(context_of(data), opened), reader, outputs, lambda rows: rows)


def predict_classes(
    data: Any,
    model: Model | Module | StrPath,
    input_col: InputColumns = None,
    output_col: str = "prediction",
    *,
    first_class: int = 0,
    errors: Errors = "raise",
    pad: Padding = None,
    preprocessing: Preprocessing | None = None,
) -> Any:
    """Like `predict`, but gives the class with the highest score."""
    opened = open_on_driver(model)
    reader = Reader(opened._layout(0), input_col, errors, pad, preprocessing)
    require_classes(reader.layout.outputs[0])
    outputs = {output_col: Port(output_col, DType.I64, (), batched=False)}
    shipment = Shipment(context_of(data), opened)
    return _map_rows(data, shipment, reader, outputs, lambda rows: best_classes(rows) + first_class)


def evaluate(
    data: Any,
    model: Model | Module | StrPath,
    input_col: InputColumns = None,
    label_col: str = "label",
    *,
    loss: LossChoice = None,
    first_class: int = 0,
    errors: Errors = "raise",
    pad: Padding = None,
    preprocessing: Preprocessing | None = None,
) -> Metrics:
    """Takes a DataFrame, or an RDD of samples paired with labels. errors="null" skips bad rows."""
    opened = open_on_driver(model)
    reader = Reader(opened._layout(0), input_col, errors, pad, preprocessing)
    labelling = reader.add_labels(data, label_col, loss, first_class)
    shipment = Shipment(context_of(data), opened)

    def measure(labelling: Labelling) -> tuple[Metrics, set[LossName]]:
        def of_partition(batches: Iterator[Rows]) -> Iterator[tuple[Metrics, set[LossName]]]:
            model, metrics, losses = shipment.open(), Metrics(), set()
            for rows in batches:
                rows = reader.run(model, rows)
                metrics.skipped += rows.count - len(rows.kept)
                if rows.arrays:
                    part, used = labelling.measure(*rows.arrays)
                    metrics += part
                    losses.add(used)
            yield metrics, losses

        parts = reader.map_partitions(data, of_partition).collect()
        return sum((m for m, _ in parts), Metrics()), {k for _, losses in parts for k in losses}

    try:
        metrics, losses = measure(labelling)
        return metrics if len(losses) <= 1 else measure(labelling.settled(losses))[0]
    finally:
        shipment.discard()
