"""Attention over many keys, which is one kernel that never stores its scores."""

import pytest
import torch
import torch.nn.functional as F

from harness import AVX2, VARIANTS, assert_matches, check, compile_library, export, reference
from open_models import OPEN

KEYS = 601


def operands(queries, keys, heads=2, key_heads=2, dtype=torch.float32):
    shapes = [(heads, queries, 24), (key_heads, keys, 24), (key_heads, keys, 13)]
    return [torch.randn(2, *shape, dtype=dtype) for shape in shapes]


def attend(*inputs, **options):
    return F.scaled_dot_product_attention(*inputs, **options)


@pytest.mark.parametrize("queries", [17, 130, 700])
@pytest.mark.parametrize("causal", [False, True])
def test_fixed_lengths(queries, causal, tmp_path):
    inputs = operands(queries, KEYS)
    check(lambda *x: attend(*x, is_causal=causal), inputs, tmp_path, tolerance=1e-5)


@pytest.mark.parametrize("shape", [(2, 1, 1, KEYS), (70, KEYS), (2, 4, 70, KEYS), (70, 1)])
@pytest.mark.parametrize("dtype", [torch.bool, torch.float32])
def test_masks_with_grouped_heads(shape, dtype, tmp_path):
    visible = torch.rand(shape) > 0.4
    visible[..., :200] &= shape[-1] == 1
    mask = visible if dtype == torch.bool else torch.randn(shape).where(visible, -torch.inf)
    inputs = [*operands(70, KEYS, heads=4), mask]
    check(lambda *x: attend(*x, enable_gqa=True), inputs, tmp_path, tolerance=1e-5)


def test_a_masked_key_has_no_effect_whatever_it_holds(tmp_path):
    query, key, value = operands(40, KEYS)
    mask = torch.arange(KEYS).expand(40, KEYS) % 3 > 0
    path = export(attend, [query, key, value, mask], tmp_path / "model.pt2")
    expected = reference(attend, [query, key, value, mask])
    key[:, :, ::3], value[:, :, ::3] = torch.nan, torch.inf
    assert_matches(compile_library(path)(query, key, value, mask), expected, 1e-5)


def test_doubles(tmp_path):
    inputs = operands(33, KEYS, dtype=torch.float64)
    check(lambda *x: attend(*x, is_causal=True), inputs, tmp_path, tolerance=1e-13)


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
@pytest.mark.parametrize("causal", [False, True])
def test_open_lengths(variant, causal, tmp_path):
    def model(*inputs):
        return attend(*inputs, is_causal=causal, enable_gqa=True)

    shapes = [({2: OPEN},) * 3]
    path = export(model, operands(20, 30, heads=6), tmp_path / "m.pt2", dynamic_shapes=shapes)
    library = compile_library(path, *variant.flags)
    for queries, keys in [(1, 1), (1, 200), (7, 5), (64, 96), (65, 97), (211, 211), (200, 3)]:
        inputs = operands(queries, keys, heads=6)
        assert_matches(library(*inputs), reference(model, inputs), 1e-5)


def test_one_head_that_is_typically_short(tmp_path):
    shapes = [({0: OPEN},) * 3]
    path = export(
        attend, [torch.randn(10, 6) for _ in range(3)], tmp_path / "m.pt2", dynamic_shapes=shapes
    )
    inputs = [torch.randn(131, 6) for _ in range(3)]
    assert_matches(compile_library(path)(*inputs), reference(attend, inputs), 1e-5)


def test_the_workspace_does_not_hold_the_scores(tmp_path):
    inputs = [torch.empty(1, 4, 16384, 64) for _ in range(3)]
    path = export(lambda *x: attend(*x, is_causal=True), inputs, tmp_path / "model.pt2")
    assert compile_library(path, *AVX2.flags).workspace_bytes(threads=8) < 2**20
