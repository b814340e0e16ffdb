"""One network of each family that people use, at a small input size, for every importer."""

import itertools
import random
import re

import pytest
import torch
import torchvision
from torch import nn

from harness import randomize
from zoo.networks import UNet, dcgan_generator

# The side of the input. The transformers' position tables fix theirs.
CONVOLUTIONAL_CLASSIFIERS = {
    "alexnet": 96,
    "vgg11_bn": 64,
    "resnet18": 64,
    "resnext50_32x4d": 64,
    "densenet121": 64,
    "squeezenet1_1": 64,
    "googlenet": 64,
    "inception_v3": 107,
    "shufflenet_v2_x0_5": 64,
    "mobilenet_v2": 64,
    "mobilenet_v3_small": 64,
    "mnasnet0_5": 64,
    "efficientnet_b0": 64,
    "regnet_y_400mf": 64,
    "convnext_tiny": 64,
}
SIDES = CONVOLUTIONAL_CLASSIFIERS | {
    "vit_b_32": 224,
    "swin_t": 96,
    "maxvit_t": 224,
    "lraspp_mobilenet_v3_large": 64,
    "deeplabv3_mobilenet_v3_large": 64,
    "unet": 32,
    "dcgan_generator": 1,
    "dcgan_discriminator": 64,
}


def with_sample(*sample, names=SIDES):
    """Test parameters for all the networks, of which only `sample` runs by default."""
    return [
        name if name in sample else pytest.param(name, marks=pytest.mark.slow) for name in names
    ]


def dcgan_discriminator(width=64):
    layers = [nn.Conv2d(3, width, 4, 2, 1, bias=False), nn.LeakyReLU(0.2, inplace=True)]
    for inputs in (width, 2 * width, 4 * width):
        shrink = nn.Conv2d(inputs, 2 * inputs, 4, 2, 1, bias=False)
        layers += [shrink, nn.BatchNorm2d(2 * inputs), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, bias=False), nn.Sigmoid())


def randomize_deep(network, x):
    """As `randomize`, but with shifts after the batch norms that leave most ReLUs open.

    Centred, each norm and ReLU amplifies rounding errors by a fifth, and after fifty of them
    PyTorch's own result in f32 is 1e-4 away from its result in f64.
    """
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d) and module.affine:
            nn.init.uniform_(module.bias, 0, 1.5)
    return randomize(network, x)


def build(name, side=None):
    """The network, with weights that expose mistakes, and its inputs."""
    torch.manual_seed(0)
    own = {
        "unet": UNet,
        "dcgan_generator": dcgan_generator,
        "dcgan_discriminator": dcgan_discriminator,
    }
    if name in own:
        network = own[name]()
    elif name in ("googlenet", "inception_v3"):
        network = torchvision.models.get_model(name, init_weights=False, aux_logits=False)
    elif name.startswith(("lraspp", "deeplab")):
        network = torchvision.models.get_model(name, weights_backbone=None)
    else:
        network = torchvision.models.get_model(name)
    side = side or SIDES[name]
    x = torch.randn(1, 100 if name == "dcgan_generator" else 3, side, side)
    return randomize_deep(network, x), (x,)


def is_small(name):
    import timm

    if re.search("large|huge|giant|base|enormous|xl|so400", name):
        return False
    try:
        with torch.device("meta"):
            network = timm.create_model(name)
    except RuntimeError:
        return False
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return parameters <= 12e6 and network.default_cfg["input_size"][1] <= 256


def small_timm_models(seed):
    """Yields one model of up to 12 million parameters from each family, in random order."""
    import timm

    rng = random.Random(seed)
    families = sorted(timm.list_modules())
    rng.shuffle(families)
    for family in families:
        names = timm.list_models(module=family)
        rng.shuffle(names)
        yield from itertools.islice(filter(is_small, names), 1)
