"""Vocabularies: the bytes of each token, and which tokens stop a sequence."""

from __future__ import annotations

import collections
import ctypes
import functools
import hashlib
import os
import tempfile
import threading
import weakref
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._native import library
from .errors import GramaskError, Status


def _options(
    stop_tokens: Sequence[int] | None,
    size: int,
    special_tokens: Mapping[str, int] | None,
    decoded_alone: bool = False,
) -> Any:
    stops = _native.token_array(stop_tokens)
    specials = []
    for name, token in (special_tokens or {}).items():
        if b"\0" in _native.encode(name):
            raise ValueError(f"the name of special token {token} holds a NUL")
        specials.append(_native.SpecialToken(_native.encode(name), _native.int32(token)))
    options = _native.VocabOptions(
        stop_tokens=stops,
        stop_token_count=0 if stops is None else len(stops),
        token_count=size,
        special_tokens=(_native.SpecialToken * len(specials))(*specials),
        special_token_count=len(specials),
        decoded_alone=decoded_alone,
    )
    return ctypes.byref(options)


class Vocabulary(_native.Handle):
    """Immutable, and safe to share between threads. Make one with a class method.

    Everywhere, `stop_tokens` replace the stops that a file names, `size` pads with special tokens, and
    `special_tokens` maps names to the tokens that they make special.
    """

    def __init__(self, pointer: ctypes.c_void_p) -> None:
        super().__init__(pointer, library.gm_vocab_free)
        with _lock:
            _living.append(weakref.ref(self))
            _living[:] = [each for each in _living if each() is not None]

    @functools.cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(_native.serialize(library.gm_vocab_serialize, self)).digest()

    @functools.cached_property
    def _packed(self) -> bytes:
        return zlib.compress(_native.serialize(library.gm_vocab_serialize, self), 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._digest, self._packed)

    def __copy__(self) -> Vocabulary:
        return self

    def __deepcopy__(self, memo: object) -> Vocabulary:
        return self

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        stop_tokens: Sequence[int] | None = None,
        size: int = 0,
        special_tokens: Mapping[str, int] | None = None,
        decoded_alone: bool = False,
    ) -> Vocabulary:
        """Reads a model's folder, or a tokenizer.json, tekken.json, tokenizer.model, tiktoken or GGUF file.

        `decoded_alone` says that no prompt is decoded with the output, so SentencePiece drops a first space.
        """
        options = _options(stop_tokens, size, special_tokens, decoded_alone)
        return cls(_native.create(library.gm_vocab_load, os.fsencode(path), options))

    @classmethod
    def from_tokens(
        cls,
        tokens: Sequence[bytes | None],
        *,
        stop_tokens: Sequence[int] | None = None,
        size: int = 0,
        special_tokens: Mapping[str, int] | None = None,
    ) -> Vocabulary:
        """From each token's bytes. None or an empty token is special: it never matches as text."""
        arrays = _native.string_arrays([token or b"" for token in tokens])
        options = _options(stop_tokens, size, special_tokens)
        return cls(_native.create(library.gm_vocab_create, *arrays, options))

    @classmethod
    def from_transformers(
        cls,
        tokenizer: Any,
        model: Any = None,
        *,
        size: int = 0,
        special_tokens: Mapping[str, int] | None = None,
        decoded_alone: bool = False,
    ) -> Vocabulary:
        """From a fast tokenizer. The stops are the tokenizer's and the model's."""
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise TypeError(
                f"{type(tokenizer).__name__} is not a fast tokenizer: use Vocabulary.load on its file"
            )
        configured = None if model is None else model.generation_config.eos_token_id
        stops = {tokenizer.eos_token_id, *(configured if isinstance(configured, Sequence) else [configured])}
        decoded_alone |= getattr(getattr(model, "config", None), "is_encoder_decoder", False)
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "tokenizer.json")
            tokenizer.backend_tokenizer.save(path)
            return cls.load(
                path,
                stop_tokens=sorted(stops - {None}),
                size=size,
                special_tokens=special_tokens,
                decoded_alone=decoded_alone,
            )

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

    def token_name(self, token: int) -> str | None:
        """The name of a special or stop token, where it has one."""
        length = ctypes.c_size_t()
        start = library.gm_vocab_token_name(self, _native.int32(token), ctypes.byref(length))
        return _native.decode(ctypes.string_at(start, length.value)) if start else None

    def find_token(self, text: str | bytes) -> int | None:
        """The special token of this name, or else the one token that spells this text."""
        encoded = _native.encode(text)
        token = int(library.gm_vocab_find_token(self, encoded, len(encoded)))
        return None if token < 0 else token


_lock = threading.RLock()
_living: list[weakref.ref[Vocabulary]] = []  # the oldest first
# A worker may hold no grammar between two tasks, and would then build its vocabulary for each.
_lately_unpickled: collections.deque[Vocabulary] = collections.deque(maxlen=2)


def _renew_lock() -> None:
    """The thread that held it at a fork is gone in the child."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def _unpickle(digest: bytes, packed: bytes | None) -> Vocabulary:
    """Gives the process's own equal vocabulary, where it has one."""
    with _lock:
        for reference in list(_living):
            if (known := reference()) is not None and known._digest == digest:
                return known
        if packed is None:
            raise GramaskError(
                "the grammar was pickled without its vocabulary, and this process holds no equal one",
                Status.VOCABULARY,
            )
        data = zlib.decompress(packed)
        vocabulary = Vocabulary(_native.create(library.gm_vocab_deserialize, data, len(data)))
        _lately_unpickled.append(vocabulary)
        return vocabulary


class VocabularyReference:
    """Pickles in a few bytes, and unpickles as the receiver's own equal vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._digest = vocabulary._digest

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._digest, None)


def require_vocabulary(vocabulary: object) -> Vocabulary:
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(f"expected a gramask.Vocabulary, not {type(vocabulary).__name__}")
    return vocabulary
