"""Writes generator.pt2 and discriminator.pt2, a DCGAN for grey images of 28x28."""

import torch
from torch import nn

NOISE, WIDTH, BATCH = 64, 32, 64

torch.manual_seed(0)
generator = nn.Sequential(
    nn.ConvTranspose2d(NOISE, 2 * WIDTH, 7, bias=False),
    nn.BatchNorm2d(2 * WIDTH),
    nn.ReLU(),
    nn.ConvTranspose2d(2 * WIDTH, WIDTH, 4, stride=2, padding=1, bias=False),
    nn.BatchNorm2d(WIDTH),
    nn.ReLU(),
    nn.ConvTranspose2d(WIDTH, 1, 4, stride=2, padding=1),
    nn.Tanh(),
)
discriminator = nn.Sequential(
    nn.Conv2d(1, WIDTH, 4, stride=2, padding=1),
    nn.LeakyReLU(0.2),
    nn.Conv2d(WIDTH, 2 * WIDTH, 4, stride=2, padding=1, bias=False),
    nn.BatchNorm2d(2 * WIDTH),
    nn.LeakyReLU(0.2),
    nn.Conv2d(2 * WIDTH, 1, 7),
    nn.Flatten(0),
)
for name, network, shape in [
    ("generator", generator, (BATCH, NOISE, 1, 1)),
    ("discriminator", discriminator, (BATCH, 1, 28, 28)),
]:
    for layer in network:
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)
    torch.export.save(torch.export.export(network.train(), (torch.zeros(shape),)), f"{name}.pt2")
