"""Writes the runtime's seeds."""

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
from PIL import Image

import tensor_files as files

BASE = torch.arange(6.0).reshape(2, 3)
TENSORS = {"a": BASE, "view": BASE.T[1:], "b": torch.tensor([True]), "h": BASE.half()}
DENSE = {name: tensor.contiguous().clone() for name, tensor in TENSORS.items()}
FLOAT8 = {"e4m3": BASE.to(torch.float8_e4m3fn)[1:], "e8m0": BASE.to(torch.float8_e8m0fnu)}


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
        "float8": pickle_of(FLOAT8),
        "kinds": pickle_of(files.unsupported_kinds() | {"tagged": tagged}),
    }


def legacy():
    return {
        "stream": files.saved(TENSORS, _use_new_zipfile_serialization=False),
        "stream1": files.saved(BASE, _use_new_zipfile_serialization=False, pickle_protocol=1),
        "float8": files.saved(FLOAT8, _use_new_zipfile_serialization=False),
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
        "float8": {n: c for n, c in files.entries_of(files.saved(FLOAT8)).items() if "/data" in n},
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
        "float8": safetensors.torch.save(FLOAT8),
        "index": json.dumps({"metadata": [1.5e3, None, True], "weight_map": {"a": "b/c"}}).encode(),
    }


def ftz_files():
    two = {"a": BASE, "b": torch.tensor(True)}
    return {
        algorithm: files.write_ftz(two, algorithm, "Big" if algorithm == "Zlib" else "Little")
        for algorithm in files.FTZ_CODECS
    } | {
        "bare": files.write_ftz_struct({"a": BASE}, lambda a: a),
        "struct": files.write_ftz_struct(
            two, lambda a, b: {"layers": [{"w": a}, b | {"scalar": True}], "eps": 0.1, "n": [1]}
        ),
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


def images():
    picture = Image.fromarray(np.arange(9 * 10 * 3, dtype=np.uint8).reshape(9, 10, 3))
    turned = Image.Exif()
    turned[0x112] = 6

    def saved(mode, kind, **options):
        return written(lambda stream: picture.convert(mode).save(stream, kind, **options))

    return {
        "png_turned": saved("RGBA", "PNG", exif=turned, compress_level=0),
        "png_palette": saved("P", "PNG", bits=2, transparency=1),
        "png_deep": saved("I;16", "PNG"),
        "png_long_chunk": saved("L", "PNG")[:33] + b"\x7f\0\0\0eXIfMM\0*",
        "png_bits": saved("1", "PNG"),
        "jpeg_turned": saved("RGB", "JPEG", exif=turned, optimize=True),
        "jpeg_progressive": saved("L", "JPEG", progressive=True),
        "jpeg_cmyk": saved("CMYK", "JPEG", optimize=True),
    }


def labels():
    return {
        "pandas": b',file,label,note\n2,c/b.jpg,cat,"a ""b""\nc"\n0,1.png,dog,\n1,a\\b.jpg,cat,\n',
        "ids": b"Title;\r\nid;x;y\r\n1;2,5;3\r\n2;0;1\r\n3;1e3;-1\r\n",
        "spaces": b"# comment\n/x/in/1.png 0\na/b 1\n./c/b.jpg 2\n",
        "r": b'"file"\t"class"\n1\t1\t0\n2\ta/b\t0\n3\tc/b\t1\n',
        "list": b"[2, 0, 1]",
        "utf16": "cat\ndog\ncaf\xe9\n".encode("utf-16"),
        "latin1": b"kind\rcat\rdog\rcaf\xe9",
        "json_map": b'{"id2label": {"0": "a", "2": ["n1", "b"], "c": 1}}',
        "json_list": b'["a", "b", "c"]',
    }


def model_notes():
    """The least that holds a note: a header, one segment or section, and the note."""
    content = b'm\0{"inputs": [{"shape": [1, 2]}]}\0'.ljust(36, b"\0")
    note = struct.pack("<3I", 4, len(content), 1) + b"tcc\0" + content

    def elf(kind, segments, sections, table):
        fields = kind, 62, 1, 0, 64, 64, 0, 64, 56, segments, 64, sections, 0
        return b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<2HI3QI6H", *fields) + table + note

    an_object = elf(1, 0, 1, struct.pack("<2I4Q2I2Q", 0, 7, 2, 0, 128, len(note), 0, 0, 4, 0))

    def coff(start):
        section = struct.pack("<8s4I16x", b".tccnote", 0, 0, len(note), len(start) + 60)
        return start + struct.pack("<2H16x", 0x8664, 1) + section + note

    return {
        "dll": coff(b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + b"PE\0\0"),
        "coff": coff(b""),
        "wasm": b"\0asm\1\0\0\0\0" + bytes([9 + len(note), 8]) + b".tccnote" + note,
        "library": elf(3, 1, 0, struct.pack("<2I6Q", 4, 4, 120, 0, 0, len(note), len(note), 4)),
        "object": an_object,
        "archive": b"!<arch>\n%-48s%-10d`\n" % (b"model.o/", len(an_object)) + an_object,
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
        "image": images,
        "labels": labels,
        "model_note": model_notes,
    }.items():
        folder = Path(__file__).parent / "seeds" / target
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in make().items():
            (folder / name).write_bytes(content)
