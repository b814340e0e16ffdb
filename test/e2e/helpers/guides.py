"""Runs the examples in the docs."""

import re

from harness import ROOT


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language}"
    return blocks


def python_of(page):
    """The page's examples as one program."""
    return "\n".join(code_blocks(page, "python"))


def check_demo_classes(output):
    """Each of the demo's images is named after its class."""
    names = (ROOT / "examples/demo/classes.txt").read_text().split()
    assert sorted(output.splitlines()) == sorted(f"{name}.png: {name}" for name in names)
