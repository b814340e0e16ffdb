"""Fails unless the example in docs/architecture.md shows what the passes really make.

Its first block of MLIR is the model. Each later one starts with a comment that names the passes
since the block before, and shows pieces of their output in order, with `...` for what it omits.
"""

import re
import subprocess
import sys

from gaps import ROOT


def without_spaces(text):
    return "".join(text.split())


def missing_pieces(model, blocks):
    passes = []
    for block in blocks:
        comment, _, shown = block.partition("\n")
        passes += re.findall(r"--\S+", comment)
        command = ["tcc-opt", "--mlir-print-local-scope", *passes]
        made = subprocess.run(command, input=model, stdout=subprocess.PIPE, text=True, check=True)
        rest = without_spaces(made.stdout)
        for piece in shown.split("..."):
            _, found, after = rest.partition(without_spaces(piece) or rest[:1])
            if not found:
                yield f"after {passes[-1]}, this is not in the IR:\n{piece}\n{made.stdout}"
                break
            rest = after if piece.strip() else rest


if __name__ == "__main__":
    page = (ROOT / "docs" / "architecture.md").read_text()
    first, *later = re.findall(r"```mlir\n(.*?)```", page, re.DOTALL)
    assert len(later) > 3
    sys.exit("\n".join(missing_pieces(first, later)) or None)
