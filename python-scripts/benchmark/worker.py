"""Runs one model on one runtime, in a process that holds nothing else: worker PEER PATH THREADS.

It reports its first result. Then, for each number of seconds on its input, it times calls for that
long. Every call takes and gives NumPy arrays in the model's own layout.
"""

import ctypes
import json
import os
import re
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[list[Array]], Array]


def load_tcc(path: Path, threads: int, expected: Array) -> Run:
    os.environ["TCC_NUM_THREADS"] = str(threads)
    library, instance = ctypes.CDLL(str(path)), ctypes.c_void_p()
    library.model_last_error.restype = ctypes.c_char_p
    if library.model_create(None, ctypes.byref(instance)):
        raise RuntimeError(library.model_last_error(None).decode())

    def run(inputs: list[Array]) -> Array:
        output = np.empty_like(expected)
        if library.model_run(
            instance, *(ctypes.c_void_p(a.ctypes.data) for a in [*inputs, output])
        ):
            raise RuntimeError(library.model_last_error(instance).decode())
        return output

    return run


def load_tcc_package(path: Path, threads: int, expected: Array) -> Run:
    """The package takes run-time extents from the arrays."""
    import tcc

    model = tcc.load(path, threads)
    return lambda inputs: model(*inputs)


def load_onnxruntime(path: Path, threads: int, expected: Array) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]


def load_openvino(path: Path, threads: int, expected: Array) -> Run:
    import openvino

    # It would otherwise pick bf16 where the CPU has that, and leave out sibling hardware threads.
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True)[0]


def _torch_run(module: Any) -> Run:
    import torch

    def run(inputs: list[Array]) -> Array:
        with torch.inference_mode():
            return module(*map(torch.from_numpy, inputs)).numpy()

    return run


def load_pytorch(path: Path, threads: int, expected: Array) -> Run:
    import torch

    torch.set_num_threads(threads)
    return _torch_run(torch.export.load(path).module())


def load_aotinductor(path: Path, threads: int, expected: Array) -> Run:
    import torch._inductor

    torch.set_num_threads(threads)
    return _torch_run(torch._inductor.aoti_load_package(str(path)))


def load_iree(path: Path, threads: int, expected: Array) -> Run:
    import iree.runtime

    iree.runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    driver = "local-task" if threads > 1 else "local-sync"
    function = iree.runtime.load_vm_flatbuffer_file(str(path), driver=driver).main_graph
    return lambda inputs: function(*inputs).to_host()


# Each with the module that is imported before the clock starts.
LOADERS = {
    "tcc": (load_tcc, "ctypes"),
    "baseline": (load_tcc, "ctypes"),
    "dynamic": (load_tcc_package, "tcc"),
    "static": (load_tcc_package, "tcc"),
    "onnxruntime": (load_onnxruntime, "onnxruntime"),
    "openvino": (load_openvino, "openvino"),
    "pytorch": (load_pytorch, "torch"),
    "aotinductor": (load_aotinductor, "torch._inductor"),
    "iree": (load_iree, "iree.runtime"),
}


def time_calls(run: Run, inputs: list[Array], seconds: float) -> list[float]:
    # The first call brings back the caches and threads that the other runtimes displaced.
    run(inputs)
    times = [time.perf_counter()]
    while times[-1] - times[0] < seconds:
        run(inputs)
        times.append(time.perf_counter())
    return np.diff(times).tolist()


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main(peer: str, path: Path, threads: int) -> None:
    # Whatever a runtime prints must not mix with the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    inputs = list(np.load(path.with_name("inputs.npz")).values())
    expected = np.load(path.with_name("expected.npz"))["arr_0"]
    load, module = LOADERS[peer]
    # OpenVINO reports its use over the network unless it cannot import this.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import_module(module)

    start = time.perf_counter()
    run = load(path, threads, expected)
    output = run(inputs)
    seconds = time.perf_counter() - start
    error = np.abs(output.reshape(expected.shape) - expected).max() / np.abs(expected).max()
    print(json.dumps([seconds, float(error)]), file=replies, flush=True)
    for line in sys.stdin:
        times = time_calls(run, inputs, float(line))
        print(json.dumps([times, peak_bytes()]), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
