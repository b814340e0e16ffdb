"""Layers, inputs, weights and outputs of traced, scripted and frozen models."""

import json
from typing import Optional

import numpy
import pytest
import torch
from torch import Tensor, nn

from harness import (
    DATA,
    NETWORK_TOLERANCE,
    O0,
    VARIANTS,
    assert_matches,
    check_file,
    compile_library,
    randomize,
    reference,
    tcc,
)
from scripting import (
    check_scripted,
    check_traced,
    freeze,
    optimize_for_inference,
    save,
    script,
    shape_flags,
    trace,
)

OLD_FILES = DATA / "torchscript"


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"),
            nn.BatchNorm2d(8),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, 2, ceil_mode=True),
            nn.ConvTranspose2d(8, 6, 3, stride=2, groups=2),
            nn.InstanceNorm2d(6, affine=True),
            nn.Upsample(scale_factor=1.5, mode="bilinear"),
            nn.Conv2d(6, 8, 3, padding="same"),
            nn.GroupNorm(2, 8),
            nn.Hardswish(),
            nn.AdaptiveAvgPool2d((2, 3)),
            nn.Dropout(),
        )
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.head = nn.Sequential(nn.LayerNorm(8), nn.Flatten(), nn.Linear(48, 5))

    def forward(self, image):
        x = self.features(image)
        x = x.view(x.size(0), x.size(1), -1).transpose(1, 2)
        return self.head(x + self.attention(x, x, x)[0])


@pytest.fixture(scope="module")
def network():
    return randomize(Network(), torch.randn(2, 3, 10, 12))


SAVERS = {
    "traced": trace,
    "scripted": lambda model, _: script(model),
    "traced-frozen": lambda model, inputs: freeze(trace(model, inputs)),
    "scripted-frozen": lambda model, _: freeze(script(model)),
}


@pytest.mark.parametrize("saver", SAVERS)
def test_network_at_another_size_than_it_was_saved_with(network, saver, tmp_path):
    path = save(SAVERS[saver](network, [torch.randn(1, 3, 8, 8)]), tmp_path)
    inputs = [torch.randn(2, 3, 11, 14)]
    expected = reference(network, inputs)
    flags = shape_flags(inputs)
    check_file(path, inputs, expected, *flags, variants=VARIANTS[:2], tolerance=NETWORK_TOLERANCE)


def test_optimized_for_inference(tmp_path):
    model = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Linear(8, 3))
    inputs = [torch.randn(4, 6)]
    path = save(optimize_for_inference(script(randomize(model, *inputs))), tmp_path)
    check_file(path, inputs, reference(model, inputs), *shape_flags(inputs), variants=[O0])


@pytest.mark.parametrize("path", sorted(OLD_FILES.glob("*.pt")), ids=lambda path: path.stem)
def test_file_of_an_older_pytorch(path, tmp_path):
    x, *expected = map(torch.from_numpy, numpy.load(path.with_suffix(".npz")).values())
    copy = tmp_path / path.name
    copy.write_bytes(path.read_bytes())
    check_file(copy, [x], expected, *shape_flags([x]), variants=[O0], tolerance=1e-5)


RECURRENT = {
    "lstm": lambda: nn.LSTM(5, 4, 2, bidirectional=True, batch_first=True),
    "lstm-projected": lambda: nn.LSTM(5, 4, 2, bias=False, proj_size=3),
    "gru": lambda: nn.GRU(5, 4, 2, bidirectional=True, dropout=0.5),
    "rnn-tanh": lambda: nn.RNN(5, 4),
    "rnn-relu": lambda: nn.RNN(5, 4, nonlinearity="relu", batch_first=True),
}


class Recurrent(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x, self.layer(x.flip(0))[1])


@pytest.mark.parametrize("check", [check_traced, check_scripted])
@pytest.mark.parametrize("layer", RECURRENT)
def test_recurrent_layer(layer, check, tmp_path):
    check(Recurrent(RECURRENT[layer]()), [torch.randn(3, 2, 5)], tmp_path)


class Cells(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTMCell(5, 4), nn.GRUCell(4, 4, bias=False)
        self.rnn = nn.RNNCell(4, 4, nonlinearity="relu")

    def forward(self, x):
        state = self.lstm(x[0])
        for step in x[1:]:
            state = self.lstm(step, state)
        return self.rnn(self.gru(state[0], state[1]), state[0])


def test_recurrent_cells(tmp_path):
    check_scripted(Cells(), [torch.randn(3, 2, 5)], tmp_path)


class Encoder(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **options)
        self.attention = nn.MultiheadAttention(8, 4, batch_first=True)

    def forward(self, x, padding, causal):
        x = self.layer(self.layer(self.layer(x), causal), src_key_padding_mask=padding)
        both = self.attention(x, x, x, padding, attn_mask=causal, average_attn_weights=False)
        return both, self.attention(x, x, x), self.attention(x, x, x, need_weights=False)[0]


@pytest.mark.parametrize("options", [{}, {"norm_first": True, "activation": "gelu"}], ids=str)
@pytest.mark.parametrize("fused", [False, True])
def test_transformer_layers(options, fused, tmp_path):
    padding = torch.tensor([[False] * 3, [False, False, True], [False, True, True]])
    inputs = [torch.randn(3, 3, 8), padding, torch.ones(3, 3, dtype=torch.bool).triu(1)]
    # PyTorch fuses these layers where no weight needs a gradient.
    model = randomize(Encoder(**options), *inputs).requires_grad_(not fused)
    check_scripted(model, inputs, tmp_path, tolerance=1e-5)
    summary = tcc("inspect", tmp_path / "model.pt", *shape_flags(inputs), "--json").stdout
    assert ("_transformer_encoder_layer_fwd" in summary) == fused
    assert ("_native_multi_head_attention" in summary) == fused


def input_names(library):
    return [port.name.decode() for port in library.inputs]


def test_a_traced_number_widens_no_tensor(tmp_path):
    def scaled(x, ids, half, byte):
        return (
            x * -1.5,
            ids * 0.5,
            ids / 3 + 0.1,
            half * 0.1,
            byte + 200,
            ids.sum() / (ids.size(0) * 2),
        )

    inputs = [torch.tensor(3.0), torch.arange(4), torch.tensor(7.0).half(), torch.tensor(99).byte()]
    check_traced(scaled, inputs, tmp_path)


def test_a_trace_gives_the_shapes_and_types_of_nested_inputs(tmp_path):
    class Model(nn.Module):
        def forward(self, pair, extra):
            return {"picked": pair[0][pair[1]]}, (extra["b"] - extra["a"], pair[1] * 2)

    inputs = [(torch.randn(4, 3), torch.tensor([3, 0])), {"a": torch.ones(2), "b": torch.randn(2)}]
    library = compile_library(save(trace(Model(), inputs), tmp_path), "-O0")
    assert input_names(library) == ["pair_0", "pair_1", "extra_a", "extra_b"]
    assert_matches(library(*inputs), reference(Model(), inputs))


class Parameters(nn.Module):
    def forward(
        self,
        xs: list[Tensor],
        scale: float,
        named: dict[str, Tensor],
        mask: Optional[Tensor] = None,  # noqa: UP045
        shift: int = 3,
    ):
        y = torch.cat(xs) * scale + named["bias"] + shift
        return y if mask is None else y * mask


@pytest.mark.parametrize("masked", [False, True])
def test_input_shapes_decide_the_structure_of_scripted_inputs(masked, tmp_path):
    shapes = ["xs_0=2", "xs_1=3", "named_bias=5"] + ["mask=5:bool"] * masked
    flags = [word for shape in shapes for word in ("--input-shape", shape)]
    library = compile_library(save(script(Parameters()), tmp_path), "-O0", *flags)
    assert input_names(library) == ["xs_0", "xs_1", "scale", "named_bias"] + ["mask"] * masked
    xs, named = [torch.randn(2), torch.randn(3)], {"bias": torch.randn(5)}
    mask = [torch.randn(5) > 0] * masked
    scale = torch.tensor(0.3, dtype=torch.float64)
    assert_matches(library(xs, scale, named, *mask), [Parameters()(xs, 0.3, named, *mask)])


@pytest.mark.parametrize("saver", ["traced", "scripted"])
def test_weights_and_output_layer(network, saver, tmp_path):
    inputs = [torch.randn(1, 3, 8, 8)]
    path = save(SAVERS[saver](Network().eval(), inputs), tmp_path)
    torch.save(network.state_dict(), tmp_path / "weights.pth")
    flags = ["--weights", tmp_path / "weights.pth", "--output-layer", "features.4"]
    expected = reference(network.features[:5], inputs)
    check_file(path, inputs, expected, *flags, *shape_flags(inputs), variants=[O0], tolerance=1e-5)


def test_half_precision(tmp_path):
    model, inputs = nn.Linear(6, 4).bfloat16(), [torch.randn(2, 6).bfloat16()]
    check_traced(model, inputs, tmp_path, tolerance=1e-2)


def test_inspect_lists_ops_even_without_shapes(network, tmp_path):
    summary = json.loads(tcc("inspect", save(script(network), tmp_path), "--json").stdout)
    assert summary["parameters"] >= sum(p.numel() for p in network.parameters())
    assert summary["ops"]["aten.conv2d"] == 2
    assert not summary["unsupported"]
    assert "--input-shape image=" in summary["problem"]


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.ones(3))

    def forward(self, x):
        self.total += x
        return self.total * 2


def test_a_change_of_state_is_warned_of(tmp_path):
    path = save(script(Stateful()), tmp_path)
    warning = tcc("compile", path, "--input-shape", "3", "-o", tmp_path / "model.mlir").stderr
    assert "'total'" in warning
    check_scripted(Stateful(), [torch.randn(3)], tmp_path)
