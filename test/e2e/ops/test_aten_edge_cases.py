"""Inputs on which other compilers have gone wrong, with the values that PyTorch gives."""

from math import inf, nan

import pytest
import torch
from torch import nn, tensor
from torch.nn import functional as F

from cases import Case, check_cases
from harness import check, compile_library, export, reference, tcc_error
from library import RunError
from pt2_files import edit_graph, set_argument


def counting(*shape, start=0):
    return (torch.arange(torch.Size(shape).numel()) + float(start)).view(shape)


def training_batch_norm(x):
    mean, variance = torch.zeros(1), torch.ones(1)
    return F.batch_norm(x, mean, variance, training=True, momentum=0.1), mean, variance


def clamp_a_column(x):
    a = x.clone()
    a[:, 0].clamp_(0, 5)
    return a


def nans_at_every_position():
    return torch.eye(9).view(9, 1, 3, 3).masked_fill(torch.eye(9).view(9, 1, 3, 3) > 0, nan)


# A function, its inputs, and its flattened results or their shape.
KNOWN = [
    (
        lambda x, w: F.conv2d(x, w, padding="same", dilation=(2, 3)),
        (counting(1, 3, 28, 31).sin(), counting(8, 3, 3, 5).cos()),
        torch.Size([1, 8, 28, 31]),
    ),
    (
        lambda x: F.conv2d(x, torch.ones(1, 1, 1, 8), padding=(0, 7)),
        (torch.ones(1, 1, 1, 16),),
        [*range(1, 8), *[8] * 9, *range(7, 0, -1)],
    ),
    (
        lambda x: F.conv_transpose2d(x, torch.ones(1, 1, 3, 3), None, 2, 1, 1),
        (torch.ones(1, 1, 2, 2),),
        [1, 2, 1, 1, 2, 4, 2, 2, 1, 2, 1, 1, 1, 2, 1, 1],
    ),
    (
        lambda x, w: F.conv_transpose2d(x, w, groups=2),
        (counting(1, 4, 5, 5), counting(4, 3, 3, 3)),
        torch.Size([1, 6, 7, 7]),
    ),
    (
        lambda x: F.max_pool2d(x, 2, 2, 1, ceil_mode=True),
        (counting(1, 5, 5),),
        torch.Size([1, 3, 3]),
    ),
    (lambda x: F.max_pool2d(x, 2, 1, dilation=2), (counting(1, 4, 4, start=1),), [11, 12, 15, 16]),
    (lambda x: F.max_pool2d(x, 3), (nans_at_every_position(),), [nan] * 9),
    (F.relu, (tensor([nan, -1, 1] * 11),), [nan, 0, 1] * 11),
    (lambda x: F.adaptive_avg_pool2d(x, (1, 3)), (counting(1, 1, 10),), [1.5, 4.5, 7.5]),
    (
        training_batch_norm,
        (counting(4, 1, start=1),),
        [-1.3416, -0.4472, 0.4472, 1.3416, 0.25, 1.0667],
    ),
    (F.cross_entropy, (counting(2, 3), tensor([-100, -100])), [nan]),
    (F.nll_loss, (-counting(3, 2, start=1), tensor([0, -100, 1]), tensor([1.0, 3])), [4.75]),
    (F.cross_entropy, (tensor([[-inf, 0]]), tensor([1])), [0]),
    (lambda x: F.log_softmax(x, 0), (tensor([-800.0, -1000, 900]),), [-1700, -1900, 0]),
    (F.binary_cross_entropy, (tensor([0.0]), tensor([1.0])), [100]),
    (clamp_a_column, (tensor([[-1.0, -1], [9, 9]]),), [0, -1, 5, 9]),
    (lambda x: x.to(torch.int32), (tensor([1.9, -1.9]),), [1, -1]),
    (lambda x: x.to(torch.uint8), (tensor([300]),), [44]),
    (lambda x: x.half(), (tensor([70000.0]),), [inf]),
    (lambda x: x.bfloat16(), (tensor([1.00390625, 1.01171875]),), [1, 1.015625]),
    (lambda x: x.bool(), (tensor([nan, 0.1, -0.0]),), [1, 1, 0]),
]


@pytest.mark.parametrize("decompose", [False, True])
def test_known_results(decompose, tmp_path):
    for function, inputs, known in KNOWN:
        results = reference(function, inputs)
        if isinstance(known, torch.Size):
            assert results[0].shape == known
        else:
            flat = torch.cat([result.double().flatten() for result in results])
            assert flat.tolist() == pytest.approx(known, abs=1e-4, nan_ok=True)
    cases = [Case(f"case {i}: {known}", f, inputs) for i, (f, inputs, known) in enumerate(KNOWN)]
    check_cases(cases, tmp_path, decompose=decompose)


class ConvolutionsWithNorms(nn.Module):
    def __init__(self):
        super().__init__()
        self.alone, self.shared = nn.Conv2d(3, 5, 3), nn.Conv2d(3, 5, 3)
        self.norm = nn.BatchNorm2d(5)
        for values in (self.norm.weight.data, self.norm.running_mean, self.norm.running_var):
            values.uniform_(0.2, 2)

    def forward(self, x):
        shared = self.shared(x)
        return self.norm(self.alone(x)), self.norm(shared) + shared, shared


def test_folding_scales_the_bias_and_spares_other_users(tmp_path):
    check(ConvolutionsWithNorms().eval(), (torch.randn(2, 3, 6, 7),), tmp_path)


def indexed(x, index, probability):
    return (
        F.nll_loss(x, index[:1]),
        F.embedding(index[1], x.T),
        x[:, index[2:3]],
        x.gather(1, index[None, 3:4]),
        x.scatter(1, index[None, 4:5], 1.0),
        10 // index[5],
        F.binary_cross_entropy(probability, torch.ones(1)),
    )


def test_values_out_of_range_give_an_error_status(variant, tmp_path):
    x, index, probability = torch.randn(1, 2), torch.ones(6, dtype=torch.int64), tensor([0.5])
    path = export(indexed, (x, index, probability), tmp_path / "model.pt2")
    library = compile_library(path, *variant.flags)
    wrong = [(0, 5), (0, -1), (1, 2), (1, -1), (2, -3), (2, 1 << 40), (3, 2), (4, -(1 << 62))]
    for position, value in wrong:
        with pytest.raises(RunError, match="out of range"):
            library(x, index.index_fill(0, tensor(position), value), probability)
    with pytest.raises(RunError, match="divided by zero"):
        library(x, index.index_fill(0, tensor(5), 0), probability)
    with pytest.raises(RunError, match="not between 0 and 1"):
        library(x, index, tensor([1.5]))
    torch.testing.assert_close(
        library(x, index, probability), reference(indexed, (x, index, probability))
    )


def test_pool_padding_beyond_half_the_kernel(tmp_path):
    path = export(
        nn.Sequential(nn.MaxPool2d(2, 2, 1)), (torch.randn(1, 1, 4, 4),), tmp_path / "m.pt2"
    )
    edit_graph(path, lambda graph: set_argument(graph["nodes"][0], "padding", {"as_ints": [2, 2]}))
    message = tcc_error("compile", path, "-o", tmp_path / "m.so")
    assert "layer '0'" in message and "half of the kernel size" in message


def test_training_batch_norm_of_one_value_per_channel(tmp_path):
    path = export(nn.BatchNorm1d(3), (torch.randn(2, 3),), tmp_path / "m.pt2")
    message = tcc_error("compile", path, "-o", tmp_path / "m.so", "--input-shape", "1x3")
    assert "more than one value per channel" in message
