"""Tensors of the kinds that ordinary random numbers never are."""

import math

import torch


def _normal(shape, random):
    return torch.randn(shape, dtype=torch.float64) * random.choice([0.01, 1, 1, 1, 10])


def _flat(shape, random):
    return torch.full(shape, random.choice([0, 1, 0.1, 3.3, -7.7, 201, 255]), dtype=torch.float64)


def _large_mean(shape, random):
    return torch.randn(shape, dtype=torch.float64) + random.choice([100, -1000, 10000])


def _sparse(shape, random):
    values = random.choice([_normal, _flat, _tied])(shape, random)
    return values.where(torch.rand(shape) < random.choice([0.01, 0.1]), 0)


def _tied(shape, random):
    return torch.randint(-3, 4, shape).double() * random.choice([1, 1, 0.5])


def _non_finite(shape, random):
    special = torch.tensor([math.inf, -math.inf, math.nan, 0.0, -0.0], dtype=torch.float64)
    picked = special[torch.randint(len(special), shape)]
    return picked.where(torch.rand(shape) < random.choice([0.01, 0.2]), _normal(shape, random))


def draw_input(shape, random):
    kinds = [_normal, _normal, _flat, _large_mean, _sparse, _tied, _non_finite]
    return random.choice(kinds)(shape, random)


def draw_weights(shape, random):
    """Mostly like learned ones, but also like those that people write by hand."""
    if random.random() < 0.3:
        return random.choice([torch.ones(shape), torch.randint(-2, 3, shape)]).double()
    return torch.randn(shape, dtype=torch.float64) / math.sqrt(math.prod(shape[1:]))


def draw_shape(random):
    form = random.random()
    if form < 0.35:
        sides = [random.randint(4, 20) for _ in range(2)]
        return (random.randint(1, 2), random.choice([1, 3, 8, 8, 12, 16, 24]), *sides)
    shape = [random.choice([1, 2, 3, 4, 5, 7, 8, 16, 17, 33]) for _ in range(random.randint(1, 3))]
    if form < 0.5:
        longest = random.choice([2_000, 20_000, 150_000]) // math.prod(shape)
        shape.insert(random.randint(0, len(shape)), random.randint(longest // 2 + 1, longest + 1))
    return tuple(shape)


def draw_resizings(shape, random):
    """Three other sets of values for some of the extents in `shape`."""
    sizes = sorted(
        {size for size in shape if size > 1} - (set(shape[1:2]) if len(shape) == 4 else set())
    )
    sizes = sizes or [max(shape)]
    chosen = random.sample(sizes, random.randint(1, len(sizes)))

    def other(size):
        if size > 100:
            return random.choice([size // 7, size - 1, 101])
        return random.choice([1, 2, 3, 5, 7, 13, 23, 37, size - 1, size + 1, 2 * size])

    resizings = [{size: other(size) for size in chosen} for _ in range(3)]
    fits = all(math.prod(sizes.get(n, n) for n in shape) <= 100_000 for sizes in resizings)
    return tuple(resizings) if fits else ({size: size // 2 for size in chosen},)
