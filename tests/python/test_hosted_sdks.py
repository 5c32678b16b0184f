"""The hosted-model helper, on replies built with the providers' own types. Nothing is called."""

import pytest

from gramask.hosted import NoValueError, generate

TOOLS = [{"name": "count", "parameters": {"properties": {"n": {"type": "integer"}}}}]


def openai_chat(text, calls, finished):
    types = pytest.importorskip("openai.types.chat")
    function = {"name": "count", "arguments": '{"n": 2}'}
    tool_calls = [{"id": "c", "type": "function", "function": function}] * calls
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls}
    choice = {"index": 0, "finish_reason": "stop" if finished else "length", "message": message}
    return types.ChatCompletion(id="r", created=0, model="m", object="chat.completion", choices=[choice])


def openai_responses(text, calls, finished):
    types = pytest.importorskip("openai.types.responses")
    messages = [
        types.ResponseOutputMessage(
            id="m",
            type="message",
            role="assistant",
            status="completed",
            phase=phase,
            content=[{"type": "output_text", "text": said, "annotations": []}],
        )
        for phase, said in [("commentary", "1"), ("final_answer", text)]
    ]
    call = types.ResponseFunctionToolCall(
        type="function_call", call_id="c", name="count", arguments='{"n": 2}'
    )
    return types.Response.construct(
        status="completed" if finished else "cancelled", output=messages + [call] * calls
    )


def anthropic(text, calls, finished):
    types = pytest.importorskip("anthropic.types")
    call = {"type": "tool_use", "id": "c", "name": "count", "input": {"n": 2}}
    return types.Message(
        id="m",
        type="message",
        role="assistant",
        model="m",
        usage={"input_tokens": 1, "output_tokens": 1},
        content=[{"type": "text", "text": text}] + [call] * calls,
        stop_reason="end_turn" if finished else "pause_turn",
    )


def gemini(text, calls, finished):
    types = pytest.importorskip("google.genai.types")
    parts = [{"text": text}] + [{"function_call": {"name": "count", "args": {"n": 2}}}] * calls
    candidate = {"content": {"parts": parts}, "finish_reason": "STOP" if finished else "OTHER"}
    return types.GenerateContentResponse(candidates=[candidate])


def gemini_interaction(text, calls, finished):
    types = pytest.importorskip("google.genai.interactions")
    call = {"type": "function_call", "id": "c", "name": "count", "arguments": {"n": 2}}
    steps = [{"type": "model_output", "content": [{"type": "text", "text": text}]}] + [call] * calls
    return types.Interaction(status="completed" if finished else "budget_exceeded", steps=steps)


def ollama(text, calls, finished):
    types = pytest.importorskip("ollama")
    tool_calls = [{"function": {"name": "count", "arguments": {"n": 2}}}] * calls
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls}
    return types.ChatResponse(message=message, done=True, done_reason="stop" if finished else "length")


@pytest.mark.parametrize(
    "build", [openai_chat, openai_responses, anthropic, gemini, gemini_interaction, ollama]
)
def test_text_calls_and_endings(build):
    assert generate(lambda _: build("12", 0, True), [], {"type": "integer"}) == 12
    calls = generate(lambda _: build("Here.", 2, True), [], TOOLS)
    assert calls == [{"name": "count", "arguments": {"n": 2}}] * 2
    with pytest.raises(NoValueError, match="truncated"):
        generate(lambda _: build("12", 0, False), [], {"type": "integer"})
