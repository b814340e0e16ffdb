"""Whole networks through .pt2."""

import functools
import itertools

import pytest
import torch
from torch import nn

from harness import AVX2, NETWORK_TOLERANCE, check
from networks import build, randomize_deep, small_timm_models, with_sample


def check_network(network, inputs, folder, decompose=False):
    check(
        network, inputs, folder, decompose=decompose, variants=[AVX2], tolerance=NETWORK_TOLERANCE
    )


@pytest.mark.parametrize("name", with_sample("resnet18", "mobilenet_v3_small", "dcgan_generator"))
def test_as_exported(name, tmp_path):
    check_network(*build(name), tmp_path)


@pytest.mark.parametrize("name", with_sample("squeezenet1_1"))
def test_decomposed(name, tmp_path):
    check_network(*build(name), tmp_path, decompose=True)


@pytest.mark.parametrize("decompose", [False, True])
def test_transformer_with_masks(decompose, tmp_path):
    transformer = nn.Transformer(16, 4, 1, 1, 24, batch_first=True, activation="gelu").eval()

    class Translator(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding, self.transformer = nn.Embedding(20, 16), transformer

        def forward(self, source, target):
            return self.transformer(
                self.embedding(source),
                self.embedding(target),
                tgt_mask=nn.Transformer.generate_square_subsequent_mask(target.shape[1]),
                tgt_is_causal=True,
                memory_key_padding_mask=source == 0,
            )

    tokens = torch.tensor([[5, 3, 9, 0, 0], [1, 2, 3, 4, 19]])
    check_network(Translator().eval(), (tokens, tokens[:, :3] + 0), tmp_path, decompose)


class Published(nn.Module):
    """A Hugging Face model, from the named inputs to its first output."""

    def __init__(self, kind, name, inputs, **options):
        import transformers

        super().__init__()
        self.model = getattr(transformers, kind).from_pretrained(name)
        self.names, self.options = inputs, options

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)), **self.options)[0]


def padded_tokens():
    tokens = torch.randint(1000, 20000, (2, 12))
    mask = torch.ones_like(tokens)
    mask[1, 7:] = 0
    return {"input_ids": tokens, "attention_mask": mask}


PUBLISHED = {
    "google/vit-base-patch16-224": (
        "AutoModelForImageClassification",
        lambda: {"pixel_values": torch.randn(1, 3, 224, 224)},
        {},
    ),
    "sentence-transformers/all-MiniLM-L6-v2": ("AutoModel", padded_tokens, {}),
    "distilbert/distilgpt2": ("AutoModelForCausalLM", padded_tokens, {"use_cache": False}),
    "google-t5/t5-small": (
        "AutoModel",
        lambda: padded_tokens() | {"decoder_input_ids": torch.randint(1000, (2, 5))},
        {"use_cache": False},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_weights(name, tmp_path):
    kind, make_inputs, options = PUBLISHED[name]
    inputs = make_inputs()
    network = Published(kind, name, list(inputs), **options).eval()
    check_network(network, tuple(inputs.values()), tmp_path)


@functools.cache
def timm_draws():
    return list(itertools.islice(small_timm_models(seed=0), 40))


@pytest.mark.slow
@pytest.mark.parametrize("draw", range(40))
def test_timm(draw, tmp_path):
    import timm

    name = timm_draws()[draw]
    print(name)
    network = timm.create_model(name)
    x = torch.randn(1, *network.default_cfg["input_size"])
    check_network(randomize_deep(network, x), (x,), tmp_path)
