"""Calls a compiled model through ctypes, with guard pages around every array."""

import ctypes
import math
import mmap
from pathlib import Path

import torch
from torch.utils import _pytree as pytree

# In the order of tcc_dtype.
DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
]


def tensors_of(nested):
    return [leaf for leaf in pytree.tree_leaves(nested) if isinstance(leaf, torch.Tensor)]


class Port(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("dtype", ctypes.c_int64),
        ("rank", ctypes.c_int64),
        ("extents", ctypes.POINTER(ctypes.c_int64)),
        ("batched", ctypes.c_int64),
        ("bytes", ctypes.c_int64),
    )

    def shape(self, batch=1):
        extents = self.extents[: self.rank] if self.rank else []
        return (extents[0] * batch, *extents[1:]) if self.batched else tuple(extents)


class _Info(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("cpu", ctypes.c_char_p),
        ("input_count", ctypes.c_int64),
        ("inputs", ctypes.POINTER(Port)),
        ("output_count", ctypes.c_int64),
        ("outputs", ctypes.POINTER(Port)),
        ("has_runtime_batch", ctypes.c_int64),
    )


class _Dimension(ctypes.Structure):
    _fields_ = (
        ("formula", ctypes.c_char_p),
        *((name, ctypes.c_int64) for name in ("is_fixed", "extent", "scale", "offset")),
    )


class _ExtentsInfo(ctypes.Structure):
    _fields_ = (
        ("extent_count", ctypes.c_int64),
        ("extents", ctypes.c_void_p),
        ("inputs", ctypes.POINTER(ctypes.POINTER(_Dimension))),
    )


class _Descriptor(ctypes.Structure):
    _fields_ = (
        ("abi_version", ctypes.c_uint32),
        ("size", ctypes.c_uint32),
        ("info", ctypes.POINTER(_Info)),
        ("functions_and_training", ctypes.c_void_p * 9),
        ("extents", ctypes.POINTER(ctypes.POINTER(_ExtentsInfo))),
    )


class _Options(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("threads", ctypes.c_int32),
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_size_t),
    )


class _Result(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_int64),
        ("rank", ctypes.c_int64),
        ("shape", ctypes.c_int64 * 16),
    )

    def as_tensor(self, dtype):
        copy = GuardedArray(self.bytes, at_end=True)
        ctypes.memmove(copy.pointer, self.data, self.bytes)
        return copy.as_tensor(dtype, self.shape[: self.rank])


_libc = ctypes.CDLL(None)


class GuardedArray:
    """Memory with an inaccessible page at one end, and watched for writes at the other."""

    # As a float this is NaN, so reading what was never written spoils the result.
    FILL = 0xFF

    def __init__(self, size, at_end):
        page = mmap.PAGESIZE
        span = (size // page + 1) * page
        self._mapping = mmap.mmap(-1, span + 2 * page, flags=mmap.MAP_PRIVATE)
        self._usable = torch.frombuffer(self._mapping, dtype=torch.uint8)[page:-page]
        self._usable.fill_(self.FILL)
        start = span - size if at_end else 0
        self.bytes = self._usable[start : start + size]
        self._slack = self._usable[:start] if at_end else self._usable[size:]
        self.pointer = ctypes.c_void_p(self._usable.data_ptr() + start)
        self._protect(-page, page, 0)
        self._protect(span, page, 0)

    def _protect(self, offset, size, access):
        address = ctypes.c_void_p(self._usable.data_ptr() + offset)
        assert _libc.mprotect(address, ctypes.c_size_t(size), access) == 0

    def hold_read_only(self, tensor):
        dense = torch.empty(tensor.numel(), dtype=tensor.dtype)
        dense.view(tensor.shape).copy_(tensor.detach())
        if dense.numel():
            self.bytes.copy_(dense.view(torch.uint8))
        self._protect(0, len(self._usable), mmap.PROT_READ)

    def as_tensor(self, dtype, shape):
        return (
            self.bytes.clone().view(dtype).view(shape)
            if len(self.bytes)
            else (torch.empty(shape, dtype=dtype))
        )

    def is_intact(self):
        return bool((self._slack == self.FILL).all())


class RunError(Exception):
    """A status other than success, with the library's message."""

    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class Library:
    """A compiled model, called through the functions of its header."""

    def __init__(self, path, name=None):
        self.path = Path(path)
        self.name = name or self.path.stem
        self._library = ctypes.CDLL(str(self.path))
        descriptor = self._function("descriptor", ctypes.POINTER(_Descriptor))()[0]
        self.info = descriptor.info[0]
        is_open = descriptor.size >= ctypes.sizeof(_Descriptor) and descriptor.extents
        self._open = (
            descriptor.extents[0][0] if is_open and not self.info.has_runtime_batch else None
        )
        self.inputs = [self.info.inputs[i] for i in range(self.info.input_count)]
        self.outputs = [self.info.outputs[i] for i in range(self.info.output_count)]

    def _function(self, name, result=ctypes.c_int32):
        function = getattr(self._library, f"{self.name}_{name}")
        function.restype = result
        return function

    def _check(self, status, instance):
        if status:
            raise RunError(status, self._function("last_error", ctypes.c_char_p)(instance).decode())

    def __call__(self, *inputs):
        """Returns the outputs, which must not depend on the threads or on where the arrays lie."""
        first = self.run(inputs, threads=1, at_end=True)
        second = self.run(inputs, threads=3, at_end=False)
        torch.testing.assert_close(
            second, first, rtol=0, atol=0, equal_nan=True, msg=lambda m: f"3 threads against 1: {m}"
        )
        return first

    def workspace_bytes(self, threads):
        return self._function("workspace_bytes", ctypes.c_size_t)(threads)

    def _batch_call(self, tensors, threads):
        """The leading arguments of `run`, every port's shape, and the size of the workspace."""
        pairs = zip(self.inputs, tensors, strict=True)
        batch = next((len(t) // port.shape()[0] for port, t in pairs if port.batched), 1)
        leading = [ctypes.c_int64(batch)] if self.info.has_runtime_batch else []
        shapes = [port.shape(batch) for port in self.inputs + self.outputs]
        return leading, shapes, self.workspace_bytes(threads)

    def _open_call(self, tensors, threads):
        """The same for a model with other run-time extents."""
        values = {}
        for index, tensor in enumerate(tensors):
            for dim, size in enumerate(tensor.shape):
                rule = self._open.inputs[index][dim]
                assert not rule.is_fixed or size == self.inputs[index].shape()[dim], (
                    "a fixed extent"
                )
                if rule.extent >= 0:
                    values.setdefault(rule.extent, (size - rule.offset) // rule.scale)
        leading = [ctypes.c_int64(values[i]) for i in range(self._open.extent_count)]
        shapes = [(ctypes.c_int64 * port.rank)() for port in self.outputs]
        self._check(self._function("output_shapes")(None, *leading, *shapes), None)
        size = self._function("workspace_bytes_for", ctypes.c_size_t)(threads, *leading)
        return leading, [tuple(x.shape) for x in tensors] + list(map(tuple, shapes)), size

    def run(self, inputs, threads=1, at_end=True):
        """One call, with guard pages at one end of every array and of the workspace."""
        tensors = tensors_of(inputs)
        prepare = self._open_call if self._open else self._batch_call
        leading, shapes, size = prepare(tensors, threads)
        # What the sizes in the data need is known only by trying.
        while True:
            try:
                return self._run_in(
                    GuardedArray(size, at_end), tensors, leading, shapes, threads, at_end
                )
            except RunError as error:
                if "a size in the data needs a larger workspace" not in str(error) or size > 2**31:
                    raise
                size += size // 4 + 64

    def _run_in(self, workspace, tensors, leading, shapes, threads, at_end):
        ports = self.inputs + self.outputs
        types = [(DTYPES[port.dtype], shape) for port, shape in zip(ports, shapes, strict=True)]
        arrays = [
            GuardedArray(
                ctypes.sizeof(_Result) if -1 in shape else dtype.itemsize * math.prod(shape), at_end
            )
            for dtype, shape in types
        ]
        for tensor, wanted, array in zip(tensors, types, arrays, strict=False):
            assert wanted == (tensor.dtype, tuple(tensor.shape))
            array.hold_read_only(tensor)

        options = _Options(
            ctypes.sizeof(_Options), threads, workspace.pointer, len(workspace.bytes)
        )
        instance = ctypes.c_void_p()
        self._check(self._function("create")(ctypes.byref(options), ctypes.byref(instance)), None)
        try:
            pointers = [array.pointer for array in arrays]
            self._check(self._function("run")(instance, *leading, *pointers), instance)
            assert all(array.is_intact() for array in [*arrays, workspace]), "a write out of bounds"
            return [
                _Result.from_address(array.pointer.value).as_tensor(dtype)
                if -1 in shape
                else array.as_tensor(dtype, shape)
                for array, (dtype, shape) in list(zip(arrays, types, strict=True))[len(tensors) :]
            ]
        finally:
            self._function("destroy", None)(instance)
