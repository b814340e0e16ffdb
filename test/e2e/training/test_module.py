"""The module, optimizers and losses of the C API, against PyTorch."""

import copy
import ctypes
from ctypes import POINTER, byref, c_double, c_int64, c_void_p

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector

from harness import export, tcc
from runtime_library import ApiError, call, create, from_torch, library, query, to_torch

CROSS_ENTROPY, NLL, BCE, BCE_WITH_LOGITS, MSE, L1 = range(6)
BATCH = 6


class Module:
    def __init__(self, path):
        self.handle = create("module_open", bytes(path), None)

    def __del__(self):
        query("module_close", getattr(self, "handle", None))

    def forward(self, x):
        output = c_void_p()
        call("module_forward", self.handle, byref(from_torch(x)), 1, byref(output), 1)
        return to_torch(output)

    def backward(self, gradient):
        result = c_void_p()
        call("module_backward", self.handle, 3, byref(from_torch(gradient)), 1, byref(result), 1)
        return to_torch(result)

    def view(self, function, *names):
        return to_torch(create(f"module_{function}", self.handle, *map(str.encode, names)))

    def optimizer(self, kind, *fields):
        types = [c_int64, *[c_double] * (len(fields) - 1), c_int64]
        layout = {"_fields_": [(f"field{i}", type_) for i, type_ in enumerate(types)]}
        options = type("Options", (ctypes.Structure,), layout)(8 * len(types), *fields)
        return create(f"optimizer_{kind}", self.handle, byref(options))


def loss_of(kind, output, target):
    value, gradient = c_double(), c_void_p()
    call("loss", kind, from_torch(output), from_torch(target), byref(value), byref(gradient))
    return value.value, to_torch(gradient)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A small network and its library. No bias precedes batch norm: its gradient is all noise."""
    folder = tmp_path_factory.mktemp("module")
    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Conv2d(2, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 6, 3), nn.Tanh(), nn.Flatten(), nn.Linear(24, 5)),
    )
    path = export(copy.deepcopy(network), [torch.zeros(2, 2, 8, 8)], folder / "model.pt2")
    tcc("compile", path, "--train", "--batch-size", BATCH, "-o", folder / "model.so")
    return network, folder / "model.so"


@pytest.fixture
def pair(compiled):
    return copy.deepcopy(compiled[0]), Module(compiled[1])


def assert_same_state(module, network):
    actual = {name: module.view("get", name) for name in network.state_dict()}
    torch.testing.assert_close(actual, dict(network.state_dict()), rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize(
    ("kind", "fields", "make"),
    [
        ("sgd", (0.1, 0, 0, 0.01, 0), lambda p: torch.optim.SGD(p, 0.1, 0, 0, 0.01)),
        ("sgd", (0.05, 0.9, 0.2, 0.01, 0), lambda p: torch.optim.SGD(p, 0.05, 0.9, 0.2, 0.01)),
        ("sgd", (0.05, 0.8, 0, 0, 1), lambda p: torch.optim.SGD(p, 0.05, 0.8, nesterov=True)),
        ("adam", (0.01, 0.9, 0.999, 1e-8, 0, 0), lambda p: torch.optim.Adam(p, 0.01)),
        (
            "adam",
            (0.01, 0.5, 0.9, 1e-3, 0.1, 0),
            lambda p: torch.optim.Adam(p, 0.01, (0.5, 0.9), 1e-3, 0.1),
        ),
        ("adam", (0.01, 0.9, 0.999, 1e-8, 0.01, 1), lambda p: torch.optim.AdamW(p, 0.01)),
    ],
)
def test_ten_steps_match_weights_and_running_statistics(pair, kind, fields, make):
    network, module = pair
    theirs, ours = make(network.parameters()), module.optimizer(kind, *fields)
    for step, samples in enumerate([6, 6, 4, 6, 1, 6, 5, 6, 6, 3]):
        # A layer that starts late counts its own steps.
        network[4].requires_grad_(step >= 3)
        call("module_unfreeze" if step >= 3 else "module_freeze", module.handle, b"4")
        x, labels = torch.randn(samples, 2, 8, 8), torch.randint(5, (samples,))
        theirs.zero_grad()
        F.cross_entropy(network(x), labels).backward()
        theirs.step()
        call("module_zero_gradients", module.handle)
        module.backward(loss_of(CROSS_ENTROPY, module.forward(x), labels)[1])
        call("optimizer_step", ours)
    query("optimizer_close", ours)
    assert_same_state(module, network)

    query("module_set_training", module.handle, 0)
    x = torch.randn(2 * BATCH + 1, 2, 8, 8)
    torch.testing.assert_close(module.forward(x), network.eval()(x), rtol=1e-3, atol=1e-4)
    assert_same_state(module, network)


@pytest.mark.parametrize("training", [True, False])
def test_gradients_accumulate_in_pytorchs_order(pair, training):
    network, module = pair
    query("module_set_training", module.handle, int(training))
    for samples in (BATCH, 2):
        x, gradient = torch.randn(samples, 2, 8, 8, requires_grad=True), torch.randn(samples, 5)
        network.train(training)(x).backward(gradient)
        module.forward(x.detach().contiguous(memory_format=torch.channels_last))
        torch.testing.assert_close(module.backward(gradient), x.grad)
    expected = parameters_to_vector(p.grad for p in network.parameters())
    torch.testing.assert_close(module.view("flat_gradients"), expected, rtol=1e-4, atol=1e-5)
    assert module.view("flat_parameters").equal(parameters_to_vector(network.parameters()))


def test_weights_go_to_and_from_pytorch(pair, tmp_path):
    network, module = pair
    network(torch.randn(4, 2, 8, 8))
    nn.init.normal_(network[0].weight)
    torch.save({"epoch": 3, "state_dict": nn.DataParallel(network).state_dict()}, tmp_path / "a")
    call("module_load", module.handle, bytes(tmp_path / "a"), None, 0, None)
    assert_same_state(module, network)
    module.view("get", "7.bias").fill_(2)
    call("module_save", module.handle, bytes(tmp_path / "b.pth"))
    network.load_state_dict(torch.load(tmp_path / "b.pth"))
    assert network[7].bias.tolist() == [2] * 5
    with pytest.raises(ApiError, match="the file that the model was compiled from"):
        other = export(nn.Linear(2, 2), [torch.zeros(2)], tmp_path / "other.pt2")
        call("module_save_model", module.handle, bytes(other), bytes(tmp_path / "c.pt2"))


def test_layers_are_timed_in_both_passes(pair):
    module = pair[1]
    library().tcc_module_get_info.restype = library().tcc_module_profile.restype = POINTER(c_int64)
    layers, forward_layers = query("module_get_info", module.handle)[10:12]

    def calls():
        return query("module_profile", module.handle)[: 4 * layers : 4]

    output = module.forward(torch.randn(BATCH, 2, 8, 8))
    assert calls() == [1] * forward_layers + [0] * (layers - forward_layers)
    module.backward(output)
    assert layers > forward_layers and calls() == [1] * layers
    query("module_reset_profile", module.handle)
    assert calls() == [0] * layers


def classes(*shape):
    return torch.randint(4, shape).index_fill(0, torch.tensor(1), -100)


@pytest.mark.parametrize(
    ("kind", "function", "make"),
    [
        (CROSS_ENTROPY, F.cross_entropy, lambda: (200 * torch.randn(5, 4), classes(5))),
        (CROSS_ENTROPY, F.cross_entropy, lambda: (torch.randn(3, 4, 2, 5), classes(3, 2, 5))),
        (CROSS_ENTROPY, F.cross_entropy, lambda: (torch.randn(3, 4), torch.rand(3, 4))),
        (CROSS_ENTROPY, F.cross_entropy, lambda: (torch.randn(4), torch.tensor(2))),
        (CROSS_ENTROPY, F.cross_entropy, lambda: (torch.randn(2, 4), torch.full((2,), -100))),
        (NLL, F.nll_loss, lambda: (torch.randn(4, 5).T, classes(5))),
        (BCE, F.binary_cross_entropy, lambda: (torch.tensor([0, 1, 0.3]), torch.rand(3))),
        (
            BCE_WITH_LOGITS,
            F.binary_cross_entropy_with_logits,
            lambda: (torch.tensor([-900, 900, 0.3]), torch.rand(3)),
        ),
        (MSE, F.mse_loss, lambda: (torch.randn(3, 2), torch.randn(3, 2))),
        (L1, F.l1_loss, lambda: (torch.tensor([1.0, 2, 3]), torch.tensor([2.0, 2, 2]))),
    ],
)
def test_losses(kind, function, make):
    output, target = make()
    value, gradient = loss_of(kind, output, target)
    expected = function(output.requires_grad_(), target)
    expected.backward()
    assert value == pytest.approx(expected.item(), rel=1e-5, nan_ok=True)
    torch.testing.assert_close(gradient, output.grad)
