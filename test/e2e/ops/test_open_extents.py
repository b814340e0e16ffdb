"""Ops, guards and ranges with extents that are known only at run time."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

from harness import (
    AVX2,
    VARIANTS,
    as_module,
    assert_matches,
    compile_library,
    export,
    randomize,
    reference,
    tcc,
    tcc_error,
)
from library import RunError
from onnx_models import export_onnx
from open_models import OPEN


def resize(**options):
    return lambda x: F.interpolate(x, **options)


def double_conv(channels, filters):
    return nn.Sequential(
        nn.Conv2d(channels, filters, 3, padding=1),
        nn.BatchNorm2d(filters),
        nn.ReLU(),
        nn.Conv2d(filters, filters, 3, padding=1),
    )


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.middle, self.up = (
            double_conv(8, 16),
            double_conv(16, 32),
            double_conv(32, 8),
        )
        self.grow = nn.ConvTranspose2d(32, 16, 2, stride=2)

    def forward(self, x):
        skip = self.down(x)
        y = self.grow(self.middle(F.max_pool2d(skip, 2)))
        y = F.pad(y, (0, skip.shape[3] - y.shape[3], 0, skip.shape[2] - y.shape[2]))
        return self.up(torch.cat([skip, y], 1))


def windows_of_four(x):
    x = F.pad(x, (0, -x.shape[3] % 4, 0, -x.shape[2] % 4))
    n, c, h, w = x.shape
    return (
        x.view(n, c, h // 4, 4, w // 4, 4).permute(0, 2, 4, 3, 5, 1).reshape(-1, 16, c).softmax(1)
    )


def pad_as_tensorflow(x):
    # While tracing, extents are tensors already.
    rows, columns = (n if torch.is_tensor(n) else torch.tensor(n) for n in x.shape[2:])
    h, w = (((n / 2).ceil() * 2 + 1 - n).clamp(min=0).long() for n in (rows, columns))
    return F.pad(x, (w // 2, w - w // 2, h // 2, h - h // 2))


# Each takes [N, 8, H, W].
IMAGE_MODELS = {
    "winograd": lambda: nn.Conv2d(8, 32, 3, padding=1),
    "strided": lambda: nn.Conv2d(8, 24, 5, stride=2, padding=2),
    "dilated": lambda: nn.Conv2d(8, 16, 3, padding=12, dilation=12),
    "depthwise chain": lambda: nn.Sequential(
        nn.Conv2d(8, 48, 1), nn.Conv2d(48, 48, 3, 2, 1, groups=48), nn.ReLU6(), nn.Conv2d(48, 8, 1)
    ),
    "reflected": lambda: nn.Conv2d(8, 4, 3, padding=1, padding_mode="reflect"),
    "transposed": lambda: nn.ConvTranspose2d(8, 5, 3, 2, 1, output_padding=1),
    "pools": lambda: nn.Sequential(nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.AvgPool2d(3, 1, 1)),
    "group norm": lambda: nn.GroupNorm(2, 8),
    "u-net": UNet,
    "nearest": lambda: resize(scale_factor=1.5),
    "bilinear": lambda: resize(size=(9, 14), mode="bilinear"),
    "bicubic": lambda: resize(scale_factor=2, mode="bicubic", align_corners=True),
    "back to size": lambda: lambda x: F.interpolate(x[..., ::2, ::3], x.shape[2:], mode="bilinear"),
    "pixel shuffle": lambda: nn.PixelShuffle(2),
    "windows": lambda: windows_of_four,
    "sizes as values": lambda: lambda x: x / x.shape[2] + torch.arange(x.shape[3]) * x.shape[0],
    "across samples": lambda: lambda x: (x - x.mean(0)).flip(0).cumsum(3)[:, :, 1:-1],
}
IMAGE_SIZES = [(2, 20, 24), (1, 5, 7), (3, 37, 11), (1, 16, 64)]


def open_image_file(model, form, folder):
    example, axes = [torch.randn(2, 8, 20, 24)], [0, 2, 3]
    if form == "pt2":
        shapes = [dict.fromkeys(axes, Dim.AUTO)]
        return export(
            model, example, folder / "model.pt2", dynamic_shapes=as_arguments(model, shapes)
        )
    options = {"input_names": ["x"], "dynamic_axes": {"x": axes}}
    return export_onnx(as_module(model), tuple(example), folder / "model.onnx", False, **options)


def as_arguments(model, shapes):
    """A function's inputs are all one argument of its module."""
    return shapes if isinstance(model, nn.Module) else [tuple(shapes)]


@pytest.mark.parametrize("form", ["pt2", "onnx"])
@pytest.mark.parametrize("name", IMAGE_MODELS)
def test_images_of_any_size(name, form, tmp_path):
    model = IMAGE_MODELS[name]()
    if isinstance(model, nn.Module):
        randomize(model, torch.randn(2, 8, 20, 24))
    path = open_image_file(model, form, tmp_path)
    # Export assumes that a map which needed no padding never does.
    sizes = IMAGE_SIZES[::3] if form == "pt2" and name in ("u-net", "windows") else IMAGE_SIZES
    for variant in VARIANTS if form == "onnx" else [AVX2]:
        library = compile_library(path, *variant.flags)
        for n, h, w in sizes:
            x = torch.randn(n, 8, h, w)
            assert_matches(library(x), reference(model, [x]), 2e-5)


def test_padding_that_is_computed_in_floats(tmp_path):
    library = compile_library(open_image_file(pad_as_tensorflow, "onnx", tmp_path))
    for x in (torch.randn(n, 8, h, w) for n, h, w in IMAGE_SIZES):
        assert_matches(library(x), [pad_as_tensorflow(x)])


def compile_open(function, example, shapes, folder, *flags):
    path = export(function, example, folder / "m.pt2", dynamic_shapes=[tuple(shapes)])
    return compile_library(path, *flags)


def test_a_graph_of_any_nodes_and_edges(tmp_path):
    def propagate(features, sources, targets):
        return torch.zeros_like(features).index_add(0, targets, features[sources]).relu()

    def graph(nodes, edges):
        return [torch.randn(nodes, 6), *torch.randint(nodes, (2, edges))]

    edges = {0: Dim("edges")}
    library = compile_open(propagate, graph(5, 9), [{0: Dim("nodes")}, edges, edges], tmp_path)
    for inputs in [graph(5, 9), graph(1, 3), graph(23, 101), graph(4, 0)]:
        assert_matches(library(*inputs), reference(propagate, inputs))


def test_an_extent_of_zero(tmp_path):
    def model(x):
        return x.sum(1), x.mean(1), x @ x.mT, x.mT @ x, torch.cat([x, x + 1], 1).softmax(1)

    library = compile_open(model, [torch.randn(2, 5, 3)], [{0: Dim("n"), 1: Dim("t")}], tmp_path)
    for shape in [(2, 0, 3), (0, 4, 3), (0, 0, 3), (1, 1, 3)]:
        x = torch.randn(shape)
        assert_matches(library(x), reference(model, [x]))


GUARDS = {
    "parity": (lambda x: F.pad(x, (0, 1)) if x.shape[1] % 2 else x + 1, (2, 8), {1: OPEN}, (2, 7)),
    "unequal": (
        lambda x: x + 1 if x.shape[1] == x.shape[2] else x - 1,
        (2, 4, 6),
        {1: OPEN, 2: OPEN},
        (2, 5, 5),
    ),
    "small batch": (
        lambda x: x + 1 if x.shape[0] <= 16 else x - 1,
        (4, 3),
        {0: Dim("n", max=16)},
        (20, 3),
    ),
    "derived": (lambda x: x + 1, (2, 8), {1: 2 * Dim("d", min=3, max=10)}, (2, 22)),
}


@pytest.mark.parametrize("saved_as", ["", ".mlir", ".mlirbc"])
@pytest.mark.parametrize("name", GUARDS)
def test_a_guard_holds_for_each_call(name, saved_as, tmp_path):
    function, shape, dims, refused = GUARDS[name]
    x = torch.randn(shape)
    path = export(function, [x], tmp_path / "m.pt2", dynamic_shapes=[(dims,)])
    if saved_as:
        tcc("compile", path, "-o", path := path.with_suffix(saved_as))
    library = compile_library(path)
    with pytest.raises(RunError, match=r"needs|exported") as refusal:
        library(torch.randn(refused))
    assert refusal.value.status == 1
    assert_matches(library(x), [function(x)])


@pytest.mark.parametrize("name", GUARDS)
def test_a_guard_holds_for_a_fixed_shape(name, tmp_path):
    function, shape, dims, refused = GUARDS[name]
    path = export(function, [torch.randn(shape)], tmp_path / "m.pt2", dynamic_shapes=[(dims,)])
    option = "x".join(map(str, refused))
    assert "exported for" in tcc_error(
        "compile", path, "-o", tmp_path / "m.so", "--input-shape", option
    )


def test_extent_widens_a_range(tmp_path):
    example, shapes = [torch.randn(4, 3)], [{0: Dim("n", max=16)}]
    library = compile_open(torch.relu, example, shapes, tmp_path, "--extent", "N=1:64")
    x = torch.randn(40, 3)
    assert_matches(library(x), [x.relu()])


def test_unrelated_first_extents_are_one_batch_unless_they_are_named(tmp_path):
    def model(a, b):
        return a + 1, b * 2

    example, shapes = [torch.randn(4, 3), torch.randn(5, 2)], [({0: Dim("a")}, {0: Dim("b")})]
    path = export(model, example, tmp_path / "m.pt2", dynamic_shapes=shapes)
    assert "--input-shape inputs_1=Mx2" in tcc("compile", path, "-o", tmp_path / "m.so").stderr
    library = compile_library(path, "--input-shape", "Nx3", "--input-shape", "Mx2")
    assert_matches(library(*example), model(*example))


def test_a_window_that_does_not_fit_is_named(tmp_path):
    path = open_image_file(nn.Conv2d(8, 4, 5), "onnx", tmp_path)
    library = compile_library(path, "--input-shape", "1x8xHxW")
    with pytest.raises(RunError, match="H >= 5, since layer"):
        library(torch.randn(1, 8, 4, 9))


def test_an_op_that_needs_a_fixed_extent_says_so(tmp_path):
    def shrink(x):
        return torch.nn.functional.interpolate(x, (4, 4), mode="bilinear", antialias=True)

    inputs, shapes = [torch.randn(1, 2, 9, 7)], [({2: OPEN},)]
    path = export(shrink, inputs, tmp_path / "m.pt2", dynamic_shapes=shapes)
    message = tcc_error("compile", path, "-o", tmp_path / "m.so")
    assert "inputs_0_dim2 varies" in message and "--input-shape" in message


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_narrow_kernels(precision, tmp_path):
    model = nn.Sequential(double_conv(8, 32), nn.Conv2d(32, 32, 1)).eval()
    path = open_image_file(model, "onnx", tmp_path)
    torch.save(torch.randn(8, 8, 20, 24), samples := tmp_path / "samples.pt")
    library = compile_library(path, "--precision", precision, "--calibration", samples)
    for n, h, w in [*IMAGE_SIZES, (1, 1, 1)]:
        x = torch.randn(n, 8, h, w).clamp(-3, 3)
        assert_matches(library(x), reference(model, [x]), 0.05)
