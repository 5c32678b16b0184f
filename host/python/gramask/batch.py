"""Many sequences at once, on the CPU or a CUDA device."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from ctypes import byref
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _native
from ._devices import address, describe_logits, open_device
from ._native import library
from .grammar import Grammar
from .vocabulary import Vocabulary

# A NumPy array or a torch tensor. Integers may also be a list; int32 on the batch's device is never copied.
Array: TypeAlias = Any


class SlotStatus(enum.IntEnum):
    EMPTY = 0
    RUNNING = 1
    MAY_STOP = 2
    MUST_STOP = 3
    FINISHED = 4
    FAILED = 5


@dataclass(frozen=True)
class Draft:
    """Arrays of [sequences, nodes], padded with -1. Node 0 is the sequence as it stands.

    A chain of k tokens has k + 1 nodes and no links; a tree has both kinds of link.
    """

    tokens: Array
    first_child: Array = None
    next_sibling: Array = None


class Batch(_native.Handle):
    """Slots that each hold a sequence. Belongs to one thread at a time.

    In each call, sequence i is the one in slots[i], which defaults to i; -1 skips it. A CUDA batch works on
    torch's current stream without waiting for it, and returns tensors. A CPU batch returns NumPy arrays.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        slot_count: int = 256,
        device: Any = "cpu",
        *,
        max_rollback: int = 0,
        arena_bytes: int = 0,
    ) -> None:
        if not isinstance(vocabulary, Vocabulary):
            raise TypeError(f"expected a gramask.Vocabulary, not {type(vocabulary).__name__}")
        if slot_count < 1:
            raise ValueError("a batch has at least one slot")
        self._device = open_device(device)
        options = _native.BatchOptions(
            device=self._device.kind,
            cuda_ordinal=self._device.ordinal,
            slot_count=slot_count,
            max_rollback=max_rollback,
            arena_bytes=arena_bytes,
        )
        super().__init__(
            _native.create(library.gm_batch_create, vocabulary, byref(options)), library.gm_batch_free
        )
        self.vocabulary = vocabulary
        self.slot_count = slot_count
        self._grammars: set[Grammar] = set()

    def join(
        self,
        slot: int,
        grammar: Grammar | None,
        *,
        max_tokens: int = 0,
        stop_tokens: Sequence[int] | None = None,
        marker_tokens: Sequence[int] = (),
        max_reasoning_tokens: int = 0,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> None:
        """Starts a sequence, as gm_batch_join does. A grammar is uploaded on first use; None is free text."""
        if grammar is not None and not isinstance(grammar, Grammar):
            raise TypeError(f"expected a gramask.Grammar, not {type(grammar).__name__}")
        request = _native.Request(
            grammar=None if grammar is None else grammar._as_parameter_,
            stop_tokens=_native.token_array(stop_tokens),
            stop_token_count=0 if stop_tokens is None else len(stop_tokens),
            marker_tokens=_native.token_array(marker_tokens),
            marker_token_count=len(marker_tokens),
            max_reasoning_tokens=max_reasoning_tokens,
            max_tokens=max_tokens,
            temperature=temperature,
            seed=seed,
        )
        if grammar is not None and grammar not in self._grammars:
            self._call(library.gm_batch_upload, grammar)
            self._grammars.add(grammar)
        self._call(library.gm_batch_join, _native.int32(slot), byref(request))

    def leave(self, slot: int) -> None:
        self._call(library.gm_batch_leave, _native.int32(slot))

    def release(self, grammar: Grammar) -> None:
        """Frees a grammar's room in the arena, and fails any slot that still uses it."""
        if grammar in self._grammars:
            self._call(library.gm_batch_release, grammar)
            self._grammars.remove(grammar)

    def mask(
        self,
        logits: Array,
        slots: Array = None,
        *,
        after: Array = None,
        draft: Draft | None = None,
        shard_start: int | None = None,
    ) -> None:
        """Sets forbidden logits to minus infinity, in place.

        `after` holds tokens to advance by first, in the same kernel. With a draft there is a row for each
        node. `shard_start` is the token of column 0 where a row is split between ranks.
        """
        placement = {} if shard_start is None else {"is_shard": True, "first_token": shard_start}
        described, row_count = describe_logits(logits, self._device.name, True, **placement)
        rows = self._rows_of_logits(row_count, slots, draft)
        if after is None:
            self._call(library.gm_batch_mask, byref(rows), byref(described))
        else:
            tokens = self._column(after, rows.count, "tokens")
            self._call(library.gm_batch_advance_and_mask, byref(rows), address(tokens), byref(described))

    def advance(self, tokens: Array, slots: Array = None) -> None:
        """A forbidden token fails that slot alone; -1 is no token."""
        self._update(library.gm_batch_advance, tokens, slots)

    def sample(self, logits: Array, slots: Array = None, *, draft: Draft | None = None) -> Array:
        """Picks an allowed token for each sequence and advances by it. With a draft: [sequences, nodes]."""
        described, row_count = describe_logits(logits, self._device.name, False)
        rows = self._rows_of_logits(row_count, slots, draft)
        tokens = self._device.empty(rows.count, rows.node_count) if draft else self._device.empty(rows.count)
        self._call(library.gm_batch_sample, byref(rows), byref(described), address(tokens))
        return tokens

    def statuses(self, slots: Array = None) -> Array:
        """A SlotStatus value for each sequence."""
        return self._query(library.gm_batch_get_status, self._rows(self._count(slots), slots))

    def bitmask(self, slots: Array = None) -> Array:
        """The masks as int32 [sequences, words], in XGrammar's and llguidance's layout."""
        rows = self._rows(self._count(slots), slots)
        word_count = (len(self.vocabulary) + 31) // 32
        words = self._device.empty(rows.count, word_count)
        bitmask = _native.Bitmask(words=address(words), row_count=rows.count, word_count=word_count)
        self._call(library.gm_batch_fill_bitmask, byref(rows), byref(bitmask))
        return words

    def forced_tokens(self, limit: int, slots: Array = None) -> Array:
        """Jump-forward: a draft chain of [sequences, 1 + limit] with the tokens that must come next."""
        rows = self._rows(self._count(slots), slots)
        rows.node_count = _native.int32(1 + limit)
        tokens = self._device.empty(rows.count, 1 + limit)
        tokens[:, 0] = -1
        self._call(library.gm_batch_get_forced_tokens, byref(rows), address(tokens), None)
        return tokens

    def check_draft(self, draft: Draft, slots: Array = None) -> Array:
        """The last node of the longest path that the grammar accepts: for a chain, a count of tokens."""
        return self._query(library.gm_batch_check_draft, self._rows(len(draft.tokens), slots, draft))

    def commit_draft(self, draft: Draft, nodes: Array, slots: Array = None) -> None:
        self._update(library.gm_batch_commit_draft, nodes, slots, draft)

    def rollback(self, counts: Array, slots: Array = None) -> None:
        """Undoes each sequence's last tokens, up to `max_rollback` of them."""
        self._update(library.gm_batch_rollback, counts, slots)

    def fork(self, parents: Array, slots: Array = None) -> None:
        """Each slot becomes a copy of its parent as it was before the call, seed included; -1 for none."""
        rows = self._rows(len(parents), slots)
        column = self._column(parents, rows.count, "parents")
        self._call(library.gm_batch_fork, byref(rows), address(column), None)

    def _call(self, function: Callable[..., int], *arguments: Any) -> None:
        _native.call(function, self, *arguments, self._device.stream())

    def _update(
        self, function: Callable[..., int], values: Array, slots: Array, draft: Draft | None = None
    ) -> None:
        rows = self._rows(len(values), slots, draft)
        column = self._column(values, rows.count, "values")
        self._call(function, byref(rows), address(column))

    def _query(self, function: Callable[..., int], rows: _native.BatchRows) -> Array:
        results = self._device.empty(rows.count)
        self._call(function, byref(rows), address(results))
        return results

    def _count(self, slots: Array) -> int:
        return self.slot_count if slots is None else len(slots)

    def _shaped(self, values: Array, shape: tuple[int, ...], name: str) -> Array:
        array = self._device.integers(values)
        if tuple(array.shape) != shape:
            raise ValueError(f"expected {name} of shape {shape}, not {tuple(array.shape)}")
        return array

    def _column(self, values: Array, count: int, name: str) -> Array:
        return self._shaped(values, (count,), name)

    def _rows(self, count: int, slots: Array, draft: Draft | None = None) -> _native.BatchRows:
        if slots is None and count > self.slot_count:
            raise ValueError(f"{count} sequences don't fit in {self.slot_count} slots")
        arrays = {} if slots is None else {"slots": self._column(slots, count, "slots")}
        node_count = len(draft.tokens[0]) if draft and count else 0
        if draft:
            parts = {
                "draft_tokens": draft.tokens,
                "first_child": draft.first_child,
                "next_sibling": draft.next_sibling,
            }
            for name, part in parts.items():
                if part is not None:
                    arrays[name] = self._shaped(part, (count, node_count), name)
        rows = _native.BatchRows(
            count=count, node_count=node_count, **{name: address(array) for name, array in arrays.items()}
        )
        rows.keep_alive = arrays
        return rows

    def _rows_of_logits(self, row_count: int, slots: Array, draft: Draft | None) -> _native.BatchRows:
        rows = self._rows(len(draft.tokens) if draft else row_count, slots, draft)
        if draft and row_count != rows.count * rows.node_count:
            raise ValueError(
                f"the draft has {rows.count * rows.node_count} nodes, and the logits {row_count} rows"
            )
        return rows
