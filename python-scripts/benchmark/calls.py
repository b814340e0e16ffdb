"""Times a Python call of a tiny model, where the cost of the call is all that there is."""

import functools
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

import tcc

ROUNDS, CALLS = 20, 5000


def callers(folder: Path) -> dict[str, Callable[[], Any]]:
    """Each takes a NumPy array and returns a new one, on one thread."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU()).eval()
    example = torch.randn(1, 4)
    x, path = example.numpy(), folder / "tiny.onnx"
    torch.onnx.export(
        network, (example,), path, input_names=["x"], output_names=["y"], verbose=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    calls: dict[str, Callable[[], Any]] = {
        "tcc": functools.partial(tcc.compile(network, example, threads=1), x),
        "onnxruntime": functools.partial(session.run, ["y"], {"x": x}),
    }
    for call in calls.values():
        np.testing.assert_allclose(np.ravel(call()), network(example).detach()[0], atol=1e-6)
    return calls


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        calls = callers(Path(folder))
    rounds = [[timeit.timeit(call, number=CALLS) for call in calls.values()] for _ in range(ROUNDS)]
    ours, theirs = (1e6 * statistics.median(times) / CALLS for times in zip(*rounds, strict=True))
    print(
        f"tcc {ours:.2f} us, ONNX Runtime {theirs:.2f} us a call: {theirs / ours:.2f} times as fast"
    )


if __name__ == "__main__":
    main()
