"""OpenAI's custom tools, in the shapes of Chat Completions and of the Responses API."""

import json
import random
from pathlib import Path

import pytest

import gramask

STOP = 256
VOCABULARY = gramask.Vocabulary.from_tokens(
    [bytes([byte]) for byte in range(STOP)] + [b""], stop_tokens=[STOP]
)
LISTS = 'start: "[" [start ("," start)*] "]" | /"[é\\\\\\\\\\x01]*"/\n%ignore /[ \\n]/'
GRAMMARS = {"run": ("lark", LISTS), "find": ("regex", "a{1,3}\t")}
PARAMETERS = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def chat(**fields):
    tools = [
        {"type": "function", "function": {"name": "f", "parameters": PARAMETERS}},
        {"type": "custom", "custom": {"name": "note", "format": {"type": "text"}}},
    ]
    for name, (syntax, definition) in GRAMMARS.items():
        form = {"type": "grammar", "grammar": {"syntax": syntax, "definition": definition}}
        tools.append({"type": "custom", "custom": {"name": name, "description": "x", "format": form}})
    return {"messages": [], "tools": tools, **fields}


def responses(**fields):
    tools = [{"type": "function", "name": "f", "parameters": PARAMETERS}, {"type": "custom", "name": "note"}]
    for name, (syntax, definition) in GRAMMARS.items():
        form = {"type": "grammar", "syntax": syntax, "definition": definition}
        tools.append({"type": "custom", "name": name, "format": form, "defer_loading": True})
    return {"input": "x", "tools": tools, **fields}


def call(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


def allows(request, text, **options):
    matcher = gramask.Matcher(gramask.compile(request, VOCABULARY, **options))
    return all(map(matcher.accept_token, text.encode())) and matcher.is_complete


@pytest.mark.parametrize("shape", [chat, responses])
@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (call("f", n=1), True),
        (call("note", input='any "text"\n'), True),
        (call("run", input='[[],\n ["é\\\x01"]]'), True),
        (call("find", input="aa\t"), True),
        (call("f", n="1"), False),
        (call("note"), False),
        (call("run", input="[[]"), False),
        (call("run", input="aa\t"), False),
        (call("run", input="[]", n=1), False),
        (call("find", input="aaaa\t"), False),
        (call("find", input="a\\t"), False),
    ],
)
def test_masks_and_validator_hold_each_input_to_its_grammar(shape, text, valid):
    among_text = f"So <tool_call>{text}</tool_call> and <tool_call>{call('f', n=2)}</tool_call>"
    for request, output in [(shape(), among_text), (shape(tool_choice="required"), text)]:
        assert allows(request, output) == valid
        assert bool(gramask.validate(request, output)) == valid


def walk(grammar, rng, start=""):
    matcher, output = gramask.Matcher(grammar, max_tokens=90 + len(start)), bytearray(start.encode())
    assert all(map(matcher.accept_token, output))
    while not matcher.is_complete:
        mask = matcher.bitmask()
        output.append(rng.choice([byte for byte in range(STOP) if int(mask[byte // 32]) >> byte % 32 & 1]))
        assert matcher.accept_token(output[-1])
    return output.decode()


def test_every_output_is_valid():
    request, rng = responses(tool_choice="required"), random.Random(1)
    grammar, names = gramask.compile(request, VOCABULARY), set()
    for _ in range(40):
        output = walk(grammar, rng)
        assert gramask.validate(request, output), output
        names.add(json.loads(output)["name"])
    assert names == {"f", "note", "run", "find"}


def test_a_large_grammar_calls_its_rules_beside_functions():
    request, rng = responses(tool_choice="required"), random.Random(1)
    source = Path(__file__).parent.parent.parent / "bench/grammars/sample/c.lark"
    request["tools"][2]["format"]["definition"] = source.read_text()
    grammar = gramask.compile(request, VOCABULARY)
    assert grammar.state_count < 6_000
    for text in (call("f", n=12), call("run", input='int f() {\n if (a) g("}", (b)); else c[1] = 2; }')):
        assert walk(grammar, rng, text) == text
        for end in range(0, len(text), 9):
            assert gramask.validate(request, walk(grammar, rng, text[:end]))


def test_a_forced_tool_is_plain_text_unless_a_trigger_opens_it():
    request = responses(tool_choice={"type": "custom", "name": "find"})
    assert allows(request, "a\t")
    assert allows(request, "<c>" + call("find", input="a\t"), tool_trigger="<c>")
    assert not allows(request, "<c>" + call("f", n=1), tool_trigger="<c>")


def test_a_comment_runs_over_escapes_to_the_end_of_its_line():
    request = responses(tool_choice="required")
    request["tools"][2]["format"]["definition"] = 'start: "a" "b"\n%ignore /#.*/\n%ignore /[\\t\\n]/'
    assert allows(request, call("run", input="a#\t\nb"))
    assert not allows(request, call("run", input="a#\tb"))


def test_options_apply_around_the_input():
    request, spaced = chat(tool_choice="required"), call("run", input="[]")
    compact = spaced.replace(" ", "")
    assert [allows(request, text, whitespace="spaced") for text in (spaced, compact)] == [True, False]
    assert [allows(request, text, whitespace="compact") for text in (spaced, compact)] == [False, True]
    assert allows(request, '{"refusal": "no"}', allow_refusal=True)
    assert not allows(request, '{"refusal": "no"}')


def test_a_format_beside_it_needs_a_trigger():
    request = chat(response_format={"type": "json_object"})
    assert allows(request, "{}", tool_trigger="<c>")
    assert not allows(request, "<c>" + call("run", input="["), tool_trigger="<c>")
    with pytest.raises(gramask.GramaskError, match="tool_trigger"):
        gramask.compile(request, VOCABULARY)


def test_a_tool_for_programs_alone_is_never_called():
    request = responses(tool_choice="required")
    request["tools"][2]["allowed_callers"] = ["programmatic"]
    assert not allows(request, call("run", input="[]"))


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"definition": "start: ("}, "/definition"),
        ({"definition": "start: %json {}"}, ""),
        ({"syntax": "peg"}, "/syntax"),
        ({"type": "schema"}, "/type"),
    ],
)
def test_faults_point_into_the_tool(change, pointer):
    request = responses()
    request["tools"][2]["format"] |= change
    with pytest.raises(gramask.GramaskError) as caught:
        gramask.compile(request, VOCABULARY)
    assert caught.value.pointer == "/tools/2/format" + pointer


def test_a_limit_names_the_tool_and_its_rule():
    request = responses()
    request["tools"][0]["parameters"] = {"type": "object"}
    request["tools"][2]["format"]["definition"] = (
        'start: "(" start ")" | x x\nx: ("a" | "b")* "a" ("a" | "b")~40'
    )
    with pytest.raises(gramask.GramaskError, match=r'max_work.* in rule "x" \(line 2\)') as caught:
        gramask.compile(request, VOCABULARY, max_work=2_000_000)
    assert caught.value.pointer == "/tools/2/format/definition"
