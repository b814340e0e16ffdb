"""The C API of libtcc_runtime. ctypes releases the GIL during each call."""

import ctypes
import functools
import operator
import os
from collections.abc import Iterable
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from typing import Any

from tcc._native import PREFIX
from tcc.errors import InputError, error_for

StrPath = str | os.PathLike[str]


class Status(c_int32):
    """A result that raises unless it is zero."""


_ptr, _text, _extents = c_void_p, c_char_p, POINTER(c_int64)

# By the name after "tcc_": the result, then the arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "last_error": (_text,),
    "storage_create": (Status, c_int32, c_int64, _ptr),
    "storage_retain": (None, _ptr),
    "storage_release": (None, _ptr),
    "storage_dtype": (c_int32, _ptr),
    "storage_size": (c_int64, _ptr),
    "storage_data": (_ptr, _ptr),
    "storage_fill": (Status, _ptr, c_double),
    "storage_fill_int": (Status, _ptr, c_int64),
    "storage_read": (Status, _ptr, c_int64, c_int64, c_int32, _ptr),
    "storage_write": (Status, _ptr, c_int64, c_int64, c_int32, _ptr),
    "storage_resize": (Status, _ptr, c_int64),
    "storage_cast": (Status, _ptr, c_int32, _ptr),
    "storage_copy": (Status, _ptr, _ptr),
    "storage_share": (Status, _ptr),
    "storage_shared_handle": (Status, _ptr, _ptr),
    "storage_attach": (Status, _text, _ptr),
    "storage_pin": (Status, _ptr, _ptr),
    "storage_is_shared": (c_int, _ptr),
    "storage_is_pinned": (c_int, _ptr),
    "storage_serialized_size": (c_size_t, _ptr),
    "storage_serialize": (Status, _ptr, _ptr, c_size_t),
    "storage_deserialize": (Status, _ptr, c_size_t, _ptr),
    "tensor_from_storage": (Status, _ptr, c_int32, _extents, _extents, c_int64, _ptr),
    "tensor_retain": (None, _ptr),
    "tensor_release": (None, _ptr),
    "tensor_dtype": (c_int32, _ptr),
    "tensor_rank": (c_int32, _ptr),
    "tensor_shape": (_extents, _ptr),
    "tensor_strides": (_extents, _ptr),
    "tensor_offset": (c_int64, _ptr),
    "tensor_is_contiguous": (c_int, _ptr),
    "tensor_requires_grad": (c_int, _ptr),
    "tensor_set_requires_grad": (Status, _ptr, c_int),
    "tensor_storage": (_ptr, _ptr),
    "tensor_data": (_ptr, _ptr),
    "tensor_contiguous": (Status, _ptr, _ptr),
    "tensor_cast": (Status, _ptr, c_int32, _ptr),
    "tensor_to_dlpack": (Status, _ptr, _ptr),
    "tensor_from_dlpack": (Status, _ptr, _ptr),
    "tensor_to_dlpack_versioned": (Status, _ptr, _ptr),
    "tensor_from_dlpack_versioned": (Status, _ptr, _ptr),
    "checkpoint_open": (Status, _text, _ptr),
    "checkpoint_open_memory": (Status, _ptr, c_size_t, _ptr),
    "checkpoint_close": (None, _ptr),
    "checkpoint_format": (_text, _ptr),
    "checkpoint_count": (c_int64, _ptr),
    "checkpoint_name": (_text, _ptr, c_int64),
    "checkpoint_dtype": (c_int32, _ptr, c_int64),
    "checkpoint_rank": (c_int32, _ptr, c_int64),
    "checkpoint_shape": (_extents, _ptr, c_int64),
    "checkpoint_unsupported": (_text, _ptr, c_int64),
    "checkpoint_read_at": (Status, _ptr, c_int64, _ptr),
    "checkpoint_value_count": (c_int64, _ptr),
    "checkpoint_value_name": (_text, _ptr, c_int64),
    "checkpoint_value_text": (_text, _ptr, c_int64),
    "saver_open": (Status, _text, _ptr),
    "saver_push": (Status, _ptr, _text, _ptr, c_int32, c_int),
    "saver_save": (Status, _ptr),
    "saver_close": (None, _ptr),
    "module_open": (Status, _text, _ptr, _ptr),
    "module_clone": (Status, _ptr, c_int32, _ptr, _ptr),
    "module_close": (None, _ptr),
    "module_get_info": (_ptr, _ptr),
    "module_set_training": (None, _ptr, c_int),
    "module_is_training": (c_int, _ptr),
    "module_seed": (None, _ptr, c_int64),
    "module_forward": (Status, _ptr, _ptr, c_int64, _ptr, c_int64),
    "module_backward": (Status, _ptr, c_int32, _ptr, c_int64, _ptr, c_int64),
    "module_zero_gradients": (Status, _ptr),
    "module_clip_gradients": (Status, _ptr, c_double, _ptr),
    "module_clear_state": (None, _ptr),
    "module_get": (Status, _ptr, _text, _ptr),
    "module_get_gradient": (Status, _ptr, _text, _ptr),
    "module_flat_parameters": (Status, _ptr, _ptr),
    "module_flat_gradients": (Status, _ptr, _ptr),
    "module_set": (Status, _ptr, _text, _ptr),
    "module_freeze": (Status, _ptr, _text),
    "module_unfreeze": (Status, _ptr, _text),
    "module_is_trainable": (c_int, _ptr, _text),
    "module_set_gradient_scales": (Status, _ptr, _text, c_double, c_double),
    "module_load": (Status, _ptr, _text, _text, c_int, _ptr),
    "module_save": (Status, _ptr, _text),
    "module_save_model": (Status, _ptr, _text, _text),
    "module_profile": (_ptr, _ptr),
    "module_reset_profile": (None, _ptr),
    "optimizer_sgd": (Status, _ptr, _ptr, _ptr),
    "optimizer_adam": (Status, _ptr, _ptr, _ptr),
    "optimizer_close": (None, _ptr),
    "optimizer_step": (Status, _ptr),
    "optimizer_learning_rate": (c_double, _ptr),
    "optimizer_set_learning_rate": (Status, _ptr, c_double),
    "optimizer_state_count": (c_int64, _ptr),
    "optimizer_state_name": (_text, _ptr, c_int64),
    "optimizer_get_state": (Status, _ptr, _text, _ptr),
    "optimizer_save": (Status, _ptr, _text),
    "optimizer_load": (Status, _ptr, _text),
    "loss": (Status, c_int32, _ptr, _ptr, _ptr, _ptr),
    "dataset_from_tensors": (Status, _ptr, c_int64, _ptr, _ptr),
    "dataset_from_reader": (Status, _ptr, _ptr, _ptr, _ptr),
    "dataset_close": (None, _ptr),
    "predictor_from_module": (Status, _ptr, _extents, c_int64, _ptr),
    "predictor_from_instance": (Status, _ptr, _ptr, _extents, c_int64, _ptr),
    "predictor_close": (None, _ptr),
    "predictor_has_batch_axis": (c_int, _ptr),
    "predictor_fixed_batch": (c_int64, _ptr),
    "predict": (Status, _ptr, _ptr, c_int64, _ptr, c_int64),
    "metrics_release": (None, _ptr),
    "evaluate": (Status, _ptr, _ptr, _ptr, _ptr),
    "fit": (Status, _ptr, _ptr, _ptr, _ptr),
    "check_labels": (Status, c_int32, _extents, _ptr, _ptr),
    "measure": (Status, _ptr, _ptr, _ptr, _ptr),
    "choose_loss": (Status, _ptr, _ptr, _ptr, _ptr),
    "epoch_order": (Status, c_uint64, c_int64, _ptr, c_int64),
    "compute_gradients": (Status, _ptr, _ptr, _ptr, _ptr),
    "generator_open": (Status, _text, _ptr, _ptr),
    "generator_clone": (Status, _ptr, _ptr, _ptr),
    "generator_close": (None, _ptr),
    "generator_get_info": (Status, _ptr, _ptr),
    "generator_reset": (Status, _ptr),
    "generator_encode": (Status, _ptr, _ptr),
    "generator_check": (Status, _ptr, _extents, c_int64, _ptr),
    "generator_start": (Status, _ptr, _extents, c_int64, _ptr),
    "generator_next": (Status, _ptr, _ptr),
}


def _raise_on_failure(status: Status, *_: object) -> None:
    if status.value:
        raise error_for(status.value, c.last_error())


class _Functions:
    """Loads the library, and declares each function, when it is first needed."""

    @functools.cached_property
    def _library(self) -> ctypes.CDLL:
        return ctypes.CDLL(str(PREFIX / "lib" / "libtcc_runtime.so.0"))

    def __getattr__(self, name: str) -> Any:
        if name not in _SIGNATURES:
            raise AttributeError(name)
        function: Any = self._library[f"tcc_{name}"]
        function.restype, *arguments = _SIGNATURES[name]
        function.argtypes = arguments
        if function.restype is Status:
            function.errcheck = _raise_on_failure
        setattr(self, name, function)
        return function


c = _Functions()


class Handle:
    """Owns a pointer. As an argument, it keeps that alive for the call."""

    def __init__(self, address: int | None, release: Any) -> None:
        self.address = address
        self._as_parameter_ = c_void_p(address)
        self._release = functools.partial(release, address)

    # This runs no Python code, in which a Ctrl-C would be raised and then dropped.
    __del__ = property(operator.attrgetter("_release"))

    def __reduce__(self) -> Any:
        raise TypeError("this object of tcc cannot be copied or pickled")


def create(function: Any, *arguments: object) -> int:
    """Calls a function whose last argument receives a pointer, and returns that."""
    out = c_void_p()
    function(*arguments, ctypes.byref(out))
    return out.value or 0


def int64(number: int) -> int:
    """ctypes would keep only the low bits of a larger number."""
    if not -(2**63) <= operator.index(number) < 2**63:
        raise InputError(f"{number} does not fit in 64 bits")
    return int(number)


def extents(numbers: Iterable[int]) -> Any:
    checked = [int64(number) for number in numbers]
    return (c_int64 * len(checked))(*checked)


def encode(text: StrPath) -> bytes:
    """A name or a path for C, which would stop reading at a null character."""
    if b"\0" in (encoded := os.fsencode(text)):
        raise InputError(f"{text!r} holds a null character")
    return encoded


decode = os.fsdecode
