"""Times attention over many tokens beside PyTorch's, with one library for every length."""

import functools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F

import tcc
from benchmark.extents import workspace_bytes
from benchmark.report import cell, table

HEADS, WIDTH = 2, 64
TOKENS = (1024, 16384)
ROUNDS = 3


def operands(tokens: int) -> tuple[torch.Tensor, ...]:
    return tuple(torch.randn(1, HEADS, tokens, WIDTH) for _ in range(3))


def attend(*inputs: torch.Tensor, causal: bool) -> torch.Tensor:
    query, key, value = inputs
    return F.scaled_dot_product_attention(query, key, value, is_causal=causal)


def milliseconds(function: Callable[..., object], inputs: tuple[torch.Tensor, ...]) -> float:
    start = time.perf_counter()
    function(*inputs)
    return 1000 * (time.perf_counter() - start)


def compare(path: Path, causal: bool, tokens: int, threads: int) -> list[str]:
    torch.set_num_threads(threads)
    inputs, peer = operands(tokens), functools.partial(attend, causal=causal)
    with tcc.load(path, threads=threads) as model:
        torch.testing.assert_close(torch.as_tensor(model(*inputs)), peer(*inputs))
        rounds = [[milliseconds(one, inputs) for one in (model, peer)] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    figures = ours, theirs, theirs / ours, workspace_bytes(path, threads, tokens) / 1e6
    return ["causal" if causal else "full", str(tokens), str(threads), *map(cell, figures)]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for causal in (False, True):
            path = Path(folder, f"causal_{causal}.so")
            function = functools.partial(attend, causal=causal)
            shapes = [f"1x{HEADS}xTx{WIDTH}"] * 3
            tcc.build(function, path, operands(TOKENS[0]), input_shape=shapes, name="model")
            rows += [compare(path, causal, n, threads) for n in TOKENS for threads in (1, 2)]
    header = ["attention", "tokens", "threads", "tcc, ms", "PyTorch", "ratio", "workspace MB"]
    print(table(header, rows))


if __name__ == "__main__":
    main()
