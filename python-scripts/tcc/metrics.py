"""The result of an evaluation."""

import math
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

from tcc import _structs
from tcc._capi import c
from tcc.losses import LossName, loss_name


def _ratio(part: float, whole: int) -> float:
    return part / whole if whole else math.nan


@dataclass(repr=False)
class Metrics:
    """The figures of `tcc evaluate`, kept as sums so that `+` joins two sets of samples.

    A figure that nothing counts towards, such as the accuracy of a regression, is NaN.
    """

    samples: int = 0
    skipped: int = 0
    """The bad rows that Spark was told to pass over."""
    loss_sum: float = 0
    loss_count: int = 0
    error_sum: float = 0
    error_count: int = 0
    in_top5: int = 0
    class_samples: Counter[int] = field(default_factory=Counter)
    class_correct: Counter[int] = field(default_factory=Counter)

    @property
    def top1(self) -> float:
        return _ratio(self.class_correct.total(), self.class_samples.total())

    @property
    def top5(self) -> float:
        return _ratio(self.in_top5, self.class_samples.total())

    @property
    def loss(self) -> float:
        return _ratio(self.loss_sum, self.loss_count)

    @property
    def mae(self) -> float:
        """The mean absolute error; for classes, that of the probabilities."""
        return _ratio(self.error_sum, self.error_count)

    @property
    def class_accuracy(self) -> dict[int, float]:
        return {k: self.class_correct[k] / n for k, n in sorted(self.class_samples.items())}

    def __add__(self, other: "Metrics") -> "Metrics":
        return Metrics(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def __repr__(self) -> str:
        names = ["top1", "top5"] * bool(self.class_samples) + ["loss", "mae"]
        figures = "".join(f", {name}={getattr(self, name):.4g}" for name in names)
        skipped = f", skipped={self.skipped}" if self.skipped else ""
        return f"Metrics(samples={self.samples}{skipped}{figures})"


def adopt_metrics(address: int) -> tuple[Metrics, LossName]:
    """Reads and releases a tcc_metrics. Also gives the loss that it was measured with."""
    given = _structs.Metrics.from_address(address)

    def by_class(counts: Any) -> Counter[int]:
        return +Counter(dict(enumerate(counts[: given.class_count], given.first_class)))

    sums = given.loss_sum, given.loss_count, given.error_sum, given.error_count, given.in_top5
    try:
        classes = by_class(given.class_samples), by_class(given.class_correct)
        return Metrics(given.samples, 0, *sums, *classes), loss_name(given.loss_kind)
    finally:
        c.metrics_release(address)
