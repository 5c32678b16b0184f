"""In markup a key comes once, and optional keys come in any order."""

import json
import random
import re

import pytest
from argument_styles import STYLES, read, write
from test_tag_walks import INTEGER, STOP, allows, closed, make_vocabulary, walk

import gramask

MARKUP = [style for style in STYLES if style != "json"]
OPEN = [style for style in MARKUP if style != "minimax_m3_xml"]
SPECIAL = ["<arg_key>", "</arg_key>", "<|sep|>", "<|open|>"]
NULL = {"type": "null"}


def keyed(pattern, **more):
    return {"type": "object", "patternProperties": {pattern: NULL}, "additionalProperties": False, **more}


# So few names, or such short ones, that a walk soon meets a repeat.
CROWDED = {
    "runs": keyed("^a+$"),
    "needed": keyed("^a+$", minProperties=1, maxProperties=5),
    "few": keyed("^[a-d]$"),
    "many": keyed("^[a-z]{2}$"),
    "wide": keyed("^é+a*$"),
    "declared": keyed("^a+$", properties=dict.fromkeys(["aa", "b", "c", "aaaa"], NULL)),
    "rivals": {"anyOf": [keyed("^a+$"), keyed("^a+b*$", properties={"a": NULL})]},
    "nested": closed([], **dict.fromkeys("abc", keyed("^a+$"))),
}


@pytest.fixture(scope="module")
def vocabulary():
    return make_vocabulary(["aa", "a>", 'a"', "a:", "null", "<parameter=", "<parameter=a>", ", "], SPECIAL)


def arguments(style, schema):
    return {"type": "json_schema", "json_schema": schema, "style": style}


def compile_format(format_, vocabulary):
    return gramask.compile_structural_tag({"format": format_}, vocabulary)


def written(style, keys):
    parts = [write(style, {key: None}) for key in keys]
    return "{" + ", ".join(part[1:-1] for part in parts) + "}" if style == "gemma" else "".join(parts)


def text_of(vocabulary, tokens):
    return b"".join(vocabulary.token_bytes(t) or vocabulary.token_name(t).encode() for t in tokens).decode()


def is_valid(style, schema, text):
    return any(gramask.validate(json.dumps(schema), reading) for reading in read(style, text))


@pytest.mark.parametrize("style", OPEN)
@pytest.mark.parametrize("name", CROWDED)
def test_walks_repeat_no_key(name, style, vocabulary):
    grammar = compile_format(arguments(style, CROWDED[name]), vocabulary)
    for budget in (100, 330):
        for tokens in walk(grammar, budget):
            assert is_valid(style, CROWDED[name], text_of(vocabulary, tokens)), text_of(vocabulary, tokens)


@pytest.mark.parametrize("style", OPEN)
def test_an_undeclared_key_comes_once_in_each_call(style, vocabulary):
    call = {"type": "tag", "begin": "<f>", "content": arguments(style, True), "end": "</f>"}
    grammar = compile_format({"type": "triggered_tags", "triggers": ["<f>"], "tags": [call]}, vocabulary)
    keys = ["user_name", "user_id", "user", "a"]
    assert not grammar.warnings
    assert allows(grammar, f"<f>{written(style, keys)}</f><f>{written(style, keys[::-1])}</f>")
    assert [key for key in keys if allows(grammar, f"<f>{written(style, [*keys, key])}</f>")] == []


@pytest.mark.parametrize("style", MARKUP)
def test_64_optional_keys_come_once_in_any_order(style, vocabulary):
    keys = [f"k{number}" for number in range(64)]
    schema = closed(["id"], **dict.fromkeys([*keys, "id"], NULL))
    call = {"type": "tag", "begin": "<f>", "content": arguments(style, schema), "end": "</f>"}
    grammar = compile_format({"type": "plus", "content": call}, vocabulary)
    order = random.Random(1).sample([*keys, "id"], 65)
    assert not grammar.warnings
    assert allows(grammar, f"<f>{written(style, order)}</f>" * 2)
    assert [key for key in order if allows(grammar, f"<f>{written(style, [key, *order])}</f>")] == []
    # With none left, no further one can even begin.
    whole = "<f>" + written(style, order).removesuffix("}")
    begun = "<f>" + written(style, [*order, "k0"]).rpartition("k0")[0]
    assert gramask.Matcher(grammar).accept_text(begun) < len(begun.encode())
    assert gramask.Matcher(grammar).accept_text(whole) == len(whole.encode())


@pytest.mark.parametrize("schema", [True, closed([], a=NULL, b=NULL, c=NULL)])
def test_a_special_token_ends_only_a_new_key(schema, vocabulary):
    grammar = compile_format(arguments("glm_xml", schema), vocabulary)
    for keys, expected in (("cba", True), ("bab", False), ("baa", False)):
        matcher = gramask.Matcher(grammar)
        pieces = re.split("(</?arg_key>)", written("glm_xml", keys))
        tokens = [t for p in pieces for t in ([vocabulary.find_token(p)] if p in SPECIAL else p.encode())]
        taken = all(t in matcher.allowed_tokens() and matcher.accept_token(t) for t in [*tokens, STOP])
        assert taken == expected


def test_objects_that_overlap_keep_their_order(vocabulary):
    first, second = closed([], a=NULL, b=NULL, c=NULL), closed([], c=NULL, a=NULL, d=INTEGER)
    either = {"type": "or", "elements": [arguments("qwen_xml", first), arguments("qwen_xml", second)]}
    grammar = compile_format(either, vocabulary)
    assert "read in two ways" in grammar.warnings[0].message
    orders = ["abc", "ca", "cb", "aa", "cac"]
    assert [keys for keys in orders if allows(grammar, written("qwen_xml", keys))] == ["abc", "ca"]


@pytest.mark.parametrize("style", OPEN)
@pytest.mark.parametrize("name", CROWDED)
def test_a_budget_closes_on_a_model_that_repeats_itself(name, style, vocabulary):
    grammar = compile_format(arguments(style, CROWDED[name]), vocabulary)
    wanted = written(style, ["a", "aa", "a", "b", "a", "aa", "b"] * 9).encode()
    rng = random.Random(2)
    for budget in range(90, 330, 17):
        matcher, tokens, place = gramask.Matcher(grammar, max_tokens=budget), [], 0
        while not matcher.is_terminated:
            allowed = matcher.allowed_tokens().tolist()
            other = rng.randrange(len(vocabulary))
            assert (other in allowed) == bool(matcher.check_tokens([other]))
            follows = wanted[place] in allowed
            tokens.append(wanted[place] if follows else rng.choice(allowed))
            place += follows
            assert matcher.accept_token(tokens[-1])
        assert len(tokens) <= budget
        assert is_valid(style, CROWDED[name], text_of(vocabulary, tokens[:-1]))
