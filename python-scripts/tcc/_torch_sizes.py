"""The sizes that Dynamo has left open in a graph."""

import copy
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch


def _formula(size: Any) -> Any:
    """None for a size that is fixed."""
    is_open = isinstance(size, torch.SymInt) and size.node.expr.free_symbols
    return size.node.expr if is_open else None


class OpenSizes:
    """Its places count the graph's arguments."""

    def __init__(self, nodes: Sequence[Any], inputs: Sequence[int], numbers: Sequence[int]) -> None:
        examples = [node.meta.get("example_value") for node in nodes]
        self.axes: list[list[int]] = []
        """For each of the inputs, its open dimensions."""
        found: dict[Any, tuple[int, int]] = {}
        for place in inputs:
            formulas = [*map(_formula, getattr(examples[place], "shape", ()))]
            self.axes.append([axis for axis, f in enumerate(formulas) if f is not None])
            found = {formulas[axis]: (place, axis) for axis in self.axes[-1]} | found
        self.sources = {i: found[f] for i in numbers if (f := _formula(examples[i])) in found}
        """For each number that is the size of an input: the input's place, and the dimension."""
        self.counts = [
            i
            for i in numbers
            if i not in self.sources and nodes[i].users and _formula(examples[i]) is not None
        ]
        """The other integers that vary, such as a size from before a graph break."""

    def fixed_part(self, inputs: Sequence[Any]) -> tuple[tuple[int | None, ...], ...]:
        return tuple(
            tuple(None if axis in axes else size for axis, size in enumerate(tensor.shape))
            for tensor, axes in zip(inputs, self.axes, strict=True)
        )

    def dynamic_shapes(self, inputs: Sequence[Any]) -> Any:
        shapes = torch.export.ShapesCollection()
        for tensor, axes in zip(inputs, self.axes, strict=True):
            if axes:
                shapes[tensor] = dict.fromkeys(axes, torch.export.Dim.AUTO)
        return shapes


def carriers_for(arguments: Sequence[Any], places: Sequence[int]) -> list[Any]:
    """Replaces the numbers at these places by empty tensors that have them as their first size."""
    return [torch.empty(value, 0) if i in places else value for i, value in enumerate(arguments)]


def taking_carriers(module: Any, places: Sequence[int]) -> Any:
    """A copy of a graph that takes such tensors, so that its numbers can be run-time extents."""
    graph = copy.deepcopy(module.graph)
    nodes = graph.find_nodes(op="placeholder")
    for node in (nodes[place] for place in places):
        users = list(node.users)
        with graph.inserting_after(nodes[-1]):
            number = graph.call_method("size", (node, 0))
        for user in users:
            user.replace_input_with(node, number)
        node.type = None
        node.meta["example_value"] = SimpleNamespace(shape=(node.meta["example_value"], 0))
    return torch.fx.GraphModule(module, graph)


def options_to_part_batches(program: Any) -> dict[str, Any]:
    """Without names, the compiler would take unrelated first extents for one batch."""
    names = set(program.graph_signature.user_inputs)
    shapes = [
        node.meta["val"].shape
        for node in program.graph.find_nodes(op="placeholder")
        if node.name in names
    ]
    formulas = [f for shape in shapes for size in shape if (f := _formula(size)) is not None]
    first = {_formula(shape[0]) for shape in shapes if shape} - {None}
    if len(first) < 2 or not all(formula.is_Symbol for formula in formulas):
        return {}

    def word(size: Any) -> int | str:
        return int(size) if _formula(size) is None else f"S{formulas.index(_formula(size))}"

    return {"input_shape": [tuple(map(word, shape)) for shape in shapes]}
