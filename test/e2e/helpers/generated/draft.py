"""Grows a random program a line at a time, running each line to see that PyTorch takes it."""

import random
import re

import torch

from generated import data
from generated.ops import FOLLOWERS, OPS, Unfit
from generated.program import Line, Program, Rounding, resize

MOST_ELEMENTS = 200_000
REALS = [*[torch.float32] * 16, torch.float64, torch.float64, torch.float16, torch.bfloat16]


class Draft:
    """What the ops choose their operands from. The methods return names or numbers for a line."""

    def __init__(self, seed, real, is_open=False):
        torch.manual_seed(seed)
        self.random = random.Random(seed)
        self.real = real or self.random.choice(REALS)
        self.inputs, self.constants, self.values, self.lines = {}, {}, {}, []
        shape = data.draw_shape(self.random)
        while is_open and max(shape) < 2:
            shape = data.draw_shape(self.random)
        self.resizings = data.draw_resizings(shape, self.random) if is_open else ()
        # The values of each of those other calls.
        self.others = [{} for _ in self.resizings]
        self.input(shape)

    def _add(self, table, prefix, x):
        name = f"{prefix}{len(table)}"
        table[name] = x.to(self.real) if x.is_floating_point() else x
        self.values[name] = table[name].clone()
        for sizes, values in zip(self.resizings, self.others, strict=True):
            values[name] = resize(table[name], sizes if table is self.inputs else {}).clone()
        return name

    def input(self, shape):
        return self._add(self.inputs, "x", data.draw_input(tuple(shape), self.random))

    def weights(self, *shape):
        return self._add(self.constants, "c", data.draw_weights(shape, self.random))

    def indices(self, shape, limit):
        table, prefix = self.one_of((self.inputs, "x"), (self.constants, "c"))
        return self._add(table, prefix, torch.randint(limit, tuple(shape)))

    def one_of(self, *choices):
        return self.random.choice(choices)

    def between(self, low, high):
        return self.random.randint(low, high)

    def shape(self, name):
        return tuple(self.values[name].shape)

    def dim(self, name):
        return self.random.randrange(len(self.shape(name)))

    def pick(self, fits=lambda x: True):
        """Recent tensors are the likeliest, which gives long paths with shared steps."""
        names = [name for name, x in self.values.items() if name[0] != "c" and x.dim() and fits(x)]
        if not names:
            raise Unfit
        return names[-1 - min(int(self.random.expovariate(0.6)), len(names) - 1)]

    def floats(self, ranks=range(1, 7), finite=False):
        def fits(x):
            is_finite = not finite or x.isfinite().all()
            return x.is_floating_point() and x.dim() in ranks and is_finite

        return self.pick(fits)

    def of_type(self, dtype):
        return self.pick(lambda x: x.dtype == dtype)

    def partner(self, name):
        """Another tensor of floats, which broadcasts to the shape of this one."""
        shape = self.shape(name)
        alike = [
            other
            for other, x in self.values.items()
            if other[0] != "c" and x.is_floating_point() and x.shape == shape
        ]
        if alike and self.random.random() < 0.6:
            return self.random.choice(alike)
        dim = self.dim(name)
        along = (shape[dim], *[1] * (len(shape) - dim - 1))
        return self.weights(*along) if self.random.random() < 0.6 else self.input(shape)

    def _is_sound(self, y):
        """Whether squares of the values can be summed without overflowing."""
        largest = 1e4 if self.real == torch.float16 else 1e15
        is_small = not y.is_floating_point() or not (y.isfinite() & (y.abs() > largest)).any()
        return 0 < y.numel() <= MOST_ELEMENTS and y.dim() <= 6 and is_small

    def try_line(self, avoided):
        last = self.lines[-1].rounding if self.lines else None
        # What follows a sum is what the compiler merges with it, or what shows its rounding.
        is_follower = last == Rounding.SUM and self.random.random() < 0.5
        op, rounding = self.random.choice(FOLLOWERS if is_follower else OPS)
        try:
            line = Line(f"v{len(self.lines)}", op(self), rounding)
            # On copies first, since it may change its operands.
            calls = [self.values, *self.others]
            trials = [
                line.run({name: values[name].clone() for name in line.operands}, self.real)
                for values in calls
            ]
            is_avoided = avoided and re.search(avoided, line.expression)
            if all(map(self._is_sound, trials)) and not is_avoided:
                for values in calls:
                    values[line.name] = line.run(values, self.real)
                self.lines.append(line)
        except (Unfit, RuntimeError, ValueError, IndexError):
            pass


def generate(seed, real=None, avoided=None, is_open=False):
    """A program of 5 to 25 lines, none of which matches the pattern `avoided`."""
    draft = Draft(seed, real, is_open)
    length = draft.between(5, 25)
    while len(draft.lines) < length:
        draft.try_line(avoided)
    names = [line.name for line in draft.lines]
    read = {name for line in draft.lines for name in line.operands}
    # Whatever nothing reads would be dead code, and other outputs keep ops from fusing.
    outputs = [name for name in names if name not in read or draft.random.random() < 0.08]
    lines, outputs = tuple(draft.lines), tuple(outputs)
    program = Program(draft.real, draft.inputs, draft.constants, lines, outputs, draft.resizings)
    return program.without_unused_tensors()
