"""Writes the tensor file seeds: PYTHONPATH=test/e2e python test/fuzz/make_seeds.py"""

import io
import json
import pickle
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

import tensor_files as files

BASE = torch.arange(6.0).reshape(2, 3)
TENSORS = {"a": BASE, "view": BASE.T[1:], "b": torch.tensor([True]), "h": BASE.half()}
DENSE = {name: tensor.contiguous().clone() for name, tensor in TENSORS.items()}


def pickle_of(content, protocol=2):
    return files.entries_of(files.saved(content, pickle_protocol=protocol))["archive/data.pkl"]


def pickles():
    content, _ = files.training_checkpoint()
    del content["optimizer"], content["model"]
    tagged = torch.nn.Parameter(BASE)
    tagged.tag = 1
    return {
        **{f"protocol{number}": pickle_of(content, number) for number in (1, 2, 5)},
        "protocol0": pickle.dumps({"\u20ac": [1, 2.5, 2**70, (None, True)]}, 0),
        "python2": b"(S'a\\x41\\n'\np0\nU\x01bi__main__\nOld\n(cm\nC\nK\x01o\x82\x012\x86.",
        "module": pickle_of(torch.nn.Sequential(torch.nn.BatchNorm1d(2))),
        "kinds": pickle_of(files.unsupported_kinds() | {"tagged": tagged}),
    }


def legacy():
    return {
        "stream": files.saved(TENSORS, _use_new_zipfile_serialization=False),
        "stream1": files.saved(BASE, _use_new_zipfile_serialization=False, pickle_protocol=1),
        "tar": files.tar_checkpoint(TENSORS)[:3584],
    }


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def archives():
    layer = torch.nn.Linear(2, 1)
    program = torch.export.export(layer, (torch.ones(2),))
    exported = files.entries_of(written(lambda stream: torch.export.save(program, stream)))
    arrays = files.entries_of(written(lambda stream: np.savez(stream, a=BASE.T, b=np.int8(1))))
    checkpoint = {
        name: content
        for name, content in files.entries_of(files.saved(TENSORS)).items()
        if "data" in name and "/." not in name
    }
    contents = {
        "torch": checkpoint | {"archive/byteorder": b"big"},
        "torchscript": checkpoint | {"archive/constants.pkl": pickle_of((BASE,))},
        "pt2": {name: content for name, content in exported.items() if "/data/weights/" in name}
        | {"archive/archive_format": b"pt2", "archive/models/model.json": b"{}"},
        "pt2_flat": {
            "serialized_exported_program.json": b"{}",
            "serialized_state_dict.pt": files.without_crcs(files.zipped(checkpoint)),
        },
        "npz": arrays,
    }
    # Without CRCs, a mutation of an entry reaches that entry's parser.
    seeds = {name: files.without_crcs(files.zipped(content)) for name, content in contents.items()}
    seeds["deflated"] = files.zipped(checkpoint, zipfile.ZIP_DEFLATED, zip64=True)
    seeds["npz_deflated"] = files.without_crcs(files.zipped(arrays, zipfile.ZIP_DEFLATED))
    return seeds


def safetensors_files():
    foreign = {"u": torch.ones(1, dtype=torch.uint16)}
    return {
        "plain": safetensors.torch.save(DENSE | foreign, {"note": "\u20ac"}),
        "index": json.dumps({"metadata": [1.5e3, None, True], "weight_map": {"a": "b/c"}}).encode(),
    }


def ftz_files():
    two = {"a": BASE, "b": torch.tensor(True)}
    return {
        algorithm: files.write_ftz(two, algorithm, "Big" if algorithm == "Zlib" else "Little")
        for algorithm in files.FTZ_CODECS
    }


def arrays():
    def npy(array, version):
        return written(lambda stream: np.lib.format.write_array(stream, array, version))

    storage = b"TCCS" + struct.pack("<HHq2f", 1, 8, 2, 1.0, 2.0)
    return {
        "fortran": npy(BASE.T.numpy(), (1, 0)),
        "big_endian": npy(np.arange(3, dtype=">i8"), (2, 0)),
        "structured": npy(np.zeros(1, [("a", "f4")]), (3, 0)),
        "storage": storage + struct.pack("<I", zlib.crc32(storage)),
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    for target, make in {
        "pickle": pickles,
        "torch_legacy": legacy,
        "zip": archives,
        "safetensors": safetensors_files,
        "ftz": ftz_files,
        "array": arrays,
    }.items():
        folder = Path(__file__).parent / "seeds" / target
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in make().items():
            (folder / name).write_bytes(content)
