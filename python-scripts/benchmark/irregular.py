"""Times the ops that follow their data beside a peer, at a usual size and at ten times that."""

import ctypes
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

import tcc
from benchmark.artifacts import TCC, run_measured
from benchmark.races.turns import seconds_of
from benchmark.report import cell, table
from benchmark.worker import load_onnxruntime

ROUNDS = 15


class Function(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.function(*inputs)


@dataclass
class Case:
    model: nn.Module
    inputs: tuple[torch.Tensor, ...]
    # Otherwise PyTorch is the peer.
    in_onnx_runtime: bool = False
    trains: bool = False


def _top(count: int, length: int) -> Case:
    return Case(Function(lambda x: x.topk(count)), (torch.randn(1, length),), in_onnx_runtime=True)


def _unpool(scale: int) -> Case:
    pooled = F.max_pool2d(torch.randn(1, 16, 320 * scale, 320), 2, return_indices=True)
    return Case(Function(lambda x, places: F.max_unpool2d(x, places, 2)), pooled)


def _write_rows(x: torch.Tensor) -> torch.Tensor:
    y = torch.zeros_like(x)
    for i in range(len(x)):
        y[i] = x[i] * 2
    return y


# Each takes the factor on its size.
CASES: dict[str, Callable[[int], Case]] = {
    "top 300 of 8,400": lambda n: _top(300 * n, 8400 * n),
    "top 100 of 100,000": lambda n: _top(100 * n, 100_000 * n),
    "sort 50,000": lambda n: Case(Function(torch.sort), (torch.randn(50_000 * n),)),
    "index_add, 40,000 rows into 10,000": lambda n: Case(
        Function(lambda x, at, rows: x.index_add(0, at, rows)),
        (
            torch.randn(10_000 * n, 32),
            torch.randint(10_000 * n, (40_000 * n,)),
            torch.randn(40_000 * n, 32),
        ),
    ),
    "embedding of 30,000 words, and its gradient": lambda n: Case(
        nn.Embedding(30_000 * n, 128), (torch.randint(30_000 * n, (32, 64 * n)),), trains=True
    ),
    "max_unpool2d at 320x320": _unpool,
    "searchsorted, 50,000 in 50,000": lambda n: Case(
        Function(torch.searchsorted),
        (torch.randn(50_000 * n).sort().values, torch.randn(50_000 * n)),
    ),
    "writing 256 rows of 8,192": lambda n: Case(
        Function(_write_rows), (torch.randn(256 * n, 8192),)
    ),
    "100 inputs and outputs": lambda n: Case(
        Function(lambda *xs: [x + 1 for x in xs]), tuple(torch.randn(4) for _ in range(100 * n))
    ),
    "FFT of 65,536": lambda n: Case(
        Function(lambda x: torch.view_as_real(torch.fft.rfft(x))), (torch.randn(65_536 * n),)
    ),
}


def _runners(case: Case, path: Path) -> tuple[Callable[[], Any], Callable[[], Any]]:
    arrays = [x.numpy() for x in case.inputs]
    if case.trains:
        module, gradient = tcc.Module(path, threads=1), torch.randn_like(case.model(*case.inputs))

        def ours() -> Any:
            module.zero_grad()
            module.forward(*arrays)
            module.backward(gradient.numpy())
            return module.gradient("weight")

        def theirs() -> Any:
            case.model.zero_grad()
            case.model(*case.inputs).backward(gradient)
            return case.model.weight.grad

        return ours, theirs
    model = tcc.load(path, threads=1)
    if not case.in_onnx_runtime:
        return lambda: model(*arrays), lambda: case.model(*case.inputs)
    torch.onnx.export(case.model, case.inputs, file := path.with_suffix(".onnx"), dynamo=False)
    peer = load_onnxruntime(file, 1, np.empty(0))
    return lambda: model(*arrays), lambda: peer(arrays)


def _first(result: Any) -> torch.Tensor:
    return torch.as_tensor(result[0] if isinstance(result, tuple | list) else result)


def _measure(case: Case, path: Path) -> tuple[float, float, int]:
    """The seconds of tcc and of its peer, and the bytes of tcc's workspace."""
    tcc.build(case.model, path, case.inputs, name="model", train=case.trains)
    runners = _runners(case, path)
    got, wanted = (_first(run()) for run in runners)
    torch.testing.assert_close(got, wanted, rtol=0, atol=1e-5 * wanted.abs().max().item())
    rounds = [[seconds_of(run) for run in runners] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    workspace = ctypes.CDLL(str(path)).model_workspace_bytes
    workspace.restype = ctypes.c_size_t
    return ours, theirs, workspace(1)


def _compile_lstm(steps: int, folder: Path) -> list[str]:
    network, path = nn.LSTM(256, 256, 2, bidirectional=True), folder / "lstm.onnx"
    torch.onnx.export(network, (torch.randn(steps, 1, 256),), path, dynamo=False)
    # Python's own count would include what the child had of this process before it started.
    measured = ("time", "--format=%M", "-o", report := folder / "peak")
    cost, _ = run_measured(*measured, TCC, "compile", path, "-o", folder / "lstm.so")
    return [str(steps), cell(cost.seconds), cell(int(report.read_text()) * 1024 / 1e6, ".0f")]


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for index, (name, make) in enumerate(CASES.items()):
            usual, large = (_measure(make(n), Path(folder, f"{index}_{n}.so")) for n in (1, 10))
            figures = 1e3 * usual[0], usual[1] / usual[0], large[1] / large[0], large[0] / usual[0]
            rows.append([name, *map(cell, (*figures, usual[2] / 1e6, large[2] / 1e6))])
        lstms = [_compile_lstm(steps, Path(folder)) for steps in (500, 16_000)]
    header = ["op", "tcc, ms", "ratio", "ratio at 10x", "time at 10x", "workspace MB", "at 10x"]
    print(table(header, rows), table(["LSTM steps", "compile s", "compile MB"], lstms), sep="\n")


if __name__ == "__main__":
    main()
