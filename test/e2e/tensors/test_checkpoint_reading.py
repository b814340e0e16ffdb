"""What PyTorch, safetensors and NumPy save, tcc reads bit for bit."""

import json
import struct
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.export.pt2_archive._package import package_pt2
from torch.jit._trace import trace

import tensor_files as files
from harness import export, shared_path, tcc, tcc_error
from runtime_library import load
from scripting import script
from tensor_files import assert_identical

LEGACY = {"_use_new_zipfile_serialization": False}


@pytest.fixture
def read(tmp_path):
    """Reads a file's bytes under a name that gives no hint of the format."""

    def read_bytes(content):
        path = tmp_path / "file"
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        return load(path)

    return read_bytes


@pytest.fixture
def tensors():
    return files.every_type_and_layout()


def listing(path, *flags):
    return json.loads(tcc("inspect", path, "--json", *flags).stdout)


def test_gopickle_files():
    paths = sorted(shared_path("data/gopickle").glob("*.pt"))
    assert len(paths) == 100
    for path in paths:
        dtype = getattr(torch, path.name.split("_")[1])
        values = {torch.uint8: [1, 10, 100, 255], torch.bool: [True, False, True, False]}.get(
            dtype, [1.2, -3.4, 5.6, -7.8] if dtype.is_floating_point else [1, -2, 3, -4]
        )
        assert_identical(load(path), {"tensor": torch.tensor(values, dtype=dtype)})


@pytest.mark.parametrize("protocol", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("options", [{}, LEGACY], ids=["zip", "legacy"])
def test_torch_save(read, tensors, protocol, options):
    loaded = read(files.saved(tensors, pickle_protocol=protocol, **options))
    assert_identical(loaded, tensors)
    assert list(loaded) == list(tensors)
    assert loaded["f32.channels_last"].stride() == tensors["f32.channels_last"].stride()
    loaded["i64.dense"][1, 1, 1, 1] = 5
    assert loaded["i64.scalar"] == 5


REPACKINGS = {
    "deflated": lambda entries: files.zipped(entries, zipfile.ZIP_DEFLATED),
    "bzip2": lambda entries: files.zipped(entries, zipfile.ZIP_BZIP2),
    "zip64": lambda entries: files.zipped(entries, zip64=True),
    "in_a_folder": lambda entries: files.zipped(
        {"__MACOSX/._x": b"", "a/": b""} | {f"a/{name}": data for name, data in entries.items()}
    ),
    "without_byteorder": lambda entries: files.zipped(
        {name: data for name, data in entries.items() if "byteorder" not in name}
    ),
    "from_a_gpu": lambda entries: files.zipped(
        entries
        | {
            "archive/data.pkl": entries["archive/data.pkl"].replace(
                b"\3\0\0\0cpu", b"\6\0\0\0cuda:0"
            )
        }
    ),
}


@pytest.mark.parametrize("repacking", REPACKINGS)
def test_repacked_zip(read, tensors, repacking):
    assert_identical(read(REPACKINGS[repacking](files.entries_of(files.saved(tensors)))), tensors)


def test_zip_saved_without_crcs(read, tensors):
    torch.serialization.set_crc32_options(False)
    try:
        content = files.saved(tensors)
    finally:
        torch.serialization.set_crc32_options(True)
    assert_identical(read(content), tensors)


def test_big_endian_zip(read, tmp_path):
    tensors = {name: files.random_bits((3, 50_000), dtype) for name, dtype in files.DTYPES.items()}
    entries = files.entries_of(files.saved(tensors)) | {"archive/byteorder": b"big"}
    for key, tensor in enumerate(tensors.values()):
        entries[f"archive/data/{key}"] = files.swapped(files.bytes_of(tensor), tensor.itemsize)
    assert_identical(read(files.zipped(entries)), tensors)
    assert_identical(torch.load(tmp_path / "file"), tensors)


def test_tar(read, tensors, tmp_path):
    tensors = {name: tensor for name, tensor in tensors.items() if "scalar" not in name}
    assert_identical(read(files.tar_checkpoint(tensors)), tensors)
    assert_identical(torch.load(tmp_path / "file", weights_only=False), tensors)


@pytest.mark.parametrize("protocol", [1, 2, 4, 5])
def test_training_checkpoint(read, tmp_path, protocol):
    content, tensors = files.training_checkpoint()
    assert_identical(read(files.saved(content, pickle_protocol=protocol)), tensors)
    values = listing(tmp_path / "file")["other_values"]
    assert (values["epoch"], values["loss"], values["note"]) == ("7", "0.25", "'caf\xe9'")
    assert values["args"] == "<argparse.Namespace object>"
    assert values["numbers"].startswith("(-1, 70000, -1099511627776, ")


class Tagged(torch.Tensor):
    pass


def test_parameters_and_subclasses(read):
    with_state = torch.nn.Parameter(torch.randn(2), requires_grad=False)
    with_state.note = "frozen"
    tensors = {
        "parameter": torch.nn.Parameter(torch.randn(2)),
        "with_state": with_state,
        "subclass": torch.randn(2).as_subclass(Tagged),
        "buffer": torch.nn.Buffer(torch.randn(2).bfloat16()),
    }
    loaded = read(files.saved(tensors))
    assert_identical(loaded, tensors)
    assert [tensor.requires_grad for tensor in loaded.values()] == [True, False, False, False]


def network():
    shared = torch.nn.Linear(4, 4)
    model = torch.nn.Sequential(shared, torch.nn.BatchNorm1d(4), shared).eval()
    model.register_buffer("transient", torch.ones(1), persistent=False)
    return model


@pytest.mark.parametrize("options", [{}, LEGACY], ids=["zip", "legacy"])
def test_whole_module_has_the_names_of_its_state_dict(read, options):
    model = network()
    assert_identical(read(files.saved(model, **options)), model.state_dict())


def test_colliding_paths_lose_no_tensor(read):
    a, b, c = torch.randn(3, 2)
    loaded = read(files.saved({"x.1": a, "x": {1: b, "1": c}}))
    assert_identical(loaded, {"x.1": a, "x.1#2": b, "x.1#3": c})


def test_shared_containers_appear_under_each_name(read):
    part = {"w": torch.randn(2)}
    assert list(read(files.saved([part, (part,)]))) == ["0.w", "1.0.w"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_a_pickle_runs(read, tmp_path):
    assert list(read(files.saved({"trap": Trap(tmp_path / "ran"), "w": torch.ones(1)}))) == ["w"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("options", [{}, LEGACY], ids=["zip", "legacy"])
def test_unsupported_kinds_are_named_and_hide_nothing(read, tmp_path, options):
    kinds = files.unsupported_kinds() | {"sparse ": torch.eye(2).to_sparse_csr()}
    good = {"good": torch.randn(3)}
    assert_identical(read(files.saved(kinds | good, **options)), good)
    described = {entry["name"]: entry for entry in listing(tmp_path / "file")["tensors"]}
    for kind, tensor in kinds.items():
        assert kind.strip() in described[kind]["unsupported"]
        assert described[kind]["shape"] == list(tensor.shape)


def dense(tensors):
    return {
        name: tensor.clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


def test_safetensors(read, tensors):
    foreign = {"uint16": torch.ones(3, dtype=torch.uint16)}
    assert_identical(read(safetensors.torch.save(dense(tensors) | foreign)), tensors)


def save_scripted(tensors, path):
    script(holding(tensors)).save(str(path))


def holding(tensors):
    module = torch.nn.Identity()
    for name, tensor in tensors.items():
        module.register_buffer(name, tensor)
    return module


FLOAT8_WRITERS = {
    "zip": torch.save,
    "legacy": lambda tensors, path: torch.save(tensors, path, **LEGACY),
    "safetensors": lambda tensors, path: safetensors.torch.save_file(dense(tensors), path),
    "pt2": lambda tensors, path: export(holding(tensors), [torch.ones(1)], path),
    "torchscript": save_scripted,
}


@pytest.mark.parametrize("form", FLOAT8_WRITERS)
def test_float8_is_read_as_bf16_with_the_same_values(tmp_path, form):
    tensors = files.every_float8()
    if form in ("safetensors", "pt2"):
        del tensors["float8_e5m3fnu"]
    tensors["view"] = tensors["float8_e4m3fn"][3:, ::2].T
    FLOAT8_WRITERS[form](tensors, path := tmp_path / "file.pt2")
    loaded = load(path)
    assert {tensor.dtype for tensor in loaded.values()} == {torch.bfloat16}
    for name, tensor in tensors.items():
        expected, known = tensor.float(), ~tensor.float().isnan()
        assert torch.equal(~loaded[name].isnan(), known), name
        assert_identical({name: loaded[name].float()[known]}, {name: expected[known]})
    described = {entry["name"]: entry for entry in listing(path, "--verify")["tensors"]}
    assert (described["view"]["dtype"], described["view"]["bytes"]) == ("float8_e4m3fn", 13 * 8)


def test_a_graph_never_takes_a_float8_weight_for_bf16(tmp_path):
    class Rounding(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("weight", torch.ones(2).to(torch.float8_e5m2))

        def forward(self, x):
            return x.type_as(self.weight).float()

    script(Rounding()).save(str(tmp_path / "scripted.pt"))
    for model in (
        tmp_path / "scripted.pt",
        export(Rounding(), [torch.ones(2)], tmp_path / "m.pt2"),
    ):
        message = tcc_error("compile", model, "--input-shape=2", "-o", tmp_path / "m.so")
        assert "float8_e5m2" in message


def test_no_program_of_a_pt2_loses_its_weights(tmp_path):
    layers = {"model": torch.nn.Linear(2, 1), "decode": torch.nn.Linear(2, 3)}
    programs = {name: torch.export.export(one, (torch.ones(2),)) for name, one in layers.items()}
    package_pt2(str(tmp_path / "two.pt2"), exported_programs=programs)
    expected = layers["model"].state_dict() | layers["decode"].state_dict(prefix="decode.")
    assert_identical(load(tmp_path / "two.pt2"), expected)


def test_unaligned_safetensors(read):
    header = {
        "a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]},
        "b": {"dtype": "F64", "shape": [], "data_offsets": [1, 9]},
    }
    assert read(files.safetensors_of(header, b"\7" + struct.pack("<d", 2.5)))["b"] == 2.5


@pytest.mark.parametrize("write", [safetensors.torch.save_file, torch.save])
def test_shards(tensors, tmp_path, write):
    places = {name: f"shard{i % 3}" for i, name in enumerate(tensors)}
    for shard in set(places.values()):
        # As in a Hugging Face cache, where each file is a link.
        write(
            dense({n: t for n, t in tensors.items() if places[n] == shard}), tmp_path / f"_{shard}"
        )
        (tmp_path / shard).symlink_to(f"_{shard}")
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {"total_size": 1}, "weight_map": places}, indent=2))
    assert_identical(load(index), tensors)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz(tensors, tmp_path, write, order):
    tensors = {name: tensor for name, tensor in tensors.items() if "bf16" not in name}
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    if order == ">":
        arrays = {n: a.copy("K").byteswap().view(a.dtype.newbyteorder()) for n, a in arrays.items()}
    foreign = {"text": np.array("a"), "objects": np.array([{}]), "records": np.zeros(1, "f4,i4")}
    write(tmp_path / "a.npz", **arrays, **foreign)
    assert_identical(load(tmp_path / "a.npz"), tensors)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_in_fortran_order(tmp_path, version):
    tensor = torch.randn(2, 3, 4)
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(tensor.numpy()), version)
    assert_identical(load(tmp_path / "a.npy"), {"tensor": tensor})


@pytest.mark.parametrize("endian", ["Little", "Big", "Native"])
@pytest.mark.parametrize("algorithm", files.FTZ_CODECS)
def test_ftz(read, tensors, algorithm, endian):
    assert_identical(read(files.write_ftz(tensors, algorithm, endian)), tensors)


def test_ftz_of_a_tensor_and_of_a_struct(read, tmp_path):
    a, b = torch.randn(3, 5), torch.arange(4)
    assert_identical(read(files.write_ftz_struct({"a": a}, lambda a: a)), {"tensor": a})
    content = files.write_ftz_struct(
        {"a": a, "b": b},
        lambda a, b: {"layers": [{"shape": a, "bias": None}], "indices": b, "eps": 0.5},
    )
    assert_identical(read(content), {"layers.0.shape": a, "indices": b})
    assert listing(tmp_path / "file")["other_values"] == {"eps": "0.5"}


def test_files_that_hpt_wrote():
    folder, weight = shared_path("data/hpt"), torch.arange(15.0).reshape(3, 5)
    assert_identical(load(folder / "tensor.ftz"), {"tensor": weight})
    assert_identical(load(folder / "struct.ftz"), {"weight": weight, "bias": torch.arange(3.0)})


class Views(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.net = network()
        self.register_buffer("column", torch.randn(4, 4).bfloat16().T[1], persistent=False)
        self.plain = torch.randn(4)

    def forward(self, x):
        return self.net(x) + self.column + self.plain


def test_weights_of_a_pt2_in_each_layout(read, tmp_path):
    model = Views().eval()
    path = export(model, (torch.randn(2, 4),), tmp_path / "model.pt2")
    program = torch.export.load(path)
    expected = program.state_dict | program.constants
    assert {"plain", "column", "net.2.weight"} <= set(expected)
    assert_identical(load(path), expected)

    weights, constants = files.saved(program.state_dict), files.saved(program.constants)
    pytorch_2_8 = {
        "m/archive_format": b"pt2",
        "m/models/model.json": b"{}",
        "m/data/weights/model.pt": weights,
        "m/data/constants/model.pt": constants,
    }
    flat = {
        "serialized_exported_program.json": b"{}",
        "serialized_state_dict.pt": weights,
        "serialized_constants.pt": constants,
    }
    assert_identical(read(files.zipped(pytorch_2_8)), expected)
    assert_identical(read(files.zipped(flat, zipfile.ZIP_DEFLATED)), expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_weights_of_torchscript(tmp_path):
    module = trace(network(), torch.randn(2, 4))
    module.save(tmp_path / "model.pt")
    assert_identical(load(tmp_path / "model.pt"), module.state_dict())
