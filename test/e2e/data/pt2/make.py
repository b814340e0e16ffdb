"""Saves a tiny model with the installed PyTorch, to test that version's layout of .pt2.

Run it once in an environment of each version, such as one from
`micromamba create -p DIR -c conda-forge pytorch-cpu=2.4`. The tests import `Sample` from here.
"""

import contextlib
import sys
from pathlib import Path

import torch
from torch import nn


def pattern(*shape, phase=0):
    """Values that, unlike random ones, are the same in every version."""
    return (torch.arange(torch.Size(shape).numel()) * 0.7 + phase).sin().reshape(shape)


class Sample(nn.Module):
    """Has each kind of weight, argument and block that the archive stores in its own way."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding="same"), nn.BatchNorm2d(4), nn.ReLU(inplace=True)
        )
        self.first = nn.Linear(4, 4)
        self.tied = nn.Linear(4, 4, bias=False)
        self.tied.weight = self.first.weight
        self.register_buffer("scale", pattern(4), persistent=False)
        self.offset = pattern(4, phase=1)
        with torch.no_grad():
            for phase, parameter in enumerate(self.parameters()):
                parameter.copy_(pattern(*parameter.shape, phase=phase))
            self.features[1].running_var.copy_(pattern(4) + 2)

    def forward(self, image, extra):
        maps, indices = nn.functional.max_pool2d(self.features(image), 2, return_indices=True)
        maps = nn.functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
        rows = maps.flatten(2).transpose(1, 2)
        # Version 2.4 fails to export this model with such a block.
        with contextlib.nullcontext() if torch.__version__ < "2.5" else torch.no_grad():
            rows = rows * self.scale + self.offset
        rows = self.tied(self.first(rows + torch.tensor([1.0, 2.0, 3.0, 4.0])))
        rows[:, 0].clamp_(0, 0.5)
        rows = nn.functional.scaled_dot_product_attention(rows, rows, rows)
        left, right = rows.masked_fill(rows > 3, -float("inf")).exp().chunk(2, dim=2)
        picked = left[:, extra["order"]].to(torch.float64)
        return {"picked": picked, "rest": (right.reshape(image.shape[0], -1), indices)}


def sample_inputs(batch):
    return pattern(batch, 2, 4, 4), {"order": torch.tensor([3, 0])}


def save(folder):
    shapes = {"image": {0: torch.export.Dim("batch", max=64)}, "extra": {"order": None}}
    program = torch.export.export(Sample().eval(), sample_inputs(2), dynamic_shapes=shapes)
    for module in program.graph_module.modules():
        for node in module.graph.nodes if hasattr(module, "graph") else []:
            # These hold the paths of source files.
            node.meta.pop("stack_trace", None)
            node.meta.pop("from_node", None)
    version = ".".join(torch.__version__.split(".")[:2])
    torch.export.save(program, str(folder / f"torch-{version}.pt2"))


if __name__ == "__main__":
    save(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
