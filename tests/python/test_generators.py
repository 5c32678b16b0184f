"""What generators write beyond JSON Schema. test_cases.py checks the masks on the same cases."""

import json
import random
from pathlib import Path

import jsonschema
import pytest

import gramask

LINES = (Path(__file__).parent.parent / "data/cases/generators.jsonl").read_text("utf-8").splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES) if case["kind"] != "regex"}
# The validator enforces a width or a discriminator everywhere. The masks also heed validators that don't.
VALID_YET_MASKED = {
    ("width-under-not", "1000"),
    ("width-under-one-of", "1000"),
    ("width-under-if", "303"),
    ("discriminator-under-not", "{}"),
}
SIGNED = {
    8: "int8 i8 sbyte int8_t",
    16: "int16 Int16 short smallint",
    24: "int24",
    32: "int32 INT32 int-32 sint32 sfixed32",
    64: "int64 int long isize",
    128: "int128 i128",
}
UNSIGNED = {
    8: "uint8 u8 byte unsignedByte",
    16: "uint16 ushort unsigned_short",
    32: "uint32 UInt32 fixed32 unsignedInt",
    64: "uint64 uint ulong usize",
    256: "uint256",
}
WIDTHS = [(name, -(2**bits) // 2, 2**bits // 2) for bits, names in SIGNED.items() for name in names.split()]
WIDTHS += [(name, 0, 2**bits) for bits, names in UNSIGNED.items() for name in names.split()]


@pytest.mark.parametrize("name", CASES)
def test_the_validator_agrees_with_the_masks(name):
    case = CASES[name]
    for text in case["accept"] + case["reject"]:
        valid = text in case["accept"] or (name, text) in VALID_YET_MASKED
        assert bool(gramask.validate(case["source"], text)) == valid, text


@pytest.mark.parametrize(("name", "low", "end"), WIDTHS)
def test_a_width_bounds_an_integer(name, low, end):
    schema = {"type": "integer", "format": name}
    grammar = gramask.compile(schema)
    assert grammar.warnings == []
    for value in (low - 1, low, end - 1, end):
        matcher, text = gramask.Matcher(grammar), str(value)
        assert (matcher.accept_text(text) == len(text)) == (low <= value < end)
        assert bool(gramask.validate(schema, text)) == (low <= value < end)


@pytest.mark.parametrize(
    "schema", [{"type": None}, {"required": {"a": 1}}, {"properties": [{}]}, {"not": [1]}]
)
def test_only_what_is_plainly_empty_is_forgiven(schema):
    for check in (gramask.compile, lambda source: gramask.validate(source, "{}")):
        with pytest.raises(gramask.GramaskError):
            check({"$defs": {}, **schema})


LEAVES = [
    {"format": "int8"},
    {"type": "integer", "format": "uint8"},
    {"minimum": 100},
    {"type": "object", "properties": {"kind": {"const": "a"}}, "discriminator": {"propertyName": "kind"}},
    {"required": ["n"]},
    {"format": "time", "pattern": "^\\d\\d:\\d\\d$"},
    {"type": ["string", "object"]},
]
VALUES = [-129, -1, 0, 127, 128, 256, "08:30", "x", {}, {"kind": "a"}, {"n": -1}, {"n": 200}, {"n": {}}]


def random_schema(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    a, b, c = (random_schema(rng, rng.randrange(depth)) for _ in range(3))
    forms = [{"not": a}, {"oneOf": [a, b]}, {"allOf": [a, b]}, {"anyOf": [a, b]}, {"properties": {"n": a}}]
    return rng.choice([*forms, {"if": a, "then": b, "else": c}])


def test_output_is_valid_whether_or_not_a_validator_knows_these_forms():
    rng, allowed = random.Random(0), 0
    for schema in (random_schema(rng, 3) for _ in range(150)):
        try:
            grammar = gramask.compile(schema, open_objects=True, any_order=True)
        except gramask.GramaskError as error:
            if error.status not in (gramask.Status.UNSATISFIABLE, gramask.Status.UNSUPPORTED):
                raise
            continue
        for value in VALUES:
            matcher, text = gramask.Matcher(grammar), json.dumps(value)
            if matcher.accept_text(text) == len(text) and matcher.is_complete:
                allowed += 1
                assert jsonschema.Draft202012Validator(schema).is_valid(value), (schema, value)
                assert gramask.validate(schema, text), (schema, value)
    assert allowed > 500
