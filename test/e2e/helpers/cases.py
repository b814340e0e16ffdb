"""Checks many small functions at once, as one model: exporting and compiling cost seconds."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch

from harness import VARIANTS, compile_library, copy_of, export, reference


@dataclass
class Case:
    label: str
    function: Callable
    inputs: tuple


def cases_over(tensors, *functions):
    """Each function takes, by its parameters' names, some of the named `tensors`."""
    return [
        Case(
            inspect.getsource(function).strip(),
            function,
            tuple(tensors[name] for name in inspect.signature(function).parameters),
        )
        for function in functions
    ]


def combine(cases):
    """One function for all the cases, and its inputs."""
    inputs = list({id(tensor): tensor for case in cases for tensor in case.inputs}.values())
    position = {id(tensor): index for index, tensor in enumerate(inputs)}

    def function(*given):
        return [case.function(*(given[position[id(t)]] for t in case.inputs)) for case in cases]

    return function, copy_of(tuple(inputs))


def limits_for(expected):
    """Rounding errors grow with the largest values in a sum, not with the sum."""
    if expected.dtype in (torch.float16, torch.bfloat16):
        return {"rtol": 4 * torch.finfo(expected.dtype).eps, "atol": 0.02}
    if not expected.is_floating_point():
        return {}
    sizes = expected[expected.isfinite() & (expected != 0)].abs()
    typical = sizes.median().item() if sizes.numel() else 0
    error = 1e-5 if expected.dtype == torch.float32 else 1e-10
    return {"rtol": error, "atol": error * max(typical, 0.2)}


def assert_near(got, wanted):
    torch.testing.assert_close(got, wanted, equal_nan=True, **limits_for(wanted))


def assert_same(got, wanted):
    """Also tells 0 from -0."""
    torch.testing.assert_close(got, wanted, equal_nan=True, rtol=0, atol=0)
    zeros = wanted == 0
    assert torch.equal(got.signbit()[zeros], wanted.signbit()[zeros]), "a zero has the wrong sign"


def check_saved_cases(cases, path, *flags, variants=VARIANTS, compare=assert_near):
    """Compares a saved model of `combine(cases)` with PyTorch, and names each case that differs."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = [(c.label, y) for c in cases for y in reference(c.function, c.inputs)]
    failures = []
    for variant in variants:
        actual = compile_library(path, *variant.flags, *flags)(*combine(cases)[1])
        for got, (label, wanted) in zip(actual, expected, strict=True):
            try:
                compare(got, wanted)
            except AssertionError as error:
                failures.append(f"{variant.name}: {label}\n    {' '.join(str(error).split())}")
    assert not failures, "\n".join(failures)


def check_cases(cases, folder, *flags, decompose=False, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = export(*combine(cases), folder / "cases.pt2", decompose)
    check_saved_cases(cases, path, *flags, **options)
