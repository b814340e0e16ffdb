"""Generates tokens with a compiled decoder, through tcc/generate.h."""

import ctypes
import secrets
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from tcc import _structs
from tcc._capi import Handle, StrPath, c, create, decode, encode, extents, int64
from tcc.dtypes import DTYPES, DType
from tcc.errors import InputError
from tcc.model import Model, thread_option
from tcc.ports import convert, has_own_type
from tcc.tensor import Tensor, as_array


def _token_ids(ids: Any, name: str) -> Any:
    """Takes a number, a list, or an array of one row, as tokenizers give."""
    array = as_array(ids if has_own_type(ids) or not isinstance(ids, Iterable) else list(ids))
    if array.size and (
        array.dtype.kind not in "iu" or array.size != np.atleast_1d(array).shape[-1]
    ):
        raise InputError(f"{name} must be one row of token ids, which are integers")
    return extents(array.ravel().tolist())


class Generator:
    """A decoder with one conversation. It needs neither PyTorch nor transformers."""

    def __init__(self, library: StrPath | Model, threads: int | None = None) -> None:
        if isinstance(library, Model):
            threads, library = threads or library.threads, library.path
        self._options = _structs.options(_structs.InstanceOptions, thread_option(threads))
        self._adopt(create(c.generator_open, encode(library), self._options))

    def _adopt(self, address: int) -> None:
        self._handle: Handle | None = Handle(address, c.generator_close)
        self._lock = threading.RLock()
        self._turn = object()

    def _call(self, function: Any, *arguments: object) -> None:
        with self._lock:
            if self._handle is None:
                raise InputError("the generator is closed")
            function(self._handle, *arguments)

    def _info(self) -> Any:
        info = _structs.GeneratorInfo()
        self._call(c.generator_get_info, ctypes.byref(info))
        return info

    @property
    def vocabulary(self) -> int:
        return self._info().vocabulary

    @property
    def capacity(self) -> int | None:
        """The most tokens that the cache holds, if the library knows."""
        return self._info().capacity or None

    @property
    def length(self) -> int:
        """The number of tokens in the conversation."""
        return self._info().length

    def generate(self, ids: Any, max_new_tokens: int = 64, **options: Any) -> list[int]:
        """The tokens that follow `ids`. It takes the options of `stream`."""
        with self._lock:
            return list(self.stream(ids, max_new_tokens, **options))

    def stream(
        self,
        ids: Any,
        max_new_tokens: int = 64,
        *,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        stop: Any = (),
        encoder_input: Any = None,
        resume: bool = False,
    ) -> Iterator[int]:
        """Reads the prompt, and then yields each new token, a stop token too.

        A temperature of 0 takes the likeliest token. Each call starts a new conversation, unless
        `resume` adds `ids` to the last one. A call that is refused changes nothing.
        """
        if top_p == 0:
            # To C, zero is the default.
            raise InputError("top-p must be above 0 and at most 1, not 0")
        if resume and encoder_input is not None:
            raise InputError("encoder_input starts a new conversation, so it cannot resume one")
        prompt, last = (
            _token_ids(ids, "the prompt"),
            _token_ids(() if stop is None else stop, "stop"),
        )
        options = _structs.options(
            _structs.GenerateOptions,
            max_new_tokens=int64(max_new_tokens),
            temperature=temperature,
            top_k=int64(top_k or 0),
            top_p=top_p or 0,
            seed=secrets.randbits(64) if seed is None else seed,
            stop_count=len(last),
            stop=last,
        )
        with self._lock:
            if not resume:
                self._call(c.generator_check, prompt, len(prompt), options)
                self._start_afresh(encoder_input)
            self._call(c.generator_start, prompt, len(prompt), options)
            self._turn = object()
            return self._tokens(self._turn)

    def _start_afresh(self, encoder_input: Any) -> None:
        port = self._info().encoder_input
        if encoder_input is None:
            if port:
                raise InputError(
                    f"the model has an encoder; give its {decode(port[0].name)!r} as encoder_input"
                )
            return self.reset()
        array = as_array(encoder_input)
        if port:
            wanted = DTYPES[port[0].dtype]
            array = convert(
                array, DType.F32 if wanted is DType.BF16 else wanted, has_own_type(encoder_input)
            )
            array = array[None] if array.ndim == port[0].rank - 1 else array
        tensor = Tensor.of(array).to(wanted) if port else Tensor.of(array)
        self._call(c.generator_encode, tensor._handle)

    def _tokens(self, turn: object) -> Iterator[int]:
        token = ctypes.c_int64()
        while True:
            with self._lock:
                if turn is not self._turn:
                    raise InputError("a later call of the generator has ended this stream")
                self._call(c.generator_next, ctypes.byref(token))
            if token.value < 0:
                return
            yield token.value

    def reset(self) -> None:
        """Forgets the conversation."""
        self._call(c.generator_reset)
        self._turn = object()

    def clone(self) -> Self:
        """Another generator, which can resume a copy of the conversation."""
        other = object.__new__(type(self))
        other._options = self._options
        other._adopt(create(self._call, c.generator_clone, self._options))
        return other

    def close(self) -> None:
        """Frees the threads and the cache without waiting for the garbage collector."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
