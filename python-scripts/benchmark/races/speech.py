"""Races CTranslate2 from a spectrogram to the tokens of its text."""

import functools
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tcc
from benchmark.artifacts import PeerError
from benchmark.races.turns import Job, Runner, folder_for, seconds_of, take_turns
from benchmark.report import cell, table
from zoo.speech import speak

SENTENCES = (
    "The quick brown fox jumps over the lazy dog. A compiler turns a trained model into a library "
    "that any program can call. It reads the text one word at a time, and it needs no other "
    "software. The weather is fine today, so we will walk to the station."
)
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
MOST_TOKENS = 200

Transcribe = Callable[[], list[int]]


def _with_tcc(folder: Path, kind: str, threads: int, prompt: list[int], end: int) -> Transcribe:
    generator, features = (
        tcc.Generator(folder / f"{kind}.so", threads),
        np.load(folder / "features.npy"),
    )
    return lambda: generator.generate(prompt, MOST_TOKENS, stop=end, encoder_input=features)[:-1]


def _with_ctranslate2(
    folder: Path, kind: str, threads: int, prompt: list[int], end: int
) -> Transcribe:
    import ctranslate2

    compute_type = "float32" if kind == "f32" else kind
    model = ctranslate2.models.Whisper(
        str(folder / "ct2"), compute_type=compute_type, intra_threads=threads
    )
    array = np.load(folder / "features.npy")
    options = {"beam_size": 1, "suppress_blank": False, "suppress_tokens": []}
    return lambda: model.generate(ctranslate2.StorageView.from_array(array), [prompt], **options)[
        0
    ].sequences_ids[0]


RUNTIMES = {"tcc": _with_tcc, "CTranslate2": _with_ctranslate2}


def jobs(
    runtime: str, folder: str, kind: str, threads: int, prompt: list[int], end: int
) -> dict[str, Job]:
    return {
        "all": functools.partial(
            seconds_of, RUNTIMES[runtime](Path(folder), kind, threads, prompt, end)
        )
    }


def race(name: str, arguments: Namespace) -> str:
    import transformers
    from ctranslate2.converters import TransformersConverter

    folder = folder_for(name)
    processor = transformers.AutoProcessor.from_pretrained(name)
    sound = speak(SENTENCES)
    np.save(
        folder / "features.npy",
        processor(sound, sampling_rate=16000, return_tensors="np").input_features,
    )
    tokens = processor.tokenizer.convert_tokens_to_ids(PROMPT), processor.tokenizer.eos_token_id
    if not (folder / "ct2" / "model.bin").exists():
        TransformersConverter(name).convert(str(folder / "ct2"), force=True)
    programs, rows = tcc.transformers.export(name), []
    for kind in arguments.weight_types or ("f32", "int8"):
        tcc.build(
            programs,
            folder / f"{kind}.so",
            keep_state=True,
            weight_type=None if kind == "f32" else kind,
        )
        ours, theirs = (start(folder, kind, 1, *tokens)() for start in RUNTIMES.values())
        if kind == "f32" and ours != theirs:
            raise PeerError(f"the transcripts differ: {processor.batch_decode([ours, theirs])}")
        for threads in arguments.threads:
            runners: dict[str, Runner] = {
                r: (jobs, r, folder, kind, threads, *tokens) for r in RUNTIMES
            }
            own, peer = (times["all"] for times in take_turns(runners, arguments.rounds).values())
            counts = f"{len(ours)}, {len(theirs)}"
            rows.append(
                [
                    kind,
                    str(threads),
                    counts,
                    cell(1e3 * own, ".0f"),
                    cell(1e3 * peer, ".0f"),
                    cell(peer / own),
                ]
            )
    title = f"{name}, in milliseconds for {len(sound) / 16000:.0f} s of speech:\n\n"
    return title + table(["weights", "threads", "tokens", *RUNTIMES, "ratio"], rows)
