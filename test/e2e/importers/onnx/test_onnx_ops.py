"""Seeded sweeps of the attributes that the conformance cases leave out, against ONNX Runtime.

A sweep is a function that adds one random node to a model, and many nodes are compiled at once.
"""

import random

import numpy as np
import pytest

from harness import AVX2, O0, VARIANTS
from onnx_models import check_with_runtime, floats, ints, make_model, node, one_op, save

NODES_PER_MODEL = 8


class Sweep(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.nodes, self.inputs, self.weights, self.outputs = [], {}, {}, []

    def sizes(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def data(self, value):
        """Makes an array, or floats of a shape, an input of the model. Bare arrays are weights."""
        name = f"x{len(self.inputs)}"
        self.inputs[name] = value if isinstance(value, np.ndarray) else floats(*value)
        return name

    def add(self, op, *operands, results=1, **attributes):
        names = []
        for operand in operands:
            names.append(f"w{len(self.weights)}" if isinstance(operand, np.ndarray) else operand)
            if isinstance(operand, np.ndarray):
                self.weights[names[-1]] = operand
        outputs = [f"y{len(self.outputs) + i}" for i in range(results)]
        self.outputs += outputs
        domain, _, op = op.rpartition(".")
        self.nodes.append(node(op, names, outputs, domain=domain, **attributes))


SWEEPS = {}


def sweep(*opsets):
    def register(function):
        SWEEPS.update({f"{function.__name__}-{opset}": (function, opset) for opset in opsets})

    return register


def windows(s, rank):
    kernel = s.sizes(rank, 1, 3)
    found = {"kernel_shape": kernel, "strides": [s.randint(1, size) for size in kernel]}
    if s.random() < 0.4:
        return found | {"auto_pad": s.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    pads = [s.randrange(size) for size in kernel * 2]
    return found | {"pads": pads, "dilations": s.sizes(rank, 1, 2)}


@sweep(21)
def convolutions(s, opset):
    rank, groups = s.randint(1, 3), s.randint(1, 2)
    options = windows(s, rank) | {"group": groups}
    x, weight = s.data((2, 2 * groups, *s.sizes(rank, 5, 7))), (2 * groups, 2)
    operands = x, floats(*weight, *options["kernel_shape"]), floats(2 * groups)
    s.add("Conv", *operands, **options)
    if "pads" in options:
        options["output_padding"] = [s.randrange(stride) for stride in options["strides"]]
    s.add("ConvTranspose", *operands, **options)


@sweep(21)
def pools(s, opset):
    rank = s.randint(1, 3)
    options, x = windows(s, rank), s.data((2, 2, *s.sizes(rank, 5, 7)))
    if "pads" in options:
        options["ceil_mode"] = s.randint(0, 1)
    s.add("MaxPool", x, results=2, storage_order=s.randint(0, 1), **options)
    s.add("AveragePool", x, count_include_pad=s.randint(0, 1), **options)
    s.add("LpPool", x, p=s.randint(1, 3), **options)


@sweep(7, 9, 10)
def old_resizing(s, opset):
    x, mode = s.data((1, 2, 4, 6)), s.choice(["nearest", "linear"])
    scales = [1.0, 1.0, s.choice([1.0, 1.5, 2.0, 3.0]), s.choice([2.0, 2.5 if opset < 10 else 0.6])]
    if opset == 7:
        s.add("Upsample", x, mode=mode, scales=scales)
    else:
        s.add("Upsample" if opset == 9 else "Resize", x, np.float32(scales), mode=mode)


@sweep(19)
def resizing(s, opset):
    modes = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    s.add(
        *(
            "Resize",
            s.data((1, 2, 4, 8)),
            "",
            "",
            ints(1, 2, *(s.choice([2, 8, 16]) for _ in "hw")),
        ),
        mode=s.choice(["nearest", "linear", "cubic"]),
        coordinate_transformation_mode=s.choice(modes),
        nearest_mode=s.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    )


@sweep(7, 9, 11)
def attributes_that_became_inputs(s, opset):
    x, axis = s.data((3, 1, 4, 5)), s.choice([0, 2, 3])
    s.add(s.choice(["Softmax", "LogSoftmax", "Hardmax"]), x, axis=axis)
    s.add(s.choice(["ReduceSum", "ReduceMean", "ReduceL2"]), x, axes=[axis], keepdims=axis % 2)
    s.add(s.choice(["Squeeze", "Unsqueeze"]), x, axes=[1])
    s.add("Split", x, axis=3, split=[2, 3], results=2)
    if opset < 10:
        s.add("Slice", x, axes=[axis], starts=[s.randint(-2, 1)], ends=[99])
        s.add("TopK", x, axis=axis, k=2, results=2)
        s.add("Clip", x, **{s.choice(["min", "max"]): s.random()})
        s.add("Pad", x, pads=s.sizes(8, 0, 1), value=s.random())


@sweep(21)
def slices_and_pads(s, opset):
    x, ends = s.data((4, 5, 6)), [-(2**63), -9, -3, -1, 0, 2, 9]
    starts, stops = (ints(*s.choices(ends, k=2)) for _ in range(2))
    s.add("Slice", x, starts, stops, ints(-1, 0), ints(*s.choices([-3, -1, 1, 2], k=2)))
    mode = s.choice(["constant", "reflect", "edge", "wrap"])
    s.add("Pad", x, ints(*s.sizes(4, -1, 2)), "", ints(2, 1), mode=mode)


@sweep(21)
def scatters(s, opset):
    reduction = s.choice(["none", "add", "mul", "max", "min"])
    place = s.data if s.random() < 0.5 else np.asarray
    x, axis = s.data((4, 5, 4)), s.randint(0, 2)
    indices = ints(*s.sizes(24, -4, 3)).reshape(3, 4, 2)
    s.add("ScatterElements", x, place(indices), s.data((3, 4, 2)), axis=axis, reduction=reduction)
    depth = s.randint(1, 3)
    rows = ints(*s.sizes(6 * depth, -4, 3)).reshape(2, 3, depth)
    s.add("ScatterND", x, place(rows), s.data((2, 3, *(4, 5, 4)[depth:])), reduction=reduction)


@sweep(21)
def top_values_with_ties(s, opset):
    shape, axis = [2, 3], s.randint(0, 1)
    shape[axis] = s.choice([7, 50])
    values = np.round(floats(*shape) * 2).astype(s.choice([np.float32, np.int64]))
    k = ints(s.choice([1, 3, shape[axis]]))
    s.add("TopK", s.data(values), k, axis=axis, largest=s.randint(0, 1), results=2)


@sweep(21)
def einsums(s, opset):
    extents = dict(zip("abcde", s.sizes(5, 1, 4), strict=True))
    terms = ["".join(s.sample("abcde", s.randint(1, 3))) for _ in range(s.randint(1, 3))]
    letters = sorted(set("".join(terms)))
    result = "".join(s.sample(letters, s.randint(0, len(letters))))
    equation = ",".join(f"...{term}" for term in terms) + s.choice([f"->...{result}", ""])
    operands = [s.data((s.randint(1, 2), *(extents[c] for c in term))) for term in terms]
    s.add("Einsum", *operands, equation=equation)


@sweep(21)
def recurrent_layers(s, opset):
    op, gates = s.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction = s.choice(["forward", "reverse", "bidirectional"])
    count, options = 1 + (direction == "bidirectional"), {"direction": direction, "hidden_size": 3}
    operands = [s.data((3, 2, 4)), *(floats(count, 3 * gates, width) for width in (4, 3))]
    operands += [
        floats(count, 6 * gates),
        s.data(np.int32(s.sizes(2, 0, 3))),
        s.data((count, 2, 3)),
    ]
    if op == "LSTM":
        operands += [s.data((count, 2, 3)), floats(count, 9)]
        options["input_forget"] = s.randint(0, 1)
    elif op == "GRU":
        options |= {"linear_before_reset": s.randint(0, 1), "clip": 1.5}
    else:
        options |= {"activations": ["LeakyRelu"] * count, "activation_alpha": [0.3] * count}
    s.add(op, *operands, results=3 if op == "LSTM" else 2, **options)


@sweep(17)
def fused_ops_of_onnx_runtime(s, opset):
    x, y, vector = s.data((2, 3, 4)), s.data((2, 3, 4)), floats(4)
    mask = s.data(np.int32([[1, 1, 0], [1, 0, 0]]) if s.random() < 0.5 else np.int32([3, 2]))
    heads = {"num_heads": 2, "unidirectional": s.randint(0, 1)}
    ids, segments = (s.data(np.int32(s.sizes(6, 0, high)).reshape(2, 3)) for high in (4, 1))
    tables = floats(5, 4), floats(3, 4), floats(2, 4), vector, floats(4)
    image, clip = s.data((1, 2, 3, 3)), {"activation": "Clip", "activation_params": [0.0, 1.0]}
    choices = [
        ("Gelu", [x], {}),
        ("BiasGelu", [x, vector], {}),
        ("FastGelu", [x, vector], {}),
        ("QuickGelu", [x], {}),
        ("FusedMatMul", [x, y], {s.choice(["transA", "transB"]): 1, "alpha": 0.5}),
        ("FusedConv", [image, floats(2, 2, 2, 2)], s.choice([clip, {"activation": "Relu"}])),
        ("SkipLayerNormalization", [x, y, vector, floats(4), floats(4)], {"epsilon": 0.1}),
        ("SkipSimplifiedLayerNormalization", [x, y, vector], {"epsilon": 0.1}),
        ("EmbedLayerNormalization", [ids, segments, *tables], {"results": 2}),
        ("Attention", [x, floats(4, 12), floats(12), mask], heads),
        ("MultiHeadAttention", [x, y, y, floats(12), mask], heads),
    ]
    for _ in range(2):
        op, operands, options = choices[len(s.nodes) % len(choices)]
        s.add(f"com.microsoft.{op}", *operands, **options)


def check_sweep(name, seed, folder, variants):
    function, opset = SWEEPS[name]
    s = Sweep(seed)
    for _ in range(NODES_PER_MODEL):
        function(s, opset)
    path = save(make_model(s.nodes, s.inputs, s.weights, s.outputs, opset), folder)
    check_with_runtime(path, s.inputs, variants=variants)


@pytest.mark.parametrize("name", SWEEPS)
def test_sweep(name, tmp_path):
    check_sweep(name, 0, tmp_path, [AVX2])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("name", SWEEPS)
def test_more_seeds(name, seed, tmp_path):
    check_sweep(name, seed, tmp_path, VARIANTS)


def check_nodes(s, folder, opset=21, **options):
    path = save(make_model(s.nodes, s.inputs, s.weights, s.outputs, opset), folder)
    check_with_runtime(path, s.inputs, variants=[O0, AVX2], **options)


def test_unidirectional_attention_with_fewer_or_more_queries_than_keys(tmp_path):
    s = Sweep(0)
    for queries, keys in (1, 4), (2, 4), (3, 4), (4, 2):
        operands = [s.data((2, steps, 4)) for steps in (queries, keys, keys)]
        for mask in [], ["", s.data(np.int32([[0] + [1] * (keys - 1), [1] * (keys - 1) + [0]]))]:
            options = {"num_heads": 2, "unidirectional": 1, "mask_filter_value": -30.0}
            s.add("com.microsoft.MultiHeadAttention", *operands, *mask, **options)
    check_nodes(s, tmp_path)


@pytest.mark.parametrize("opset", [7, 13])
def test_clip_without_a_bound_clips_infinities(opset, tmp_path):
    s = Sweep(0)
    for dtype in [np.float32] if opset == 7 else [np.float16, np.float32, np.float64]:
        x, zero = s.data(np.array([np.inf, -np.inf, np.nan, 1, -1], dtype)), np.zeros((), dtype)
        s.add("Clip", x)
        for name, operands in ("min", [zero]), ("max", ["", zero]):
            s.add("Clip", x, **{name: 0.0}) if opset == 7 else s.add("Clip", x, *operands)
    check_nodes(s, tmp_path, opset, tolerance=0)


def test_a_sequence_of_no_steps_ends_on_zeros(tmp_path):
    s = Sweep(0)
    options = {"direction": "bidirectional", "hidden_size": 3}
    for op, gates, states in ("RNN", 1, 1), ("GRU", 3, 1), ("LSTM", 4, 2):
        weights = [floats(2, 3 * gates, 4), floats(2, 3 * gates, 3), ""]
        initial = [s.data((2, 2, 3)) for _ in range(states)]
        for lengths in [0, 2], [0, 0]:
            operands = s.data((2, 2, 4)), *weights, s.data(np.int32(lengths)), *initial
            s.add(op, *operands, results=1 + states, **options)
        if op == "RNN":  # ONNX Runtime's GRU aborts on an empty input.
            s.add(op, s.data((0, 2, 4)), *weights, "", *initial, results=2, **options)
    check_nodes(s, tmp_path)


def test_dropout_outside_training_passes_over_its_ratio(tmp_path):
    inputs = {"x": floats(2, 3)}
    check_with_runtime(
        save(one_op("Dropout", inputs, {"ratio": np.float32(0.3)}), tmp_path), inputs
    )
