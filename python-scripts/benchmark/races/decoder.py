"""Races llama.cpp, after comparing what each computes with PyTorch's f32."""

import sys
from argparse import Namespace
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers

import tcc.transformers
from benchmark.artifacts import TCC, PeerError, run_measured
from benchmark.races import bandwidth, gguf_files
from benchmark.races import decoder_runtimes as runtimes
from benchmark.races.turns import Runner, folder_for, take_turns
from benchmark.report import cell, table

# Chapters of Python's reference, which every Python has.
TEXTS = ("objects", "execmodel", "exceptions", "types")
TEXT_TOKENS = 384
# This only tells a result from noise.
LARGEST_DIVERGENCE = 1


def _divergence(expected: Any, scores: Any) -> float:
    """The mean of Kullback and Leibler's, over the positions."""
    actual = torch.as_tensor(scores).log_softmax(-1)
    return (expected.exp() * (expected - actual)).sum(-1).mean().item()


def _peer_file(model: Any, folder: Path, weight_type: str) -> Path:
    runtimes.quiet_llama_cpp()
    if not (path := folder / f"{weight_type}.gguf").exists():
        gguf_files.write_f32(model, source := folder / "f32.gguf")
        gguf_files.quantize(source, partial := path.with_suffix(".partial"), weight_type)
        partial.replace(path)
        source.unlink()
    return path


def _process_bytes(library: Path, text: list[int]) -> int:
    """Of the example in C, since the `tcc` command also holds a compiler."""
    program, report = library.with_name("generate"), library.with_suffix(".peak")
    folder, root = Path(TCC).parents[1] / "lib", Path(__file__).parents[3]
    flags = [f"-I{root}/runtime/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-ltcc_runtime"]
    run_measured("cc", root / "examples/generate.c", *flags, "-o", program)
    # Python's own count would include what the child had of this process before it started.
    run_measured("time", "--format=%M", "-o", report, program, library, *map(str, text))
    return 1024 * int(report.read_text())


def _speed_rows(ours: Path, theirs: Path, text: list[int], threads: int, rounds: int) -> list[str]:
    runners: dict[str, Runner] = {
        "tcc": (runtimes.tcc_jobs, ours, threads, text),
        "flash": (runtimes.llama_jobs, theirs, threads, text, True),
        "plain": (runtimes.llama_jobs, theirs, threads, text, False),
        "memory": (bandwidth.jobs, threads),
    }
    times, cells = take_turns(runners, rounds), []
    for job, own in times["tcc"].items():
        tokens = runtimes.PROMPT if job == "prompt" else runtimes.NEW_TOKENS
        peer = min(times["flash"][job], times["plain"][job])
        cells += [cell(tokens / own, ".0f"), cell(tokens / peer, ".0f"), cell(peer / own)]
    possible = bandwidth.BYTES / min(times["memory"].values())
    reached = ours.stat().st_size * runtimes.NEW_TOKENS / times["tcc"]["generating"]
    return [str(threads), *cells, cell(possible / 1e9, ".1f"), cell(reached / possible, ".0%")]


def race(name: str, arguments: Namespace) -> str:
    folder = folder_for(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    texts = [tokenizer(" ".join(topics[t].split()))["input_ids"][:TEXT_TOKENS] for t in TEXTS]
    long_text = [token for text in texts for token in text]
    with torch.no_grad():
        expected = [model(torch.tensor([text])).logits[0].log_softmax(-1) for text in texts]
    torch.export.save(tcc.transformers.export(model, runtimes.CAPACITY)["run"], folder / "step.pt2")

    speeds, costs = [], []
    for weight_type in arguments.weight_types or ("bf16", "int8", "int4"):
        ours, theirs = folder / f"{weight_type}.so", _peer_file(model, folder, weight_type)
        flags = ["--keep-state", "--weight-type", weight_type, *arguments.tcc_flags]
        compiling, _ = run_measured(TCC, "compile", folder / "step.pt2", "-o", ours, *flags)
        divergences = [
            sum(
                _divergence(wanted, scores(str(path), text))
                for wanted, text in zip(expected, texts, strict=True)
            )
            / len(texts)
            for scores, path in ((runtimes.tcc_scores, ours), (runtimes.llama_scores, theirs))
        ]
        if not max(divergences) < LARGEST_DIVERGENCE:
            raise PeerError(f"wrong result in {weight_type}: the divergences are {divergences}")
        label = f"{weight_type}, {gguf_files.FILE_TYPES[weight_type]}"
        sizes = [cell(path.stat().st_size / 1e6, ".1f") for path in (ours, theirs)]
        costs.append(
            [
                label,
                *sizes,
                *(cell(d, ".2g") for d in divergences),
                cell(compiling.seconds, ".1f"),
                cell(_process_bytes(ours, long_text) / 1e6, ".0f"),
            ]
        )
        for threads in arguments.threads:
            speeds.append([label, *_speed_rows(ours, theirs, long_text, threads, arguments.rounds)])
            print(*speeds[-1], file=sys.stderr)

    jobs = [f"prompt of {runtimes.PROMPT}", *runtimes.DEPTHS]
    speed_columns = [column for job in jobs for column in (job, "llama.cpp", "ratio")]
    cost_columns = ["MB", "llama.cpp", "KL divergence", "llama.cpp", "compile s", "process MB"]
    return (
        f"{name}, in tokens a second:\n\n"
        + table(["weights", "threads", *speed_columns, "memory GB/s", "share used"], speeds)
        + "\n"
        + table(["weights", *cost_columns], costs)
    )
