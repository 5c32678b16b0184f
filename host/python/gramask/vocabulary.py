"""Vocabularies: the bytes of each token, and which tokens stop a sequence."""

from __future__ import annotations

import ctypes
import functools
import os
import tempfile
from collections.abc import Sequence
from typing import Any

from . import _native
from ._native import library


def _options(stop_tokens: Sequence[int] | None, size: int) -> Any:
    stops = _native.token_array(stop_tokens)
    count = 0 if stops is None else len(stops)
    return ctypes.byref(_native.VocabOptions(stop_tokens=stops, stop_token_count=count, token_count=size))


class Vocabulary(_native.Handle):
    """Immutable, and safe to share between threads. Make one with a class method.

    Everywhere, `stop_tokens` replace the stops that a file names, and `size` pads with special tokens.
    """

    def __init__(self, pointer: ctypes.c_void_p) -> None:
        super().__init__(pointer, library.gm_vocab_free)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, stop_tokens: Sequence[int] | None = None, size: int = 0
    ) -> Vocabulary:
        """Reads a tokenizer.json, a tiktoken file or a GGUF file."""
        return cls(_native.create(library.gm_vocab_load, os.fsencode(path), _options(stop_tokens, size)))

    @classmethod
    def from_tokens(
        cls, tokens: Sequence[bytes | None], *, stop_tokens: Sequence[int] | None = None, size: int = 0
    ) -> Vocabulary:
        """From each token's bytes. None or an empty token is special: it never matches as text."""
        arrays = _native.string_arrays([token or b"" for token in tokens])
        return cls(_native.create(library.gm_vocab_create, *arrays, _options(stop_tokens, size)))

    @classmethod
    def from_transformers(cls, tokenizer: Any, model: Any = None) -> Vocabulary:
        """From a fast tokenizer. The stops are the tokenizer's and the model's."""
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise TypeError(f"{type(tokenizer).__name__} is not a fast tokenizer of Transformers")
        configured = None if model is None else model.generation_config.eos_token_id
        stops = {tokenizer.eos_token_id, *(configured if isinstance(configured, Sequence) else [configured])}
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "tokenizer.json")
            tokenizer.backend_tokenizer.save(path)
            return cls.load(path, stop_tokens=sorted(stops - {None}))

    @staticmethod
    @functools.cache
    def builtin() -> Vocabulary:
        """All 256 bytes (token b is byte b), some longer pieces and one stop token."""
        return Vocabulary(_native.create(library.gm_vocab_builtin))

    def __len__(self) -> int:
        return int(library.gm_vocab_size(self))

    @property
    def stop_tokens(self) -> list[int]:
        return _native.read_array(library.gm_vocab_stop_tokens, self)

    def token_bytes(self, token: int) -> bytes:
        """Empty for a special token or an ID out of range."""
        length = ctypes.c_size_t()
        start = library.gm_vocab_token(self, _native.int32(token), ctypes.byref(length))
        return ctypes.string_at(start, length.value) if start else b""
