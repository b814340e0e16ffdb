"""Buffers and tied tensors that last from call to call, and entry points that share them."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch.export import Dim
from torch.export.pt2_archive._package import package_pt2

import scripting
import tcc
from harness import AVX2, export, tcc_error
from harness import tcc as command
from onnx_models import export_onnx


def check_calls(session, module, calls):
    with torch.no_grad():
        for inputs in calls:
            torch.testing.assert_close(torch.as_tensor(session(*inputs)), module(*inputs))


class StreamingFilter(torch.nn.Module):
    """A causal convolution that remembers its last inputs, and counts its calls."""

    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv1d(3, 5, 4)
        self.register_buffer("tail", torch.randn(1, 3, 3))
        self.register_buffer("calls", torch.tensor(7))

    def forward(self, x):
        joined = torch.cat([self.tail, x], 2)
        self.tail.copy_(joined[:, :, -3:])
        self.calls += 1
        return self.conv(joined) + self.calls


class Swap(torch.nn.Module):
    """Each new value is made from the old value of another."""

    def __init__(self):
        super().__init__()
        self.register_buffer("a", torch.randn(4, 4))
        self.register_buffer("b", torch.randn(4, 4))

    def forward(self, x):
        a, b = self.a.clone(), self.b.clone()
        self.a.copy_(b.T)
        self.b.copy_(a + x)
        return a - b


class Ring(torch.nn.Module):
    """Reads its rows both before and after it writes one."""

    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(3, 4, 4))
        self.register_buffer("next", torch.zeros(1, dtype=torch.long))

    def forward(self, x):
        before = self.rows.sum(0)
        self.rows.index_copy_(0, self.next, x[None])
        self.next.copy_((self.next + 1) % 3)
        return before * self.rows.amax(0)


def test_streaming(variant, tmp_path):
    module = StreamingFilter()
    path = export(
        copy.deepcopy(module),
        [torch.randn(1, 3, 8)],
        tmp_path / "m.pt2",
        dynamic_shapes=[{2: Dim("n")}],
    )
    command("compile", path, "-o", tmp_path / "m.so", "--keep-state", *variant.flags)
    session, calls = (
        tcc.load(tmp_path / "m.so").session(),
        [[torch.randn(1, 3, n)] for n in (5, 1, 1, 40, 2)],
    )
    for _ in range(2):
        check_calls(session, copy.deepcopy(module), calls)
        session.reset()


@pytest.mark.parametrize("form", ["pt2", "decomposed", "script", "saved"])
@pytest.mark.parametrize("kind", [Swap, Ring])
def test_old_values_are_read_before_they_change(kind, form, tmp_path):
    module, calls = kind(), [[torch.randn(4, 4)] for _ in range(7)]
    if form == "script":
        path = scripting.save(scripting.script(copy.deepcopy(module)), tmp_path)
    else:
        path = export(copy.deepcopy(module), calls[0], tmp_path / "m.pt2", form == "decomposed")
    options = {"keep_state": True, "input_shape": "4x4"}
    if form == "saved":
        tcc.build(path, path := tmp_path / "m.mlir", **options)
        options = {}
    check_calls(tcc.compile(path, **options).session(), module, calls)


def test_sessions_and_their_clones_are_apart():
    module, x = Swap(), torch.randn(4, 4)
    model = tcc.compile(copy.deepcopy(module), x, keep_state=True)
    first, session = model(x), model.session()
    check_calls(session, module, [[x]] * 3)
    branch, twin = session.clone(), copy.deepcopy(module)
    check_calls(session, module, [[2 * x]] * 3)
    check_calls(branch, twin, [[-x]] * 3)
    assert (model(x) == first).all() and (model.session()(x) == first).all()
    with pytest.raises(tcc.InputError, match="must be"):
        session(x[:2])
    check_calls(session, module, [[x]])
    session.close()
    with pytest.raises(tcc.InputError, match="closed"):
        session.reset()


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.LSTM(6, 8)

    def forward(self, x, h, c):
        y, (h, c) = self.cell(x, (h, c))
        return y, h, c


def test_tied_inputs_start_as_zeros(tmp_path):
    module, zeros = Recurrent(), torch.zeros(1, 1, 8)
    names = {"input_names": ["x", "in.h", "in.c"], "output_names": ["y", "out.h", "out.c"]}
    path = export_onnx(
        module, [torch.randn(2, 1, 6), zeros, zeros], tmp_path / "m.onnx", False, **names
    )
    model = tcc.compile(path, state="in.*=out.*")
    assert [port.name for port in model.inputs] == ["x"] and len(model.outputs) == 1
    session, x = model.session(), torch.randn(10, 1, 6)
    actual = np.concatenate([session(part) for part in x.split(2)])
    torch.testing.assert_close(torch.as_tensor(actual), module(x, zeros, zeros)[0].detach())

    def refusal(tie, status=1):
        return tcc_error("compile", path, "-o", tmp_path / "m.so", "--state", tie, status=status)

    assert "'x' (f32 2x1x6) to the output 'out.h' (f32 1x1x8), but they do not fit" in refusal(
        "x=out.h"
    )
    assert "no such input" in refusal("past=out.h")
    assert "finds no output for the input 'in.h'" in refusal("in.*=present.*")
    assert "--state" in refusal("in.h", status=2)


def test_a_tied_tensor_grows_until_it_is_full(tmp_path):
    def step(x, past):
        present = torch.cat([past, x])
        return present.sum(0), present

    inputs, shapes = [torch.randn(2, 4), torch.randn(3, 4)], (({0: Dim("n")}, {0: Dim("length")}),)
    path = export(step, inputs, tmp_path / "m.pt2", dynamic_shapes=shapes)
    session = tcc.compile(path, state="inputs_1=output1", extent="inputs_1_dim0=0:10").session()
    x = torch.randn(11, 4)
    for start, end in [(0, 1), (1, 6), (6, 7)]:
        torch.testing.assert_close(torch.as_tensor(session(x[start:end])), x[:end].sum(0))
    with pytest.raises(tcc.InputError, match="the cache is full"):
        session(x[7:])
    torch.testing.assert_close(torch.as_tensor(session(x[7:10])), x[:10].sum(0))


class Tally(torch.nn.Module):
    def __init__(self, layer, adds):
        super().__init__()
        self.layer, self.adds = layer, adds
        self.register_buffer("total", torch.zeros(512))

    def forward(self, x):
        if self.adds:
            self.total += self.layer(x).sum(0)
        return self.layer(x) + self.total


def test_entry_points_share_weights_and_state(tmp_path):
    layer, x, one = torch.nn.Linear(512, 512), torch.randn(30, 512), torch.randn(1, 512)
    add, read = Tally(layer, True), Tally(layer, False)
    programs = {
        "add": torch.export.export(copy.deepcopy(add), (x,), dynamic_shapes=[{0: Dim("n")}]),
        "read": torch.export.export(read, (one,)),
    }
    model = tcc.compile(programs, output=tmp_path / "m.so", keep_state=True)
    assert model.entries == ("add", "read")
    assert model.path.stat().st_size < 1.5 * layer.weight.nbytes
    assert all(f"m_{name}(" in (tmp_path / "m.h").read_text() for name in ("add", "read", "reset"))
    session, read.total = model.session(), add.total
    for _ in range(2):
        check_calls(session.entry("add"), add, [[x], [x[:1]]])
        check_calls(session.entry("read"), read, [[one]])
    assert pickle.loads(pickle.dumps(model.entry("read"))).inputs[0].shape == (1, 512)
    with pytest.raises(tcc.Error, match=r"'other'.*'add'"):
        model.entry("other")

    np.save(tmp_path / "x.npy", one)
    command(
        "run",
        model.path,
        "--entry",
        "read",
        tmp_path / "x.npy",
        "-o",
        tmp_path / "y.npy",
    )
    torch.testing.assert_close(torch.as_tensor(np.load(tmp_path / "y.npy")), layer(one).detach())


def test_entry_points_without_state_keep_their_batches(tmp_path):
    first, second, x = torch.nn.Linear(4, 3), torch.nn.Tanh(), torch.randn(19, 4)
    paths = [
        f"{name}={export(module, [x], tmp_path / f'{name}.pt2', dynamic_shapes=[{0: Dim('n')}])}"
        for name, module in [("first", first), ("second", second)]
    ]
    command("compile", *paths, "-o", tmp_path / "m.so", *AVX2.flags)
    model = tcc.load(tmp_path / "m.so")
    check_calls(model.entry("first"), first, [[x], [x[:1]]])
    check_calls(model.entry("second"), second, [[x], [x[:1]]])
    assert model.entry("second").predict(x).shape == (19, 4)
    for name in ("first", "create", "no name"):
        assert name in tcc_error(
            "compile", paths[0], f"{name}={tmp_path}/second.pt2", "-o", tmp_path / "m.so", status=2
        )


def test_a_file_of_two_programs(tmp_path):
    layers, x = {"model": torch.nn.ReLU(), "decode": torch.nn.Tanh()}, torch.randn(2)
    programs = {name: torch.export.export(layer, (x,)) for name, layer in layers.items()}
    package_pt2(str(tmp_path / "two.pt2"), exported_programs=programs)
    model = tcc.compile(tmp_path / "two.pt2")
    for name, layer in layers.items():
        check_calls(model.entry(name), layer, [[x]])


def test_a_state_has_one_shape_in_all_entry_points():
    small = Swap()
    small.a, small.b = torch.ones(2, 2), torch.ones(2, 2)
    programs = {
        n: torch.export.export(m, (m.a.clone(),)) for n, m in [("one", Swap()), ("two", small)]
    }
    with pytest.raises(
        tcc.CompileError, match="the state 'a' is f32 4x4 in one entry point, but f32 2x2"
    ):
        tcc.compile(programs, keep_state=True)
