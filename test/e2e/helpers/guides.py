"""Runs the examples in the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness import BUILD, ROOT


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language}"
    return blocks


def python_of(page):
    """The page's examples as one program."""
    return "\n".join(code_blocks(page, "python"))


def run_examples(page, folder, count=None, **variables):
    """Runs a page's Python and shell. Returns the Python's variables, and the shell's output."""
    blocks = re.findall(r"```(python|sh)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    path = [BUILD / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | variables | {"PATH": ":".join(map(str, path))}
    environment["PYTHONPATH"] = str(ROOT / "python-scripts")
    namespace, output = {}, ""
    for language, code in blocks[:count]:
        if language == "python":
            exec(code, namespace)
            continue
        for name in variables:
            code = re.sub(rf"^{name}=.*", "", code, flags=re.M)
        command = ["bash", "-euc", code]
        output += subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return namespace, output


def check_demo_classes(output):
    """Each of the demo's images is named after its class."""
    names = (ROOT / "examples/demo/classes.txt").read_text().split()
    assert sorted(output.splitlines()) == sorted(f"{name}.png: {name}" for name in names)
