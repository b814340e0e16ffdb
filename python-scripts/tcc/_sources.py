"""Turns whatever `compile` is given into a model file. Only a module needs PyTorch."""

import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tcc._options import EXTENT_NAME, extent_texts, shape_texts
from tcc.dtypes import DType
from tcc.errors import CompileError
from tcc.ports import format_shape
from tcc.tensor import Tensor

Options = dict[str, Any]

_USUAL_SIDE, _USUAL_LENGTH = 224, 128


def _arguments(example_inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(example_inputs, Mapping):
        return (), dict(example_inputs)
    is_several = isinstance(example_inputs, tuple | list)
    return tuple(example_inputs) if is_several else (example_inputs,), {}


def _shapes_of(example_inputs: Any, dynamic_batch: bool) -> list[str]:
    def describe(example: Any) -> str:
        tensor = Tensor.of(example)
        shape = ("N", *tensor.shape[1:]) if dynamic_batch and tensor.ndim else tensor.shape
        return f"{format_shape(shape)}:{tensor.dtype}"

    by_position, by_name = _arguments(example_inputs)
    return [*map(describe, by_position), *(f"{k}={describe(v)}" for k, v in by_name.items())]


def _example_extent(name: str, rank: int, ranges: Sequence[str]) -> int:
    """The value to trace a run-time extent at, which becomes its typical one."""
    value = 2 if name == "N" else _USUAL_SIDE if rank > 3 else _USUAL_LENGTH
    for text in ranges:
        if match := re.fullmatch(rf"{name}=(\d+):(?:(\d+):)?(\d*)", text):
            value = int(match[2] or min(max(value, int(match[1])), int(match[3] or sys.maxsize)))
    # Export takes an extent of 1 as fixed.
    return max(value, 2)


def _examples_for(shapes: list[str], ranges: Sequence[str]) -> tuple[Any, list[list[str]]]:
    """Zeros of the shapes, and the extents of each as they were written."""
    names, examples, written = [], [], []
    values: dict[str, int] = {}
    for text in shapes:
        match = re.fullmatch(r"(?:(.*)=)?([^:]+)(?::(\w+))?", text)
        items = [] if not match or match[2] == "scalar" else _split_shape(match[2])
        if not match or not all(re.fullmatch(rf"\d+|{EXTENT_NAME}", item) for item in items):
            raise CompileError(f"input_shape {text!r} is not of the form [NAME=]Nx3xHx224[:i64]")
        for item in items:
            values.setdefault(
                item, int(item) if item.isdigit() else _example_extent(item, len(items), ranges)
            )
        dtype = DType.of(match[3] or "f32")
        names.append(match[1])
        examples.append(Tensor.of(np.zeros([values[i] for i in items], dtype.numpy)).to(dtype))
        written.append(items)
    return dict(zip(names, examples, strict=True)) if all(names) else examples, written


def _split_shape(text: str) -> list[str]:
    return [
        part
        for item in re.split("[x,]", text.replace(" ", ""))
        for part in (item.split("X") if re.fullmatch(r"(N|\d+)(X\d+)+", item) else [item])
    ]


def _trace(
    source: Any, example_inputs: Any, dynamic_batch: bool, dynamic_shapes: Any, options: Options
) -> Any:
    """Exports a module or function, and changes the options to those that its program needs."""
    from tcc._export import Tracing, batch_range, symbols_of_dims

    shapes = shape_texts(options.get("input_shape"))
    if example_inputs is None and not shapes:
        raise CompileError("a module or function needs example_inputs or input_shape")
    if dynamic_shapes is not None:
        program = Tracing(source, *_arguments(example_inputs)).export_with(dynamic_shapes)
        symbols = symbols_of_dims(program) if options["extent"] else {}
        parts = (text.rpartition("=") for text in options["extent"])
        options["extent"] = [symbols.get(name, name) + sign + rest for name, sign, rest in parts]
        return program
    made_up, written = _examples_for(shapes, options["extent"])
    tracing = Tracing(source, *_arguments(made_up if example_inputs is None else example_inputs))

    axes = [[axis for axis, item in enumerate(items) if not item.isdigit()] for items in written]
    is_batch = all(
        item.isdigit() or (i, item) == (0, "N") for w in written for i, item in enumerate(w)
    )
    if example_inputs is not None and is_batch:
        # An input_shape with nothing but N leaves it to the compiler to open the batch.
        axes = [[0] if dynamic_batch else [] for _ in tracing.tensors]
    elif example_inputs is not None and len(axes) != len(tracing.tensors):
        raise CompileError("with names of extents, input_shape needs a shape for each input")
    elif is_batch:
        del options["input_shape"]
    program = tracing.export(axes)

    if not is_batch or not any(axes):
        return program
    if tracing.differs_for_one_sample(program):
        warnings.warn(
            "the model computes something else for a batch of 1, as after a branch on its size, "
            "so the library refuses that batch; compile it apart, with a fixed shape",
            stacklevel=5,
        )
        options["extent"] = _without_one_sample(options["extent"], batch_range(program))
    if options["extent"]:
        # This gives the batch the name that the ranges know it by.
        options["input_shape"] = shapes or _shapes_of(tracing.tensors, dynamic_batch)
    return program


def _without_one_sample(ranges: list[str], exported: str) -> list[str]:
    if not any(text.startswith(("N=", "batch=")) for text in ranges):
        ranges = [*ranges, f"N={exported}"]
    return [re.sub(r"^(N|batch)=0*[01]:(0*[01]:)?", "N=2:", text) for text in ranges]


def _model_file(
    source: Any, example_inputs: Any, options: Mapping[str, Any], scratch: Path
) -> tuple[Path, dict[str, Any]]:
    """Returns the file, saved into `scratch` if need be, and the options to compile it with."""
    options = dict(options)
    dynamic_batch = bool(options.pop("dynamic_batch", False))
    dynamic_shapes = options.pop("dynamic_shapes", None)
    options["extent"] = [
        text for name in ("extent", "extents") for text in extent_texts(options.pop(name, None))
    ]
    shapes = shape_texts(options.get("input_shape"))
    if dynamic_shapes is not None and (example_inputs is None or dynamic_batch):
        raise CompileError(
            "dynamic_shapes needs example_inputs, and does not go with dynamic_batch"
        )
    if dynamic_batch and (example_inputs is None or shapes):
        raise CompileError("dynamic_batch is for example_inputs; in input_shape, write N instead")

    if isinstance(source, str | os.PathLike):
        path = Path(source)
    elif not callable(source):
        raise CompileError(
            f"cannot compile a {type(source).__name__}; give a module, a function, an "
            "ExportedProgram or the path of a model file"
        )
    else:
        try:
            import torch
        except ImportError:
            raise CompileError("this needs PyTorch: pip install 'tcc-compiler[torch]'") from None

        path = scratch / getattr(source, "__name__", type(source).__name__)
        if isinstance(source, torch.jit.ScriptModule | torch.jit.ScriptFunction):
            source.save(str(path))
        else:
            if not isinstance(source, torch.export.ExportedProgram):
                source = _trace(source, example_inputs, dynamic_batch, dynamic_shapes, options)
                example_inputs = dynamic_shapes = None
            with path.open("wb") as file:
                torch.export.save(source, file)

    if dynamic_shapes is not None:
        raise CompileError(
            "dynamic_shapes is for a module or function that is yet to be exported; name the "
            'run-time extents in input_shape instead, as in "Nx3xHxW"'
        )
    if example_inputs is not None and not shapes:
        options["input_shape"] = _shapes_of(example_inputs, dynamic_batch)
    return path, options


def model_files(
    source: Any, example_inputs: Any, options: Mapping[str, Any], scratch: Path
) -> tuple[list[str], dict[str, Any]]:
    """The same for a dict of entry points too, with each file as the command takes it."""
    if not isinstance(source, Mapping):
        path, options = _model_file(source, example_inputs, options, scratch)
        return [str(path)], options
    is_exported = [
        isinstance(x, str | os.PathLike) or hasattr(x, "graph_signature") for x in source.values()
    ]
    if example_inputs is not None or not source or not all(is_exported):
        raise CompileError(
            "a dict of entry points takes exported programs or paths, and no example_inputs; "
            "export each module with torch.export.export"
        )
    words = []
    for index, (name, entry) in enumerate(source.items()):
        (folder := scratch / str(index)).mkdir()
        path, changed = _model_file(entry, None, options, folder)
        words.append(f"{name}={path}")
    return words, changed
