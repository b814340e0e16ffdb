"""Labels that no single process sees all of."""

import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tcc._capi import c, create, extents
from tcc.datasets import dataset_of_arrays, label_options, label_tensor
from tcc.dtypes import Array
from tcc.losses import LossChoice, LossName, loss_name
from tcc.metrics import Metrics, adopt_metrics
from tcc.module import Module
from tcc.samples import fits, require_fit
from tcc.tensor import Tensor

# Each takes the labels and outputs that "auto" gives to those before it.
_NARROW_TO_WIDE: tuple[LossName, ...] = ("cross_entropy", "bce", "bce_with_logits", "mse")


@dataclass(frozen=True)
class Labelling:
    """How the labels of every task are compared with the model's output."""

    result_shape: tuple[int, ...]
    label_shape: tuple[int, ...]
    loss: LossChoice
    first_class: int

    def check(self, labels: Array) -> None:
        shape = len(self.result_shape), extents(self.result_shape)
        c.check_labels(*shape, label_tensor(labels)._handle, self._options())

    def read(self, labels: Array) -> Array:
        """Checks a row for each sample, and gives them one type and shape."""
        if not fits(self.label_shape, labels.shape[1:]):
            require_fit(labels.shape[1:], self.label_shape)
        labels = label_tensor(labels).numpy().astype(np.float64)
        labels = labels.reshape(len(labels), *self.label_shape)
        self.check(labels)
        return labels

    def measure(self, output: Array, labels: Array) -> tuple[Metrics, LossName]:
        tensors = Tensor.of(output)._handle, label_tensor(labels)._handle
        return adopt_metrics(create(c.measure, *tensors, self._options()))

    def choose_loss(self, module: Module, rows: Sequence[Array], labels: Array) -> LossName:
        code, dataset = ctypes.c_int32(), dataset_of_arrays(rows, labels)
        module._call(c.choose_loss, dataset, self._options(), ctypes.byref(code))
        return loss_name(code.value)

    def compute_gradients(self, module: Module, rows: Sequence[Array], labels: Array) -> Metrics:
        arguments = c.compute_gradients, dataset_of_arrays(rows, labels), self._options()
        return adopt_metrics(create(module._call, *arguments))[0]

    def settled(self, chosen: Iterable[LossName]) -> "Labelling":
        """With the loss for all labels, given those that "auto" has chosen for parts of them."""
        widest = max(chosen, key=_NARROW_TO_WIDE.index)
        # By name, cross-entropy would be applied even after a softmax.
        return self if widest == "cross_entropy" else replace(self, loss=widest)

    def _options(self) -> object:
        return label_options(self.loss, self.first_class)
