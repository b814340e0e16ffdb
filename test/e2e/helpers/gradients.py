"""Compiles models with --train, and compares their gradients with those of PyTorch's autograd."""

import copy
import os
import tempfile
import warnings
from ctypes import byref, c_int32, c_void_p
from pathlib import Path

import torch

import runtime_library as api
from cases import Case, combine, limits_for
from harness import VARIANTS, assert_matches, copy_of, export, tcc
from library import tensors_of

INPUTS, PARAMETERS, BOTH = 1, 2, 3

# The gradients that PyTorch is known to refuse, and that so go unchecked: a part of the case's
# label, and a part of PyTorch's message. Any other refusal fails the test.
_BY = "is not differentiable with respect to argument"
EXPECTED_REFUSALS = [
    ("tracked_batch_norm", f"{_BY} 'running_"),
    ("use_input_stats=False", f"{_BY} 'running_"),
    ("cross_entropy", f"{_BY} 'weight'"),
    ("nll_loss", f"{_BY} 'weight'"),
    ("soft_margin_loss", f"{_BY} 'target'"),
    ("floor_divide", "derivative for aten::floor_divide is not implemented"),
    ("heaviside", "derivative for aten::heaviside is not implemented"),
    ("'negative_slope': -", "In-place leakyReLu backward calculation"),
    ("a.chunk(2, 1)[1].sigmoid_()", "is a view and is being modified inplace"),
    ("m.scatter(0, k[:1], -m)", "ScatterBackward0 returned an invalid gradient"),
]


def handles(tensors):
    return (c_void_p * len(tensors))(
        *(None if t is None else api.from_torch(t.detach().clone()) for t in tensors)
    )


def tensors(array):
    return [api.to_torch(c_void_p(handle)) if handle else None for handle in array]


class Step:
    """A model file, compiled with --train and opened through the C API."""

    def __init__(self, path, *flags, outputs=1):
        handle, library = tempfile.mkstemp(".so", "step", dir=Path(path).parent)
        os.close(handle)
        self.messages = tcc("compile", path, "-o", library, "--train", *flags).stderr
        self.module = api.create("module_open", library.encode(), None)
        self.outputs, self.inputs = outputs, 0

    def forward(self, *inputs):
        self.inputs, results = len(inputs), (c_void_p * self.outputs)()
        api.call("module_forward", self.module, handles(inputs), len(inputs), results, len(results))
        return tensors(results)

    def backward(self, *gradients, parts=BOTH):
        results = (c_void_p * self.inputs)()
        given = handles(gradients)
        api.call(
            "module_backward", self.module, c_int32(parts), given, len(given), results, len(results)
        )
        return tensors(results)

    def set_training(self, training):
        api.query("module_set_training", self.module, c_int32(training))

    def get(self, name, what="module_get"):
        handle = c_void_p()
        api.call(what, self.module, name.encode(), byref(handle))
        return api.to_torch(handle).detach().clone()

    def gradient(self, name):
        return self.get(name, "module_get_gradient")


def seeds_for(outputs):
    return [torch.randn_like(y) if y.is_floating_point() else None for y in outputs]


def autograd(function, inputs, variables, seeds):
    """The gradients of the inputs at the positions `variables`, with None for all others."""
    inputs = [x.detach().clone().requires_grad_(i in variables) for i, x in enumerate(inputs)]
    outputs = tensors_of(function(*(x.clone() for x in inputs)))
    pairs = [(y, seed) for y, seed in zip(outputs, seeds, strict=True) if y.requires_grad]
    if pairs:
        torch.autograd.backward(*zip(*pairs, strict=True))
    return [
        (torch.zeros_like(x) if x.grad is None else x.grad) if x.requires_grad else None
        for x in inputs
    ]


def expected_gradients(case, seeds):
    """None for an input that has no gradient, or whose refusal is expected."""
    gradients = [None] * len(case.inputs)
    for index, x in enumerate(case.inputs):
        try:
            if x.dtype in (torch.float32, torch.float64):
                gradients[index] = autograd(case.function, case.inputs, {index}, seeds)[index]
        except RuntimeError as error:
            if not any(op in case.label and why in str(error) for op, why in EXPECTED_REFUSALS):
                error.add_note(f"PyTorch has no gradient for input {index} of {case.label}")
                raise
    return gradients


def check_gradients(cases, folder, decompose=False, variants=VARIANTS):
    """Checks many functions as one model, in which each has inputs of its own."""
    torch.manual_seed(0)
    cases = [Case(c.label, c.function, tuple(x.clone() for x in c.inputs)) for c in cases]
    function, inputs = combine(cases)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = export(function, inputs, folder / "cases.pt2", decompose)
        seeds = [seeds_for(tensors_of(c.function(*copy_of(c.inputs)))) for c in cases]
        expected = [
            (f"{case.label}, input {index}", gradient)
            for case, own in zip(cases, seeds, strict=True)
            for index, gradient in enumerate(expected_gradients(case, own))
        ]
    assert any(gradient is not None for _, gradient in expected)
    seeds = [seed for own in seeds for seed in own]
    failures = []
    for variant in variants:
        step = Step(path, *variant.flags, outputs=len(seeds))
        step.forward(*inputs)
        for got, (label, wanted) in zip(step.backward(*seeds), expected, strict=True):
            if wanted is None:
                continue
            limits = {name: 5 * limit for name, limit in limits_for(wanted).items()}
            # Where PyTorch has no finite slope, any value will do.
            got = torch.where(wanted.isfinite(), got, wanted)
            try:
                torch.testing.assert_close(got, wanted, equal_nan=True, **limits)
            except AssertionError as error:
                failures.append(f"{variant.name}: {label}\n    {' '.join(str(error).split())}")
    assert not failures, "\n".join(failures)


def check_step(step, network, inputs, tolerance=1e-4):
    """Compares one forward and backward pass, of a step that has not run yet, with the network's.

    PyTorch runs in f64. A gradient that cancels to nothing, as a bias's does before a batch norm,
    is held to a share of the largest one instead of its own size.
    """
    network = copy.deepcopy(network).double()
    wide = [x.double().requires_grad_() if x.is_floating_point() else x for x in inputs]
    outputs = tensors_of(network(*wide))
    seeds = seeds_for(outputs)
    torch.autograd.backward(outputs, seeds)

    assert_matches(step.forward(*inputs), [y.detach().float() for y in outputs], tolerance)
    for got, x in zip(step.backward(*(seed.float() for seed in seeds)), wide, strict=True):
        if x.grad is not None:
            assert_matches([got], [x.grad.float()], tolerance)
    gradients = {name: p.grad for name, p in network.named_parameters() if p.grad is not None}
    largest = max(gradient.abs().max().item() for gradient in gradients.values())
    for name, wanted in gradients.items():
        size = max(wanted.abs().max().item(), 0.01 * largest)
        error = (step.gradient(name) - wanted).abs().max().item()
        assert error <= tolerance * size, f"{name} is off by {error / size:.1e}"
    for name, wanted in network.state_dict().items():
        assert_matches([step.get(name).to(wanted.dtype)], [wanted], tolerance)
