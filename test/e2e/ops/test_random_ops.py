"""Random ops draw from the right distributions, and follow the instance's seed."""

import numpy as np
import pytest
import torch
from scipy import stats
from torch._higher_order_ops import map as map_rows

import tcc
from harness import as_module

COUNT = 100_000
LEAST_LIKELIHOOD = 1e-4
WEIGHTS = torch.tensor([1.0, 0.0, 3.0, 4.0])


def compiled(function, **options):
    return tcc.compile(as_module(function), torch.zeros(COUNT), **options)


def draw(function):
    return compiled(function)(np.zeros(COUNT, np.float32))


@pytest.mark.parametrize(
    ("function", "distribution"),
    [
        (torch.rand_like, stats.uniform()),
        (torch.randn_like, stats.norm()),
        (lambda x: torch.randn(COUNT, dtype=torch.float64) + x, stats.norm()),
        (lambda x: torch.normal(x + 2, 3.0), stats.norm(2, 3)),
        (lambda x: x.clone().uniform_(-1, 3), stats.uniform(-1, 4)),
        (lambda x: x.clone().exponential_(2), stats.expon(scale=0.5)),
    ],
)
def test_continuous_distributions(function, distribution):
    values = draw(function)
    assert stats.kstest(values, distribution.cdf).pvalue > LEAST_LIKELIHOOD
    assert stats.pearsonr(values[1:], values[:-1]).pvalue > LEAST_LIKELIHOOD


@pytest.mark.parametrize(
    ("function", "weights"),
    [
        (lambda x: torch.bernoulli(x + 0.25), [3, 1]),
        (lambda x: torch.randint_like(x, 1, 4), [0, 1, 1, 1]),
        (lambda x: torch.multinomial(WEIGHTS + x[0], COUNT, replacement=True), WEIGHTS),
        (lambda x: torch.multinomial(WEIGHTS + x[:, None], 2)[:, 0], WEIGHTS),
    ],
)
def test_discrete_distributions(function, weights):
    seen, shares = (
        np.bincount(draw(function).astype(int)),
        np.array(weights) / sum(np.array(weights)),
    )
    assert not seen[shares == 0].any()
    assert stats.chisquare(seen[shares > 0], COUNT * shares[shares > 0]).pvalue > LEAST_LIKELIHOOD


def test_the_seed_decides_each_call_and_the_threads_do_not():
    def calls(**options):
        model = compiled(lambda x: (torch.rand_like(x), torch.rand_like(x)), **options)
        return np.concatenate([model(np.zeros(COUNT, np.float32)) for _ in range(2)])

    first = calls(seed=7, threads=1)
    assert (first == calls(seed=7, threads=3)).all()
    assert np.abs(np.corrcoef([*first, *calls(seed=8)]) - np.eye(8)).max() < 0.02


def test_each_round_of_a_loop_draws_anew():
    rows = draw(lambda x: map_rows(torch.rand_like, x.reshape(10, -1)))
    assert np.abs(np.corrcoef(rows) - np.eye(10)).max() < 0.06


def test_bad_probabilities_give_a_status():
    model = compiled(lambda x: torch.multinomial(x, 1))
    for value, message in [(0, "add up to zero"), (-1, "negative"), (np.nan, "not a number")]:
        with pytest.raises(tcc.Error, match=message):
            model(np.full(COUNT, value, np.float32))
