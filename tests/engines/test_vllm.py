"""A real vLLM server in each mode, with and without speculative decoding."""

import json

import openai
import pytest

from checks import PET, Checks
from client import Ask
from vllm_server import Vllm

THINK = {"chat_template_kwargs": {"enable_thinking": True}}
TOOL_CALL = 5
YES = {"const": "yes"}


@pytest.fixture(scope="class")
def server(request, model, tmp_path_factory):
    """A server with drafts also steers, and that saves starting two more."""
    vllm = Vllm(
        tmp_path_factory.mktemp(request.cls.__name__), request.cls.backend, issubclass(request.cls, Drafts)
    )
    with vllm.serving(model):
        yield vllm


class Common(Checks):
    def test_only_the_host_mode_has_masks_from_the_scheduler(self, server):
        ask = Ask("regex", "[0-9]{3}")
        server.outputs(ask)
        assert server.had_host_masks(ask) == (server.backend == "host")

    def test_a_preempted_request_goes_on_from_its_place(self, server):
        before = server.metric("num_preemptions_total")
        prompt = "Count:" + " one two" * 22
        server.together([Ask("regex", f"{n}[0-9]{{7}}-[0-9]{{7}}!", prompt=prompt) for n in range(5)])
        assert server.metric("num_preemptions_total") > before

    def test_text_that_is_not_unicode_is_a_bad_request(self, server):
        body = {"messages": [{"role": "user", "content": "Hi"}], "structured_outputs": {"regex": "\ud800"}}
        with pytest.raises(openai.BadRequestError):
            server.client.post("/chat/completions", cast_to=object, content=json.dumps(body).encode())
        server.outputs(Ask("choice", ["yes", "no"]))

    def test_the_grammar_starts_after_reasoning(self, server):
        thinking = THINK | {"thinking_token_budget": 4}
        plain, gated = Ask("json", YES, body=thinking), Ask("choice", ["yes", "no"], body=thinking)
        # Qwen3's parser would also end reasoning at a tool call.
        tempted = Ask("json", YES, body=thinking | {"logit_bias": {TOOL_CALL: 100}})
        (first,), (second,), _ = server.together([plain, tempted, gated])
        assert any(letter.isalpha() for letter in first.reasoning)
        assert second.reasoning == first.reasoning
        assert server.had_host_masks(plain) == (server.backend == "host")

    def test_a_request_can_forbid_whitespace_and_name_a_stop(self, server):
        body = {"structured_outputs": {"json": PET, "disable_any_whitespace": True}}
        seven = 39
        (compact,), _ = server.together(
            [Ask(body=body), Ask("regex", "[0-68]{3}", valid="[0-68]{3}7?", body={"stop_token_ids": [seven]})]
        )
        Ask("json", PET).check(compact.text)
        assert not any(letter.isspace() for letter in compact.text)


class Drafts:
    def test_drafts_are_taken_only_while_the_grammar_allows(self, server):
        names = ("spec_decode_num_accepted_tokens_total", "spec_decode_num_draft_tokens_total")
        before = [server.metric(name) for name in names]
        server.outputs(Ask("regex", "(123){3}1(45){3}", prompt="Repeat: 123123123123123"))
        accepted, drafted = (server.metric(name) - old for name, old in zip(names, before, strict=True))
        assert 0 < accepted < drafted

    def test_steering_cuts_reasoning_short(self, server):
        (output,) = server.outputs(Ask("json", YES, body=THINK | {"max_tokens": 12}))
        assert output.reasoning


class TestHost(Common):
    backend = "host"


class TestDevice(Common):
    backend = "device"

    @pytest.mark.parametrize("fault", ["lost-table", "lost-join"])
    def test_a_fault_in_the_worker_fails_that_request(self, server, fault):
        with pytest.raises(openai.InternalServerError):
            server.send(Ask("regex", f"{fault}[0-9]{{4}}", name=fault))
        server.outputs(Ask("choice", ["yes", "no"]))


class TestHostWithDrafts(Common, Drafts):
    backend = "host"


class TestDeviceWithDrafts(Common, Drafts):
    backend = "device"
