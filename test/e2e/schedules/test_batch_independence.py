"""A run-time batch is accepted for the models that it is right for, and for no others."""

import warnings

import pytest
import torch
from torch import nn
from torch.nn import functional
from torchvision.models.swin_transformer import ShiftedWindowAttention

from harness import (
    NETWORK_TOLERANCE,
    as_module,
    assert_matches,
    compile_library,
    export,
    randomize,
    reference,
    tcc_error,
)
from scripting import save, script, shape_flags, trace


def batch_dims(inputs):
    batch = torch.export.Dim("batch")
    return tuple({0: batch} for _ in inputs)


def save_pt2(model, inputs, folder):
    return [export(model, inputs, folder / "model.pt2", dynamic_shapes=batch_dims(inputs))]


def save_traced(model, inputs, folder):
    return [save(trace(model, inputs), folder), *shape_flags(inputs, batch=True)]


def save_scripted(model, inputs, folder):
    return [save(script(model), folder), *shape_flags(inputs, batch=True)]


def save_onnx(model, inputs, folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = folder / "model.onnx"
        torch.onnx.export(model, inputs, path, dynamic_shapes=batch_dims(inputs), verbose=False)
    return [path]


class Transformer(nn.Module):
    """The batch is merged with windows and heads, and a class token is repeated along it."""

    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 2, stride=2)
        self.windows = ShiftedWindowAttention(8, [2, 2], [1, 1], 2)
        self.token = nn.Parameter(torch.randn(1, 1, 8))
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.head = nn.Linear(8, 3)

    def forward(self, image, padding):
        x = self.windows(self.patches(image).permute(0, 2, 3, 1)).flatten(1, 2)
        x = torch.cat([self.token.expand(x.size(0), -1, -1), x], 1)
        x, weights = self.attention(x, x, x, key_padding_mask=padding)
        return self.head(x[:, 0]), weights, self.token * 2


def transformer_inputs(batch):
    return torch.randn(batch, 3, 8, 8), torch.arange(17) > torch.randint(4, 17, (batch, 1))


@pytest.mark.parametrize("saver", [save_pt2, save_traced, save_scripted, save_onnx])
def test_any_batch_through_each_importer(saver, tmp_path):
    model = randomize(Transformer(), *transformer_inputs(2))
    library = compile_library(*saver(model, transformer_inputs(4), tmp_path))
    assert [bool(port.batched) for port in library.outputs] == [True, True, False]
    for batch in 1, 5, 8, 19:
        inputs = transformer_inputs(batch)
        assert_matches(library(*inputs), reference(model, inputs), NETWORK_TOLERANCE)
    empty = library(*transformer_inputs(0))
    assert [tuple(y.shape) for y in empty] == [(0, 3), (0, 17, 17), (1, 1, 8)]


TABLE = torch.linspace(-1, 1, 64 * 6).reshape(64, 6)
KERNEL = torch.linspace(-1, 1, 12).reshape(2, 3, 2)


def samples(x):
    return torch.arange(x.size(0))


def siamese(x):
    first, second = torch.cat([x, -x]).softmax(1).chunk(2)
    return first * 2 + second


# Functions of an input of Nx3x6.
INDEPENDENT = {
    "transposed product": lambda x: (TABLE @ x.sum(1).T).T,
    "batch innermost": lambda x: x.permute(1, 2, 0).reshape(-1).exp().view(18, -1).cumsum(0).T,
    "rows as batch": lambda x: functional.max_pool1d(x.reshape(-1, 1, 6), 2).view(x.size(0), -1),
    "zeros": lambda x: torch.zeros(x.size(0) * 3, 1) + x.view(-1, 6),
    "repeat": lambda x: x + TABLE[:3].repeat(x.size(0), 1, 1),
    "own row": lambda x: x[samples(x), x[:, :, 0].argmax(1)],
    "own flat row": lambda x: x.view(-1, 6)[samples(x) * 3 + 2],
    "gather": lambda x: x.gather(2, x.argmax(2, keepdim=True)),
    "batch size cancels": lambda x: x * (x.numel() // x.size(0)),
    "siamese": siamese,
    "padding and convolution": lambda x: functional.conv1d(functional.pad(x, (1, 2)), KERNEL),
}


@pytest.mark.parametrize("case", INDEPENDENT)
def test_independent_samples(case, tmp_path):
    model = as_module(lambda x: INDEPENDENT[case](x).reshape(x.size(0), -1))
    library = compile_library(*save_traced(model, [torch.randn(4, 3, 6)], tmp_path), "-O0")
    inputs = [torch.randn(11, 3, 6)]
    assert_matches(library(*inputs), reference(model, inputs), 1e-5)


MIXES, SIZE = "mixes the samples", "depends on the size of the batch"

ENTANGLED = {
    "mean": (lambda x: x - x.mean(0), MIXES),
    "softmax": (lambda x: x.softmax(0), MIXES),
    "cumsum": (lambda x: x.cumsum(0), MIXES),
    "first sample": (lambda x: x - x[0], MIXES),
    "roll": (lambda x: x.roll(1, 0), MIXES),
    "flip": (lambda x: x.flip(0), SIZE),
    "similarities": (lambda x: (x[:, 0] @ x[:, 0].T).sum(1), MIXES),
    "batch statistics": (lambda x: functional.batch_norm(x, None, None, training=True), MIXES),
    "attention over samples": (
        lambda x: functional.scaled_dot_product_attention(*[x[:, 0]] * 3),
        MIXES,
    ),
    "reshape for transpose": (lambda x: x.reshape(18, -1).T, MIXES),
    "heads in another order": (
        lambda x: (x.view(-1, 6) + x.transpose(0, 1).reshape(-1, 6)).view(-1, 18),
        MIXES,
    ),
    "pool across samples": (lambda x: functional.avg_pool1d(x.permute(1, 2, 0), 3, 1, 1).T, MIXES),
    "run-time index": (lambda x: x.index_select(0, (x[:, 0, 0] > 0).long()), MIXES),
    "next sample": (lambda x: x[(samples(x) + 1) % x.size(0)], SIZE),
    "divided by the batch": (lambda x: x / x.size(0), SIZE),
    "position": (lambda x: x[:, 0, 0] + samples(x), SIZE),
    "table by position": (lambda x: x[:, 0] + TABLE[: x.size(0)], SIZE),
    "column by batch": (lambda x: x[:, 0, x.size(0) % 4], SIZE),
}


@pytest.mark.parametrize("case", ENTANGLED)
def test_entangled_samples_get_no_batch_and_cannot_be_trained(case, tmp_path):
    function, cause = ENTANGLED[case]
    model = nn.Sequential(nn.Tanh(), as_module(function), nn.Tanh())
    arguments = save_traced(model, [torch.randn(4, 3, 6)], tmp_path)
    library = compile_library(*arguments)
    assert not library.info.has_runtime_batch
    for inputs in [torch.randn(4, 3, 6)], [torch.randn(11, 3, 6)]:
        assert_matches(library(*inputs), reference(model, inputs), 1e-5)
    message = tcc_error("compile", *arguments, "-o", tmp_path / "model.so", "--train")
    assert f"layer '1' {cause}" in message and "--input-shape" in message


class BranchOnBatch(nn.Module):
    def __init__(self, smallest, largest):
        super().__init__()
        self.smallest, self.largest = smallest, largest

    def forward(self, x):
        return x * 2 if self.smallest <= x.size(0) and x.size(0) <= self.largest else x * 3


@pytest.mark.parametrize("limits", [(5, 10**6), (2, 10**6), (1, 16)])
def test_a_script_may_branch_on_its_batch(limits, tmp_path):
    model = BranchOnBatch(*limits)
    library = compile_library(*save_scripted(model, (torch.randn(2, 4),), tmp_path))
    for x in (torch.randn(batch, 4) for batch in (1, 2, 4, 5, 16, 17)):
        assert_matches(library(x), [model(x)])


def test_the_batch_must_be_the_first_extent_of_an_output(tmp_path):
    arguments = save_traced(lambda x: (x, x.T), [torch.randn(2, 5)], tmp_path)
    library, x = compile_library(*arguments), torch.randn(7, 5)
    assert not library.info.has_runtime_batch
    assert_matches(library(x), [x, x.T])
