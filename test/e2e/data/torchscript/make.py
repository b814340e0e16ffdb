"""Writes one model here, traced and scripted, with its input and outputs as that PyTorch has them.

Run it under each old version of PyTorch; it works from Python 3.7 on.
"""

import io
import zipfile
from pathlib import Path

import numpy
import torch
from torch import nn

VERSION = ".".join(torch.__version__.split(".")[:2])


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 4, 3),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Upsample(scale_factor=1.5, mode="bilinear", align_corners=False),
            nn.Upsample(size=(7, 5)),
            nn.ReflectionPad2d(1),
            nn.ConvTranspose2d(4, 4, 2),
            nn.GroupNorm(2, 4),
            nn.AdaptiveAvgPool2d(2),
            nn.Dropout(),
        )
        self.recurrent = nn.GRU(4, 3)
        self.head = nn.Sequential(nn.LayerNorm(12), nn.Linear(12, 3), nn.LogSoftmax(1))

    def forward(self, x):
        x = self.features(x)
        x = self.recurrent(x.view(x.size(0), x.size(1) * 2 // 2, -1))[0]
        x = self.head(x.flatten(1))
        # Until 1.5, dividing integers truncated and `full` gave floats.
        return x[:, 1:] / x.size(1), torch.arange(-4, 5).to(torch.int64) / 2, torch.full([2], 3)


def save(module, name, x):
    saved = io.BytesIO()
    torch.jit.save(module, saved)
    path = Path(__file__).with_name(f"{name}-{VERSION}.pt")
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for entry in source.namelist():
            # These records hold the paths of the machine that saved them.
            if not entry.endswith(".debug_pkl"):
                copy.writestr(entry, source.read(entry))
    numpy.savez(path.with_suffix(".npz"), x.numpy(), *(y.detach().numpy() for y in module(x)))


torch.manual_seed(0)
model, x = Model().eval(), torch.randn(2, 3, 9, 8)
save(torch.jit.trace(model, x), "traced", x)
save(torch.jit.script(model), "scripted", x)
