"""Takes a program through an exporter and tcc, and shrinks it if the result is wrong."""

import random
import warnings
from dataclasses import dataclass, replace

import torch

import scripting
from generated.draft import generate
from generated.judge import Judge
from generated.program import ProgramModule
from harness import AVX2, AVX512, O0, compile_library, copy_of, export, tcc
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
TARGETS = [AVX2.flags, AVX2.flags, AVX512.flags, O0.flags, (), ("--cpu", "x86-64-v2")]
LIBERTIES = [(), (), (), ("--exact",), ("--no-winograd",)]

# What PyTorch's two ONNX exporters refuse, or write wrongly.
_NOT_IN_ONNX = r"cum(max|min|prod)|stable=|hypot|attention\((?!.*causal)"
UNEXPORTABLE = {
    "onnx": _NOT_IN_ONNX,
    "traced onnx": _NOT_IN_ONNX + r"|trunc|expm1|logaddexp|rms_norm|adaptive|_\(",
}


class NotExportable(Exception):
    pass


@dataclass(frozen=True)
class Route:
    """A way from a program to a library."""

    form: str
    flags: tuple[str, ...]

    @staticmethod
    def draw(seed):
        dice = random.Random(f"route {seed}")
        (form,) = dice.choices(list(FORMS), FORMS.values())
        return Route(form, dice.choice(TARGETS) + dice.choice(LIBERTIES))

    def draw_program(self, seed):
        if self.form not in UNEXPORTABLE:
            return generate(seed)
        # ONNX Runtime, which vouches for the file, lacks many ops in other types.
        return generate(seed, torch.float32, UNEXPORTABLE[self.form])


def _save(program, form, folder):
    """The file, and for ONNX what ONNX Runtime makes of it."""
    module, inputs = ProgramModule(program), copy_of(tuple(program.inputs.values()))
    if form == "traced":
        return scripting.save(scripting.trace(module, inputs), folder), None
    if "onnx" not in form:
        return export(module, inputs, folder / "model.pt2", decompose=form == "decomposed"), None
    path = export_onnx(
        module, inputs, folder / "model.onnx", form == "onnx", input_names=[*program.inputs]
    )
    session = runtime_session(path)
    feeds = {port.name: program.inputs[port.name].numpy() for port in session.get_inputs()}
    return path, [to_torch(y) for y in session.run(None, feeds)]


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
    # That Winograd's algorithm spreads a NaN is a liberty which the docs state.
    flags = route.flags + ("--no-winograd",) * _meets_non_finite(program)
    flags = tuple(dict.fromkeys(flags))
    judge = Judge(program, not {"--no-winograd", "--exact", "-O0"} & set(flags))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            path, peer = _save(program, route.form, folder)
    except Exception as error:
        raise NotExportable(f"{route.form}: {error}") from error
    if peer and _types_of(peer) != _types_of(judge.native):
        raise NotExportable("the ONNX file has other outputs than the program")

    try:
        if route.form.startswith("."):
            tcc("compile", path, "-o", path := path.with_suffix(route.form))
        library = compile_library(path, *flags)
        names = [port.name.decode() for port in library.inputs] if peer else program.inputs
        outputs = library(*(program.inputs[name] for name in names))
    except AssertionError as error:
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
        except (NotExportable, NameError):
            return False

    while True:
        candidates = (p.without_unused_tensors() for p in _smaller_programs(program))
        smaller = next(filter(is_faulty, candidates), None)
        if smaller is None:
            return program
        program = smaller
