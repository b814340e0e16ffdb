"""The twelve central ops, with random arguments."""

import pytest

from cases import check_cases
from harness import AVX2
from sweeps import SWEEPS, draw


@pytest.mark.parametrize("family", SWEEPS)
def test_as_exported(family, tmp_path):
    check_cases(draw(family, seed=0, count=8), tmp_path)


@pytest.mark.parametrize("family", SWEEPS)
def test_decomposed(family, tmp_path):
    check_cases(draw(family, seed=1, count=5), tmp_path, decompose=True, variants=[AVX2])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 8))
@pytest.mark.parametrize("family", SWEEPS)
def test_more_draws(family, seed, tmp_path):
    check_cases(draw(family, seed, count=15), tmp_path, decompose=seed % 2 == 1)
