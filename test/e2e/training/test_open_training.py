"""Training with run-time extents, against PyTorch's autograd."""

import copy
import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

import tcc as package
from gradients import Step, autograd, seeds_for
from harness import AVX2, VARIANTS, assert_matches, export, tcc, tcc_error
from library import tensors_of
from open_models import OPEN, export_tagger, texts
from zoo.networks import TextClassifier, padded_texts

FUNCTIONS = {
    "norms": lambda x: F.layer_norm(x, (6,)).softmax(1) * x.log_softmax(1) + x.std(1, keepdim=True),
    "products": lambda x: (x @ x.mT).tanh() @ x,
    "slices": lambda x: torch.cat([x[:, 1:] * x[:, :-1], x[:, ::2].exp(), x[:, -1:]], 1),
    "padding": lambda x: F.pad(x, (1, 0, 2, 3)).sin().flip(1).roll(1, 1),
    "scans": lambda x: x.cumsum(1) + x.cummax(1)[0] + x.amax(1, keepdim=True),
    "indexing": lambda x: x.gather(1, x.argsort(1)) * x.scatter_add(2, x.argsort(2), x.cos()),
    "attention": lambda x: F.scaled_dot_product_attention(x, x.sin(), x.cos(), is_causal=True),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_at_any_length(name, tmp_path):
    function, axes = FUNCTIONS[name], [({0: OPEN, 1: OPEN},)]
    path = export(function, [torch.randn(3, 9, 6)], tmp_path / "m.pt2", dynamic_shapes=axes)
    step = Step(path, "--batch-size=3", *AVX2.flags)
    for batch, length in (3, 9), (1, 61), (2, 4):
        x = torch.randn(batch, length, 6)
        outputs = step.forward(x)
        assert_matches(outputs, [function(x)], 1e-5)
        seeds = seeds_for(outputs)
        assert_matches(step.backward(*seeds), autograd(function, [x], {0}, seeds), 1e-4)


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
@pytest.mark.parametrize("masking", ["none", "causal", "keys", "added", "grouped"])
def test_attention_over_many_keys(masking, variant, tmp_path):
    masks = {"keys": torch.rand(2, 1, 1, 600) > 0.3, "added": torch.randn(70, 600)}

    def attend(q, k, v):
        options = {"is_causal": masking == "causal", "enable_gqa": masking == "grouped"}
        return F.scaled_dot_product_attention(q, k, v, masks.get(masking), **options)

    heads = 2 if masking == "grouped" else 4
    inputs = [
        torch.randn(2, 4, 70, 20),
        torch.randn(2, heads, 600, 20),
        torch.randn(2, heads, 600, 9),
    ]
    step = Step(export(attend, inputs, tmp_path / "m.pt2"), *variant.flags)
    seeds = seeds_for(step.forward(*inputs))
    assert_matches(step.backward(*seeds), autograd(attend, inputs, {0, 1, 2}, seeds), 1e-4)


def test_the_backward_pass_of_attention_stores_no_scores(tmp_path):
    inputs = [torch.zeros(1, 2, 16384, 64) for _ in range(3)]
    path = export(F.scaled_dot_product_attention, inputs, tmp_path / "m.pt2")
    tcc("compile", path, "-o", tmp_path / "m.so", "--train")
    facts = json.loads(tcc("inspect", tmp_path / "m.so", "--json").stdout)
    assert facts["training"]["workspace_bytes"] < 64 << 20


def test_a_module_takes_texts_of_any_length(tmp_path):
    network, path = export_tagger(tmp_path / "m.pt2")
    module = package.Module(package.compile(path, train=True, batch_size=4))
    for inputs in texts(4, 12), texts(3, 64), texts(1, 1):
        expected = tensors_of(network(*inputs))
        assert_matches(list(map(torch.from_numpy, module(*inputs))), expected, 1e-5)
        seeds = seeds_for(expected)
        torch.autograd.backward(network(*inputs), seeds)
        module.backward(*seeds)
    for name, parameter in network.named_parameters():
        assert_matches([torch.from_numpy(module.gradient(name))], [parameter.grad], 1e-5)
    with pytest.raises(package.Error, match="<= 64"):
        module(*texts(2, 65))
    with pytest.raises(package.Error, match="mask"):
        module(texts(2, 9)[0], texts(2, 8)[1])
    assert module(*texts(9, 5))[1].shape == (9, 5, 3)


def test_the_command_trains_on_arrays_of_another_length(tmp_path):
    network, path = export_tagger(tmp_path / "m.pt2")
    (ids, mask), labels = texts(10, 30), torch.randint(3, (10,))
    np.savez(tmp_path / "data.npz", ids=ids, mask=mask, labels=labels)
    flags = ("--no-shuffle", "--batch-size=4", "--lr=0.01")
    tcc("train", path, tmp_path / "data.npz", "-o", tmp_path / "out.pt2", *flags)
    optimizer = torch.optim.SGD(network.parameters(), 0.01)
    for *inputs, wanted in zip(ids.split(4), mask.split(4), labels.split(4), strict=True):
        optimizer.zero_grad()
        F.cross_entropy(network(*inputs)[0], wanted).backward()
        optimizer.step()
    trained = torch.export.load(tmp_path / "out.pt2").state_dict
    torch.testing.assert_close(dict(trained), dict(network.state_dict()))


def test_dropout_and_batch_norm_over_any_length(tmp_path):
    network = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(0.5))
    axes = [{0: OPEN, 2: OPEN}]
    path = export(
        copy.deepcopy(network), [torch.randn(3, 4, 9)], tmp_path / "m.pt2", dynamic_shapes=axes
    )
    x = torch.randn(2, 4, 500)
    (y,) = Step(path, "--batch-size=3").forward(x)
    assert 0.45 < (y == 0).float().mean() < 0.55
    assert_matches([y], [(2 * network[0](x).detach()).where(y != 0, 0)], 1e-5)


def test_a_convolution_needs_fixed_extents(tmp_path):
    path = export(
        nn.Sequential(nn.Conv1d(2, 2, 3)),
        [torch.randn(2, 2, 9)],
        tmp_path / "m.pt2",
        dynamic_shapes=[{2: OPEN}],
    )
    message = tcc_error("compile", path, "-o", tmp_path / "m.so", "--train")
    assert "the gradient of layer '0'" in message and "--input-shape" in message


def test_a_published_encoder_follows_pytorchs_losses(tmp_path):
    network = TextClassifier("sentence-transformers/all-MiniLM-L6-v2", classes=3).eval()
    axes = [{0: OPEN, 1: OPEN}] * 2
    path = export(network, padded_texts(4, 16), tmp_path / "m.pt2", dynamic_shapes=axes)
    module = package.Module(package.compile(path, train=True, batch_size=4))
    ours, theirs = package.Adam(module, lr=1e-4), torch.optim.Adam(network.parameters(), 1e-4)
    for batch, length in (4, 9), (4, 31), (3, 17), (4, 64), (4, 12), (2, 23):
        inputs, labels = padded_texts(batch, length), torch.randint(3, (batch,))
        module.zero_grad()
        loss, gradient = package.loss("cross_entropy", module(*inputs), labels)
        module.backward(gradient, inputs=False)
        ours.step()
        theirs.zero_grad()
        expected = F.cross_entropy(network(*inputs), labels)
        expected.backward()
        theirs.step()
        assert loss == pytest.approx(expected.item(), rel=1e-3)
