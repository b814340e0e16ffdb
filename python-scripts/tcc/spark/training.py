"""Synchronous data-parallel training.

For each epoch, one shuffle gives every replica's share of every batch a partition of its own. A
step is then a job on the partitions of one batch, which reads nothing else and can be retried.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pyspark import StorageLevel, TaskContext

from tcc._capi import c
from tcc.dtypes import Array
from tcc.errors import Error, InputError
from tcc.images import Preprocessing
from tcc.losses import LossChoice, LossName
from tcc.module import Module
from tcc.optimizers import Optimizer
from tcc.spark.labels import Labelling
from tcc.spark.rows import Errors, InputColumns, Padding, Reader, context_of
from tcc.spark.shipping import Shipment
from tcc.training import check_fit_arguments, seed_bits

# An array for each input, and then the labels.
Block = list[Array]


@dataclass
class _Schedule:
    """Where each sample goes. The samples are numbered through the input's partitions."""

    counts: list[int]
    batch_size: int
    replicas: int
    shuffle: bool
    seed: int

    @property
    def batch_sizes(self) -> list[int]:
        total = sum(self.counts)
        return [min(self.batch_size, total - first) for first in range(0, total, self.batch_size)]

    def scatter(self, epoch: int, partition: int, blocks: Iterable[Block]) -> Iterator[Any]:
        """Yields pieces of the blocks, keyed by their share, each with its places in the epoch."""
        total, first = sum(self.counts), sum(self.counts[:partition])
        order = np.arange(total, dtype=np.int64)
        if self.shuffle:
            c.epoch_order(seed_bits(self.seed), epoch + 1, order.ctypes.data, total)
        all_places = np.argsort(order)
        for block in blocks:
            places = all_places[first : first + len(block[0])]
            first += len(places)
            batch, within = np.divmod(places, self.batch_size)
            size = np.minimum(self.batch_size, total - batch * self.batch_size)
            shares = batch * self.replicas + within * self.replicas // size
            by_share = np.argsort(shares)
            for rows in np.split(by_share, np.flatnonzero(np.diff(shares[by_share])) + 1):
                yield int(shares[rows[0]]), [places[rows], *(array[rows] for array in block)]


class _Share(NamedTuple):
    """What one replica found. The loss and the gradients are sums over its terms."""

    samples: int
    terms: int
    loss: float
    gradients: Array
    buffers: dict[str, Array]


def _compute_share(
    shipment: Shipment, labelling: Labelling, seed: list[int], pieces: Iterable[tuple[int, Block]]
) -> list[_Share]:
    blocks = [block for _, block in pieces]
    if not blocks:
        return []
    places, *arrays = map(np.concatenate, zip(*blocks, strict=True))
    *rows, labels = (array[np.argsort(places)] for array in arrays)

    module = shipment.open(alone=True)
    module.seed(np.random.default_rng([*seed, TaskContext.get().partitionId()]).integers(2**63))
    metrics = labelling.compute_gradients(module, rows, labels)
    state = module.flat_gradients(), dict(module.named_buffers())
    return [_Share(metrics.samples, metrics.loss_count, metrics.loss_sum, *state)]


def _settle_loss(labelling: Labelling, shipment: Shipment, blocks: Any) -> Labelling:
    def choose(part: Iterable[Block]) -> set[LossName]:
        module = shipment.open(alone=True)
        return {labelling.choose_loss(module, rows, labels) for *rows, labels in part}

    return labelling.settled(blocks.mapPartitions(choose).collect())


def _require_finite(loss: float, epoch: int) -> None:
    if not math.isfinite(loss):
        raise Error(
            f"the loss became {loss} in epoch {epoch + 1}, so that step was not taken; lower the "
            "learning rate, or look for NaN in the samples"
        )


def _take_step(module: Module, optimizer: Optimizer, shares: list[_Share]) -> None:
    gradients = module.flat_gradients()
    gradients[:] = functools.reduce(np.add, (share.gradients for share in shares))
    gradients /= max(sum(share.terms for share in shares), 1)
    optimizer.step()
    samples = [share.samples for share in shares]
    for name, buffer in shares[0].buffers.items():
        if buffer.dtype.kind == "f":
            buffer = np.average([share.buffers[name] for share in shares], 0, samples)
        module[name] = buffer


def fit(
    data: Any,
    module: Module,
    optimizer: Optimizer,
    input_col: InputColumns = None,
    label_col: str = "label",
    *,
    epochs: int = 1,
    batch_size: int | None = None,
    replicas: int | None = None,
    loss: LossChoice = None,
    first_class: int = 0,
    shuffle: bool = True,
    seed: int = 0,
    errors: Errors = "raise",
    pad: Padding = None,
    preprocessing: Preprocessing | None = None,
) -> list[float]:
    """Takes the steps that `tcc.fit` would on the collected rows, and returns each epoch's loss.

    `batch_size` is the total, which is divided among `replicas` tasks. By default there is one for
    each partition, up to the cluster's parallelism, and each takes `module.batch` samples.
    """
    context = context_of(data)
    if replicas is not None and replicas < 1:
        raise InputError("replicas must be at least 1")
    check_fit_arguments(module, optimizer, batch_size, epochs)
    if not all(port.batched for port in module.inputs):
        raise InputError("the module's inputs are not one row per sample; write a loop of your own")
    reader = Reader(module._layout(0), input_col, errors, pad, preprocessing)
    labelling = reader.add_labels(data, label_col, loss, first_class)
    blocks = reader.map_partitions(data, lambda all_rows: (r.arrays for r in all_rows if r.arrays))
    blocks.persist(StorageLevel.MEMORY_AND_DISK)
    shipment = Shipment(context, module.train())
    try:
        counts = blocks.mapPartitions(lambda part: [sum(len(b[0]) for b in part)]).collect()
        if not any(counts):
            raise InputError("there are no samples to train on")
        if loss == "auto":
            labelling = _settle_loss(labelling, shipment, blocks)
        replicas = replicas or min(len(counts), context.defaultParallelism)
        schedule = _Schedule(counts, batch_size or module.batch * replicas, replicas, shuffle, seed)
        history = []
        for epoch in range(epochs):
            pieces = blocks.mapPartitionsWithIndex(functools.partial(schedule.scatter, epoch))
            by_share = pieces.partitionBy(len(schedule.batch_sizes) * replicas, int)
            total, terms = 0.0, 0
            for step, size in enumerate(schedule.batch_sizes):
                task = functools.partial(_compute_share, shipment, labelling, [seed, epoch])
                shares = context.runJob(
                    by_share, task, [*range(step * replicas, (step + 1) * replicas)]
                )
                if sum(share.samples for share in shares) != size:
                    raise Error("the data changed when Spark recomputed it; save it, and read that")
                total += sum(share.loss for share in shares)
                terms += sum(share.terms for share in shares)
                _require_finite(total, epoch)
                _take_step(module, optimizer, shares)
                shipment.update(context, module)
            by_share.cleanShuffleDependencies()
            history.append(total / max(terms, 1))
        return history
    finally:
        shipment.discard()
        blocks.unpersist()
