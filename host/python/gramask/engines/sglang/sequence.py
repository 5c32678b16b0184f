"""One request's place in its grammar, as SGLang's scheduler sees it."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Collection
from http import HTTPStatus
from typing import Any

from sglang.srt.constrained.base_grammar_backend import BaseGrammarObject
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarObject
from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend
from sglang.srt.managers.req import FINISH_ABORT

from ...grammar import Grammar
from ..constraints import Compiler

logger = logging.getLogger("sglang.gramask")

# Those whose rows may be left with no token at all: `min_tokens` forbids their stops, or they have failed.
cornered: weakref.WeakSet[Sequence] = weakref.WeakSet()


class Sequence(BaseGrammarObject):
    """SGLang ends one request on a ValueError from `accept_token`, and the server on any other exception.

    So a fault only aborts the request. Until that takes hold, the sequence allows no token and accepts none.
    """

    # The masks are packed as XGrammar's are, and SGLang has a kernel for those on each kind of device.
    allocate_vocab_mask = staticmethod(XGrammarGrammarBackend.allocate_vocab_mask)
    move_vocab_mask = staticmethod(XGrammarGrammarBackend.move_vocab_mask)
    apply_vocab_mask = staticmethod(XGrammarGrammarBackend.apply_vocab_mask)

    def __init__(
        self, compiler: Compiler, grammar: Grammar, key: tuple[str, str], stop_tokens: list[int]
    ) -> None:
        super().__init__()
        self._compiler, self.key, self.stop_tokens = compiler, key, stop_tokens
        self.matcher, _ = compiler.start(grammar, stop_tokens)
        self.failure: str | None = None
        self.request: weakref.ref[Any] | None = None
        self._has_stopped = False

    def restart(self, more_stops: Collection[int], max_tokens: int, marker: tuple[int, ...]) -> None:
        """Takes a request's own settings, before its first token."""
        stops = {*self.stop_tokens, *more_stops}
        self.matcher, _ = self._compiler.start(self.matcher.grammar, stops, max_tokens, marker)

    def copy(self) -> Sequence:
        """At the start of the grammar, as SGLang expects."""
        return Sequence(self._compiler, self.matcher.grammar, self.key, self.stop_tokens)

    def memory_size_bytes(self) -> int:
        return self.matcher.grammar.table_bytes

    def fail(self, error: Exception) -> None:
        logger.error("Gramask failed on a request", exc_info=error)
        self.failure, self._has_stopped = f"Gramask failed: {error}", False
        cornered.add(self)
        # A refusal is not enough: SGLang reports a stop in first place as success before it asks the grammar.
        if request := self.request and self.request():
            reason = FINISH_ABORT(self.failure, HTTPStatus.INTERNAL_SERVER_ERROR, "InternalServerError")
            request.request_finish(reason)

    def accept_token(self, token: int) -> None:
        if not self._has_stopped and not self.try_accept_tokens([token]):
            raise ValueError(self.failure or f"the grammar forbids token {token}")

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self.failure or self._has_stopped:
            return False
        try:
            count = self.matcher.accept_tokens(tokens)
            if count < len(tokens):
                self.matcher.rollback(count)
                return False
            self.current_token, self._has_stopped = tokens[-1], self.matcher.is_terminated
        except Exception as error:
            self.fail(error)
        return not self.failure

    def rollback(self, k: int) -> None:
        self._has_stopped &= k == 0
        try:
            self.matcher.rollback(k)
        except Exception as error:
            self.fail(error)

    def is_terminated(self) -> bool:
        return self._has_stopped

    def forced_tokens(self, limit: int) -> list[int]:
        try:
            return self.matcher.forced_tokens(limit)
        except Exception as error:
            self.fail(error)
            return []

    def fill_vocab_mask(self, vocab_mask: Any, idx: int) -> None:
        try:
            if not self.failure:
                self.matcher.fill_bitmask(vocab_mask, idx)
        except Exception as error:
            self.fail(error)
        if self.failure:
            vocab_mask[idx] = 0


def sole_sequence(grammar: Any) -> Sequence | None:
    """The sound sequence that alone decides a request's next mask, if there is one."""
    if type(grammar) is ReasonerGrammarObject and grammar.tokens_after_end >= 0:
        grammar = grammar.grammar
    return grammar if isinstance(grammar, Sequence) and not grammar.failure else None
