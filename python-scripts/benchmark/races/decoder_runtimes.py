"""The same three jobs for tcc and for llama.cpp."""

import ctypes
import functools
from typing import Any

import numpy as np

import tcc
from benchmark.races.turns import Job, seconds_of
from tcc.dtypes import Array

CAPACITY, NEW_TOKENS = 2048, 48
PROMPT = 256
# The length of the conversation that each job of generating goes on from.
DEPTHS = {"generating": 8, "after 1,000": 1000}


def tcc_jobs(path: str, threads: int, text: list[int]) -> dict[str, Job]:
    """Generating includes choosing each token, which llama.cpp is spared."""

    def generate(primed: tcc.Generator) -> float:
        with primed.clone() as generator:
            return seconds_of(list, generator.stream(text[:1], NEW_TOKENS + 1, resume=True))

    fresh = tcc.Generator(path, threads)

    def read_prompt() -> float:
        fresh.reset()
        return seconds_of(functools.partial(fresh.generate, text[:PROMPT], 0, resume=True))

    jobs: dict[str, Job] = {"prompt": read_prompt}
    for name, depth in DEPTHS.items():
        (primed := tcc.Generator(path, threads)).generate(text[: depth - 1], 0)
        jobs[name] = functools.partial(generate, primed)
    return jobs


def tcc_scores(path: str, text: list[int]) -> Array:
    with tcc.load(path) as model:
        session = model.session()
        return np.concatenate([session([[token]], [place]) for place, token in enumerate(text)])


_IGNORE_MESSAGE = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)(
    lambda *_: None
)


@functools.cache
def quiet_llama_cpp() -> Any:
    import llama_cpp

    llama_cpp.llama_log_set(_IGNORE_MESSAGE, None)
    llama_cpp.llama_backend_init()
    return llama_cpp


class Llama:
    """Calls llama.cpp's C API, as llama-bench does."""

    def __init__(self, path: str, threads: int, flash_attention: bool) -> None:
        self.api = api = quiet_llama_cpp()
        self.model = api.llama_model_load_from_file(path.encode(), api.llama_model_default_params())
        options = api.llama_context_default_params()
        options.n_ctx = CAPACITY
        options.n_threads = options.n_threads_batch = threads
        options.flash_attn_type = int(flash_attention)
        self.context = api.llama_init_from_model(self.model, options)

    def keep(self, count: int) -> None:
        self.api.llama_memory_seq_rm(self.api.llama_get_memory(self.context), 0, count, -1)

    def read(self, tokens: list[int]) -> Array:
        array = (self.api.llama_token * len(tokens))(*tokens)
        if self.api.llama_decode(self.context, self.api.llama_batch_get_one(array, len(tokens))):
            raise RuntimeError("llama_decode failed")
        vocabulary = self.api.llama_vocab_n_tokens(self.api.llama_model_get_vocab(self.model))
        return np.ctypeslib.as_array(self.api.llama_get_logits_ith(self.context, -1), [vocabulary])


def llama_jobs(path: str, threads: int, text: list[int], flash_attention: bool) -> dict[str, Job]:
    def generate(llama: Llama, depth: int) -> float:
        llama.keep(depth)
        return seconds_of(lambda: [llama.read([token]) for token in text[:NEW_TOKENS]])

    fresh = Llama(path, threads, flash_attention)

    def read_prompt() -> float:
        fresh.keep(0)
        return seconds_of(fresh.read, text[:PROMPT])

    jobs: dict[str, Job] = {"prompt": read_prompt}
    for name, depth in DEPTHS.items():
        (primed := Llama(path, threads, flash_attention)).read(text[:depth])
        jobs[name] = functools.partial(generate, primed, depth)
    return jobs


def llama_scores(path: str, text: list[int]) -> Array:
    llama = Llama(path, 2, flash_attention=False)
    return np.stack([llama.read([token]).copy() for token in text])
