"""What a logits processor can learn about the Transformers call that it runs in.

A processor is given only tokens and scores. Those can't tell a new prompt from the next step, or an
assistant's tokens from the model's, so the answers come from the call stack.
"""

import functools
import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import transformers
from transformers.generation.candidate_generator import AssistedCandidateGeneratorDifferentTokenizers

_GENERATE = inspect.unwrap(transformers.GenerationMixin.generate).__code__


@dataclass
class Generation:
    """One call of generate(), with its assistant's calls. It lives in that call's frame and ends with it."""

    states: dict[object, Any] = field(default_factory=dict)


def _callers() -> Iterator[FrameType]:
    frame = sys._getframe(1).f_back
    while frame:
        yield frame
        frame = frame.f_back


def current_generation() -> Generation | None:
    """None in a decoding loop of the caller's own."""
    frames = [frame for frame in _callers() if frame.f_code is _GENERATE]
    if not frames:
        return None
    variables = frames[-1].f_locals
    if (getattr(variables["generation_config"], "num_beam_groups", None) or 1) > 1:
        raise ValueError("group beam search can't be constrained: it shows a processor one group at a time")
    generation: Generation = variables.setdefault("_gramask_generation", Generation())
    return generation


def is_foreign_draft() -> bool:
    """Whether the tokens at hand are those of an assistant with another tokenizer."""
    return any(
        frame.f_code.co_name == "get_candidates"
        and isinstance(frame.f_locals.get("self"), AssistedCandidateGeneratorDifferentTokenizers)
        for frame in _callers()
    )


def refuse_continuous_batching(kind: type) -> None:
    """Makes generate_batch(), which drops the caller's processors unseen, raise where one is of this kind."""
    original = transformers.GenerationMixin.generate_batch

    @functools.wraps(original)
    def generate_batch(*arguments: Any, **keywords: Any) -> Any:
        calls = [keywords, *(frame.f_locals for frame in _callers() if frame.f_code is _GENERATE)]
        if any(isinstance(each, kind) for call in calls for each in call.get("logits_processor") or ()):
            raise ValueError(
                "Transformers ignores logits processors in generate_batch() and with "
                'cache_implementation="paged", so the output would be unconstrained: use another cache'
            )
        return original(*arguments, **keywords)

    transformers.GenerationMixin.generate_batch = generate_batch
