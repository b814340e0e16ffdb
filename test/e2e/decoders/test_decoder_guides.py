"""The examples of docs/decoders.md and docs/state.md, with published weights."""

import os
import subprocess
import sys

import tcc
from guides import python_of
from harness import BUILD, ROOT

EXAMPLES = ROOT / "examples"


def run(*command, **options):
    environment = {
        "PYTHONPATH": str(ROOT / "python-scripts"),
        "LD_LIBRARY_PATH": str(BUILD / "lib"),
    }
    return subprocess.check_output(command, text=True, env=os.environ | environment, **options)


def test_the_guide_and_generation_from_c(tmp_path):
    assert "Paris" in run(sys.executable, "-c", python_of("decoders.md"), cwd=tmp_path)
    runtime = (f"-I{ROOT}/runtime/include", f"-L{BUILD}/lib", "-ltcc_runtime")
    run(
        "cc",
        "-std=c99",
        "-Wall",
        "-Werror",
        EXAMPLES / "generate.c",
        *runtime,
        "-o",
        tmp_path / "a",
    )
    printed = run(tmp_path / "a", tmp_path / "smol.so", "504", "3575", "282")
    assert [*map(int, printed.split())] == tcc.Generator(tmp_path / "smol.so").generate(
        [504, 3575, 282], 20
    )


def test_chat():
    turns = "What is the capital of France?\nAnd that of Italy?\n"
    answers = run(
        sys.executable, EXAMPLES / "chat.py", "HuggingFaceTB/SmolLM2-135M-Instruct", input=turns
    )
    assert "Rome" in answers.partition("Paris")[2]


def test_whisper(tmp_path):
    run(
        "espeak-ng",
        "-v",
        "en-us",
        "-s",
        "150",
        "-w",
        tmp_path / "a.wav",
        "We will walk to the station.",
    )
    assert "walk to the station" in run(
        sys.executable, EXAMPLES / "transcribe.py", "openai/whisper-tiny", tmp_path / "a.wav"
    )


def test_the_page_on_state(tmp_path):
    assert (
        run(sys.executable, "-c", python_of("state.md"), cwd=tmp_path)
        == "[3. 3.] [5. 5.] [1. 1.]\n"
    )
