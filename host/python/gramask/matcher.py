"""One sequence on the host."""

from __future__ import annotations

import array
import ctypes
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import library
from .batch import SlotStatus
from .grammar import Grammar
from .libgramask_python import Stepper

_STATUSES = tuple(SlotStatus)


def _tokens(tokens: Sequence[int]) -> array.array[int]:
    try:
        return array.array("i", tokens)
    except OverflowError:
        raise ValueError("a token or a row is out of range") from None


def _describe(bitmask: Any) -> _native.Bitmask:
    """A NumPy array or a CPU tensor of 32-bit integers, of [words] or [rows, words]."""
    if not isinstance(bitmask, np.ndarray) and not hasattr(bitmask, "numpy"):
        raise TypeError(f"expected a NumPy array or a CPU tensor, not {type(bitmask).__name__}")
    words = bitmask if isinstance(bitmask, np.ndarray) else bitmask.numpy()
    if words.dtype not in (np.int32, np.uint32) or words.ndim not in (1, 2):
        raise TypeError(f"expected a bitmask of int32 [rows, words], not {words.dtype} {list(words.shape)}")
    row_count, word_count = words.shape if words.ndim == 2 else (1, words.size)
    stride = words.strides[0] if row_count > 1 else 4 * word_count
    if not words.flags.writeable or words.strides[-1] != 4 or stride <= 0 or stride % 4:
        raise ValueError("a bitmask must be writable, with each row's words together and its rows in order")
    return _native.Bitmask(
        words=words.ctypes.data, row_count=row_count, word_count=word_count, row_stride=stride // 4
    )


class Matcher(_native.Handle, Stepper):
    """Follows one sequence through a grammar. Belongs to one thread at a time.

    The options are those of Batch.join. Where a slot would fail, a matcher refuses and stays as it was.
    """

    def __init__(
        self,
        grammar: Grammar,
        *,
        stop_tokens: Sequence[int] | None = None,
        max_tokens: int = 0,
        marker_text: str | None = None,
        marker_tokens: Sequence[int] = (),
        max_reasoning_tokens: int = 0,
        min_answer_tokens: int = 0,
    ) -> None:
        if not isinstance(grammar, Grammar):
            raise TypeError(f"expected a gramask.Grammar, not {type(grammar).__name__}")
        request = _native.request(
            grammar,
            stop_tokens,
            marker_tokens,
            marker_text,
            max_tokens=max_tokens,
            max_reasoning_tokens=max_reasoning_tokens,
            min_answer_tokens=min_answer_tokens,
        )
        self._adopt(_native.create(library.gm_matcher_create_for_request, ctypes.byref(request)), grammar)

    def _adopt(self, pointer: ctypes.c_void_p, grammar: Grammar) -> None:
        super().__init__(pointer, library.gm_matcher_free)
        self._address = pointer.value or 0
        self._bind(self._address)
        self.grammar = grammar

    def clone(self) -> Matcher:
        pointer = ctypes.c_void_p()
        _native.require(library.gm_matcher_clone(self, ctypes.byref(pointer)))
        twin = Matcher.__new__(Matcher)
        twin._adopt(pointer, self.grammar)
        return twin

    def reset(self) -> None:
        library.gm_matcher_reset(self)

    def bitmask(self) -> NDArray[np.int32]:
        """Bit t % 32 of word t // 32 is 1 where token t is allowed, as in XGrammar and llguidance."""
        words = np.empty((len(self.grammar.vocabulary) + 31) // 32, np.int32)
        self.fill_bitmask(words)
        return words

    def _fill_any(self, bitmask: Any, row: int) -> None:
        """What fill_bitmask does with a tensor, a strided array or a wrong argument."""
        if hasattr(bitmask, "numpy"):
            self.fill_bitmask(bitmask.numpy(), row)
        else:
            fill_bitmasks([self], bitmask, [row])

    def allowed_tokens(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.unpackbits(self.bitmask().view(np.uint8), bitorder="little"))

    def accept_tokens(self, tokens: Sequence[int]) -> int:
        """Advances over as many of the tokens as are allowed in a row, and returns how many."""
        packed = _tokens(tokens)
        return int(library.gm_matcher_accept_tokens(self._address, *packed.buffer_info()))

    def check_tokens(self, tokens: Sequence[int]) -> int:
        """What accept_tokens would return, with no advance."""
        packed = _tokens(tokens)
        return int(library.gm_matcher_check_tokens(self._address, *packed.buffer_info()))

    def accept_text(self, text: str | bytes) -> int:
        """Advances over as much of the text as the grammar allows, and returns how many bytes that is."""
        data = _native.encode(text)
        return int(library.gm_matcher_accept_text(self, data, len(data)))

    def rollback(self, count: int = 1) -> None:
        """Undoes the last tokens, as far back as the start. The text of one accept_text counts as one."""
        if count < 0:
            raise ValueError(f"can't roll back {count} tokens")
        _native.call(library.gm_matcher_rollback, self, _native.int32(count))

    def forced_bytes(self, limit: int = 4096) -> bytes:
        """Jump-forward: up to `limit` of the bytes that must come next."""
        text = ctypes.create_string_buffer(limit)
        return ctypes.string_at(text, library.gm_matcher_get_forced_text(self, text, limit))

    def forced_text(self, limit: int = 4096) -> str:
        """The whole characters at the start of forced_bytes: none from inside a character."""
        forced = self.forced_bytes(limit)
        try:
            return forced.decode()
        except UnicodeDecodeError as error:
            return forced[: error.start].decode()

    def forced_tokens(self, limit: int = 64) -> list[int]:
        """The forced text as tokens, less a last one that a longer token could take the place of."""
        tokens = (ctypes.c_int32 * limit)()
        return tokens[: library.gm_matcher_get_forced_tokens(self, tokens, limit)]

    @property
    def status(self) -> SlotStatus:
        return _STATUSES[int(library.gm_matcher_get_status(self._address))]

    @property
    def is_complete(self) -> bool:
        """The text so far is a whole document."""
        return bool(library.gm_matcher_is_complete(self._address))

    @property
    def is_terminated(self) -> bool:
        """It has taken a stop token, or has none and nothing can follow."""
        return self.status is SlotStatus.FINISHED


def fill_bitmasks(
    matchers: Sequence[Matcher | None],
    bitmask: Any,
    rows: Sequence[int] | None = None,
    *,
    drafts: Sequence[Sequence[int]] | None = None,
) -> None:
    """Fills many matchers' rows in one call, which releases the GIL. None gets all ones.

    Each token of drafts[i] takes one more row, after rows[i], for the mask that follows it; from a forbidden
    token or -1 on, that is all ones. By default the matchers' rows follow each other.
    """
    for name, given in (("rows", rows), ("drafts", drafts)):
        if given is not None and len(given) != len(matchers):
            raise ValueError(f"there are {len(matchers)} matchers, but {len(given)} {name}")
    addresses = array.array("L", [0 if matcher is None else matcher._address for matcher in matchers])
    places = None if rows is None else _tokens(rows)
    spans = None
    if drafts is not None:
        tokens = _tokens(list(itertools.chain.from_iterable(drafts)))
        starts = _tokens([0, *itertools.accumulate(map(len, drafts))])
        spans = ctypes.byref(
            _native.TokenSpans(
                tokens=tokens.buffer_info()[0] or None,
                starts=starts.buffer_info()[0],
                token_count=len(tokens),
            )
        )
    _native.call(
        library.gm_matchers_fill_bitmask,
        *addresses.buffer_info(),
        None if places is None else places.buffer_info()[0],
        spans,
        ctypes.byref(_describe(bitmask)),
    )
