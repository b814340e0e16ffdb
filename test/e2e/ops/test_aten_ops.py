"""The ATen table against PyTorch, as exported and after run_decompositions."""

import pytest

from cases import check_cases
from harness import AVX2, AVX512, O0
from op_cases import GROUPS


@pytest.mark.parametrize("group", GROUPS)
def test_as_exported(group, tmp_path):
    check_cases(GROUPS[group], tmp_path, variants=[AVX2])


@pytest.mark.parametrize("group", GROUPS)
def test_decomposed(group, tmp_path):
    check_cases(GROUPS[group], tmp_path, decompose=True, variants=[O0])


@pytest.mark.slow
@pytest.mark.parametrize("group", GROUPS)
def test_remaining_variants(group, tmp_path):
    check_cases(GROUPS[group], tmp_path, variants=[O0, AVX512])
    check_cases(GROUPS[group], tmp_path, decompose=True, variants=[AVX2, AVX512])
