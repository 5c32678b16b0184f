"""Reads what hosted models send back: OpenAI Chat and Responses, Anthropic and Gemini."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_GEMINI_BLOCKS = {"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"}


@dataclass(frozen=True)
class Reply:
    """The first candidate of a reply. For a tool call, `text` is the JSON of its arguments."""

    text: str = ""
    tool: str | None = None
    refusal: str | None = None
    truncated: bool = False
    gemini: bool = False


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


def _arguments(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps({} if value is None else value)


def _openai_chat(reply: Any) -> Reply:
    choice = next(iter(_get(reply, "choices")), None)
    message, reason = _get(choice, "message"), _get(choice, "finish_reason")
    content = _get(message, "content") or _get(choice, "text") or ""  # the second is of Completions
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    refusal = _get(message, "refusal") or _joined(_of_type(parts, "refusal"), "refusal")
    if refusal or reason == "content_filter":
        return Reply(refusal=refusal or reason)
    for call in _get(message, "tool_calls") or ():
        function = _get(call, "function")
        return Reply(
            _arguments(_get(function, "arguments")), _get(function, "name"), truncated=reason == "length"
        )
    return Reply(_joined(_of_type(parts, "text")), truncated=reason == "length")


def _openai_responses(reply: Any) -> Reply:
    output = _get(reply, "output")
    parts = [part for message in _of_type(output, "message") for part in _get(message, "content") or ()]
    reason = _get(_get(reply, "incomplete_details"), "reason")
    if _of_type(parts, "refusal") or reason == "content_filter":
        return Reply(refusal=_joined(_of_type(parts, "refusal"), "refusal") or reason or "refusal")
    truncated = _get(reply, "status") == "incomplete"
    for call in _of_type(output, "function_call"):
        return Reply(_arguments(_get(call, "arguments")), _get(call, "name"), truncated=truncated)
    return Reply(_joined(_of_type(parts, "output_text")), truncated=truncated)


def _anthropic(reply: Any) -> Reply:
    content, reason = _get(reply, "content"), _get(reply, "stop_reason")
    text = _joined(_of_type(content, "text"))
    if reason == "refusal":
        return Reply(refusal=text or reason)
    truncated = reason in ("max_tokens", "model_context_window_exceeded")
    for call in _of_type(content, "tool_use"):
        return Reply(_arguments(_get(call, "input")), _get(call, "name"), truncated=truncated)
    return Reply(text, truncated=truncated)


def _gemini(reply: Any) -> Reply:
    candidate = next(iter(_get(reply, "candidates") or ()), None)
    blocked = _get(_get(reply, "promptFeedback", "prompt_feedback"), "blockReason", "block_reason")
    reason = blocked or _get(candidate, "finishReason", "finish_reason")
    reason = getattr(reason, "name", reason)  # the SDK gives an enum
    if blocked or reason in _GEMINI_BLOCKS:
        return Reply(refusal=reason, gemini=True)
    parts = [part for part in _get(_get(candidate, "content"), "parts") or () if not _get(part, "thought")]
    truncated = reason == "MAX_TOKENS"
    for call in filter(None, (_get(part, "functionCall", "function_call") for part in parts)):
        return Reply(_arguments(_get(call, "args")), _get(call, "name"), truncated=truncated, gemini=True)
    return Reply(_joined(parts), truncated=truncated, gemini=True)


def read_reply(reply: Any) -> Reply:
    """From a provider's reply, as a dict or as its SDK's object, or from the bare text."""
    if isinstance(reply, str):
        return Reply(reply)
    if error := _get(reply, "error"):
        raise ValueError(f"the provider sent an error: {_get(error, 'message') or error}")
    for reader, fields in (
        (_openai_chat, ("choices",)),
        (_openai_responses, ("output",)),
        (_gemini, ("candidates", "promptFeedback", "prompt_feedback")),
        (_anthropic, ("content",)),
    ):
        if isinstance(_get(reply, *fields), list | tuple) or _get(reply, *fields[1:]) is not None:
            return reader(reply)
    raise TypeError(f"not a reply of OpenAI, Anthropic or Gemini: {type(reply).__name__}")
