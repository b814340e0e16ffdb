"""Takes a program through an exporter and tcc, and shrinks it if the result is wrong."""

import random
import re
import warnings
from dataclasses import dataclass, replace

import onnx
import pytest
import torch
from torch.export import Dim
from torch.fx.experimental.symbolic_shapes import is_concrete_int

import scripting
from generated.draft import generate
from generated.judge import Judge
from generated.program import ProgramModule
from harness import AVX2, AVX512, O0, compile_library, copy_of, export, tcc
from library import RunError
from onnx_models import export_onnx, runtime_session, to_torch

# How often each is drawn. The slower an exporter, the rarer.
FORMS = {
    "pt2": 8,
    "decomposed": 1,
    ".mlir": 1,
    ".mlirbc": 1,
    "traced": 16,
    "onnx": 1,
    "traced onnx": 10,
}
OPEN_FORMS = {"pt2": 8, "decomposed": 1, ".mlir": 1, ".mlirbc": 1, "traced onnx": 12}
TARGETS = [AVX2.flags, AVX2.flags, AVX512.flags, O0.flags, (), ("--cpu", "x86-64-v2")]
LIBERTIES = [(), (), (), ("--exact",), ("--no-winograd",)]

# What PyTorch's two ONNX exporters refuse, or write wrongly.
_NOT_TRACED = r"torch\.(cond|while_loop)"
_NOT_IN_ONNX = (
    _NOT_TRACED
    + r"|cum(max|min|prod)|stable=|hypot|attention\((?!.*causal)|fft|search|median|index_add"
)
UNEXPORTABLE = {
    "onnx": _NOT_IN_ONNX,
    "traced onnx": _NOT_IN_ONNX + r"|trunc|expm1|logaddexp|rms_norm|adaptive|repeat_interleave|_\(",
}

# Refusals that the docs state. Only ONNX lets a broadcast extent be 1 on some calls.
STATED_LIMITS = re.compile(
    r"a view of a complex tensor as pairs cannot be changed in place"
    r"|since layer '/(Add|Sub|Mul|Div|Where|Expand)(_\d+)?' needs .* == "
)


class NotExportable(Exception):
    pass


@dataclass(frozen=True)
class Route:
    """A way from a program to a library."""

    form: str
    flags: tuple[str, ...]
    is_open: bool = False

    @staticmethod
    def draw(seed, is_open=False):
        dice = random.Random(f"route {seed}")
        forms = OPEN_FORMS if is_open else FORMS
        (form,) = dice.choices(list(forms), forms.values())
        return Route(form, dice.choice(TARGETS) + dice.choice(LIBERTIES), is_open)

    def draw_program(self, seed):
        avoided = _NOT_TRACED if self.form == "traced" else UNEXPORTABLE.get(self.form)
        # ONNX Runtime, which vouches for the file, lacks many ops in other types.
        real = torch.float32 if "onnx" in self.form else None
        return generate(seed, real, avoided, self.is_open)


def _save_onnx(program, module, inputs, form, folder):
    axes = {
        name: {dim: f"size{x.shape[dim]}" for dim in program.open_dims(name)}
        for name, x in program.inputs.items()
    }
    options = {"dynamic_axes": axes} if program.resizings else {}
    path = export_onnx(
        module, inputs, folder / "model.onnx", form == "onnx", input_names=[*axes], **options
    )
    session = runtime_session(path)

    def run(call):
        feeds = {port.name: call.inputs[port.name].numpy() for port in session.get_inputs()}
        return [to_torch(y) for y in session.run(None, feeds)]

    return path, run


def _save(program, form, folder):
    """The file, and a function that gives what its own runtime makes of it, if that may differ."""
    module, inputs = ProgramModule(program), copy_of(tuple(program.inputs.values()))
    if form == "traced":
        return scripting.save(scripting.trace(module, inputs), folder), None
    if form in UNEXPORTABLE:
        return _save_onnx(program, module, inputs, form, folder)
    path = folder / "model.pt2"
    if not program.resizings:
        return export(module, inputs, path, decompose=form == "decomposed"), None
    dims = [dict.fromkeys(program.open_dims(name), Dim.AUTO) for name in program.inputs]
    exported = torch.export.export(module, inputs, dynamic_shapes=(tuple(dims),))
    exported = exported.run_decompositions() if form == "decomposed" else exported
    torch.export.save(exported, path)
    guarded = exported.module()
    ports = exported.graph.find_nodes(op="placeholder")[-len(inputs) :]

    def run(call):
        # PyTorch lets an extent that the export has fixed be 1, but tcc does not.
        for port, x in zip(ports, call.inputs.values(), strict=True):
            pairs = zip(port.meta["val"].shape, x.shape, strict=True)
            assert all(own == given for own, given in pairs if is_concrete_int(own))
        return list(guarded(*copy_of(tuple(call.inputs.values()))))

    return path, run


def _meets_non_finite(program):
    values = program.start(program.real)
    for line in program.lines:
        if "conv2d" in line.expression and not values[line.operands[0]].isfinite().all():
            return True
        values[line.name] = line.run(values, program.real)
    return False


def _types_of(tensors):
    return [(y.dtype, tuple(y.shape)) for y in tensors]


def find_fault(program, route, folder):
    """Says what is wrong with tcc's results, or returns None."""
    calls = [program, *map(program.resized, program.resizings)]
    # That Winograd's algorithm spreads a NaN is a liberty which the docs state.
    flags = route.flags + ("--no-winograd",) * any(map(_meets_non_finite, calls))
    flags = tuple(dict.fromkeys(flags))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            path, run_peer = _save(program, route.form, folder)
            peer = run_peer and run_peer(program)
    except Exception as error:
        raise NotExportable(f"{route.form}: {error}") from error
    if peer and _types_of(peer) != _types_of(
        program.run(program.start(program.real), program.real)
    ):
        raise NotExportable("the file has other outputs than the program")

    try:
        if route.form.startswith("."):
            tcc("compile", path, "-o", path := path.with_suffix(route.form))
        library = compile_library(path, *flags)
    except AssertionError as error:
        return str(error)
    for call in calls:
        try:
            peer = run_peer and run_peer(call)
        # The file's own runtime refuses these extents, in whichever way it has.
        except Exception:
            continue
        if fault := _find_fault_in_call(call, library, flags, route.form in UNEXPORTABLE and peer):
            return f"for {[tuple(x.shape) for x in call.inputs.values()]}: {fault}"
        if route.form == ".onnx" and (fault := _find_fault_in_written_file(call, path)):
            return f"in ONNX Runtime, for {[tuple(x.shape) for x in call.inputs.values()]}: {fault}"
    return None


def _meets_nan(program):
    values = program.start(program.real)
    for line in program.lines:
        values[line.name] = line.run(values, program.real)
    return any(x.isnan().any() for x in values.values())


def _find_fault_in_written_file(program, path):
    try:
        onnx.checker.check_model(path, full_check=True)
        session = runtime_session(path)
        feeds = zip(session.get_inputs(), program.inputs.values(), strict=True)
        outputs = session.run(None, {port.name: x.numpy() for port, x in feeds})
    except Exception as error:
        return str(error)
    # ONNX leaves it to a runtime what pools, maxima and sorting make of a NaN.
    if _meets_nan(program):
        return None
    return _find_fault_in_call(program, lambda *_: list(map(to_torch, outputs)), (), None)


def _find_fault_in_call(program, library, flags, peer):
    judge = Judge(program, not {"--no-winograd", "--exact", "-O0"} & set(flags))
    if peer and _types_of(peer) != _types_of(judge.native):
        return None
    try:
        names = [port.name.decode() for port in library.inputs] if peer else program.inputs
        outputs = library(*(program.inputs[name] for name in names))
    except (AssertionError, RunError) as error:
        return str(error)
    if _types_of(outputs) != _types_of(judge.native):
        return f"the outputs are {_types_of(outputs)}, not {_types_of(judge.native)}"

    wrong = judge.wrong_elements(outputs)
    # ONNX's ops differ from PyTorch's on special values, and its exporter loses changes in place.
    if peer and any(m.any() for m in wrong) and any(m.any() for m in judge.wrong_elements(peer)):
        raise NotExportable("the ONNX file computes something else than the program")
    for name, mask, got, wanted in zip(
        program.outputs, wrong, outputs, judge.reference, strict=True
    ):
        if mask.any():
            return (
                f"{name} has {mask.sum()} of {mask.numel()} wrong, first at "
                f"{mask.nonzero()[0].tolist()}: {got[mask][0].item()} for {wanted[mask][0].item()}"
            )
    return None


def _smaller_programs(program):
    if len(program.outputs) > 1:
        yield from (replace(program, outputs=(name,)) for name in program.outputs)
    values, results = program.start(program.real), []
    for line in program.lines:
        values[line.name] = line.run(values, program.real)
        results.append(values[line.name].clone(memory_format=torch.contiguous_format))
    for index, line in reversed(list(enumerate(program.lines))):
        others = program.lines[:index] + program.lines[index + 1 :]
        if line.name not in program.outputs:
            inputs = program.inputs | {line.name: results[index]}
            yield replace(program, lines=others, inputs=inputs)
        elif earlier := tuple(name for name in line.operands if name[0] == "v"):
            yield replace(program, lines=others, outputs=earlier)


def shrink(program, route, folder):
    """Drops outputs, and turns lines into inputs, for as long as a fault remains."""

    def is_faulty(candidate):
        try:
            return find_fault(candidate, route, folder) is not None
        except (NotExportable, NameError, RuntimeError, IndexError, ValueError):
            return False

    while True:
        candidates = (p.without_unused_tensors() for p in _smaller_programs(program))
        smaller = next(filter(is_faulty, candidates), None)
        if smaller is None:
            return program
        program = smaller


def check_program(seed, route, folder):
    """The body of a test, which fails with the smallest program that shows the fault."""
    program = route.draw_program(seed)
    try:
        fault = find_fault(program, route, folder)
    except NotExportable as error:
        pytest.skip(str(error).splitlines()[0][:100])
    if fault and (limit := STATED_LIMITS.search(fault)):
        pytest.skip(f"a stated limit: {limit[0]}")
    if fault:
        small = shrink(program, route, folder)
        pytest.fail(f"{route}\n{small}\n{find_fault(small, route, folder)}", pytrace=False)
