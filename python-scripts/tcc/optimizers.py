"""Optimizers, with the arguments and results of torch.optim's."""

from typing import Any

from tcc import _structs
from tcc._capi import Handle, StrPath, c, create, decode, encode
from tcc.dtypes import Array
from tcc.module import Module
from tcc.tensor import adopt_tensor


class Optimizer:
    """Updates the trainable parameters of one module."""

    def __init__(self, module: Module, make: Any, options: Any) -> None:
        if not isinstance(module, Module):
            raise TypeError(f"an optimizer takes a tcc.Module, not {type(module).__name__}")
        self.module = module
        self._handle = Handle(create(module._call, make, options), c.optimizer_close)

    def _call(self, function: Any, *arguments: object) -> Any:
        with self.module._lock:
            return function(self._handle, *arguments)

    def step(self) -> None:
        self._call(c.optimizer_step)

    def zero_grad(self) -> None:
        self.module.zero_grad()

    @property
    def lr(self) -> float:
        return self._call(c.optimizer_learning_rate)

    @lr.setter
    def lr(self, value: float) -> None:
        self._call(c.optimizer_set_learning_rate, value)

    def state_dict(self) -> dict[str, Array]:
        """Views of all that it remembers."""
        count = self._call(c.optimizer_state_count)
        names = [self._call(c.optimizer_state_name, i) for i in range(count)]
        views = [adopt_tensor(create(self._call, c.optimizer_get_state, name)) for name in names]
        return {decode(name): view.numpy() for name, view in zip(names, views, strict=True)}

    def save(self, path: StrPath) -> None:
        self._call(c.optimizer_save, encode(path))

    def load(self, path: StrPath) -> None:
        self._call(c.optimizer_load, encode(path))


class SGD(Optimizer):
    def __init__(
        self,
        module: Module,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        values = lr, momentum, dampening, weight_decay, nesterov
        super().__init__(module, c.optimizer_sgd, _structs.options(_structs.SgdOptions, *values))


class Adam(Optimizer):
    def __init__(
        self,
        module: Module,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
    ) -> None:
        values = lr, *betas, eps, weight_decay, decoupled_weight_decay
        super().__init__(module, c.optimizer_adam, _structs.options(_structs.AdamOptions, *values))


class AdamW(Adam):
    def __init__(
        self,
        module: Module,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(module, lr, betas, eps, weight_decay, decoupled_weight_decay=True)
