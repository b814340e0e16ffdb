"""Small models with run-time extents."""

import torch
from torch import nn

from harness import export

OPEN = torch.export.Dim.DYNAMIC


class Tagger(nn.Module):
    """From tokens and a mask to a text's scores, and to those of each token."""

    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(20, 8), nn.Linear(8, 3)

    def forward(self, ids, mask):
        tokens = self.head(self.embedding(ids)) * mask[..., None]
        return tokens.sum(1), tokens


def texts(count, length):
    return torch.randint(20, (count, length)), torch.rand(count, length)


def export_tagger(path):
    network, axes = Tagger(), {0: torch.export.Dim("n"), 1: torch.export.Dim("t", max=64)}
    return network, export(network, texts(2, 12), path, dynamic_shapes=[axes, axes])


def export_images(network, path):
    axes = {0: OPEN, 2: OPEN, 3: OPEN}
    return export(network.eval(), [torch.randn(2, 3, 16, 24)], path, dynamic_shapes=[axes])


def classifier():
    pool = nn.AdaptiveAvgPool2d(1)
    return nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), pool, nn.Flatten(), nn.Linear(8, 4))


def segmenter():
    return nn.Sequential(nn.Conv2d(3, 16, 3, stride=2), nn.ReLU(), nn.Conv2d(16, 2, 3, padding=1))
