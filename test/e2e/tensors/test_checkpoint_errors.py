"""A bad tensor file gives an error that names the file and the cause, under a memory cap."""

import functools
import gzip
import io
import json
import pickle
import resource
import struct
import zipfile

import numpy as np
import pytest
import torch

import tensor_files as files
from harness import tcc, tcc_error

MEMORY_CAP = 768 << 20
VALUES = torch.arange(4.0)


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def checkpoint_with(replacements, compression=zipfile.ZIP_STORED):
    entries = files.entries_of(files.saved({"w": VALUES}))
    entries |= {f"archive/{name}": content for name, content in replacements.items()}
    return files.zipped({name: data for name, data in entries.items() if data}, compression)


def with_pickle(content):
    return checkpoint_with({"data.pkl": content}, zipfile.ZIP_DEFLATED)


class View:
    """Pickles as a tensor with any layout."""

    def __init__(self, *layout):
        self.layout = layout

    def __reduce__(self):
        return torch._utils._rebuild_tensor_v2, (VALUES._typed_storage(), *self.layout, False, {})


def view(offset, shape, strides):
    return files.saved({"w": View(offset, shape, strides)})


def flipped(content, part):
    at = content.index(part)
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def cyclic():
    content = {"w": VALUES}
    content["self"] = [content]
    return files.saved(content)


def doubling(leaf):
    return files.saved(functools.reduce(lambda part, _: [part, part], range(60), leaf))


def npy(shape, data=b"", descr="<f4"):
    text = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + data


def npz_claiming(size):
    """An entry of a few bytes that says it inflates to an array of `size`."""
    header = npy((size,), descr="|u1")
    content = files.zipped({"w.npy": header + bytes(99)}, zipfile.ZIP_DEFLATED)
    return content.replace(
        struct.pack("<I", len(header) + 99), struct.pack("<I", len(header) + size)
    )


def safetensors(shape, offsets, **others):
    header = {"w": {"dtype": "F32", "shape": shape, "data_offsets": offsets}}
    return files.safetensors_of(header | others, bytes(16))


def ftz(algorithm="Gzip", **changes):
    content = files.write_ftz({"w": VALUES}, algorithm)
    index = files.ftz_index(content)
    return files.ftz_of(content[30 : int(content[10:30])], {"w": index["w"] | changes})


def index(shard):
    return json.dumps({"weight_map": {"w": shard}}).encode()


def encrypted():
    content = bytearray(files.zipped({"w.npy": npy((0,))}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return content


def complex_npy():
    stream = io.BytesIO()
    np.save(stream, np.ones(2, np.complex64))
    return stream.getvalue()


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
LEGACY = {"_use_new_zipfile_serialization": False}

CASES = {
    "empty": (bytes, "is empty"),
    "noise": (lambda: bytes(range(256)), "in any format that tcc knows"),
    "git_lfs": (lambda: LFS, "git lfs pull"),
    "web_page": (lambda: b"<!DOCTYPE html><html>", "a web page"),
    "gzipped": (lambda: gzip.compress(files.saved(VALUES)), "gzip"),
    "plain_pickle": (lambda: pickle.dumps([1]), "torch.save"),
    "other_zip": (lambda: files.zipped({"notes.txt": b"x"}), "unpack"),
    "encrypted_zip": (encrypted, "encrypted"),
    "truncated_zip": (lambda: files.saved(VALUES)[:-30], "truncated"),
    "truncated_legacy": (lambda: files.saved(VALUES, **LEGACY)[:-1], "truncated"),
    "truncated_tar": (lambda: files.tar_checkpoint({"w": VALUES})[:2100], "truncated"),
    "truncated_pickle": (lambda: with_pickle(b"\x80\2}"), "truncated"),
    "storage_crc": (lambda: flipped(files.saved(VALUES), files.bytes_of(VALUES)), "wrong CRC"),
    "pickle_crc": (lambda: flipped(files.saved({"name": VALUES}), b"name"), "wrong CRC"),
    "missing_storage": (lambda: checkpoint_with({"data/0": None}), "'archive/data/0' is missing"),
    "short_storage": (lambda: checkpoint_with({"data/0": bytes(8)}), "size of 16 bytes"),
    "byte_order": (lambda: checkpoint_with({"byteorder": b"middle"}), "byte order"),
    "offset": (lambda: view(1, (4,), (1,)), "'w': shape 4 with strides (1) and offset 1 reaches"),
    "negative_offset": (lambda: view(-1, (1,), (1,)), "outside its storage"),
    "stride": (lambda: view(0, (2, 2), (3, 1)), "outside its storage"),
    "negative_stride": (lambda: view(3, (4,), (-1,)), "negative"),
    "stride_count": (lambda: view(0, (2, 2), (1,)), "1 stride"),
    "stride_overflow": (lambda: view(0, (5,), (2**62,)), "overflows"),
    "size_overflow": (lambda: view(0, (2**32, 2**32), (0, 0)), "overflows"),
    "byte_overflow": (lambda: view(0, (2**62,), (0,)), "overflows"),
    "huge_integer": (lambda: view(0, (2**64,), (0,)), "overflows"),
    "negative_size": (lambda: view(0, (-1,), (1,)), "negative"),
    "rank": (lambda: view(0, (1,) * 65, (1,) * 65), "rank of 65"),
    "broadcast_bomb": (lambda: view(0, (2**29,), (0,)), "bomb"),
    "pickle_bomb": (lambda: with_pickle(bytes(40 << 20)), "bomb"),
    "npz_bomb": (lambda: npz_claiming(2**31), "bomb"),
    "npz_shorter_than_claimed": (lambda: npz_claiming(1000), "truncated or damaged"),
    "cyclic": (cyclic, "cyclic: 'self.0' contains itself"),
    "deep": (lambda: with_pickle(b"N" + b"\x85" * 100_000 + b"."), "nested too deeply"),
    "deep_marks": (lambda: with_pickle(b"(" * 2_000_000), "too deep"),
    "many_objects": (lambda: with_pickle(b"]0" * 6_000_000), "5000000 objects"),
    "doubling_tensors": (lambda: doubling(VALUES), "bomb"),
    "no_tensors": (lambda: doubling(1), "holds no tensors"),
    "npy_truncated": (lambda: npy((5,), bytes(16)), "truncated"),
    "npy_overflow": (lambda: npy((2**40, 2**40)), "overflows"),
    "npy_header": (lambda: npy("print(1)"), "header is damaged"),
    "npy_complex": (complex_npy, "complex64"),
    "safetensors_header_size": (lambda: struct.pack("<Q", 2**63) + b'{"w":1}', "over the limit"),
    "safetensors_offsets": (lambda: safetensors([8], [0, 32]), "outside the 16 bytes"),
    "safetensors_shape": (lambda: safetensors([3], [0, 16]), "size of 12 bytes"),
    "safetensors_overflow": (lambda: safetensors([2**62], [0, 0]), "overflows"),
    "safetensors_overlap": (
        lambda: safetensors([4], [0, 16], v={"dtype": "U8", "shape": [], "data_offsets": [3, 4]}),
        "overlap",
    ),
    "missing_shard": (lambda: index("bad.1"), "bad.1: cannot open"),
    "shard_outside": (lambda: index("../shard"), "outside its folder"),
    "shard_is_the_index": (lambda: index("bad"), "itself an index"),
    "ftz_crc": (lambda: flipped(ftz(), gzip.compress(files.bytes_of(VALUES))[-8:]), "CRC"),
    "ftz_offset": (lambda: ftz(indices=[[0, 10**6, 5, 16]]), "outside"),
    "ftz_size": (lambda: ftz(shape=[5]), "chunks hold 16"),
    "ftz_bomb": (lambda: ftz(shape=[2**29], indices=[[0, 30, 20, 2**31]]), "bomb"),
    "ftz_description": (lambda: ftz(indices=None), "the tensor 'w'"),
    "ftz_algorithm": (lambda: ftz(compress_algo="Lz4"), "'Lz4' is unknown"),
}


@pytest.mark.parametrize("case", CASES)
def test_bad_file(tmp_path, case):
    make, cause = CASES[case]
    (tmp_path / "bad").write_bytes(make())
    message = tcc_error(
        "convert", "bad", "-o", "out.pt", cwd=tmp_path, preexec_fn=capped, timeout=60
    )
    assert message.startswith("tcc: error: bad")
    assert cause in message
    assert [path.name for path in tmp_path.iterdir()] == ["bad"]


def test_inspect_reads_the_data_only_when_asked(tmp_path):
    (tmp_path / "bad").write_bytes(CASES["storage_crc"][0]())
    assert "1 tensor" in tcc("inspect", tmp_path / "bad").stdout
    assert "wrong CRC" in tcc_error("inspect", tmp_path / "bad", "--verify")


def test_the_allowance_for_expansion_can_be_set(tmp_path):
    np.savez_compressed(tmp_path / "zeros.npz", np.zeros(3 << 20, np.uint8))
    verify = ["inspect", tmp_path / "zeros.npz", "--verify"]
    assert "set TCC_MAX_EXPANDED_MB=4" in tcc_error(*verify, env={"TCC_MAX_EXPANDED_MB": "3"})
    tcc(*verify, env={"TCC_MAX_EXPANDED_MB": "4"})
