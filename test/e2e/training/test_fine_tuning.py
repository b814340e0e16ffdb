"""tcc train on images: a new head, augmentation, the recipe, and what the model remembers."""

import copy
import json
import math

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn import functional as F

import scripting
from harness import export, tcc, tcc_error
from onnx_models import export_onnx, runtime_outputs

COLOURS = {"blue": (0, 0, 200), "grün": (0, 200, 0), 'red "dark"': (200, 0, 0)}
RECIPE = ("--new-head", "--optimizer=adam", "--lr=0.05", "--epochs=4", "--batch-size=6")
HEADS = {
    "linear": lambda: [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 8), nn.LogSoftmax(1)],
    "convolution": lambda: [nn.Conv2d(8, 20, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()],
}


def network(head="linear"):
    return nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), *HEADS[head]()).eval()


def saved(model, form, folder):
    x = torch.zeros(2, 3, 12, 12)
    if form == "onnx":
        return export_onnx(
            model, [x], folder / "m.onnx", dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}]
        )
    return export(model, [x], folder / "m.pt2", decompose=form == "decomposed")


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("images"), np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir()
        for i in range(8):
            pixels = colour + random.integers(50, size=(20, 30, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{i}.png")
    return folder


def predictions(model, images, *flags):
    return json.loads(tcc("predict", model, images, "--json", *flags).stdout)


@pytest.mark.parametrize(
    ("form", "head"),
    [("pt2", "linear"), ("pt2", "convolution"), ("decomposed", "linear"), ("onnx", "linear")],
)
def test_a_new_head_knows_its_classes_everywhere(form, head, photographs, tmp_path):
    model = saved(network(head), form, tmp_path)
    trained, preprocessing = tmp_path / f"out{model.suffix}", ("--mean=0.1", "--std=0.3")
    tcc(
        "train",
        model,
        photographs,
        "-o",
        trained,
        *RECIPE,
        *preprocessing,
        "--random-flip",
        "--random-crop=0.3",
    )
    expected = predictions(trained, photographs, *preprocessing)
    assert [row["top"][0]["name"] for row in expected] == [
        name for name in COLOURS for _ in range(8)
    ]
    assert (
        predictions(trained, photographs)
        == expected
        != predictions(trained, photographs, "--std=1")
    )
    assert json.loads(tcc("evaluate", trained, photographs, "--json").stdout)["top1"] == 1

    for other in tmp_path / "m.so", tmp_path / "again.onnx":
        tcc("compile", trained, "-o", other)
        best = predictions(other, photographs)[-1]["top"][0]
        wanted = expected[-1]["top"][0]
        assert best == wanted | {
            key: pytest.approx(wanted[key], 1e-4, 1e-5) for key in ("score", "probability")
        }
    x = torch.randn(2, 3, 12, 12)
    if form == "onnx":
        assert runtime_outputs(trained, {"input": x.numpy()})[0].shape == (2, 3)
    else:
        assert torch.export.load(trained).module()(x).shape == (2, 3)


def test_the_labels_give_the_number_of_classes(tmp_path):
    np.savez(tmp_path / "d.npz", x=torch.randn(6, 3, 12, 12), y=torch.tensor([1, 2, 30, 4, 1, 1]))
    command = ("train", saved(network(), "pt2", tmp_path), tmp_path / "d.npz", "--new-head")
    tcc(*command, "--one-based", "-o", tmp_path / "out.pth")
    assert torch.load(tmp_path / "out.pth")["4.weight"].shape == (30, 8)
    assert "only images" in tcc_error(*command, "--random-flip", "-o", tmp_path / "out.pth")


def test_models_whose_head_cannot_be_replaced(photographs, tmp_path):
    def refusal(path, *flags):
        return tcc_error(
            "train", path, photographs, "--new-head", "-o", tmp_path / "out.pth", *flags
        )

    script = scripting.save(scripting.script(network()), tmp_path)
    assert "write it as ONNX first" in refusal(script, "--input-shape=Nx3x12x12")
    normed = nn.Sequential(network(), nn.BatchNorm1d(8)).eval()
    assert "no head to replace" in refusal(saved(normed, "pt2", tmp_path))
    assert not (tmp_path / "out.pth").exists()


def test_augmentation_follows_the_seed_and_resumes(photographs, tmp_path):
    model = saved(network(), "pt2", tmp_path)

    def weights(name, *flags):
        path = tmp_path / f"{name}.safetensors"
        tcc("train", model, photographs, "-o", path, "--no-shuffle", "--batch-size=5", *flags)
        return path.read_bytes()

    varied = ("--random-crop=0.2", "--random-flip", "--warmup-epochs=1.5")
    whole = weights("whole", *varied, "--epochs=2")
    weights("parts", *varied)
    assert weights("parts", "--resume", "--epochs=2") == whole
    assert weights("other", *varied, "--epochs=2", "--seed=1") != whole
    assert weights("flipped", "--random-flip") != weights("plain")


def test_warm_up_and_smoothing_are_pytorchs(tmp_path):
    model, x, y = nn.Linear(5, 4), torch.randn(12, 5), torch.randint(4, (12,))
    np.savez(tmp_path / "d.npz", x=x, y=y)
    flags = ("--epochs=3", "--batch-size=3", "--no-shuffle", "--lr=0.5", "--lr-schedule=cosine")
    path = export(copy.deepcopy(model), [x[:3]], tmp_path / "m.pt2")
    tcc(
        "train",
        path,
        tmp_path / "d.npz",
        "-o",
        tmp_path / "out.pth",
        *flags,
        "--warmup-epochs=1",
        "--label-smoothing=0.2",
    )
    for step in range(12):
        share = (step + 1) / 4 if step < 4 else (1 + math.cos(math.pi * (step - 4) / 8)) / 2
        model.zero_grad()
        rows = slice(step % 4 * 3, step % 4 * 3 + 3)
        F.cross_entropy(model(x[rows]), y[rows], label_smoothing=0.2).backward()
        torch.optim.SGD(model.parameters(), 0.5 * share).step()
    torch.testing.assert_close(dict(torch.load(tmp_path / "out.pth")), dict(model.state_dict()))


def test_the_best_epoch_is_kept_across_a_resume(tmp_path):
    """The validation wants the opposite of the training, so each epoch is worse than the last."""
    x = torch.randn(8, 3)
    np.savez(tmp_path / "d.npz", x=x, y=x * 5)
    np.savez(tmp_path / "v.npz", x=x, y=x * -5)
    command = ("train", export(nn.Linear(3, 3), [x], tmp_path / "m.pt2"), tmp_path / "d.npz")
    first, best = tmp_path / "first.safetensors", tmp_path / "best.safetensors"
    tcc(*command, "-o", first)
    tcc(*command, "-o", best, "--epochs=2", "--keep-best", "--validation", tmp_path / "v.npz")
    tcc(*command, "-o", best, "--epochs=4", "--resume")
    assert best.read_bytes() == first.read_bytes()


@pytest.mark.parametrize(
    "flag", ["--keep-best", "--random-crop=0", "--label-smoothing=2", "--warmup-epochs=-1"]
)
def test_bad_options(flag, photographs, tmp_path):
    command = ("train", saved(network(), "pt2", tmp_path), photographs, "-o", tmp_path / "out.pth")
    assert flag.split("=")[0] in tcc_error(*command, flag, status=2)
