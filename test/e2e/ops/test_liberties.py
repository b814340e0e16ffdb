"""The shortcuts that tcc takes with rounding stay out where they would show, and with --exact."""

import math
import os

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from cases import assert_same, cases_over, check_cases
from harness import AVX2, assert_matches, check, compile_library, export, randomize, tcc
from onnx_models import export_onnx

HALVES = [torch.float16, torch.bfloat16]


def sparse_mask():
    return (torch.rand(1, 8, 32, 32) < 0.002).float()


def winograd_layers(path, *flags):
    report = tcc("bench", path, "--layers", "--runs=1", "--warmup=0", "--threads=1", *flags).stdout
    return report.count("winograd")


def test_winograds_rounding_decides_nothing(tmp_path):
    learned = torch.randn(8, 8, 3, 3)

    def box(x):
        return F.conv2d(x, torch.ones(8, 8, 3, 3), padding=1)

    cases = cases_over(
        {"mask": sparse_mask()},
        lambda mask: box(mask) > 0,
        lambda mask: (box(mask * 2).long(), box(mask * 3).floor(), box(mask * 4).ceil()),
        lambda mask: (box(mask * 5).sign(), box(mask * 6) % 2, box(mask * 7).bool()),
        lambda mask: (box(mask * 8).argmax(3), F.max_pool2d(box(mask * 9), 2, return_indices=True)),
        lambda mask: F.max_pool2d((box(box(1 - mask) - 8) + 1).relu(), 2).mT == 4609,
        lambda mask: F.conv2d(F.conv2d(mask, learned), learned * 2).abs().sum(1) != 0,
        lambda mask: (box(mask * 16).sqrt(), box(mask * 11) / box(mask * 22)),
        lambda mask: torch.where(box(mask * 12) > 0, 1.0, mask),
    )
    check_cases(cases, tmp_path, compare=assert_same)


@pytest.mark.parametrize("activation", [nn.ReLU, nn.ELU, nn.Softplus])
def test_a_networks_final_decision_leaves_its_layers_fast(tmp_path, activation):
    class Segmenter(nn.Sequential):
        def forward(self, x):
            scores = super().forward(x)
            return scores.argmax(1), scores.sigmoid() > 0.5, F.normalize(scores)

    layers = [nn.Conv2d(32, 32, 3), activation(), nn.Conv2d(32, 32, 3), activation()]
    network = Segmenter(*layers, nn.Conv2d(32, 3, 1))
    path = export(network, [torch.randn(1, 32, 36, 36)], tmp_path / "model.pt2")
    assert winograd_layers(path) == 2
    assert winograd_layers(path, "--exact") == 0


def test_training_leaves_layers_fast(tmp_path):
    def block():
        return nn.Conv2d(32, 32, 3, bias=False), nn.BatchNorm2d(32), nn.ReLU6(), nn.Dropout()

    network = nn.Sequential(*block(), nn.MaxPool2d(2), *block())
    path = export(network, [torch.randn(4, 32, 64, 64)], tmp_path / "model.pt2")
    printed = {"env": os.environ | {"TCC_TRACE": "passes"}}
    passes = tcc("compile", path, "--train", "-o", tmp_path / "model.ll", **printed).stderr
    assert "tcc.winograd" in passes and "tcc.exact" not in passes


def test_folded_constants_decide_nothing_and_never_overflow(tmp_path):
    laplacian = torch.tensor([[[[0.0, 1, 0], [1, -4, 1], [0, 1, 0]]]])
    sobel = torch.tensor([[[[1.0, 3, 1], [3, -16, 3], [1, 3, 1]]]])
    cases = cases_over(
        {
            "flat": torch.full((1, 1, 9, 9), 201.0),
            "x": torch.tensor([[0, 0.01]]),
            "mask": sparse_mask(),
        },
        lambda flat: F.conv2d(flat, laplacian) * (1 / 255) != 0,
        lambda flat: (F.conv2d(flat, sobel) * (1 / 255)).ceil(),
        lambda x: F.linear(x, 10 * torch.eye(2)) * -3e38,
        lambda x: F.linear(x, 1e35 * torch.eye(2)) * 1e4,
        lambda x: F.linear(x, torch.eye(2), torch.tensor([3e38, -3e38])) + 3e38 - 3e38,
        lambda mask: F.conv2d(mask, torch.eye(8)[..., None, None].expand(8, 8, 3, 3) * 2.0**125),
    )
    check_cases(cases, tmp_path, compare=assert_same)


def test_exact_regroups_no_constants(tmp_path):
    weight = torch.randint(-9, 9, (16, 16)).float()
    cases = cases_over(
        {"x": torch.randint(-999, 999, (20, 16)).float()},
        lambda x: (F.linear(x, weight) + 0.1) * 0.7 + 1e4 - 1e4,
    )
    check_cases(cases, tmp_path, "--exact", compare=assert_same)


def test_a_small_exponential_is_flushed_only_where_nothing_sees_it(tmp_path):
    x = torch.linspace(-103, -80, 50)
    check(lambda x: (x.exp() > 0, torch.stack([x, x * 0]).softmax(0).log() > -200), [x], tmp_path)
    (y,) = compile_library(export(torch.exp, [x], tmp_path / "exp.pt2"), "--exact")(x)
    torch.testing.assert_close(y, x.exp(), rtol=1e-6, atol=2.0**-149)


@pytest.mark.parametrize("dtype", HALVES)
def test_ops_that_see_16_bits_get_the_rounded_value(tmp_path, dtype):
    big = torch.tensor([400, 3e19, -400, 2]).clamp(max=torch.finfo(dtype).max).to(dtype)
    x, y = (torch.rand(2, 2000) * 40).to(dtype)
    cases = cases_over(
        {"big": big, "x": x, "y": y, "product": x * y},
        lambda big: ((big * big).nan_to_num(), (big * -big).isinf(), (big * big / big).isfinite()),
        lambda x, y, product: (x * y == product, x * y + x > product + x),
        lambda x, y: ((x * y).floor(), (x * x).round(), (y * y).long(), (x + y).frac(), x * 7 % 3),
        lambda x, y: (
            (x / y).float(),
            (x - y / 3).double() * 0 + (y * 5).double(),
            x * 3 + y.float(),
        ),
        lambda x, y: (torch.zeros(2000).copy_(x * 9), torch.cat([y * 11, y.float()])),
        lambda x: ((x / 1000 + 1).view(40, 50).argmax(1), *(x / 999 + 1)[:50].sort(stable=True)),
    )
    check_cases(cases, tmp_path, compare=assert_same)


def chain(x, y):
    z = x * y
    z[::2] += x[::2]
    return (z / 3 - y) * z


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("saved", [False, True], ids=["direct", "saved"])
def test_16_bit_floats_are_rounded_after_every_op_only_if_exact(tmp_path, dtype, saved):
    inputs = list(torch.randn(2, 500).to(dtype))
    path = export(chain, inputs, tmp_path / "model.pt2")
    if saved:
        tcc("compile", path, "-o", path := tmp_path / "model.mlirbc")
    assert_same(*compile_library(path, "--exact")(*inputs), chain(*inputs))
    assert_same(*compile_library(path)(*inputs), chain(*(x.float() for x in inputs)).to(dtype))


def test_onnx_rounds_16_bit_floats_likewise(tmp_path):
    class Model(nn.Module):
        def forward(self, x, y):
            return (x * y).float(), (x + y).floor(), (x - y) * y

    inputs = list((torch.randn(2, 500) * 30).half())
    path = export_onnx(Model(), inputs, tmp_path / "model.onnx", dynamo=False)
    for flags, count in (((), 2), (("--exact",), 3)):
        outputs = compile_library(path, *flags)(*inputs)
        for got, wanted in zip(outputs[:count], Model()(*inputs), strict=False):
            assert_same(got, wanted)


def test_exact_holds_for_a_whole_network(tmp_path):
    x = torch.randn(1, 8, 20, 20)
    layers = [
        nn.Conv2d(8, 16, 3),
        nn.BatchNorm2d(16),
        nn.SiLU(),
        nn.Conv2d(16, 8, 3),
        nn.Softmax(1),
    ]
    x[0, 0, 0, 0] = math.nan
    network = randomize(nn.Sequential(*layers), x.nan_to_num())
    check(network, [x], tmp_path, "--exact", variants=[AVX2], tolerance=1e-5)


@pytest.mark.parametrize("junk", [math.inf, -math.inf, math.nan, 3e38])
def test_a_masked_key_has_no_effect(tmp_path, variant, junk):
    padding = torch.arange(7).expand(2, 1, 1, 7) < 5

    def attend(q, k, v, padded_v, mask, additive):
        return [
            F.scaled_dot_product_attention(q, k, v, is_causal=True)[..., :5, :],
            F.scaled_dot_product_attention(q, k, padded_v, mask),
            F.scaled_dot_product_attention(q, k, padded_v, additive),
        ]

    q, k, v = torch.randn(3, 2, 3, 7, 16)
    masks = [padding.clone(), torch.randn(2, 1, 7, 7).masked_fill(~padding, -math.inf)]
    expected = attend(q, k, v, v, *masks)
    inputs = [q, k.masked_fill(~padding.mT, junk), v, v.masked_fill(~padding.mT, junk), *masks]
    library = compile_library(export(attend, inputs, tmp_path / "model.pt2"), *variant.flags)
    assert_matches(library(*inputs), expected)
