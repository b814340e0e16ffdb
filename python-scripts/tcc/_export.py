"""Traces a module or function with torch.export."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from tcc.errors import CompileError
from tcc.tensor import Tensor


def _as_module(function: Any, keep_signature: bool = False) -> Any:
    class Function(torch.nn.Module):
        def forward(self, *inputs: Any, **named: Any) -> Any:
            return function(*inputs, **named)

    if isinstance(function, torch.nn.Module):
        return function
    if keep_signature:
        signature = inspect.signature(function)
        own = inspect.Parameter("tcc_module", inspect.Parameter.POSITIONAL_ONLY)
        parameters = [own, *signature.parameters.values()]
        Function.forward.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return Function()


def _resized(tensor: Any, axis: int, size: int) -> Any:
    """Repeats or cuts the tensor along an axis."""
    return tensor.index_select(axis, torch.arange(size) % tensor.shape[axis])


def batch_range(program: Any) -> str:
    """The bounds that the export found for the first extents, as --extent takes them."""
    ranges = program.range_constraints.values()
    most = min(bounds.upper for bounds in ranges)
    return f"{max(int(bounds.lower) for bounds in ranges)}:{most if most.is_Integer else ''}"


def symbols_of_dims(program: Any) -> dict[str, str]:
    """What a saved program calls each named Dim, whose own name it does not keep."""
    symbols = {}
    for node in program.graph.find_nodes(op="placeholder"):
        for size in getattr(node.meta["val"], "shape", ()):
            if not isinstance(size, torch.SymInt):
                continue
            known = size.node.shape_env
            for symbol in size.node.expr.free_symbols:
                for source in known.var_to_sources.get(symbol, ()):
                    if name := known.source_name_to_debug_name.get(source.name):
                        symbols[name] = str(symbol)
    return symbols


class Tracing:
    """A module or function, with copies of its example inputs."""

    def __init__(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        self._function, self._given = function, (arguments, named)
        self._leaves, self._structure = pytree.tree_flatten(self._given)
        self._places = [i for i, leaf in enumerate(self._leaves) if hasattr(leaf, "__dlpack__")]
        # Export would tie arguments that are one object, and may run ops in place on them.
        self.tensors = [torch.from_dlpack(Tensor.of(self._leaves[i]).clone()) for i in self._places]

    def _inputs(self, tensors: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        replaced = dict(zip(self._places, tensors, strict=True))
        leaves = [replaced.get(i, leaf) for i, leaf in enumerate(self._leaves)]
        return pytree.tree_unflatten(leaves, self._structure)

    def _export(self, module: Any, tensors: Sequence[Any], dynamic_shapes: Any) -> Any:
        try:
            return torch.export.export(
                module, *self._inputs(tensors), dynamic_shapes=dynamic_shapes
            )
        except Exception as error:
            raise CompileError(f"torch.export cannot trace the model: {error}") from error

    def export(self, open_axes: Sequence[Sequence[int]]) -> Any:
        """Leaves these dimensions of each tensor open."""
        dynamic, tensors = torch.export.ShapesCollection(), []
        for tensor, axes in zip(self.tensors, open_axes, strict=True):
            axes = [axis for axis in axes if axis < tensor.ndim]
            for axis in axes:
                # It takes an extent of 1 as fixed.
                tensor = _resized(tensor, axis, 2) if tensor.shape[axis] == 1 else tensor
            if axes:
                dynamic[tensor] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
            tensors.append(tensor)
        return self._export(_as_module(self._function), tensors, dynamic if len(dynamic) else None)

    def export_with(self, dynamic_shapes: Any) -> Any:
        """Takes what torch.export does."""
        module = _as_module(self._function, keep_signature=True)
        if isinstance(dynamic_shapes, torch.export.ShapesCollection):
            # It knows the caller's tensors, and not their copies.
            dynamic_shapes = dynamic_shapes.dynamic_shapes(module, *self._given)
        return self._export(module, self.tensors, dynamic_shapes)

    def differs_for_one_sample(self, program: Any) -> bool:
        """Export takes an open batch to be above 1, and records no guard for a branch on that."""
        try:
            traced = program.module()
            return not self._agrees(traced, 1) and self._agrees(traced, 2)
        except Exception:
            # One of the two refuses the batch, so there is no answer to get wrong.
            return False

    def _agrees(self, traced: Any, batch: int) -> bool:
        def run(module: Any) -> list[Any]:
            torch.default_generator.manual_seed(0)
            tensors = [_resized(t, 0, batch) if t.ndim else t.clone() for t in self.tensors]
            # Examples are often zeros, for which many branches agree.
            tensors = [t + torch.rand_like(t) / 2 if t.is_floating_point() else t for t in tensors]
            buffers = {name: buffer.clone() for name, buffer in module.named_buffers()}
            results = torch.func.functional_call(module, buffers, *self._inputs(tensors))
            return [leaf for leaf in pytree.tree_leaves(results) if torch.is_tensor(leaf)]

        with torch.random.fork_rng(devices=[]), torch.no_grad():
            expected, actual = run(_as_module(self._function)), run(traced)
        return len(expected) == len(actual) and all(map(_are_close, expected, actual))


def _are_close(a: Any, b: Any) -> bool:
    if a.shape != b.shape or not a.numel():
        return a.shape == b.shape
    a, b = a.double(), b.double()
    largest = a.nan_to_num(0, 0, 0).abs().max().item()
    return torch.allclose(a, b, rtol=0, atol=1e-4 * largest, equal_nan=True)
