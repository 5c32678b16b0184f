"""SGLang's grammar backend, with Gramask ahead of SGLang's own."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    InvalidGrammarObject,
)

from ..constraints import BadRequestError, Compiler, Constraint, Kind, ours_or_theirs
from ..settings import Settings
from ..tokenizers import vocabulary_of
from .sequence import Sequence, logger

_Key = tuple[str, str]
_KINDS: dict[str, Kind] = {
    "json": "json",
    "regex": "regex",
    "ebnf": "grammar",
    "full_assistant_ebnf": "grammar",
    "structural_tag": "structural_tag",
}
_ANY_JSON = ("json", "$$ANY$$")


class Handover(BaseGrammarObject):
    """A grammar of SGLang's own backend, with the reason, which each request logs as it unpacks this."""

    def __init__(self, grammar: Any, reason: str) -> None:
        super().__init__()
        self.grammar, self.reason = grammar, reason

    def copy(self) -> Handover:
        return Handover(self.grammar.copy(), self.reason)

    def memory_size_bytes(self) -> Any:
        return self.grammar.memory_size_bytes()


class Backend(BaseGrammarBackend):
    """SGLang compiles on this backend's threads, caches the result, and gives each request a copy."""

    def __init__(
        self,
        own: Any,
        settings: Settings,
        tokenizer: Any,
        width: int,
        stop_tokens: Collection[int] | None,
        compact: bool,
    ) -> None:
        super().__init__(cache_limit_bytes=settings.cache_bytes)
        self._own, self._compact = own, compact
        self._compiler = Compiler(vocabulary_of(tokenizer, width), settings)
        extra = getattr(tokenizer, "additional_stop_token_ids", None)
        stops = {tokenizer.eos_token_id, *(stop_tokens or ()), *(extra or ())}
        self._stop_tokens = sorted(token for token in stops if token is not None and 0 <= token < width)

    def _init_value_dispatch(self, key: _Key, require_reasoning: bool) -> Any:
        try:
            grammar, reason = ours_or_theirs(lambda: self._ours(key), lambda: self._theirs(key), logger)
        except BadRequestError as error:
            return InvalidGrammarObject(str(error))
        return grammar if reason is None else Handover(grammar, reason)

    def _ours(self, key: _Key) -> Sequence:
        constraint = Constraint(_KINDS[key[0]], "{}" if key == _ANY_JSON else key[1], self._compact)
        return Sequence(self._compiler, self._compiler.compile(constraint), key, self._stop_tokens)

    def _theirs(self, key: _Key) -> Any:
        grammar = self._own._init_value_dispatch(key, False)
        if isinstance(grammar, InvalidGrammarObject):
            raise ValueError(grammar.error_message)
        return grammar

    def compile_framed_grammar(self, grammar: Any, frame: Callable[..., Any]) -> Any:
        """A few reasoning formats put the answer inside an XGrammar tag, as a compiled grammar of its own."""
        inner = grammar.grammar if isinstance(grammar, Handover) else self._theirs(grammar.key)
        framed = self._own.compile_framed_grammar(inner, frame)
        return framed and Handover(framed, "the model's reasoning format frames the answer")

    # The wrapper for reasoning calls these for a request with no grammar, under strict thinking.
    allocate_vocab_mask = staticmethod(Sequence.allocate_vocab_mask)
    move_vocab_mask = staticmethod(Sequence.move_vocab_mask)
    apply_vocab_mask = staticmethod(Sequence.apply_vocab_mask)

    def reset(self) -> None:
        super().reset()
        self._own.reset()
