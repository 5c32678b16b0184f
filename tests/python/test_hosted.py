"""The hosted-model helper, on mock replies in each provider's shape."""

import json
import pickle
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, field_validator

import gramask
from gramask import Outcome
from gramask.hosted import NoValueError, generate

QUESTION = [{"role": "user", "content": "How many?"}]


class Count(BaseModel):
    n: int

    @field_validator("n")
    @classmethod
    def is_not_unlucky(cls, n):
        assert n != 13, "unlucky"
        return n


def chat(reason="stop", **message):
    return {"choices": [{"finish_reason": reason, "message": {"content": None, "refusal": None, **message}}]}


def responses(item, status="completed"):
    return {"status": status, "error": None, "output": [{"type": "reasoning"}, item]}


def anthropic(*content, reason="end_turn"):
    return {"type": "message", "stop_reason": reason, "content": list(content)}


def gemini(*parts, reason="STOP"):
    return {"candidates": [{"finishReason": reason, "content": {"parts": list(parts)}}]}


def as_sdk_object(reply):
    return json.loads(
        json.dumps(reply), object_hook=lambda fields: fields if "n" in fields else SimpleNamespace(**fields)
    )


class Provider:
    def __init__(self, *replies):
        self.replies = list(replies)
        self.conversations = []

    def __call__(self, messages):
        self.conversations.append(messages)
        return self.replies.pop(0)


TEXTS = [
    '{"n": 2}',
    chat(content='{"n": 2}'),
    {"choices": [{"text": '{"n": 2}'}]},
    responses({"type": "message", "content": [{"type": "output_text", "text": '{"n": 2}'}]}),
    anthropic({"type": "thinking", "thinking": "hm"}, {"type": "text", "text": '{"n": 2}'}),
    gemini({"text": "hm", "thought": True}, {"text": '{"n"'}, {"text": ": 2}"}),
]
CALLS = [
    chat("tool_calls", tool_calls=[{"function": {"name": "count", "arguments": '{"n": 2}'}}]),
    responses({"type": "function_call", "name": "count", "arguments": '{"n": 2}'}),
    anthropic({"type": "text", "text": "Here."}, {"type": "tool_use", "name": "count", "input": {"n": 2}}),
    gemini({"functionCall": {"name": "count", "args": {"n": 2}}}),
]
REFUSALS = [
    chat(refusal="I can't."),
    chat("content_filter"),
    responses({"type": "message", "content": [{"type": "refusal", "refusal": "I can't."}]}),
    anthropic(reason="refusal"),
    gemini(reason="SAFETY"),
    {"promptFeedback": {"blockReason": "SAFETY"}},
    chat(content='{"refusal": "nothing to count"}'),
]
TRUNCATED = [
    chat("length", content='{"n": 2}'),
    responses({"type": "message", "content": []}, "incomplete"),
    anthropic({"type": "tool_use", "name": "count", "input": {"n": 2}}, reason="max_tokens"),
    gemini({"text": '{"n": 2'}, reason="MAX_TOKENS"),
]


@pytest.mark.parametrize("reply", TEXTS + CALLS)
def test_every_shape_gives_the_value(reply):
    assert generate(Provider(reply), QUESTION, Count) == Count(n=2)
    assert generate(Provider(as_sdk_object(reply)), QUESTION, Count.model_json_schema()) == {"n": 2}


TOOL = {"name": "count", "parameters": Count.model_json_schema()}
TOOL_REQUESTS = [
    [TOOL],
    TOOL,
    {
        "contents": [],
        "config": {"tools": [TOOL], "tool_config": {"function_calling_config": {"mode": "ANY"}}},
    },
    {"messages": QUESTION, "tools": [TOOL]},
    {"messages": QUESTION, "functions": [TOOL]},
    {"messages": QUESTION, "tools": [TOOL], "tool_choice": "required"},
    {"messages": [], "tools": [TOOL], "tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
    {
        "contents": [],
        "tools": [{"functionDeclarations": [{"name": "count", "parametersJsonSchema": Count}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "AUTO"}},
    },
]


def call(name, arguments):
    return responses({"type": "function_call", "name": name, "arguments": arguments})


@pytest.mark.parametrize("body", TOOL_REQUESTS)
def test_a_request_with_tools_needs_a_valid_call(body):
    for reply in CALLS:
        assert generate(Provider(reply), QUESTION, body) == {"name": "count", "arguments": {"n": 2}}
    for reply in (
        "Two.",
        call("count", '{"n": "two"}'),
        call("other", '{"n": 2}'),
        call("count", '{"n": 2}}</tool_call> {'),
    ):
        with pytest.raises(NoValueError):
            generate(Provider(reply), QUESTION, body, retries=0)


def test_optional_tools_beside_a_format():
    body = {"messages": [], "tools": [TOOL], "response_format": {"type": "json_object"}}
    assert generate(Provider("[]", '{"a": 1}'), QUESTION, body) == {"a": 1}
    assert generate(Provider(CALLS[0]), QUESTION, body)["name"] == "count"


@pytest.mark.parametrize("reply", REFUSALS)
def test_a_refusal_is_never_retried(reply):
    with pytest.raises(NoValueError, match="refusal on try 1") as caught:
        generate(Provider(reply), QUESTION, Count, allow_refusal=True)
    assert pickle.loads(pickle.dumps(caught.value)).result.refusal


@pytest.mark.parametrize("reply", TRUNCATED)
def test_a_truncated_reply_has_no_value_and_three_retries_are_all(reply):
    provider = Provider(*[reply] * 9)
    with pytest.raises(NoValueError) as caught:
        generate(provider, QUESTION, Count)
    assert caught.value.result.outcome is Outcome.TRUNCATED
    assert len(provider.conversations) == len(caught.value.replies) == 4


def test_errors_are_fed_back():
    provider = Provider(chat(content='{"n": "two"}'), '{"n": 13}', gemini({"text": "{,}"}), '{"n": 2}')
    assert generate(provider, QUESTION, Count) == Count(n=2)
    _, wrong, advice, _, unlucky, broken, last = provider.conversations[-1]
    assert wrong == {"role": "assistant", "content": '{"n": "two"}'}
    assert "/n: " in advice["content"]
    assert "unlucky" in unlucky["content"]
    assert broken == {"role": "model", "parts": [{"text": "{,}"}]}
    assert "column 2" in last["parts"][0]["text"]
    assert len(QUESTION) == 1


def test_faults_that_a_retry_cannot_mend():
    with pytest.raises(gramask.GramaskError):
        generate(Provider(), QUESTION, {"type": "nonsense"})
    with pytest.raises(ValueError, match="retries"):
        generate(Provider(), QUESTION, Count, retries=4)
    with pytest.raises(ValueError, match="overloaded"):
        generate(Provider({"error": {"message": "overloaded"}}), QUESTION, Count)
    with pytest.raises(TypeError, match="not a reply"):
        generate(Provider(None), QUESTION, Count)
