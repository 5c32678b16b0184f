"""Maps with restricted names, written by a model that repeats itself wherever the masks let it."""

import json
import random

import pytest

import gramask

WORDS = [f"{first}{'x' * (i % 7)}{i}" for i, first in enumerate("abcé" * 20)]
NAMES = {
    "a suffix": {"pattern": r"^[a-c]+\.json$"},
    "a length and a suffix": {"pattern": r"^[a-i]{2}\.json$"},
    "few last bytes": {"pattern": "^[a-z]{2}[01]$"},
    "integers": {"pattern": "^(0|-?[1-9][0-9]{0,8})$"},
    "locales": {"pattern": "^[a-e]{2}(-[A-B]{2})?$"},
    "two lengths": {"pattern": "^[a-i]{2}(xyz)?$"},
    "escapes": {"pattern": r'^[a-i]{2}["\\\n]$'},
    "dates": {"format": "date"},
    "uuids": {"format": "uuid"},
    "a long list": {"enum": WORDS},
}
OBJECTS = {
    "alone": {"minProperties": 1},
    "beside declared names": {
        "properties": dict.fromkeys(["aa", "aa0", "a.json", "aa.json", "a0", "1"], True)
    },
}


def stubborn_text(grammar, rng, max_tokens=0):
    """Mostly takes the lowest token, and ends the map only when it must or after 60 keys."""
    vocabulary = grammar.vocabulary
    matcher = gramask.Matcher(grammar, max_tokens=max_tokens)
    text, count, stubborn = b"", 0, rng.choice([0.7, 1])
    while not matcher.is_complete:
        allowed = matcher.allowed_tokens().tolist()
        assert allowed, f"a dead end after {text}"
        wanted = [
            each for each in allowed if (b"}" in vocabulary.token_bytes(each)) == (text.count(b":") >= 60)
        ]
        token = (wanted or allowed)[0] if rng.random() < stubborn else rng.choice(wanted or allowed)
        assert matcher.accept_token(token)
        text, count = text + vocabulary.token_bytes(token), count + 1
    assert not max_tokens or count < max_tokens
    return text


def map_of(names, **more):
    return {"type": "object", "propertyNames": names, "additionalProperties": {"const": 0}, **more}


@pytest.mark.parametrize("kind", OBJECTS)
@pytest.mark.parametrize("names", NAMES)
def test_no_key_repeats_and_every_budget_is_kept(names, kind):
    schema = map_of(NAMES[names], **OBJECTS[kind])
    schema["properties"] = dict.fromkeys(schema.get("properties", ()), schema["additionalProperties"])
    rng = random.Random(names + kind)
    grammar = gramask.compile(schema, whitespace="compact", schema_order=rng.random() < 0.3)
    texts = [stubborn_text(grammar, rng, budget) for budget in (0, 50, rng.randrange(51, 400))]
    keywords = {each.keyword for text in texts for each in gramask.validate(schema, text.decode()).findings}
    if schema["properties"]:  # their prefixes are not tested
        assert keywords <= {"duplicateKey"}
    else:
        assert (keywords, len(json.loads(texts[0]))) == (set(), 60)


def test_a_declared_name_is_no_way_out_of_a_repeat():
    schema = map_of({"pattern": "^ab?$"}, properties={"ab": {"const": 0}})
    matcher = gramask.Matcher(gramask.compile(schema, whitespace="compact", schema_order=True))
    matcher.accept_text('{"ab":0,"a":0,"a')
    assert len(matcher.allowed_tokens()) > 0


@pytest.mark.parametrize("names", ["dates", "a suffix", "locales"])
def test_overlapping_maps_with_the_same_names_repeat_none(names):
    values = [{"enum": [0, "text"]}, {"enum": [0, None]}]
    maps = [{**map_of(NAMES[names], minProperties=1), "additionalProperties": each} for each in values]
    grammar = gramask.compile({"anyOf": maps}, whitespace="compact")
    for seed, budget in enumerate((0, 0, 50, 200)):
        text = stubborn_text(grammar, random.Random(seed), budget)
        assert len(json.loads(text)) == text.count(b":")


@pytest.mark.parametrize("other", [True, {"type": "boolean"}, {"const": "a longer value"}])
@pytest.mark.parametrize("value", [{"const": 0}, {"const": [["a long value"]]}])
def test_a_repeat_grows_into_a_name_with_another_value(value, other):
    schema = {"type": "object", "patternProperties": {"^[a-z]{2}$": value}, "additionalProperties": other}
    grammar = gramask.compile(schema, whitespace="compact")
    start = f'{{"en":{json.dumps(value["const"])},"en'
    assert gramask.Matcher(grammar).accept_text(start + '"') == len(start)
    for budget in range(40, 80):
        matcher = gramask.Matcher(grammar, max_tokens=budget)
        matcher.accept_text(start)
        for _ in range(budget):
            assert matcher.is_terminated or matcher.accept_token(int(matcher.allowed_tokens()[-1]))
        assert matcher.is_terminated


@pytest.mark.parametrize("names", [{"maxLength": 3}, {"minLength": 2}])
def test_a_vocabulary_of_ascii_pads_keys(names):
    tokens = [*(bytes([byte]) for byte in range(32, 127)), b"</s>"]
    vocabulary = gramask.Vocabulary.from_tokens(tokens, stop_tokens=[95])
    grammar = gramask.compile(map_of(names), vocabulary, whitespace="compact")
    for budget in range(20, 60, 7):
        assert set(json.loads(stubborn_text(grammar, random.Random(budget), budget)).values()) == {0}
