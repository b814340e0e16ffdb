"""Between Arrow's columns and NumPy's arrays."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import DataType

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


def from_numpy(rows: Array) -> pa.Array:
    """Nested lists, without the extents of 1 unless nothing else is left."""
    dtype = DType.of(rows.dtype)
    extents = [extent for extent in rows.shape[1:] if extent != 1] or [*rows.shape[1:2]]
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
    return from_arrow_type(from_numpy(np.zeros((0, *port.shape), port.dtype.numpy)).type)
