"""Races ONNX Runtime on a published file of int8 weights, with tcc's own from the f32 file."""

import functools
import statistics
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

import tcc
from benchmark.races.turns import Job, Runner, folder_for, seconds_of, take_turns
from benchmark.report import cell, table
from benchmark.worker import load_onnxruntime
from tcc.dtypes import Array

LENGTHS = (8, 16, 32, 64, 128)
CALLS = 20

Run = Callable[[list[Array]], Array]


def _load(path: str, threads: int) -> Run:
    if path.endswith(".onnx"):
        return load_onnxruntime(Path(path), threads, np.empty(0))
    model = tcc.load(path, threads)
    return lambda inputs: model(*inputs)


def _inputs(text: list[int]) -> list[Array]:
    ids = np.array([text])
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def jobs(path: str, threads: int, text: list[int]) -> dict[str, Job]:
    run = _load(path, threads)

    def median(inputs: list[Array]) -> float:
        return statistics.median(seconds_of(run, inputs) for _ in range(CALLS))

    return {str(n): functools.partial(median, _inputs(text[:n])) for n in LENGTHS}


def _error(path: str, exact: Run, texts: list[list[int]]) -> float:
    """The mean length of the error in a text's vectors, over the length of those."""
    run = _load(path, 1)
    pairs = ((run(inputs), exact(inputs)) for inputs in map(_inputs, texts))
    return statistics.mean(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in pairs)


def race(name: str, arguments: Namespace) -> str:
    import transformers
    from huggingface_hub import hf_hub_download

    exact, theirs = (
        hf_hub_download(name, f"onnx/{file}.onnx") for file in ("model", "model_quantized")
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    paragraphs = [text for text in topics["types"].split("\n\n") if len(text) > 200]
    texts = tokenizer(paragraphs[:50], truncation=True, max_length=LENGTHS[-1])["input_ids"]
    rows, errors = [], []
    for kind in arguments.weight_types or ("int8",):
        tcc.build(exact, ours := str(folder_for(name) / f"{kind}.so"), weight_type=kind)
        own, peer = (_error(path, _load(exact, 1), texts) for path in (ours, theirs))
        errors.append(
            f"The relative error from f32 is {own:.3f} in {kind}, and {peer:.3f} in ONNX Runtime.\n"
        )
        for threads in arguments.threads:
            runners: dict[str, Runner] = {
                p: (jobs, p, threads, max(texts, key=len)) for p in (ours, theirs)
            }
            times = take_turns(runners, arguments.rounds)
            for length in times[ours]:
                own, peer = times[ours][length], times[theirs][length]
                rows.append(
                    [
                        kind,
                        str(threads),
                        length,
                        cell(1e3 * own),
                        cell(1e3 * peer),
                        cell(peer / own),
                    ]
                )
    header = ["weights", "threads", "tokens", "tcc", "ONNX Runtime", "ratio"]
    return f"{name}, in milliseconds:\n\n{table(header, rows)}\n{''.join(errors)}"
