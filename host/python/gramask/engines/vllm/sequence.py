"""One request's place in its grammar, as vLLM's scheduler sees it."""

from dataclasses import dataclass
from typing import Any

from vllm.v1.structured_output.backend_types import StructuredOutputGrammar

from ...matcher import Matcher


@dataclass(eq=False)
class Sequence(StructuredOutputGrammar):
    """The matcher follows every token, even where the worker makes the masks, and so checks the worker."""

    matcher: Matcher
    join_keywords: dict[str, Any]
    # vLLM's reasoning parser says when the grammar starts, in place of a marker.
    is_gated: bool = False
    # Tokens that would end reasoning with no marker.
    banned_tokens: tuple[int, ...] = ()
    is_on_device: bool = False

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        matcher = self.matcher
        if len(tokens) == 1:
            return matcher.accept_token(tokens[0]) or matcher.is_terminated
        count = matcher.accept_tokens(tokens)
        if count == len(tokens) or matcher.is_terminated:
            return True
        matcher.rollback(count)
        return False

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return tokens[: self.matcher.check_tokens(tokens)]

    def rollback(self, num_tokens: int) -> None:
        self.matcher.rollback(num_tokens)

    def fill_bitmask(self, bitmask: Any, batch_index: int) -> None:
        """Only for a gated request. The manager fills all others in one call."""
        self.matcher.fill_bitmask(bitmask, batch_index)

    def is_terminated(self) -> bool:
        return self.matcher.is_terminated

    def reset(self) -> None:
        self.matcher.reset()
