"""The ops of random programs. Each takes a `Draft`, and returns the text of an expression."""

import math

import torch

from generated.program import Rounding

OPS = []
NUMBERS = (0, 0.0, 1, -1, 2, 0.5, -1.5, 3, 0.1, 1 / 255, 100)


class Unfit(Exception):
    """The program has no tensor yet that the op can take."""


def op(rounding, weight=1):
    def register(function):
        OPS.extend([(function, rounding)] * weight)
        return function

    return register


def forms(rounding, weight, *texts):
    """Ops on floats `{x}`, with a partner `{y}`, a number `{n}`, and a dimension `{d}` or two."""

    @op(rounding, weight)
    def fill_in(p):
        text, x = p.one_of(*texts), p.floats()
        y = p.partner(x) if "{y}" in text else None
        dims = sorted({p.dim(x), p.dim(x)})
        keep = p.one_of(True, True, False)
        return text.format(x=x, y=y, n=p.one_of(*NUMBERS), d=p.dim(x), dims=dims, keep=keep)


# Arithmetic and functions

forms(
    Rounding.RELATIVE,
    10,
    *("{x} + {y}", "{x} - {y}", "{x} * {y}", "{x} + {y}", "{x} * {y}", "{x} / {y}"),
    *("{x} + {n}", "{n} - {x}", "{x} * {n}", "{x} * {n}", "{x} / {n}", "{x} ** 2", "{x} ** 3"),
)
forms(
    Rounding.RELATIVE,
    4,
    *("{x}.exp()", "{x}.log()", "{x}.abs().sqrt()", "{x}.sqrt()", "{x}.rsqrt()", "{x}.erf()"),
    *("{x}.tanh()", "{x}.sigmoid()", "{x}.expm1()", "{x}.abs().log1p()", "{x}.atan()"),
    *("{x}.clamp(-1e4, 1e4).sin()", "{x}.clamp(-1e4, 1e4).cos()", "{x}.reciprocal()"),
    *("{x}.abs().log2()", "{x}.abs().log10()", "{x}.abs() ** 1.5", "torch.hypot({x}, {y})"),
    *("F.leaky_relu({x}, 0.1)", "F.elu({x})", "{x}.fmod(3)", "{x}.half().to(real)"),
)
forms(
    Rounding.FORMULA,
    3,
    *("F.gelu({x})", "F.gelu({x}, approximate='tanh')", "F.silu({x})", "F.hardswish({x})"),
    *("F.softplus({x})", "F.mish({x})", "F.hardsigmoid({x})", "torch.logaddexp({x}, {y})"),
    "{x} % 2",
)
forms(
    Rounding.CHOICE,
    5,
    *("{x}.relu()", "{x}.relu()", "F.relu6({x})", "{x}.clamp(-1, 2)", "{x}.clamp(min={n})"),
    *("torch.maximum({x}, {y})", "torch.minimum({x}, {y})", "{x}.amax({dims}, {keep})"),
    *("{x}.amin({dims}, {keep})", "{x}.cummax({d}).values", "{x}.sign()"),
)
forms(
    Rounding.NONE,
    2,
    *("-{x}", "{x}.abs()", "{x}.floor()", "{x}.ceil()", "{x}.round()", "{x}.trunc()"),
    *("{x}.nan_to_num(0.5, 7, -7)", "{x}.clone()"),
)

# Decisions, and what is made of them

forms(
    Rounding.NONE,
    5,
    *("{x} > {n}", "{x} > 0", "{x} == {n}", "{x} != 0", "{x} <= {y}", "{x} == {y}", "{x}.isnan()"),
    *("{x}.argmax({d}, {keep})", "{x}.argmin({d}, {keep})", "{x}.cummin({d}).indices"),
    *("{x}.nan_to_num(0, 0, 0).clamp(-1e4, 1e4).long()", "torch.where({x} > {n}, {x}, {y})"),
)


@op(Rounding.NONE, 3)
def use_truths(p):
    mask = p.of_type(torch.bool)
    x, d = p.partner(mask), p.dim(mask)
    return p.one_of(
        *(f"torch.where({mask}, {x}, {p.one_of(*NUMBERS)})", f"{mask}.to(real)", f"~{mask}"),
        *(f"{mask}.sum({d})", f"{mask}.any({d}, True)", f"{mask} & ({x} < 1)"),
        *(f"{mask}.cumsum({d})", f"{x}.masked_fill({mask}, -torch.inf)"),
    )


@op(Rounding.RELATIVE, 2)
def use_integers(p):
    i = p.of_type(torch.int64)
    return p.one_of(
        *(f"{i}.to(real)", f"{i}.to(real)", f"{i} // 3", f"{i} % 5", f"{i} * 7 - 2", f"{i} > 1"),
        *(f"({i}.to(torch.uint8) * 37 == -1)", f"({i}.to(torch.int8) + 100).long()"),
    )


# Sums, norms and products


def scale_or_shift(p):
    x = p.lines[-1].name
    return f"{x} {p.one_of('*', '*', '+', '-')} {p.one_of(p.one_of(*NUMBERS), p.partner(x))}"


def decide(p):
    x = p.lines[-1].name
    return p.one_of(
        *(f"{x} > 0", f"{x} != 0", f"{x} == {x}.amax()", f"{x}.argmax({p.dim(x)})"),
        *(f"{x}.floor()", f"{x}.sign()"),
    )


FOLLOWERS = [(scale_or_shift, Rounding.RELATIVE), (decide, Rounding.NONE)]

forms(
    Rounding.SUM,
    4,
    *("{x}.sum({dims}, {keep})", "{x}.mean({dims}, {keep})", "{x}.mean({d}, True)"),
    "{x}.cumsum({d})",
)
forms(
    Rounding.FORMULA,
    5,
    *("{x}.softmax({d})", "{x}.log_softmax({d})", "{x}.logsumexp({d}, {keep})"),
    *("{x}.var({dims}, correction=0, keepdim={keep})", "{x}.std({d}, correction=0, keepdim=True)"),
    *("{x}.norm(2, {d}, {keep})", "F.normalize({x}, dim={d})", "{x}.clamp(-1, 1).cumprod({d})"),
)


@op(Rounding.FORMULA, 4)
def norm(p):
    x = p.floats(range(2, 6))
    shape = p.shape(x)
    last, channels = list(shape[-p.between(1, 2) :]), shape[1]
    form = p.between(0, 4)
    if form == 0:
        return f"F.layer_norm({x}, {last}, {p.weights(*last)}, {p.weights(*last)})"
    if form == 1:
        mean, variance, weight, bias = (p.weights(channels) for _ in range(4))
        return f"F.batch_norm({x}, {mean}, {variance}.abs() + 0.5, {weight}, {bias})"
    groups = math.gcd(channels, p.one_of(1, 2, 4))
    return p.one_of(
        f"F.group_norm({x}, {groups})",
        f"F.instance_norm({x})",
        f"F.rms_norm({x}, {last}, eps=1e-6)",
    )


def bias_of(p, size):
    return p.weights(size) if p.one_of(True, False) else None


@op(Rounding.SUM, 8)
def convolution(p):
    x = p.floats([4])
    channels, kernel = p.shape(x)[1], p.one_of(1, 3, 3, 3, 5)
    if channels > 64:
        raise Unfit
    groups = p.one_of(1, 1, 1, channels)
    filters = channels if groups > 1 else p.one_of(1, 4, 8, 8, 16, 17, channels)
    weight, stride = p.weights(filters, channels // groups, kernel, kernel), p.one_of(1, 1, 1, 2)
    padding = p.one_of(kernel // 2, kernel // 2, 0)
    return f"F.conv2d({x}, {weight}, {bias_of(p, filters)}, {stride}, {padding}, 1, {groups})"


@op(Rounding.SUM, 4)
def product(p):
    x, size = p.floats(range(2, 6)), p.one_of(1, 5, 16, 24)
    if p.shape(x)[-1] > 1000 or p.shape(x)[-2] > 400:
        raise Unfit
    if p.one_of(True, False, False):
        return f"{x} @ {p.partner(x)}.transpose(-1, -2)"
    return f"F.linear({x}, {p.weights(size, p.shape(x)[-1])}, {bias_of(p, size)})"


@op(Rounding.FORMULA)
def attention(p):
    # PyTorch lets a masked key through if it is not finite, and tcc does not.
    x = p.floats([3, 4], finite=True)
    *_, tokens, width = p.shape(x)
    if tokens > 64:
        raise Unfit
    mask = p.one_of("", ", is_causal=True", f", {p.indices((tokens, tokens), 3)} > 0")
    return f"F.scaled_dot_product_attention({x}, {x} * {p.weights(width)}, {x}{mask})"


@op(Rounding.SUM, 2)
def averaging(p):
    x = p.floats([4], finite=True)
    return p.one_of(
        *(f"F.avg_pool2d({x}, 3, {p.between(1, 2)}, 1)", f"F.avg_pool2d({x}, 2)"),
        f"F.adaptive_avg_pool2d({x}, {p.between(1, 3)})",
        f"F.interpolate({x}, scale_factor=2, mode='bilinear')",
    )


@op(Rounding.CHOICE, 2)
def choosing(p):
    x = p.floats([4])
    return p.one_of(f"F.max_pool2d({x}, 3, {p.between(1, 2)}, 1)", f"F.max_pool2d({x}, 2)")


@op(Rounding.CHOICE)
def sorting(p):
    x = p.floats()
    d = p.dim(x)
    return p.one_of(
        *(f"{x}.sort(dim={d}, stable=True).values", f"{x}.sort(dim={d}, stable=True).indices"),
        f"{x}.topk({p.between(1, p.shape(x)[d])}, {d}).values",
    )


# Ops that follow their data. Integers decide each size and path, so that no rounding changes them.


@op(Rounding.NONE, 2)
def selecting(p):
    x = p.floats()
    d = p.dim(x)
    counts = p.indices([p.shape(x)[d]], 3)
    return p.one_of(
        *(f"{x}[{':, ' * d}{counts} > 0]", f"{x}.repeat_interleave({counts}, {d})"),
        f"{x}.index_select({d}, ({counts} > 1).nonzero()[:, 0])",
        f"{x}.index_select({d}, {counts}.unique())",
    )


@op(Rounding.SUM, 2)
def adding_at(p):
    x = p.floats()
    shape, d = p.shape(x), p.dim(x)
    if p.one_of(True, False):
        return f"{x}.index_add({d}, {p.indices([shape[d]], shape[d])}, {x}.flip({d}))"
    return f"{x}.scatter_add({d}, {p.indices(shape, shape[d])}, {x})"


@op(Rounding.CHOICE)
def choosing_at(p):
    x = p.floats()
    d = p.dim(x)
    indices = p.indices(p.shape(x), p.shape(x)[d])
    return p.one_of(
        f"{x}.scatter_reduce({d}, {indices}, -{x}, 'amax')",
        f"torch.searchsorted({indices}.flatten().sort().values, {indices})",
        f"{x}.median({d}).values",
    )


@op(Rounding.FORMULA)
def steering(p):
    x, i = p.floats(finite=True), p.indices([2], 4)
    return p.one_of(
        f"torch.cond({i}[0] > 1, lambda a: a * 2, lambda a: a.tanh(), [{x}.contiguous()])",
        f"torch.while_loop(lambda n, a: n > 0, lambda n, a: (n - 1, a.sin()), "
        f"({i}[0].clone(), {x}.contiguous()))[1]",
    )


@op(Rounding.SPECTRUM)
def fourier(p):
    x = p.floats(finite=True)
    return f"torch.view_as_real(torch.fft.{p.one_of('fft', 'rfft', 'ifft')}({x}, dim={p.dim(x)}))"


# Views, copies and changes in place


def part_of(p, x):
    d = p.dim(x)
    start = p.between(0, p.shape(x)[d] // 2)
    return f"{x}[{':, ' * d}{start}:{p.one_of('', '', -1)}:{p.one_of(1, 1, 2, 3)}]"


@op(Rounding.NONE, 8)
def view(p):
    x = p.pick()
    shape, d = p.shape(x), p.dim(x)
    order = p.random.sample(range(len(shape)), len(shape))
    return p.one_of(
        *(part_of(p, x), part_of(p, x), f"{x}.select({d}, {p.between(0, shape[d] - 1)})"),
        *(f"{x}.transpose({d}, {p.dim(x)})", f"{x}.permute({order})", f"{x}.flatten({d})"),
        *(f"{x}.unflatten({d}, ({math.gcd(shape[d], 12)}, -1))", f"{x}.unsqueeze({d})"),
        *(f"{x}.expand(2, *{shape})", f"{x}.chunk(2, {d})[-1]", f"{x}.contiguous()"),
    )


@op(Rounding.NONE, 3)
def rearrange(p):
    x = p.floats()
    shape, d = p.shape(x), p.dim(x)
    form = p.between(0, 4)
    if form == 0:
        return f"{x}.index_select({d}, {p.indices([p.between(1, 9)], shape[d])})"
    if form == 1:
        return f"{x}.gather({d}, {p.indices(shape, shape[d])})"
    if form == 2:
        return f"torch.cat([{x}, {p.partner(x)}.expand_as({x})], {d})"
    return p.one_of(
        *(f"{x}.flip({d})", f"{x}.roll({p.between(-3, 3)}, {d})", f"{x}.tril()"),
        f"F.pad({x}, ({p.between(0, 2)}, {p.between(0, 2)}), value={p.one_of(0, 0, 1.5)})",
    )


@op(Rounding.RELATIVE, 4)
def change_in_place(p):
    x = p.floats()
    target, n = p.one_of(x, part_of(p, x)), p.one_of(*NUMBERS)
    # PyTorch allows a few changes through an expanded tensor, and tcc refuses them all.
    if 0 in p.values[x].stride():
        raise Unfit
    if p.one_of(True, False):
        # A copy, since an operand that overlaps the target has no defined result.
        return f"{x}.{p.one_of('add_', 'mul_', 'copy_')}({p.partner(x)}.clone())"
    return f"{target}.{p.one_of(f'add_({n})', f'mul_({n})', f'fill_({n})', 'abs_()', 'tanh_()')}"
