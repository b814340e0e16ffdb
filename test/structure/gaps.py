"""Fails unless each pass has a lit file that runs it alone, and each op is printed and refused."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def passes():
    """Each pass's name and options, with the file that must test it."""
    for definitions in ROOT.glob("compiler/*/Passes.td"):
        for text in definitions.read_text().split("\ndef ")[1:]:
            name = re.search(r'Pass<"tcc-([\w-]+)"', text)[1]
            test = ROOT / "test" / "compiler" / definitions.parent.name / f"{name}.mlir"
            yield f"tcc-{name}", re.findall(r'Option<"\w+", "([\w-]+)"', text), test


def gaps_in_passes():
    for name, options, test in passes():
        text = test.read_text() if test.exists() else ""
        if set(re.findall(r"--(tcc-[\w-]+)", text)) != {name}:
            yield f"{test.relative_to(ROOT)} must run {name}, and no other pass"
        yield from (f"{name} is never run with {o}" for o in options if f"{name}={o}" not in text)


def gaps_in_ops():
    def read(name):
        return "".join(path.read_text() for path in ROOT.glob(f"test/dialect/*/{name}.mlir"))

    printed = set(re.findall(r"CHECK(?:-NEXT)?: tcc\.(\w+)", read("roundtrip")))
    refused = set(re.findall(r'expected-error @below.*\n[^\n"]*?"?tcc\.(\w+)', read("errors")))
    for definitions in ROOT.glob("dialect/*Ops.td"):
        for op in re.findall(r'^def \w+Op : \w+<"(\w+)"', definitions.read_text(), re.MULTILINE):
            if op not in printed:
                yield f"tcc.{op} is in no roundtrip.mlir"
            if op not in refused:
                yield f"tcc.{op} is in no errors.mlir"


if __name__ == "__main__":
    assert any(passes())
    sys.exit("\n".join([*gaps_in_passes(), *gaps_in_ops()]) or None)
