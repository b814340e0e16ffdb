import pytest
import torch

pytest.register_assert_rewrite("harness", "library")

import harness  # noqa: E402

torch.set_num_threads(1)


def pytest_report_header():
    return f"tcc: {harness.TCC}; variants: {', '.join(v.name for v in harness.VARIANTS)}"


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(params=harness.VARIANTS, ids=lambda variant: variant.name)
def variant(request):
    """Repeats a test at -O0, on AVX2 and on AVX-512."""
    return request.param
