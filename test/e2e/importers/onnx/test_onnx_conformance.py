"""The conformance cases of the onnx package: each gives its expected numbers or a clear refusal."""

import random
import re
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

from harness import AVX2, ROOT, VARIANTS, compile_library, tcc_error
from onnx_models import check_with_runtime, describe, save, to_torch

SAMPLE_SIZE = 60

# Its expected mean counts what ceil_mode adds as padding, which PyTorch and ONNX Runtime do not.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"

TYPES = {
    getattr(TensorProto, name)
    for name in [
        "BOOL",
        "UINT8",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "FLOAT16",
        "BFLOAT16",
        "FLOAT",
        "DOUBLE",
    ]
}

REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]

# The inputs of each op that decide a shape or a branch, and so must be known while compiling.
KNOWN_INPUTS = {
    **{f"Reduce{name}": [1] for name in REDUCTIONS},
    **{name: [0] for name in ["BlackmanWindow", "HammingWindow", "HannWindow"]},
    **{name: [0] for name in ["ConstantOfShape", "NonZero"]},
    **{name: [1] for name in ["AffineGrid", "CenterCropPad", "Compress", "CumProd", "CumSum"]},
    **{name: [1] for name in ["Expand", "OneHot", "Reshape", "Split", "SplitToSequence"]},
    **{name: [1] for name in ["Squeeze", "Tile", "TopK", "Trilu", "Unsqueeze", "Upsample"]},
    **{name: [1] for name in ["SequenceAt", "SequenceErase"]},
    **{name: [1, 2] for name in ["Col2Im", "DFT", "Dropout"]},
    **{name: [1, 3] for name in ["Pad", "STFT"]},
    **{name: [2] for name in ["MaxUnpool", "SequenceInsert"]},
    "Loop": [0, 1],
    "Range": [0, 1, 2],
    "Resize": [1, 2, 3],
    "Slice": [1, 2, 3, 4],
}


def documented_ops():
    manual = (ROOT / "docs" / "ops.md").read_text()
    section = manual.partition("\n## ONNX")[2].partition("\n## ")[0]
    return set(re.findall(r"[\w.]+", section))


def load_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The package draws its cases from NumPy's global generator.
        np.random.seed(0)
        cases = list(load_model_tests(kind="node"))
    for case in load_model_tests(kind="simple"):
        folder = Path(case.model_dir)
        case.model = onnx.load(folder / "model.onnx")
        case.data_sets = [
            [
                [onnx.load_tensor(path) for path in sorted(data.glob(f"{role}_*.pb"))]
                for role in ("input", "output")
            ]
            for data in folder.glob("test_data_set_*")
        ]
        cases.append(case)
    return {f"{case.kind}-{case.name.removeprefix('test_')}": case for case in cases}


CASES = dict(sorted(load_cases().items()))
OPS = documented_ops()


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.array(value)


def inputs_of(case):
    weights = {tensor.name for tensor in case.model.graph.initializer}
    names = [port.name for port in case.model.graph.input if port.name not in weights]
    return dict(zip(names, map(to_array, case.data_sets[0][0]), strict=True))


def reason_to_refuse(case):
    """Why the case cannot compile, and a pattern for the message; or None if it must pass."""
    graph = case.model.graph
    nodes, ports = list(all_nodes(graph)), [*graph.input, *graph.output]
    opset = max((o.version for o in case.model.opset_import if not o.domain), default=7)
    for node in nodes:
        name = f"{node.domain}.{node.op_type}".lstrip(".")
        if name not in OPS or (name == "Scan" and opset < 9):
            return "an unlisted op", re.escape(name)
    if not all(port.type.HasField("tensor_type") for port in ports):
        return "an input or output that is no tensor", "only tensors"
    types = {port.type.tensor_type.elem_type for port in ports}
    types |= {a.i for node in nodes for a in node.attribute if a.name == "to"}
    if not types <= TYPES:
        return "an element type", r"element type \w+ is not supported"
    if nodes[0].op_type == "Dropout" and len(nodes[0].input) == 3:
        _, ratio, training = case.data_sets[0][0]
        if training and ratio:
            return "random dropout", "random in training mode"
    return None


def inputs_to_fix(case):
    """The inputs of the graph that an op's known inputs are computed from."""
    nodes = list(all_nodes(case.model.graph))
    sources = defaultdict(list)
    for node in nodes:
        values_read = {"Shape": 0, "Size": 0, "SequenceLength": 0, "CastLike": 1}.get(node.op_type)
        results = [port.name for attribute in node.attribute for port in attribute.g.output]
        for name in filter(None, node.output):
            sources[name] += [*node.input[:values_read], *results]
    pending = [
        node.input[i]
        for node in nodes
        for i in KNOWN_INPUTS.get(node.op_type, [])
        if i < len(node.input)
    ]
    needed = set()
    while pending:
        needed.add(name := pending.pop())
        pending += sources.pop(name, [])
    return needed & set(inputs_of(case))


def check_outputs(actual, case):
    for got, wanted in zip(actual, map(to_torch, case.data_sets[0][1]), strict=True):
        rtol, atol = case.rtol, case.atol
        if wanted.is_floating_point():
            # A sum that cancels is only as exact as its terms, whose order is ours to choose.
            finite = wanted[wanted.isfinite()].abs()
            scale = min(finite.max().item(), 1e4) if finite.numel() else 0
            atol = max(atol, 2 * torch.finfo(wanted.dtype).eps * scale)
        else:
            rtol = atol = 0
        torch.testing.assert_close(got, wanted, rtol=rtol, atol=atol, equal_nan=True)


def prepare(case):
    """The model with its known inputs as initializers and no open extent, and the other inputs."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    fixed, values = inputs_to_fix(case), inputs_of(case)
    del model.graph.input[:]
    model.graph.input.extend(describe(name, value) for name, value in values.items())
    model.graph.initializer.extend(numpy_helper.from_array(values[name], name) for name in fixed)
    return model, [to_torch(value) for name, value in values.items() if name not in fixed]


def check_case(case, variant, folder):
    refusal = reason_to_refuse(case)
    if refusal and refusal[0] != "random dropout":
        path = save(case.model, folder)
    else:
        model, inputs = prepare(case)
        path = save(model, folder)
    if refusal:
        assert re.search(refusal[1], tcc_error("compile", path, "-o", folder / "model.so"))
    elif case.name == DISPUTED:
        check_with_runtime(path, inputs_of(case), variants=[variant])
    else:
        check_outputs(compile_library(path, *variant.flags)(*inputs), case)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_every_case(name, tmp_path):
    check_case(CASES[name], AVX2, tmp_path)


def draw_sample():
    """Cases of different ops, in each variant by turns."""
    names = list(CASES)
    random.Random(0).shuffle(names)
    by_op = {CASES[name].model.graph.node[-1].op_type: name for name in names}
    chosen = list(by_op.values())[:SAMPLE_SIZE]
    return [(name, VARIANTS[i % len(VARIANTS)]) for i, name in enumerate(chosen)]


@pytest.mark.parametrize(("name", "how"), draw_sample(), ids=lambda v: getattr(v, "name", v))
def test_sampled_case(name, how, tmp_path):
    check_case(CASES[name], how, tmp_path)


def outcome(case):
    if case.name == DISPUTED:
        return "Match ONNX Runtime instead"
    if refusal := reason_to_refuse(case):
        return f"Refused for {refusal[0]}"
    return "Pass with constant inputs" if inputs_to_fix(case) else "Pass as they are"


def test_the_manual_gives_the_counts():
    manual = (ROOT / "docs" / "onnx.md").read_text()
    counts = Counter((outcome(case), case.kind) for case in CASES.values())
    rows = [
        f"| {label} | {counts[label, 'node']} | {counts[label, 'simple']} |"
        for label in sorted({label for label, _ in counts})
    ]
    assert all(row in manual for row in rows), "\n".join(rows)
