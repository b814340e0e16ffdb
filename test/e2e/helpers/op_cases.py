"""A use of every op in the ATen table, in groups that each make one model."""

from math import inf, nan

import torch
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from cases import Case, cases_over

aten = torch.ops.aten


def seeded_tensors():
    torch.manual_seed(1)
    return {
        "x": torch.randn(2, 4, 5, 6),
        "y": torch.randn(4, 1, 6),
        "p": torch.rand(2, 4, 5, 6) * 0.9 + 0.05,
        "m": torch.randn(5, 6),
        "v": torch.randn(6),
        "c": torch.randn(4),
        "line": torch.randn(2, 4, 11),
        "volume": torch.randn(2, 4, 5, 4, 6),
        "odd": torch.tensor(
            [nan, inf, -inf, 0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -1.0, 1.0, 30.0, -9.0]
        ),
        "i": torch.randint(-9, 10, (5, 6)),
        "j": torch.tensor([3, -2, 1, 7, -5, 2], dtype=torch.int32),
        "k": torch.randint(0, 5, (5, 6)),
        "rows": torch.tensor([4, 0, 2]),
        "byte": torch.randint(0, 256, (5, 6), dtype=torch.uint8),
        "b": torch.rand(5, 6) > 0.5,
        "half": torch.randn(5, 6).half(),
        "double": torch.randn(5, 6, dtype=torch.float64),
    }


T = seeded_tensors()


def unary(namespace, names, tensor):
    return [
        Case(f"{name}({tensor})", getattr(namespace, name), (T[tensor],)) for name in names.split()
    ]


def binary(names, *pairs):
    return [
        Case(f"{name}({a}, {b})", getattr(torch, name), (T[a], T[b]))
        for name in names.split()
        for a, b in pairs
    ]


FUNCTIONS = [
    *unary(
        torch, "neg abs square floor ceil round trunc frac sqrt rsqrt reciprocal sigmoid", "odd"
    ),
    *unary(torch, "exp exp2 expm1 log log2 log10 log1p erf erfc sinc deg2rad rad2deg", "odd"),
    *unary(torch, "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", "odd"),
    *unary(torch, "isnan isinf isposinf isneginf isfinite nan_to_num logical_not", "odd"),
    *unary(torch, "neg abs sign round sqrt bitwise_not isnan", "i"),
    *unary(torch, "sign signbit erfc", "x"),
    *unary(torch, "exp tanh erf", "double"),
    *cases_over(
        T, lambda x: x.round(decimals=1), lambda p: p.logit(0.2), lambda x: torch.special.ndtr(x)
    ),
]

ACTIVATIONS = [
    *unary(F, "relu relu6 leaky_relu hardtanh elu selu celu softplus logsigmoid hardshrink", "odd"),
    *unary(F, "silu mish gelu hardsigmoid hardswish softshrink softsign tanhshrink rrelu glu", "x"),
    *cases_over(
        T,
        lambda x: F.gelu(x * 3, approximate="tanh"),
        lambda x, c: (F.prelu(x, c), F.prelu(x, c[:1])),
        lambda x: (F.elu(x, 0.3), F.celu(x, 0.7), F.softplus(x, 2, 1), F.threshold(x, 0.1, 7)),
        lambda x: (F.softmax(x, 1), F.softmin(x, -1), F.softmax(x, 0, dtype=torch.float64)),
        lambda x: (F.dropout(x, 0.5, False), F.dropout2d(x, 0.5, False), F.dropout(x, 0.0, True)),
        lambda x: F.hardtanh_(F.silu(x * 1, inplace=True), -0.1, 0.4),
    ),
]

ARITHMETIC = [
    *binary("add sub mul div remainder fmod floor_divide maximum", ("x", "y"), ("i", "j")),
    *binary("minimum atan2 hypot logaddexp logaddexp2 copysign heaviside", ("x", "y")),
    *binary("eq ne lt le gt ge", ("i", "j")),
    *binary("bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor", ("i", "j")),
    *binary("add mul", ("byte", "j"), ("half", "i"), ("half", "m"), ("b", "b"), ("b", "double")),
    *binary("pow", ("p", "y"), ("i", "k")),
    *cases_over(
        T,
        lambda x, y: (torch.add(x, y, alpha=2.5), torch.sub(x, y, alpha=2), 1 - x, 2 / x, 2**x),
        lambda x, p: (x**2, x**3, x**0, p**0.5, p**-1, p**-0.5, p**1.7, torch.xlogy(x, p)),
        lambda i, j: (torch.div(i, j, rounding_mode="trunc"), i // 4, i % -4, i * 0.5, i**2),
        lambda i, k: (i << k, i >> k, i & 6, ~(i > 0) | (k == 2)),
        lambda byte: (byte + 200, byte * byte, -byte, byte / 255, (byte + 200) // 3, ~byte),
        lambda odd: (torch.fmax(odd, odd.flip(0)), torch.fmin(odd, odd.roll(1)), odd != odd),
        lambda odd: (torch.atan2(odd[:, None], odd), odd.clamp(-1, 1), torch.max(odd, odd.flip(0))),
        lambda x, y, i: (x.clamp(min=y), x.clamp_max(0.2), i.clamp(-2, 3), i.clamp(max=2.5)),
        lambda x, y, p: (x.lerp(y, p), x.lerp(y, 0.3), x.addcmul(y, p, value=2), x.addcdiv(y, p)),
        lambda b, m, i: (torch.where(b, m, i), torch.where(b, 1, 0.5), m.masked_fill(b, -inf)),
        lambda x, y: (torch.isclose(x, y, atol=0.5), x * torch.tensor(2.0, dtype=torch.float64)),
        lambda x: x * (x.mean().item() + 1),
    ),
]

REDUCTIONS = cases_over(
    T,
    lambda x: (x.sum(), x.sum(1), x.sum((0, -1), keepdim=True), x.mean(), x.mean((2, 3))),
    lambda b, byte, j: (b.sum(1), byte.sum(), j.prod(), j.sum(dtype=torch.float32), b.cumsum(0)),
    lambda x: (
        x.max(),
        x.min(),
        x.max(1),
        x.min(-1, keepdim=True),
        x.amax((1, 2)),
        x.aminmax(dim=2),
    ),
    lambda k, odd: (k.argmax(), k.argmin(1), k.argmax(0, keepdim=True), odd.argmax(), odd.max()),
    lambda b, byte: (
        b.any(),
        b.all(1),
        b.any((0, 1), keepdim=True),
        byte.all(0),
        b.count_nonzero(1),
    ),
    lambda x: (x.var(), x.std(1), x.var((2, 3), False), x.std(-1, correction=2, keepdim=True)),
    lambda x: (torch.var_mean(x, 1), torch.std_mean(x), x.logsumexp((1, 3)), x.prod(2)),
    lambda x: (x.norm(), x.norm(1, 2), x.norm(inf, 1), x.norm(3, (0, 1)), F.normalize(x)),
    lambda m: (torch.linalg.norm(m), torch.linalg.norm(m, 1, 0), m.trace(), m.diff(2)),
    lambda x, k: (x.cumsum(1), x.cumprod(-1), k.cummax(1), k.cummin(0)),
    lambda odd: (odd[[0, 5, 6, 7]].nansum(), odd[[0, 5, 7]].nanmean(), odd.median()),
    lambda x: (x.topk(2), x.topk(3, 1, largest=False), x.sort(2), x.argsort(descending=True)),
    lambda m, k: (m.median(1), m.median(), m.kthvalue(2, 0), k.sort(stable=True)),
    lambda v: (v[0].sum(0), v[0].max(0), v[0].softmax(0), v[:0].sum()),
)

VIEWS = cases_over(
    T,
    lambda x: (x.view(-1, 6), x.transpose(1, 3).reshape(2, -1), x.flatten(1, 2), x.ravel()),
    lambda x, y: (x.unflatten(3, (2, -1)), y.squeeze(), y.squeeze((0, 1)), x.unsqueeze(-2)),
    lambda x, m: (
        x.permute(2, 0, -1, 1),
        x.movedim((0, 1), (3, 0)),
        m.t(),
        m.T,
        x.mT,
        x.swapaxes(0, 2),
    ),
    lambda x, y: (y.expand(3, -1, 2, -1), y.expand_as(x), torch.broadcast_tensors(x, y)),
    lambda x: (x[1], x[:, -3:, ::2], x[..., 1:100:4], x[:, 3:1], x.narrow(2, -3, 2), x[-1, :, 2]),
    lambda x: (x.split(4, 3), x.split([1, 3], 1), x.chunk(4, 3), x.unbind(0), x.tensor_split(4, 3)),
    lambda x, m: (
        x.diagonal(1, 3, 2),
        m.diagonal(-2),
        x.unfold(3, 3, 2),
        x.tensor_split([1, 3], 2),
    ),
    lambda x: (x.as_strided((3, 4), (2, 7), 5), x.as_strided((6, 40), (1, 6))),
    lambda v, c: (
        torch.meshgrid(v, c, indexing="xy"),
        torch.atleast_3d(v),
        v.diag(1),
        v.diag_embed(-1),
    ),
    lambda m, v: (m.select_scatter(v, 0, 2), m.slice_scatter(m[:2] * 2, 0, 1, 5, 2)),
    lambda m, v: (m.diagonal_scatter(v[:5], 1), torch.transpose_copy(m, 0, 1), m.diag()),
    lambda m, i: (
        torch.cat([m, i, m[0, :0]], 1),
        torch.stack([m, -m], -1),
        torch.vstack([m, m[0]]),
    ),
    lambda m: (torch.hstack([m, m]), torch.dstack([m, m]), m.repeat(2, 1, 2), m.tile(2)),
    lambda x: (x.flip(1, 3), x.roll((1, -8), (2, 3)), x.roll(7), x.rot90(1, (2, 3)), x.rot90(-1)),
    lambda m, b: (m.repeat_interleave(2, 1), m.repeat_interleave(3), m.triu(1), b.tril(-1)),
    lambda x: (F.pad(x, (1, 2, -1, 3, 1, 0), value=2.5), F.pad(x, (2, 3, 4, -1), "reflect")),
    lambda x, line: (F.pad(x, (0, 7, 2, 1), "replicate"), F.pad(line, (3, 2), "circular")),
    lambda x: (F.pixel_shuffle(x, 2), F.pixel_unshuffle(x[:, :, :4], 2), F.channel_shuffle(x, 2)),
    lambda x: F.fold(F.unfold(x, (2, 3), (2, 1), 1, 2), (5, 6), (2, 3), (2, 1), 1, 2),
)


def changed(tensor, change):
    copy = tensor.clone()
    change(copy)
    return copy


def view_taken_earlier(x):
    base = x.clone()
    row, column = base[1], base[:, 2]
    row.add_(1)
    column.mul_(2)
    base.unsqueeze_(0).relu_()
    return base, row, column


MUTATION = cases_over(
    T,
    view_taken_earlier,
    lambda x: changed(x, lambda a: a[:, 1:, ::2].fill_(3)),
    lambda x: changed(x, lambda a: a.permute(3, 1, 0, 2)[2].view(4, 2, 5, 1).zero_()),
    lambda x: changed(x, lambda a: a.reshape(8, 30)[3].neg_()),
    lambda x: changed(x, lambda a: a.transpose(0, 1).reshape(8, 30)[3].neg_()),
    lambda x: changed(x, lambda a: (a.contiguous().add_(1), a.mT.contiguous().add_(2))),
    lambda x: changed(x, lambda a: (a.float().mul_(2), a.double().mul_(3), a.detach().sub_(1))),
    lambda x: changed(
        x.contiguous(memory_format=torch.channels_last), lambda a: a.flatten(1).abs_()
    ),
    lambda x: changed(x, lambda a: a.chunk(2, 1)[1].sigmoid_()),
    lambda m: changed(m, lambda a: (a.diagonal(1).add_(5), a.unfold(1, 2, 2).mul_(2))),
    lambda m: changed(m, lambda a: a.fill_diagonal_(-inf)),
    lambda m, i: changed(i, lambda a: a[1:3].copy_(m[0] * 4)),
    lambda m, b: changed(m, lambda a: a.__setitem__(b, 7)),
    lambda x, b, v: changed(x.movedim(1, 3), lambda a: a.__setitem__((slice(None), b), v[:4])),
    lambda m, rows: changed(m, lambda a: a.__setitem__((rows, slice(1, 3)), m[:3, :2])),
    lambda x: changed(x, lambda a: a.__setitem__((slice(None), [0, 2], [1, 1]), x[:, 0, :2])),
    lambda b, i: changed(b, lambda a: a.__iand__(i > 0)),
    lambda byte: changed(byte, lambda a: a[0].add_(250)),
)

INDEXING = cases_over(
    T,
    lambda x, k, rows: (x[:, :, k], x[:, :, rows - 5, rows], x[:, rows % 4, :, rows], x[[1, 0]]),
    lambda m, k, rows: (m.gather(0, k), m.gather(1, k[:2]), m.index_select(1, rows), m.take(k)),
    lambda m, k: (m.take_along_dim(k[:1], 0), F.embedding(k, m), F.one_hot(k, 7)),
    lambda m, k: [
        F.embedding_bag(k, m, mode=mode, padding_idx=1) for mode in ("sum", "mean", "max")
    ],
    lambda m, k, rows: F.embedding_bag(k.flatten(), m, rows.sort()[0], mode="mean"),
    lambda m, k: (m.scatter(0, k[:1], -m), m.scatter(1, k, 2.0), m.scatter_add(0, k, m)),
    lambda m, k: [m.scatter_reduce(0, k, -m, how, include_self=False) for how in ("amax", "mean")],
    lambda m, rows: (m.index_add(0, rows, m[:3], alpha=2), m.index_copy(1, rows, m[:, :3])),
    lambda m, rows, k: (m.index_fill(1, rows, 9), m.index_put((k[0],), m[0], accumulate=True)),
    lambda m, b, x: m.masked_scatter(b, x),
    lambda m, v: (torch.bucketize(m, v.sort()[0]), torch.searchsorted(m.sort()[0], m, right=True)),
    lambda i, j: torch.isin(i, j),
)

CREATION = cases_over(
    T,
    lambda m: (
        torch.zeros(2, 3),
        torch.ones(2, dtype=torch.int8),
        torch.full((2,), 7),
        m.new_ones(3),
    ),
    lambda i: (torch.zeros_like(i), torch.full_like(i, 2.7), i.new_full((2,), 3, dtype=torch.bool)),
    lambda m: (torch.arange(5), torch.arange(1, 2, 0.3), torch.arange(9, 0, -4, dtype=torch.int32)),
    lambda m: (torch.linspace(-1, 2, 7), torch.logspace(0, 2, 4), torch.eye(2, 3), torch.eye(2)),
    lambda m: (torch.hann_window(6), torch.hamming_window(5, False), torch.triu_indices(3, 4, 1)),
    lambda m, i: (m.long(), (m * 50).to(torch.int8), m.bool(), i.type_as(m), m.half().float()),
    lambda half, i: (half.double(), (half * 2).softmax(1), half @ half.T, i.to(torch.uint8)),
)

PRODUCTS = cases_over(
    T,
    lambda x, m, v: (x @ m.T, x @ v, v @ x.mT, v @ v, x @ x[:1, :1].mT, m.mv(v), v.dot(v)),
    lambda m, v, y: (
        torch.addmm(v, m.T, m, beta=2, alpha=3),
        torch.baddbmm(v, y.mT, y),
        v.outer(v),
    ),
    lambda m, v, i: (torch.addmv(v, m.T, v[:5]), torch.addr(m, v[:5], v), m.inner(m), i @ i.T),
    lambda x, m: (torch.einsum("bchw,hw->cb", x, m), torch.tensordot(x, m, ([3, 2], [1, 0]))),
    lambda m, x: (F.bilinear(m, m[:, :5], x[0].mT, m[0, :4]), m[:, :3].cross(m[:, 3:], 1)),
    lambda x, m: (torch.cdist(x, m + 1), torch.cdist(m, -m, 1), F.pairwise_distance(x, m)),
    lambda x, y: (F.cosine_similarity(x, y), torch.dist(x, y, 3)),
    lambda x, p: F.scaled_dot_product_attention(x, p, -x),
    lambda x, p: F.scaled_dot_product_attention(x[:, :, :3], p, x, is_causal=True, scale=0.3),
    lambda x, p, b: F.scaled_dot_product_attention(x, p, x, b[:, :5].triu(1)),
    lambda x, p, m: F.scaled_dot_product_attention(
        x, p[:, :2], x[:, :2], m[:, :5], enable_gqa=True
    ),
)

NORMS_AND_LOSSES = cases_over(
    T,
    lambda x, v, m: (F.layer_norm(x, (6,), v, -v), F.layer_norm(x, (5, 6), m, eps=0.1)),
    lambda x, v: (F.rms_norm(x, (6,), v), F.rms_norm(x, (5, 6), eps=0.1)),
    lambda x, c, line: (
        F.group_norm(x, 2, c, -c),
        F.group_norm(line, 1),
        F.instance_norm(x, None, None, c),
    ),
    lambda x, c: F.instance_norm(x, c, c.abs(), use_input_stats=False),
    lambda x, c: (F.local_response_norm(x, 3), torch._weight_norm(x, c[:, None, None][None], 1)),
    lambda x, p: (
        F.mse_loss(x, p),
        F.l1_loss(x, p, reduction="sum"),
        F.huber_loss(x, p, delta=0.4),
    ),
    lambda x, p: (F.smooth_l1_loss(x, p, reduction="none", beta=0.5), F.soft_margin_loss(x, p)),
    lambda x, p, v: F.binary_cross_entropy_with_logits(x * 9, p, v.abs(), pos_weight=v.exp()),
    lambda x, p: (
        F.kl_div(x, p, reduction="batchmean"),
        F.hinge_embedding_loss(x, p.round() * 2 - 1),
    ),
    lambda x, p: (F.margin_ranking_loss(x, p, x.sign(), 0.2), F.triplet_margin_loss(x, p, -x)),
    lambda m, p, v: F.cosine_embedding_loss(m, p[0, 0], v[:5].sign(), 0.1),
)

WINDOWS = cases_over(
    T,
    lambda line, x, c: F.conv1d(line, x[0, :, :2, :3], c, 2, 3, 2, 2),
    lambda line, x: (
        F.conv1d(line[0], x[0].transpose(0, 1), padding="same"),
        F.conv_transpose1d(line, x[0], None, 3, 2, 1),
    ),
    lambda volume, c: F.conv3d(
        volume, volume[:, :, :2, :3, :2].reshape(4, 2, 2, 3, 2), c, (2, 1, 2), 1, (2, 1, 1), 2
    ),
    lambda volume: F.conv_transpose3d(
        volume, volume.transpose(0, 1)[..., :3, :2, :2], None, 2, 1, (1, 0, 1), 2
    ),
    lambda line: (
        F.max_pool1d(line, 3, 2, 1, 2, True, True),
        F.avg_pool1d(line, 4, 3, 2, True, False),
    ),
    lambda volume: (
        F.max_pool3d(volume, 2, 2, 1, 1, True, True),
        F.avg_pool3d(volume, 3, 2, 1, True),
    ),
    lambda x: (F.avg_pool2d(x, 3, 2, 1, True, False), F.avg_pool2d(x, (2, 3), divisor_override=5)),
    lambda line, x: (
        F.adaptive_avg_pool1d(line, 4),
        F.adaptive_max_pool2d(x, (2, 3), True),
        F.lp_pool2d(x, 2, 2),
    ),
    lambda volume: (
        F.adaptive_avg_pool3d(volume, (2, 3, 1)),
        F.adaptive_max_pool3d(volume, (3, 2, 4), True),
    ),
    lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
)

RESIZING = cases_over(
    T,
    lambda x: [
        F.interpolate(x, (7, 4), mode=mode) for mode in ("nearest", "nearest-exact", "area")
    ],
    lambda x: [F.interpolate(x, scale_factor=factor) for factor in (2, 1.7, (0.6, 3))],
    lambda x: [F.interpolate(x, (9, 4), None, "bilinear", corners) for corners in (False, True)],
    lambda x: [F.interpolate(x, (3, 11), None, "bicubic", corners) for corners in (False, True)],
    lambda x: [F.interpolate(x, None, (1.7, 0.6), mode) for mode in ("bilinear", "bicubic")],
    lambda x: [
        F.interpolate(x, (2, 9), mode=mode, antialias=True) for mode in ("bilinear", "bicubic")
    ],
    lambda line, byte: (F.interpolate(line, 5, mode="linear"), F.interpolate(byte[None], 9)),
    lambda volume: (
        F.interpolate(volume, scale_factor=1.5, mode="trilinear"),
        F.interpolate(volume, 3),
    ),
    lambda x, p: F.grid_sample(
        x, p[..., :2] * 3 - 1.5, padding_mode="reflection", align_corners=True
    ),
    lambda x: F.grid_sample(
        x, F.affine_grid(x[:, 0, :2, :3], [2, 4, 3, 3], False), align_corners=False
    ),
)

SCALES, ZERO_POINTS = torch.tensor([0.1, 0.02, 0.3, 0.01]), torch.tensor([0, 3, -7, 9]).int()

QUANTIZATION_AND_PADDING = cases_over(
    T,
    lambda x, odd, half, double: [
        torch.fake_quantize_per_tensor_affine(t, 0.2, 3, -8, 7) for t in (x, odd, half, double)
    ],
    lambda odd: torch.fake_quantize_per_tensor_affine(odd, 1.0, 1, 0, 255),
    lambda x: torch.fake_quantize_per_tensor_affine(x, SCALES[1:2], ZERO_POINTS[1:2], 0, 255),
    lambda x: aten.fake_quantize_per_tensor_affine_cachemask(x, 0.1, 2, 0, 15),
    lambda x: torch.fake_quantize_per_channel_affine(x, SCALES, ZERO_POINTS, 1, -128, 127),
    lambda x: torch.fake_quantize_per_channel_affine(x, SCALES, ZERO_POINTS + 0.3, 1, -16, 15),
    lambda x: aten.fake_quantize_per_channel_affine_cachemask(x, SCALES, ZERO_POINTS, 1, -8, 9),
    lambda m: pad_sequence([m[:2], m, m[:0]]),
    lambda i: pad_sequence([i[0, :3], i[1]], batch_first=True, padding_value=-1),
    lambda half, b: [pad_sequence([t[:1], t], padding_side="left") for t in (half, b)],
)

GROUPS = {
    "functions": FUNCTIONS,
    "activations": ACTIVATIONS,
    "arithmetic": ARITHMETIC,
    "reductions": REDUCTIONS,
    "views": VIEWS,
    "mutation": MUTATION,
    "indexing": INDEXING,
    "creation": CREATION,
    "products": PRODUCTS,
    "norms_and_losses": NORMS_AND_LOSSES,
    "windows": WINDOWS,
    "resizing": RESIZING,
    "quantization_and_padding": QUANTIZATION_AND_PADDING,
}
