"""What tcc writes loads in PyTorch, safetensors and NumPy; and the commands for tensor files."""

import io
import json
import resource
import signal
import subprocess
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import runtime_library as api
import tensor_files as files
from harness import TCC, tcc, tcc_error
from tensor_files import assert_identical

READERS = {
    ".pt": lambda path: torch.load(path, weights_only=True),
    ".safetensors": safetensors.torch.load_file,
    ".npz": lambda path: {name: torch.from_numpy(array) for name, array in np.load(path).items()},
    ".ftz": lambda path: files.read_ftz(path.read_bytes()),
}


def as_stored(tensors, extension):
    widen = extension in (".npz", ".npy")
    return {n: t.float() if widen and t.dtype == torch.bfloat16 else t for n, t in tensors.items()}


@pytest.fixture
def convert(tmp_path):
    """Saves `content` with PyTorch, converts it, and returns the process."""

    def run(content, output, *flags, status=0):
        torch.save(content, tmp_path / "in.pt")
        return tcc("convert", tmp_path / "in.pt", "-o", tmp_path / output, *flags, status=status)

    return run


@pytest.mark.parametrize("extension", READERS)
def test_saver_output_loads_in_other_libraries(tmp_path, extension):
    tensors = files.every_type_and_layout() | {'caf\xe9 "\\/\n': torch.randn(700, 1000)}
    numbers = {name: i for i, name in enumerate(tensors)}

    def compression(name):
        return 0 if extension == ".safetensors" else (numbers[name] + 3) % 4, numbers[name] % 10

    path = tmp_path / f"out{extension}"
    api.save(path, tensors, compression)
    assert_identical(READERS[extension](path), as_stored(tensors, extension))
    assert_identical(api.load(path), as_stored(tensors, extension))


@pytest.mark.parametrize("extension", READERS)
def test_convert(convert, tmp_path, extension):
    tensors = files.every_type_and_layout()
    convert(tensors, f"out{extension}")
    assert_identical(
        READERS[extension](tmp_path / f"out{extension}"), as_stored(tensors, extension)
    )


def test_torch_maps_what_we_write_and_keeps_ties(convert, tmp_path):
    weight = torch.nn.Parameter(torch.randn(100))
    convert({"a": weight, "b": weight, "c": weight[1:].detach()}, "out.pth")
    loaded = torch.load(tmp_path / "out.pth", weights_only=True, mmap=True)
    assert_identical(loaded, {"a": weight, "b": weight, "c": weight[1:]})
    assert loaded["a"].data_ptr() == loaded["b"].data_ptr()
    assert loaded["c"].data_ptr() % 64 == 0
    assert loaded["a"].requires_grad and not loaded["c"].requires_grad


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [
        ((3, 4), [(0, 48), (3, 0)]),
        ((600, 1024), [(0, 255 * 4096), (255, 255 * 4096), (510, 90 * 4096)]),
        ((700_000,), [(0, 2_800_000), (1, 0)]),
    ],
)
def test_ftz_is_divided_as_hpt_does(convert, tmp_path, shape, chunks):
    tensor = torch.randint(9, shape).float()
    convert(tensor, "out.ftz", "--compress", "zlib:1")
    content = (tmp_path / "out.ftz").read_bytes()
    info = files.ftz_index(content)["tensor"]
    assert [(row, size) for row, _, _, size in info["indices"]] == chunks
    assert (info["compress_algo"], info["size"], info["begin"]) == ("Zlib", tensor.numel(), 30)
    assert_identical(files.read_ftz(content), {"tensor": tensor})


def test_output_depends_on_the_level_and_not_on_the_threads(tmp_path):
    torch.save(torch.randint(9, (900, 1000)).float(), tmp_path / "in.pt")

    def written(level, threads):
        flags = ["-o", tmp_path / "out.npz", "--compress", f"deflate:{level}"]
        tcc("convert", tmp_path / "in.pt", *flags, env={"TCC_NUM_THREADS": threads})
        return (tmp_path / "out.npz").read_bytes()

    fast = written(1, "1")
    assert zlib.crc32(fast) == zlib.crc32(written(1, "4"))
    assert len(written(4, "2")) < len(fast) < len(written(0, "2")) / 2


def test_more_entries_than_plain_zip_can_count(tmp_path):
    count = 66_000
    header = {
        f"t{i}": {"dtype": "U8", "shape": [], "data_offsets": [i, i + 1]} for i in range(count)
    }
    (tmp_path / "in").write_bytes(files.safetensors_of(header, bytes(count - 1) + b"\7"))
    tcc("convert", tmp_path / "in", "-o", tmp_path / "out.npz")
    with zipfile.ZipFile(tmp_path / "out.npz") as archive:
        assert np.load(io.BytesIO(archive.read(f"t{count - 1}.npy"))) == 7
    assert f"{count} tensors" in tcc("inspect", tmp_path / "out.npz").stdout


def test_key_picks_an_entry_or_a_tensor(convert, tmp_path):
    content, tensors = files.training_checkpoint()
    convert(content, "out.safetensors", "--key", "model")
    assert_identical(READERS[".safetensors"](tmp_path / "out.safetensors"), content["model"])
    convert(content, "out.npy", "--key", "model.0.weight")
    assert np.array_equal(np.load(tmp_path / "out.npy"), tensors["model.0.weight"])
    assert "under 'model', 'optimizer'" in convert(content, "x.pt", "--key", "net", status=1).stderr
    assert "choose it with --key" in convert(content, "x.npy", status=1).stderr


def test_a_float_type_spares_integers_among_floats(convert, tmp_path):
    weight, ids = torch.randn(5), torch.arange(1000, 1005)

    def cast(content, *flags):
        message = convert(content, "out.pt", "--dtype", *flags).stderr
        return torch.load(tmp_path / "out.pt"), message

    loaded, message = cast({"w": weight, "ids": ids}, "bf16")
    assert_identical(loaded, {"w": weight.bfloat16(), "ids": ids})
    assert "--cast-all" in message
    everything = cast({"w": weight, "ids": ids}, "float16", "--cast-all")[0]
    assert_identical(everything, {"w": weight.half(), "ids": ids.half()})
    assert_identical(cast(ids, "f64")[0], {"tensor": ids.double()})
    assert_identical(cast(weight, "i8")[0], {"tensor": weight.char()})


def test_numpy_gets_bf16_as_rounded_floats(convert, tmp_path):
    tensor = torch.randn(5)
    assert "NumPy has no bf16" in convert(tensor, "out.npy", "--dtype", "bf16").stderr
    assert np.array_equal(np.load(tmp_path / "out.npy"), tensor.bfloat16().float())


def test_convert_leaves_out_a_tensor_only_when_asked(convert, tmp_path):
    content = {"adjacency": torch.eye(2).to_sparse(), "w": torch.ones(2), "mean": np.ones(3)}
    message = convert(content, "out.pt", status=1).stderr
    assert "'adjacency' is sparse" in message and "--skip-unsupported" in message
    assert not (tmp_path / "out.pt").exists()
    message = convert(content, "out.pt", "--skip-unsupported").stderr
    assert "'adjacency' is sparse" in message and "'mean'" in message
    assert list(torch.load(tmp_path / "out.pt")) == ["w"]
    assert "is sparse" in convert(content, "out.pt", "--key", "adjacency", status=1).stderr


@pytest.mark.parametrize("extension", READERS)
def test_float8_is_kept_where_the_format_has_it_and_cast_on_request(convert, tmp_path, extension):
    tensors = {name: tensor[1:7].T for name, tensor in files.every_float8().items()}
    output = "out" + extension
    kept = {".pt": set(tensors), ".safetensors": set(tensors) - {"float8_e5m3fnu"}}.get(extension)
    warning = convert(tensors, output).stderr
    expected = {n: t if n in (kept or ()) else t.bfloat16() for n, t in tensors.items()}
    assert_identical(READERS[extension](tmp_path / output), as_stored(expected, extension))
    assert ("float8" in warning) == (extension != ".pt")
    assert not convert(tensors, output, "--dtype", "f32").stderr
    expected = {name: tensor.float() for name, tensor in tensors.items()}
    assert_identical(READERS[extension](tmp_path / output), expected)


def test_a_compressed_torch_file_comes_with_a_warning(convert):
    assert "mmap=True" in convert(torch.ones(9), "out.pt", "--compress", "deflate").stderr
    assert not convert(torch.ones(9), "out.npz", "--compress", "deflate").stderr
    assert not convert(torch.ones(9), "out.pt", "--compress", "none").stderr


def test_converting_in_place_loses_nothing(convert, tmp_path):
    weight = torch.randn(100_000)
    convert({"w": weight}, "in.pt", "--dtype", "f16")
    assert_identical(torch.load(tmp_path / "in.pt"), {"w": weight.half()})
    assert "would lose" in convert({"w": weight, "epoch": 3}, "in.pt", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "out.txt"], "extension"),
        (["-o", "out.pt", "--dtype", "f8"], "the type 'f8' is unknown"),
        (["-o", "out.ftz", "--compress", "lzma"], "use gzip, zlib, deflate or none"),
        (["-o", "out.ftz", "--compress", "gzip:10"], "0 to 9"),
        (["-o", "out.safetensors", "--compress", "gzip"], "no compression"),
    ],
)
def test_bad_usage(tmp_path, flags, cause):
    assert cause in tcc_error("convert", "in.pt", *flags, status=2, cwd=tmp_path)


def test_inspect(tmp_path):
    weight = torch.ones(2, 3)
    hostile = "\x1b[2J\u202e"
    torch.save({"net": {"w": weight, hostile: weight.T[1]}, "epoch": 3}, tmp_path / "in.pt")
    lines = [line.split() for line in tcc("inspect", tmp_path / "in.pt").stdout.splitlines()]
    assert ["net.w", "f32", "2x3", "24", "B"] in lines
    assert ["net.\\x1b[2J\\u202e", "f32", "2", "8", "B"] in lines
    assert ["epoch", "3"] in lines
    listing = json.loads(tcc("inspect", tmp_path / "in.pt", "--json", "--key", "net").stdout)
    assert listing["format"] == "torch-zip"
    assert listing["tensors"][1] == {
        "name": hostile,
        "dtype": "f32",
        "shape": [2],
        "strides": [3],
        "offset": 1,
        "storage": listing["tensors"][0]["storage"],
        "bytes": 8,
        "requires_grad": False,
    }


@pytest.fixture
def overwrite(tmp_path):
    """The arguments of a long conversion over an old file, which must stay as it is."""
    torch.save(torch.randn(4000, 2000), tmp_path / "in.pt")
    (tmp_path / "out.ftz").write_text("old")
    yield ["convert", tmp_path / "in.pt", "-o", tmp_path / "out.ftz", "--compress", "gzip"]
    assert (tmp_path / "out.ftz").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.pt", "out.ftz"]


def test_a_killed_save_leaves_the_old_file(overwrite):
    def bytes_written(process):
        return int(Path(f"/proc/{process.pid}/io").read_text().split()[3])

    with subprocess.Popen([TCC, *overwrite]) as process:
        while bytes_written(process) < 1 << 20:
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def test_a_save_without_room_leaves_the_old_file(overwrite):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    assert "out.ftz: cannot write" in tcc_error(*overwrite, preexec_fn=limit)
