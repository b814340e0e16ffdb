"""torch.compile with tcc. test_installation.py finds the backend by its name."""

import copy

import pytest
import torch
from torch import nn

import tcc
from harness import randomize
from tcc import _cache
from tcc.backend import compile_graph

pytestmark = pytest.mark.filterwarnings("error:tcc leaves")


@pytest.fixture(autouse=True)
def compiled(tmp_path, monkeypatch):
    """Lists the models that the compiler has been run for."""
    models = []
    monkeypatch.setenv("TCC_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        _cache, "compile", lambda *a, **k: models.append(tcc.compile(*a, **k)) or models[-1]
    )
    torch.compiler.reset()
    return models


def check(function, eager, *inputs):
    with torch.no_grad():
        torch.testing.assert_close(function(*inputs), eager(*inputs), rtol=1e-4, atol=1e-5)


def test_weights_are_constants_and_the_cache_outlives_dynamos(compiled, tmp_path):
    x = torch.randn(2, 3, 8, 8)
    network = randomize(nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU()), x)
    for _ in range(2):
        torch.compiler.reset()
        function = torch.compile(network, backend=compile_graph)
        check(function, network, x)
        check(function, network, x + 1)
    assert [len(model.inputs) for model in compiled] == [1]

    path = compiled.pop().path
    path.unlink()
    path.write_bytes(b"damaged")
    torch.compiler.reset()
    with torch.inference_mode():
        check(function, network, x.clone())
    assert len(compiled) == 1


def test_changed_weights_and_other_modules_of_a_class():
    network, x = nn.Linear(50, 30), torch.randn(2, 50)
    function = torch.compile(network, backend=compile_graph)
    for change in (
        lambda: None,
        lambda: network.weight[3, 3].add_(1),
        lambda: network.weight.data.mul_(2),
        lambda: setattr(network, "bias", nn.Parameter(torch.randn(30))),
    ):
        with torch.no_grad():
            change()
        check(function, network, x)
    other = nn.Linear(50, 30)
    check(torch.compile(other, backend=compile_graph), other, x)


def test_changing_shapes_and_numbers_breaks_and_strides(compiled):
    def function(x, scale):
        y, rows = (x * scale).T.exp(), x.shape[0] + 1
        torch._dynamo.graph_break()
        return {"flat": y.T.view(-1) + rows, "rows": rows, "same": x}

    optimized = torch.compile(function, backend=compile_graph, dynamic=True)
    for rows, scale in [(2, 0.5), (5, 0.5), (5, 0.25)]:
        check(optimized, function, torch.randn(rows, 3), scale)
    assert len(compiled) == 3, "only another float is compiled again"


@pytest.mark.parametrize("transposes", [False, True])
def test_a_dynamic_graph_is_compiled_once(compiled, transposes):
    layer = nn.Linear(6, 4)

    def function(x, y):
        scores = layer(x).softmax(0) @ y.T / x.shape[0]
        return (scores.T, scores[1:], x.shape[0] + 1) if transposes else scores

    optimized = torch.compile(function, backend=compile_graph, dynamic=True)
    for rows, columns in [(5, 9), (3, 7), (31, 31), (5, 9), (17, 2)]:
        check(optimized, function, torch.randn(rows, 6), torch.randn(columns, 4))
    assert len(compiled) == 1 and len(compiled[0].extents) == 2


def test_an_integer_that_varies_is_an_extent(compiled):
    def function(x, count):
        return x * count + x.sum()

    optimized = torch.compile(function, backend=compile_graph, dynamic=True)
    for count in (7, 2, 1000):
        check(optimized, function, torch.randn(5), count)
    assert len(compiled) == 1
    for count in (1, 0, -3):
        check(optimized, function, torch.randn(5), count)


def test_sizes_that_cannot_stay_open_get_a_library_each(compiled, monkeypatch):
    def refuse_open_sizes(program, *arguments):
        if program.range_constraints:
            raise tcc.CompileError("an extent must be fixed")
        return _cache.load_or_compile(program, *arguments)

    monkeypatch.setattr("tcc.backend.load_or_compile", refuse_open_sizes)
    optimized = torch.compile(lambda x: x.exp() * len(x), backend=compile_graph, dynamic=True)
    for size in (3, 5, 3):
        check(optimized, lambda x: x.exp() * len(x), torch.randn(size))
    assert [model.inputs[0].shape for model in compiled] == [(3,), (5,)]


def test_a_write_through_a_view_after_a_break_reaches_its_base():
    def function(x):
        out = torch.zeros_like(x)
        head = out[:, :1]
        torch._dynamo.graph_break()
        head.copy_(x[:, 1:2])
        return out

    with pytest.warns(UserWarning, match="changes an input"):
        check(torch.compile(function, backend=compile_graph), function, torch.randn(2, 3))


@pytest.mark.parametrize("needs_grad", [False, True])
def test_results_alias_each_other_as_in_pytorch(needs_grad):
    def function(x):
        a, b, c = x + 1, x * 2, (x - 3).bfloat16()
        whole = a, a.T, a.detach(), a.contiguous(), a.view(-1)[5:]
        return *whole, b[1:, 1:], b[2], b[:0], c[1, :, None].expand(4, 2), x + 1

    x = torch.randn(3, 4, requires_grad=needs_grad)
    actual, expected = torch.compile(function, backend=compile_graph)(x), function(x)
    assert actual[0] is actual[3]
    assert [(r.requires_grad, r.stride()) for r in actual] == [
        (r.requires_grad, r.stride()) for r in expected
    ]
    for place in (1, 2, 4, 5, 6, 8, 9):
        for results in (actual, expected):
            results[place].detach()[..., -1] += 1
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)
    if needs_grad:
        with pytest.raises(tcc.Error, match="for inference"):
            actual[5].mul_(2).sum().backward()


def test_modes_that_a_graph_sets_stay_set():
    def function(x):
        before = x @ x
        torch.set_grad_enabled(False)
        # This must not reach back to the product when the graph is traced.
        torch.set_autocast_enabled("cpu", True)
        after = x + 1
        torch._dynamo.graph_break()
        return before, after, x * 2

    x = torch.randn(3, 3, requires_grad=True)
    optimized, expected = torch.compile(function, backend=compile_graph), (x @ x, x + 1, x * 2)
    for _ in range(2):
        with torch.enable_grad(), torch.autocast("cpu", enabled=False):
            results = optimized(x)
            assert not torch.is_grad_enabled()
        assert [result.requires_grad for result in results] == [True, False, False]
        torch.testing.assert_close(results, expected)


def test_gradients_are_refused():
    network, x = nn.Linear(3, 2), torch.randn(1, 3)
    y, detached = torch.compile(
        lambda x: (network(x), network(-x).detach()), backend=compile_graph
    )(x)
    torch.testing.assert_close(y, network(x))
    assert y.requires_grad and not detached.requires_grad
    with pytest.raises(tcc.Error, match="for inference"):
        y.relu_().sum().backward()


def test_a_graph_with_side_effects_stays_in_pytorch():
    network, x = nn.Sequential(nn.BatchNorm1d(3)), torch.randn(4, 3)
    twin = copy.deepcopy(network)
    with pytest.warns(UserWarning, match="changes an input or buffer"):
        check(torch.compile(network, backend=compile_graph), twin, x)
    torch.testing.assert_close(network.state_dict(), twin.state_dict())
    with pytest.warns(UserWarning, match="view"):
        torch.compile(lambda x: x[1:], backend=compile_graph)(x).zero_()
    assert not x[1:].any()


def test_an_unsupported_op():
    def exotic(x):
        return x.lgamma().abs()

    with pytest.raises(tcc.CompileError, match="lgamma"):
        torch.compile(exotic, backend=compile_graph)(torch.randn(8))
    torch.compiler.reset()
    with pytest.warns(UserWarning, match="(?s)tcc leaves.*lgamma"):
        check(
            torch.compile(exotic, backend=compile_graph, options={"fallback": True}),
            exotic,
            torch.randn(8),
        )
