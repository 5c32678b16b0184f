"""Valid values from a hosted model, whose logits can't be masked: generate, validate, feed errors back."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from .options import Adapter, CompileOptions, Model, Schema, schema_text
from .replies import Reply, read_reply
from .validation import Finding, Outcome, Result, validate

if TYPE_CHECKING:
    from typing_extensions import Unpack

MAX_RETRIES = 3
_TRIGGER, _CLOSER = "<tool_call>", "</tool_call>"

_Instance = TypeVar("_Instance", bound=Model)
_Value = TypeVar("_Value")
Ask = Callable[[list[Any]], Any]


class NoValueError(Exception):
    """The model refused, or its last try was invalid: `result.outcome` says which. `replies` has each try."""

    def __init__(self, result: Result, replies: Sequence[Any]) -> None:
        detail = result.refusal or "; ".join(map(str, result.findings))
        super().__init__(f"{result.outcome.name.lower().replace('_', ' ')} on try {len(replies)}: {detail}")
        self.result = result
        self.replies = replies

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can come back from a process pool."""
        return type(self), (self.result, self.replies)


class _Judge:
    """Turns replies into results. Building one checks the schema, before any call is paid for."""

    def __init__(self, schema: Schema, options: CompileOptions) -> None:
        self._schema = schema
        self._options: CompileOptions = {**options, "tool_trigger": _TRIGGER, "tool_closer": _CLOSER}
        # With tool_choice auto, the library passes any text, and checks only what follows a trigger.
        self._calls_need_trigger = bool(self._validate("")) and not self._validate(_TRIGGER)
        # Where only a call will do, any other value is refused by no keyword of the caller's.
        needs_call = any(
            each.keyword == "required" and not each.schema_pointer for each in self._validate("0").findings
        )
        self._has_tools = needs_call or _lists_tools(json.loads(schema_text(schema)))

    def _validate(self, text: str) -> Result:
        return validate(self._schema, text, **self._options)

    def __call__(self, reply: Reply) -> Result:
        if reply.refusal is not None:
            return Result(Outcome.REFUSAL, refusal=reply.refusal)
        if reply.truncated:  # even where it happens to parse: 12 may have been the start of 1234
            return _failure(Outcome.TRUNCATED, "the reply hit the token limit; make it shorter")
        if reply.tool is None:
            if self._calls_need_trigger:
                return _failure(Outcome.PARSE_ERROR, "the reply has no tool call")
            return self._validate(reply.text)
        if not (self._has_tools or self._calls_need_trigger):
            return self._validate(reply.text)
        # Alone first, so that the arguments can't close the call around them and add to it.
        if not (arguments := validate(True, reply.text)):
            return arguments
        call = f'{{"name": {json.dumps(reply.tool)}, "arguments": {reply.text}}}'
        result = self._validate(_TRIGGER + call + _CLOSER if self._calls_need_trigger else call)
        return Result(Outcome.VALUE, {"name": reply.tool, "arguments": arguments.value}) if result else result


def _lists_tools(body: Any) -> bool:
    holders = [body, body.get("config"), body.get("extra_body")] if isinstance(body, dict) else []
    return any(isinstance(each, dict) and (each.get("tools") or each.get("functions")) for each in holders)


def _failure(outcome: Outcome, message: str) -> Result:
    return Result(outcome, findings=(Finding(message),))


def _feedback(reply: Reply, result: Result) -> list[Any]:
    errors = "".join(f"\n- {finding}" for finding in result.findings)
    advice = f"That reply is not valid:{errors}\nAnswer again, with the corrected JSON and nothing else."
    # A tool call goes back as text: sent as a call, providers would want a result for it.
    turns = [("model" if reply.gemini else "assistant", reply.text), ("user", advice)]
    return [
        {"role": role, "parts": [{"text": text}]} if reply.gemini else {"role": role, "content": text}
        for role, text in turns
        if text.strip()
    ]


@overload
def generate(
    ask: Ask,
    messages: Sequence[Any],
    schema: type[_Instance],
    retries: int = ...,
    **options: Unpack[CompileOptions],
) -> _Instance: ...
@overload
def generate(
    ask: Ask,
    messages: Sequence[Any],
    schema: Adapter[_Value],
    retries: int = ...,
    **options: Unpack[CompileOptions],
) -> _Value: ...
@overload
def generate(
    ask: Ask, messages: Sequence[Any], schema: Schema, retries: int = ..., **options: Unpack[CompileOptions]
) -> Any: ...
def generate(
    ask: Ask,
    messages: Sequence[Any],
    schema: Schema,
    retries: int = MAX_RETRIES,
    **options: Unpack[CompileOptions],
) -> Any:
    """Calls `ask(messages)` until its reply is valid, and returns the value. A refusal is never retried.

    `ask` makes the provider's call and returns the reply. Raises NoValueError where there is no value.
    """
    if not 0 <= retries <= MAX_RETRIES:
        raise ValueError(f"retries is from 0 to {MAX_RETRIES}, not {retries}")
    if isinstance(messages, str):
        raise TypeError("expected a list of messages, not one string")
    judge = _Judge(schema, options)
    conversation = list(messages)
    replies = []
    while True:
        replies.append(ask(list(conversation)))
        reply = read_reply(replies[-1])
        result = judge(reply)
        if result:
            return result.value
        if result.outcome is Outcome.REFUSAL or len(replies) > retries:
            raise NoValueError(result, replies)
        conversation += _feedback(reply, result)
