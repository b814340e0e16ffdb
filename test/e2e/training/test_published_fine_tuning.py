"""One command fine-tunes a published network as well as the same recipe does in PyTorch."""

import json
import math
from pathlib import Path

import pytest
import timm
import torch
from PIL import Image
from torch.nn import functional as F
from torchvision import datasets, transforms

from harness import export, tcc
from make_demo import CLASSES, read_split

SIDE, BATCH, RATE, WARMUP, SMOOTHING, LEAST_AREA = 64, 32, 0.002, 0.2, 0.1, 0.8
RECIPE = (
    *("--new-head", f"--batch-size={BATCH}", "--optimizer=adamw", f"--lr={RATE}"),
    *("--lr-schedule=cosine", f"--warmup-epochs={WARMUP}", f"--label-smoothing={SMOOTHING}"),
    *(f"--random-crop={LEAST_AREA}", "--random-flip", f"--resize={SIDE}"),
)


def write_folder(folder, split, count):
    images, labels = read_split(Path("/usr/share/datasets/fashion-mnist"), split)
    for i in range(count):
        path = folder / CLASSES[labels[i]] / f"{i}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[i, 0].numpy()).save(path)
    return folder


def batches(folder, *steps, shuffle):
    normalize = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    prepare = transforms.Compose([*steps, transforms.ToTensor(), normalize])
    return torch.utils.data.DataLoader(datasets.ImageFolder(folder, prepare), BATCH, shuffle)


def accuracy_in_pytorch(network, training, testing):
    network.reset_classifier(len(CLASSES))
    network.train().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    crop = transforms.RandomResizedCrop(SIDE, (LEAST_AREA, 1))
    loader = batches(training, crop, transforms.RandomHorizontalFlip(), shuffle=True)
    rising = round(WARMUP * len(loader))
    for step, (x, y) in enumerate(loader):
        falling = (1 + math.cos(math.pi * (step - rising) / (len(loader) - rising))) / 2
        optimizer.param_groups[0]["lr"] = RATE * ((step + 1) / rising if step < rising else falling)
        optimizer.zero_grad()
        F.cross_entropy(network(x), y, label_smoothing=SMOOTHING).backward()
        optimizer.step()
    network.eval()
    with torch.no_grad():
        loader = batches(testing, transforms.Resize(SIDE), shuffle=False)
        return float(torch.cat([network(x).argmax(1) == y for x, y in loader]).float().mean())


@pytest.mark.slow
def test_resnet18_learns_fashion_mnist(tmp_path):
    torch.manual_seed(0)
    training = write_folder(tmp_path / "training", "train", 6400)
    testing = write_folder(tmp_path / "testing", "t10k", 4000)
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).train()
    model = export(network, [torch.zeros(2, 3, SIDE, SIDE)], tmp_path / "resnet18.pt2")
    trained = tmp_path / "trained.pt2"
    tcc("train", model, training, "-o", trained, *RECIPE)

    rows = json.loads(tcc("predict", trained, testing, "--json").stdout)
    wanted = sorted(path.parent.name for path in testing.rglob("*.png"))
    ours = sum(row["top"][0]["name"] == name for row, name in zip(rows, wanted, strict=True))
    theirs = accuracy_in_pytorch(network, training, testing)
    print(f"tcc {ours / len(rows):.4f}, PyTorch {theirs:.4f}")
    assert ours / len(rows) >= theirs - 0.01 > 0.8
