"""The examples of docs/training.md and docs/module.md, as they are written."""

import ctypes
import gzip
import json
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import runtime_library
from guides import run_examples
from harness import BUILD, ROOT, export, tcc

FASHION = Path("/usr/share/datasets/fashion-mnist")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with a small stand-in for Fashion-MNIST: the class is a bright row."""
    monkeypatch.chdir(tmp_path)
    labels = np.arange(400, dtype=np.uint8) % 10
    images = np.zeros((400, 28, 28), np.uint8)
    images[np.arange(400), 2 * labels + 4] = 255
    for split in ("train", "t10k"):
        for name, array in [("images-idx3", images), ("labels-idx1", labels)]:
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            Path(f"{split}-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    return tmp_path


def test_the_training_guide(folder):
    _, output = run_examples("training.md", folder, DATA=str(folder))
    assert re.search(r"top-1 +100.00%", output) and "epoch 2/2" in output
    before, after = (runtime_library.load(folder / f"{n}.pt2") for n in ("trained", "tuned"))
    assert before["1.0.weight"].equal(after["1.0.weight"])
    assert not before["4.weight"].equal(after["4.weight"])


@pytest.mark.slow
def test_the_guide_reaches_90_percent_on_fashion_mnist(folder):
    namespace, _ = run_examples("training.md", folder, count=3, DATA=str(FASHION))
    files = [FASHION / f"t10k-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1")]
    ours = json.loads(
        tcc("evaluate", "trained.pt2", files[0], "--labels", files[1], "--json").stdout
    )
    images, labels = (
        torch.frombuffer(bytearray(gzip.decompress(file.read_bytes())), dtype=torch.uint8)[header:]
        for file, header in zip(files, (16, 8), strict=True)
    )
    with torch.no_grad():
        batches = (images.view(-1, 1, 28, 28) / 255).split(100)
        scores = torch.cat([namespace["network"].eval()(batch) for batch in batches])
    print(f"top-1: {ours['top1']}")
    assert ours["top1"] == (scores.argmax(1) == labels).sum().item() / len(labels)
    assert ours["top1"] >= 0.9


def test_the_dcgan(folder):
    for name, target in [("examples", ROOT / "examples"), ("runtime", ROOT / "runtime")]:
        (folder / name).symlink_to(target)
    (folder / "build").symlink_to(BUILD)
    _, output = run_examples("module.md", folder, DATA=str(folder), STEPS="40")
    assert "step 40:" in output and "nan" not in output
    # An untrained generator draws mid-grey, and the images are nearly black.
    picture = np.array(Image.open("samples.png"))
    assert picture.shape == (224, 224) and picture.mean() < 100


def test_the_training_loop_in_c(folder):
    code = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "module.md").read_text(), re.S)[0]
    Path("loop.c").write_text(code)
    flags = ("-std=c99", "-Wall", "-Werror", "-shared", "-fPIC", f"-I{ROOT}/runtime/include")
    subprocess.run(["cc", *flags, "loop.c", runtime_library.PATH, "-o", "loop.so"], check=True)
    network, x, labels = torch.nn.Linear(4, 3), torch.randn(5, 4), torch.randint(3, (5,))
    tcc("compile", export(network, [x], "model.pt2"), "--train", "-o", "model.so")
    tensors = [runtime_library.from_torch(tensor) for tensor in (x, labels)]
    assert ctypes.CDLL(folder / "loop.so").fine_tune(b"model.so", *tensors, b"tuned.pth") == 0

    optimizer = torch.optim.SGD(network.parameters(), momentum=0.9)
    for _ in range(10):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x), labels).backward()
        optimizer.step()
    torch.testing.assert_close(torch.load("tuned.pth"), network.state_dict())
