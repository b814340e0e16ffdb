"""`tcc compile --weights` takes a model's parameters from a checkpoint."""

import copy

import pytest
import safetensors.torch
import torch
from torch import nn

from harness import assert_matches, compile_library, export, randomize, reference, tcc, tcc_error

X = torch.randn(1, 3, 6, 6, generator=torch.Generator().manual_seed(0))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)
        self.norm = nn.BatchNorm2d(4)
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 4)
        self.second.weight = self.first.weight
        self.unused = nn.Linear(2, 2)
        self.register_buffer("scale", torch.tensor(2.0), persistent=False)

    def forward(self, x):
        return self.second(self.first(self.norm(self.conv(x)).mean((2, 3))).relu()) * self.scale


def network(seed):
    torch.manual_seed(seed)
    return randomize(Net(), X, seed=seed)


@pytest.fixture(scope="module")
def original():
    return network(1)


@pytest.fixture(scope="module")
def model(original, tmp_path_factory):
    return export(original, (X,), tmp_path_factory.mktemp("weights") / "model.pt2")


@pytest.fixture
def trained():
    return network(2)


def check(model, expected_network, *flags):
    (actual,) = compile_library(model, "--weights", *flags)(X)
    assert_matches([actual], reference(expected_network, (X,)))


def prefixed(prefix, network):
    return {prefix + name: tensor for name, tensor in network.state_dict().items()}


def in_one_storage(network):
    parameters = list(network.parameters())
    nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(parameters).detach(), parameters)
    return network.state_dict(keep_vars=True)


CONTENTS = {
    "data_parallel": lambda net: prefixed("module.", net),
    "training": lambda net: {"epoch": 3, "state_dict": prefixed("_orig_mod.", net), "step": X},
    "channels_last": lambda net: net.to(memory_format=torch.channels_last).state_dict(),
    "one_storage": in_one_storage,
    "f64": lambda net: copy.deepcopy(net).double().state_dict(),
    "whole_module": lambda net: net,
}


@pytest.mark.parametrize("content", CONTENTS)
def test_checkpoint(model, trained, tmp_path, content):
    torch.save(CONTENTS[content](trained), tmp_path / "saved.pt")
    check(model, trained, tmp_path / "saved.pt")


def test_safetensors_with_one_of_two_tied_weights(model, trained, tmp_path):
    safetensors.torch.save_model(trained, tmp_path / "saved.safetensors")
    check(model, trained, tmp_path / "saved.safetensors")


def test_a_key_chooses_between_two_sets_of_weights(model, original, trained, tmp_path):
    path = tmp_path / "saved.pt"
    torch.save({"model": original.state_dict(), "ema": trained.state_dict()}, path)
    assert "--weights-key" in tcc_error(
        "compile", model, "--weights", path, "-o", tmp_path / "a.so"
    )
    check(model, trained, path, "--weights-key", "ema")


def test_every_mismatch_is_listed_and_a_flag_allows_them(model, original, trained, tmp_path):
    saved = trained.state_dict() | {"head.weight": torch.ones(2), "conv.bias": torch.ones(5)}
    del saved["first.bias"]
    torch.save(saved, tmp_path / "saved.pt")
    command = ["compile", model, "--weights", tmp_path / "saved.pt", "-o", tmp_path / "a.so"]
    for message in (tcc_error(*command), tcc(*command, "--partial-weights").stderr):
        for line in ("first.bias (4)", "head.weight (2)", "conv.bias is 5, but the model's is 4"):
            assert line in message
    trained.conv.bias, trained.first.bias = original.conv.bias, original.first.bias
    check(model, trained, tmp_path / "saved.pt", "--partial-weights")


def test_a_checkpoint_given_as_the_model_says_how_to_export(trained, tmp_path):
    torch.save(trained.state_dict(), tmp_path / "saved.pt")
    message = tcc_error("compile", tmp_path / "saved.pt", "-o", tmp_path / "a.so")
    assert "no graph" in message and "torch.export.save" in message
