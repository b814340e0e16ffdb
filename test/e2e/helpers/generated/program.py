"""A program as lines of Python, each of which gives one new name to a tensor."""

import functools
import re
from dataclasses import dataclass, replace
from enum import Enum

import torch
import torch.nn.functional as F


class Rounding(Enum):
    """How far a right result of an op may lie from the true one."""

    # It only moves values, or its result is no float.
    NONE = "none"
    # It picks one of some values, and of 0 and -0 either.
    CHOICE = "choice"
    # A few units in the last place of each result.
    RELATIVE = "relative"
    # A sum of products: some units in the last place of the sum of their sizes.
    SUM = "sum"
    # A formula with cancellation: as far as PyTorch's own result lies at worst.
    FORMULA = "formula"
    # A transform, which mixes all values: some units in the last place of the largest result.
    SPECTRUM = "spectrum"


def resize(x, sizes):
    """Crops or repeats `x` along each dimension whose extent is among `sizes`."""
    for dim, size in enumerate(x.shape):
        x = x.index_select(dim, torch.arange(sizes.get(size, size)) % size)
    return x


@functools.cache
def _compiled(expression):
    return compile(expression, expression, "eval")


@dataclass(frozen=True)
class Line:
    name: str
    expression: str
    rounding: Rounding

    @property
    def operands(self):
        return list(dict.fromkeys(re.findall(r"\b[vxc]\d+\b", self.expression)))

    def run(self, values, real):
        return eval(_compiled(self.expression), {"torch": torch, "F": F, "real": real, **values})


@dataclass(frozen=True)
class Program:
    # The type of its floats, which the lines call `real`.
    real: torch.dtype
    inputs: dict[str, torch.Tensor]
    constants: dict[str, torch.Tensor]
    lines: tuple[Line, ...]
    outputs: tuple[str, ...]
    # Each says what some of the inputs' extents become in another call of the same library.
    resizings: tuple[dict[int, int], ...] = ()

    def resized(self, sizes):
        return replace(self, inputs={k: resize(x, sizes) for k, x in self.inputs.items()})

    def open_dims(self, name):
        sizes = self.resizings[0] if self.resizings else {}
        return [dim for dim, size in enumerate(self.inputs[name].shape) if size in sizes]

    def start(self, real):
        """Copies of the inputs and constants, with floats of another type."""
        return {
            name: x.to(real if x.is_floating_point() else x.dtype, copy=True)
            for name, x in (self.inputs | self.constants).items()
        }

    def run(self, values, real):
        for line in self.lines:
            values[line.name] = line.run(values, real)
        return [values[name] for name in self.outputs]

    def without_unused_tensors(self):
        used = {name for line in self.lines for name in line.operands} | set(self.outputs)
        inputs = {name: x for name, x in self.inputs.items() if name in used}
        constants = {name: x for name, x in self.constants.items() if name in used}
        return replace(self, inputs=inputs or self.inputs, constants=constants)

    def __str__(self):
        def describe(role, name, x):
            start = ", ".join(f"{value:.9g}" for value in x.flatten()[:6].tolist())
            return f"# {role} {name}: {x.dtype} {tuple(x.shape)}, starting {start}"

        return "\n".join(
            [describe("input", *item) for item in self.inputs.items()]
            + [describe("constant", *item) for item in self.constants.items()]
            + [f"# also with the extents {sizes}" for sizes in self.resizings]
            + [f"{line.name} = {line.expression}" for line in self.lines]
            + [f"return {', '.join(self.outputs)}"]
        )


class ProgramModule(torch.nn.Module):
    def __init__(self, program):
        super().__init__()
        self.program = program
        for name, x in program.constants.items():
            self.register_buffer(name, x.clone())

    def forward(self, *inputs):
        values = dict(zip(self.program.inputs, inputs, strict=True))
        values |= {name: getattr(self, name) for name in self.program.constants}
        return tuple(self.program.run(values, self.program.real))
