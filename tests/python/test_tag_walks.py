"""Seeded walks through structural tags. XGrammar judges the markup, and the validator the arguments."""

import json
import re

import numpy as np
import pytest
from argument_styles import STYLES, read, write

import gramask

STOP = 256
WALKS = 12
PIECES = [
    *(
        "true",
        "false",
        "null",
        "12",
        '", "',
        '"}',
        "é",
        "</",
        "\n<",
        ">\n",
        "<think>",
        "</think>",
        "<|",
        "|>",
    ),
    *("<parameter=", "</parameter>", "</arg_value>", "</cofl:value>", '<|"|>', "]<]minimax[>[", "<|close|>"),
]


def closed(required, **properties):
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
TIDE = closed(["port", "days"], port=TEXT, days=INTEGER | {"minimum": 1}, unit={"enum": ["metres", "feet"]})
ROUTE = closed(
    ["stops"],
    fast={"type": "boolean"},
    stops={"type": "array", "items": TEXT, "minItems": 1},
    boat=closed(["draft"], draft=INTEGER | {"minimum": 1}, name=TEXT),
)
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": schema}}
    for name, schema in (("tide", TIDE), ("route", ROUTE))
]

OPTIONS = ["a", "b", "ab", "abc", "limit", "line", "lines", "x", "y", "z"]

# Each with arguments that must be allowed, and some that must not.
SCHEMAS = {
    "plain": (TIDE, [{"unit": "feet", "port": "a < b", "days": 2}], [{"port": "a", "days": 0}, {"days": 1}]),
    "nested": (
        ROUTE,
        [{"stops": ["Ayr", "é"], "boat": {"name": "x", "draft": 2}, "fast": True}],
        [{"stops": []}, {"stops": ["a"], "boat": {"name": "x"}}],
    ),
    "strings": (
        closed(
            ["code", "note"],
            code=TEXT | {"pattern": "^[A-Z]{2}.*\\d$", "maxLength": 20},
            note=TEXT | {"minLength": 2, "maxLength": 16},
            day=TEXT | {"format": "date"},
        ),
        [{"code": "AB </p> 7", "note": "é<", "day": "2024-02-29"}],
        [{"code": "AB7", "note": "x"}, {"code": "AB7", "note": "x" * 19}, {"code": "Ab7", "note": "xx"}],
    ),
    "long strings": (
        closed(
            ["title", "body"],
            title={"type": ["string", "null"], "minLength": 1, "maxLength": 40},
            body=TEXT | {"pattern": "^\\w", "maxLength": 45},
            log=TEXT | {"maxLength": 1_000_000},
            either={"type": ["string", "array"], "pattern": "^a", "maxLength": 35, "items": INTEGER},
        ),
        [
            {"title": "<" * 39 + "é", "body": "a" * 44 + "]", "log": "z" * 5000},
            {"title": None, "body": "b", "either": "a" * 35},
        ],
        [
            {"title": "é" * 40 + "<", "body": "b"},
            {"title": "t", "body": "a" * 46},
            {"title": "t", "body": "b", "either": "a" * 36},
        ],
    ),
    "unions": (
        closed(
            ["size"],
            size={"anyOf": [{"enum": ["S", "10x"]}, INTEGER | {"maximum": 5}, {"type": "null"}]},
            pair={"type": ["array", "boolean"], "prefixItems": [INTEGER, {"const": "a"}], "items": False},
        ),
        [{"size": "10x"}, {"size": None, "pair": [1, "a"]}, {"pair": False, "size": 5}],
        [{"size": 6}, {"size": "M"}, {"size": 1, "pair": [1, "b"]}, {"size": 1, "pair": [1, "a", 2]}],
    ),
    "recursion": (
        closed(
            ["name"],
            name={"enum": ["a", "b"]},
            under={"type": "array", "items": {"$ref": "#"}, "maxItems": 2},
        ),
        [{"name": "a", "under": [{"name": "b", "under": [{"name": "a"}]}, {"name": "a"}]}],
        [{"name": "a", "under": [{"name": "c"}]}, {"name": "a", "under": [{"name": "a"}] * 3}],
    ),
    "branches": (
        {
            "properties": {"shape": {"enum": ["disc", "box"]}, "radius": INTEGER, "side": INTEGER},
            "oneOf": [{"required": ["radius"]}, {"required": ["side"]}],
            "if": {"properties": {"shape": {"const": "disc"}}, "required": ["shape"]},
            "then": {"required": ["radius"]},
            "type": "object",
        },
        [{"shape": "disc", "radius": 1}, {"side": 2, "shape": "box"}, {"radius": 3}],
        [{"shape": "disc", "side": 1}, {"radius": 1, "side": 1}, {}],
    ),
    "exclusions": (
        closed([], a=INTEGER, b=INTEGER, c=INTEGER)
        | {
            "not": {"properties": {"a": {"minimum": 0}}, "required": ["b"]},
            "minProperties": 1,
            "maxProperties": 2,
        },
        [{"a": 1}, {"b": 1, "a": -1}, {"c": 1, "a": 4}],
        [{}, {"b": 1}, {"a": 1, "b": 1}, {"a": -1, "b": 1, "c": 1}],
    ),
    "sets": (
        closed(["days"], days={"type": "array", "items": {"enum": ["mo", "tu", "we"]}, "uniqueItems": True}),
        [{"days": ["we", "mo"]}, {"days": []}],
        [{"days": ["mo", "tu", "mo"]}],
    ),
    "maps": (
        closed(["id"], id=INTEGER) | {"patternProperties": {"^x-": {"type": "boolean"}}, "maxProperties": 3},
        [{"id": 1, "x-a": True, "x-b": False}],
        [{"id": 1, "x-a": 2}, {"id": 1, "y": True}, {"id": 1, "x-a": True, "x-b": True, "x-c": True}],
    ),
    "options": (
        closed(
            ["id"], id=INTEGER, **dict.fromkeys(OPTIONS, INTEGER), boat=closed([], a=TEXT, b=TEXT, ab=TEXT)
        ),
        [
            dict.fromkeys([*OPTIONS[::-1], "id"], 1),
            {"limit": 1, "boat": {"ab": "", "b": "", "a": ""}, "id": 2, "b": 3, "a": 4},
        ],
        [{"a": 1}],
    ),
    "anything": (True, [{}, {"a": [1, {"b": None}], "c": "d"}], []),
}


def make_vocabulary(pieces, special=()):
    tokens = [bytes([byte]) for byte in range(256)] + [None] + [piece.encode() for piece in pieces]
    names = {name: len(tokens) + i for i, name in enumerate(special)}
    return gramask.Vocabulary.from_tokens(
        [*tokens, *[None] * len(names)], stop_tokens=[STOP], special_tokens=names
    )


def walk(grammar, budget):
    """Favours markup and punctuation. The budget must bring each sequence to an end."""
    width = len(grammar.vocabulary)
    weights = np.full(width, -4.0, np.float32)
    weights[32:127], weights[STOP + 1 :], weights[list(b'<]}",\n')], weights[STOP] = 0, 3, 2.5, 1
    batch = gramask.Batch(grammar.vocabulary, WALKS)
    for slot in range(WALKS):
        batch.join(slot, grammar, max_tokens=budget - slot, temperature=1.0, seed=slot)
    logits = np.tile(weights, (WALKS, 1))
    steps = np.stack([batch.sample(logits) for _ in range(budget)]).T.tolist()
    assert (batch.statuses() == gramask.SlotStatus.FINISHED).all()
    return [tokens[: tokens.index(STOP)] for tokens in steps]


def allows(grammar, text):
    matcher = gramask.Matcher(grammar)
    return matcher.accept_text(text) == len(text.encode()) and matcher.is_complete


@pytest.fixture(scope="module")
def vocabulary():
    return make_vocabulary(PIECES)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", SCHEMAS)
def test_arguments_obey_their_schema(name, style, vocabulary):
    schema, good, bad = SCHEMAS[name]
    tag = {"format": {"type": "json_schema", "json_schema": schema, "style": style}}
    grammar = gramask.compile_structural_tag(tag, vocabulary)
    if style == "minimax_m3_xml" and name in ("maps", "anything"):
        assert "only declared keys" in grammar.warnings[0].message
        good = []
    assert [value for value in good if not allows(grammar, write(style, value))] == []
    assert [value for value in bad if allows(grammar, write(style, value))] == []
    for tokens in walk(grammar, 300):
        text = b"".join(map(vocabulary.token_bytes, tokens)).decode()
        readings = read(style, text)
        assert any(gramask.validate(json.dumps(schema), reading) for reading in readings), text


@pytest.mark.parametrize("style", STYLES)
def test_a_special_token_ends_a_string_only_within_its_length(style):
    names = ["</arg_value>", "<|close|>", "<|sep|>", '<|"|>', "</parameter>", "</cofl:value>"]
    vocabulary = make_vocabulary([], names)
    tag = {"format": {"json_schema": closed(["a"], a=TEXT | {"maxLength": 40}), "style": style}}
    grammar = gramask.compile_structural_tag(tag, vocabulary)
    for value, is_valid in (("a" * 39 + "<", True), ("a" * 40 + "<", False), ("a" * 39 + "</", False)):
        matcher = gramask.Matcher(grammar)
        pieces = re.split(f"({'|'.join(map(re.escape, names))})", write(style, {"a": value}))
        tokens = [
            t
            for piece in pieces
            for t in ([vocabulary.find_token(piece)] if piece in names else piece.encode())
        ]
        assert (
            all(t in matcher.allowed_tokens() and matcher.accept_token(t) for t in [*tokens, STOP])
            == is_valid
        )


SEPARATORS = TEXT | {"enum": ["\n", " a", "b\n"]}
FILLED = TEXT | {"minLength": 1}
BOUNDED = {"type": ["string", "object"], "maxLength": 40}


@pytest.mark.parametrize(
    ("style", "schema", "good", "bad"),
    [
        ("qwen_xml", SEPARATORS, ["\n\n\n", " a", "\n a\n", "b\n\n"], ["\n", "\n\n", "b\n", "\nb\n", "a"]),
        ("qwen_xml", FILLED, ["\n    x = 2\n\n", " ", "\n\n\n"], ["", "\n", "\n\n"]),
        ("glm_xml", SEPARATORS, ["\n", " a", "b\n"], ["a", "\n a\n"]),
        ("glm_xml", FILLED, ["    x = 2\n", "\n"], [""]),
        ("minimax_xml", FILLED, ["    x = 2\n", "\n \n"], ["", "\n"]),
        ("minimax_xml", TEXT | {"minLength": 2}, ["\nab\n", "a\nb"], ["a\n"]),
        ("qwen_xml", TEXT, ["<parameter>"], ["x<parameter=b>y"]),
        ("qwen_xml", {"type": "array"}, ['["<parameter>"]'], ['["<parameter=b>"]']),
        ("minimax_xml", TEXT, ["<parameter>"], ['x<parameter name="b">y']),
        *((style, BOUNDED, ["a" * 40, '{"a": 1}'], ["a" * 41]) for style in ("qwen_xml", "glm_xml")),
    ],
)
def test_a_value_is_valid_as_engines_parse_it(style, schema, good, bad, vocabulary):
    tag = {"format": {"json_schema": closed(["a"], a=schema), "style": style}}
    grammar = gramask.compile_structural_tag(tag, vocabulary)
    assert [text for text in good + bad if allows(grammar, write(style, {"a": text}))] == good


MODELS = [
    *("cohere", "deepseek_r1", "deepseek_v3_1", "deepseek_v3_2", "deepseek_v4", "deepseek_v4_1", "exaone"),
    *("gemma_4", "glm_4_7", "harmony", "kimi", "kimi_k3", "llama", "mimo", "minimax", "minimax_m3"),
    *("qwen_3", "qwen_3_5", "qwen_3_coder"),
]
CHOICES = {
    "auto": "auto",
    "required": "required",
    "named": {"type": "function", "function": {"name": "route"}},
}


def markers_of(value):
    """The strings and named tokens of a tag, outside its schemas."""
    if isinstance(value, dict):
        value = [
            part for key, part in value.items() if key not in ("type", "style", "json_schema", "pattern")
        ]
    if isinstance(value, list):
        return [marker for part in value for marker in markers_of(part)]
    return [value] if isinstance(value, str) and len(value) > 1 else []


@pytest.mark.parametrize("choice", [*CHOICES, "tokens"])
@pytest.mark.parametrize("model", MODELS)
def test_xgrammar_takes_every_walk(model, choice):
    xgrammar = pytest.importorskip("xgrammar")
    by_token = choice == "tokens" and model.startswith(("glm", "qwen"))
    options = {
        "tool_choice": CHOICES.get(choice, "auto"),
        "token_markers": by_token,
        "parallel_tool_calls": choice != "tokens",
    }
    tag = xgrammar.get_model_structural_tag(model, TOOLS, **options)
    markers = sorted(set(markers_of(tag.model_dump())))
    special = [marker for marker in markers if re.fullmatch(r"<[^<>]+>", marker)]
    vocabulary = make_vocabulary(sorted({*PIECES, *markers} - {*special}), special)
    texts = [
        vocabulary.token_bytes(token) or (vocabulary.token_name(token) or "").encode()
        for token in range(len(vocabulary))
    ]
    # It keeps optional keys in schema order, unless it takes any order.
    loose = xgrammar.get_model_structural_tag(model, TOOLS, any_order=True, **options)
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo(texts, stop_token_ids=[STOP]), max_threads=1)
    judge = xgrammar.GrammarMatcher(compiler.compile_structural_tag(loose))
    for tokens in walk(gramask.compile_structural_tag(tag, vocabulary), 260):
        judge.reset()
        taken = next((i for i, token in enumerate([*tokens, STOP]) if not judge.accept_token(token)), None)
        assert taken is None, b"".join(texts[token] for token in tokens[: taken + 1])
