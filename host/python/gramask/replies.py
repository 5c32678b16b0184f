"""Reads what hosted models send back.

Providers keep adding ways for a reply to end, so each reader lists the good ones, and any other has no value.
"""

import enum
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

_CHAT_ENDINGS = {"stop", "tool_calls", "function_call", "eos", "eos_token", "stop_sequence"}
_TOKEN_LIMITS = {
    "length",
    "model_length",
    "max_tokens",
    "MAX_TOKENS",
    "max_output_tokens",
    "model_context_window_exceeded",
}
_GEMINI_BLOCKS = {"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"}
# Items of OpenAI's Responses that wait for the caller, and have no JSON arguments.
_OTHER_CALLS = {
    "custom_tool_call",
    "computer_call",
    "shell_call",
    "local_shell_call",
    "apply_patch_call",
    "mcp_approval_request",
}


class Shape(enum.Enum):
    """How a provider writes the turns of a conversation."""

    MESSAGES = enum.auto()
    CONTENTS = enum.auto()  # Gemini
    STEPS = enum.auto()  # Gemini's Interactions


@dataclass(frozen=True)
class Call:
    """`arguments` is JSON text, or None for a tool whose input is not JSON, such as a custom tool."""

    name: str
    arguments: str | None


@dataclass(frozen=True)
class Reply:
    """The first candidate of a reply. `unfinished` says how it ended, where that was no good ending."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    refusal: str | None = None
    unfinished: str | None = None
    shape: Shape | None = None


def _get(holder: Any, *names: str) -> Any:
    """A field of a dict or of an SDK's object, under any of its names."""
    for name in names:
        value = holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
        if value is not None:
            return value
    return None


def _of_type(parts: Any, kind: str) -> list[Any]:
    return [part for part in parts or () if _get(part, "type") == kind]


def _joined(parts: Any, field: str = "text") -> str:
    return "".join(_get(part, field) or "" for part in parts)


def _has(holder: Any, name: str) -> bool:
    return name in holder if isinstance(holder, Mapping) else hasattr(holder, name)


def _last_run(items: Any, kinds: set[str]) -> list[Any]:
    """The items after the last one of another kind: what comes before a tool's result is not the answer."""
    run: list[Any] = []
    for item in items or ():
        run = [*run, item] if _get(item, "type") in kinds else []
    return run


def _call(holder: Any, field: str = "arguments") -> Call:
    value = _get(holder, field)
    text = value if isinstance(value, str) else json.dumps({} if value is None else value)
    return Call(_get(holder, "name") or "", text if text.strip() else "{}")


def _unfinished(reason: Any, good: Iterable[str]) -> str | None:
    if reason in good:
        return None
    if reason in _TOKEN_LIMITS:
        return "the reply hit the token limit; make it shorter"
    return f"the reply did not finish: it ended with {reason or 'no reason'}"


def _chat_message(message: Any, unfinished: str | None) -> Reply:
    """OpenAI's assistant message, which Mistral, Cohere and Ollama follow."""
    content = _get(message, "content") or ""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    calls = [
        _call(function)
        if (function := _get(each, "function"))
        else Call(_get(_get(each, "custom"), "name") or "", None)
        for each in _get(message, "tool_calls") or ()
    ]
    if not calls and (older := _get(message, "function_call")):
        calls = [_call(older)]
    refusal = _get(message, "refusal") or _joined(_of_type(parts, "refusal"), "refusal") or None
    return Reply(_joined(_of_type(parts, "text")), tuple(calls), refusal, unfinished)


def _openai_chat(reply: Any) -> Reply:
    choice = next(iter(_get(reply, "choices")), {"finish_reason": None})
    # A server sends null until the reply ends. Only a reply that its caller trimmed lacks the field.
    reason = _get(choice, "finish_reason") if _has(choice, "finish_reason") else "stop"
    message = _get(choice, "message") or {"content": _get(choice, "text")}  # the second is of Completions
    if reason == "content_filter":
        return Reply(refusal=_get(message, "refusal") or reason)
    return _chat_message(message, _unfinished(reason, _CHAT_ENDINGS))


def _openai_responses(reply: Any) -> Reply:
    output = _get(reply, "output")
    messages = _of_type(output, "message")
    reason = _get(_get(reply, "incomplete_details"), "reason")
    refusals = [part for each in messages for part in _of_type(_get(each, "content"), "refusal")]
    if refusals or reason == "content_filter":
        return Reply(refusal=_joined(refusals, "refusal") or reason or "refusal")
    answers = [each for each in messages if _get(each, "phase") == "final_answer"]
    answers = answers or [each for each in messages if _get(each, "phase") is None][-1:]
    functions = _of_type(output, "function_call")
    calls = [_call(each) for each in functions] + [
        Call(_get(each, "name", "type"), None) for each in output if _get(each, "type") in _OTHER_CALLS
    ]
    endings = [
        reason or _get(reply, "status"),
        *filter(None, (_get(each, "status") for each in answers + functions)),
    ]
    return Reply(
        "".join(_joined(_of_type(_get(each, "content"), "output_text")) for each in answers),
        tuple(calls),
        unfinished=next(filter(None, (_unfinished(each, {"completed"}) for each in endings)), None),
    )


def _anthropic(reply: Any) -> Reply:
    content, reason = _get(reply, "content"), _get(reply, "stop_reason")
    text = _joined(_of_type(_last_run(content, {"text", "thinking", "redacted_thinking"}), "text"))
    if reason == "refusal":
        return Reply(refusal=text or reason)
    calls = tuple(_call(each, "input") for each in _of_type(content, "tool_use"))
    return Reply(text, calls, unfinished=_unfinished(reason, {"end_turn", "stop_sequence", "tool_use"}))


def _gemini(reply: Any) -> Reply:
    candidate = next(iter(_get(reply, "candidates") or ()), None)
    blocked = _get(_get(reply, "promptFeedback", "prompt_feedback"), "blockReason", "block_reason")
    reason = blocked or _get(candidate, "finishReason", "finish_reason")
    reason = getattr(reason, "name", reason)  # the SDK gives an enum
    if blocked or reason in _GEMINI_BLOCKS:
        return Reply(refusal=reason)
    parts = [part for part in _get(_get(candidate, "content"), "parts") or () if not _get(part, "thought")]
    calls = filter(None, (_get(part, "functionCall", "function_call") for part in parts))
    return Reply(
        _joined(parts),
        tuple(_call(each, "args") for each in calls),
        unfinished=_unfinished(reason, {"STOP"}),
        shape=Shape.CONTENTS,
    )


def _gemini_interaction(reply: Any) -> Reply:
    steps = _last_run(_get(reply, "steps"), {"thought", "model_output", "function_call"})
    outputs = _of_type(steps, "model_output")
    reason = "an error" if any(_get(each, "error") for each in outputs) else _get(reply, "status")
    calls = tuple(map(_call, _of_type(steps, "function_call")))
    return Reply(
        "".join(_joined(_of_type(_get(each, "content"), "text")) for each in outputs),
        calls,
        unfinished=_unfinished(reason, {"completed", "requires_action"} if calls else {"completed"}),
        shape=Shape.STEPS,
    )


def _ollama(reply: Any) -> Reply:
    reason = (_get(reply, "done_reason") or "stop") if _get(reply, "done") else None
    message = _get(reply, "message") or {"content": _get(reply, "response")}
    return _chat_message(message, _unfinished(reason, {"stop"}))


def _cohere(reply: Any) -> Reply:
    good = {"COMPLETE", "STOP_SEQUENCE", "TOOL_CALL"}
    return _chat_message(_get(reply, "message"), _unfinished(_get(reply, "finish_reason"), good))


def read_reply(reply: Any) -> Reply:
    """From a provider's reply, as a dict or as its SDK's object, or from the bare text."""
    if isinstance(reply, str):
        return Reply(reply)
    if error := _get(reply, "error"):
        raise ValueError(f"the provider sent an error: {_get(error, 'message') or error}")
    for reader, field in (
        (_openai_chat, "choices"),
        (_openai_responses, "output"),
        (_gemini, "candidates"),
        (_gemini_interaction, "steps"),
        (_anthropic, "content"),
    ):
        if isinstance(_get(reply, field), list | tuple):
            return reader(reply)
    if _get(reply, "promptFeedback", "prompt_feedback") is not None:
        return _gemini(reply)
    if _has(reply, "done"):
        return _ollama(reply)
    if _has(reply, "finish_reason") and _has(reply, "message"):
        return _cohere(reply)
    raise TypeError(f"not a reply of OpenAI, Anthropic, Gemini, Cohere or Ollama: {type(reply).__name__}")
