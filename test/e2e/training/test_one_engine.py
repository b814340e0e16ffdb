"""The command, Python and C train alike, to the byte."""

import copy
import json
import signal
import subprocess
from ctypes import byref, c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

import harness
import runtime_library
import tcc
from guides import code_blocks
from harness import ROOT

SAMPLES, BATCH = 25, 8
LABELS = {
    "classes": lambda: torch.randint(3, (SAMPLES,)),
    "one-hot": lambda: F.one_hot(torch.randint(3, (SAMPLES,)), 3),
    "zeros and ones": lambda: torch.randint(2, (SAMPLES, 3)).float(),
    "values": lambda: torch.randn(SAMPLES, 3),
}


def build(compiler, source, program):
    flags = ("-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{ROOT}/runtime/include")
    libraries = (runtime_library.PATH, f"-Wl,-rpath,{Path(runtime_library.PATH).parent}")
    subprocess.run([*compiler, *flags, source, *libraries, "-o", program], check=True)
    return program


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("engine")


@pytest.fixture(scope="module")
def network():
    """Its batch norm refuses a lone sample, and its outputs are logits."""
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Dropout(0.3), nn.Linear(6, 3))


@pytest.fixture(scope="module")
def library(folder, network):
    options = {"input_shape": "Nx4", "train": True, "batch_size": BATCH}
    return tcc.compile(network, output=folder / "model.so", **options).path


@pytest.fixture(scope="module")
def example(folder):
    return build(["cc", "-std=c99"], ROOT / "examples/train.c", folder / "train")


def train_by_command(library, folder, x, y, *flags):
    """Returns the bytes of the weights, and each epoch's loss."""
    np.savez(folder / "data.npz", x=x, y=y)
    output = folder / "command.safetensors"
    done = harness.tcc("train", library, folder / "data.npz", "-o", output, "--json", *flags)
    return output.read_bytes(), [epoch["loss"] for epoch in json.loads(done.stdout)]


def bytes_of(module, folder):
    module.save(folder / "python.safetensors")
    return (folder / "python.safetensors").read_bytes()


@pytest.mark.parametrize("kind", LABELS)
def test_the_command_python_and_c_agree(library, example, tmp_path, kind):
    x, y = torch.randn(SAMPLES, 4), LABELS[kind]()
    flags = ("--optimizer=adam", "--epochs=3", "--seed=7")
    trained, losses = train_by_command(library, tmp_path, x, y, *flags)

    module = tcc.Module(library)
    assert bytes_of(module, tmp_path) != trained
    with pytest.warns(UserWarning, match="leaves out its last 1 sample: batch norm"):
        assert tcc.fit(x, y, module, tcc.Adam(module), epochs=3, seed=7, loss="auto") == losses
    assert bytes_of(module, tmp_path) == trained

    command = [example, library, tmp_path / "data.npz", tmp_path / "c.safetensors"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert (tmp_path / "c.safetensors").read_bytes() == trained
    metrics = module.evaluate(x, y, loss="auto")
    assert lines[:3] == [f"epoch {i + 1}: loss {loss:.4f}" for i, loss in enumerate(losses)]
    assert lines[3].replace("-nan", "nan") == (
        f"trained: loss {metrics.loss:.4f}, top-1 {metrics.top1:.4f}"
    )


def test_large_batches_schedules_and_clipping_agree(library, tmp_path):
    x, y = torch.randn(SAMPLES, 4), LABELS["classes"]() + 1
    flags = ("--batch-size=19", "--epochs=2", "--lr-schedule=cosine", "--clip-norm=0.2")
    trained, losses = train_by_command(library, tmp_path, x, y, *flags, "--one-based")
    module = tcc.Module(library)
    optimizer = tcc.SGD(module, lr=0.01)
    options = {"batch_size": 19, "epochs": 2, "lr_schedule": "cosine", "clip_norm": 0.2}
    assert tcc.fit(x, y, module, optimizer, first_class=1, **options) == losses
    assert bytes_of(module, tmp_path) == trained and optimizer.lr == 0.01


def test_the_cpp_example_of_the_guide(library, tmp_path):
    x, y = torch.randn(SAMPLES, 4), LABELS["classes"]()
    flags = ("--optimizer=adam", "--epochs=3", "--validation-split=0.2")
    trained, _ = train_by_command(library, tmp_path, x, y, *flags)
    (tmp_path / "model.so").symlink_to(library)
    (tmp_path / "fit.cpp").write_text(code_blocks("fit.md", "cpp")[0])
    program = build(["c++", "-std=c++17"], tmp_path / "fit.cpp", tmp_path / "fit")
    *epochs, top1 = subprocess.check_output([program], cwd=tmp_path, text=True).splitlines()
    assert len(epochs) == 3 and (tmp_path / "trained.safetensors").read_bytes() == trained
    module = tcc.Module(library)
    module.load(tmp_path / "trained.safetensors")
    assert float(top1) == module.evaluate(x, y).top1


def test_a_model_opened_in_c_predicts_any_number_of_samples(library):
    x, api = torch.randn(SAMPLES, 4), runtime_library
    model = api.create("model_open", bytes(library), None)
    predictor = api.create("predictor_from_model", model, None, c_int64(0))
    given, output = api.from_torch(x.double()), c_void_p()
    one = c_int64(1)
    api.call("predict", predictor, byref(given), one, byref(output), one)
    assert api.to_torch(output).equal(torch.from_numpy(tcc.load(library)(x)))
    api.query("predictor_close", predictor)
    api.query("model_close", model)


def test_zeros_and_ones_get_mse_in_python_unless_the_loss_is_auto(library):
    x, y, module = torch.randn(SAMPLES, 4), LABELS["zeros and ones"](), tcc.Module(library)
    scores = torch.from_numpy(module.predict(x))
    assert module.evaluate(x, y).loss == pytest.approx(F.mse_loss(scores, y).item())
    expected = F.binary_cross_entropy_with_logits(scores, y).item()
    assert module.evaluate(x, y, loss="auto").loss == pytest.approx(expected)
    with pytest.raises(tcc.InputError, match="use the loss for logits"):
        module.evaluate(x, y, loss="bce")
    with pytest.raises(tcc.InputError, match="say what they mean"):
        module.evaluate(x, y.long())


def test_a_batch_whose_last_part_is_refused_is_divided_evenly():
    network = nn.Sequential(nn.BatchNorm1d(4), nn.Linear(4, 3))
    x, y = torch.randn(18, 4), torch.randint(3, (18,))
    module = tcc.Module(tcc.compile(network, input_shape="Nx4", train=True, batch_size=8))
    tcc.fit(x, y, module, tcc.SGD(module, lr=0.5), batch_size=9, shuffle=False)
    optimizer = torch.optim.SGD(network.parameters(), lr=0.5)
    for inputs, labels in zip(x.split(9), y.split(9), strict=True):
        optimizer.zero_grad()
        F.cross_entropy(torch.cat([*map(network, inputs.split(5))]), labels).backward()
        optimizer.step()
    state = {name: torch.from_numpy(array) for name, array in module.state_dict().items()}
    torch.testing.assert_close(state, dict(network.state_dict()))


def test_a_bad_value_in_a_short_last_batch_is_not_left_out():
    network = nn.Sequential(nn.Embedding(5, 4), nn.BatchNorm1d(4), nn.Linear(4, 3))
    module = tcc.Module(tcc.compile(network, torch.zeros(4).long(), dynamic_batch=True, train=True))
    with pytest.raises(tcc.InputError, match="out of range"):
        tcc.fit([0, 1, 2, 3, 9], [0] * 5, module, tcc.SGD(module), batch_size=4, shuffle=False)


def test_the_modules_seed_still_decides_dropout(library):
    x, y, results = torch.randn(BATCH, 4), torch.randint(3, (BATCH,)), []
    for seed in (1, 1, 2):
        module = tcc.Module(library)
        module.seed(seed)
        optimizer = tcc.SGD(module, lr=0)
        results.append([tcc.fit(x, y, module, optimizer)[0] for _ in range(2)])
    assert results[0] == results[1] != results[2] and results[0][0] != results[0][1]


def test_fit_takes_the_step_of_a_subclass_and_passes_on_its_errors(library):
    class Counting(tcc.SGD):
        steps = 0

        def step(self):
            self.steps += 1
            if self.steps == 3:
                raise ZeroDivisionError
            super().step()

    module = tcc.Module(library)
    before, optimizer = copy.deepcopy(module), Counting(module)
    with pytest.raises(ZeroDivisionError):
        tcc.fit(torch.randn(BATCH, 4), [0] * BATCH, module, optimizer, epochs=9)
    assert optimizer.steps == 3 and (module.flat_parameters() != before.flat_parameters()).any()


def test_an_interrupt_ends_fit(library):
    x, y, module = torch.randn(BATCH, 4), [0] * BATCH, tcc.Module(library)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        # Several times, so that some signals arrive in the C code.
        for _ in range(20):
            optimizer = tcc.SGD(module)
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
                tcc.fit(x, y, module, optimizer, epochs=10**5)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
