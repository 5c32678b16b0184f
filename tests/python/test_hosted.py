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


def output_text(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def interaction(*steps, status="completed"):
    return {"status": status, "steps": list(steps)}


def model_output(text):
    return {"type": "model_output", "content": [{"type": "text", "text": text}]}


def chat_calls(*calls):
    functions = [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]
    return chat("tool_calls", tool_calls=functions)


def failure(reply, schema):
    with pytest.raises(NoValueError) as caught:
        generate(Provider(reply), QUESTION, schema, retries=0)
    return caught.value


@pytest.mark.parametrize(
    "reply",
    [
        chat("abort", content="12"),
        chat(None, content="12"),
        responses(output_text("12"), "failed"),
        responses(output_text("12", status="in_progress")),
        anthropic({"type": "text", "text": "12"}, reason="pause_turn"),
        gemini({"text": "12"}, reason="OTHER"),
        gemini({"text": "12"}, reason=None),
        interaction(model_output("12"), status="requires_action"),
        {"message": {"content": "12"}, "done": False},
        {"response": "12", "done": True, "done_reason": "length"},
        {"message": {"content": [{"type": "text", "text": "12"}]}, "finish_reason": "TIMEOUT"},
    ],
)
def test_only_a_good_ending_gives_a_value(reply):
    assert failure(reply, {"type": "integer"}).result.outcome is Outcome.TRUNCATED


@pytest.mark.parametrize(
    "reply",
    [
        {"status": "completed", "output": [output_text("1", phase="commentary"), output_text("2")]},
        {"status": "completed", "output": [output_text("2", phase="final_answer"), output_text("1")]},
        anthropic({"type": "text", "text": "1"}, {"type": "server_tool_use"}, {"type": "text", "text": "2"}),
        interaction(model_output("1"), {"type": "user_input"}, model_output("2")),
        {"message": {"content": "2", "thinking": "1"}, "done": True, "done_reason": "stop"},
        {"response": "2", "done": True},
        {"message": {"content": [{"type": "text", "text": "2"}]}, "finish_reason": "COMPLETE"},
    ],
)
def test_the_answer_is_read_alone(reply):
    assert generate(Provider(reply), QUESTION, {"type": "integer"}) == 2


def test_parallel_calls_are_all_checked_and_returned():
    body = {"messages": [], "tools": [TOOL]}
    both = chat_calls(("count", '{"n": 1}'), ("count", '{"n": 2}'))
    assert [each["arguments"]["n"] for each in generate(Provider(both), QUESTION, body)] == [1, 2]
    assert generate(Provider(both), QUESTION, Count) == [Count(n=1), Count(n=2)]
    assert "only one" in str(failure(both, {**body, "parallel_tool_calls": False}))
    wrong = chat_calls(("count", '{"n": 1}'), ("count", '{"n": "x"}'))
    assert failure(wrong, body).result.findings[0].pointer == "/1/arguments/n"
    assert failure(wrong, Count).result.findings[0].pointer == "/1/n"


@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": {"type": "json_object"}},
        {"response_format": {"type": "json_object"}, "tools": [TOOL]},
        {"tools": [{**TOOL, "name": "other"}], "tool_choice": "none"},
    ],
)
def test_a_call_that_the_request_does_not_allow_is_a_violation(fields):
    result = failure(call("other", '{"n": 2}'), {"messages": [], **fields}).result
    assert (result.outcome, result.findings[0].pointer) == (Outcome.SCHEMA_VIOLATION, "/name")


def test_empty_arguments_are_an_empty_object():
    assert generate(Provider(call("now", "")), QUESTION, [{"name": "now"}]) == {
        "name": "now",
        "arguments": {},
    }
    assert failure(call("count", ""), TOOL).result.outcome is Outcome.SCHEMA_VIOLATION


@pytest.mark.parametrize(
    "reply",
    [
        chat("tool_calls", tool_calls=[{"type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}]),
        responses({"type": "custom_tool_call", "name": "sql", "input": "SELECT 1"}),
    ],
)
def test_a_custom_tool_is_a_clear_error_at_once(reply):
    with pytest.raises(NoValueError, match=r"try 1: .*'sql' is a custom"):
        generate(Provider(reply), QUESTION, TOOL)


@pytest.mark.parametrize(
    ("question", "reply", "fields"),
    [
        ({"role": "user", "parts": [{"text": "?"}]}, "x", {"role", "parts"}),
        ("?", "x", {"role", "parts"}),
        ({"type": "user_input", "content": []}, interaction(model_output("x")), {"type", "content"}),
    ],
)
def test_a_retry_keeps_the_shape_of_the_conversation(question, reply, fields):
    provider = Provider(reply, "2")
    generate(provider, [question], {"type": "integer"})
    assert [set(turn) for turn in provider.conversations[1][1:]] == [fields, fields]


def test_the_error_shows_no_control_character():
    assert str(failure(chat(refusal="no\x1b[2J\u202e"), Count)).endswith("no\\x1b[2J\\u202e")
