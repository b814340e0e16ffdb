"""Compiles models, by running the `tcc` command."""

import warnings
from pathlib import Path
from typing import Any

from tcc._capi import StrPath
from tcc._files import Library, TemporaryFolder
from tcc._options import command_line
from tcc._scratch import Scratch
from tcc._sources import model_files
from tcc.errors import CompileError
from tcc.model import Model, thread_option


def _run_compiler(models: list[str], output: StrPath, options: list[str], scratch: Scratch) -> str:
    status, text = scratch.run(["compile", f"--output={output}", *options, "--", *models])
    # The user knows a module, not the file that it was saved to.
    text = text.replace(f"{scratch.path}/", "")
    text, _, failure = text.partition("tcc: error: ")
    report = []
    for line in text.splitlines():
        if line.startswith("tcc: warning: "):
            warnings.warn(line.removeprefix("tcc: warning: "), stacklevel=4)
        else:
            report.append(line)
    if status:
        message = failure.partition("\nRun 'tcc compile --help'")[0].strip()
        raise CompileError(message or f"the compiler ended with status {status}\n{text}")
    return "\n".join(report)


def _build(
    source: Any, output: StrPath, example_inputs: Any, options: dict[str, Any], scratch: Scratch
) -> str:
    models, options = model_files(source, example_inputs, options, scratch.path)
    return _run_compiler(models, output, command_line(options, scratch.path), scratch)


def build(source: Any, output: StrPath, example_inputs: Any = None, **options: Any) -> str:
    """Like `compile`, but only writes `output`, which may be a .o or .a, or for another machine.

    Returns what the compiler printed, besides warnings.
    """
    with Scratch() as scratch:
        return _build(source, output, example_inputs, options, scratch)


def compile(
    source: Any,
    example_inputs: Any = None,
    *,
    output: StrPath | None = None,
    threads: int | None = None,
    seed: int = 0,
    max_iterations: int = 0,
    **options: Any,
) -> Model:
    """Compiles and loads a module, a function, an ExportedProgram, or the path of a model file.

    A module or function needs `example_inputs`: an array, a tuple of arguments, or a dict of
    keyword arguments. `dynamic_batch=True` makes their first extent a run-time batch, and
    `dynamic_shapes` opens any extents, as in torch.export. The other options are those of
    `tcc compile`, with underscores for dashes; `extents={"H": (32, 2048)}` is --extent. The library
    is temporary unless `output` names a .so. A dict of exported programs or paths gives a library
    with an entry point for each.
    """
    thread_option(threads)
    if output is not None and Path(output).suffix != ".so":
        raise CompileError(f"only a .so can be loaded, not {output}; tcc.build writes the others")
    folder = None
    with Scratch() as scratch:
        if output is not None:
            report = _build(source, output, example_inputs, options, scratch)
        else:
            (built := scratch.path / "tcc-library").mkdir(mode=0o700)
            report = _build(source, built / "model.so", example_inputs, options, scratch)
            folder = TemporaryFolder()
            output = built.replace(folder.path) / "model.so"
    model = Model(Library(output, folder), threads, seed, max_iterations)
    model.report = report
    return model
