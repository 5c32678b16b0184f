"""The masks allow only what a type's own validate_json takes, and all of its ordinary values."""

import json
import os
import random
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Literal

import numpy as np
import pydantic as p
import pytest
from pydantic.json_schema import SkipJsonSchema
from pydantic_types import NOT, TYPES, Bike, field, model, regex

import gramask
from gramask._pydantic.ranges import integers

WALKS = int(os.environ.get("GRAMASK_WALKS", "24"))
# Tokens that a walk favours, one set to a walk, so that it reaches the ends of ranges and rare characters.
TASTES = [b"", b"9", b"0", b"09.", b"e-9", bytes(range(0x80, 0xF5)), b" \\n", b"abcxyz./:"]


def spelled(value):
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def accepts(grammar, text):
    matcher = gramask.Matcher(grammar)
    return matcher.accept_text(text) == len(text.encode()) and matcher.is_complete


def random_texts(grammar, steps=160):
    vocabulary = grammar.vocabulary
    tokens = [vocabulary.token_bytes(token) for token in range(len(vocabulary))]
    logits = np.random.default_rng(0).normal(size=(WALKS, len(tokens))).astype(np.float32)
    batch = gramask.Batch(vocabulary, WALKS)
    for slot in range(WALKS):
        logits[slot, list(TASTES[slot % len(TASTES)])] += 5
        logits[slot, list(b'"]},')] += slot % 5
        batch.join(slot, grammar, max_tokens=steps, temperature=1.0, seed=slot)
    walks = np.stack([batch.sample(logits) for _ in range(steps)]).T
    return [b"".join(tokens[token] for token in walk).decode() for walk in walks]


@pytest.mark.parametrize("name", TYPES)
def test_the_masks_agree_with_pydantic(name):
    annotation, *values = TYPES[name]
    ordinary = values[: values.index(NOT)] if NOT in values else values
    adapter, grammar = p.TypeAdapter(annotation), gramask.compile(annotation, max_whitespace=1)
    assert [each for each in grammar.warnings if each.kind != "narrowed"] == []
    for text in map(spelled, ordinary):
        value = adapter.validate_json(text)
        assert accepts(grammar, text), text
        assert gramask.validate(annotation, text).value == value
    for text in map(spelled, values[len(ordinary) + 1 :]):
        with pytest.raises(p.ValidationError):
            adapter.validate_json(text)
        assert not accepts(grammar, text), text
        assert not gramask.validate(annotation, text)
    for text in random_texts(grammar):
        adapter.validate_json(text)


@pytest.mark.parametrize(
    "annotation",
    [
        p.FilePath,
        p.DirectoryPath,
        p.NewPath,
        p.ImportString,
        p.Json[list[int]],
        Callable[[], int],
        SkipJsonSchema[int],
        type[int],
        set[Bike],
        Literal[b"a"],
        regex("[a-z&&[^b]]"),
        field(p.ByteSize, gt=5),
    ],
    ids=str,
)
def test_what_cannot_be_enforced_is_refused_with_its_place(annotation):
    with pytest.raises(gramask.GramaskError) as caught:
        gramask.compile(model(a=annotation))
    assert caught.value.status is gramask.Status.UNSUPPORTED
    assert caught.value.pointer.startswith("/properties/a/")
    warnings = gramask.compile(model(a=annotation), lenient=True).warnings
    assert caught.value.pointer in [each.pointer for each in warnings if each.kind == "skipped"]


def test_a_python_validator_is_named_in_a_warning_and_the_bounds_around_it_hold():
    def even(number):
        assert number % 2 == 0
        return number

    annotation = Annotated[int, p.AfterValidator(even), p.Field(gt=3)]
    grammar = gramask.compile(model(a=annotation))
    assert [(each.kind, "even" in each.message) for each in grammar.warnings] == [("skipped", True)]
    assert [accepts(grammar, f'{{"a":{n}}}') for n in (2, 4)] == [False, True]
    assert not gramask.validate(annotation, "5")


def test_a_pattern_after_a_validator_holds():
    grammar = gramask.compile(Annotated[str, p.BeforeValidator(str), p.Field(pattern="^a$")])
    assert [accepts(grammar, text) for text in ('"a"', '"b"')] == [True, False]


def test_a_number_in_a_string_has_to_end():
    assert not accepts(gramask.compile(Decimal), f'"{"1" * 60}"')
    assert not accepts(gramask.compile(dict[int, int]), f'{{"{"1" * 60}":1}}')


def test_a_request_may_hold_any_type():
    request = {"messages": [], "response_format": list[field(Decimal, le=1)]}
    grammar = gramask.compile(request)
    for text, valid in (('["0.5"]', True), ('["2"]', False), ('["x"]', False)):
        assert accepts(grammar, text) == bool(gramask.validate(request, text)) == valid


def test_a_provider_is_sent_no_keyword_of_ours():
    rewritten, _ = gramask.strict_rewrite(model(a=field(Decimal, le=1), b=p.FilePath, c=Bike))
    assert "gramask" not in json.dumps(rewritten)


def test_a_class_that_pydantic_cannot_read_is_a_type_error():
    with pytest.raises(TypeError, match="Pydantic can't read"):
        gramask.compile(random.Random)


def test_the_regex_of_a_range_matches_just_its_members():
    rng = random.Random(0)
    for _ in range(50):
        low, high = sorted(rng.randrange(10 ** rng.randint(1, 3) + 1) for _ in range(2))
        matches = re.compile(integers(low, high)).fullmatch
        assert [n for n in range(1100) if matches(str(n))] == list(range(low, high + 1))
