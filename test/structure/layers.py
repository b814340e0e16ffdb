"""Fails if a file includes a header of a layer that is not below its own."""

import re
import sys

from gaps import ROOT

# From the bottom up. Folders on one line know nothing of each other.
LAYERS = [
    "runtime/include",
    "runtime/support runtime/core",
    "runtime/storage runtime/image runtime/labels",
    "runtime/io runtime/model",
    "runtime/module runtime/timing runtime/generate",
    "runtime/training",
    "runtime/datasets",
    "extents",
    "dialect compiler/signature compiler/target",
    "compiler/evaluate compiler/lowering compiler/backend",
    "compiler/import compiler/transforms compiler/translate",
    "compiler/frontend compiler/precision compiler/codegen compiler/export",
    "compiler/calibration compiler/tuning",
    "compiler/driver",
    "tools/tcc tools/tcc-opt tools/tcc-op-reference python-scripts/extension",
    "python-scripts/benchmark",
]
HEIGHTS = {folder: height for height, line in enumerate(LAYERS) for folder in line.split()}
SOURCES = ["runtime", "extents", "dialect", "compiler", "tools", "python-scripts"]


def layer_of(path):
    return next((folder for folder in HEIGHTS if path.startswith(folder + "/")), None)


def faults_in(path, text):
    own = layer_of(path)
    if own is None:
        yield f"{path} is in no layer"
        return
    for header in re.findall(r'^(?:#include|include) "([^"]+)"', text, re.MULTILINE):
        other = layer_of(header)
        if other not in (None, own) and HEIGHTS[other] >= HEIGHTS[own]:
            yield f"{path} includes {header}, which is not below it"
        if own.startswith("runtime/") and header.startswith(("llvm/", "mlir/")):
            yield f"{path} includes {header}, but the runtime may not know LLVM"


def faults():
    for folder in SOURCES:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".c", ".cpp", ".h", ".hpp", ".td"):
                yield from faults_in(str(path.relative_to(ROOT)), path.read_text())


if __name__ == "__main__":
    assert any(faults_in("compiler/import/Import.h", '#include "compiler/driver/Driver.h"'))
    sys.exit("\n".join(faults()) or None)
