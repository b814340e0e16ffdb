"""Strided views of storages, and the exchange of arrays with other libraries."""

import contextlib
import ctypes
import math
import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from tcc._capi import Handle, c, create, extents, int64
from tcc._native import extension
from tcc.dtypes import BITS, DTYPES, Array, DType
from tcc.errors import InputError
from tcc.storage import Storage, adopt_storage

_DLPACK_CPU = (1, 0)
_DLPACK_VERSION = (1, 0)


class Tensor:
    """A view of a storage, as checkpoints hold them. To compute, use `numpy` or DLPack."""

    _handle: Handle

    def __init__(
        self,
        storage: Storage,
        shape: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
        offset: int = 0,
        requires_grad: bool = False,
    ) -> None:
        """Strides and the offset count elements. By default the view is flat, or row-major."""
        if not isinstance(storage, Storage):
            raise TypeError("a Tensor is a view of a storage; Tensor.of takes an array")
        shape = [len(storage) - offset] if shape is None else shape
        if strides is not None and len(strides) != len(shape):
            raise InputError(f"{len(strides)} strides do not suit a shape of rank {len(shape)}")
        layout = len(shape), extents(shape), None if strides is None else extents(strides)
        address = create(c.tensor_from_storage, storage._handle, *layout, int64(offset))
        self._handle = Handle(address, c.tensor_release)
        self.requires_grad = requires_grad

    @staticmethod
    def of(source: Any) -> "Tensor":
        """A view of a NumPy array or of anything with DLPack. A read-only array is copied."""
        if isinstance(source, Tensor):
            return source
        if isinstance(source, Storage):
            return Tensor(source)
        if _is_torch_tensor(source):
            source = _plain(source)
        elif isinstance(source, np.ndarray) or not hasattr(source, "__dlpack__"):
            source = np.asarray(source)
            if (dtype := DType.of(source.dtype)) is DType.BF16:
                return Tensor.of(source.astype(np.float32)).to(dtype)
            source = np.require(source, dtype.numpy, ["A", "W"])
        return _from_dlpack(source)[0]

    @property
    def dtype(self) -> DType:
        return DTYPES[c.tensor_dtype(self._handle)]

    @property
    def ndim(self) -> int:
        return c.tensor_rank(self._handle)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(c.tensor_shape(self._handle)[: self.ndim])

    @property
    def requires_grad(self) -> bool:
        return bool(c.tensor_requires_grad(self._handle))

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        c.tensor_set_requires_grad(self._handle, bool(value))

    def stride(self) -> tuple[int, ...]:
        return tuple(c.tensor_strides(self._handle)[: self.ndim])

    def storage_offset(self) -> int:
        return c.tensor_offset(self._handle)

    def storage(self) -> Storage:
        address = c.tensor_storage(self._handle)
        c.storage_retain(address)
        return adopt_storage(address)

    def numel(self) -> int:
        return math.prod(self.shape)

    def is_contiguous(self) -> bool:
        return bool(c.tensor_is_contiguous(self._handle))

    def contiguous(self) -> "Tensor":
        return adopt_tensor(create(c.tensor_contiguous, self._handle))

    def to(self, dtype: object) -> "Tensor":
        """A row-major copy of this type, unless the tensor has it."""
        code = DType.of(dtype).code
        if code == self.dtype.code:
            return self
        return adopt_tensor(create(c.tensor_cast, self._handle, code))

    def clone(self) -> "Tensor":
        return adopt_tensor(create(c.tensor_cast, self._handle, self.dtype.code))

    def share_memory_(self) -> "Tensor":
        self.storage().share_memory_()
        return self

    def is_shared(self) -> bool:
        return self.storage().is_shared()

    def bits(self) -> Array:
        """A NumPy view in which a bf16 is a uint16."""
        capsule = self.__dlpack__()
        if not self.numel():
            return np.empty(self.shape, BITS[self.dtype.code])
        interface = {
            "version": 3,
            "data": (c.tensor_data(self._handle), False),
            "typestr": BITS[self.dtype.code].str,
            "shape": self.shape,
            "strides": tuple(self.dtype.itemsize * stride for stride in self.stride()),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=capsule))

    def numpy(self) -> Array:
        """A view, until the storage is resized or shared. For bf16 it is a copy in float32."""
        return (self.to(DType.F32) if self.dtype is DType.BF16 else self).bits()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False and (
            self.dtype is DType.BF16 or (dtype is not None and np.dtype(dtype) != self.dtype.numpy)
        ):
            raise InputError(f"NumPy cannot view this {self.dtype} tensor so; allow a copy")
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self) -> Any:
        return self.numpy().item()

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != _DLPACK_CPU:
            raise BufferError(f"a tcc.Tensor is on the CPU, and cannot go to device {dl_device}")
        versioned = max_version is not None and max_version[0] >= _DLPACK_VERSION[0]
        export = c.tensor_to_dlpack_versioned if versioned else c.tensor_to_dlpack
        source = self.clone() if copy else self
        return extension.make_capsule(create(export, source._handle), versioned, bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __repr__(self) -> str:
        values = np.array2string(self.numpy(), separator=", ", prefix="tcc.Tensor(")
        return f"tcc.Tensor({values}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        layout = self.shape, self.stride(), self.storage_offset(), self.requires_grad
        return Tensor, (self.storage(), *layout)


def adopt_tensor(address: int) -> Tensor:
    """Takes over a reference to a tcc_tensor."""
    tensor = object.__new__(Tensor)
    tensor._handle = Handle(address, c.tensor_release)
    return tensor


def pointers_to(tensors: Sequence[Tensor | None]) -> Any:
    """The caller keeps the tensors alive."""
    addresses = [tensor._handle.address if tensor else None for tensor in tensors]
    return (ctypes.c_void_p * len(tensors))(*addresses)


def adopt_arrays(pointers: Any) -> tuple[Any, ...]:
    """Takes over references to tensors, and gives None for a null one."""
    return tuple(adopt_tensor(address).numpy() if address else None for address in pointers)


def _from_dlpack(source: Any) -> tuple[Tensor, bool]:
    """Also says whether writing to the tensor changes `source`."""
    try:
        capsule = source.__dlpack__(max_version=_DLPACK_VERSION)
    except TypeError:  # The producer is older than DLPack 1.0.
        capsule = source.__dlpack__()
    address, versioned, writes_through = extension.open_capsule(capsule)
    take = c.tensor_from_dlpack_versioned if versioned else c.tensor_from_dlpack
    tensor = adopt_tensor(create(take, address))
    extension.mark_capsule_used(capsule)
    return tensor, writes_through


def writable_view(source: Any) -> Tensor | None:
    """A view of anything with DLPack, or None if that is read-only or gives only copies."""
    tensor, writes_through = _from_dlpack(_plain(source) if _is_torch_tensor(source) else source)
    return tensor if writes_through else None


def _is_torch_tensor(source: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(source, torch.Tensor)


def _plain(tensor: Any) -> Any:
    if not tensor.is_cpu:
        raise InputError(f"the tensor is on {tensor.device}; move it to the CPU")
    return tensor.detach().resolve_neg()


def as_array(source: Any) -> Array:
    """A NumPy view of any array, or a new one for a list. bf16 is widened to float32."""
    if isinstance(source, np.ndarray):
        return source.astype(np.float32) if source.dtype.name == "bfloat16" else source
    if _is_torch_tensor(source) and str(source.dtype) != "torch.bfloat16":
        return _plain(source).numpy()
    if hasattr(source, "__dlpack__"):
        # NumPy can view what is read-only, but lacks bf16.
        if not isinstance(source, Tensor) and not _is_torch_tensor(source):
            with contextlib.suppress(BufferError, RuntimeError, TypeError):
                return np.from_dlpack(source)
        return Tensor.of(source).numpy()
    try:
        return np.asarray(source)
    except ValueError:
        raise InputError("its lists differ in length") from None
