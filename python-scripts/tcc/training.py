"""Trains a module on samples."""

import warnings
from typing import Any, Literal

from tcc import _structs
from tcc._callbacks import Callbacks
from tcc._capi import c, int64
from tcc.datasets import dataset_of_columns, labels_for
from tcc.errors import InputError
from tcc.images import Preprocessing
from tcc.losses import LossChoice, choice_code
from tcc.module import Module
from tcc.optimizers import Optimizer

_EPOCH_EVENT, _WARNING_EVENT = 1, 2


def check_fit_arguments(
    module: Module, optimizer: Optimizer, batch_size: int | None, epochs: int
) -> None:
    if not isinstance(optimizer, Optimizer) or optimizer.module is not module:
        raise InputError("give a tcc.Module, and an optimizer that was made for it")
    if (batch_size is not None and batch_size < 1) or epochs < 0:
        raise InputError("batch_size must be at least 1, and epochs at least 0")


def seed_bits(seed: int) -> int:
    return int(seed) % 2**64


def fit(
    samples: Any,
    labels: Any,
    module: Module,
    optimizer: Optimizer,
    *,
    epochs: int = 1,
    batch_size: int | None = None,
    loss: LossChoice = None,
    first_class: int = 0,
    shuffle: bool = True,
    seed: int = 0,
    lr_schedule: Literal["constant", "cosine"] = "constant",
    warmup_epochs: float = 0,
    label_smoothing: float = 0,
    clip_norm: float | None = None,
    preprocessing: Preprocessing | None = None,
) -> list[float]:
    """Trains the first output towards the labels, and returns each epoch's mean loss.

    Samples and labels are as for `evaluate`. A batch beyond `module.batch` is run in parts.
    """
    check_fit_arguments(module, optimizer, batch_size, epochs)
    if lr_schedule not in ("constant", "cosine"):
        raise InputError(f"lr_schedule must be 'constant' or 'cosine', not {lr_schedule!r}")
    if clip_norm is not None and clip_norm <= 0:
        raise InputError("clip_norm must be above zero")
    if batch_size is None and any(port.batched for port in module.inputs):
        batch_size = module.batch
    columns = module._layout(0).columns(samples, preprocessing)
    if not (count := len(columns[0])):
        raise InputError("there are no samples to train on")
    labels = labels_for(samples, count, labels, first_class)
    history = []

    def report(address: int) -> None:
        news = _structs.FitReport.from_address(address)
        if news.event == _EPOCH_EVENT:
            history.append(news.training[0].loss_sum / max(news.training[0].loss_count, 1))
        elif news.event == _WARNING_EVENT:
            warnings.warn(news.warning.decode(), stacklevel=5)

    with Callbacks() as callbacks:
        options = _structs.options(
            _structs.FitOptions,
            loss=choice_code(loss),
            first_class=int64(first_class),
            epochs=int64(epochs),
            batch_size=int64(batch_size or 0),
            shuffle=bool(shuffle),
            seed=seed_bits(seed),
            cosine_schedule=lr_schedule == "cosine",
            warmup_epochs=warmup_epochs,
            label_smoothing=label_smoothing,
            clip_norm=clip_norm or 0,
            report=callbacks.add(report),
            # A subclass may have a step of its own.
            update=callbacks.add(lambda _: optimizer.step()),
        )
        dataset = dataset_of_columns(columns, labels, callbacks)
        module._call(c.fit, optimizer._handle, dataset, options)
    return history
