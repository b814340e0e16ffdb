"""Makes one file with PyTorch, in a process of its own: prepare JOB NETWORK BATCH PATH."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from zoo import networks


def export(name: str, batch: int, path: Path) -> None:
    network, inputs = networks.build(name, batch)
    with torch.no_grad():
        np.savez(path.with_name("expected.npz"), network(*inputs).numpy())
    np.savez(path.with_name("inputs.npz"), *(tensor.numpy() for tensor in inputs))
    torch.export.save(torch.export.export(network, inputs), path)


def export_onnx(name: str, batch: int, path: Path) -> None:
    program = torch.export.load(path.with_name("model.pt2"))
    torch.onnx.export(program, program.example_inputs[0], path, external_data=False, verbose=False)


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
    jobs[sys.argv[1]](sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
