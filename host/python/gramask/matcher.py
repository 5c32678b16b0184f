"""One sequence on the host."""

from __future__ import annotations

import ctypes

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import library
from .errors import Status
from .grammar import Grammar


class Matcher(_native.Handle):
    """Follows one sequence through a grammar. Belongs to one thread at a time."""

    def __init__(self, grammar: Grammar) -> None:
        if not isinstance(grammar, Grammar):
            raise TypeError(f"expected a gramask.Grammar, not {type(grammar).__name__}")
        pointer = ctypes.c_void_p()
        _native.require(library.gm_matcher_create(grammar, ctypes.byref(pointer)))
        super().__init__(pointer, library.gm_matcher_free)
        self.grammar = grammar

    def clone(self) -> Matcher:
        pointer = ctypes.c_void_p()
        _native.require(library.gm_matcher_clone(self, ctypes.byref(pointer)))
        twin = Matcher.__new__(Matcher)
        _native.Handle.__init__(twin, pointer, library.gm_matcher_free)
        twin.grammar = self.grammar
        return twin

    def reset(self) -> None:
        library.gm_matcher_reset(self)

    def bitmask(self) -> NDArray[np.int32]:
        """Bit t % 32 of word t // 32 is 1 where token t is allowed, as in XGrammar and llguidance."""
        words = np.empty((len(self.grammar.vocabulary) + 31) // 32, np.int32)
        _native.require(library.gm_matcher_fill_bitmask(self, words.ctypes.data, words.size))
        return words

    def allowed_tokens(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.unpackbits(self.bitmask().view(np.uint8), bitorder="little"))

    def accept_token(self, token: int) -> bool:
        """False where the grammar forbids the token, and then nothing changes."""
        status = library.gm_matcher_accept_token(self, _native.int32(token))
        if status == Status.REFUSED:
            return False
        _native.require(status)
        return True

    def accept_text(self, text: str | bytes) -> int:
        """Advances over as much of the text as the grammar allows, and returns how many bytes that is."""
        data = _native.encode(text)
        return int(library.gm_matcher_accept_text(self, data, len(data)))

    @property
    def is_complete(self) -> bool:
        """The text so far is a whole document."""
        return bool(library.gm_matcher_is_complete(self))
