"""Seeded random arguments for the twelve ops that most networks are made of."""

import random

import torch
from torch.nn import functional as F

from cases import Case

REDUCTIONS = ["none", "mean", "sum"]


def call(function, tensors, **options):
    """A case that passes the `tensors` which are not None as inputs, all by keyword."""
    given = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    shapes = {name: tuple(tensor.shape) for name, tensor in given.items()}
    return Case(
        f"{function.__name__} {shapes} {options}",
        lambda *inputs: function(**dict(zip(given, inputs, strict=True)), **options),
        tuple(given.values()),
    )


def pair(rng, low, high):
    return rng.randint(low, high), rng.randint(low, high)


def maybe(rng, tensor):
    return rng.choice([tensor, None])


def image(rng, channels, least=(1, 1)):
    batch = rng.choice([(), (1,), (2,), (3,)])
    return torch.randn(*batch, channels, *(side + rng.randint(0, 12) for side in least))


def channels_and_groups(rng):
    groups = rng.choice([1, 1, 1, 2, 3, 17])
    most = 2 if groups == 17 else 35 // groups
    return groups * rng.randint(1, most), groups * rng.randint(1, most), groups


def conv2d(rng):
    inputs, outputs, groups = channels_and_groups(rng)
    kernel, dilation = pair(rng, 1, 4), rng.choice([(1, 1), pair(rng, 1, 3)])
    padding = rng.choice(["same", "valid", pair(rng, 0, 4), pair(rng, 0, 2)])
    tensors = {
        "input": image(
            rng, inputs, [d * (k - 1) + 1 for d, k in zip(dilation, kernel, strict=True)]
        ),
        "weight": torch.randn(outputs, inputs // groups, *kernel),
        "bias": maybe(rng, torch.randn(outputs)),
    }
    stride = 1 if padding == "same" else pair(rng, 1, 3)
    return call(F.conv2d, tensors, stride=stride, padding=padding, dilation=dilation, groups=groups)


def conv_transpose2d(rng):
    inputs, outputs, groups = channels_and_groups(rng)
    stride, dilation, padding = pair(rng, 1, 3), pair(rng, 1, 2), pair(rng, 0, 2)
    tensors = {
        "input": image(rng, inputs, [2 * p + 1 for p in padding]),
        "weight": torch.randn(inputs, outputs // groups, *pair(rng, 1, 4)),
        "bias": maybe(rng, torch.randn(outputs)),
    }
    extra = [rng.randrange(max(s, d)) for s, d in zip(stride, dilation, strict=True)]
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return call(F.conv_transpose2d, tensors, output_padding=extra, **options)


def max_pool2d(rng):
    kernel, dilation = pair(rng, 1, 4), pair(rng, 1, 2)
    least = [d * k for d, k in zip(dilation, kernel, strict=True)]
    # Whole numbers tie often, which tests the choice of index.
    x = (image(rng, rng.randint(1, 20), least) * 2).round()
    return call(
        F.max_pool2d,
        {"input": x},
        kernel_size=kernel,
        stride=rng.choice([None, pair(rng, 1, 3)]),
        padding=[rng.randint(0, k // 2) for k in kernel],
        dilation=dilation,
        ceil_mode=rng.random() < 0.5,
        return_indices=rng.random() < 0.5,
    )


def adaptive_avg_pool2d(rng):
    size = rng.choice([1, pair(rng, 1, 9), (None, rng.randint(1, 5))])
    return call(F.adaptive_avg_pool2d, {"input": image(rng, rng.randint(1, 20))}, output_size=size)


def tracked_batch_norm(input, running_mean=None, running_var=None, **options):
    statistics = [None if s is None else s.clone() for s in (running_mean, running_var)]
    return F.batch_norm(input, *statistics, **options), statistics


def batch_norm(rng):
    channels, training = rng.randint(1, 20), rng.random() < 0.6
    is_tracked = not training or rng.random() < 0.7
    spatial = [rng.randint(1, 6) for _ in range(rng.randint(0, 3))]
    tensors = {
        "input": torch.randn(rng.randint(4, 6), channels, *spatial) * 2 + 1,
        "running_mean": torch.randn(channels) if is_tracked else None,
        "running_var": torch.rand(channels) + 0.5 if is_tracked else None,
        "weight": maybe(rng, torch.randn(channels)),
        "bias": maybe(rng, torch.randn(channels)),
    }
    options = {"training": training, "momentum": rng.random(), "eps": rng.choice([1e-5, 0.1])}
    return call(tracked_batch_norm, tensors, **options)


def any_shape(rng, least_rank=0):
    return [rng.randint(1, 7) for _ in range(rng.randint(least_rank, 3))]


def linear(rng):
    inputs, outputs = pair(rng, 1, 70)
    tensors = {
        "input": torch.randn(*any_shape(rng), inputs),
        "weight": torch.randn(outputs, inputs),
        "bias": maybe(rng, torch.randn(outputs)),
    }
    return call(F.linear, tensors)


def on_a_copy(function):
    def apply(input, **options):
        copy = input.clone()
        return function(copy, **options), copy

    return apply


def relu(rng):
    return call(
        on_a_copy(F.relu), {"input": torch.randn(any_shape(rng))}, inplace=rng.random() < 0.5
    )


def leaky_relu(rng):
    options = {"negative_slope": rng.uniform(-1, 2), "inplace": rng.random() < 0.5}
    return call(on_a_copy(F.leaky_relu), {"input": torch.randn(any_shape(rng))}, **options)


def log_softmax(rng):
    shape = [*any_shape(rng), rng.randint(1, 40)]
    x = torch.randn(shape) * rng.choice([1, 300])
    return call(F.log_softmax, {"input": x}, dim=rng.randrange(-len(shape), len(shape)))


def classification(rng):
    classes = rng.randint(2, 20)
    samples = any_shape(rng)
    ignored = rng.choice([-100, 1])
    target = torch.randint(classes, samples).masked_fill(torch.rand(samples) < 0.2, ignored)
    tensors = {
        "input": torch.randn(*samples[:1], classes, *samples[1:]) * 3,
        "target": target,
        "weight": maybe(rng, torch.rand(classes) + 0.1),
    }
    return tensors, {"ignore_index": ignored, "reduction": rng.choice(REDUCTIONS)}


def nll_loss(rng):
    tensors, options = classification(rng)
    return call(F.nll_loss, tensors, **options)


def cross_entropy(rng):
    tensors, options = classification(rng)
    if rng.random() < 0.3:
        scores = tensors["input"]
        tensors["target"] = torch.randn_like(scores).softmax(min(1, scores.dim() - 1))
        del options["ignore_index"]
    return call(F.cross_entropy, tensors, label_smoothing=rng.choice([0, 0.1, 1]), **options)


def binary_cross_entropy(rng):
    shape = any_shape(rng)
    tensors = {
        "input": (torch.rand(shape) * 1.2 - 0.1).clamp(0, 1),
        "target": rng.choice([torch.rand(shape), torch.rand(shape).round()]),
        "weight": maybe(rng, torch.rand(shape[rng.randint(0, 1) :])),
    }
    return call(F.binary_cross_entropy, tensors, reduction=rng.choice(REDUCTIONS))


SWEEPS = {
    "convolutions": [conv2d, conv_transpose2d],
    "pools": [max_pool2d, adaptive_avg_pool2d],
    "layers": [batch_norm, linear, relu, leaky_relu, log_softmax],
    "losses": [nll_loss, cross_entropy, binary_cross_entropy],
}


def draw(family, seed, count):
    """`count` cases of each op of a family."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    return [make(rng) for make in SWEEPS[family] for _ in range(count)]
