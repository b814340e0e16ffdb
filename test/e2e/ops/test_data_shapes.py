"""Sizes and control flow that follow the data, and the ops that sort, scatter and transform."""

import numpy as np
import pytest
import torch
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan
from torchvision import ops

import scripting
import tcc as package
from harness import (
    AVX2,
    VARIANTS,
    as_module,
    assert_matches,
    compile_library,
    export,
    reference,
    tcc,
)
from library import RunError
from onnx_models import export_onnx
from open_models import OPEN


def counts(x):
    return (x.nan_to_num().abs() * 2).long().clamp(max=9)


def boxes_of(x):
    corners = x[:, :4].nan_to_num().abs() * 4
    return torch.cat([corners[:, :2], corners[:, :2] + corners[:, 2:] + 1], 1)


def aligned(**options):
    def pool(x):
        image = torch.arange(2 * 3 * 9 * 11.0).reshape(2, 3, 9, 11).sin()
        regions = torch.cat([(x[:, :1] > 0).float(), boxes_of(x) - 2], 1)
        return ops.roi_align(image, regions, (2, 3), 0.75, **options)

    return pool


def first_rows(x):
    count = (x[:, 0] > 0).sum().item()
    return x[:count], x[-count:] * 2, torch.ones(count, 2).cumsum(0), torch.arange(count)


def with_masked_rows(x):
    y, rows = x.clone(), x[:, 0] > 0
    y[rows] = x[rows].softmax(1)
    return y


def halved_until_small(x):
    def halve(rounds, y):
        return rounds + 1, y / 2

    return torch.while_loop(
        lambda _, y: y.abs().sum() > 1, halve, (torch.tensor(0), x.nan_to_num())
    )


def selected_in_loop(x):
    def step(rounds, y):
        return rounds + 1, y - y[y > 0].sum() / y.numel()

    return torch.while_loop(lambda rounds, _: rounds < 3, step, (torch.tensor(0), x.nan_to_num()))


def transformed(transform):
    return lambda x: torch.view_as_real(transform(x.nan_to_num()))


# Each takes a matrix of any number of rows, and six columns.
FUNCTIONS = {
    "mask": lambda x: (x[x > 0], x[x[:, 0] > 0].exp().sum(0), x[:, x[0] > 0]),
    "nonzero": lambda x: ((x > 0.5).nonzero(), x.masked_select(x < 0)),
    "two masks": lambda x: torch.cat([x[x[:, 0] > 0], x[x[:, 1] > 0] @ torch.eye(6).flip(0)]),
    "mask of a mask": lambda x: (lambda y: y[y[:, 1] < 0])(x[x[:, 0] > 0]),
    "masked rows": with_masked_rows,
    "item": first_rows,
    "unique": lambda x: counts(x).unique(return_inverse=True, return_counts=True),
    "unique rows": lambda x: (x[:, :2] > 0).long().unique(dim=0, return_inverse=True),
    "runs": lambda x: counts(x).unique_consecutive(return_counts=True),
    "repeats": lambda x: x.repeat_interleave(counts(x[:, 0]), 0),
    "bins": lambda x: counts(x).flatten().bincount(x.flatten(), minlength=2),
    "sort": lambda x: (
        *x.sort(dim=0, stable=True),
        *x.flatten().sort(descending=True, stable=True),
    ),
    "sort integers": lambda x: (counts(x) - 3).sort(dim=0, descending=True, stable=True),
    "top": lambda x: (x.flatten().topk(3).values, x.flatten().topk(2, largest=False).values),
    "median": lambda x: (x.median(0).values, x.median()),
    "search": lambda x: torch.searchsorted(
        x[:, 0].nan_to_num().sort().values, x.nan_to_num(), right=True
    ),
    "members": lambda x: torch.isin(counts(x), counts(x[:, 0] * 3)),
    "index_add": lambda x: x.new_ones(10, 6).index_add(0, counts(x[:, 0]), x),
    "scatter": lambda x: x.new_zeros(10, 6).scatter_reduce(
        0, counts(x), x, "amax", include_self=False
    ),
    "suppression": lambda x: ops.nms(boxes_of(x), x[:, 5].nan_to_num(), 0.3),
    "regions": aligned(sampling_ratio=2, aligned=True),
    "adaptive regions": aligned(),
    "cond": lambda x: torch.cond(x[0, 0] > 0, lambda y: y[y > 0].sum() + y, torch.cos, [x]),
    "while": halved_until_small,
    "scan": lambda x: scan(lambda c, row: (c * 0.5 + row, c.sum()), x.new_ones(6), x),
    "selection in a loop": selected_in_loop,
    "map": lambda x: map_rows(lambda row, w: row.softmax(0) * w, x, x[0] * 2),
    "fft of any length": transformed(lambda x: torch.fft.fft(x, dim=0)),
    "short fft": transformed(lambda x: torch.fft.rfft(x, 16, norm="ortho")),
    "long fft": transformed(lambda x: torch.fft.ifft(torch.complex(x, x.cos()), 1200)),
    "prime fft": transformed(lambda x: torch.fft.rfft(x, 1031)),
    "filter": lambda x: torch.fft.irfft(torch.fft.rfft(x.nan_to_num()).conj() * (2 - 1j), 7),
    "complex": lambda x: (
        torch.view_as_complex(x.nan_to_num().reshape(-1, 3, 2)).exp() / (1 + 2j)
    ).abs(),
}


def matrices():
    """Also some in which nothing, or everything, is positive, and one with ties and NaN."""
    yield from (torch.randn(rows, 6) for rows in (2, 3, 37, 700))
    yield from (torch.rand(5, 6) + 0.1, -torch.rand(5, 6) - 0.1)
    yield torch.randn(40, 6).round().where(torch.rand(40, 6) > 0.1, torch.nan)


def check_on_matrices(path, function, variants):
    for variant in variants:
        library = compile_library(path, *variant.flags)
        for x in matrices():
            assert_matches(library(x), reference(function, [x]), 1e-5)


def export_rows(function, folder):
    return export(
        function, [torch.randn(9, 6)], folder / "model.pt2", dynamic_shapes=(({0: OPEN},),)
    )


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_of_any_rows(name, tmp_path):
    check_on_matrices(export_rows(FUNCTIONS[name], tmp_path), FUNCTIONS[name], VARIANTS[:2])


@pytest.mark.parametrize("name", ["two masks", "selection in a loop", "cond"])
def test_saved_modules(name, tmp_path):
    path = export_rows(FUNCTIONS[name], tmp_path)
    for saved in tmp_path / "saved.mlir", tmp_path / "saved.mlirbc":
        tcc("compile", path, "-o", saved)
        check_on_matrices(saved, FUNCTIONS[name], [AVX2])


@pytest.mark.parametrize("name", ["mask", "masked rows", "unique rows", "suppression", "regions"])
def test_as_onnx(name, tmp_path):
    module, axes = as_module(FUNCTIONS[name]), {"input_names": ["x"], "dynamic_axes": {"x": [0]}}
    path = export_onnx(module, [torch.randn(9, 6)], tmp_path / "model.onnx", dynamo=False, **axes)
    check_on_matrices(path, module, [AVX2])


class Steered(nn.Module):
    def forward(self, x):
        x, rounds = x.nan_to_num(), 0
        if bool(x[0, 0] > 0):  # noqa: SIM108
            x = x[x[:, 1] > 0] + 1
        else:
            x = x * 3
        while bool(x.abs().sum() > 2):
            x, rounds = x / 2, rounds + 1
        for i in range(rounds):
            x = x + i
        return x


@pytest.mark.parametrize("form", ["script", "onnx"])
def test_a_script_that_the_data_steers(form, tmp_path):
    script = scripting.script(Steered())
    if form == "onnx":
        axes = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}
        path = export_onnx(script, [torch.randn(9, 6)], tmp_path / "a.onnx", dynamo=False, **axes)
    else:
        path = scripting.save(script, tmp_path)
    library = compile_library(path, "--input-shape", "Rx6")
    for x in matrices():
        assert_matches(library(x), [Steered()(x)], 1e-5)


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers_of_any_length(layer, tmp_path):
    network = layer(6, 20, num_layers=2, bidirectional=True)
    axes = {"input_names": ["x"], "dynamic_axes": {"x": [0, 1]}}
    path = export_onnx(network, [torch.randn(9, 1, 6)], tmp_path / "a.onnx", dynamo=False, **axes)
    library = compile_library(path)
    for x in (torch.randn(1, 1, 6), torch.randn(2000, 3, 6)):
        assert_matches(library(x), reference(network, [x]), 1e-5)


def test_a_spectrogram_and_back(tmp_path):
    def there_and_back(x):
        window = torch.hann_window(48)
        spectrum = torch.stft(x, 64, 16, 48, window, return_complex=True)
        return spectrum.abs() ** 2, torch.istft(spectrum * 0.5, 64, 16, 48, window)

    path = export(
        there_and_back, [torch.randn(2, 400)], tmp_path / "a.pt2", dynamic_shapes=(({1: OPEN},),)
    )
    for x in (torch.randn(2, 100), torch.randn(2, 1777)):
        assert_matches(compile_library(path)(x), reference(there_and_back, [x]), 1e-5)


def test_only_the_branch_that_is_taken_can_fail(tmp_path):
    def look_up(x, at):
        return torch.cond(at[0] < 4, lambda: x[at], lambda: x[:1] * 0, [])

    x = torch.randn(4)
    library = compile_library(export(look_up, [x, torch.tensor([1])], tmp_path / "a.pt2"))
    assert library(x, torch.tensor([9]))[0].tolist() == [0]
    with pytest.raises(RunError, match="index is out of range"):
        library(x, torch.tensor([-9]))


def test_bad_sizes_give_a_status_and_leave_the_instance_usable():
    model = package.compile(
        as_module(lambda n: torch.ones(n.item(), 1024).cumsum(0)), torch.tensor(3)
    )
    for size, message in [(-1, ">= 0"), (2**62, "too large"), (2**36, "too large|memory")]:
        with pytest.raises(package.Error, match=message):
            model(np.array(size))
        assert model(np.array(2))[:, 0].tolist() == [1, 2]
    assert model(np.array(0)).shape == (0, 1024)


def test_an_instance_can_bound_loops_on_data(tmp_path):
    path = export_rows(halved_until_small, tmp_path)
    model = package.compile(path, max_iterations=10)
    with pytest.raises(package.Error, match="max_iterations"):
        model(np.full((2, 6), 1e6, np.float32))
    assert model(np.ones((2, 6), np.float32))[0] == 4
    np.save(tmp_path / "x.npy", np.ones((2, 6), np.float32))
    command = ("run", path, tmp_path / "x.npy", "-o", tmp_path / "y.npz", "--max-iterations")
    assert "max_iterations" in tcc(*command, 3, status=1).stderr
    tcc(*command, 4)
    assert np.load(tmp_path / "y.npz")["output1"].shape == (2, 6)
