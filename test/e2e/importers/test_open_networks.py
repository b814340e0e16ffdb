"""Whole networks, each as one library for many sizes."""

import contextlib
import functools
import itertools
import random

import pytest
import torch
from torch.export import Dim

import networks
from harness import NETWORK_TOLERANCE, assert_matches, compile_library, reference
from library import RunError
from onnx_models import export_onnx, runtime_session, to_torch

SIDES = [(64, 64), (67, 97), (131, 41), (160, 128)]
LENGTHS = [(1, 1), (1, 7), (3, 61), (1, 131), (2, 32)]
TEXT_FAMILIES = [
    *("albert", "bert", "bloom", "camembert", "convbert", "data2vec-text", "deberta", "deberta-v2"),
    *("distilbert", "electra", "ernie", "esm", "falcon", "gemma", "gemma2", "gpt2", "gpt_bigcode"),
    *("gpt_neo", "gpt_neox", "granite", "llama", "megatron-bert", "mistral", "mobilebert"),
    *("modernbert", "mpnet", "mpt", "olmo", "opt", "phi", "phi3", "qwen2", "qwen3", "rembert"),
    *("roberta", "roformer", "squeezebert", "stablelm", "starcoder2", "xglm", "xlm-roberta"),
]
SMALL = {
    "vocab_size": 1000,
    "hidden_size": 64,
    "embedding_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "pad_token_id": 1,
    "use_cache": False,
}


class LastState(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network.eval()

    def forward(self, values, mask=None):
        return self.network(values, attention_mask=mask).last_hidden_state


def text(count, length):
    mask = torch.arange(length) <= torch.randint(length // 2, length, (count, 1))
    return [torch.randint(2, 1000, (count, length)), mask.long()]


def export_open(network, example, dims):
    """Nothing if PyTorch cannot leave one of the dimensions open."""
    shapes = [dict.fromkeys(dims, Dim.DYNAMIC)] * len(example)
    try:
        return torch.export.export(network, tuple(example), dynamic_shapes=shapes)
    except Exception:
        return None


def check_sizes(program, calls, folder):
    """Of the calls that the export's guards allow, all must match."""
    torch.export.save(program, folder / "model.pt2")
    library, guarded, compared = compile_library(folder / "model.pt2"), program.module(), 0
    for inputs in calls:
        try:
            expected = reference(guarded, inputs)
        except (AssertionError, RuntimeError):
            with pytest.raises(RunError):
                library.run(inputs)
            continue
        assert_matches(library(*inputs), expected, NETWORK_TOLERANCE)
        compared += 1
    assert compared > 1


NAMES = ["resnet18", "mobilenet_v2", "unet", "deeplabv3_mobilenet_v3_large"]


@pytest.mark.parametrize("name", networks.with_sample("resnet18", names=NAMES))
def test_any_height_and_width(name, tmp_path):
    """Unlike a .pt2, an ONNX file has no guards against the smallest maps."""
    network, (x,) = networks.build(name, 64)
    options = {"input_names": ["image"], "dynamic_axes": {"image": [2, 3]}}
    library = compile_library(export_onnx(network, (x,), tmp_path / "m.onnx", False, **options))
    sides = [(16, 16), (48, 112)] if name == "unet" else [(1, 1), (2, 31), *SIDES]
    for image in (torch.randn(1, 3, *side) for side in sides):
        assert_matches(library(image), reference(network, [image]), NETWORK_TOLERANCE)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_exported_images(name, tmp_path):
    network, example = networks.build(name, 96)
    calls = [[torch.randn(1, 3, *side)] for side in SIDES]
    check_sizes(export_open(network, example, [2, 3]), calls, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"]
)
def test_published_encoders(name, tmp_path):
    import transformers

    network = LastState(transformers.AutoModel.from_pretrained(name))
    calls = [text(*size) for size in [*LENGTHS, (1, 512), (1, 513)]]
    check_sizes(export_open(network, text(2, 32), [0, 1]), calls, tmp_path)


@pytest.mark.slow
def test_wav2vec2(tmp_path):
    import transformers

    network = LastState(transformers.AutoModel.from_pretrained("facebook/wav2vec2-base-960h"))
    calls = [[torch.randn(1, samples)] for samples in (1, 1009, 16000, 40009)]
    check_sizes(export_open(network, [torch.randn(1, 32000)], [1]), calls, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["model.onnx", "model_quantized.onnx"])
def test_minilm_as_downloaded(file, tmp_path):
    from huggingface_hub import hf_hub_download

    path = tmp_path / file
    path.symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"))
    library, session = compile_library(path), runtime_session(path)
    for ids, mask in (text(*size) for size in LENGTHS):
        inputs = [ids, mask, torch.zeros_like(ids)]
        feeds = {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs, strict=True)}
        (actual,), expected = library(*inputs), to_torch(session.run(None, feeds)[0])
        if file == "model.onnx":
            assert_matches([actual], [expected], NETWORK_TOLERANCE)
        else:
            # A last bit can round an activation to the next of its 256 steps, in any runtime.
            assert torch.cosine_similarity(actual, expected, dim=2).min() > 0.98


def check_onnx(path, calls):
    library = compile_library(path)
    for x, expected in calls:
        assert_matches(library(x), [expected], NETWORK_TOLERANCE)


def open_timm_models(folder):
    """Traced to ONNX, since torch.export takes minutes for many of them."""
    import timm

    for name in networks.small_timm_models(seed=1):
        network = timm.create_model(name)
        side = network.default_cfg["input_size"][1]
        x = torch.randn(1, 3, side, side)
        networks.randomize_deep(network, x)
        options = {"input_names": ["image"], "dynamic_axes": {"image": [2, 3]}}
        calls = []
        with contextlib.suppress(Exception):
            path = export_onnx(network, (x,), folder / "model.onnx", False, **options)
            session = runtime_session(path)
            for sides in [(side, side), (side - 64, side + 32), (97, 131)]:
                image = torch.randn(1, 3, *sides)
                (expected,), (peer,) = (
                    reference(network, [image]),
                    session.run(None, {"image": image.numpy()}),
                )
                assert_matches([to_torch(peer)], [expected], NETWORK_TOLERANCE)
                calls.append((image, expected))
        if len(calls) > 1:
            yield name, functools.partial(check_onnx, path, calls)


def open_text_models(folder):
    import transformers

    for name in random.Random(0).sample(TEXT_FAMILIES, len(TEXT_FAMILIES)):
        config = transformers.AutoConfig.for_model(name)
        try:
            known = {key: value for key, value in SMALL.items() if hasattr(config, key)}
            network = LastState(transformers.AutoModel.from_config(type(config)(**known)))
        except Exception:
            continue
        if program := export_open(network, text(2, 32), [0, 1]):
            calls = [text(*size) for size in LENGTHS]
            yield name, functools.partial(check_sizes, program, calls, folder)


@pytest.mark.slow
@pytest.mark.parametrize(("models", "count"), [(open_timm_models, 40), (open_text_models, 20)])
def test_most_architectures_that_export_with_open_extents(models, count, tmp_path):
    failures, tried = {}, 0
    for name, check in itertools.islice(models(tmp_path), count):
        tried += 1
        try:
            check()
        except (AssertionError, RunError, pytest.fail.Exception) as error:
            failures[name] = str(error)
        print(name, failures.get(name, "matches"), flush=True)
    assert tried == count
    assert not any("Tensor-likes are not close" in text for text in failures.values()), failures
    assert len(failures) <= count // 10, failures
