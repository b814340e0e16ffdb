"""The C API of storages and checkpoints, called as any program would call it."""

import ctypes
import functools
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_void_p

import torch

from harness import BUILD
from tensor_files import DTYPES

DTYPE_LIST = list(DTYPES.values())
PATH = BUILD / "lib" / "libtcc_runtime.so"


class ApiError(Exception):
    pass


@functools.cache
def library():
    loaded = ctypes.CDLL(str(PATH))
    results = {
        c_char_p: ["last_error", "checkpoint_name", "checkpoint_unsupported"],
        c_int64: ["checkpoint_count", "tensor_offset", "storage_size"],
        c_void_p: ["tensor_storage", "tensor_data"],
        POINTER(c_int64): ["tensor_shape", "tensor_strides"],
    }
    for result, names in results.items():
        for name in names:
            getattr(loaded, f"tcc_{name}").restype = result
    return loaded


def query(name, *arguments):
    converted = [c_int64(value) if isinstance(value, int) else value for value in arguments]
    return getattr(library(), f"tcc_{name}")(*converted)


def call(name, *arguments):
    if query(name, *arguments) != 0:
        raise ApiError(query("last_error").decode())


def create(name, *arguments):
    handle = c_void_p()
    call(name, *arguments, byref(handle))
    return handle


def capsule_function(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((f"PyCapsule_{name}", ctypes.pythonapi))


def from_capsule(capsule):
    """A handle for a DLPack capsule."""
    pointer = capsule_function("GetPointer", c_void_p, ctypes.py_object, c_char_p)
    handle = create("tensor_from_dlpack", c_void_p(pointer(capsule, b"dltensor")))
    capsule_function("SetName", c_int32, ctypes.py_object, c_char_p)(capsule, b"used_dltensor")
    return handle


def from_torch(tensor):
    return from_capsule(torch.utils.dlpack.to_dlpack(tensor))


def to_torch(handle):
    """Takes over a handle, and gives its memory to PyTorch through DLPack."""
    managed = create("tensor_to_dlpack", handle)
    requires_grad = bool(query("tensor_requires_grad", handle))
    query("tensor_release", handle)
    new = capsule_function("New", ctypes.py_object, c_void_p, c_char_p, c_void_p)
    return torch.from_dlpack(new(managed, b"dltensor", None)).requires_grad_(requires_grad)


def load(path):
    """Every tensor of a file that can be held, by name. Shared storages show as shared memory."""
    checkpoint = create("checkpoint_open", bytes(path))
    try:
        handles = {
            query("checkpoint_name", checkpoint, i).decode(): create(
                "checkpoint_read_at", checkpoint, i
            )
            for i in range(query("checkpoint_count", checkpoint))
            if not query("checkpoint_unsupported", checkpoint, i)
        }
    finally:
        query("checkpoint_close", checkpoint)
    return {name: to_torch(handle) for name, handle in handles.items()}


def save(path, tensors, compression=lambda name: (0, 0)):
    saver = create("saver_open", bytes(path))
    try:
        for name, tensor in tensors.items():
            handle = from_torch(tensor)
            call("saver_push", saver, name.encode(), handle, *compression(name))
            query("tensor_release", handle)
        call("saver_save", saver)
    finally:
        query("saver_close", saver)
