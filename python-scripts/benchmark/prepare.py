"""Makes one file with PyTorch, in a process of its own: prepare JOB NETWORK BATCH PATH."""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from zoo import networks
from zoo.quantize import quantize_onnx

CALIBRATION_BATCHES = 8


def export(name: str, batch: int, path: Path) -> None:
    network, inputs = networks.build(name, batch)
    with torch.no_grad():
        np.savez(path.with_name("expected.npz"), network(*inputs).numpy())
    np.savez(path.with_name("inputs.npz"), *(tensor.numpy() for tensor in inputs))
    torch.export.save(torch.export.export(network, inputs), path)


def export_open(name: str, batch: int, path: Path) -> None:
    """With every extent open but the batch and an image's channels."""
    network, inputs = networks.build(name, batch)
    shapes = [dict.fromkeys(open_axes(x), torch.export.Dim.DYNAMIC) for x in inputs]
    torch.export.save(torch.export.export(network, inputs, dynamic_shapes=shapes), path)


def open_axes(x: torch.Tensor) -> range:
    return range(1 if x.ndim == 2 else 2, x.ndim)


def draw_sample(name: str, batch: int, path: Path) -> None:
    """Inputs of the size after the @, and what the open export in the folder above gives."""
    program, size = torch.export.load(path.parent.with_name("model.pt2")), name.partition("@")[2]
    torch.manual_seed(0)
    inputs = []
    for x in program.example_inputs[0]:
        for axis in open_axes(x):
            x = x.index_select(axis, torch.arange(int(size)) % x.shape[axis])
        inputs.append(torch.randn_like(x) if x.is_floating_point() else x)
    with torch.no_grad():
        np.savez(path.with_name("expected.npz"), program.module()(*inputs).numpy())
    np.savez(path, *(tensor.numpy() for tensor in inputs))


def export_onnx(name: str, batch: int, path: Path) -> None:
    program = torch.export.load(path.with_name("model.pt2"))
    torch.onnx.export(program, program.example_inputs[0], path, external_data=False, verbose=False)


def draw_calibration(name: str, batch: int, path: Path) -> None:
    """Other samples like the timed ones: noise, or the same tokens in another order."""
    random = np.random.default_rng(0)

    def another(array: NDArray[Any]) -> NDArray[Any]:
        if array.dtype.kind == "f":
            return random.standard_normal(array.shape, array.dtype)
        return random.permuted(array, axis=-1)

    inputs = np.load(path.with_name("inputs.npz")).values()
    batches = range(CALIBRATION_BATCHES)
    np.savez(path, *(np.concatenate([another(array) for _ in batches]) for array in inputs))


def quantize(name: str, batch: int, path: Path) -> None:
    arrays = np.load(path.with_name("calibration.npz")).values()
    batches = zip(*(np.split(array, CALIBRATION_BATCHES) for array in arrays), strict=True)
    quantize_onnx(path.with_name("model.onnx"), path, batches)


def compile_inductor(name: str, batch: int, path: Path) -> None:
    """Prints the seconds that compiling took, without those of starting PyTorch."""
    import torch._inductor

    program = torch.export.load(path.with_name("model.pt2"))
    with tempfile.TemporaryDirectory() as empty_cache, torch.no_grad():
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = empty_cache
        start = time.perf_counter()
        torch._inductor.aoti_compile_and_package(
            program,
            package_path=str(path),
            inductor_configs={"freezing": True, "cpp.dynamic_threads": True},
        )
        print(time.perf_counter() - start)


if __name__ == "__main__":
    jobs = {"pt2": export, "onnx": export_onnx, "inductor": compile_inductor}
    jobs |= {"calibration": draw_calibration, "quantize": quantize}
    jobs |= {"open": export_open, "sample": draw_sample}
    jobs[sys.argv[1]](sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
