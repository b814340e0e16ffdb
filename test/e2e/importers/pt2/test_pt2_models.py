"""What surrounds the ops of a .pt2: inputs, outputs, shapes, layers, state and versions."""

import json

import pytest
import torch
from torch import nn
from torch.export import Dim

from data.pt2.make import Sample, sample_inputs
from harness import (
    AVX2,
    DATA,
    O0,
    assert_matches,
    check,
    check_file,
    compile_library,
    export,
    randomize,
    reference,
    tcc,
    tcc_error,
    tensors_of,
)

OLDER_FILES = sorted((DATA / "pt2").glob("*.pt2"))


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4))
        self.relu = nn.ReLU(inplace=True)
        self.conv = nn.Conv2d(4, 4, 3, padding=1)
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Linear(4, 5)

    def forward(self, image):
        x = self.relu(self.stem(image))
        x = self.relu(self.conv(x) + x)
        return self.fc(self.pool(x).view(x.size(0), -1))


@pytest.fixture(scope="module")
def network():
    return randomize(Classifier(), torch.randn(1, 3, 8, 8))


@pytest.fixture(scope="module")
def static_file(network, tmp_path_factory):
    return export(network, (torch.randn(1, 3, 8, 8),), tmp_path_factory.mktemp("static") / "m.pt2")


def check_batches(library, model, make_inputs):
    for batch in (1, 3, 19):
        inputs = make_inputs(batch)
        assert_matches(library(*tensors_of(inputs)), reference(model, inputs), 1e-5)


def images(batch):
    return (torch.randn(batch, 3, 8, 8),)


@pytest.mark.parametrize("source", OLDER_FILES, ids=lambda path: path.stem)
def test_file_of_an_older_pytorch(source, tmp_path):
    path = tmp_path / source.name
    path.write_bytes(source.read_bytes())
    check_batches(compile_library(path, "-O0"), Sample().eval(), sample_inputs)
    tcc("compile", path, "-o", tmp_path / "stem.mlir", "--output-layer", "features.1")


@pytest.mark.parametrize("decompose", [False, True])
def test_nested_inputs_and_outputs_and_every_kind_of_weight(decompose, tmp_path):
    inputs = sample_inputs(2)
    path = export(Sample().eval(), inputs, tmp_path / "m.pt2", decompose)
    check_file(
        path,
        tensors_of(inputs),
        reference(Sample().eval(), inputs),
        variants=[AVX2],
        tolerance=1e-5,
    )


def test_outputs_that_are_inputs_constants_repeated_or_absent(tmp_path):
    def function(x, unused, factor=3):
        y = x * factor
        return x, None, y, y, torch.ones(2)

    check(function, (torch.randn(3), torch.randn(2)), tmp_path, variants=[O0, AVX2])


def test_a_changed_input_stays_as_it_was_for_the_caller(tmp_path):
    # The harness passes inputs in read-only memory.
    for decompose in (False, True):
        check(
            lambda x: x.relu_() + x,
            (torch.randn(9),),
            tmp_path,
            decompose=decompose,
            variants=[AVX2],
        )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_float_types(dtype, tmp_path):
    model, x = randomize(Classifier(), *images(1)).to(dtype), images(2)[0].to(dtype)
    path = export(model, (x,), tmp_path / "m.pt2")
    wide = torch.promote_types(dtype, torch.float32)
    expected = [y.to(dtype) for y in reference(model.to(wide), (x.to(wide),))]
    check_file(path, (x,), expected, variants=[AVX2])


def test_channels_last_model(tmp_path):
    model = randomize(Classifier(), *images(1)).to(memory_format=torch.channels_last)
    x = images(2)[0].contiguous(memory_format=torch.channels_last)
    check(model, (x,), tmp_path, decompose=True, variants=[AVX2])


def test_blocks_and_conditions(tmp_path):
    def function(x, index):
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            y = x.sin()
        return torch.cond(index[0] < 3, lambda y, i: y[i], lambda y, i: -y[:1], (y, index))

    x = torch.randn(3)
    library = compile_library(export(function, (x, torch.tensor([1])), tmp_path / "m.pt2"))
    assert_matches(library(x, torch.tensor([2])), [x[2:].sin()])
    assert_matches(library(x, torch.tensor([7])), [-x[:1].sin()])


def test_a_dynamic_batch_varies_at_run_time(network, tmp_path):
    path = export(network, images(2), tmp_path / "m.pt2", dynamic_shapes=({0: Dim("batch")},))
    check_batches(compile_library(path), network, images)


def test_input_shape_fixes_a_dynamic_extent(tmp_path):
    class Sequence(nn.Module):
        def forward(self, tokens, mask):
            length = tokens.shape[1]
            return (tokens * mask).view(-1, length, 1)[:, 1:] / (length // 2) ** 0.5

    shape = {0: Dim.DYNAMIC, 1: Dim("length", min=4, max=64)}
    inputs = torch.randn(2, 6), torch.randn(2, 6)
    path = export(Sequence(), inputs, tmp_path / "m.pt2", dynamic_shapes=(shape, shape))
    out = tmp_path / "m.so"
    other = torch.randn(3, 11), torch.randn(3, 11)
    check_file(path, other, [Sequence()(*other)])
    assert "at most 64" in tcc_error("compile", path, "-o", out, "--input-shape", "1x65")
    both = "--input-shape", "Nx9", "--input-shape", "Nx8"
    assert "exported as equal" in tcc_error("compile", path, "-o", out, *both)
    library = compile_library(path, "--input-shape", "mask=Nx9")
    check_batches(library, Sequence(), lambda batch: (torch.randn(batch, 9), torch.randn(batch, 9)))


def test_a_static_export_takes_a_new_batch(network, static_file):
    check_batches(compile_library(static_file, "--input-shape", "Nx3x8x8"), network, images)


def test_a_class_token_follows_a_new_batch(tmp_path):
    token = torch.randn(1, 1, 8)

    def function(x):
        rows = x.reshape(x.shape[0], 24, 8)
        return torch.cat([token.expand(x.shape[0], -1, -1), rows], 1).softmax(1)[:, 0]

    path = export(function, images(1), tmp_path / "m.pt2")
    check_batches(compile_library(path, "--input-shape", "Nx3x8x8"), function, images)


def test_squeeze_keeps_a_run_time_batch_of_one(tmp_path):
    class Pooled(nn.Module):
        def forward(self, x):
            return x.mean((2, 3), keepdim=True).squeeze()

    path = export(Pooled(), images(2), tmp_path / "m.pt2", dynamic_shapes=({0: Dim("batch")},))
    check_batches(compile_library(path, "-O0"), lambda x: x.mean((2, 3)), images)


def test_a_static_export_takes_a_new_image_size(network, static_file):
    x = torch.randn(2, 3, 11, 13)
    check_file(
        static_file, (x,), reference(network, (x,)), "--input-shape", "2x3x11x13", variants=[AVX2]
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[..., : x.shape[-1] // 2],
        lambda x: x.view(1, -1, x.shape[-1]),
        lambda x: nn.functional.interpolate(x, size=x.shape[2:]),
        lambda x: nn.functional.avg_pool2d(x, x.shape[2:]),
    ],
)
def test_sizes_that_were_fixed_on_export_are_not_reused(function, tmp_path):
    path = export(function, images(1), tmp_path / "m.pt2")
    message = tcc_error("compile", path, "-o", tmp_path / "m.so", "--input-shape", "1x3x16x16")
    assert "1x3x8x8" in message and "dynamic_shapes" in message


@pytest.mark.parametrize("decompose", [False, True])
def test_output_layer(decompose, network, tmp_path):
    (x,) = images(1)
    path = export(network, (x,), tmp_path / "m.pt2", decompose)
    with torch.no_grad():
        stem = network.stem(x)
        second = (network.conv(stem.relu()) + stem.relu()).relu()
    layers = {"stem": stem, "stem.1": stem, "relu": stem.relu(), "relu@1": second}
    for layer, expected in (layers | {"fc": reference(network, (x,))[0]}).items():
        check_file(path, (x,), [expected], "--output-layer", layer, variants=[O0])
    assert "'pool'" in tcc_error("compile", path, "-o", tmp_path / "m.so", "--output-layer", "pol")


@pytest.mark.parametrize("decompose", [False, True])
def test_state_restarts_on_every_run_and_the_user_is_told(decompose, tmp_path):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm1d(2)
            self.register_buffer("calls", torch.zeros(1))

        def forward(self, x):
            self.calls += 1
            return self.norm(x) * self.calls

    x = torch.randn(5, 2)
    path = export(Counter(), (x,), tmp_path / "m.pt2", decompose)
    warnings = tcc("compile", path, "-o", tmp_path / "m.mlir").stderr
    assert "changes 'calls' as it runs" in warnings and "model.eval()" in warnings
    library = compile_library(path)
    for _ in range(2):
        assert_matches(library(x), reference(Counter(), (x,)))


@pytest.mark.parametrize("suffix", [".mlir", ".mlirbc"])
def test_a_saved_module_compiles_again(suffix, network, static_file, tmp_path):
    saved = tmp_path / f"saved{suffix}"
    tcc("compile", static_file, "-o", saved, "--input-shape", "Nx3x8x8")
    check_batches(compile_library(saved), network, images)

    (x,) = images(1)
    check_file(
        saved, (x,), reference(network.stem, (x,)), "--output-layer", "stem.1", variants=[O0]
    )
    other = randomize(Classifier(), x, seed=5)
    torch.save(other.state_dict(), tmp_path / "other.pt")
    check_file(
        saved, (x,), reference(other, (x,)), "--weights", tmp_path / "other.pt", variants=[O0]
    )


def test_inspect(static_file):
    summary = json.loads(tcc("inspect", static_file, "--json").stdout)
    assert summary["ops"]["aten.conv2d"] == 2 and not summary["unsupported"]
    assert summary["inputs"][0]["name"] == "image" and summary["outputs"][0]["shape"] == [1, 5]
