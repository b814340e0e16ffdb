"""Models that return only a part of what they compute, whose other rows the compiler drops."""

import json
import random

import pytest
import torch
from torch import nn

from gradients import Step, check_step
from harness import AVX2, AVX512, Parallel, check, export, tcc


class Sliced(nn.Module):
    """A product, a random walk through other ops, and a slice."""

    def __init__(self, draw):
        super().__init__()
        self.shape = [draw.choice([2, 3, 4, 6]) for _ in range(3)]
        self.linear = nn.Linear(self.shape[-1], 6)
        self.seed = draw.random()

    def forward(self, x):
        draw = random.Random(self.seed)
        x = self.linear(x)
        for _ in range(draw.randint(1, 5)):
            x = self.step(draw, x)
        for _ in range(draw.choice([1, 1, 2])):
            dim = draw.randrange(x.dim())
            start, step = draw.randrange(x.shape[dim]), draw.choice([1, 1, 2])
            x = x[(slice(None),) * dim + (slice(start, start + draw.randint(1, 3), step),)]
        return x

    @staticmethod
    def step(draw, x):
        dim = draw.randrange(x.dim())
        extent = x.shape[dim]
        return draw.choice(
            [
                lambda: x.tanh() + x,
                lambda: x.softmax(dim),
                lambda: x - x.mean(dim, keepdim=True),
                lambda: x.cumsum(dim),
                lambda: x.flip(dim),
                lambda: x.transpose(0, dim),
                lambda: x.flatten(dim - 1, dim) if dim else x,
                lambda: x.unflatten(dim, (2, -1) if extent % 2 == 0 else (1, -1)),
                lambda: x.unflatten(dim, (-1, 3) if extent % 3 == 0 else (-1, 1)),
                lambda: x.unsqueeze(dim).expand(*x.shape[:dim], 2, *x.shape[dim:]),
                lambda: torch.cat([x, x.abs()], dim),
                lambda: x @ x.mT if x.dim() > 1 else x,
            ]
        )()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))]
)
def test_slices_after_random_ops(seed, tmp_path):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    model = Parallel(Sliced(draw) for _ in range(80))
    check(model, [torch.randn(member.shape) for member in model], tmp_path, variants=[AVX2])


class Classifier(nn.Module):
    def __init__(self, tokens):
        super().__init__()
        self.block = nn.TransformerEncoderLayer(32, 4, 256, dropout=0, batch_first=True)
        self.tokens = tokens

    def forward(self, x):
        return self.block(x)[:, self.tokens]


@pytest.mark.parametrize("batch", [1, 3])
def test_a_block_runs_for_the_token_that_is_read(batch, tmp_path):
    x = torch.randn(batch, 17, 32)

    def flops(tokens):
        check(Classifier(tokens).eval(), [x], tmp_path, variants=[AVX512])
        report = tcc("bench", tmp_path / "model.pt2", "--json", "--runs=1", "--warmup=0")
        return json.loads(report.stdout)["flops"]

    assert flops(-1) < flops(slice(1, None)) / 3


def test_gradients_through_one_token(tmp_path):
    network, x = Classifier(0), torch.randn(3, 9, 32)
    check_step(Step(export(network, [x], tmp_path / "model.pt2")), network, [x])
