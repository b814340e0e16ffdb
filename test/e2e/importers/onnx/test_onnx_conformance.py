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

# The inputs of each op that must be known while compiling.
KNOWN_INPUTS = {
    **{name: [1] for name in ["AffineGrid", "SequenceAt", "SequenceErase", "SplitToSequence"]},
    **{name: [2] for name in ["MaxUnpool", "SequenceInsert"]},
    "Col2Im": [1, 2],
}


def known_inputs(node):
    options = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    needs_all = options.get("antialias") or b"tf_crop_and_resize" in options.values()
    return (
        [1, 2, 3] if node.op_type == "Resize" and needs_all else KNOWN_INPUTS.get(node.op_type, [])
    )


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
    return None


def is_random(case):
    """Its expected numbers are NumPy's draws. test_random_ops.py checks the distributions."""
    ops = {node.op_type for node in all_nodes(case.model.graph)}
    is_training = (
        ops == {"Dropout"} and len(inputs := case.data_sets[0][0]) == 3 and all(inputs[1:])
    )
    return is_training or bool(ops & {"Bernoulli", "RandomUniformLike"})


def inputs_to_fix(case):
    """The inputs of the graph that an op's known inputs are computed from."""
    if re.match(r"test_affine_grid.*_expanded", case.name):
        return {"size"}
    nodes = list(all_nodes(case.model.graph))
    sources = defaultdict(list)
    for node in nodes:
        values_read = {"Shape": 0, "Size": 0, "SequenceLength": 0, "CastLike": 1}.get(node.op_type)
        results = [port.name for attribute in node.attribute for port in attribute.g.output]
        for name in filter(None, node.output):
            sources[name] += [*node.input[:values_read], *results]
    pending = [node.input[i] for node in nodes for i in known_inputs(node) if i < len(node.input)]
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
    if refusal:
        assert re.search(
            refusal[1], tcc_error("compile", save(case.model, folder), "-o", folder / "model.so")
        )
        return
    model, inputs = (
        prepare(case)
        if inputs_to_fix(case)
        else (case.model, map(to_torch, inputs_of(case).values()))
    )
    path = save(model, folder)
    if case.name == DISPUTED:
        check_with_runtime(path, inputs_of(case), variants=[variant])
        return
    outputs = compile_library(path, *variant.flags)(*inputs)
    if is_random(case):
        expected = map(to_torch, case.data_sets[0][1])
        assert [(y.dtype, y.shape) for y in outputs] == [(y.dtype, y.shape) for y in expected]
    else:
        check_outputs(outputs, case)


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
    if is_random(case):
        return "Random, with the right types and shapes"
    return "Pass with constant inputs" if inputs_to_fix(case) else "Pass as they are"


def test_the_manual_gives_the_counts():
    manual = (ROOT / "docs" / "onnx.md").read_text()
    counts = Counter((outcome(case), case.kind) for case in CASES.values())
    rows = [
        f"| {label} | {counts[label, 'node']} | {counts[label, 'simple']} |"
        for label in sorted({label for label, _ in counts})
    ]
    assert all(row in manual for row in rows), "\n".join(rows)
