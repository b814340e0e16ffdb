"""Times the compilation of a network, and of one ten times as deep."""

import tempfile
from pathlib import Path

import torch
from torch import nn

from benchmark.artifacts import TCC, run_measured


def network(blocks: int) -> nn.Module:
    """Each block has a width of its own, so that no two share their kernels."""
    layers: list[nn.Module] = []
    for width in range(16, 16 + blocks):
        layers += [nn.Conv2d(width, width + 1, 3, padding=1), nn.BatchNorm2d(width + 1), nn.ReLU()]
        layers += [nn.Conv2d(width + 1, width + 1, 1), nn.ReLU()]
    return nn.Sequential(*layers).eval()


def repeated(blocks: int) -> nn.Module:
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    return nn.TransformerEncoder(layer, blocks, enable_nested_tensor=False).eval()


def main() -> None:
    families = {
        "convolutions, all different": (network, 12, (1, 16, 28, 28)),
        "transformer blocks, all alike": (repeated, 24, (1, 32, 64)),
    }
    with tempfile.TemporaryDirectory() as folder:
        model, library = Path(folder, "model.pt2"), Path(folder, "model.so")
        for name, (make, blocks, shape) in families.items():
            seconds = []
            for depth in (blocks, 10 * blocks):
                torch.export.save(torch.export.export(make(depth), (torch.randn(shape),)), model)
                seconds.append(run_measured(TCC, "compile", model, "-o", library)[0].seconds)
            shallow, deep = seconds
            print(f"{name}: {shallow:.2f} s for {blocks}, {deep:.2f} s for {10 * blocks}", end="")
            print(f" ({deep / shallow:.1f} times)")


if __name__ == "__main__":
    main()
