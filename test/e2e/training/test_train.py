"""tcc train against PyTorch's own loop, and its outputs back in PyTorch and ONNX Runtime."""

import copy
import json
import os
import shutil
import signal
import subprocess
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image
from torch import nn
from torch.jit._serialization import load as load_script
from torch.nn import functional as F

import runtime_library
from harness import DATA, TCC, export, tcc, tcc_error
from scripting import save, script, trace

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

SAMPLES, BATCH = 22, 8
STEPS = ("--no-shuffle", "--epochs=2", "--lr=0.05", "--momentum=0.9", f"--batch-size={BATCH}")


def small_network(*head):
    layers = [nn.Conv2d(1, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()]
    return nn.Sequential(*layers, *head)


def save_data(folder, x, y):
    np.savez(folder / "data.npz", x=x, y=y)
    return folder / "data.npz"


def train_in_pytorch(network, x, y, loss=F.cross_entropy):
    """What STEPS asks for. Returns the last epoch's loss."""
    optimizer = torch.optim.SGD(network.parameters(), 0.05, 0.9)
    for _ in range(2):
        total = 0
        for inputs, labels in zip(x.split(BATCH), y.split(BATCH), strict=True):
            optimizer.zero_grad()
            value = loss(network(inputs), labels)
            value.backward()
            optimizer.step()
            total += value.item() * len(inputs)
    return total / len(x)


def assert_state(actual, network):
    torch.testing.assert_close(dict(actual), dict(network.state_dict()), rtol=1e-4, atol=2e-5)


@pytest.fixture
def samples():
    return torch.randn(SAMPLES, 1, 6, 6), torch.randint(3, (SAMPLES,))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A compiled network with dropout, beside its model.pt2."""
    folder = tmp_path_factory.mktemp("train")
    network = small_network(nn.Dropout(0.3), nn.Linear(64, 3))
    path = export(network, [torch.zeros(BATCH, 1, 6, 6)], folder / "model.pt2")
    tcc("compile", path, "--train", "-o", folder / "model.so")
    return folder / "model.so"


def test_a_pt2_with_a_batch_of_one_and_a_frozen_layer(samples, tmp_path):
    network = small_network(nn.Linear(64, 3), nn.LogSoftmax(1))
    model = export(copy.deepcopy(network), [samples[0][:1]], tmp_path / "model.pt2")
    data, output = save_data(tmp_path, *samples), tmp_path / "out.pt2"
    flags = ("--loss=nll", "--freeze=0", "--validation", data, "--json")
    last = json.loads(tcc("train", model, data, "-o", output, *STEPS, *flags).stdout)[-1]
    network[0].requires_grad_(False)
    assert last["loss"] == pytest.approx(train_in_pytorch(network, *samples, F.nll_loss), rel=1e-4)
    assert_state(torch.export.load(output).state_dict, network)

    scores = network.eval()(samples[0])
    accuracy = (scores.argmax(1) == samples[1]).sum().item() / SAMPLES
    assert last["validation_loss"] == pytest.approx(F.nll_loss(scores, samples[1]).item(), rel=1e-4)
    assert last["validation_accuracy"] == accuracy
    evaluated = json.loads(tcc("evaluate", output, data, "--json").stdout)
    assert evaluated["top1"] == accuracy
    assert evaluated["loss"] == pytest.approx(last["validation_loss"], rel=1e-4)


@pytest.mark.parametrize("traced", [False, True])
def test_torchscript(samples, tmp_path, traced):
    network = small_network(nn.Linear(64, 3)).to(memory_format=torch.channels_last)
    # A trace is made in evaluation mode, and so stays in it.
    save(trace(network, [samples[0][:2]]) if traced else script(network), tmp_path)
    flags = ("--input-shape=Nx1x6x6", "-o", tmp_path / "out.pt", *STEPS)
    tcc("train", tmp_path / "model.pt", save_data(tmp_path, *samples), *flags)
    train_in_pytorch(network, *samples)
    assert_state(load_script(tmp_path / "out.pt").state_dict(), network)


@pytest.mark.parametrize("external", [False, True])
def test_onnx(samples, tmp_path, external):
    network = nn.Sequential(nn.Conv2d(1, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(64, 3)).eval()
    model, output = tmp_path / "in" / "model.onnx", tmp_path / "out.onnx"
    model.parent.mkdir()
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(network, (samples[0],), model, dynamo=False, **axes)
    if external:
        onnx.save(onnx.load(model), model, save_as_external_data=True, size_threshold=20)
    frozen = ("--freeze", "0.weight")
    tcc("train", model, save_data(tmp_path, *samples), "-o", output, *STEPS, *frozen)
    shutil.rmtree(model.parent)
    network[0].weight.requires_grad_(False)
    train_in_pytorch(network, *samples)
    actual = onnxruntime.InferenceSession(output).run(None, {"x": samples[0].numpy()})[0]
    torch.testing.assert_close(torch.from_numpy(actual), network(samples[0]), rtol=1e-4, atol=1e-4)
    assert (tmp_path / "out.onnx.data").exists() == external


def test_onnx_keeps_all_else_and_moves_external_constants(tmp_path):
    weight, shift = (np.random.default_rng(0).random(s, np.float32) for s in [(4, 3), 3])
    nodes = [
        onnx.helper.make_node("Constant", [], ["c"], value=onnx.numpy_helper.from_array(shift)),
        onnx.helper.make_node("MatMul", ["x", "w"], ["product"], doc_string="kept"),
        onnx.helper.make_node("Add", ["product", "c"], ["y"]),
    ]
    x, y = (onnx.helper.make_tensor_value_info(n, 1, [BATCH, s]) for n, s in [("x", 4), ("y", 3)])
    graph = onnx.helper.make_graph(
        nodes, "g", [x], [y], [onnx.numpy_helper.from_array(weight, "w")]
    )
    model, output = tmp_path / "in" / "model.onnx", tmp_path / "out.onnx"
    model.parent.mkdir()
    options = {"save_as_external_data": True, "convert_attribute": True, "size_threshold": 0}
    onnx.save(onnx.helper.make_model(graph), model, location="data", **options)
    data = save_data(tmp_path, torch.randn(SAMPLES, 4), torch.randint(3, (SAMPLES,)))
    tcc("compile", model, "--train", "-O0", "-o", tmp_path / "model.so")
    command = ("train", tmp_path / "model.so", data, "--original", model, "-o", output, "--lr=0")
    tcc(*command)
    expected = onnx.load(model)
    (model.parent / "data").unlink()
    assert onnx.load(output) == expected
    assert "its data is in 'data', which cannot be opened" in tcc_error(*command)


def test_each_layout_of_pt2_is_written_back(tmp_path):
    """These files hold tied weights and constants, some in nested archives."""
    files = DATA / "pt2"
    tcc("compile", files / "torch-2.9.pt2", "--train", "-O0", "-o", tmp_path / "model.so")
    module = runtime_library.create("module_open", bytes(tmp_path / "model.so"), None)
    runtime_library.to_torch(runtime_library.create("module_flat_parameters", module)).add_(1)
    for original in sorted(files.glob("*.pt2")):
        output = tmp_path / original.name
        runtime_library.call("module_save_model", module, bytes(original), bytes(output))
        expected = runtime_library.load(original)
        for name, tensor in expected.items():
            expected[name] = tensor.detach() + name.endswith(("weight", "bias"))
        torch.testing.assert_close(runtime_library.load(output), expected)
        assert zipfile.ZipFile(output).testzip() is None
        if original.name >= "torch-2.7":
            loaded = torch.export.load(output).state_dict
            torch.testing.assert_close(loaded["tied.weight"], expected["first.weight"])
    runtime_library.query("module_close", module)


@pytest.mark.parametrize(
    ("ending", "name", "loss"),
    [
        (nn.Sigmoid(), "bce", F.binary_cross_entropy),
        (nn.Identity(), "bce", F.binary_cross_entropy_with_logits),
        (nn.Identity(), "mse", F.mse_loss),
    ],
)
def test_a_single_output(tmp_path, ending, name, loss):
    network = nn.Sequential(nn.Linear(4, 1), ending)
    # Logits that look like probabilities at first.
    nn.init.constant_(network[0].bias, 0.5)
    x, y = 0.1 * torch.randn(SAMPLES, 4), torch.randint(2, (SAMPLES,))
    model, output = export(network, [x[:BATCH]], tmp_path / "model.pt2"), tmp_path / "out.pth"
    tcc("train", model, save_data(tmp_path, x, y), "-o", output, *STEPS, "--loss", name)
    train_in_pytorch(network, x, y[:, None].float(), loss)
    assert_state(torch.load(output), network)


def test_a_model_that_ends_in_softmax(tmp_path):
    network = nn.Sequential(nn.Linear(4, 3), nn.Softmax(1))
    x, y = torch.randn(SAMPLES, 4), torch.randint(3, (SAMPLES,))
    model, output = export(network, [x[:BATCH]], tmp_path / "model.pt2"), tmp_path / "out.pth"
    tcc("train", model, save_data(tmp_path, x, y), "-o", output, *STEPS)
    train_in_pytorch(network[0], x, y)
    assert_state(torch.load(output), network)


def test_samples_that_depend_on_each_other_keep_their_batch(tmp_path):
    class Centred(nn.Linear):
        def forward(self, x):
            return super().forward(x - x.mean(0))

    network, x, y = Centred(4, 3), torch.randn(SAMPLES, 4), torch.randint(3, (SAMPLES,))
    model, output = export(network, [x[:BATCH]], tmp_path / "model.pt2"), tmp_path / "out.ftz"
    command = ("train", model, save_data(tmp_path, x, y), "-o", output)
    assert "leaves out 6 samples" in tcc(*command, *STEPS).stderr
    train_in_pytorch(network, x[:16], y[:16])
    assert_state(runtime_library.load(output), network)
    assert "exactly 8 samples" in tcc_error(*command, "--batch-size=4")


def test_a_batch_larger_than_the_librarys_adds_up_gradients(tmp_path):
    network, x, y = nn.Conv1d(4, 3, 1), torch.randn(SAMPLES, 4, 2), torch.randint(3, (SAMPLES, 2))
    y[:4, 0] = -100
    model, output = export(network, [x[:3]], tmp_path / "model.pt2"), tmp_path / "out.npz"
    tcc("compile", model, "--train", "-o", tmp_path / "model.so")
    tcc("train", tmp_path / "model.so", save_data(tmp_path, x, y), "-o", output, *STEPS)
    train_in_pytorch(network, x, y)
    assert_state(runtime_library.load(output), network)


def test_a_last_sample_that_batch_norm_cannot_take_is_left_out(tmp_path):
    network = nn.Sequential(nn.BatchNorm1d(4), nn.Linear(4, 3))
    x, y = torch.randn(17, 4), torch.randint(3, (17,))
    model = export(copy.deepcopy(network), [x[:BATCH]], tmp_path / "model.pt2")
    done = tcc("train", model, save_data(tmp_path, x, y), "-o", tmp_path / "out.pth", *STEPS)
    assert done.stderr.count("leaves out its last 1 sample") == 1
    train_in_pytorch(network, x[:16], y[:16])
    assert_state(torch.load(tmp_path / "out.pth"), network)


def test_resuming_gives_the_same_bits(library, tmp_path):
    data = save_data(tmp_path, torch.randn(3001, 1, 6, 6), torch.randint(3, (3001,)))
    recipe = ("--optimizer=adam", "--seed=5", "--validation-split=0.01", "--epochs=40")

    def command(name, *flags):
        return [TCC, "train", library, data, "-o", tmp_path / f"{name}.safetensors", *flags]

    def content(name):
        return (tmp_path / f"{name}.safetensors").read_bytes()

    tcc(*command("whole", *recipe, "--threads=1")[1:])
    tcc(*command("extended", *recipe[:-1], "--threads=2")[1:])
    tcc(*command("extended", "--resume", recipe[-1])[1:])
    assert content("extended") == content("whole")

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("stopped", *recipe), **pipes) as process:
        assert process.stdout.readline().startswith("epoch 1/40  loss")
        process.send_signal(signal.SIGINT)
        assert "--resume continues" in process.communicate()[1] and process.returncode == 1
    assert content("stopped") != content("whole")
    tcc(*command("stopped", "--resume")[1:])
    assert content("stopped") == content("whole")

    tcc(*command("other", *recipe[:1], *recipe[2:])[1:])
    assert content("other") != content("whole")


def test_progress_is_shown_only_on_a_terminal(library, samples, tmp_path):
    command = ("train", library, save_data(tmp_path, *samples), "-o", tmp_path / "out.pth")
    assert tcc(*command).stderr == ""
    reader, terminal = os.openpty()
    subprocess.run([TCC, *command], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"epoch 1/1 [#######.............] 8/22  loss " in os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)


def test_a_failure_leaves_the_last_checkpoint(library, samples, tmp_path):
    for index in range(12):
        folder = tmp_path / "images" / "abc"[index % 3]
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 7), 100 * (index % 3)).save(folder / f"{index}.png")
    output = tmp_path / "out" / "weights.pth"
    output.parent.mkdir()

    def fail(data, *flags):
        message = tcc_error("train", library, data, "-o", output, *flags)
        assert {path: path.read_bytes() for path in output.parent.iterdir()} == good
        return message

    assert "accuracy" in tcc("train", library, tmp_path / "images", "-o", output).stdout
    good = {path: path.read_bytes() for path in output.parent.iterdir()}
    (tmp_path / "images" / "b" / "broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    assert "broken.png" in fail(tmp_path / "images", "--resume", "--epochs=2")
    x, y = samples
    assert "NaN" in fail(save_data(tmp_path, x, y), "--lr=1e38")
    assert "classes run from 0 to 2" in fail(save_data(tmp_path, x, y + 1))
    assert "21 labels" in fail(save_data(tmp_path, x, y[1:]))
    assert "no parameter matches" in fail(save_data(tmp_path, x, y), "--freeze=conv")
    assert "nothing to train" in fail(save_data(tmp_path, x, y), "--freeze=*")
    x[-1, 0, 0, 0] = torch.nan
    assert "NaN" in fail(save_data(tmp_path, x, y))


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("-o out.txt", 2, "must end in"),
        ("-o out.pt2", 2, "--original"),
        ("-o out.pth --loss hinge", 2, "--loss must be"),
        ("-o out.pth --lr -1", 2, "learning rate"),
        ("-o out.pth --optimizer adam --momentum 0.9", 2, "only to --optimizer sgd"),
        ("-o out.pth --resume", 1, "no such file to resume from"),
        ("-o nowhere/out.pth", 1, "nowhere"),
    ],
)
def test_mistakes_are_reported_before_training(library, samples, tmp_path, words, status, cause):
    command = ("train", library, save_data(tmp_path, *samples), *words.split())
    assert cause in tcc_error(*command, status=status, cwd=tmp_path)
