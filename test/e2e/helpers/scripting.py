"""Saves TorchScript files: from modules, or from code written as PyTorch would print it."""

import textwrap
import warnings
import zipfile
from pathlib import Path

# The newest PyTorch keeps these only under private names.
from torch.jit._freeze import freeze, optimize_for_inference
from torch.jit._script import script
from torch.jit._trace import trace as _trace

from harness import O0, as_module, check_file, copy_of, reference, tensors_of

__all__ = ["freeze", "optimize_for_inference", "script"]

TYPE_NAMES = {"torch.int64": "i64", "torch.bool": "bool", "torch.float32": "f32"}


def trace(model, inputs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _trace(
            as_module(model).eval(), copy_of(tuple(inputs)), check_trace=False, strict=False
        )


def save(module, folder, name="model.pt"):
    path = Path(folder) / name
    module.save(str(path))
    return path


def shape_flags(inputs, batch=False):
    """One --input-shape for each tensor; with `batch`, the first extent varies at run time."""
    flags = []
    for tensor in tensors_of(inputs):
        extents = ["N", *tensor.shape[1:]] if batch else tensor.shape
        flags += ["--input-shape", f"{'x'.join(map(str, extents))}:{TYPE_NAMES[str(tensor.dtype)]}"]
    return flags


def check_scripted(model, inputs, folder, variants=(O0,), **options):
    """Scripts a module, and compares the compiled result with the module's own."""
    path = save(script(model.eval()), folder)
    expected = reference(model, inputs)
    check_file(path, inputs, expected, *shape_flags(inputs), variants=variants, **options)


def check_traced(model, inputs, folder, variants=(O0,), **options):
    path = save(trace(model, inputs), folder)
    check_file(path, inputs, reference(model, inputs), variants=variants, **options)


def write_archive(folder, body="return x", extra="", **entries):
    """An archive whose `forward(self, x)` has the given body. `extra` follows its class."""
    code = "class M(Module):\n  def forward(self: __torch__.M, x: Tensor) -> Tensor:\n"
    code += textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"
    records = {
        "version": "10\n",
        "data.pkl": b"\x80\x02c__torch__\nM\n)\x81}b.",
        "constants.pkl": b"\x80\x02).",
        "code/__torch__.py": code + textwrap.dedent(extra),
    }
    records |= {name.replace("_pkl", ".pkl"): content for name, content in entries.items()}
    path = Path(folder) / "written.pt"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in records.items():
            archive.writestr(f"written/{name}", content)
    return path
