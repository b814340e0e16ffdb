"""Models whose shapes or steps follow their data, against ONNX Runtime."""

import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import skimage.data
from PIL import Image

import tcc
from guides import python_of
from harness import BUILD, ROOT
from onnx_models import describe, runtime_session, save
from zoo.whole import MODELS

QUICK = {"piper", "graph-network", "log-mel"}


@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in MODELS]
)
def test_model(name, tmp_path):
    whole = MODELS[name](tmp_path)
    model, session = tcc.compile(whole.path), runtime_session(whole.path)
    names = [port.name for port in session.get_inputs()]
    for inputs in whole.calls.values():
        expected, actual = session.run(None, dict(zip(names, inputs, strict=True))), model(*inputs)
        assert whole.find_fault(inputs, actual if len(expected) > 1 else [actual], expected) is None


@pytest.mark.slow
def test_kokoro_before_and_after_its_phases(tmp_path):
    whole, phases = MODELS["kokoro"](tmp_path), "/decoder/decoder/generator/Where_1_output_0"
    file = onnx.load(whole.path)
    (spectrum,) = (node.output[0] for node in file.graph.node if node.op_type == "STFT")
    file.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, [spectrum, phases]))
    session = runtime_session(save(file, tmp_path))
    for node in file.graph.node:
        node.input[:] = ["phases" if name == phases else name for name in node.input]
    file.graph.input.append(describe("phases", [1, 11, "frames"]))
    path = save(file, tmp_path)

    model, optimized = (
        tcc.compile(path, extents={"frames": (1, 6001, 10**6)}),
        onnxruntime.InferenceSession(path),
    )

    for inputs in whole.calls.values():
        feeds = {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)}
        *expected, feeds["phases"] = session.run(None, feeds)
        *actual, own_phases = model(**feeds)
        # Its pitch adds up to angles of thousands, so ONNX Runtime's own rounding is the measure.
        for got, own, wanted in zip(actual, optimized.run(None, feeds), expected, strict=False):
            assert abs(got - wanted).max() < min(
                4 * abs(own - wanted).max(), abs(wanted).max() / 20
            )
        bins = (actual[-1] @ [1, 1j]).swapaxes(1, 2)
        assert abs(abs(bins) * np.exp(1j * own_phases) - bins).max() < 1e-5


def test_the_guide_and_boxes_from_c(tmp_path):
    paths = {"PYTHONPATH": str(ROOT / "python-scripts"), "LD_LIBRARY_PATH": str(BUILD / "lib")}

    def run(*command):
        return subprocess.check_output(command, text=True, cwd=tmp_path, env=os.environ | paths)

    run(sys.executable, "-c", python_of("data.md"))
    runtime = (f"-I{ROOT}/runtime/include", f"-L{BUILD}/lib", "-ltcc_runtime")
    run("cc", "-std=c99", "-Wall", "-Werror", ROOT / "examples/detect.c", *runtime, "-o", "detect")
    cat, person, cup = 17, 1, 47
    for label, image in {cat: "chelsea", person: "astronaut", cup: "coffee"}.items():
        Image.fromarray(getattr(skimage.data, image)()).save(tmp_path / "image.ppm")
        assert f"class {label}," in run("./detect", "./detr.so", "image.ppm")
