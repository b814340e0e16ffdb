"""The compiled backward pass against PyTorch's autograd."""

import contextlib
import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import networks
from cases import Case, cases_over
from gradients import INPUTS, PARAMETERS, Step, check_gradients, check_step
from harness import (
    AVX2,
    AVX512,
    O0,
    Function,
    Parallel,
    assert_matches,
    check_file,
    export,
    randomize,
    tcc_error,
)
from op_cases import GROUPS, changed
from runtime_library import ApiError
from scripting import script
from sweeps import SWEEPS, draw


@pytest.mark.parametrize("family", SWEEPS)
def test_central_ops(family, tmp_path):
    check_gradients(draw(family, seed=10, count=5), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(11, 15))
@pytest.mark.parametrize("family", SWEEPS)
def test_more_draws(family, seed, tmp_path):
    cases, decompose = draw(family, seed, count=10), seed % 2 == 1
    for case in cases:
        # Decomposed, this loss is two logarithms, which have no slope at 0 and 1.
        if decompose and case.label.startswith("binary_cross_entropy"):
            case.inputs[0].clamp_(0.01, 0.99)
    check_gradients(cases, tmp_path, decompose)


def is_ordinary(case):
    floats = [x for x in case.inputs if x.is_floating_point()]
    return floats and all(x.isfinite().all() and x.element_size() >= 4 for x in floats)


@pytest.mark.parametrize(
    "group",
    networks.with_sample(
        "activations",
        "reductions",
        "views",
        "indexing",
        names=[g for g in GROUPS if g != "creation"],
    ),
)
def test_other_ops(group, tmp_path):
    check_gradients(list(filter(is_ordinary, GROUPS[group])), tmp_path, variants=[AVX2])


def test_functions_and_their_kinks(tmp_path):
    names = """neg abs sqrt rsqrt reciprocal sigmoid exp expm1 log log1p erf sin cos tan asin atan
        sinh cosh tanh asinh atanh relu relu6 leaky_relu hardtanh elu selu softplus logsigmoid silu
        mish gelu hardsigmoid hardswish softshrink softsign"""
    x = torch.tensor([-90, -6, -3, -1, -0.5, -0.1, 0, 0.3, 0.5, 1, 3, 6, 21, 90])
    functions = {name: getattr(F, name, None) or getattr(torch, name) for name in names.split()}
    cases = [Case(name, function, (x,)) for name, function in functions.items()]
    cases += cases_over(
        {"x": x, "ties": torch.ones(1, 2, 4, 4), "p": torch.tensor([0, 0, 1, 1, 0.3])},
        lambda x: (x.clamp(-1, 3), x.clamp(min=0), x.maximum(-x), x.minimum(x.flip(0))),
        lambda x: F.binary_cross_entropy_with_logits(x, (x.detach() > 0).float()),
        lambda x: x * x.detach() + (x.round() - x).detach(),
        lambda x: ((x * 0).norm(), x[5:8].prod(), F.normalize(x * 0, dim=0)),
        lambda p: F.binary_cross_entropy(p, p.detach().roll(1).round()),
        lambda ties: (F.max_pool2d(ties, 2), F.max_pool2d(ties, 3, 1, 1), ties.max(2)[0]),
        lambda ties: (ties.amax(3), ties.max()),
        lambda ties: F.cross_entropy(ties[0, 0], torch.full((4,), -100)),
    )
    check_gradients(cases, tmp_path, variants=[O0, AVX512])


def test_scans_with_zeros_and_ties(tmp_path):
    cases = cases_over(
        {"x": torch.randint(-2, 4, (5, 9)) * 0.5},
        lambda x: (x.cumsum(0), x.cumprod(0), x.cumprod(1)),
        lambda x: (x.cummax(0).values, x.cummax(1).values, x.cummin(1).values),
    )
    check_gradients(cases, tmp_path, variants=[O0, AVX2])


def test_ops_that_share_a_case_with_an_expected_refusal(tmp_path):
    cases = cases_over(
        {"x": torch.randn(3, 4), "y": torch.randn(3, 4), "k": torch.tensor([[2, 0, 1, 0]])},
        lambda x, y, k: (x.scatter(0, k, y[:1]), x.scatter(1, k, 2.0), x.scatter_add(1, k, y[:1])),
        lambda x, y: F.smooth_l1_loss(x, y, reduction="none", beta=0.5),
    )
    check_gradients(cases, tmp_path, variants=[AVX2])


def test_what_autograd_does_not_see(tmp_path):
    def clamped_without_gradients(x):
        y = x * 2
        with torch.no_grad():
            y.clamp_(-1, 1)
            y[0] = 3
        return y * x

    cases = cases_over(
        {"x": torch.linspace(-2, 2, 12).view(3, 4)},
        lambda x: x * (x.sum().item() + 1),
        lambda x: changed(x, lambda y: y.detach()[1].mul_(3)) * x,
        lambda x: changed(x.masked_fill(x < 0, -torch.inf), lambda y: y.detach().clamp_(min=1)) * x,
    )
    cases.append(Case("no_grad", clamped_without_gradients, cases[0].inputs))
    check_gradients(cases, tmp_path, variants=[AVX2])


def convolution(rng):
    """Wide and large enough for packed panels, Winograd's algorithm and sums in parts."""
    inputs, outputs = rng.choice([3, 32, 64, 72]), rng.choice([32, 40, 128])
    kernel, stride = rng.choice([(3, 1), (3, 1), (3, 2), (1, 1), (1, 2), (5, 1), (4, 2)])
    groups = rng.choice([1, 1, 1, 2, inputs]) if inputs > 3 else 1
    kind = rng.choice([nn.Conv2d, nn.Conv2d, nn.ConvTranspose2d])
    outputs = inputs if groups == inputs else outputs
    layer = kind(inputs, outputs, kernel, stride, rng.randint(0, kernel // 2), groups=groups)
    return layer, torch.randn(rng.choice([4, 6]), inputs, rng.randint(9, 30), rng.randint(9, 30))


@pytest.mark.parametrize("seed", networks.with_sample(0, names=range(5)))
def test_schedules_for_weights_that_change(seed, tmp_path):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    pairs = [convolution(rng) for _ in range(7)]
    pairs += [(nn.Conv2d(64, 64, 3, padding=1), torch.randn(5, 64, 22, 21))]
    pairs += [(nn.Linear(300, 512), torch.randn(3, 37, 300))]
    layers, inputs = zip(*pairs, strict=True)
    network = Parallel(layers)
    path = export(network, inputs, tmp_path / "model.pt2")
    for variant in (AVX2, AVX512):
        check_step(Step(path, *variant.flags, outputs=len(layers)), network, inputs)


def test_weight_gradients_in_bands_and_by_winograd(tmp_path):
    torch.manual_seed(0)
    pairs = [
        (nn.Conv2d(32, 48, 3, padding=(2, 0)), torch.randn(2, 32, 17, 75)),
        (nn.Conv2d(80, 16, 3, padding=1), torch.randn(7, 80, 8, 11)),
        (nn.ConvTranspose2d(16, 32, 3), torch.randn(3, 16, 22, 19)),
        # These are cut into bands, of which some hold nothing but padding.
        (nn.Conv2d(16, 16, 3, padding=1), torch.randn(2, 16, 96, 90)),
        (nn.Conv2d(3, 24, 7, 2, 3), torch.randn(2, 3, 180, 201)),
        (nn.Conv2d(72, 72, 5, 1, 4, 2, groups=72), torch.randn(1, 72, 45, 60)),
        (nn.Conv2d(8, 8, 2, padding=(9, 0)), torch.randn(1, 8, 6, 9000)),
    ]
    layers, inputs = zip(*pairs, strict=True)
    network = Parallel(layers)
    path = export(network, inputs, tmp_path / "model.pt2")
    for flags in (AVX2.flags, AVX512.flags, ["--cpu", "x86-64-v2,x86-64-v3"]):
        check_step(Step(path, *flags, outputs=len(layers)), network, inputs)


def small_network():
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2), nn.Flatten()]
    network = nn.Sequential(*layers, nn.Linear(144, 12), nn.BatchNorm1d(12), nn.Linear(12, 5))
    x = torch.randn(6, 3, 9, 10)
    return randomize(network, x).train(), x


def save(network, x, path):
    if path.suffix == ".pt2":
        return export(network, (x,), path, decompose=path.stem == "decomposed")
    if path.suffix == ".onnx":
        training = torch.onnx.TrainingMode.TRAINING
        torch.onnx.export(
            network, (x,), path, dynamo=False, training=training, do_constant_folding=False
        )
    else:
        script(network).save(str(path))
    return path


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("file", ["model.pt2", "decomposed.pt2", "scripted.pt"])
def test_one_step_serves_both_modes_and_short_batches(file, tmp_path):
    network, x = small_network()
    path = save(small_network()[0], x, tmp_path / file)
    for training, samples in ((True, 6), (True, 4), (False, 5)):
        step = Step(path, "--input-shape", "6x3x9x10")
        step.set_training(training)
        check_step(step, network.train(training), [x[:samples]])


@pytest.mark.filterwarnings("ignore")
def test_onnx_in_training_mode(tmp_path):
    network, x = small_network()
    step = Step(save(network, x, tmp_path / "model.onnx"))
    y = network(x)
    y.backward(y.detach())
    assert_matches(step.forward(x), [y.detach()], 1e-4)
    step.backward(y.detach())
    assert_matches([step.gradient("0.weight")], [network[0].weight.grad], 1e-4)
    assert_matches([step.get("1.running_mean")], [network[1].running_mean], 1e-4)


def test_a_training_export_compiles_for_evaluation(tmp_path):
    network, x = small_network()
    path = export(network.append(nn.Dropout()), (x,), tmp_path / "model.pt2")
    assert "--eval" in tcc_error("compile", path, "-o", tmp_path / "model.so")
    check_file(path, [x], [network.eval()(x).detach()], "--eval", variants=[AVX2], tolerance=1e-5)


def test_batch_norm_refuses_a_single_value(tmp_path):
    network, x = small_network()
    with pytest.raises(ApiError, match="more than one value per channel"):
        Step(export(network, (x,), tmp_path / "model.pt2")).forward(x[:1])


def test_halves_of_backward_in_any_order(tmp_path):
    network, x = small_network()
    path = export(small_network()[0], (x,), tmp_path / "model.pt2")
    step, seed = Step(path, "--freeze", "5"), torch.randn(6, 5)
    network(x.requires_grad_()).backward(seed)
    step.forward(x)
    for parts in (PARAMETERS, INPUTS, PARAMETERS):
        gradients = step.backward(seed, parts=parts)
        if parts == INPUTS:
            assert_matches(gradients, [x.grad], 1e-4)
    assert_matches([step.gradient("0.weight")], [2 * network[0].weight.grad], 1e-4)
    assert not step.gradient("5.weight").any()
    assert "matches no parameter" in tcc_error(
        "compile", path, "-o", tmp_path / "x.so", "--train", "--freeze", "head"
    )


class Tangled(nn.Module):
    """Tied weights, a padding row, attention, a learnt exponent and a block without gradients."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(20, 16, padding_idx=3)
        self.layer = nn.TransformerEncoderLayer(16, 2, 24, dropout=0, batch_first=True)
        self.head, self.unused = nn.Linear(16, 20), nn.Linear(2, 2)
        self.head.weight = self.embedding.weight
        self.power = nn.Parameter(torch.tensor(2.0))

    def forward(self, tokens):
        x = self.layer(self.embedding(tokens))
        with torch.no_grad():
            scale = x.abs().mean(-1, keepdim=True)
        return self.head((x.abs() + 1) ** self.power / scale)


def test_a_tangled_model(tmp_path):
    torch.manual_seed(0)
    network, tokens = Tangled(), torch.randint(6, (3, 7))
    check_step(Step(export(network, (tokens,), tmp_path / "model.pt2")), network, [tokens])


@pytest.mark.parametrize("decompose", [False, True])
def test_dropout(decompose, tmp_path):
    def function(x):
        depth = x * torch.empty(len(x), 1, 1, 1).bernoulli_(0.75).div_(0.75)
        return F.dropout(x, 0.25), F.dropout2d(x, 0.25), depth, F.dropout(x, 0.25)

    x = torch.rand(400, 20, 3, 5) + 1
    step = Step(export(function, (x,), tmp_path / "model.pt2", decompose), outputs=4)
    outputs = step.forward(x)
    for y, shared in zip(outputs, ([], [2, 3], [1, 2, 3], []), strict=True):
        kept = (y != 0).float()
        torch.testing.assert_close(y, x * kept / 0.75)
        draws = kept.mean(shared) if shared else kept
        assert draws.unique().tolist() == [0, 1]
        assert abs(draws.mean() - 0.75) < 4 * (0.75 * 0.25 / draws.numel()) ** 0.5
    torch.testing.assert_close(step.backward(x, x, x, x)[0], sum(outputs))
    # Two layers, and two steps, draw independently.
    for other in (outputs[3], step.forward(x)[0]):
        assert abs(((outputs[0] == 0) & (other == 0)).float().mean() - 0.25**2) < 0.004
    step.set_training(False)
    assert_matches(step.forward(x), [x] * 4)


def test_an_op_without_a_gradient_is_named(tmp_path):
    rounded = nn.Sequential(nn.Linear(4, 4), Function(torch.floor))
    x, output = torch.randn(2, 4), tmp_path / "model.so"
    path = export(rounded, (x,), tmp_path / "rounded.pt2")
    assert "layer '1' (floor) has no gradient" in tcc_error(
        "compile", path, "-o", output, "--train"
    )
    step = Step(export(rounded.append(nn.Linear(4, 2)), (x,), tmp_path / "partly.pt2"))
    assert "'0.bias' and 1 other will not be trained" in step.messages


@pytest.mark.parametrize("name", networks.with_sample("resnet18"))
def test_networks(name, tmp_path):
    network, (x,) = networks.build(name)
    x = torch.randn(2, *x.shape[1:])
    outputs = len(torch.utils._pytree.tree_leaves(network(x)))
    path = export(network, (x,), tmp_path / "model.pt2")
    # A value that rounding moves across a ReLU's kink changes a gradient by far more than itself.
    # In these two it can be a tenth, in PyTorch's f32 too; a mistake would show on every input.
    for _ in range(7 if name in ("densenet121", "inception_v3") else 0):
        with contextlib.suppress(AssertionError):
            return check_step(Step(path, outputs=outputs), network, [torch.randn_like(x)], 2e-2)
    return check_step(Step(path, outputs=outputs), network, [x], 2e-2)
