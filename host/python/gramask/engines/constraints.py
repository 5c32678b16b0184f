"""Compiles a request's constraint, and decides who serves one that Gramask does not."""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

from ..cache import Cache
from ..errors import GramaskError, Status
from ..grammar import Grammar
from ..matcher import Matcher
from ..vocabulary import Vocabulary
from .settings import Settings

_Served = TypeVar("_Served")
Kind: TypeAlias = Literal["json", "json_object", "regex", "choice", "grammar", "structural_tag"]


@dataclass(frozen=True)
class Constraint:
    """`text` is JSON for a schema, a list of choices or a tag. A grammar is GBNF, XGrammar's EBNF or Lark."""

    kind: Kind
    text: str = ""
    compact: bool = False
    closed_objects: bool = False

    @property
    def is_json(self) -> bool:
        return self.kind in ("json", "json_object")

    def as_request(self) -> dict[str, Any]:
        value = json.loads(self.text) if self.kind == "choice" else self.text
        fields: dict[str, Any] = {self.kind: self.kind == "json_object" or value}
        if self.closed_objects and self.kind == "json":
            fields["disable_additional_properties"] = True
        return {"structured_outputs": fields}


class BadRequestError(ValueError):
    """No backend can serve the constraint. The message is for the client."""


class Compiler:
    """Any thread may use it."""

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self.vocabulary = vocabulary
        self._settings = settings
        self._cache = Cache(vocabulary, settings.cache_bytes)

    def compile(self, constraint: Constraint, cancelled: Callable[[], bool] | None = None) -> Grammar:
        options = self._settings.options.copy()
        if constraint.compact and constraint.is_json:
            options["whitespace"] = "compact"
        if cancelled:
            options["cancelled"] = cancelled
        return self._cache.compile(constraint.as_request(), **options)

    def start(
        self,
        grammar: Grammar,
        stop_tokens: Collection[int] | None,
        max_tokens: int = 0,
        marker_tokens: Sequence[int] = (),
    ) -> tuple[Matcher, dict[str, Any]]:
        """A matcher, and the keywords with which `Batch.join` starts the same sequence.

        It closes within `max_tokens` only where the settings ask for that, and a document fits.
        """
        keywords: dict[str, Any] = {"stop_tokens": sorted(stop_tokens or ()) or None}
        keywords["marker_tokens"] = marker_tokens
        if self._settings.close_in_budget and max_tokens > 0:
            steered: dict[str, Any] = keywords | {"max_tokens": max_tokens}
            with contextlib.suppress(GramaskError):
                return Matcher(grammar, **steered), steered
        return Matcher(grammar, **keywords), keywords


def ours_or_theirs(
    ours: Callable[[], _Served], theirs: Callable[[], _Served], logger: logging.Logger
) -> tuple[_Served, str | None]:
    """Calls `ours`, and the engine's own backend where that fails in any way. Else raises BadRequestError.

    What Gramask takes for malformed may be a dialect that the engine has always read, so the engine is asked
    then too. So it is where no document matches, which may be true only under Gramask's formats and output
    rules. What the engine serves comes with Gramask's reason.
    """
    try:
        return ours(), None
    except GramaskError as error:
        reason = str(error)
        if error.status == Status.CANCELLED:
            raise BadRequestError(reason) from None
    except Exception as error:
        reason = str(error)
        logger.exception("Gramask failed on a constraint")
    try:
        return theirs(), reason
    except Exception as error:
        raise BadRequestError(f"{reason} (the engine's own backend: {error})") from None


def log_fallback(logger: logging.Logger, request_id: str, reason: str) -> None:
    logger.warning("Gramask leaves request %r to the engine's own backend: %r", request_id, reason)


def with_fallback(
    ours: Callable[[], _Served], theirs: Callable[[], _Served], logger: logging.Logger, request_id: str
) -> _Served:
    """For an engine that compiles for each request."""
    served, reason = ours_or_theirs(ours, theirs, logger)
    if reason is not None:
        log_fallback(logger, request_id, reason)
    return served
