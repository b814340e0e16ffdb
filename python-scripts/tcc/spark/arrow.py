"""Between Arrow's columns and NumPy's arrays."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import DataType

from tcc import _ragged as ragged
from tcc.dtypes import Array, DType
from tcc.errors import InputError
from tcc.ports import Port

# Spark has neither of these.
_WIDER = {DType.U8: DType.I16, DType.F16: DType.F32}


def is_list(column: pa.Array) -> bool:
    return pa.types.is_list(column.type) or pa.types.is_large_list(column.type)


def is_binary(column: pa.Array) -> bool:
    return pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)


def to_numpy(column: pa.Array, pad: tuple[float, int] | None = None) -> Array:
    """A row for each of the column's, which must all have one shape.

    With `pad`, a value and a length, flat lists may be shorter than that.
    """
    if column.null_count:
        raise InputError("it is null")
    shape = [len(column)]
    while is_list(column):
        lengths = pc.list_value_length(column).to_numpy()
        column = column.flatten()
        if column.null_count:
            raise InputError("it holds a null")
        if pad and len(shape) == 1 and not is_list(column) and lengths.max() <= pad[1]:
            values = column.to_numpy(zero_copy_only=False)
            rows = np.full((len(lengths), pad[1]), pad[0], values.dtype)
            rows[np.arange(pad[1]) < lengths[:, np.newaxis]] = values
            return rows
        if (lengths != lengths[:1]).any():
            raise InputError("its lists differ in length")
        shape.append(int(lengths[0]) if len(lengths) else 0)
    return column.to_numpy(zero_copy_only=False).reshape(shape)


def from_numpy(rows: Array, open_axes: Sequence[int] = ()) -> pa.Array:
    """Nested lists, without the fixed extents of 1 unless nothing else is left."""
    if ragged.is_ragged(rows):
        return pa.concat_arrays([from_numpy(row[np.newaxis], open_axes) for row in rows])
    dtype, shape = DType.of(rows.dtype), rows.shape[1:]
    extents = [size for axis, size in enumerate(shape) if size != 1 or axis in open_axes]
    extents = extents or [*shape[:1]]
    column = pa.array(rows.astype(_WIDER.get(dtype, dtype).numpy, copy=False).ravel())
    for level in reversed(range(len(extents))):
        lists = len(rows) * math.prod(extents[:level])
        offsets = pa.array(np.arange(lists + 1) * extents[level], pa.int32())
        column = pa.ListArray.from_arrays(offsets, column)
    return column


def spread(column: pa.Array, kept: Array, count: int) -> pa.Array:
    """Puts the column's rows at the places `kept`, and nulls at the others."""
    if len(kept) == count:
        return column
    sources = np.full(count, -1)
    sources[kept] = np.arange(len(kept))
    return column.take(pa.array(sources, mask=sources < 0))


def spark_type(port: Port) -> DataType:
    no_rows = np.zeros((0, *port.shape), port.dtype.numpy)
    return from_arrow_type(from_numpy(no_rows, port.open_axes).type)
