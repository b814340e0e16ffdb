"""Decides which results of a program are right.

The reference is PyTorch in f64. How far a right result may lie from it differs for each element, so
the program is also run many times with each op's result disturbed by as much as rounding could
disturb it. Results that are exact, such as zeros and counts, are never disturbed. An element is
wrong if it lies well outside all of those runs.
"""

import torch

from generated.program import Rounding

WIDE = torch.float64
# In units of the type's epsilon. Sums of 16-bit floats are taken in f32, and rounded once.
ULPS = 8
WINOGRAD_ULPS = 32
# In f64 there is nothing wider to measure PyTorch by. Its instance norm of 0.1s gives 6e-14 for 0.
REFERENCE_ERROR = 1e-13


def _sizes(x):
    return x.abs().nan_to_num(0, 0, 0)


def _is_round(x):
    """Whether sums of products of such values are exact."""
    return not x.is_floating_point() or bool(((x * 16).frac().nan_to_num() == 0).all())


class Judge:
    def __init__(self, program, allows_winograd):
        self.program, self.allows_winograd = program, allows_winograd
        self.epsilon = torch.finfo(program.real).eps
        self.sum_epsilon = min(self.epsilon, torch.finfo(torch.float32).eps)
        self.generator = torch.Generator().manual_seed(0)
        self.native = program.run(program.start(program.real), program.real)
        values, self.errors, self.signs = program.start(WIDE), {}, {}
        for line in program.lines:
            operands = {name: values[name].clone() for name in line.operands}
            values[line.name] = line.run(values, WIDE)
            if values[line.name].is_floating_point():
                self.errors[line.name] = self._error_of(line, operands, values[line.name])
                self.signs[line.name] = values[line.name].sign()
        self.reference = [values[name] for name in program.outputs]
        self.runs = [self.reference, self.native]

    def _error_of(self, line, operands, y):
        """The error of each element, beside the relative one that all inexact results have."""

        def run(change, real):
            changed = {k: change(x) if x.is_floating_point() else x for k, x in operands.items()}
            return line.run(changed, real).to(WIDE)

        if line.rounding == Rounding.SUM:
            bound = run(_sizes, WIDE)
            adds_only = "interpolate" not in line.expression
            is_exact = adds_only and all(map(_is_round, [*operands.values(), y]))
            return ULPS * self.sum_epsilon * bound * (bound > 2**15 if is_exact else 1)
        if line.rounding == Rounding.SPECTRUM:
            return ULPS * self.sum_epsilon * _sizes(y).max()
        if line.rounding == Rounding.FORMULA:
            own = run(lambda x: x.to(self.program.real), self.program.real)
            largest = max(_sizes(x).max() for x in [*operands.values(), y] if x.is_floating_point())
            return 2 * _sizes(own - y).max() + max(self.sum_epsilon, REFERENCE_ERROR) * (
                largest + 1
            )
        return 0

    def _noise(self, y):
        return 2 * torch.rand(y.shape, generator=self.generator, dtype=WIDE) - 1

    def _disturbed(self, line, y, with_winograd):
        if line.rounding != Rounding.CHOICE:
            narrow = torch.float32 if self.program.real == WIDE else self.program.real
            relative = max(ULPS * self.sum_epsilon, self.epsilon) * _sizes(y) * (y.to(narrow) != y)
            error = relative + self.errors[line.name]
            if with_winograd and "conv2d" in line.expression:
                error = error + WINOGRAD_ULPS * self.sum_epsilon * _sizes(y).max()
            # Equal values may or may not keep their ties, and may all err in one direction.
            noise = self._noise(y if len(self.runs) % 2 else torch.tensor(0))
            y = (y + error * noise).where(error != 0, y).to(self.program.real).to(WIDE)
            # What is lost in the errors may come out as exactly zero, as PyTorch's GELU of -6 does.
            is_lost = (y.abs() <= error + 2e-38) | (y * self.signs[line.name] < 0)
            y = y.where(~is_lost | (self._noise(y) > 0), y * 0)
        if line.rounding == Rounding.RELATIVE:
            return y
        return y.where((y != 0) | (self._noise(y) > 0), -y)

    def _run_disturbed(self, with_winograd):
        values = self.program.start(WIDE)
        for line in self.program.lines:
            y = values[line.name] = line.run(values, WIDE)
            if y.is_floating_point() and line.rounding != Rounding.NONE:
                y.copy_(self._disturbed(line, y, with_winograd))
        return [values[name] for name in self.program.outputs]

    def _add_runs(self, count):
        while len(self.runs) < count:
            run = self._run_disturbed(with_winograd=False)
            if self.allows_winograd:
                # Its rounding may show in floats, but must decide nothing.
                looser = self._run_disturbed(with_winograd=True)
                run = [a if a.is_floating_point() else b for a, b in zip(looser, run, strict=True)]
            self.runs.append(run)

    def _is_wrong(self, index, actual):
        seen = torch.stack([run[index].to(WIDE) for run in self.runs])
        is_float, actual = actual.is_floating_point(), actual.to(WIDE)
        same = (seen == actual) | (seen.isnan() & actual.isnan())
        settled = ((seen == seen[0]) | (seen.isnan() & seen[0].isnan())).all(0)
        if not is_float:
            return settled & ~same.any(0)
        low, high = seen.amin(0), seen.amax(0)
        margin = 2 * (high - low)
        inside = (actual >= low - margin) & (actual <= high + margin)
        return (settled | seen.isfinite().all(0)) & ~same.any(0) & ~inside

    def wrong_elements(self, outputs):
        """A mask for each output. What looks wrong gets more runs to show that it can happen."""
        for count in (8, 120):
            self._add_runs(count)
            wrong = [self._is_wrong(index, actual) for index, actual in enumerate(outputs)]
            if not any(mask.any() for mask in wrong):
                break
        return wrong
