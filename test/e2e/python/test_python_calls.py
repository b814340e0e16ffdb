"""tcc.compile, tcc.load and calling a model."""

import copy
import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import torch
from torch import nn

import tcc
from harness import ROOT, Function, export, randomize
from scripting import script

X = torch.randn(3, 8, 40, 40, generator=torch.Generator().manual_seed(1))


def assert_close(actual, expected):
    assert isinstance(actual, np.ndarray)
    torch.testing.assert_close(torch.from_numpy(actual), expected.detach(), rtol=1e-4, atol=1e-4)


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": ROOT / "python-scripts"}
    return subprocess.check_output(command, env=environment, text=True)


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    layers = [nn.Conv2d(8, 32, 3), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.AdaptiveAvgPool2d(1)]
    return randomize(nn.Sequential(*layers), X)


@pytest.fixture(scope="module")
def model(network):
    return tcc.compile(network, X[:1], dynamic_batch=True, threads=2)


@pytest.fixture(scope="module")
def pair():
    return tcc.compile(
        lambda a, b: (a * b, b.sum(1) > 2),
        (np.ones((2, 3), "f"), torch.ones(2, 3).long()),
        dynamic_batch=True,
    )


@pytest.mark.parametrize("kind", ["program", "path", "script", "shape", "keywords"])
@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_every_kind_of_source(kind, tmp_path):
    network, x = nn.Linear(5, 3), torch.randn(4, 5)
    model = {
        "program": lambda: tcc.compile(torch.export.export(network, (x,))),
        "path": lambda: tcc.compile(export(network, [x], tmp_path / "-a b.pt2"), O0=True),
        "script": lambda: tcc.compile(script(network), x[:1], dynamic_batch=True),
        "shape": lambda: tcc.compile(network, input_shape=("N", 5)),
        "keywords": lambda: tcc.compile(network, {"input": x.numpy()}),
    }[kind]()
    assert_close(model(x), network(x))


def test_a_list_of_output_layers():
    network, x = nn.Sequential(nn.Linear(5, 3), nn.Tanh(), nn.Linear(3, 2)), torch.randn(1, 5)
    squashed, linear = tcc.compile(network, x, output_layer=["1", "0"])(x)
    assert_close(linear, network[0](x))
    assert_close(squashed, network[:2](x))


def test_options_reach_the_compiler(tmp_path):
    network, other = (nn.Sequential(nn.Linear(5, 3), nn.Tanh()) for _ in range(2))
    x, cpus = torch.randn(1, 5), ["x86-64-v2", "x86-64-v3"]
    options = {"weights": other.state_dict(), "output_layer": "0", "cpu": cpus, "profile": False}
    model = tcc.compile(network, x, name="head", separate_weights=True, **options)
    assert (model.name, model.cpu) == ("head", "x86-64-v3")
    model.save(tmp_path / "model.so")
    assert {file.suffix for file in tmp_path.iterdir()} == {".so", ".h", ".tccweights"}
    for each in (model, tcc.load(tmp_path / "model.so"), pickle.loads(pickle.dumps(model))):
        assert_close(each(x), other[0](x))
    with pytest.raises(tcc.InputError, match=r"model\.tccweights"):
        model.save(tmp_path / "renamed.so")
    tcc.build(network, tmp_path / "head.a", x)
    assert (tmp_path / "head.a").read_bytes().startswith(b"!<arch>")


def test_calibration_takes_arrays():
    class Sum(nn.Linear):
        def forward(self, a, b):
            return super().forward(a + 4 * b)

    network, a, b = Sum(256, 256), torch.randn(64, 256), torch.rand(64, 256) / 4
    expected = network(a, b).detach().numpy()
    for data in ((a, b.numpy()), [{"b": b[:9], "a": a[:9]}, {"a": a[9:], "b": b[9:]}]):
        model = tcc.compile(network, (a, b), precision="int8", calibration=data)
        assert 1e-4 < abs(model(a, b) - expected).max() / abs(expected).max() < 0.03
        assert "int8" in model.report


def test_failures_and_warnings_carry_the_compilers_words(tmp_path):
    x = torch.randn(2, 4)
    with pytest.raises(tcc.CompileError, match=r"(?s)^Function: .*lgamma") as caught:
        tcc.compile(Function(torch.lgamma), x)
    assert "/tmp" not in str(caught.value)
    path = export(nn.ReLU(), [x], tmp_path / "relu.pt2")
    with pytest.raises(tcc.CompileError, match=r"unknown option '--cpus'.*'--cpu'\?$"):
        tcc.compile(path, cpus="host")
    with pytest.raises(tcc.CompileError, match="needs example_inputs"):
        tcc.compile(nn.ReLU())
    with pytest.raises(tcc.CompileError, match="cannot compile a list"):
        tcc.compile([])
    with pytest.raises(tcc.CompileError, match="a dict of entry points takes"):
        tcc.compile({})
    with pytest.raises(tcc.CompileError, match=r"tcc\.build"):
        tcc.compile(path, output=tmp_path / "relu.o")
    with pytest.raises(OSError, match=r"missing\.so"):
        tcc.load(tmp_path / "missing.so")
    with pytest.raises(tcc.FileError, match=r"relu\.pt2"):
        tcc.load(path)
    with pytest.warns(UserWarning, match="training mode"):
        tcc.compile(nn.BatchNorm1d(4), x)


def test_any_array_is_taken(model, network):
    class Foreign:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    array = X.numpy()
    read_only = np.frombuffer(array.tobytes(), "f").reshape(X.shape)
    misaligned = np.frombuffer(b"." + array.tobytes(), "f", offset=1).reshape(X.shape)
    tensors = X.clone().requires_grad_(), X.to(memory_format=torch.channels_last), tcc.Tensor.of(X)
    arrays = array, read_only, misaligned, np.asfortranarray(array), array.astype(">f")
    for x in (*tensors, *arrays, Foreign(), X.tolist()):
        assert_close(model(x), network(X))
    assert model(array[:0]).shape == (0, 32, 1, 1)


def test_a_row_major_array_is_not_copied(model):
    for x in (X, X.numpy()):
        tracemalloc.start()
        model(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X.nbytes / 10


def test_a_read_only_array_with_dlpack_is_an_input_but_no_output(model):
    class ReadOnly:
        def __init__(self, array):
            view = array.view()
            view.flags.writeable = False
            self.__dlpack__, self.__dlpack_device__ = view.__dlpack__, view.__dlpack_device__

    expected = model(X)
    assert np.array_equal(model(ReadOnly(X.numpy())), expected)
    output = np.zeros_like(expected)
    with pytest.raises(tcc.InputError, match="must be writable"):
        model.run([X], [ReadOnly(output)])
    assert not output.any()


def test_names_several_outputs_and_the_callers_outputs(pair):
    a, b = np.arange(6, dtype="f").reshape(2, 3), np.eye(2, 3, dtype=int) * [3, 1, 1]
    assert [str(port) for port in pair.inputs] == ["f32 Nx3", "i64 Nx3"]
    product, large = pair(a, **{pair.inputs[1].name: b})
    assert product.tolist() == (a * b).tolist() and large.tolist() == [True, False]
    outputs = torch.empty(2, 3), np.empty(2, bool)
    pair.run([a, b], outputs)
    assert outputs[0].tolist() == product.tolist() and outputs[1].tolist() == [True, False]
    for wrong in (np.empty((3, 2), "f").T, np.empty((2, 3)), product.tolist()):
        with pytest.raises(tcc.InputError, match="writable, row-major arrays of f32"):
            pair.run([a, b], (wrong, large))
    with pytest.raises(tcc.InputError, match="overlaps"):
        pair.run([a, b], (a, large))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.ones((2, 3), "f")], "but got 1 by position"),
        ([np.ones((2, 3)), np.ones((2, 3), int)], "must be f32 Nx3, but is f64 2x3; convert it"),
        ([np.ones((2, 3), "f"), np.ones((2, 3))], "must be i64 Nx3, but is f64"),
        ([np.ones((2, 3), "i"), np.ones((2, 3), int)], "must be f32 Nx3, but is i32"),
        ([np.ones((2, 4), "f"), np.ones((2, 3), int)], "must be f32 Nx3, but is 2x4"),
        ([np.ones((2, 3), "f"), np.ones((1, 3), int)], "batches must be equal"),
        ([[[1, 2, 3]], [[0.5, 1, 2]]], "holds f64, but the model takes i64"),
        ([[[1, 2, 3], [1]], [[1, 1, 2]]], "differ in length"),
        ([None, None], "holds object"),
        ([torch.ones(2, 3, device="meta"), None], "move it to the CPU"),
    ],
)
def test_wrong_inputs(pair, arguments, message):
    with pytest.raises(tcc.InputError, match=message):
        pair(*arguments)


def test_half_bfloat16_and_scalars():
    inputs = torch.randn(5).bfloat16(), torch.randn(5).half(), torch.tensor(3.0).double()
    model = tcc.compile(lambda a, b, c: (a * 2, -b, c + 1), inputs)
    widened = inputs[0].float().numpy()
    for a in (inputs[0], widened, widened.astype(ml_dtypes.bfloat16), widened.tolist()):
        for got, wanted in zip(
            model(a, inputs[1], 3), (inputs[0].float() * 2, -inputs[1], inputs[2] + 1), strict=True
        ):
            assert_close(got, wanted)


def test_threads_share_a_model(model, network):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: model(X * i), range(24)))
    for i, result in enumerate(results):
        assert_close(result, network(X * i))


def test_a_call_releases_the_gil(model):
    """Python is told never to switch threads, so only a release can let the other one run."""
    x, go, ran = X.numpy(), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(model(x) is not None and ran for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_while_another_thread_is_in_a_call(model):
    x, stop = X.numpy(), threading.Event()
    expected = model(x)

    def keep_calling():
        while not stop.is_set():
            model(x)

    def child():
        assert all((each(x) == expected).all() for each in (model, copy.copy(model)))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_calling)
        children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(4)]
        for process in children:
            process.start()
        stop.set()
    assert [process.join() or process.exitcode for process in children] == [0] * 4


def test_a_temporary_library_outlives_a_child_but_not_its_process():
    code = """if True:
        import os, sys, tcc
        model = tcc.compile(sys.argv[1], O0=True)
        if os.fork() == 0:
            sys.exit()
        os.wait()
        print(model.path.exists(), model.path)"""
    existed, path = run_python(code, ROOT / "examples/demo/fashion.pt2").split()
    assert existed == "True" and not os.path.exists(path)


def test_loading_needs_only_numpy_and_works_on_one_cpu(model, tmp_path):
    np.savez(tmp_path / "call.npz", x=X, y=model(X))
    code = """if True:
        import os, sys, numpy, tcc
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        call = numpy.load(sys.argv[2])
        models = [tcc.load(sys.argv[1], threads) for threads in (None, 3)]
        print([(m.threads, bool((m(call["x"]) == call["y"]).all())) for m in models])
        print("torch" in sys.modules, "LLVM" in open("/proc/self/maps").read())"""
    assert (
        run_python(code, model.path, tmp_path / "call.npz")
        == "[(1, True), (3, True)]\nFalse False\n"
    )


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("count", [1, 2])
def test_threads_keep_the_users_cpus_when_openmp_binds_the_caller(model, count):
    code = """if True:
        import os, sys, tcc
        cpus = set(sorted(os.sched_getaffinity(0))[-int(sys.argv[2]):])
        os.sched_setaffinity(0, cpus)
        os.environ.update(OMP_PROC_BIND="true", OMP_PLACES="threads")
        import torch
        assert len(os.sched_getaffinity(0)) == 1

        def start(threads):
            before = set(os.listdir("/proc/self/task"))
            model = tcc.load(sys.argv[1], threads)
            started = set(os.listdir("/proc/self/task")) - before
            return model, [os.sched_getaffinity(int(thread)) for thread in started]

        model, masks = start(3)
        assert masks == [cpus, cpus] and len(os.sched_getaffinity(0)) == 1
        print(start(None)[0].threads)
        os.sched_setaffinity(0, [max(cpus)])
        assert start(2)[1] == [{max(cpus)}]"""
    assert int(run_python(code, model.path, count)) == min(count, tcc.load(model.path).threads)


def test_a_replaced_library_and_a_closed_one(model, pair, network, tmp_path):
    model.save(path := tmp_path / "a.so")
    with tcc.load(path) as first:
        pair.save(path)
        assert len(tcc.load(path).inputs) == 2
        assert_close(first(X), network(X))
        with pytest.raises(tcc.FileError, match="has changed"):
            pickle.dumps(first)
    with pytest.raises(tcc.InputError, match="closed"):
        first(X)
    gc.collect()
    with open("/proc/self/maps") as maps:
        assert str(tmp_path) not in maps.read()
