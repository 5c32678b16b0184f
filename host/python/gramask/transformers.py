"""A LogitsProcessor for Hugging Face Transformers.

A step never reads a tensor's values on the host, which would wait for the GPU. It branches on shapes alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from . import _generate
from .batch import Batch, SlotStatus
from .grammar import Grammar

_SPARE_ARENA_BYTES = 1 << 20
_NO_TOKEN = -1
_FORBIDDEN_TOKEN = 2**31 - 1


class _Sequences:
    """Keeps slot i at the end of row i. The slots after the rows hold each grammar's start, to fork from."""

    def __init__(
        self, grammars: list[Grammar | None], request: dict[str, Any], prompts: torch.Tensor
    ) -> None:
        (row_count, self.prompt_length), device = prompts.shape, prompts.device
        if row_count % len(grammars):
            raise ValueError(f"there are {len(grammars)} grammars for {row_count} sequences")
        constraining = {each for each in grammars if each is not None}
        self.batch = Batch(
            next(iter(constraining)).vocabulary,
            row_count + len(grammars),
            device,
            max_rollback=1,
            arena_bytes=sum(grammar.table_bytes for grammar in constraining) + _SPARE_ARENA_BYTES,
        )
        for index, grammar in enumerate(grammars):
            self.batch.join(row_count + index, grammar, **({} if grammar is None else request))
        self._starts = row_count + torch.arange(row_count, device=device) // (row_count // len(grammars))
        self._random = torch.Generator(device).manual_seed(0)
        self._latest_start = torch.full((), self.prompt_length, device=device)
        self.tokens = prompts
        self.batch.fork(self._starts)

    def is_next_step(self, tokens: torch.Tensor) -> bool:
        rows, length = self.tokens.shape
        return bool(tokens.shape == (rows, length + 1) and tokens.device == self.tokens.device)

    def step(self, tokens: torch.Tensor, may_be_new: bool) -> None:
        """Where some row goes on from no earlier one, all start anew if they may, and otherwise fail."""
        # Beams are reordered. Rows are matched by a hash, and only within one grammar's rows.
        weights = torch.randint(2**62, self.tokens.shape[1:], generator=self._random, device=tokens.device)
        stems, earlier = ((rows * weights).sum(dim=1) for rows in (tokens[:, :-1], self.tokens))
        matches = (stems[:, None] == earlier) & (self._starts[:, None] == self._starts)
        found, parents = matches.max(dim=1)
        goes_on = found.amin()
        self._latest_start = torch.where(goes_on, self._latest_start, tokens.shape[1])
        self.batch.fork(torch.where(goes_on, parents, self._starts))
        self.batch.advance(torch.where(goes_on, tokens[:, -1], _NO_TOKEN if may_be_new else _FORBIDDEN_TOKEN))
        self.tokens = tokens

    def is_step_back(self, tokens: torch.Tensor) -> bool:
        """Whether each row is an earlier part of itself, plus one token. This alone reads values."""
        known = tokens.shape[1] - 1
        self.prompt_length = int(self._latest_start)
        return (
            known >= self.prompt_length
            and tokens.device == self.tokens.device
            and bool(torch.equal(tokens[:, :known], self.tokens[:, :known]))
        )

    def replay(self, tokens: torch.Tensor) -> None:
        self.batch.fork(self._starts)
        for column in tokens[:, self.prompt_length :].T:
            self.batch.advance(column)
        self.tokens = tokens


class LogitsProcessor(transformers.LogitsProcessor):
    """Constrains `generate`: greedy, sampled, assisted or with beams, for one prompt or a batch.

    Give one grammar for all prompts, or one for each, where None leaves a prompt free. With `max_tokens` set
    to `max_new_tokens`, every document is whole by then. A reasoning model writes freely up to its marker.
    Each call of `generate` starts anew.
    """

    def __init__(
        self,
        grammar: Grammar | Sequence[Grammar | None],
        *,
        max_tokens: int = 0,
        marker_tokens: Sequence[int] = (),
        marker_text: str | None = None,
        max_reasoning_tokens: int = 0,
        min_answer_tokens: int = 0,
    ) -> None:
        self._grammars: list[Grammar | None] = [grammar] if isinstance(grammar, Grammar) else list(grammar)
        first = next((each for each in self._grammars if each is not None), None)
        if first is None:
            raise ValueError("there is no grammar to constrain by")
        if not first.vocabulary.stop_tokens:
            raise ValueError("the vocabulary has no stop token, so generate() could never end a document")
        self._stop = first.vocabulary.stop_tokens[0]
        self._request = {
            "max_tokens": max_tokens,
            "marker_tokens": marker_tokens,
            "marker_text": marker_text,
            "max_reasoning_tokens": max_reasoning_tokens,
            "min_answer_tokens": min_answer_tokens,
        }
        self.reset()

    def reset(self) -> None:
        """Takes the next input as a prompt. Only a decoding loop of your own can need it."""
        self._own_loop: _Sequences | None = None

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if _generate.is_foreign_draft():
            return scores  # the model checks each draft under the masks
        device = scores.device if scores.is_cuda else torch.device("cpu")
        # generate() may keep `scores` as the raw logits, so they are not masked in place.
        masked = scores.detach().to(device, copy=True, memory_format=torch.contiguous_format)
        batch = self._catch_up(input_ids.to(device, copy=True)).batch
        batch.mask(masked)

        # Another processor, such as a minimum length, may have removed all that the grammar allows.
        masked.masked_fill_(masked.amax(dim=-1, keepdim=True) == -math.inf, 0.0)
        batch.mask(masked)
        # Beam search keeps ended and impossible beams running. They must add no more text.
        ended = torch.as_tensor(batch.statuses())[: len(masked)] >= SlotStatus.FINISHED
        masked.masked_fill_(ended[:, None], -math.inf)
        masked[:, self._stop].masked_fill_(ended, 0.0)
        return masked.to(scores.device)

    def _catch_up(self, tokens: torch.Tensor) -> _Sequences:
        generation = _generate.current_generation()
        sequences = generation.states.get(self) if generation else self._own_loop
        if sequences and sequences.is_next_step(tokens):
            sequences.step(tokens, may_be_new=not generation)
        elif sequences and (generation or sequences.is_step_back(tokens)):
            sequences.replay(tokens)  # a draft was rejected
        elif generation:
            sequences = generation.states[self] = _Sequences(self._grammars, self._request, tokens)
        else:
            sequences = self._own_loop = _Sequences(self._grammars, self._request, tokens)
        return sequences


_generate.refuse_continuous_batching(LogitsProcessor)
