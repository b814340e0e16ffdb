"""Hands samples and their labels to the C API."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tcc import _structs
from tcc._callbacks import Callbacks
from tcc._capi import Handle, c, create, int64
from tcc.dtypes import Array
from tcc.errors import InputError
from tcc.images import folder_classes
from tcc.losses import LossChoice, choice_code
from tcc.samples import Column
from tcc.tensor import Tensor, as_array, pointers_to


def label_options(loss: LossChoice, first_class: int, batch_size: int = 0) -> Any:
    values = choice_code(loss), int64(first_class), batch_size
    return _structs.options(_structs.EvaluateOptions, *values)


def label_tensor(labels: Array) -> Tensor:
    if labels.dtype.kind not in "biuf":
        raise InputError(f"labels must be numbers, not {labels.dtype}")
    return Tensor.of(np.ascontiguousarray(labels, "d" if labels.dtype.kind == "f" else "l"))


def labels_for(samples: Any, count: int, labels: Any, first_class: int) -> Array:
    """A folder of class folders needs none."""
    if labels is None:
        labels = np.add(folder_classes(samples), first_class)
    labels = np.atleast_1d(as_array(labels))
    if len(labels) != count:
        raise InputError(f"there are {len(labels)} labels for {count} samples")
    return labels


def dataset_of_arrays(rows: Sequence[Array], labels: Array) -> Handle:
    tensors = [Tensor.of(array) for array in rows]
    given = pointers_to(tensors), len(tensors), label_tensor(labels)._handle
    return Handle(create(c.dataset_from_tensors, *given), c.dataset_close)


def dataset_of_columns(columns: Sequence[Column], labels: Array, callbacks: Callbacks) -> Handle:
    """Converts the samples only when they are needed, for as long as `callbacks` is open."""

    def read(address: int) -> None:
        request = _structs.SampleRequest.from_address(address)
        samples = np.array(request.samples[: request.count])
        for index, column in enumerate(columns):
            tensor = Tensor.of(column.take(samples))._handle
            c.tensor_retain(tensor)
            request.inputs[index] = tensor.address

    given = callbacks.add(read), None, label_tensor(labels)._handle
    return Handle(create(c.dataset_from_reader, *given), c.dataset_close)
