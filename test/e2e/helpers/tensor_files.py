"""Tensors in every type and layout, and writers for the files that no installed library writes."""

import argparse
import collections
import gzip
import io
import json
import pathlib
import pickle
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import torch

DTYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def random_bits(shape, dtype):
    """Any bit pattern, so NaNs, infinities and subnormal numbers too."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    size = int(np.prod(shape)) * dtype.itemsize
    return torch.randint(256, (size,), dtype=torch.uint8).view(dtype).reshape(shape)


def every_type_and_layout():
    tensors = {}
    for name, dtype in DTYPES.items():
        base = random_bits(torch.randint(3, 7, (4,)).tolist(), dtype)
        layouts = {
            "dense": base,
            "channels_last": base.contiguous(memory_format=torch.channels_last),
            "permuted": base.permute(torch.randperm(4).tolist()),
            "sliced": base[1:, ::2, 2, 1:],
            "expanded": base[0, :, :1, 0].expand(2, -1, 3),
            "overlapping": base.flatten().unfold(0, 4, 3),
            "scalar": base[1, 1, 1, 1],
            "empty": torch.empty(2, 0, 3, dtype=dtype),
            "fortran": random_bits((5, 3), dtype).T,
            # Large enough to be mapped.
            "large": random_bits((300_001 // dtype.itemsize,), dtype),
        }
        tensors |= {f"{name}.{layout}": tensor for layout, tensor in layouts.items()}
    return tensors


def bytes_of(tensor):
    dense = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.detach().reshape(-1))
    return dense.view(torch.uint8).numpy().tobytes()


def swapped(data, width):
    return np.frombuffer(data, np.uint8).reshape(-1, width)[:, ::-1].tobytes()


def assert_identical(actual, expected):
    """Two dicts have the same names, types, shapes and bits."""
    assert sorted(actual) == sorted(expected)
    for name, tensor in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (tensor.dtype, tensor.shape), name
        assert bytes_of(actual[name]) == bytes_of(tensor), name


def saved(content, **options):
    stream = io.BytesIO()
    torch.save(content, stream, **options)
    return stream.getvalue()


def entries_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as source:
        return {name: source.read(name) for name in source.namelist()}


def zipped(entries, compression=zipfile.ZIP_STORED, zip64=False):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in entries.items():
            with archive.open(name, "w", force_zip64=zip64) as entry:
                entry.write(content)
    return stream.getvalue()


def without_crcs(archive):
    """As PyTorch writes with CRCs switched off."""
    with zipfile.ZipFile(io.BytesIO(archive)) as source:
        crcs = {info.CRC for info in source.infolist()}
    for crc in crcs:
        archive = archive.replace(struct.pack("<I", crc), bytes(4))
    return archive


def tar_checkpoint(tensors):
    """The first format of torch.save. Each tensor reaches its storage through a view."""

    def dumps(value):
        return pickle.dumps(value, 2)

    storages, views, layouts = dumps(len(tensors)), [], dumps(len(tensors))
    for i, tensor in enumerate(tensors.values()):
        flat = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
        storage_class = getattr(torch, torch.storage._dtype_to_storage_type_map()[tensor.dtype])
        storages += dumps((3 * i, "cpu", storage_class)) + struct.pack("<q", len(flat) + 1)
        storages += bytes(tensor.itemsize) + bytes_of(flat)
        views.append((3 * i + 1, 3 * i, 1, len(flat)))
        layouts += dumps((3 * i + 2, 3 * i + 1, torch.FloatTensor))
        numbers = [tensor.dim(), *tensor.shape, *tensor.stride(), tensor.storage_offset()]
        layouts += struct.pack(f"<{len(numbers)}q", *numbers)

    keys = {id(tensor): str(3 * i + 2) for i, tensor in enumerate(tensors.values())}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            return keys.get(id(value))

    content = io.BytesIO()
    Pickler(content, 2).dump(collections.OrderedDict(tensors))
    members = {
        "storages": storages + dumps(views),
        "tensors": layouts,
        "pickle": content.getvalue(),
    }
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


FTZ_CODECS = {
    "Gzip": (lambda data: gzip.compress(data, 1, mtime=0), gzip.decompress),
    "Zlib": (zlib.compress, zlib.decompress),
    "Deflate": (lambda data: zlib.compress(data, wbits=-15), lambda d: zlib.decompress(d, -15)),
    "NoCompression": (bytes, bytes),
}


def ftz_of(data, index):
    return b"FASTTENSOR%20d" % (30 + len(data)) + data + json.dumps(index).encode()


def ftz_index(content):
    return json.loads(content[int(content[10:30]) :])


def write_ftz(tensors, algorithm, endian="Little", chunk_count=3):
    data, index = b"", {}
    for name, tensor in tensors.items():
        raw = swapped(bytes_of(tensor), tensor.itemsize) if endian == "Big" else bytes_of(tensor)
        row = max(1, tensor.shape[-1] if tensor.dim() else 1) * tensor.itemsize
        rows_per_chunk = max(1, len(raw) // row // chunk_count)
        chunks = []
        for start in range(0, len(raw) + 1, rows_per_chunk * row):
            part = raw[start : start + rows_per_chunk * row]
            stored = FTZ_CODECS[algorithm][0](part)
            chunks.append([start // row, 30 + len(data), len(stored), len(part)])
            data += stored
        index[name] = {
            "begin": 30,
            "name": name,
            "shape": list(tensor.shape),
            "strides": list(torch.empty(tensor.shape).stride()),
            "size": tensor.numel(),
            "dtype": DTYPE_NAMES[tensor.dtype],
            "compress_algo": algorithm,
            "endian": endian,
            "indices": chunks,
        }
    return ftz_of(data, index)


def write_ftz_struct(tensors, arrange):
    """As Hpt's Save writes: `arrange` puts the tensors' descriptions into the index."""
    content = write_ftz(tensors, "Zlib")
    index = ftz_index(content)
    for info in index.values():
        del info["name"]
        info |= {"compression_algo": info.pop("compress_algo"), "phantom": None}
    return ftz_of(content[30 : int(content[10:30])], arrange(**index))


def from_bytes(raw, dtype, shape):
    if not raw:
        return torch.empty(shape, dtype=dtype)
    return torch.frombuffer(bytearray(raw), dtype=dtype).reshape(shape)


def read_ftz(content):
    tensors = {}
    for name, info in ftz_index(content).items():
        decode = FTZ_CODECS[info["compress_algo"]][1]
        parts = [decode(content[at : at + size]) for _, at, size, _ in info["indices"]]
        assert [len(part) for part in parts] == [chunk[3] for chunk in info["indices"]]
        tensors[name] = from_bytes(b"".join(parts), DTYPES[info["dtype"]], info["shape"])
        assert info["shape"], "Hpt panics on an empty shape"
        if info.get("scalar"):
            tensors[name] = tensors[name].reshape(())
    return tensors


def safetensors_of(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


class Settings:
    """A user's class. Like those of configuration libraries, it points back to its owner."""

    def __init__(self, owner):
        self.owner = owner
        self.mean = torch.arange(3.0)


Pair = collections.namedtuple("Pair", "left right")


def training_checkpoint():
    """What a training script saves, and the tensors in it by their paths."""
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(4, 2)).sum().backward()
    optimizer.step()
    content = {
        "epoch": 7,
        "loss": 0.25,
        "note": "caf\xe9",
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "args": argparse.Namespace(lr=0.1, data=pathlib.PurePosixPath("data/train")),
        "seen": [{1, 2}, frozenset("a"), collections.Counter("abb"), b"\xff\0", bytearray(2)],
        "numbers": (-1, 70_000, -(2**40), 2**70, 1j, True, None, range(3)),
        "numpy": [np.float64(0.5), np.arange(3)],
        "torch": [torch.device("cuda:0"), torch.float16, torch.Size([1, 2])],
        "history": collections.defaultdict(list, losses=[torch.tensor(1.5)]),
        "pair": Pair(torch.ones(1), 2),
    }
    content["settings"] = Settings(content)
    tensors = {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.state.{index}.{name}": value for name, value in state.items()}
    tensors["history.losses.0"] = torch.tensor(1.5)
    tensors["pair.0"] = torch.ones(1)
    tensors["settings.mean"] = torch.arange(3.0)
    return content, tensors


def every_float8():
    """All the values of each kind that PyTorch has."""
    bits = torch.arange(256, dtype=torch.uint8).reshape(16, 16)
    names = [name for name in dir(torch) if name.startswith("float8_")]
    return {name: bits.clone().view(getattr(torch, name)) for name in names}


def unsupported_kinds():
    """Tensors that no storage holds, by a word that their description must have."""
    return {
        "sparse": torch.eye(3).to_sparse(),
        "complex64": torch.ones(2, dtype=torch.complex64),
        "uint16": torch.ones(2, dtype=torch.uint16),
        "meta": torch.empty(2, device="meta"),
        "negated": torch.ones(2)._neg_view(),
    }
