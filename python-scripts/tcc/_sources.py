"""Turns whatever `compile` is given into a model file. Only this needs PyTorch."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tcc._options import shape_texts
from tcc.dtypes import DType
from tcc.errors import CompileError
from tcc.ports import format_shape
from tcc.tensor import Tensor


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


def _examples_for(shapes: list[str]) -> tuple[Any, list[bool]]:
    """Zeros of the shapes, and which of those have a run-time batch."""
    names, examples, batched = [], [], []
    for text in shapes:
        match = re.fullmatch(r"(?:(.*)=)?(scalar|(?:N|\d+)(?:[xX,]\d+)*)(?::(\w+))?", text)
        if not match:
            raise CompileError(f"input_shape {text!r} is not of the form [NAME=]Nx3x224x224[:i64]")
        extents = [int(extent) for extent in re.findall(r"\d+", match[2].replace("N", "2"))]
        dtype = DType.of(match[3] or "f32")
        names.append(match[1])
        examples.append(Tensor.of(np.zeros(extents, dtype.numpy)).to(dtype))
        batched.append(match[2].startswith("N"))
    return dict(zip(names, examples, strict=True)) if all(names) else examples, batched


def _as_module(function: Any) -> Any:
    import torch

    class Function(torch.nn.Module):
        def forward(self, *inputs: Any, **named: Any) -> Any:
            return function(*inputs, **named)

    return function if isinstance(function, torch.nn.Module) else Function()


def _export(function: Any, example_inputs: Any, batched: list[bool] | bool) -> Any:
    import torch
    from torch.utils import _pytree as pytree

    leaves, structure = pytree.tree_flatten(_arguments(example_inputs))
    dynamic = torch.export.ShapesCollection()
    for i, leaf in enumerate(leaves):
        if not hasattr(leaf, "__dlpack__"):
            continue
        # Export would tie arguments that are one object, and may run ops in place on them.
        leaves[i] = tensor = torch.from_dlpack(Tensor.of(leaf).clone())
        if tensor.ndim and (batched if isinstance(batched, bool) else batched[i]):
            # It takes an extent of 1 as fixed.
            leaves[i] = torch.cat([tensor, tensor]) if len(tensor) == 1 else tensor
            dynamic[leaves[i]] = {0: torch.export.Dim.DYNAMIC}
    arguments, named = pytree.tree_unflatten(leaves, structure)
    try:
        shapes = dynamic if len(dynamic) else None
        return torch.export.export(_as_module(function), arguments, named, dynamic_shapes=shapes)
    except Exception as error:
        raise CompileError(f"torch.export cannot trace the model: {error}") from error


def model_file(
    source: Any, example_inputs: Any, options: Mapping[str, Any], scratch: Path
) -> tuple[Path, dict[str, Any]]:
    """Returns the file, saved into `scratch` if need be, and the options to compile it with."""
    options = dict(options)
    dynamic_batch = bool(options.pop("dynamic_batch", False))
    shapes = shape_texts(options.get("input_shape"))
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
                if example_inputs is not None:
                    source = _export(source, example_inputs, dynamic_batch)
                elif shapes:
                    source = _export(source, *_examples_for(shapes))
                    del options["input_shape"]
                else:
                    raise CompileError("a module or function needs example_inputs or input_shape")
                example_inputs = None
            with path.open("wb") as file:
                torch.export.save(source, file)

    if example_inputs is not None and not shapes:
        options["input_shape"] = _shapes_of(example_inputs, dynamic_batch)
    return path, options
