"""Rows of samples that may differ in shape. Those that do are a vector of objects: their arrays."""

from collections.abc import Sequence

import numpy as np

from tcc.dtypes import Array


def is_ragged(rows: object) -> bool:
    return isinstance(rows, np.ndarray) and rows.dtype == object and rows.ndim == 1


def stack(samples: Sequence[Array]) -> Array:
    if len({sample.shape for sample in samples}) == 1:
        return np.stack(samples)
    return np.fromiter(samples, object, len(samples))


def concatenate(parts: Sequence[Array]) -> Array:
    if len({part.shape[1:] for part in parts}) == 1 and not any(map(is_ragged, parts)):
        return np.concatenate(parts)
    return stack([sample for part in parts for sample in part])


def groups(columns: Sequence[Array]) -> list[list[int]]:
    """The places of the rows, grouped so that each column has one shape within a group."""
    places: dict[object, list[int]] = {}
    for place, cells in enumerate(zip(*columns, strict=True)):
        places.setdefault(tuple(cell.shape for cell in cells), []).append(place)
    return list(places.values())
