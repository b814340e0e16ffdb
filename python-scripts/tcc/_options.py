"""Turns keyword arguments into the options of `tcc compile`."""

import os
import re
from collections.abc import Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any

from tcc.checkpoint import save
from tcc.errors import CompileError
from tcc.ports import format_shape

EXTENT_NAME = "[A-Z][A-Z0-9_]*"


def _is_extent(item: Any) -> bool:
    if isinstance(item, str):
        # A capital X between numbers makes it a whole shape.
        return bool(re.fullmatch(EXTENT_NAME, item)) and not re.fullmatch(r"N(X\d+)+", item)
    return item is None or isinstance(item, Number)


def extent_texts(ranges: Any) -> list[str]:
    """Takes "H=32:2048", a list of those, or a dict of (min, max) or (min, typical, max)."""
    if not isinstance(ranges, Mapping):
        return [ranges] if isinstance(ranges, str) else [*(ranges or ())]
    texts = []
    for name, bounds in ranges.items():
        if isinstance(bounds, list | tuple):
            bounds = ":".join("" if bound is None else str(bound) for bound in bounds)
        elif not isinstance(bounds, str):
            raise CompileError(f"the extent {name!r} takes (min, max) or (min, typical, max)")
        texts.append(f"{name}={bounds}")
    return texts


def shape_texts(shapes: Any) -> list[str]:
    """Takes "Nx3x8x8", ("N", 3, "H", 8), a list of those, or a dict of them by name."""
    if shapes is None or isinstance(shapes, str):
        return [shapes] if shapes else []
    if isinstance(shapes, Mapping):
        return [f"{name}={shape_texts(shape)[0]}" for name, shape in shapes.items()]
    if all(map(_is_extent, shapes)):
        return [format_shape(["N" if extent in (None, -1) else extent for extent in shapes])]
    return [text for shape in shapes for text in shape_texts(shape)]


def _as_file(data: Any, path: Path) -> Any:
    if isinstance(data, str | os.PathLike):
        return data
    if isinstance(data, tuple):
        # The names that numpy.savez gives to arrays in order.
        data = {f"arr_{i}": array for i, array in enumerate(data)}
    save(data, path)
    return path


def _values(name: str, value: Any, scratch: Path) -> Sequence[object]:
    """One item for each time that the option is given."""
    if name == "input_shape":
        return shape_texts(value)
    if name == "weights":
        return [_as_file(value, scratch / "weights.safetensors")]
    if name == "calibration":
        parts = value if isinstance(value, list) else [value]
        return [_as_file(part, scratch / f"calibration{i}.npz") for i, part in enumerate(parts)]
    if not isinstance(value, list | tuple):
        return [value]
    if name == "cpu" or any(isinstance(item, Number) for item in value):
        return [",".join(map(str, value))]
    return value


def command_line(options: Mapping[str, Any], scratch: Path) -> list[str]:
    """Arrays are saved into `scratch`. The compiler judges the names and values."""
    words = []
    for name, value in options.items():
        option = "-O0" if name == "O0" else "--" + name.replace("_", "-")
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            words += [f"{option}={item}" for item in _values(name, value, scratch)]
    return words
