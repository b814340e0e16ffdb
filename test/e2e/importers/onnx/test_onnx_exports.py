"""Models as PyTorch's two exporters and the Hugging Face hub really give them."""

import re

import onnxruntime
import pytest
import torch
from huggingface_hub import hf_hub_download
from torch import nn
from torch.nn import functional
from transformers import AutoTokenizer

from harness import (
    AVX2,
    NETWORK_TOLERANCE,
    as_module,
    assert_matches,
    check_file,
    compile_library,
    randomize,
    reference,
    tcc_error,
)
from networks import build, with_sample
from onnx_models import check_with_runtime, export_onnx, runtime_outputs, runtime_session

pytestmark = pytest.mark.filterwarnings("ignore")

exporters = pytest.mark.parametrize("dynamo", [True, False], ids=["dynamo", "legacy"])


def check_export(model, inputs, folder, dynamo, **options):
    path = export_onnx(model, inputs, folder / "model.onnx", dynamo, **options)
    check_file(path, inputs, reference(model, inputs), variants=[AVX2], tolerance=NETWORK_TOLERANCE)


@pytest.mark.parametrize("name", with_sample("dcgan_discriminator"))
def test_networks(name, tmp_path):
    check_export(*build(name), tmp_path, dynamo=True)


@pytest.mark.parametrize("name", with_sample("squeezenet1_1"))
def test_networks_from_the_legacy_exporter(name, tmp_path):
    # This exporter refuses an adaptive pool that enlarges its input.
    side = 224 if name in ("alexnet", "vgg11_bn") else None
    check_export(*build(name, side), tmp_path, dynamo=False)


def resampling(x, grid):
    return (
        *(functional.interpolate(x, size, mode="nearest") for size in [(7, 26), (22, 3)]),
        functional.interpolate(x, scale_factor=1.5, mode="nearest"),
        functional.interpolate(x, scale_factor=0.7, mode="bilinear"),
        functional.interpolate(x, (13, 5), mode="bicubic", align_corners=True),
        functional.grid_sample(x, grid, "bicubic", "border", align_corners=False),
        functional.grid_sample(x, grid, "bilinear", "reflection", align_corners=True),
        functional.pixel_shuffle(x, 2),
        functional.pad(x, (1, 2, 3, 0), "reflect"),
        functional.unfold(x, 3, stride=2),
        functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
    )


def indexing(x, grid):
    written = x.clone()
    written[:, 1:3, ::2] = 1.5
    order = x.argsort(3)
    return (
        written,
        x.gather(3, order),
        x.scatter(3, order, -x),
        *x.topk(2, 1),
        *x.unbind(1)[:2],
        x.roll((1, -2), (2, 3)).flip(1).tril(1).cumsum(2),
        x.masked_fill(x > 0, 0)[:, [0, 2], :, [1, 3]],
        torch.einsum("nchw,nijk->nck", x, grid),
        x.repeat_interleave(2, 1) + torch.arange(x.size(3)),
    )


@exporters
@pytest.mark.parametrize("function", [resampling, indexing])
def test_functions(function, dynamo, tmp_path):
    inputs = torch.randn(2, 4, 10, 6), torch.randn(2, 3, 5, 2)
    check_export(as_module(function).eval(), inputs, tmp_path, dynamo)


class Sequences(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolve = nn.Sequential(nn.Conv1d(5, 6, 3, padding=1), nn.GroupNorm(2, 6), nn.PReLU())
        self.lstm = nn.LSTM(8, 4, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(8, 8, batch_first=True)
        self.attend = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)

    def forward(self, x):
        return self.attend(self.gru(self.lstm(self.convolve(x))[0])[0])


@pytest.mark.parametrize(("dynamo", "opset"), [(False, 14), (True, 23)])
def test_sequence_layers(dynamo, opset, tmp_path):
    x = torch.randn(2, 5, 8)
    check_export(randomize(Sequences(), x), [x], tmp_path, dynamo, opset_version=opset)


def small_classifier():
    features = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU6(), nn.MaxPool2d(2))
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(16, 5), nn.Softmax(1)
    return randomize(nn.Sequential(features, *head), torch.randn(2, 3, 8, 8))


@pytest.mark.parametrize(("dynamo", "opset"), [(False, 7), (False, 11), (True, 20)])
def test_exported_dynamic_batch(dynamo, opset, tmp_path):
    model = small_classifier()
    path = export_onnx(
        *(model, [torch.randn(2, 3, 8, 8)], tmp_path / "model.onnx", dynamo),
        opset_version=opset,
        input_names=["image"],
        dynamic_axes={"image": {0: "batch"}},
    )
    library = compile_library(path)
    for batch in 1, 5:
        x = torch.randn(batch, 3, 8, 8)
        assert_matches(library(x), reference(model, [x]), NETWORK_TOLERANCE)


def test_layers_are_named_by_their_modules(tmp_path):
    path = export_onnx(small_classifier(), [torch.randn(2, 3, 8, 8)], tmp_path / "model.onnx")
    message = tcc_error("compile", path, "-o", tmp_path / "model.so", "--input-shape", "2x4x8x8")
    assert re.search(r"layer '0\.[01]/node_\w+' \(Conv\)", message)


def published_encoder(batch):
    """The model's path, the sentences' tokens, and the flags that give their shapes."""
    name = "Xenova/all-MiniLM-L6-v2"
    sentences = ["A compiler turns a model into a library.", "Padding follows."]
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokens = tokenizer(sentences, padding="max_length", max_length=16, return_tensors="np")
    inputs = {key: tokens[key] for key in ("input_ids", "attention_mask", "token_type_ids")}
    flags = [word for key in inputs for word in ("--input-shape", f"{key}={batch}x16")]
    return hf_hub_download(name, "onnx/model.onnx"), inputs, flags


@pytest.mark.slow
def test_published_encoder_matches_onnx_runtime(tmp_path):
    source, inputs, flags = published_encoder("N")
    path = tmp_path / "model.onnx"
    path.symlink_to(source)
    check_with_runtime(path, inputs, *flags, tolerance=NETWORK_TOLERANCE)


@pytest.mark.slow
def test_published_encoder_with_the_fused_ops_of_onnx_runtime(tmp_path):
    source, inputs, flags = published_encoder(2)
    path = tmp_path / "model.onnx"
    runtime_session(source, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED, save_as=path)
    assert b"com.microsoft" in path.read_bytes()
    tensors, expected = map(torch.from_numpy, inputs.values()), runtime_outputs(source, inputs)
    check_file(path, list(tensors), expected, *flags, variants=[AVX2], tolerance=NETWORK_TOLERANCE)
