"""Losses, as torch.nn.functional defines them."""

import ctypes
from typing import Any, Literal, get_args

from tcc._capi import c, create
from tcc.dtypes import Array
from tcc.errors import InputError
from tcc.tensor import Tensor, adopt_tensor

# In the order of tcc_loss_kind.
LossName = Literal["cross_entropy", "nll", "bce", "bce_with_logits", "mse", "l1"]
# None goes by the labels' shape alone, and "auto" chooses as the commands do.
LossChoice = LossName | Literal["auto"] | None
_AUTO, _BY_SHAPE = -1, -2


def loss_name(code: int) -> LossName:
    return get_args(LossName)[code]


def choice_code(choice: LossChoice) -> int:
    return _BY_SHAPE if choice is None else _AUTO if choice == "auto" else loss_code(choice)


def loss_code(kind: str) -> int:
    if kind not in get_args(LossName):
        raise InputError(f"the loss is one of {', '.join(get_args(LossName))}, not {kind!r}")
    return get_args(LossName).index(kind)


def loss(kind: LossName, output: Any, target: Any) -> tuple[float, Array]:
    """The mean loss, and its gradient with respect to `output`."""
    value = ctypes.c_double()
    tensors = Tensor.of(output)._handle, Tensor.of(target)._handle
    gradient = adopt_tensor(create(c.loss, loss_code(kind), *tensors, ctypes.byref(value)))
    return value.value, gradient.numpy()
