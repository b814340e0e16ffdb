"""Races ONNX Runtime on a model whose shapes or steps follow its data."""

import functools
import statistics
import time
from argparse import Namespace
from collections.abc import Callable

import numpy as np

import tcc
from benchmark.artifacts import PeerError
from benchmark.races.turns import Job, Runner, folder_for, seconds_of, take_turns
from benchmark.report import cell, table
from tcc.dtypes import Array

SECONDS_PER_TURN = 0.3


def _load(path: str, threads: int) -> Callable[[list[Array]], list[Array]]:
    if path.endswith(".so"):
        model = tcc.load(path, threads)
        return lambda inputs: list(y) if isinstance(y := model(*inputs), tuple) else [y]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def jobs(path: str, threads: int, calls: dict[str, str]) -> dict[str, Job]:
    run = _load(path, threads)

    def median(inputs: list[Array]) -> float:
        times, end = [seconds_of(run, inputs)], time.perf_counter() + SECONDS_PER_TURN
        while time.perf_counter() + times[0] < end:
            times.append(seconds_of(run, inputs))
        return statistics.median(times)

    return {
        size: functools.partial(median, [*np.load(file).values()]) for size, file in calls.items()
    }


def race(name: str, arguments: Namespace) -> str:
    from zoo import whole

    folder = folder_for(name)
    model, files = whole.MODELS[name.removeprefix("whole/")](folder), {}
    tcc.build(theirs := str(model.path), ours := str(folder / "model.so"))
    own, peer = _load(ours, 1), _load(theirs, 1)
    for size, inputs in model.calls.items():
        if fault := model.find_fault(inputs, own(inputs), peer(inputs)):
            raise PeerError(f"wrong result for {size}: {fault}")
        files[size] = folder / f"{size}.npz"
        np.savez(files[size], *inputs)

    rows = []
    for threads in arguments.threads:
        runners: dict[str, Runner] = {path: (jobs, path, threads, files) for path in (ours, theirs)}
        times = take_turns(runners, arguments.rounds)
        for size in files:
            a, b = times[ours][size], times[theirs][size]
            rows.append([str(threads), size, cell(1e3 * a), cell(1e3 * b), cell(b / a)])
    return f"{name}, in milliseconds:\n\n" + table(
        ["threads", "input", "tcc", "ONNX Runtime", "ratio"], rows
    )
