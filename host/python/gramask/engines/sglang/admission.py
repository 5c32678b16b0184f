"""Fits a request's copy of a cached grammar to that request, before it is scheduled."""

import contextlib
import weakref
from typing import Any

from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarObject
from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend

from ...errors import GramaskError
from ..constraints import log_fallback
from .backend import Handover
from .sequence import Sequence, cornered, logger

_LONGEST_MARKER = 8


def after_arrival(is_compiling: bool, _manager: Any, request: Any) -> None:
    if not is_compiling:
        _admit(request)


def after_compiles(requests: list[Any], _manager: Any) -> None:
    for request in requests:
        _admit(request)


def _admit(request: Any) -> None:
    wrapper = request.grammar if isinstance(request.grammar, ReasonerGrammarObject) else None
    owner = wrapper or request
    grammar = owner.grammar
    if isinstance(grammar, Handover):
        log_fallback(logger, request.rid, grammar.reason)
        owner.grammar = grammar.grammar
    elif isinstance(grammar, Sequence):
        grammar.request = weakref.ref(request)
        try:
            _start(grammar, request, wrapper)
        except Exception as error:
            grammar.fail(error)


def _start(sequence: Sequence, request: Any, wrapper: Any) -> None:
    parameters = request.sampling_params
    if parameters.min_new_tokens:
        cornered.add(sequence)
    is_gated = wrapper is not None and wrapper.tokens_after_end < 0 and not wrapper.reasoning_in_grammar
    marker = wrapper.think_end_ids if is_gated and _suits_a_marker(sequence, wrapper) else ()
    # A gated sequence can't know how many tokens the reasoning will leave it.
    room = 0 if is_gated and not marker else parameters.max_new_tokens
    # Gramask refuses a stop that the document may need as text. SGLang still ends the request at it.
    for stops in (parameters.stop_token_ids or (), ()):
        with contextlib.suppress(GramaskError):
            sequence.restart(stops, room, marker)
            if marker:
                _pass_reasoning_on(wrapper)
            return


def _suits_a_marker(sequence: Sequence, wrapper: Any) -> bool:
    """Whitespace may follow a marker, which only JSON allows. Nor does JSON start as a tool call does."""
    is_plainly_reasoning = type(wrapper) is ReasonerGrammarObject and wrapper.tokens_in_think == 0
    can_ban_tools = len(wrapper.tool_start_ids) <= 1 and not wrapper.think_starts
    fits = len(wrapper.think_end_ids) <= _LONGEST_MARKER
    return sequence.key[0] == "json" and is_plainly_reasoning and can_ban_tools and fits


def _pass_reasoning_on(wrapper: Any) -> None:
    """The sequence then sees every token, so the request can't stop as it reasons, and can be steered."""
    wrapper.set_reasoning_in_grammar()
    # SGLang's parser would also end reasoning at a tool call's first token, so the wrapper must ban that.
    if not wrapper.enable_token_filter:
        wrapper.enable_token_filter, wrapper.max_think_tokens = True, -1
        wrapper.token_filter_fn = XGrammarGrammarBackend.set_token_filter  # llguidance's does nothing
    wrapper.think_excluded_token_ids = [*(wrapper.think_excluded_token_ids or ()), *wrapper.tool_start_ids]
