"""What every engine must do with Gramask switched on. An engine's tests inherit these, and give `server`."""

import json

import jsonschema
import openai
import pytest

from client import Ask

CLOSING_BRACE = 109
PET = {
    "type": "object",
    "properties": {"kind": {"enum": ["cat", "dog"]}, "legs": {"type": "integer", "minimum": 0, "maximum": 8}},
    "required": ["kind", "legs"],
}
# No engine's own backend enforces uniqueItems.
DISTINCT = {"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": True}
TAG = {
    "type": "structural_tag",
    "format": {
        "type": "tag",
        "begin": "<pet>",
        "content": {"type": "json_schema", "json_schema": {"enum": ["cat", "dog"]}},
        "end": "</pet>",
    },
}
# Its automaton has millions of states, which Gramask refuses and a parser needs none of.
REFUSED = "(no|[ab]*a" + "[ab][abc]" * 12 + ")"
INVALID = [
    ("json", {"type": "object", "properties": {"a": {"type": "strng"}}}, "/properties/a"),
    ("json", {"$ref": "#/missing"}, "missing"),
    ("json", {"type": "integer", "minimum": 2, "maximum": 1}, "no document matches"),
    ("regex", "(a", r"\("),
    ("grammar", "root ::= missing", "missing"),
]


class Checks:
    def test_each_kind_shares_a_batch_with_free_requests(self, server):
        free = Ask(prompt="What is the capital of France?", body={"max_tokens": 8})
        asks = [
            Ask("json", PET),
            Ask("json", DISTINCT),
            Ask("json_object", body={"logit_bias": {CLOSING_BRACE: 100}}),
            Ask("regex", "[0-9]{3}-[é語]{2}"),
            Ask("choice", ["Oslo", "Lima", 'a "b"']),
            Ask("grammar", 'root ::= "(" root ")" | "x" [0-9]', r"\(*x[0-9]\)*"),
            Ask("structural_tag", json.dumps(TAG), r'<pet>\s*"(cat|dog)"\s*</pet>'),
        ]
        (answer,), *_ = server.together([free, *asks])
        assert "Paris" in answer.text
        assert not [ask for ask in asks if server.fell_back(ask)]

    def test_streams_several_choices(self, server):
        ask = Ask("regex", "[a-z]{3} [0-9]{3}", body={"n": 3, "temperature": 1.5})
        assert len({output.text for output in server.outputs(ask, stream=True)}) > 1

    def test_a_required_tool_is_called(self, server):
        function = {"name": "adopt", "parameters": PET | {"additionalProperties": False}, "strict": True}
        choice = {"type": "function", "function": {"name": "adopt"}}
        ask = Ask(body={"tools": [{"type": "function", "function": function}], "tool_choice": choice})
        (call,) = server.send(ask).choices[0].message.tool_calls
        assert call.function.name == "adopt"
        jsonschema.validate(json.loads(call.function.arguments), PET)
        assert not server.fell_back(ask)

    def test_an_aborted_request_leaves_nothing_to_the_next(self, server):
        with server.send(Ask("regex", "[0-9]{60}"), stream=True) as stream:
            assert next(chunk for chunk in stream if chunk.choices[0].delta.content)
        (free,), _ = server.together([Ask(body={"max_tokens": 3}), Ask("choice", ["yes", "no"])])
        assert not free.text.isdigit()

    def test_a_bad_constraint_fails_its_own_request(self, server):
        for kind, source, cause in INVALID:
            with pytest.raises(openai.BadRequestError, match=cause):
                server.send(Ask(kind, source))
        server.outputs(Ask("choice", ["yes", "no"]))

    def test_a_refused_grammar_goes_to_the_engine(self, server):
        refused, ours = Ask("regex", REFUSED, body={"max_tokens": 3}), Ask("regex", "[0-9]{4}")
        (output,), _ = server.together([refused, ours], may_be_cut=True)
        assert output.text == "no" or set(output.text) <= {"a", "b", "c"}
        assert server.fell_back(refused)
        assert not server.fell_back(ours)

    def test_the_grammar_outranks_min_tokens(self, server):
        short, long = (Ask("regex", regex, body={"min_tokens": 6}) for regex in ("yes", "[0-9]{1,7}"))
        _, (digits,) = server.together([short, long])
        assert len(digits.text) >= 6

    def test_only_the_setting_steers_to_a_close(self, server):
        schema = {"type": "array", "items": {"type": "string"}, "minItems": 1}
        ask = Ask("json", schema, prompt="Write a long story.", body={"max_tokens": 6, "min_tokens": 5})
        hopeless = Ask("regex", "[0-9]{40}", body={"max_tokens": 3})
        (output,), (cut,) = server.together([ask, hopeless], may_be_cut=True)
        assert output.finish_reason == ("stop" if server.closes_in_budget else "length")
        assert cut.finish_reason == "length"
        assert cut.text.isdigit()
