"""Sums, norms and scans on data that shows rounding errors: flat, long, or with a large mean."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from cases import assert_same, cases_over, check_cases
from harness import compile_library, export


def outputs_of(model, inputs, folder, variant):
    return compile_library(export(model, inputs, folder / "model.pt2"), *variant.flags)(*inputs)


def test_a_white_page_normalizes_to_zero(tmp_path, variant):
    network = nn.Sequential(nn.Conv2d(1, 16, 1), nn.InstanceNorm2d(16))
    nn.init.ones_(network[0].weight)
    nn.init.constant_(network[0].bias, 0.1)
    (y,) = outputs_of(network, [torch.full((1, 1, 224, 224), 255.0)], tmp_path, variant)
    assert not y.any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_equal_values_have_no_deviation(tmp_path, variant, dtype):
    def deviations(*maps):
        forms = (
            lambda x: F.layer_norm(x, x.shape[-1:], eps=1e-12),
            lambda x: F.group_norm(x.mT, 1, eps=1e-12),
            lambda x: F.instance_norm(x.mT, eps=1e-12),
            lambda x: x.std((0, 1)),
        )
        return [form(x) for x in maps for form in forms]

    shapes = [(1, 3, 768), (2, 1001, 19), (1, 70_001, 3)]
    maps = [torch.full(shape, 3.3, dtype=dtype) for shape in shapes]
    assert not any(y.any() for y in outputs_of(deviations, maps, tmp_path, variant))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_long_sums_of_equal_values_are_good_to_a_few_bits(tmp_path, variant, dtype):
    cases = [((60_000, 16), [0]), ((3, 60_001), [1]), ((1, 40, 99, 99), [2, 3]), ((300, 257), [0])]
    cases += [((9, 7, 5, 7, 9), [0, 2, 3, 4]), ((700_001,), [0])]

    def totals(*tensors):
        pairs = zip(tensors, cases, strict=True)
        return [y for x, (_, dims) in pairs for y in (x.mean(dims), x.sum(dims))]

    tensors = [torch.full(shape, 0.1, dtype=dtype) for shape, _ in cases]
    outputs = outputs_of(totals, tensors, tmp_path, variant)
    tenth = tensors[0].flatten()[0].item()
    for x, mean, total in zip(tensors, outputs[::2], outputs[1::2], strict=True):
        for y, wanted in ((mean, tenth), (total, tenth * (x.numel() // total.numel()))):
            assert (y.double() / wanted - 1).abs().max() <= 8 * torch.finfo(dtype).eps


def test_a_large_mean_costs_no_more_than_in_pytorch(tmp_path, variant):
    def statistics(x):
        return [
            *(x.mean(1), x.sum(2), x.var(1), x.std(2), x.var(), (x * 1e18).std(1), x.norm(dim=1)),
            *(F.layer_norm(x, x.shape[1:]), F.instance_norm(x.mT), F.rms_norm(x.mT, [30_000])),
        ]

    x = torch.randn(2, 30_000, 24) * 0.2 + 1e6
    outputs = outputs_of(statistics, [x], tmp_path, variant)
    for ours, theirs, true in zip(outputs, statistics(x), statistics(x.double()), strict=True):
        floor = 2 * torch.finfo(torch.float32).eps * true.abs().max()
        assert (ours - true).abs().max() <= 1.5 * (theirs - true).abs().max() + floor


def test_scans_give_pytorchs_bits(tmp_path):
    special = torch.tensor([1, torch.inf, 2, -torch.inf, 0, torch.nan, 5])
    tensors = {
        "ramp": torch.arange(36.0),
        "steps": torch.tensor([0.1, 0.1, 0.5, 0]),
        "long": torch.full((100_003,), 0.1),
        "x": torch.randn(5, 300, 7, 3),
        "wide": torch.randn(9, 601, dtype=torch.float64),
        "i": torch.randint(-(2**62), 2**62, (6, 11)),
        "special": special,
    }
    cases = cases_over(
        tensors,
        lambda ramp: (ramp.cumprod(0), ramp.flip(0).cumprod(0), torch.arange(36.0).cumprod(0)),
        lambda steps, long: (steps.cumsum(0), long.cumsum(0)),
        lambda x: [x.cumsum(dim) for dim in range(4)],
        lambda x: (x.permute(3, 0, 2, 1)[:, 1::2].cumprod(3), x.cumsum(1) * 2 > x),
        lambda x: (x[:1, :1].expand(4, 2, 7, 3).cumsum(0), x[:, :1].cumsum(1)),
        lambda wide: (wide.cumsum(0), wide.cumprod(1), *wide.cummax(0), *wide.cummin(1)),
        lambda i: (i.cumsum(0), i.cumprod(1), i.int().cummax(1).values, (i > 0).cummin(0).values),
        lambda special: (special.cumsum(0), special.cumprod(0), *special.cummax(0)),
        lambda steps: torch.full((3, 1000), 0.1).cumsum(1) + steps[3],
    )
    check_cases(cases, tmp_path, compare=assert_same)
