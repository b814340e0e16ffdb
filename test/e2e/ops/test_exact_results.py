"""Results that have one right answer, to the bit: whole numbers, signs, bounds and scalars."""

import math
import operator

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from cases import Case, assert_near, assert_same, cases_over, check_cases
from harness import AVX2, VARIANTS, Variant, compile_library, export

FLOATS = [torch.float32, torch.float64]
WITHOUT_FMA = Variant("sse4", ("--cpu", "x86-64-v2"))
EVERY_VARIANT = [*VARIANTS, WITHOUT_FMA]


@pytest.mark.parametrize("dtype", FLOATS)
def test_whole_results_are_exact(tmp_path, dtype):
    def of(values):
        return torch.tensor(list(values), dtype=dtype)

    single = dtype == torch.float32
    powers = [
        (root**denominator, numerator / denominator)
        for root in range(1, 60)
        for denominator in (1, 2, 4)
        for numerator in range(12)
        if max(root**numerator, root**denominator) < (2**24 if single else 2**48)
    ]
    tensors = {
        "base": of(base for base, _ in powers),
        "exponent": of(exponent for _, exponent in powers),
        "tens": of(10.0**n for n in range(11 if single else 23)),
        "twos": of(2.0**n for n in (range(-149, 128) if single else range(-1074, 1024))),
        "n": of(range(-149, 128) if single else range(-1074, 1024)),
        "zero": of([0]),
    }
    cases = cases_over(
        tensors,
        lambda base, exponent: base**exponent,
        lambda zero: (((zero + 4) ** 1.5).long(), (zero + 1000).log10().long()),
        lambda tens, twos, n: (tens.log10(), twos.log2(), n.exp2(), n.abs().logaddexp2(n.abs())),
        lambda zero: (
            zero.exp(),
            zero.cos(),
            zero.cosh(),
            zero.erfc(),
            zero.sigmoid(),
            zero.sinc(),
        ),
        lambda zero: ((zero + 1).log(), (zero + 1).acos(), (zero + 1).acosh(), (zero + 4).rsqrt()),
        lambda zero: ((zero + 8).log() / (zero + 2).log(), torch.hypot(zero + 3, zero - 4)),
    )
    check_cases(cases, tmp_path, variants=EVERY_VARIANT, compare=assert_same)


def any_floats(dtype, count):
    """Every exponent is as likely as every other."""
    bits = torch.randint(0, 256, (count * dtype.itemsize,), dtype=torch.uint8)
    return bits.view(dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("variant", EVERY_VARIANT, ids=lambda variant: variant.name)
def test_remainders_are_exact_for_any_quotient(tmp_path, dtype, variant):
    edges = torch.tensor([0, -0.0, 1, 7, 1.7e18 + 512, 5e-324, math.inf, math.nan], dtype=dtype)
    pairs = torch.cartesian_prod(edges, edges)
    x, y = (torch.cat([pairs[:, i], any_floats(dtype, 20_000)]) for i in (0, 1))
    path = export(lambda x, y: (x.fmod(y), x % 7), [x, y], tmp_path / "model.pt2")
    ours, sevens = compile_library(path, *variant.flags)(x, y)
    # PyTorch's vector code gives NaN once the quotient overflows, so the reference is C's.
    with np.errstate(invalid="ignore"):
        assert_same(ours, torch.from_numpy(np.fmod(x.numpy(), y.numpy())))
    assert_same(sevens, x % 7)


@pytest.mark.parametrize("dtype", FLOATS)
def test_no_step_overflows_before_the_result_does(tmp_path, dtype):
    tensors = {
        "x": torch.cat(
            [any_floats(dtype, 500), torch.tensor([1e-30, 0, 0, math.inf], dtype=dtype)]
        ),
        "n": torch.cat(
            [
                torch.randint(-2500, 2500, [500]) // (8 // dtype.itemsize) ** 3,
                torch.tensor([150, 5000, -3, -5000]),
            ]
        ),
    }

    def assert_to_last_bit(got, wanted):
        info = torch.finfo(dtype)
        torch.testing.assert_close(got, wanted, equal_nan=True, rtol=2 * info.eps, atol=info.tiny)

    cases = cases_over(
        tensors, lambda x, n: torch.ldexp(x, n), lambda x: (x.hypot(x * 0.75), x.hypot(x.flip(0)))
    )
    check_cases(cases, tmp_path, compare=assert_to_last_bit)


ODD = ["sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "erf", "expm1", "log1p"]
ROUNDING = ["neg", "abs", "sqrt", "floor", "ceil", "round", "trunc", "reciprocal", "rsqrt"]


@pytest.mark.parametrize("dtype", FLOATS)
def test_zeros_keep_their_sign(tmp_path, dtype):
    zeros = torch.tensor([0.0, -0.0] * 16, dtype=dtype)
    cases = [Case(name, getattr(torch, name), (zeros,)) for name in ODD + ROUNDING]
    cases += cases_over(
        {"x": zeros},
        lambda x: (1 / (x + 0.0), 1 / (x - 0.0), x + -0.0, x - -0.0, 0.0 - x, x + 0, x * 1, x * 0),
        lambda x: (x + torch.zeros_like(x), x // 3, (x - 1) // -3, x.fmod(2), x % -2, x**3),
        lambda x: (
            F.gelu(x.double()),
            F.silu(x),
            F.elu(x),
            F.leaky_relu(x),
            F.hardswish(x),
            F.mish(x),
        ),
        lambda x: (x.atan2(x + 1), x.copysign(-x), (x - 0.3).ceil(), (x - 0.3).round()),
    )
    check_cases(cases, tmp_path, compare=assert_same)


BOUNDED = {
    "erf": (torch.erf, -1, 1),
    "erfc": (torch.erfc, 0, 2),
    "tanh": (torch.tanh, -1, 1),
    "sigmoid": (torch.sigmoid, 0, 1),
    "sin": (torch.sin, -1, 1),
    "cos": (torch.cos, -1, 1),
    "atan": (torch.atan, -math.pi / 2, math.pi / 2),
    "exp": (torch.exp, 0, math.inf),
    "expm1": (torch.expm1, -1, math.inf),
    "cosh": (torch.cosh, 1, math.inf),
    "softplus": (F.softplus, 0, math.inf),
    "logsigmoid": (F.logsigmoid, -math.inf, 0),
    "ndtr": (torch.special.ndtr, 0, 1),
    "gelu over x": (lambda x: F.gelu(x) / x, 0, 1),
    "silu over x": (lambda x: F.silu(x) / x, 0, 1),
    "mish over x": (lambda x: F.mish(x) / x, 0, 1),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("variant", [AVX2, WITHOUT_FMA], ids=lambda variant: variant.name)
def test_functions_stay_in_their_range(tmp_path, dtype, variant):
    near = torch.cat([torch.linspace(1e-9, 10, 100_000), torch.logspace(-30, 8, 20_000)]).to(dtype)
    near = torch.cat([near, torch.tensor([3.634751, math.pi / 2, math.pi], dtype=dtype)])
    x = torch.cat([near, -near])
    path = export(lambda x: [f(x) for f, _, _ in BOUNDED.values()], [x], tmp_path / "model.pt2")
    outputs = compile_library(path, *variant.flags)(x)
    for y, (name, (function, low, high)) in zip(outputs, BOUNDED.items(), strict=True):
        assert ((y >= low) & (y <= high)).all(), name
        assert_near(y, function(x.double()).to(dtype))


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, torch.fmod]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def with_number(functions, x, number):
    """Each function with a Python number, and with a tensor of no dimensions and a wider type."""
    return [
        Case(f"{function.__name__} of {other!r}", lambda x, f=function, y=other: f(x, y), (x,))
        for function in functions
        for other in (number, torch.tensor(number))
    ]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_number_is_rounded_to_16_bits_where_pytorch_rounds_it(tmp_path, dtype):
    x = torch.cat([torch.rand(500) * 40, torch.tensor([0.3])]).to(dtype)
    cases = with_number([*ARITHMETIC, *COMPARISONS, operator.truediv, torch.isin], x, 0.3)
    cases += cases_over(
        {"x": x, "i": torch.randint(2000, 5000, (501,))},
        lambda x: (0.3 - x, torch.tensor(0.3) * x, F.hardshrink(x, 0.3), F.softshrink(x, 0.3)),
        lambda x: (x.clamp(max=0.3) == x[-1], torch.full_like(x, 0.3) - x, F.leaky_relu(-x, 0.3)),
        lambda x: (torch.where(x > 1, x, 0.3) - x[-1], x.masked_fill(x > 1, 0.3).float()),
        lambda x, i: (x + i, x * i, torch.cat([x, i]).double(), i == i.to(x.dtype)),
    )
    check_cases(cases, tmp_path, compare=assert_same)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.int32])
def test_a_number_wraps_to_narrow_integers(tmp_path, dtype):
    x, span = torch.tensor([0, 5, 44, 100, -1, -3]).to(dtype), 2 ** torch.iinfo(dtype).bits
    cases = [
        case
        for number in (-1, span + 44)
        for case in with_number([*ARITHMETIC, *COMPARISONS, operator.and_, torch.isin], x, number)
    ]
    cases += cases_over(
        {"x": x},
        lambda x: (x.clamp(-span, span), x.maximum(torch.tensor(span + 7)), x / -1, x == 44.5),
    )
    check_cases(cases, tmp_path, compare=assert_same)


def test_large_integers_never_pass_through_a_double(tmp_path):
    big = 2**53 + 1
    cases = cases_over(
        {"i": torch.tensor([big - 1, big, big + 1])},
        lambda i: (torch.arange(2**53, 2**53 + 3) - i, torch.arange(big + 2, big - 1, -1) - i),
        lambda i: torch.arange(-(2**60), 2**60 - 1, 2**60 - 1) + i[:1],
        lambda i: (
            i == big,
            i + big,
            i // big,
            i % big,
            i.clamp(max=big),
            i.clamp(min=big),
            i & big,
        ),
        lambda i: (F.threshold(i, big, 2**60 + 1), F.hardtanh(i, 0, big), torch.full_like(i, big)),
        lambda i: (i.masked_fill(i > big, big), torch.where(i > big, i, big), torch.isin(i, big)),
        lambda i: (
            i.sum(),
            i.cumsum(0),
            i.max(),
            i.sort(descending=True).values,
            i.add(i, alpha=big),
        ),
    )
    check_cases(cases, tmp_path, compare=assert_same)
