"""A model that was compiled with train=True, with weights and gradients of its own."""

import ctypes
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from tcc import _structs, checkpoint
from tcc._capi import Handle, StrPath, c, create, decode, encode, int64
from tcc._files import Library, TemporaryFolder
from tcc.dtypes import DTYPES, Array, DType
from tcc.model import Model, thread_option
from tcc.ports import Port, array_for, bind
from tcc.predictor import Predictor
from tcc.tensor import Tensor, adopt_arrays, adopt_tensor, pointers_to


class LayerTime(NamedTuple):
    name: str
    op: str
    backward: bool
    calls: int
    seconds: float


class Snapshot(NamedTuple):
    """All that makes one module of a library compute as another does."""

    parameters: Array
    buffers: dict[str, Array]
    settings: tuple[tuple[Any, ...], ...]
    training: bool


def _ports(structs: Any, count: int) -> tuple[Port, ...]:
    return tuple(
        Port(decode(p.name), DTYPES[p.dtype], tuple(p.shape[: p.rank]), bool(p.batched))
        for p in structs[:count]
    )


def _one_or_all(arrays: tuple[Any, ...]) -> Any:
    return arrays[0] if len(arrays) == 1 else arrays


def _tensor_for(port: Port, value: Any) -> Tensor:
    array = array_for(port, value)
    return Tensor.of(value).to(DType.BF16) if port.dtype is DType.BF16 else Tensor.of(array)


class Module(Predictor):
    """Parameters, gradients and buffers are NumPy views: writing to one changes the module."""

    def __init__(self, source: Model | StrPath, threads: int | None = None) -> None:
        """Takes a model, or the path of a library."""
        if isinstance(source, Model):
            self._open(source._library, source._options[0] if threads is None else threads)
        else:
            self._open(Library(source), threads)

    def _open(self, library: Library, threads: int | None, address: int | None = None) -> None:
        if address is None:
            options = _structs.options(_structs.InstanceOptions, thread_option(threads))
            address = create(c.module_open, encode(library.files()[0]), options)
        self._handle = Handle(address, c.module_close)
        self._library, self._threads_asked = library, threads
        self._lock = threading.RLock()
        # The calls that have frozen or scaled gradients, which the C API cannot be asked for.
        self._settings: dict[tuple[bool, str], tuple[Any, ...]] = {}
        self._info = info = _structs.ModuleInfo.from_address(c.module_get_info(self._handle))
        self.batch: int = info.batch
        """The most samples that backward can follow."""
        self.inputs = _ports(info.inputs, info.input_count)
        self.outputs = _ports(info.outputs, info.output_count)
        self._parameters = _ports(info.parameters, info.parameter_count)
        self._buffers = _ports(info.buffers, info.buffer_count)

    def _call(self, function: Any, *arguments: object) -> Any:
        with self._lock:
            return function(self._handle, *arguments)

    def _view(self, function: Any, *arguments: object) -> Array:
        return adopt_tensor(create(self._call, function, *arguments)).numpy()

    @property
    def training(self) -> bool:
        return bool(self._call(c.module_is_training))

    def train(self, mode: bool = True) -> Self:
        self._call(c.module_set_training, bool(mode))
        return self

    def eval(self) -> Self:
        return self.train(False)

    def seed(self, seed: int) -> None:
        """Restarts the sequence of dropout's masks."""
        self._call(c.module_seed, int64(seed))

    def forward(self, /, *inputs: Any, **named: Any) -> Any:
        """Returns a new array, or a tuple of them, and saves what backward needs."""
        tensors = list(map(_tensor_for, self.inputs, bind(self.inputs, inputs, named)))
        outputs = pointers_to([None] * len(self.outputs))
        self._call(c.module_forward, pointers_to(tensors), len(tensors), outputs, len(outputs))
        return _one_or_all(adopt_arrays(outputs))

    __call__ = forward

    def _lend(self, borrow: Callable[..., Any]) -> Any:
        with self._lock:
            return borrow(c.predictor_from_module, self._handle)

    def backward(self, *gradients: Any, inputs: bool = True, parameters: bool = True) -> Any:
        """Takes a gradient for each output, or None for zeros, and adds to those of the parameters.

        Returns the gradient of the input, or a tuple for several; None where there is none.
        """
        given = [None if gradient is None else Tensor.of(gradient) for gradient in gradients]
        results = pointers_to([None] * len(self.inputs))
        parts = bool(inputs) + 2 * bool(parameters)
        self._call(c.module_backward, parts, pointers_to(given), len(given), results, len(results))
        return _one_or_all(adopt_arrays(results))

    def zero_grad(self) -> None:
        self._call(c.module_zero_gradients)

    def clip_grad_norm(self, max_norm: float) -> float:
        """Returns the L2 norm that the gradients had before."""
        norm = ctypes.c_double()
        self._call(c.module_clip_gradients, max_norm, ctypes.byref(norm))
        return norm.value

    def clear_state(self) -> None:
        """Forgets the last forward, and frees its activations."""
        self._call(c.module_clear_state)

    def __getitem__(self, name: str) -> Array:
        """A parameter or buffer."""
        return self._view(c.module_get, encode(name))

    def __setitem__(self, name: str, value: Any) -> None:
        self._call(c.module_set, encode(name), Tensor.of(value)._handle)

    def gradient(self, name: str) -> Array:
        return self._view(c.module_get_gradient, encode(name))

    def named_parameters(self) -> Iterator[tuple[str, Array]]:
        return ((port.name, self[port.name]) for port in self._parameters)

    def named_buffers(self) -> Iterator[tuple[str, Array]]:
        return ((port.name, self[port.name]) for port in self._buffers)

    def state_dict(self) -> dict[str, Array]:
        return dict([*self.named_parameters(), *self.named_buffers()])

    def flat_parameters(self) -> Array:
        """One vector, in the order of PyTorch's parameters()."""
        return self._view(c.module_flat_parameters)

    def flat_gradients(self) -> Array:
        return self._view(c.module_flat_gradients)

    def _set(self, function: str, pattern: str, *values: float) -> None:
        self._call(getattr(c, function), encode(pattern), *values)
        key = bool(values), pattern
        self._settings.pop(key, None)
        self._settings[key] = (function, pattern, *values)

    def freeze(self, pattern: str = "*") -> None:
        """A pattern is the name of a parameter or layer, or a glob."""
        self._set("module_freeze", pattern)

    def unfreeze(self, pattern: str = "*") -> None:
        self._set("module_unfreeze", pattern)

    def is_trainable(self, name: str) -> bool:
        return bool(self._call(c.module_is_trainable, encode(name)))

    def scale_gradients(self, pattern: str = "*", weights: float = 1, biases: float = 1) -> None:
        """Multiplies what backward adds from now on."""
        self._set("module_set_gradient_scales", pattern, weights, biases)

    def load(
        self, source: StrPath | Mapping[str, Any], key: str | None = None, strict: bool = True
    ) -> str:
        """Takes a checkpoint's path, or a state dict. Returns a list of what was passed over."""
        if isinstance(source, Mapping):
            folder = TemporaryFolder()
            checkpoint.save(source, path := folder.path / "state_dict.safetensors")
            return self.load(path, key, strict)
        report = ctypes.c_char_p()
        arguments = encode(source), encode(key) if key else None, not strict, ctypes.byref(report)
        with self._lock:
            self._call(c.module_load, *arguments)
            return decode(report.value or b"")

    def save(self, path: StrPath, original: StrPath | None = None) -> None:
        """Writes a state dict, or a copy of the model file `original` that has these weights."""
        if original is None:
            self._call(c.module_save, encode(path))
        else:
            self._call(c.module_save_model, encode(original), encode(path))

    def profile(self) -> list[LayerTime]:
        counters = ctypes.cast(self._call(c.module_profile), ctypes.POINTER(_structs.LayerCounters))
        layers, forward = (
            self._info.layers[: self._info.layer_count],
            self._info.forward_layer_count,
        )
        return [
            LayerTime(
                decode(layer.name),
                decode(layer.op),
                i >= forward,
                counters[i].calls,
                counters[i].total_ns / 1e9,
            )
            for i, layer in enumerate(layers)
        ]

    def reset_profile(self) -> None:
        self._call(c.module_reset_profile)

    def clone(self, share_weights: bool = False, share_gradients: bool = False) -> "Module":
        share = bool(share_weights) + 2 * bool(share_gradients)
        clone = object.__new__(Module)
        address = create(self._call, c.module_clone, share, None)
        clone._open(self._library, self._threads_asked, address)
        clone._settings = dict(self._settings)
        return clone

    def __copy__(self) -> "Module":
        return self.clone(share_weights=True, share_gradients=True)

    def __deepcopy__(self, memo: object) -> "Module":
        return self.clone()

    def snapshot(self) -> Snapshot:
        buffers = {name: buffer.copy() for name, buffer in self.named_buffers()}
        settings = tuple(self._settings.values())
        return Snapshot(self.flat_parameters().copy(), buffers, settings, self.training)

    def restore(self, snapshot: Snapshot) -> None:
        self.flat_parameters()[:] = snapshot.parameters
        for name, buffer in snapshot.buffers.items():
            self[name] = buffer
        if snapshot.settings != tuple(self._settings.values()):
            if self._settings:
                self.unfreeze()
                self.scale_gradients()
                self._settings.clear()
            for setting in snapshot.settings:
                self._set(*setting)
        self.train(snapshot.training)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._library, self._threads_asked, self.snapshot())

    def __repr__(self) -> str:
        mode = "training" if self.training else "evaluation"
        return f"<tcc.Module: {self.flat_parameters().size} parameters, batch {self.batch}, {mode}>"


def _rebuild(library: Library, threads: int | None, snapshot: Snapshot) -> Module:
    module = object.__new__(Module)
    module._open(library, threads)
    module.restore(snapshot)
    return module
