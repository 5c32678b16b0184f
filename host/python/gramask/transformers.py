"""A LogitsProcessor for Hugging Face Transformers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
import transformers

from .batch import Batch, SlotStatus
from .grammar import Grammar

_SPARE_ARENA_BYTES = 1 << 20


class LogitsProcessor(transformers.LogitsProcessor):
    """Constrains `generate`: greedy, sampled, assisted or with beams, for one prompt or a batch.

    Give one grammar for all prompts, or one for each, where None leaves a prompt free. With `max_tokens` set
    to `max_new_tokens`, every document is whole by then. It may serve one `generate` after another.
    """

    def __init__(self, grammar: Grammar | Sequence[Grammar | None], *, max_tokens: int = 0) -> None:
        self._grammars = [grammar] if isinstance(grammar, Grammar) else list(grammar)
        self._constraining = {each for each in self._grammars if each is not None}
        if not self._constraining:
            raise ValueError("there is no grammar to constrain by")
        self._vocabulary = next(iter(self._constraining)).vocabulary
        if not self._vocabulary.stop_tokens:
            raise ValueError("the vocabulary has no stop token, so generate() could never end a document")
        self._max_tokens = max_tokens
        self.reset()

    def reset(self) -> None:
        """Takes the next input as a prompt. Needed only where that prompt goes on from the last output."""
        self._batch: Batch | None = None
        self._previous = torch.empty(0, 0)
        self._prompt_length = 0

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        device = scores.device if scores.is_cuda else torch.device("cpu")
        # generate() may keep `scores` as the raw logits, so they are not masked in place.
        masked = scores.detach().to(device, copy=True, memory_format=torch.contiguous_format)
        batch = self._catch_up(input_ids.to(device, copy=True))
        batch.mask(masked)

        # Another processor, such as a minimum length, may have removed all that the grammar allows.
        starved = masked.amax(dim=-1) == -math.inf
        if starved.any():
            masked[starved] = 0.0
            batch.mask(masked)
        # Beam search keeps ended and impossible beams running. They must add no more text.
        ended = torch.as_tensor(batch.statuses()) >= SlotStatus.FINISHED
        if ended.any():
            masked[ended] = -math.inf
            masked[ended, self._vocabulary.stop_tokens[0]] = 0.0
        return masked.to(scores.device)

    def _catch_up(self, tokens: torch.Tensor) -> Batch:
        """Brings slot i to the end of row i."""
        parents = self._find_parents(tokens)
        if self._batch is None or parents is None:
            self._prompt_length = tokens.shape[1]
            self._batch = self._start(tokens)
        elif tokens.shape[1] == self._previous.shape[1] + 1:
            self._batch.fork(parents)
            self._batch.advance(tokens[:, -1])
        else:  # assisted generation has gone back to before a rejected draft
            self._join_all(self._batch)
            for column in tokens[:, self._prompt_length :].T:
                self._batch.advance(column)
        self._previous = tokens
        return self._batch

    def _find_parents(self, tokens: torch.Tensor) -> torch.Tensor | None:
        """The earlier row that each row goes on from, or None where these are new prompts."""
        row_count, known = tokens.shape[0], tokens.shape[1] - 1
        if (
            row_count != self._previous.shape[0]
            or not self._prompt_length <= known <= self._previous.shape[1]
        ):
            return None
        earlier, stems = self._previous[:, :known], tokens[:, :known]
        rows = torch.arange(row_count, device=tokens.device)
        if torch.equal(earlier, stems):
            return rows
        # Beams were reordered. Equal prompts may have different grammars, so a row's key names its grammar.
        groups = (rows // (row_count // len(self._grammars)))[:, None]
        keys = torch.cat([torch.cat([groups, earlier], dim=1), torch.cat([groups, stems], dim=1)])
        classes = torch.unique(keys, dim=0, return_inverse=True)[1]
        matches = classes[row_count:, None] == classes[None, :row_count]
        return matches.int().argmax(dim=1) if matches.any(dim=1).all() else None

    def _start(self, tokens: torch.Tensor) -> Batch:
        row_count = tokens.shape[0]
        if row_count % len(self._grammars):
            raise ValueError(f"there are {len(self._grammars)} grammars for {row_count} sequences")
        arena_bytes = sum(grammar.table_bytes for grammar in self._constraining) + _SPARE_ARENA_BYTES
        batch = Batch(self._vocabulary, row_count, tokens.device, max_rollback=1, arena_bytes=arena_bytes)
        self._join_all(batch)
        return batch

    def _join_all(self, batch: Batch) -> None:
        rows_each = batch.slot_count // len(self._grammars)
        for slot in range(batch.slot_count):
            grammar = self._grammars[slot // rows_each]
            batch.join(slot, grammar, max_tokens=0 if grammar is None else self._max_tokens)
