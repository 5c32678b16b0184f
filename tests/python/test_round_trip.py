"""Schemas as Pydantic 2 and Zod write them: their values are allowed, and what the masks allow is theirs."""

import datetime
import decimal
import enum
import json
import uuid
from typing import Annotated, Literal

import jsonschema
import numpy as np
import pytest
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

import gramask


class Colour(enum.Enum):
    RED = "red"
    GREEN = "grün"


class Payment(BaseModel):
    model_config = ConfigDict(extra="forbid")
    amount: decimal.Decimal
    colour: Colour
    note: str | None = None
    quantity: Annotated[int, Field(gt=0, le=100, multiple_of=5)] = 5


class Tree(BaseModel):
    label: Annotated[str, Field(pattern="^[a-z]+$", max_length=4)]
    children: list["Tree"] = []


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog", "puppy"]
    tricks: set[Colour]


class Home(BaseModel):
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]
    key: uuid.UUID
    position: tuple[float, bool]
    rooms: dict[str, int]


INSTANCES = [
    Payment(amount=decimal.Decimal("-12.50"), colour=Colour.GREEN, note='a "b"\n'),
    Tree(label="a", children=[Tree(label="b", children=[Tree(label="c")])]),
    Home(
        pets=[Cat(kind="cat", lives=9), Dog(kind="puppy", tricks={Colour.RED})],
        key=uuid.UUID(int=5),
        position=(1.5, True),
        rooms={"hall": 1},
    ),
]


def accepts(grammar, text):
    matcher = gramask.Matcher(grammar)
    return matcher.accept_text(text) == len(text.encode()) and matcher.is_complete


def sampled_texts(grammar, count=24, max_tokens=200):
    vocabulary = grammar.vocabulary
    batch = gramask.Batch(vocabulary, count)
    logits = np.zeros((count, len(vocabulary)), np.float32)
    logits[:, list(b'"]},')] = 3.0
    # 1e999 is a valid number, but the judges here read it as a double.
    logits[:, [vocabulary.token_bytes(token)[:1] in (b"e", b"E") for token in range(len(vocabulary))]] = -30.0
    for slot in range(count):
        batch.join(slot, grammar, max_tokens=max_tokens, temperature=1.0, seed=slot)
    steps = np.stack([batch.sample(logits) for _ in range(max_tokens)])
    return [b"".join(map(vocabulary.token_bytes, tokens)).decode() for tokens in steps.T]


@pytest.mark.parametrize("instance", INSTANCES, ids=lambda instance: type(instance).__name__)
def test_pydantic_models(instance):
    model, text = type(instance), instance.model_dump_json()
    assert accepts(gramask.compile(model), text)
    assert gramask.validate(model, text).value == instance
    for sampled in sampled_texts(gramask.compile(model, whitespace="compact")):
        assert isinstance(model.model_validate_json(sampled), model)


def test_a_model_may_write_its_own_schema():
    class Seven(Cat):
        @classmethod
        def model_json_schema(cls):
            return {"const": {"kind": "cat", "lives": 7}}

    assert set(sampled_texts(gramask.compile(Seven, whitespace="compact"))) == {'{"kind":"cat","lives":7}'}


def test_pydantic_adapters_and_digit_limits():
    price = TypeAdapter(Annotated[decimal.Decimal, Field(max_digits=5, decimal_places=2)])
    assert accepts(gramask.compile(price), '"123.45"')
    assert not accepts(gramask.compile(price), '"twelve"')
    assert gramask.validate(price, '"123.45"').value == decimal.Decimal("123.45")
    assert gramask.validate(price, "123456").outcome is gramask.Outcome.SCHEMA_VIOLATION
    dates = TypeAdapter(list[datetime.date])
    assert [accepts(gramask.compile(dates), f'["{year}-02-29"]') for year in (2024, 2023)] == [True, False]


def strict_object(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


STRING = {"type": "string"}
SAFE_INTEGER = {"type": "integer", "minimum": -(2**53) + 1, "maximum": 2**53 - 1}
BRANCHES = [
    strict_object(ok={"type": "boolean", "const": True}, data=STRING),
    strict_object(ok={"type": "boolean", "const": False}),
]
ZOD_4 = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
ZOD_3 = {"$schema": "http://json-schema.org/draft-07/schema#"}
EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
DATE_TIME = (
    r"^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]"
    r"|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))"
    r"T(?:(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?:Z))$"
)
DURATION = r"^P(?:(\d+W)|(?!.*W)(?=\d|T\d)(\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?)$"
BASE64 = r"^$|^(?:[0-9a-zA-Z+/]{4})*(?:(?:[0-9a-zA-Z+/]{2}==)|(?:[0-9a-zA-Z+/]{3}=))?$"

# Model-written in the forms of Zod 4's toJSONSchema and of zod-to-json-schema for Zod 3, and not checked
# against Zod itself. Each form has a valid and an invalid value.
ZOD_FORMS = {
    "int": ({**ZOD_4, **SAFE_INTEGER}, 2**53 - 1, 2**53),
    "the first releases' $schema": (
        {"$schema": "https://json-schema.org/draft-2020-12/schema", "prefixItems": [STRING], "items": False},
        ["a"],
        [1],
    ),
    "float64": (
        {**ZOD_4, "type": "number", "minimum": -1.7976931348623157e308, "maximum": 1.7976931348623157e308},
        -2.5,
        "1",
    ),
    "email": (
        {**ZOD_4, **STRING, "format": "email", "pattern": EMAIL},
        "a.b@example.com",
        "a..b@example.com",
    ),
    "iso.datetime": (
        {**ZOD_4, **STRING, "format": "date-time", "pattern": DATE_TIME},
        "2024-02-29T12:30:00.5Z",
        "2024-02-29T12:30:00+01:00",
    ),
    "iso.time": (
        {
            **ZOD_4,
            **STRING,
            "format": "time",
            "pattern": r"^(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?$",
        },
        "08:30",
        "08:30:00Z",
    ),
    "iso.duration": ({**ZOD_4, **STRING, "format": "duration", "pattern": DURATION}, "P1DT2H", "P1DT"),
    "base64": (
        {**ZOD_4, **STRING, "format": "base64", "contentEncoding": "base64", "pattern": BASE64},
        "YWI=",
        "YWI",
    ),
    "url": ({**ZOD_4, **STRING, "format": "uri"}, "https://example.com/a?b=c", "not a url"),
    "nullable": ({**ZOD_4, "anyOf": [{**STRING, "enum": ["a", "b"]}, {"type": "null"}]}, None, "c"),
    "discriminatedUnion": (
        {**ZOD_4, "oneOf": BRANCHES},
        {"ok": True, "data": "x"},
        {"ok": False, "data": "x"},
    ),
    "tuple with rest": (
        {**ZOD_4, "type": "array", "prefixItems": [STRING], "items": SAFE_INTEGER},
        ["a", 1],
        [1],
    ),
    "record": (
        {
            **ZOD_4,
            "type": "object",
            "propertyNames": {**STRING, "minLength": 2},
            "additionalProperties": SAFE_INTEGER,
        },
        {"ab": 1},
        {"a": 1},
    ),
    "intersection": (
        {**ZOD_4, "allOf": [{**STRING, "minLength": 2}, {**STRING, "pattern": "^a.*"}]},
        "ab",
        "a",
    ),
    "lazy": (
        {**ZOD_4, **strict_object(next={"anyOf": [{"$ref": "#"}, {"type": "null"}]})},
        {"next": {"next": None}},
        {"next": {}},
    ),
    "3: named, optional and reused": (
        {
            **ZOD_3,
            "$ref": "#/definitions/Pair",
            "definitions": {
                "Pair": strict_object(
                    a={"anyOf": [{"not": {}}, STRING]}, b={"$ref": "#/definitions/Pair/properties/a"}
                )
            },
        },
        {"a": "x", "b": "y"},
        {"a": "x", "b": 1},
    ),
    "3: tuple": (
        {
            **ZOD_3,
            "type": "array",
            "minItems": 2,
            "maxItems": 2,
            "items": [{"type": ["string", "null"]}, {"type": "number"}],
        },
        [None, 1],
        ["a"],
    ),
    "3: set": ({**ZOD_3, "type": "array", "uniqueItems": True, "items": STRING}, ["a", "b"], ["a", "a"]),
}


@pytest.mark.parametrize(("schema", "valid", "invalid"), ZOD_FORMS.values(), ids=ZOD_FORMS)
def test_zod_forms(schema, valid, invalid):
    grammar = gramask.compile(schema)
    judge = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    assert accepts(grammar, json.dumps(valid))
    assert not accepts(grammar, json.dumps(invalid))
    for sampled in sampled_texts(grammar):
        jsonschema.validate(json.loads(sampled), schema, judge)


def test_a_request_may_hold_what_an_sdk_takes():
    request = {"messages": [Cat(kind="cat", lives=1), Colour.RED], "response_format": Cat}
    grammar = gramask.compile(request, max_depth=None)
    assert accepts(grammar, '{"kind":"cat","lives":9}')
    assert not accepts(grammar, "{}")


def test_a_value_is_parsed_only_where_the_request_asks_for_json():
    assert gramask.validate({"guided_choice": ["123", "x"]}, "123").value == "123"
    assert gramask.validate({"guided_regex": "(null)?"}, "null").value == "null"
    assert gramask.validate({"guided_json": {}}, "123").value == 123
    assert gramask.validate({"tools": [{"name": "f"}]}, b"a\xff").value == "a\ufffd"
    assert gramask.validate({}, "9" * 5000).outcome is gramask.Outcome.PARSE_ERROR


def test_arguments_of_the_wrong_kind_are_named():
    with pytest.raises(TypeError, match="expected text, not int"):
        gramask.compile_choices([1, 2])
    with pytest.raises(ValueError, match="max_depth is out of range"):
        gramask.compile({}, max_depth=np.int64(-1))
