"""predict, predict_classes and evaluate in Python, against PyTorch and the commands."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

import harness
import tcc

DEMO = harness.ROOT / "examples/demo"


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 6 * 8, 7))


@pytest.fixture(scope="module")
def model(network):
    return tcc.compile(network, torch.zeros(4, 3, 6, 8))


@pytest.mark.parametrize("shape", ["1x3x6x8", "4x3x6x8", "Nx3x6x8"])
def test_any_number_of_samples(network, shape, monkeypatch):
    monkeypatch.setattr(tcc.samples, "_CHUNK_BYTES", 1)
    model = tcc.compile(network, input_shape=shape)
    for count in (0, 1, 4, 5, 37):
        x = torch.randn(count, 3, 6, 8)
        expected = network(x).detach()
        for samples in (x, x.double().numpy(), x.flatten(1), x.tolist(), list(x)):
            torch.testing.assert_close(torch.from_numpy(model.predict(samples)), expected)
        assert model.predict_classes(x, first_class=1).tolist() == (expected.argmax(1) + 1).tolist()
    assert model.predict(x[0]).shape == (1, 7)


def test_several_inputs_and_outputs_and_no_batch_axis():
    table = nn.Embedding(9, 2)

    class Lookup(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = table

        def forward(self, ids, mask):
            return ids.sum(), self.table(ids)[:, 0] * mask

    model = tcc.compile(Lookup(), (torch.zeros(3).long(), torch.ones(3)))
    ids, mask = torch.randint(9, (5, 3), dtype=torch.int32), torch.rand(5, 3)
    assert model.predict((ids, mask)).tolist() == ids.sum(1).tolist()
    second = model.predict({"mask": mask, "ids": ids}, output="output1")
    torch.testing.assert_close(torch.from_numpy(second), table(ids)[..., 0].detach() * mask)
    with pytest.raises(tcc.InputError, match="'ids' has 5, 'mask' has 2"):
        model.predict((ids, mask[:2]))
    with pytest.raises(tcc.InputError, match="range"):
        model.predict((ids + 9, mask))
    with pytest.raises(tcc.InputError, match="not a score for each"):
        model.predict_classes((ids, mask))


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        (
            {"resize": (9, 7), "crop": "none", "mean": 0.5},
            ["--resize=9x7", "--crop=none", "--mean=0.5"],
        ),
        (
            {"resize": 12, "crop": 10, "interpolation": "bicubic", "std": (1, 2, 3)},
            ["--resize=12", "--crop=10", "--interpolation=bicubic", "--std=1,2,3"],
        ),
    ],
)
def test_images_are_prepared_as_by_the_command(model, tmp_path, options, flags):
    paths = [tmp_path / "a.jpg", tmp_path / "b.png"]
    for path in paths:
        Image.fromarray(torch.randint(256, (31, 45, 3), dtype=torch.uint8).numpy()).save(path)
    report = json.loads(
        harness.tcc("predict", model.path, tmp_path, "--json", "--top=7", *flags).stdout
    )
    expected = [
        [c["score"] for c in sorted(row["top"], key=lambda c: c["class"])] for row in report
    ]
    for images in (tmp_path, paths, [path.read_bytes() for path in paths]):
        scores = model.predict(images, preprocessing=tcc.Preprocessing(**options))
        np.testing.assert_array_equal(scores, np.float32(expected))


@pytest.mark.parametrize(
    ("shape", "loss", "make_labels"),
    [
        ((7,), None, lambda: torch.randint(7, (30,))),
        ((7,), "nll", lambda: torch.randint(7, (30, 1)).double()),
        ((7,), "bce_with_logits", lambda: torch.randint(7, (30,))),
        ((7,), "cross_entropy", lambda: torch.rand(30, 7).softmax(1)),
        ((7,), None, lambda: torch.randn(30, 7)),
        ((1,), "bce_with_logits", lambda: torch.randint(2, (30,))),
        (
            (7, 2, 3),
            None,
            lambda: torch.randint(-1, 7, (30, 2, 3)).apply_(lambda y: y if y >= 0 else -100),
        ),
        ((4, 7), None, lambda: torch.randint(7, (30, 4))),
    ],
)
def test_metrics_are_those_of_the_command(shape, loss, make_labels, tmp_path):
    x, labels = torch.randn(30, *shape).round(decimals=1), make_labels()
    model = tcc.compile(lambda x: x * 1, x[:4], O0=True)
    np.savez(tmp_path / "data.npz", x=x)
    np.save(tmp_path / "labels.npy", labels)
    flags = ["--labels", tmp_path / "labels.npy", "--json", *(["--loss", loss] if loss else [])]
    report = json.loads(harness.tcc("evaluate", model.path, tmp_path / "data.npz", *flags).stdout)
    halves = [
        model.evaluate(x[part], labels[part], loss=loss) for part in (slice(11), slice(11, None))
    ]
    metrics = halves[0] + halves[1]
    accuracy = {c["class"]: c["accuracy"] for c in report.pop("classes", []) if c["samples"]}
    assert {name: getattr(metrics, name) for name in report} == pytest.approx(report)
    assert metrics.class_accuracy == pytest.approx(accuracy)


def test_metrics_are_those_of_pytorch(model, network):
    x, labels = torch.randn(50, 3, 6, 8), torch.randint(7, (50,))
    scores, metrics = network(x).detach(), model.evaluate(x, labels + 1, first_class=1)
    hits = scores.topk(5).indices == labels[:, None]
    assert (metrics.top1, metrics.top5) == (hits[:, 0].sum().item() / 50, hits.sum().item() / 50)
    assert metrics.loss == pytest.approx(functional.cross_entropy(scores, labels).item(), 1e-5)


def test_a_final_softmax_is_not_applied_twice():
    network, x, labels = (
        nn.Sequential(nn.Linear(4, 3), nn.Softmax(1)),
        torch.randn(6, 4),
        torch.arange(6) % 3,
    )
    module = tcc.Module(tcc.compile(network, x, train=True))
    expected = functional.cross_entropy(network[0](x), labels)
    metrics, error = module.evaluate(x, labels), (network(x) - torch.eye(3)[labels]).abs().mean()
    assert (metrics.loss, metrics.mae) == pytest.approx((expected.item(), error.item()), 1e-5)
    expected.backward()
    tcc.fit(x, labels, module, tcc.SGD(module))
    torch.testing.assert_close(
        torch.from_numpy(module.gradient("0.weight")), network[0].weight.grad
    )


def test_a_folder_of_class_folders_needs_no_labels(tmp_path):
    for number, name in enumerate((DEMO / "classes.txt").read_text().split()):
        (tmp_path / f"{number}-{name}").mkdir()
        if name != "coat":
            shutil.copy(DEMO / f"images/{name}.png", tmp_path / f"{number}-{name}")
    model = tcc.compile(DEMO / "fashion.pt2", O0=True)
    assert model.evaluate(tmp_path).class_accuracy == {k: 1 for k in range(10) if k != 4}
    with pytest.raises(tcc.InputError, match="is in no class's folder"):
        model.evaluate(DEMO / "images")


def test_bad_samples_and_labels(model):
    x = np.zeros((2, 3, 6, 8))
    for call, message in [
        (lambda: model.predict(x.astype("B")), "holds u8.*not scaled"),
        (
            lambda: model.predict(x.swapaxes(2, 3)),
            "takes samples of 3x6x8, but the array is 2x3x8x6",
        ),
        (lambda: model.predict([x[0], x[0, 0]]), "sample 1: its shape is 6x8"),
        (lambda: model.predict([b"GIF89a"]), "sample 0: the image: it is not a JPEG or PNG"),
        (lambda: model.predict(DEMO / "missing.png"), "missing.png: No such file"),
        (lambda: model.predict(DEMO / "images", preprocessing=tcc.Preprocessing(std=0)), "std"),
        (lambda: model.predict(x, output=1), "no output 1"),
        (lambda: model.evaluate(x, [1]), "1 labels for 2 samples"),
        (lambda: model.evaluate(x, [1, 7]), "a label is 7, but the classes run from 0 to 6"),
        (lambda: model.evaluate(x, [1, 0.5]), "a label is 0.5"),
        (lambda: model.evaluate(x, ["a", "b"]), "labels must be numbers"),
        (lambda: model.evaluate(x, [1, 2], loss="hinge"), "the loss is one of"),
    ]:
        with pytest.raises(tcc.Error, match=message):
            call()
