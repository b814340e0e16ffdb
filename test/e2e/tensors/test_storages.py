"""Casts, DLPack and shared memory, against PyTorch and NumPy."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest
import torch

import runtime_library as api
from tensor_files import DTYPES, assert_identical, every_type_and_layout, random_bits


def cast_inputs(dtype):
    if dtype.itemsize == 2:
        return torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    powers = torch.tensor([2.0**exponent for exponent in range(-30, 66)], dtype=torch.float64)
    # Around each power of two lie the limits of the integers and the ties of the floats.
    nudges = [0, 2**-8, 2**-8 + 2**-30, 3 * 2**-8, 2**-11, 2**-11 + 2**-30, 2**-24, -(2**-24)]
    edges = torch.cat([powers * (1 + nudge) for nudge in nudges] + [powers - 1, powers - 0.5])
    special = torch.tensor([0.0, torch.inf, torch.nan, 65504, 65519.99, 65520])
    values = torch.cat([edges, special, torch.randn(2000) * 300])
    return torch.cat([values.to(dtype), (-values).to(dtype), random_bits((5001,), dtype)])


@pytest.mark.parametrize("source", DTYPES)
def test_casts_match_pytorch(source):
    values = cast_inputs(DTYPES[source])
    handle = api.from_torch(values)
    for number, dtype in enumerate(api.DTYPE_LIST):
        actual = api.to_torch(api.create("tensor_cast", handle, number))
        expected = values.to(dtype)
        assert torch.equal(actual.isnan(), expected.isnan()), dtype
        # A NaN's payload means nothing, and PyTorch's own depends on its place in the array.
        numbers = ~expected.isnan()
        assert_identical({dtype: actual[numbers]}, {dtype: expected[numbers]})
    api.query("tensor_release", handle)


def test_dlpack_shares_memory_in_both_directions():
    for name, tensor in every_type_and_layout().items():
        back = api.to_torch(api.from_torch(tensor))
        assert_identical({name: back}, {name: tensor})
        assert back.data_ptr() == tensor.data_ptr()


def test_dlpack_takes_a_reversed_numpy_array():
    array = np.arange(12, dtype=np.int32).reshape(3, 4)[::-1, ::-2]
    handle = api.from_capsule(array.__dlpack__())
    assert api.to_torch(api.create("tensor_contiguous", handle)).tolist() == array.tolist()
    api.query("tensor_release", handle)


ATTACH = """
import ctypes, sys
api, storage = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
assert api.tcc_storage_attach(sys.argv[2].encode(), ctypes.byref(storage)) == 0
assert api.tcc_storage_set_int(storage, ctypes.c_int64(2), ctypes.c_int64(42)) == 0
"""


def test_another_program_writes_to_a_shared_storage():
    tensor = api.from_torch(torch.tensor([1.0, 2.0, 3.0]))
    storage = ctypes.c_void_p(api.query("tensor_storage", tensor))
    api.call("storage_share", storage)
    handle = ctypes.string_at(api.create("storage_shared_handle", storage)).decode()
    subprocess.run([sys.executable, "-c", ATTACH, api.PATH, handle], check=True)
    assert api.to_torch(tensor).tolist() == [1, 2, 42]
