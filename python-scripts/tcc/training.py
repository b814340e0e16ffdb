"""The training loop, and the parts of it that Spark's shares."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tcc.dtypes import Array
from tcc.errors import Error, InputError
from tcc.images import Preprocessing
from tcc.losses import LossName
from tcc.module import Module
from tcc.objective import Objective, read_labels
from tcc.optimizers import Optimizer
from tcc.samples import Layout


def training_layout(module: Module, optimizer: Optimizer, batch_size: int, epochs: int) -> Layout:
    """Checks the arguments of fit."""
    if not isinstance(optimizer, Optimizer) or optimizer.module is not module:
        raise InputError("give a tcc.Module, and an optimizer that was made for it")
    if batch_size < 1 or epochs < 0:
        raise InputError("batch_size must be at least 1, and epochs at least 0")
    if not all(port.batched for port in module.inputs):
        raise InputError("the module's inputs are not one row per sample; write a loop of your own")
    return module._layout(0)


def epoch_order(count: int, epoch: int, shuffle: bool, seed: int) -> Array:
    return np.random.default_rng([seed, epoch]).permutation(count) if shuffle else np.arange(count)


def add_gradients(
    module: Module, objective: Objective, rows: Sequence[Array], targets: Array, scale: float
) -> float:
    """Adds `scale` times the gradient of the samples' summed loss, and returns that loss."""
    total = 0.0
    pieces = -(-len(targets) // module.batch)
    for *inputs, wanted in zip(*(np.array_split(a, pieces) for a in (*rows, targets)), strict=True):
        first, *others = module._forward(inputs)
        value, gradient = objective.loss(first, wanted)
        gradient = gradient * np.float32(scale * objective.count(wanted))
        module.backward(gradient, *[None] * len(others), inputs=False)
        total += value
    return total


def require_finite(value: float, epoch: int) -> None:
    if not math.isfinite(value):
        raise Error(
            f"the loss became {value} in epoch {epoch + 1}, so that step was not taken; lower the "
            "learning rate, or look for NaN in the samples"
        )


def fit(
    samples: Any,
    labels: Any,
    module: Module,
    optimizer: Optimizer,
    *,
    epochs: int = 1,
    batch_size: int | None = None,
    loss: LossName | None = None,
    first_class: int = 0,
    shuffle: bool = True,
    seed: int = 0,
    preprocessing: Preprocessing | None = None,
) -> list[float]:
    """Trains the first output towards the labels, and returns each epoch's mean loss.

    Samples and labels are as for `evaluate`. A batch beyond `module.batch` is run in parts.
    """
    batch_size = module.batch if batch_size is None else batch_size
    layout = training_layout(module, optimizer, batch_size, epochs)
    columns = layout.columns(samples, preprocessing)
    if not (count := len(columns[0])):
        raise InputError("there are no samples to train on")
    result = layout.outputs[0].shape
    objective, targets = read_labels(labels, samples, count, result, loss, first_class)

    module.train()
    history = []
    for epoch in range(epochs):
        order, total = epoch_order(count, epoch, shuffle, seed), 0.0
        for first in range(0, count, batch_size):
            batch = order[first : first + batch_size]
            rows = [column.take(batch) for column in columns]
            module.zero_grad()
            scale = 1 / max(objective.count(targets[batch]), 1)
            total += add_gradients(module, objective, rows, targets[batch], scale)
            require_finite(total, epoch)
            optimizer.step()
        history.append(total / max(objective.count(targets), 1))
    return history
