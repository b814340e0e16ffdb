"""Compares a model's output with labels."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from tcc import losses
from tcc.dtypes import Array
from tcc.errors import InputError
from tcc.images import folder_classes
from tcc.losses import LossName
from tcc.metrics import Metrics
from tcc.ports import format_shape
from tcc.samples import fits
from tcc.tensor import as_array

_IGNORED = -100
_CLASS_LOSSES = ("cross_entropy", "nll")
_BINARY_LOSSES = ("bce", "bce_with_logits")


def require_classes(result: Sequence[int]) -> None:
    if sum(extent != 1 for extent in result) != 1 or not math.prod(result):
        raise InputError(
            f"the output is {format_shape(result)} for a sample, not a score for each of several "
            "classes; use predict"
        )


def best_classes(scores: Array) -> Array:
    return scores.reshape(len(scores), math.prod(scores.shape[1:])).argmax(1)


def _ranks(scores: Array, wanted: Array) -> Array:
    """Of the wanted class in each row. Ties go to the first class, and NaN is never right."""
    own = np.take_along_axis(scores, wanted[:, np.newaxis], 1)
    earlier = np.arange(scores.shape[1]) < wanted[:, np.newaxis]
    ahead = np.where(earlier, ~(scores < own), ~(scores <= own))
    return np.where(np.isnan(own[:, 0]), np.inf, ahead.sum(1))


class Objective:
    """Labels are class numbers, or else have the shape of the output for one sample."""

    def __init__(
        self, result: Sequence[int], label: Array, loss: LossName | None, first_class: int
    ) -> None:
        """`label` is an example, of which only the shape and type count."""
        shape = tuple(extent for extent in result if extent != 1)
        self.is_numbered = not fits(label.shape, shape)
        # The extents before, along and after the axis of classes.
        if not self.is_numbered or (shape and fits(label.shape, shape[1:])):
            self._split = 1, math.prod(shape[:1]), math.prod(shape[1:])
            self.label_shape = shape[self.is_numbered :]
        elif shape and fits(label.shape, shape[:-1]):
            self._split = math.prod(shape[:-1]), shape[-1], 1
            self.label_shape = shape[:-1]
        else:
            raise InputError(
                f"each label is {format_shape(label.shape)}, but the model gives "
                f"{format_shape(result)} for a sample; give class numbers, or values of that shape"
            )

        if loss is None and not self.is_numbered and label.dtype.kind != "f":
            raise InputError(
                "the labels are whole numbers in the shape of the output; say what they mean with "
                "loss='bce_with_logits', 'bce', 'cross_entropy' or 'mse'"
            )
        self.kind: LossName = loss or ("cross_entropy" if self.is_numbered else "mse")
        losses.loss_code(self.kind)
        self._is_chosen = loss is not None
        self._classes = self._split[1]
        if self.kind in _CLASS_LOSSES and self._classes == 1:
            raise InputError("the model gives one score for a sample, and so needs another loss")
        is_two_classes = self._classes == 1 and self.kind in _BINARY_LOSSES
        self._base = first_class if self.is_numbered or is_two_classes else 0

    def targets(self, labels: Array) -> Array:
        """Checks a row of labels for each sample, and numbers classes from 0."""
        if labels.dtype.kind not in "biuf":
            raise InputError(f"labels must be numbers, not {labels.dtype}")
        labels = labels.astype(np.float64).reshape(len(labels), *self.label_shape)
        targets = labels - self._base
        good, rule = np.isfinite(targets), "must be finite"
        if self.is_numbered:
            good = (targets >= 0) & (targets < self._classes) & (targets == np.floor(targets))
            rule = f"the classes run from {self._base} to {self._base + self._classes - 1}"
            if self.label_shape and self.kind in _CLASS_LOSSES:
                good |= labels == _IGNORED
                targets[labels == _IGNORED] = _IGNORED
        elif self.kind in _CLASS_LOSSES + _BINARY_LOSSES:
            good = (targets >= 0) & (targets <= 1)
            rule = f"{self.kind} takes labels from {self._base} to {self._base + 1}"
        if not good.all():
            raise InputError(f"a label is {labels[~good][0]:g}, but {rule}")
        return targets.astype(np.int64) if self.is_numbered else targets

    def _by_position(self, array: Array) -> Array:
        """A row of scores, or one class number, for each position of each sample."""
        if array.dtype == np.int64:
            return array.reshape(-1)
        return array.reshape(-1, *self._split[1:]).swapaxes(1, 2).reshape(-1, self._classes)

    def _values(self, targets: Array) -> Array:
        if not self.is_numbered:
            return targets
        return (targets[:, np.newaxis] == np.arange(self._classes)).astype(np.float64)

    def _follows_softmax(self, scores: Array) -> bool:
        """Unless the user has chosen a loss, probabilities are not taken for logits."""
        if self._is_chosen or self.kind not in _CLASS_LOSSES:
            return False
        return bool((scores >= 0).all() and (abs(scores.sum(1) - 1) < 1e-4).all())

    def count(self, targets: Array) -> int:
        """The number of terms that the loss is the mean of."""
        if self.kind not in _CLASS_LOSSES:
            return len(targets) * math.prod(self._split)
        return int((targets >= 0).sum()) if self.is_numbered else targets.size // self._classes

    def loss(self, output: Array, targets: Array) -> tuple[float, Array]:
        """The sum of the terms, and the gradient of their mean."""
        if not (count := self.count(targets)):
            return 0, np.zeros(output.shape, np.float32)
        wanted = self._by_position(targets)
        wanted = wanted if self.kind in _CLASS_LOSSES else self._values(wanted)
        scores = self._by_position(output.astype(np.float64))
        if self._follows_softmax(scores):
            scores = np.maximum(scores, 1e-30)
            mean, gradient = losses.loss("nll", np.log(scores), wanted)
            gradient /= scores
        else:
            mean, gradient = losses.loss(self.kind, scores, wanted)
        gradient = gradient.reshape(-1, self._split[2], self._classes).swapaxes(1, 2)
        return mean * count, gradient.reshape(output.shape)

    def measure(self, output: Array, targets: Array) -> Metrics:
        metrics = Metrics(len(output), 0, self.loss(output, targets)[0], self.count(targets))
        scores = self._by_position(output.astype(np.float64))
        wanted = self._values(self._by_position(targets))
        with np.errstate(over="ignore", invalid="ignore"):
            if self.kind in _CLASS_LOSSES and not self._follows_softmax(scores):
                values = np.exp(scores - scores.max(1, keepdims=True))
                values /= values.sum(1, keepdims=True)
            else:
                values = 1 / (1 + np.exp(-scores)) if self.kind == "bce_with_logits" else scores

        if self.is_numbered or self.kind in _CLASS_LOSSES:
            counted = wanted.any(1)
            values, wanted = values[counted], wanted[counted]
            self._tally(metrics, scores[counted], wanted.argmax(1))
        elif self.kind in _BINARY_LOSSES:
            against_half = np.stack([np.full(values.size, 0.5), values.ravel()], 1)
            self._tally(metrics, against_half, (wanted.ravel() > 0.5).astype(np.int64))
        metrics.error_sum, metrics.error_count = float(abs(values - wanted).sum()), values.size
        return metrics

    def _tally(self, metrics: Metrics, scores: Array, classes: Array) -> None:
        ranks = _ranks(scores, classes)
        metrics.in_top5 = int((ranks < 5).sum())
        metrics.class_samples = Counter((classes + self._base).tolist())
        metrics.class_correct = Counter((classes[ranks == 0] + self._base).tolist())


def read_labels(
    labels: Any,
    samples: Any,
    count: int,
    result: Sequence[int],
    loss: LossName | None,
    first_class: int,
) -> tuple[Objective, Array]:
    """The objective that suits an array of labels, and their targets."""
    if labels is None:
        labels = np.add(folder_classes(samples), first_class)
    labels = np.atleast_1d(as_array(labels))
    if len(labels) != count:
        raise InputError(f"there are {len(labels)} labels for {count} samples")
    objective = Objective(result, np.empty(labels.shape[1:], labels.dtype), loss, first_class)
    return objective, objective.targets(labels)
