"""Valid values from a hosted model, whose logits can't be masked: generate, validate, feed errors back."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from .errors import GramaskError, Status
from .options import Adapter, CompileOptions, Model, Schema
from .replies import Call, Reply, Shape, read_reply
from .validation import Finding, Outcome, Result, validate, validate_calls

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
        # The model wrote some of this, and a traceback goes to a terminal.
        detail = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in detail)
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
        self._is_request = _is_request(schema, options)

    def _validate(self, text: str) -> Result:
        return validate(self._schema, text, **self._options)

    def __call__(self, reply: Reply) -> Result:
        if reply.refusal is not None:
            return Result(Outcome.REFUSAL, refusal=reply.refusal)
        if reply.unfinished:  # even where it happens to parse: 12 may have been the start of 1234
            return _failure(Outcome.TRUNCATED, reply.unfinished)
        if reply.calls:
            return self._judge_calls(reply.calls)
        if self._calls_need_trigger:
            return _failure(Outcome.PARSE_ERROR, "the reply has no tool call")
        return self._validate(reply.text)

    def _judge_calls(self, calls: Sequence[Call]) -> Result:
        for call in calls:
            if call.arguments is None:
                return _failure(
                    Outcome.SCHEMA_VIOLATION,
                    f"{call.name!r} is a custom or built-in tool, whose input no schema can check",
                )
        # Against a request they are only parsed here, so that they can't close the call around them.
        results = [
            validate(True, text) if self._is_request else self._validate(text)
            for text in (call.arguments or "" for call in calls)
        ]
        for number, result in enumerate(results):
            if not result:
                return _moved(result, "", f"/{number}") if len(calls) > 1 else result
        if self._is_request:
            result = validate_calls(self._schema, f"[{', '.join(map(_spelled, calls))}]", **self._options)
        else:
            result = Result(Outcome.VALUE, [each.value for each in results])
        if len(calls) > 1:
            return result
        return Result(Outcome.VALUE, result.value[0]) if result else _moved(result, "/0", "")


def _is_request(schema: Schema, options: CompileOptions) -> bool:
    try:
        validate_calls(schema, "[]", **options)
    except GramaskError as error:
        if error.status is not Status.ARGUMENT:
            raise
        return False
    return True


def _spelled(call: Call) -> str:
    return f'{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}'


def _moved(result: Result, old: str, new: str) -> Result:
    """With another start to each finding's pointer."""
    findings = (replace(each, pointer=new + each.pointer.removeprefix(old)) for each in result.findings)
    return replace(result, findings=tuple(findings))


def _failure(outcome: Outcome, message: str) -> Result:
    return Result(outcome, findings=(Finding(message),))


def _shape_of(messages: Sequence[Any]) -> Shape:
    """For a reply that doesn't show it, such as bare text. Only Gemini takes a string as a turn."""
    for message in messages:
        fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
        if fields.get("type") == "user_input":
            return Shape.STEPS
        if isinstance(message, str) or "parts" in fields:
            return Shape.CONTENTS
    return Shape.MESSAGES


def _turn(shape: Shape, from_model: bool, text: str) -> dict[str, Any]:
    if shape is Shape.CONTENTS:
        return {"role": "model" if from_model else "user", "parts": [{"text": text}]}
    if shape is Shape.STEPS:
        kind = "model_output" if from_model else "user_input"
        return {"type": kind, "content": [{"type": "text", "text": text}]}
    return {"role": "assistant" if from_model else "user", "content": text}


def _feedback(shape: Shape, reply: Reply, result: Result) -> list[Any]:
    errors = "".join(f"\n- {finding}" for finding in result.findings)
    again = (
        "Make the corrected call."
        if reply.calls
        else "Answer again, with the corrected JSON and nothing else."
    )
    # A tool call goes back as text: sent as a call, providers would want a result for it.
    said = "\n".join(map(_spelled, reply.calls)) or reply.text
    advice = _turn(shape, False, f"That reply is not valid:{errors}\n{again}")
    return [_turn(shape, True, said), advice] if said.strip() else [advice]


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

    `ask` makes the provider's call and returns the reply. Several tool calls give a list of values.
    Raises NoValueError where there is no value.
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
        unchecked = any(call.arguments is None for call in reply.calls)
        if result.outcome is Outcome.REFUSAL or unchecked or len(replies) > retries:
            raise NoValueError(result, replies)
        conversation += _feedback(reply.shape or _shape_of(messages), reply, result)
