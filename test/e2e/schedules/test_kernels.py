"""Seeded sweeps of every schedule on awkward sizes, against PyTorch and so against -O0.

Each test puts many layers into one model, since an export costs more than a layer.
"""

import json
import math
import random

import pytest
import torch
from torch import nn
from torch.nn import functional

from harness import (
    AVX2,
    AVX512,
    Function,
    check,
    check_file,
    compile_library,
    export,
    reference,
    tcc,
)

PRIMES = [1, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 37]
CHANNELS = [1, 2, 3, 4, 7, 8, 9, 16, 17, 24, 33, 50]


class SideBySide(nn.Module):
    """Applies each layer to an input of its own."""

    def __init__(self, layers):
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, *inputs):
        return [layer(x) for layer, x in zip(self.layers, inputs, strict=True)]


class Residual(nn.Sequential):
    def forward(self, x):
        return functional.relu(super().forward(x) + x)


def draw_cases(make, count, seed):
    """Draws (layer, input shape) pairs until `count` are ones that PyTorch accepts."""
    draw = random.Random(seed)
    torch.manual_seed(seed)
    layers, inputs = [], []
    while len(layers) < count:
        try:
            layer, shape = make(draw)
            x = torch.randn(shape)
            if layer(x).numel() == 0:
                continue
        except (RuntimeError, ValueError):
            continue
        layers.append(layer)
        inputs.append(x)
    return SideBySide(layers).eval(), inputs


def pair(draw, choices):
    return draw.choice(choices), draw.choice(choices)


def image(draw, channels):
    return draw.choice([1, 1, 2, 3]), channels, *pair(draw, PRIMES)


def convolution(draw):
    groups, inputs, outputs = 1, *pair(draw, CHANNELS)
    kind = draw.random()
    if kind < 0.25:
        groups, inputs, outputs = inputs, 1, draw.choice([1, 1, 1, 2])
    elif kind < 0.45:
        groups, inputs, outputs = draw.randint(2, 5), *pair(draw, CHANNELS[:9])
    layer = nn.Conv2d(
        inputs * groups,
        outputs * groups,
        pair(draw, [1, 1, 2, 3, 3, 5, 7]),
        pair(draw, [1, 1, 2, 3]),
        pair(draw, [0, 0, 1, 1, 2, 3, 9]),
        pair(draw, [1, 1, 1, 2, 3]),
        groups,
        bias=draw.random() < 0.7,
    )
    activation = draw.choice([nn.Identity, nn.ReLU, nn.SiLU, nn.Hardswish])
    return nn.Sequential(layer, activation()), image(draw, inputs * groups)


def transposed_convolution(draw):
    groups = draw.choice([1, 1, 2, 3])
    inputs, outputs = (groups * count for count in pair(draw, CHANNELS[:9]))
    kernel, stride = pair(draw, [1, 2, 3, 4, 5]), pair(draw, [1, 2, 2, 3])
    padding, extra, dilation = pair(draw, [0, 1, 2]), pair(draw, [0, 1]), pair(draw, [1, 1, 2])
    layer = nn.ConvTranspose2d(
        inputs, outputs, kernel, stride, padding, extra, groups, True, dilation
    )
    return nn.Sequential(layer, nn.ReLU()), (draw.randint(1, 2), inputs, *pair(draw, PRIMES[:6]))


def pool(draw):
    window = pair(draw, [1, 2, 3, 3, 5]), pair(draw, [1, 2, 3]), pair(draw, [0, 1, 2])
    ceil_mode = draw.random() < 0.5
    layer = draw.choice(
        [
            nn.MaxPool2d(*window, pair(draw, [1, 1, 2]), ceil_mode=ceil_mode),
            nn.MaxPool2d(*window, ceil_mode=ceil_mode),
            nn.AvgPool2d(*window, ceil_mode, count_include_pad=draw.random() < 0.5),
            nn.AdaptiveAvgPool2d(pair(draw, [1, 1, 2, 3, 7])),
        ]
    )
    return layer, image(draw, draw.choice(CHANNELS))


def linear(draw):
    inputs, outputs = pair(draw, [*CHANNELS, 131, 1024])
    rows = draw.choice([(), (draw.choice(PRIMES),), pair(draw, PRIMES[:7])])
    activation = draw.choice([nn.Identity(), nn.GELU(), nn.LayerNorm(outputs), nn.Softmax(-1)])
    if outputs < 4:
        activation = nn.Identity()
    return nn.Sequential(nn.Linear(inputs, outputs), activation), (*rows, inputs)


def winograd(draw):
    inputs, outputs = pair(draw, [24, 32, 37, 48, 70])
    shape = draw.choice([1, 1, 2]), inputs, *pair(draw, [5, 8, 13, 22, 47, 91])
    if draw.random() < 0.3:
        return Residual(nn.Conv2d(inputs, inputs, 3, padding=1)), shape
    return nn.Conv2d(inputs, outputs, 3, padding=pair(draw, [0, 1, 1, 2])), shape


def chain(draw):
    narrow = draw.choice([8, 13, 24])
    wide, kernel = narrow * draw.choice([5, 6]), draw.choice([3, 5])
    layer = draw.choice(
        [
            nn.Sequential(
                nn.Conv2d(narrow, wide, 1),
                nn.ReLU6(),
                nn.Conv2d(wide, wide, kernel, draw.randint(1, 2), kernel // 2, groups=wide),
                nn.ReLU6(),
                nn.Conv2d(wide, narrow, 1),
            ),
            nn.Sequential(nn.Conv2d(narrow, wide, 1), nn.MaxPool2d(3, 2, 1, ceil_mode=True)),
            nn.Sequential(nn.Conv2d(narrow, wide, 1), nn.GroupNorm(narrow, wide), nn.Softmax(1)),
        ]
    )
    return layer, (draw.randint(1, 2), narrow, *pair(draw, [47, 61, 73]))


def narrow_groups(draw):
    width = draw.choice([2, 4, 4, 8])
    channels = width * draw.choice([8, 9, 11, 16])
    window = pair(draw, [1, 3, 3, 5]), pair(draw, [1, 1, 2]), pair(draw, [0, 1, 2])
    layer = nn.Conv2d(channels, channels, *window, pair(draw, [1, 1, 2]), channels // width)
    return nn.Sequential(layer, nn.GELU()), image(draw, channels)


def transposition(draw):
    order = draw.sample(range(4), 4)
    shape = [draw.choice([*CHANNELS, 1, 2]) for _ in order]
    return Function(lambda x: x.permute(order) * 2), shape


SWEEPS = {
    narrow_groups: 10,
    transposition: 14,
    convolution: 36,
    transposed_convolution: 8,
    pool: 36,
    linear: 20,
}


@pytest.mark.parametrize("make", SWEEPS, ids=lambda make: make.__name__)
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 9))]
)
def test_random_layers_match(make, seed, tmp_path):
    check(*draw_cases(make, SWEEPS[make], seed), tmp_path, tolerance=1e-5)


def schedules(path, *flags):
    report = tcc("bench", path, "--layers", "--json", "--runs", "1", *flags)
    return [layer["schedule"] for layer in json.loads(report.stdout)["layers"]]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))]
)
def test_winograd_matches(seed, tmp_path):
    model, inputs = draw_cases(winograd, 9, seed)
    # Winograd may grow the weights only so much, and this layer's leave it room.
    model.layers.append(nn.Linear(1024, 512))
    inputs.append(torch.randn(1, 1024))
    path = export(model, inputs, tmp_path / "model.pt2")
    check_file(path, inputs, reference(model, inputs), variants=[AVX2, AVX512], tolerance=3e-5)
    assert sum("winograd" in text for text in schedules(path, *AVX2.flags)) >= 5


def test_without_winograd_a_nan_reaches_only_its_windows(tmp_path):
    x = torch.randn(1, 32, 24, 24)
    x[0, 3, 9, 9] = math.nan
    check(nn.Conv2d(32, 32, 3, padding=1), [x], tmp_path, "--no-winograd", tolerance=1e-5)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))]
)
def test_chains_match(seed, tmp_path):
    model, inputs = draw_cases(chain, 5, seed)
    path = export(model, inputs, tmp_path / "model.pt2")
    check_file(path, inputs, reference(model, inputs), variants=[AVX2, AVX512], tolerance=2e-5)
    assert any("blocks of" in text for text in schedules(path, *AVX2.flags))


def test_attention_and_reductions_match(tmp_path):
    def compute(q, k, v, mask, long, cube):
        return (
            functional.scaled_dot_product_attention(q, k, v, mask),
            functional.scaled_dot_product_attention(k, k, v, is_causal=True),
            cube.flatten(0, 1)[:70].repeat(1, 12) @ long[: 516 * 384].view(516, 384),
            long.square().sum(),
            long.amax(),
            [cube.mean(dim) for dim in [0, 1, 2, (0, 2), (0, 1, 2)]],
            cube.permute(2, 0, 1) + 1,
            cube[:, ::2, 1::3] * 2,
        )

    torch.manual_seed(0)
    mask = torch.rand(131, 173) < 0.8
    mask[5] = False
    q, k, v = torch.randn(2, 3, 131, 24), torch.randn(2, 3, 173, 24), torch.randn(2, 3, 173, 19)
    inputs = [q, k, v, mask, torch.randn(300_007), torch.rand(37, 61, 43)]
    check(compute, inputs, tmp_path, tolerance=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_math_is_accurate_over_its_whole_range(dtype, tmp_path):
    functions = [torch.exp, torch.expm1, torch.log, torch.log1p, torch.tanh, torch.erf, torch.atan]
    functions += [torch.sigmoid, torch.sin, torch.cos]

    def compute(x, y):
        return [function(x) for function in functions], x.pow(y), x.clamp(-1e4, 1e4).fmod(y)

    magnitudes = torch.cat([torch.logspace(-30, 6, 700), torch.linspace(0, 90, 700)]).to(dtype)
    x = torch.cat([magnitudes, -magnitudes, torch.tensor([math.inf, -math.inf, math.nan, 88.7])])
    y = torch.tensor([0.25, 3, -2, 1.5, 0, 7, math.inf], dtype=dtype).repeat(len(x))[: len(x)]
    path = export(compute, [x, y], tmp_path / "model.pt2")
    epsilon = torch.finfo(dtype).eps * (8 if dtype == torch.float32 else 1000)
    for flags in [AVX2.flags, ["--cpu", "x86-64-v2"], ["-O0"]]:
        results = compile_library(path, *flags)(x, y)
        for got, wanted in zip(results, reference(compute, [x, y]), strict=True):
            smallest = 4 * torch.finfo(dtype).tiny
            torch.testing.assert_close(got, wanted, rtol=epsilon, atol=smallest, equal_nan=True)


def test_activations_are_accurate(tmp_path):
    def compute(x):
        return functional.silu(x), functional.gelu(x)

    x = torch.cat([torch.linspace(-12, 12, 2001), torch.logspace(-9, 30, 80)])
    x = torch.cat([x, -x, torch.tensor([math.nan])])
    library = compile_library(export(compute, [x], tmp_path / "model.pt2"))
    for got, wanted in zip(library(x), compute(x.double()), strict=True):
        error = (got - wanted).abs() / x.abs().clamp(min=1e-30)
        assert error[:-1].max() < 4 * torch.finfo(torch.float32).eps and got[-1].isnan()


def test_casts_to_and_from_16_bit_floats_are_exact(tmp_path):
    def compute(singles, doubles, halves, bfloats):
        narrowed = [x.to(t) for x in (singles, doubles) for t in (torch.half, torch.bfloat16)]
        return narrowed, halves.float(), bfloats.float()

    patterns = torch.arange(-(2**15), 2**15).to(torch.int16)
    halves, bfloats = patterns.view(torch.half), patterns.view(torch.bfloat16)
    ties = torch.cat([(x[1:].double() + x[:-1].double()) / 2 for x in (halves, bfloats)])
    doubles = torch.cat([ties, ties * (1 + 1e-12), ties * (1 - 1e-12)])
    check(compute, [doubles.float(), doubles, halves, bfloats], tmp_path, tolerance=0)
