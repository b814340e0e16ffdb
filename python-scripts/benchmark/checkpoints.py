"""Measures the memory and time that tensor files take. It needs about 10 GB of free disk."""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import torchvision

BUILD = Path(os.environ.get("TCC_BUILD", Path(__file__).resolve().parents[2] / "build"))
MIB = 1 << 20

# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCHER = """
import json, os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
seconds = time.perf_counter() - start
print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]))
sys.exit(status != 0)
"""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.peak_mib:5.0f} MiB {self.seconds:7.2f} s {self.cpu_seconds:7.2f} s CPU"


def tcc(*arguments: str | Path) -> Cost:
    command = [sys.executable, "-S", "-c", LAUNCHER, BUILD / "bin" / "tcc", *arguments]
    return Cost(*json.loads(subprocess.check_output([str(word) for word in command])))


def memory(folder: Path) -> None:
    print("Peak memory for a 2 GiB checkpoint whose largest tensor has 256 MiB")
    tensors = {f"layer{i}": torch.randint(4, (4096, 4096)).float() for i in range(28)}
    tensors["embedding"] = torch.randint(4, (64 * MIB,)).float()
    source, legacy = folder / "in.pt", folder / "legacy.pt"
    torch.save(tensors, source)
    torch.save(tensors, legacy, _use_new_zipfile_serialization=False)
    del tensors

    def show(label: str, *arguments: str | Path) -> None:
        print(f"  {label:<44}{tcc(*arguments)}")

    show("tcc --version", "--version")
    for path in (source, legacy):
        show(f"inspect {path.name}", "inspect", path)
    show("convert legacy.pt to .pt", "convert", legacy, "-o", source)
    legacy.unlink()
    for name, *flags in (
        ["out.safetensors"],
        ["out.npz", "--dtype", "f16"],
        ["out.ftz", "--compress", "gzip:1"],
    ):
        output = folder / name
        show(" ".join(["convert in.pt to", name, *flags]), "convert", source, "-o", output, *flags)
        show(f"inspect {name}", "inspect", output)
        show(f"convert {name} to .pt", "convert", output, "-o", folder / "back.pt")
        output.unlink()


def read_with_tcc(api: ctypes.CDLL, path: Path) -> int:
    """Holds every tensor at once, as torch.load does, and returns the sum of their 32-bit words."""
    checkpoint, tensors, total = ctypes.c_void_p(), [], 0
    assert api.tcc_checkpoint_open(bytes(path), ctypes.byref(checkpoint)) == 0
    for index in range(api.tcc_checkpoint_count(checkpoint)):
        tensor = ctypes.c_void_p()
        status = api.tcc_checkpoint_read_at(checkpoint, ctypes.c_int64(index), ctypes.byref(tensor))
        assert status == 0
        tensors.append(tensor)
        size = api.tcc_tensor_size(tensor) * api.tcc_dtype_size(api.tcc_tensor_dtype(tensor))
        total += sum_of_words(api.tcc_tensor_data(tensor), size)
    for tensor in tensors:
        api.tcc_tensor_release(tensor)
    api.tcc_checkpoint_close(checkpoint)
    return total


def sum_of_words(address: int, size: int) -> int:
    """Touches every byte, so that a mapped file is really read."""
    memory = (ctypes.c_char * size).from_address(address)
    return int(np.frombuffer(memoryview(memory), np.uint32).sum(dtype=np.uint32))


def reading(folder: Path) -> None:
    print("Reading and summing all of resnet50 from the page cache (median of 21, in turns)")
    path = folder / "resnet50.pt"
    torch.save(torchvision.models.resnet50().state_dict(), path)
    api = ctypes.CDLL(str(BUILD / "lib" / "libtcc_runtime.so"))
    api.tcc_tensor_data.restype = ctypes.c_void_p

    def read_with_torch(mmap: bool) -> int:
        tensors = torch.load(path, weights_only=True, mmap=mmap).values()
        return sum(sum_of_words(tensor.data_ptr(), tensor.nbytes) for tensor in tensors)

    readers: dict[str, Callable[[], int]] = {
        "tcc": lambda: read_with_tcc(api, path),
        "torch.load": lambda: read_with_torch(False),
        "torch.load(mmap=True)": lambda: read_with_torch(True),
    }
    assert len({read() for read in readers.values()}) == 1
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in readers}
    for _ in range(21):
        for name, read in readers.items():
            wall, cpu = time.perf_counter(), time.process_time()
            read()
            samples[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    for name, pairs in samples.items():
        wall, cpu = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
        print(f"  {name:<24}{wall:7.1f} ms {cpu:7.1f} ms CPU")


def scaling(folder: Path) -> None:
    print("CPU time for 10,000 and 100,000 small tensors (least of 3, less the start of tcc)")

    def least(*arguments: str | Path) -> float:
        return min(tcc(*arguments).cpu_seconds for _ in range(3))

    start = least("--version")
    counts = (10_000, 100_000)
    for count in counts:
        torch.save({f"layer{i}.w": torch.rand(16) for i in range(count)}, folder / f"{count}.pt")
    for source, target in (
        ("pt", "safetensors"),
        ("safetensors", "npz"),
        ("npz", "ftz"),
        ("ftz", "pth"),
    ):
        few, many = (
            least("convert", folder / f"{count}.{source}", "-o", folder / f"{count}.{target}")
            - start
            for count in counts
        )
        print(f"  {f'.{source} to .{target}':<24}{few:6.3f} s {many:6.3f} s  x{many / few:.1f}")


def large(folder: Path) -> None:
    print("A 4.1 GiB tensor, and one after it, from torch.save through each format and back")
    tensors = {
        "large": torch.arange(4200 * MIB // 8).view(torch.uint8),
        "after": torch.arange(5.0),
    }
    readers: dict[str, Callable[[Path], dict[str, torch.Tensor]]] = {
        ".safetensors": safetensors.torch.load_file,
        ".npz": lambda path: {name: torch.from_numpy(a) for name, a in np.load(path).items()},
        ".pt": lambda path: torch.load(path, weights_only=True, mmap=True),
    }
    source = folder / "in.pt"
    torch.save(tensors, source)
    for extension in (".safetensors", ".npz", ".ftz", ".pt"):
        target = folder / f"out{extension}"
        cost = tcc("convert", source, "-o", target)
        source.unlink()
        source = target
        verdict = "checked in the next step"
        if extension in readers:
            loaded = readers[extension](target)
            assert all(torch.equal(loaded[name], tensor) for name, tensor in tensors.items())
            verdict = "equal in its own library"
            del loaded
        print(f"  to {extension:<14}{cost}  {verdict}")


def main() -> None:
    parts = {part.__name__: part for part in (memory, reading, scaling, large)}
    parser = argparse.ArgumentParser("tools/dev bench-checkpoints", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="default: every part")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for name in parser.parse_args().only or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
