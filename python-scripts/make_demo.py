"""Trains the demo's network on Fashion-MNIST, and writes it with a few test images.

The data comes from Debian's package dataset-fashion-mnist. Training takes a CPU minute or two.
"""

import argparse
import gzip
from collections import OrderedDict
from pathlib import Path

import torch
from PIL import Image
from torch import nn

CLASSES = [
    *("t-shirt", "trouser", "pullover", "dress", "coat"),
    *("sandal", "shirt", "sneaker", "bag", "ankle-boot"),
]
EPOCHS, BATCH = 3, 128


def read_split(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    def read(name: str, header: int) -> torch.Tensor:
        content = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(content), dtype=torch.uint8, offset=header)

    return read("images-idx3", 16).view(-1, 1, 28, 28), read("labels-idx1", 8).long()


def build_network() -> nn.Module:
    def stage(inputs: int, outputs: int) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))

    head = nn.Sequential(nn.Flatten(), nn.Linear(64 * 3 * 3, len(CLASSES)))
    return nn.Sequential(
        OrderedDict(stage1=stage(1, 16), stage2=stage(16, 32), stage3=stage(32, 64), head=head)
    )


def train(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    steps = len(images) // BATCH
    network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=EPOCHS * steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH)[:steps]:
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch] / 255), labels[batch]).backward()
            optimizer.step()
            schedule.step()
    network.to(memory_format=torch.contiguous_format).eval().zero_grad()


def save_network(network: nn.Module, path: Path) -> None:
    program = torch.export.export(network, (torch.zeros(1, 1, 28, 28),))
    # Stack traces would record the paths of this machine.
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "examples/demo")
    arguments = parser.parse_args()
    (arguments.output / "images").mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    network = build_network()
    train(network, *read_split(arguments.data, "train"))
    save_network(network, arguments.output / "fashion.pt2")
    (arguments.output / "classes.txt").write_text("\n".join(CLASSES) + "\n")

    images, labels = read_split(arguments.data, "t10k")
    with torch.no_grad():
        right = torch.cat([network(part / 255) for part in images.split(BATCH)]).argmax(1) == labels
    print(f"test accuracy: {right.float().mean():.1%}")
    for label, name in enumerate(CLASSES):
        first_right = (right & (labels == label)).nonzero()[0, 0]
        Image.fromarray(images[first_right, 0].numpy()).save(
            arguments.output / f"images/{name}.png"
        )
    Image.open(arguments.output / "images/sneaker.png").save(arguments.output / "sneaker.pgm")


if __name__ == "__main__":
    main()
