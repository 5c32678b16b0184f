"""A real SGLang server, with and without speculative decoding, and beside llguidance."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openai
import pytest

from checks import DISTINCT, PET, REFUSED, Checks
from client import Ask
from sglang_server import ENVIRONMENT, SETUPS, Sglang

THINK = {"chat_template_kwargs": {"enable_thinking": True}}
END_OF_TURN, END_OF_THINKING, TOOL_CALL, SEVEN, SPACE = 2, 4, 5, 39, 216
YES = {"const": "yes"}


@pytest.fixture(scope="module", params=SETUPS)
def server(request, model, tmp_path_factory):
    with Sglang(tmp_path_factory.mktemp(request.param), request.param).serving(model) as running:
        yield running


class TestSglang(Checks):
    def test_each_request_logs_a_cached_refusal(self, server):
        for ask in (Ask("regex", REFUSED, body={"max_tokens": 2}) for _ in range(2)):
            server.outputs(ask, may_be_cut=True)
            assert server.fell_back(ask)

    def test_a_grammar_may_be_lark(self, server):
        ask = Ask("grammar", 'start: "x=" NUMBER\nNUMBER: /[0-9]{2}/', "x=[0-9]{2}")
        server.outputs(ask)
        assert not server.fell_back(ask)

    def test_a_tag_may_have_the_older_form(self, server):
        structure = {"begin": "<pet>", "schema": DISTINCT, "end": "</pet>"}
        tag = {
            "type": "structural_tag",
            "structures": [structure],
            "triggers": ["<pet"],
            "at_least_one": True,
        }
        ask = Ask(body={"response_format": tag, "logit_bias": {END_OF_TURN: 100}})
        (output,) = server.outputs(ask)
        assert output.text.startswith("<pet>")
        Ask("json", DISTINCT).check(output.text.removeprefix("<pet>").removesuffix("</pet>"))
        assert not server.fell_back(ask)

    @pytest.mark.parametrize("choice", ["auto", "required"])
    def test_a_tool_call_has_the_model_s_markup(self, server, choice):
        function = {"name": "adopt", "parameters": PET, "strict": True}
        body = {"tools": [{"type": "function", "function": function}], "tool_choice": choice}
        ask = Ask(body=body | {"parallel_tool_calls": False, "logit_bias": {TOOL_CALL: 100}})
        call, *_ = server.send(ask).choices[0].message.tool_calls
        jsonschema.validate(json.loads(call.function.arguments), PET)
        assert not server.fell_back(ask)

    def test_the_grammar_starts_after_reasoning(self, server):
        brief = THINK | {"logit_bias": {END_OF_THINKING: 100}}
        server.together([Ask("json", PET, body=brief), Ask("choice", ["yes", "no"], body=brief)])
        (output,) = server.outputs(Ask("regex", "[0-9]+", body=THINK | {"max_tokens": 5}), may_be_cut=True)
        assert any(letter.isalpha() for letter in output.reasoning)

    def test_json_is_not_skipped_by_a_stop_or_a_tool_call_in_the_reasoning(self, server):
        biases = {END_OF_TURN: 100, TOOL_CALL: 100, END_OF_THINKING: 60}
        server.outputs(Ask("json", YES, body=THINK | {"logit_bias": biases}))

    def test_steering_cuts_reasoning_short(self, server):
        if not server.closes_in_budget:
            pytest.skip("this server does not steer")
        (output,) = server.outputs(Ask("json", YES, body=THINK | {"max_tokens": 12}))
        assert output.reasoning

    def test_strict_thinking_keeps_its_budget(self, server):
        if not server.has_drafts:
            pytest.skip("this server has no strict thinking")
        body = THINK | {"custom_params": {"thinking_budget": 3}, "max_tokens": 40}
        asks = [
            Ask(body=body | {"max_tokens": 8}),
            Ask("json", YES, body=body),
            Ask("regex", "no", body=body),
        ]
        for (output,) in server.together(asks):
            assert 0 < len(output.reasoning.split()) <= 3

    def test_the_server_s_flag_forbids_whitespace(self, server):
        ask = Ask("json", DISTINCT, body={"logit_bias": {SPACE: 100}, "max_tokens": 4})
        (output,) = server.outputs(ask, may_be_cut=True)
        assert (" " not in output.text) == (server.setup == "llguidance")

    def test_a_request_s_own_stop_waits_for_the_end(self, server):
        body = {"stop_token_ids": [SEVEN], "logit_bias": {SEVEN: 100}}
        (output,) = server.outputs(Ask("regex", "[a-c]{2}[0-68]*", body=body))
        assert len(output.text) == 2

    def test_the_grammar_outranks_min_tokens_when_sampling(self, server):
        server.outputs(Ask("regex", "yes", body={"min_tokens": 6, "temperature": 1}))

    def test_forced_text_takes_fewer_passes(self, server):
        if not server.has_drafts:
            pytest.skip("this server does not speculate")
        text = " Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday"
        reply = server.generate("The days of the week are Monday,", regex=text, max_new_tokens=40)
        assert reply["text"] == text
        assert reply["meta_info"]["spec_verify_ct"] <= reply["meta_info"]["completion_tokens"] / 2

    def test_drafts_are_taken_only_while_the_grammar_allows(self, server):
        if not server.has_drafts:
            pytest.skip("this server does not speculate")
        # Nothing is forced, so the drafts are the prompt's.
        regex = "[0-9]{8}[a-z]{2}"
        reply = server.generate("1231231231231231231231231", regex=regex)
        Ask("regex", regex).check(reply["text"])
        assert reply["text"].startswith("23123123")
        assert reply["meta_info"]["spec_verify_ct"] < reply["meta_info"]["completion_tokens"] - 2

    @pytest.mark.parametrize("fault", ["broken-fill", "broken-accept"])
    def test_a_fault_in_the_adapter_fails_that_request(self, server, fault):
        with ThreadPoolExecutor() as pool:
            neighbour = pool.submit(server.outputs, Ask("regex", "[0-9]{8}"))
            with pytest.raises(openai.InternalServerError, match="Gramask failed"):
                server.send(Ask("regex", "[0-9]{4}", name=fault, body={"temperature": 1}))
            neighbour.result()


def load_plugins(folder, **settings):
    script = """import sys
from sglang.srt.plugins import load_plugins
load_plugins()
print("gramask.engines.sglang.hooks" in sys.modules)"""
    environment = os.environ | ENVIRONMENT | {"SGLANG_PLUGINS": "gramask"} | settings
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def test_the_plugin_is_inert_until_it_is_switched_on(tmp_path):
    assert load_plugins(tmp_path, GRAMASK_BACKEND="").stdout.split()[-1] == "False"


def test_another_version_stops_at_start_up(tmp_path):
    (folder := tmp_path / "sglang-1.1.0.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: sglang\nVersion: 1.1.0\n")
    result = load_plugins(tmp_path, GRAMASK_BACKEND="host")
    assert result.returncode == 1
    assert "Gramask supports SGLang 1.0.x, and 1.1.0 is installed" in result.stderr
