"""Many sequences at once, on the CPU or a CUDA device."""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Callable, Sequence
from ctypes import byref, c_void_p, create_string_buffer
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._devices import Cpu, address, describe_bitmask, describe_logits, is_on_host, open_device
from ._native import library
from .errors import GramaskError, Status
from .grammar import Grammar, adopt
from .vocabulary import Vocabulary, require_vocabulary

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

    With `row_starts`, of [sequences + 1], the draft is ragged: the arrays have one entry for each row of the
    logits, and sequence i has those from row_starts[i] up to row_starts[i + 1]. `max_nodes` is the most that
    a sequence has; it is needed only where `row_starts` is on a GPU.
    """

    tokens: Array
    first_child: Array = None
    next_sibling: Array = None
    row_starts: Array = None
    max_nodes: int | None = None


@dataclass(frozen=True)
class Spans:
    """Several tokens for each sequence: sequence i has those from starts[i] up to starts[i + 1]."""

    tokens: Array
    starts: Array


class Picks(NamedTuple):
    """Tokens, and the natural logarithm of each one's probability in the distribution that it came from."""

    tokens: Array
    log_probabilities: Array


@dataclass(frozen=True)
class SavedSequence:
    """A preempted sequence, with its request's settings and without its rollback history."""

    state: bytes = field(repr=False)
    grammar: Grammar | None


def _share(value: float | None) -> float:
    """For top_p and min_p. A tiny share must not round to 0, which turns the filter off."""
    if value is None or value in (0, -1):
        return 0.0
    return max(float(value), 1e-37) if value > 0 else float(value)


def _top_k(value: int | None) -> int:
    return 0 if value is None or value == -1 else min(operator.index(value), 2**31)


def _sequence_count(source: Draft | Spans | Array) -> int:
    if isinstance(source, Draft):
        source = source.tokens if source.row_starts is None else Spans(source.tokens, source.row_starts)
    return max(len(source.starts) - 1, 0) if isinstance(source, Spans) else len(source)


def _max_nodes(draft: Draft) -> int:
    if draft.max_nodes is not None:
        return draft.max_nodes
    if not is_on_host(draft.row_starts):
        raise ValueError("a draft whose row_starts are on a GPU needs max_nodes")
    return int(np.diff(Cpu().integers(draft.row_starts)).max(initial=1))


class Batch(_native.Handle):
    """Slots that each hold a sequence. Belongs to one thread at a time.

    In each call, sequence i is the one in slots[i], which defaults to i; -1 skips it. A CUDA batch works on
    torch's current stream without waiting for it, and returns tensors. A CPU batch returns NumPy arrays.
    Tokens to advance by are [sequences], [sequences, length] padded with -1, or `Spans`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        slot_count: int = 256,
        device: Any = "cpu",
        *,
        max_rollback: int = 0,
        arena_bytes: int = 0,
        max_prepared_rows: int = 0,
    ) -> None:
        require_vocabulary(vocabulary)
        if slot_count < 1:
            raise ValueError("a batch has at least one slot")
        self.max_prepared_rows = max_prepared_rows or min(max(slot_count, 1024), 8192)
        self._device = open_device(device)
        options = _native.BatchOptions(
            device=self._device.kind,
            cuda_ordinal=self._device.ordinal,
            slot_count=slot_count,
            max_rollback=max_rollback,
            arena_bytes=arena_bytes,
            max_prepared_rows=self.max_prepared_rows,
        )
        self.vocabulary = vocabulary
        self.slot_count = slot_count
        self._prepared: _native.BatchRows | None = None
        opened, pointer = self._device, _native.create(library.gm_batch_create, vocabulary, byref(options))
        super().__init__(pointer, lambda _: opened.free(lambda: library.gm_batch_free(pointer), asked=False))

    def close(self) -> None:
        """Frees the batch, which waits for the device. During a capture, the next batch to be made or closed
        does that. No graph that holds the batch's calls may be replayed afterwards."""
        if self._finalizer.detach():
            pointer = self._as_parameter_
            self._device.free(lambda: library.gm_batch_free(pointer), asked=True)

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def join(
        self,
        slot: int,
        grammar: Grammar | None,
        *,
        max_tokens: int = 0,
        stop_tokens: Sequence[int] | None = None,
        marker_tokens: Sequence[int] = (),
        marker_text: str | None = None,
        max_reasoning_tokens: int = 0,
        min_answer_tokens: int = 0,
        temperature: float = 0.0,
        seed: int = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        min_p: float | None = None,
    ) -> None:
        """Starts a sequence, as gm_batch_join does. None is free text.

        A grammar is uploaded on first use, and stays until no slot uses it and another needs its room.
        A filter is off at None, 0 or -1, and top_p also at 1.
        """
        if grammar is not None and not isinstance(grammar, Grammar):
            raise TypeError(f"expected a gramask.Grammar, not {type(grammar).__name__}")
        request = _native.request(
            grammar,
            stop_tokens,
            marker_tokens,
            marker_text,
            max_reasoning_tokens=max_reasoning_tokens,
            min_answer_tokens=min_answer_tokens,
            max_tokens=max_tokens,
            temperature=temperature,
            seed=seed,
            top_k=_top_k(top_k),
            top_p=0.0 if top_p == 1 else _share(top_p),
            min_p=_share(min_p),
        )
        self._call(library.gm_batch_join, _native.int32(slot), byref(request))

    def leave(self, slot: int) -> None:
        self._call(library.gm_batch_leave, _native.int32(slot))

    def release(self, grammar: Grammar) -> None:
        """Frees a grammar's room in the arena at once, and fails any slot that still uses it."""
        if not isinstance(grammar, Grammar):
            return
        try:
            self._call(library.gm_batch_release, grammar)
        except GramaskError as error:
            if error.status != Status.ARGUMENT or "not uploaded" not in str(error):
                raise

    def save(self, slot: int) -> SavedSequence:
        """Copies a sequence to the host, which waits for the device. The slot keeps it until `leave`."""
        state = create_string_buffer(library.gm_saved_sequence_bytes())
        self._call(library.gm_batch_save, _native.int32(slot), state)
        pointer = c_void_p()
        self._call(library.gm_batch_get_grammar, slot, byref(pointer))
        return SavedSequence(state.raw, adopt(pointer, self.vocabulary) if pointer else None)

    def restore(self, slot: int, saved: SavedSequence) -> None:
        """Resumes a sequence from any batch of this process, in place of what the slot holds."""
        if not isinstance(saved, SavedSequence):
            raise TypeError(f"expected a gramask.SavedSequence, not {type(saved).__name__}")
        if len(saved.state) != library.gm_saved_sequence_bytes():
            raise ValueError("the saved sequence is damaged: it has the wrong length")
        self._call(library.gm_batch_restore, _native.int32(slot), saved.grammar, saved.state)

    def prepare(self, slots: Array = None, *, after: Array = None, draft: Draft | None = None) -> None:
        """Advances by `after`, and builds the masks for `apply_prepared` or `sample_prepared`.

        Call it before the forward pass. On CUDA it runs on a side stream, after the current stream's work so
        far, and the batch's next call waits for it. Leave its arrays unchanged until the masks are used.
        """
        source = next((each for each in (draft, after, slots) if each is not None), range(self.slot_count))
        rows = self._rows(_sequence_count(source), slots, draft)
        spans = None if after is None else self._spans(after, rows.count)
        self._require_open()
        if (needed := rows.count * max(rows.node_count, 1)) > self.max_prepared_rows:
            raise ValueError(
                f"preparing takes {needed} rows, and max_prepared_rows is {self.max_prepared_rows}"
            )
        self._prepared = None
        stream = self._device.side_stream((rows, spans))
        if spans is not None and spans.length != 1:
            _native.call(library.gm_batch_advance_spans, self, byref(rows), byref(spans), stream)
        tokens = spans.tokens if spans is not None and spans.length == 1 else None
        _native.call(library.gm_batch_prepare, self, byref(rows), tokens, stream)
        self._prepared = rows

    def wait_for_prepare(self) -> None:
        """Makes the current stream wait for `prepare`, as every other call does. The host does not wait.

        It is needed only where a graph holds `prepare` or the use of its masks, but not both.
        """
        self._device.stream()

    def apply_prepared(
        self, logits: Array, *, shard_start: int | None = None, token_map: Array = None
    ) -> None:
        """As `mask`, for the rows of the last `prepare`."""
        described, row_count = self._writable(logits, shard_start, token_map)
        self._call(library.gm_batch_apply_prepared, byref(self._prepared_rows(row_count)), byref(described))

    def sample_prepared(self, logits: Array, *, log_probabilities: bool = False) -> Array:
        """As `sample`, for the rows of the last `prepare`. Give the tokens to the next, which advances."""
        described, row_count = describe_logits(logits, self._device.name, False)
        rows = self._prepared_rows(row_count)
        tokens = self._device.empty(*rows.shape)
        logarithms = self._device.empty(*rows.shape, dtype="float32") if log_probabilities else None
        picks = _native.Picks(tokens=address(tokens), log_probabilities=address(logarithms))
        self._call(library.gm_batch_sample_prepared, byref(rows), byref(described), byref(picks))
        return Picks(tokens, logarithms) if log_probabilities else tokens

    def mask(
        self,
        logits: Array,
        slots: Array = None,
        *,
        after: Array = None,
        draft: Draft | None = None,
        shard_start: int | None = None,
        token_map: Array = None,
    ) -> None:
        """Sets forbidden logits to minus infinity, in place.

        `after` holds tokens to advance by first. With a draft there is a row for each node. `shard_start` is
        the token of column 0 where a row is split between ranks. `token_map` has the token of each column,
        for a draft head.
        """
        described, row_count = self._writable(logits, shard_start, token_map)
        rows = self._rows_of_logits(row_count, slots, draft)
        spans = None if after is None else self._spans(after, rows.count)
        if spans is not None and spans.length == 1:
            self._call(library.gm_batch_advance_and_mask, byref(rows), spans.tokens, byref(described))
            return
        if spans is not None:
            self._call(library.gm_batch_advance_spans, byref(rows), byref(spans))
        self._call(library.gm_batch_mask, byref(rows), byref(described))

    def advance(self, tokens: Array, slots: Array = None) -> None:
        """A forbidden token fails that slot alone; -1 is no token."""
        rows = self._rows(_sequence_count(tokens), slots)
        self._call(library.gm_batch_advance_spans, byref(rows), byref(self._spans(tokens, rows.count)))

    def sample(
        self,
        logits: Array,
        slots: Array = None,
        *,
        draft: Draft | None = None,
        log_probabilities: bool = False,
    ) -> Array:
        """Picks an allowed token for each sequence and advances by it. With a draft: one for each node.

        With `log_probabilities` it returns `Picks`, and takes the place of the last `prepare`.
        """
        described, row_count = describe_logits(logits, self._device.name, False)
        rows = self._rows_of_logits(row_count, slots, draft)
        if not log_probabilities:
            tokens = self._device.empty(*rows.shape)
            self._call(library.gm_batch_sample, byref(rows), byref(described), address(tokens))
            return tokens
        self._call(library.gm_batch_prepare, byref(rows), None)
        self._prepared = rows
        picks = self.sample_prepared(logits, log_probabilities=True)
        self._prepared = None
        starts = rows.arrays.get("row_starts")
        self.advance(
            picks.tokens if starts is None else Spans(picks.tokens, starts), rows.arrays.get("slots")
        )
        return picks

    def statuses(self, slots: Array = None) -> Array:
        """A SlotStatus value for each sequence."""
        return self._query(library.gm_batch_get_status, self._rows(self._count(slots), slots))

    def narrowed(self, slots: Array = None) -> Array:
        """For each sequence, 1 if `max_tokens` has taken a token out of one of its masks, or ended it."""
        return self._query(library.gm_batch_get_narrowed, self._rows(self._count(slots), slots))

    def bitmask(self, slots: Array = None, *, draft: Draft | None = None) -> Array:
        """The masks as int32 [sequences, words], in XGrammar's and llguidance's layout.

        With a draft there is a row for each node, and the shape is its tokens' and then the words.
        """
        rows = self._rows(_sequence_count(draft) if draft else self._count(slots), slots, draft)
        words = self._device.empty(*rows.shape, (len(self.vocabulary) + 31) // 32)
        bitmask = describe_bitmask(words, self._device.name, True)
        self._call(library.gm_batch_fill_bitmask, byref(rows), byref(bitmask))
        return words

    def fill_bitmask(self, bitmask: Array, slots: Array = None, *, draft: Draft | None = None) -> None:
        """As `bitmask`, into the first rows of the caller's array. By default it fills them all."""
        described = describe_bitmask(bitmask, self._device.name, True)
        count = described.row_count if slots is None else len(slots)
        rows = self._rows(_sequence_count(draft) if draft else count, slots, draft)
        self._call(library.gm_batch_fill_bitmask, byref(rows), byref(described))

    def apply_bitmask(
        self,
        logits: Array,
        bitmask: Array,
        rows: Array = None,
        *,
        shard_start: int | None = None,
        token_map: Array = None,
    ) -> None:
        """Masks logits by anyone's bitmask, in place, and touches no sequence.

        Row i of the logits takes row rows[i] of the bitmask, which defaults to i; -1 leaves it as it is.
        """
        described, row_count = self._writable(logits, shard_start, token_map)
        words = describe_bitmask(bitmask, self._device.name, False)
        if rows is None and words.row_count < row_count:
            raise ValueError(f"the logits have {row_count} rows, and the bitmask {words.row_count}")
        column = None if rows is None else self._column(rows, row_count, "rows")
        chosen = _native.BatchRows(count=row_count, slots=address(column))
        self._call(library.gm_batch_apply_bitmask, byref(chosen), byref(words), byref(described))

    def forced_text(self, limit: int, slots: Array = None) -> list[bytes]:
        """Jump-forward: up to `limit` of the bytes that must come next. It waits for the device."""
        rows = self._rows(self._count(slots), slots)
        text = self._device.empty(rows.count, _native.int32(limit), dtype="uint8")
        lengths = self._device.empty(rows.count)
        self._call(library.gm_batch_get_forced_text, byref(rows), address(text), limit, address(lengths))
        return [bytes(row[:length]) for row, length in zip(text.tolist(), lengths.tolist(), strict=True)]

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
        return self._query(library.gm_batch_check_draft, self._rows(_sequence_count(draft), slots, draft))

    def commit_draft(self, draft: Draft, nodes: Array, slots: Array = None) -> None:
        self._update(library.gm_batch_commit_draft, nodes, slots, draft)

    def rollback(self, counts: Array, slots: Array = None) -> None:
        """Undoes each sequence's last tokens, up to `max_rollback` of them."""
        self._update(library.gm_batch_rollback, counts, slots)

    def fork(self, parents: Array, slots: Array = None, *, seeds: Array = None) -> None:
        """Each slot becomes a copy of its parent as it was before the call; -1 for none.

        The copies keep their parents' seeds, unless `seeds` has new ones.
        """
        rows = self._rows(len(parents), slots)
        column = self._column(parents, rows.count, "parents")
        if seeds is not None and len(seeds) != rows.count:
            raise ValueError(f"expected {rows.count} seeds, not {len(seeds)}")
        halves = None if seeds is None else self._device.seeds(seeds)
        self._call(library.gm_batch_fork, byref(rows), address(column), address(halves))

    def _require_open(self) -> None:
        if not self._finalizer.alive:
            raise ValueError("the batch is closed")

    def _call(self, function: Callable[..., int], *arguments: Any) -> None:
        self._require_open()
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

    def _writable(
        self, logits: Array, shard_start: int | None, token_map: Array
    ) -> tuple[_native.Logits, int]:
        placement = {} if shard_start is None else {"is_shard": True, "first_token": shard_start}
        described, row_count = describe_logits(logits, self._device.name, True, **placement)
        if token_map is not None:
            described.array = self._column(token_map, described.width, "token_map")
            described.token_map = address(described.array)
        return described, row_count

    def _spans(self, given: Array | Spans, count: int) -> _native.TokenSpans:
        if isinstance(given, Spans):
            tokens = self._column(given.tokens, len(given.tokens), "tokens")
            starts = self._column(given.starts, count + 1, "starts")
            spans = _native.TokenSpans(
                tokens=address(tokens), starts=address(starts), token_count=len(tokens)
            )
        else:
            tokens, starts = self._device.integers(given), None
            shape = tuple(tokens.shape)
            if shape[:1] != (count,) or len(shape) > 2 or 0 in shape[1:]:
                raise ValueError(f"expected tokens of shape {(count,)} or ({count}, length), not {shape}")
            spans = _native.TokenSpans(tokens=address(tokens), length=shape[1] if len(shape) == 2 else 1)
        spans.arrays = (tokens, starts)
        return spans

    def _rows(self, count: int, slots: Array, draft: Draft | None = None) -> _native.BatchRows:
        """The struct keeps its `arrays` alive, and has the `shape` of an array with an entry for each row."""
        if slots is None and count > self.slot_count:
            raise ValueError(f"{count} sequences don't fit in {self.slot_count} slots")
        shape: tuple[int, ...] = (count,)
        sizes, given = {}, {"slots": (slots, shape)}
        if draft and draft.row_starts is not None:
            shape = (len(draft.tokens),)
            sizes = {"node_count": _max_nodes(draft), "row_count": shape[0]}
        elif draft:
            shape = (count, len(draft.tokens[0]) if count else 0)
            sizes = {"node_count": shape[1]}
        if draft:
            given |= {
                "row_starts": (draft.row_starts, (count + 1,)),
                "draft_tokens": (draft.tokens, shape),
                "first_child": (draft.first_child, shape),
                "next_sibling": (draft.next_sibling, shape),
            }
        arrays = {name: self._shaped(*each, name) for name, each in given.items() if each[0] is not None}
        addresses = {name: address(array) for name, array in arrays.items()}
        rows = _native.BatchRows(count=count, **sizes, **addresses)
        rows.arrays, rows.shape = arrays, shape
        rows.has_copies = any(array is not given[name][0] for name, array in arrays.items())
        return rows

    def _rows_of_logits(self, row_count: int, slots: Array, draft: Draft | None) -> _native.BatchRows:
        rows = self._rows(_sequence_count(draft) if draft else row_count, slots, draft)
        if row_count != math.prod(rows.shape):
            raise ValueError(f"the draft has {math.prod(rows.shape)} nodes, and the logits {row_count} rows")
        return rows

    def _prepared_rows(self, row_count: int) -> _native.BatchRows:
        rows = self._prepared
        if rows is None:
            raise ValueError("no masks are prepared: call prepare() first")
        if rows.has_copies and self._device.captures_without_side_stream():
            raise ValueError(
                "a graph would outlive the copies that prepare() made: give it int32 CUDA tensors"
            )
        if not rows.arrays and row_count < rows.count:
            return self._rows(row_count, None)
        if row_count != math.prod(rows.shape):
            raise ValueError(f"{math.prod(rows.shape)} rows are prepared, and the logits have {row_count}")
        return rows
