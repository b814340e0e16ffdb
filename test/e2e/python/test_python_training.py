"""The trainable module in Python, against PyTorch."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import tcc
from harness import export


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=2e-5)


def state_of(module):
    return {name: torch.from_numpy(array) for name, array in module.state_dict().items()}


def make_network():
    torch.manual_seed(0)
    layers = nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(36, 5))


@pytest.fixture(scope="module")
def model():
    return tcc.compile(make_network(), input_shape="Nx2x5x5", train=True, batch_size=8)


@pytest.fixture
def module(model):
    return tcc.Module(model)


def test_gradients_views_and_freezing(module):
    network, x, labels = (
        make_network(),
        torch.randn(6, 2, 5, 5).requires_grad_(),
        torch.randint(5, (6,)),
    )
    expected = functional.cross_entropy(network(x), labels)
    expected.backward()
    module.freeze("1")
    module.scale_gradients("4", weights=2)
    network[1].zero_grad(set_to_none=False)
    network[4].weight.grad *= 2

    for each in (pickle.loads(pickle.dumps(module)), copy.deepcopy(module), module):
        value, gradient = tcc.loss("cross_entropy", each(x), labels)
        assert value == pytest.approx(expected.item(), 1e-5) and not each.is_trainable("1.bias")
        assert_close(torch.from_numpy(each.backward(gradient)), x.grad)
        flat = torch.cat([parameter.grad.flatten() for parameter in network.parameters()])
        assert_close(torch.from_numpy(each.flat_gradients()), flat)
        assert_close(state_of(each), dict(network.state_dict()))
    assert module.clip_grad_norm(0.1) == pytest.approx(flat.norm().item(), 1e-4)
    assert {layer.backward for layer in module.profile() if layer.calls} == {False, True}

    sharing = module.clone(share_weights=True)
    module["4.bias"][:] = 3
    assert (
        sharing.flat_parameters()[-5:].tolist() == [3] * 5 and not module.gradient("1.bias").any()
    )
    with pytest.raises(KeyError, match=r"5\.bias"):
        module["5.bias"]
    module.clear_state()
    with pytest.raises(tcc.Error, match="call forward first"):
        module.backward(gradient)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.01, "nesterov": True}),
        ("Adam", {"lr": 0.01, "betas": (0.8, 0.9), "eps": 1e-4, "weight_decay": 0.1}),
        ("AdamW", {"lr": 0.01}),
    ],
)
def test_fit_takes_pytorchs_steps(module, name, options):
    network, x, labels = make_network(), torch.randn(21, 2, 5, 5), torch.randint(5, (21,))
    optimizer, losses = getattr(torch.optim, name)(network.parameters(), **options), []
    for _ in range(2):
        losses.append(0)
        for batch in torch.arange(21).split(8):
            optimizer.zero_grad()
            loss = functional.cross_entropy(network(x[batch]), labels[batch])
            loss.backward()
            optimizer.step()
            losses[-1] += loss.item() * len(batch) / 21

    history = tcc.fit(
        x, labels, module, getattr(tcc, name)(module, **options), epochs=2, shuffle=False
    )
    assert history == pytest.approx(losses, 1e-4)
    assert_close(state_of(module), dict(network.state_dict()))
    assert_close(torch.from_numpy(module.predict(x)), network.eval()(x).detach())
    assert module.training


def test_a_large_batch_in_parts_with_ignored_labels():
    network, x = nn.Conv1d(2, 3, 1), torch.randn(7, 2, 4)
    labels = torch.randint(3, (7, 4)).masked_fill(torch.rand(7, 4) < 0.4, -100)
    module = tcc.Module(tcc.compile(network, x[:2], train=True))
    tcc.fit(x, labels, module, tcc.SGD(module, lr=1), batch_size=7)
    functional.cross_entropy(network(x), labels).backward()
    assert_close(
        state_of(module), {k: (v - v.grad).detach() for k, v in network.named_parameters()}
    )


def test_saving_and_loading(module, model, tmp_path):
    x, labels, optimizer = np.random.rand(8, 2, 5, 5), np.arange(8) % 5, tcc.Adam(module, lr=0.1)
    tcc.fit(x, labels, module, optimizer)
    module.save(tmp_path / "weights.pth")
    optimizer.save(tmp_path / "adam.safetensors")
    original = export(make_network(), [torch.randn(2, 2, 5, 5)], tmp_path / "old.pt2")
    module.save(tmp_path / "new.pt2", original=original)
    assert_close(dict(torch.export.load(tmp_path / "new.pt2").state_dict), state_of(module))

    resumed = tcc.Module(model.path)
    assert "4.bias" in resumed.load({"0.weight": module["0.weight"]}, strict=False)
    resumed.load(tmp_path / "weights.pth")
    second = tcc.Adam(resumed)
    second.lr = optimizer.lr
    second.load(tmp_path / "adam.safetensors")
    assert tcc.fit(x, labels, resumed, second, epochs=2) == tcc.fit(
        x, labels, module, optimizer, epochs=2
    )
    assert set(second.state_dict()["step"]) == {3}


def test_a_loss_of_nan_takes_no_step(module):
    before = module.flat_parameters().copy()
    with pytest.raises(tcc.Error, match="became nan in epoch 1"):
        tcc.fit(np.full((4, 2, 5, 5), np.nan), [0] * 4, module, tcc.SGD(module))
    assert (module.flat_parameters() == before).all()


def test_a_model_without_a_backward_pass():
    with pytest.raises(tcc.Error, match="--train"):
        tcc.Module(tcc.compile(nn.ReLU(), torch.ones(2), O0=True))
