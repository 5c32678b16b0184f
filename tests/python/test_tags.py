"""Structural tags: each type of format, errors and their places, requests, budgets and files."""

import json

import numpy as np
import pytest
from argument_styles import write

import gramask
from gramask import Status

STOP, OPEN, SHUT, OTHER = 256, 257, 258, 259
VOCABULARY = gramask.Vocabulary.from_tokens(
    [*(bytes([byte]) for byte in range(256)), None, None, None, None, b"</f>", b"><", b"ab"],
    stop_tokens=[STOP],
    special_tokens={"<open>": OPEN, "<shut>": SHUT, "<other>": OTHER},
)
TOKEN_OF = {"⟦": OPEN, "⟧": SHUT, "·": OTHER}  # in the texts below
SUMS = 'start: term ("+" term)*\nterm: INT | "(" start ")"\nINT: /[0-9]+/\n%ignore " "'


def form(kind, **fields):
    return {"type": kind, **fields}


def const(value):
    return form("const_string", value=value)


def token(name):
    return form("token", token=name)


def tag(begin, content, end):
    return {"begin": begin, "content": content, "end": end}


def arguments(schema, **fields):
    return form("json_schema", json_schema=schema, **fields)


def keys(required, optional=""):
    return {"properties": {key: {"type": "integer"} for key in required + optional}, "required": [*required]}


def compile_format(format, **options):
    return gramask.compile_structural_tag({"type": "structural_tag", "format": format}, VOCABULARY, **options)


def tokens_of(text):
    return [each for char in text for each in ([TOKEN_OF[char]] if char in TOKEN_OF else char.encode())]


def allows(grammar, text):
    matcher = gramask.Matcher(grammar)
    return all(t in matcher.allowed_tokens() and matcher.accept_token(t) for t in [*tokens_of(text), STOP])


def xml(names):
    return "".join(write("qwen_xml", {name: 1}) for name in names)


X, ANY = const("x"), form("any_text")
TAGS = [tag("<f=a>", X, "</f>"), tag("<f=b>", arguments({"type": "integer"}), ["</f>", "!"])]
TRIGGERED = form("triggered_tags", triggers=["<f="], tags=TAGS)
SEPARATED = form("tags_with_separator", tags=TAGS, separator=", ")
BY_TOKEN = form(
    "token_triggered_tags", trigger_tokens=["<open>"], tags=[tag(token(OPEN), X, token("<shut>"))]
)
MANY = form("triggered_tags", triggers=[*"12345"], tags=[tag(digit, X, ".") for digit in "12345"])
FORMATS = [
    (arguments(keys([], ["", "a,b", "a"]), style="gemma"), ["{a:1}"], ["{:1}", "{a,b:1}"]),
    (form("regex", pattern="a+"), ["aa"], ["", "ab"]),
    (form("grammar", grammar='root ::= "(" root? ")"'), ["(())"], ["(()"]),
    (
        form("star", content=form("tag", **tag("<f>", form("grammar", grammar=SUMS, syntax="lark"), "</f>"))),
        ["<f>1 + (20+3)</f><f>4</f>"],
        ["<f>1 +</f>", "<f>(1</f>", "<f>1 2</f>", "<f>1</f> "],
    ),
    (
        form(
            "sequence",
            elements=[form("grammar", grammar=SUMS, syntax="lark"), const("0;"), arguments(keys("a"))],
        ),
        ['1+2 0;{"a": 1}'],
        ['1+0;{"a": 1}', '1+20;{"a": 1}'],
    ),
    (form("or", elements=[X, form("sequence", elements=[X, const("é")])]), ["x", "xé"], ["é"]),
    (form("optional", content=X), ["", "x"], ["xx"]),
    (form("plus", content=X), ["x", "xxx"], [""]),
    (form("star", content=X), ["", "xx"], ["y"]),
    (form("repeat", content=X, min=2, max=3), ["xx", "xxx"], ["x", "xxxx"]),
    (form("repeat", content=X, min=1, max=-1), ["x" * 9], [""]),
    (ANY | {"excludes": ["no"], "max_chars": 3}, ["", "oné"], ["no", "abcd"]),
    (ANY | {"max_tokens": 0}, [""], ["a"]),
    (tag("<", ANY, [">", "!"]), ["<a>", "<!"], ["<a!>", "<a"]),
    (TRIGGERED, ["", "a <f b<f=a>x</f>c<f=b>12!"], ["<f=", "<f=a>y</f>", "<f=c>"]),
    (TRIGGERED | {"at_least_one": True}, ["<f=b>1! and <f=a>x</f>."], ["", "so <f=b>1!"]),
    (TRIGGERED | {"stop_after_first": True}, ["so", "so <f=b>1!"], ["<f=b>1! "]),
    (TRIGGERED | {"at_least_one": True, "stop_after_first": True}, ["<f=b>1!"], ["", "<f=b>1!<f=b>1!"]),
    (tag("[", TRIGGERED | {"excludes": ["no"]}, "]"), ["[a<f=b>1!]"], ["[no]", "[]]"]),
    (MANY | {"at_least_one": True}, ["5x. a 1x."], ["a 1x.", "1x.2"]),
    (SEPARATED, ["", "<f=b>1!, <f=a>x</f>"], ["<f=b>1!, ", "<f=b>1!<f=b>1!"]),
    (SEPARATED | {"at_least_one": True, "stop_after_first": True}, ["<f=b>1!"], ["", "<f=b>1!, <f=b>1!"]),
    (form("dispatch", rules=[["a", X], ["b", const("y")]], excludes=["!"]), ["-ax-by-"], ["ay", "!"]),
    (form("dispatch", rules=[["a", X]], loop=False), ["-", "-ax"], ["ax-"]),
    (token("<open>"), ["⟦"], ["<open>", "⟧"]),
    (form("exclude_token", exclude_tokens=[OPEN, "a"]), ["b", "⟧"], ["⟦", "a", "", "bb"]),
    (tag("", form("any_tokens", max_tokens=2), token(SHUT)), ["⟧", "a⟦⟧"], ["⟧⟧", "abc⟧"]),
    (BY_TOKEN | {"exclude_tokens": [OTHER]}, ["<open> ⟦x⟧a⟦x⟧"], ["⟦y⟧", "⟦x<shut>", "·"]),
    (BY_TOKEN | {"at_least_one": True}, ["⟦x⟧a"], ["a⟦x⟧"]),
    (form("token_dispatch", rules=[["<open>", X]], loop=False), ["a", "a⟦x"], ["⟦y", "⟦xa"]),
    (arguments({"type": "array"}, max_whitespace_cnt=1), ["[ 1]"], ["[  1]"]),
    (arguments({"type": "array"}, max_whitespace_cnt=0), ["[1,2]"], ["[1, 2]"]),
    (arguments(keys("ab"), any_order=True), ['{"b":1,"a":1}'], ['{"b":1}', '{"a":1,"b":1,"a":1}']),
    (
        arguments(True, excludes=["not"]),
        ['{"no":["\\u00e9 n ot"]}', '"\\u006eot"'],
        ['"a not"', '{"knot":1}', '[{"a":"\\not"}]'],
    ),
    (arguments({"enum": ["knot", "\not", "bow"]}, excludes=["not"]), ['"bow"'], ['"knot"', '"\\not"']),
    (arguments(keys("", "ab"), excludes=["b"]), ['{"a":1}'], ['{"b":1}']),
    (
        form("qwen_xml_parameter", json_schema=keys("ab", "cd")),
        [xml("ab"), xml("dacb")],
        [xml("ba"), xml("cacb")],
    ),
    (arguments(keys("ab"), style="qwen_xml", any_order=True), [xml("ba")], [xml("b"), xml("aba")]),
    (
        arguments(
            {"properties": {"a": {"enum": ["x"]}, "b": {"minLength": 1, "type": "string"}}}, style="qwen_xml"
        ),
        ["<parameter=a>\nx\n</parameter>\n<parameter=b>\ny z\n</parameter>\n"],
        ["<parameter=a> x</parameter>", "<parameter=b>\n\n</parameter>"],
    ),
    (
        arguments(True, style="qwen_xml", excludes=["no"]),
        ["<parameter=a></parameter </parameter>"],
        ["<parameter=a>x</parameter></parameter>", "<parameter=a>⟦</parameter>", xml(["no"])],
    ),
    (
        arguments({"properties": {"a": {"type": "array"}}}, style="qwen_xml"),
        ['<parameter=a>["</p\\u00e9>"]</parameter>'],
        ['<parameter=a>["</parameter>"]</parameter>'],
    ),
    (
        arguments({"properties": {'a&"': {"const": [1]}}}, style="cohere_xml"),
        ['<cofl:value name="a&amp;&quot;" type="json">[1]</cofl:value>'],
        ['<cofl:value name="a&"" type="json">[1]</cofl:value>'],
    ),
]


@pytest.mark.parametrize(("format", "good", "bad"), FORMATS)
def test_formats(format, good, bad):
    grammar = compile_format(format)
    assert [text for text in good if not allows(grammar, text)] == []
    assert [text for text in bad if allows(grammar, text)] == []


def test_many_optional_keys_that_a_count_needs_keep_schema_order_with_a_warning():
    grammar = compile_format(arguments(keys("a", "bcdefghijk") | {"minProperties": 2}, style="qwen_xml"))
    assert [(each.kind, each.pointer) for each in grammar.warnings] == [("narrowed", "/format/json_schema")]
    assert allows(grammar, xml("abcdefghijk"))
    assert allows(grammar, xml("hkab"))
    assert not allows(grammar, xml("akj"))


def test_the_options_reach_arguments_in_markup():
    format = arguments(keys("a", "b"), style="qwen_xml")
    assert not allows(compile_format(format, schema_order=True), xml("ba"))
    assert not allows(compile_format(format), xml("az"))
    assert allows(compile_format(format, open_objects=True), xml("az"))


SET = {"properties": {"a": {"type": "array", "uniqueItems": True}}}
ERRORS = [
    (form("sonnet"), Status.UNSUPPORTED, "/type"),
    (X | {"case": "upper"}, Status.UNSUPPORTED, "/case"),
    (form("const_string"), Status.SCHEMA, ""),
    (form("sequence", elements=[X, 3]), Status.SCHEMA, "/elements/1"),
    (form("or", elements=[]), Status.UNSATISFIABLE, ""),
    (form("repeat", content=X, min=3, max=2), Status.SCHEMA, "/min"),
    (form("repeat", content=X, min=0, max=1e30), Status.SCHEMA, "/max"),
    (form("regex", pattern="("), Status.SYNTAX, "/pattern"),
    (form("grammar", grammar="root ::= ("), Status.SYNTAX, "/grammar"),
    (form("grammar", grammar="start: (", syntax="lark"), Status.SYNTAX, "/grammar"),
    (ANY | {"max_tokens": 5}, Status.UNSUPPORTED, "/max_tokens"),
    (ANY | {"excludes": ["a", ""]}, Status.SCHEMA, "/excludes/1"),
    (token("<none>"), Status.VOCABULARY, "/token"),
    (token(9999), Status.VOCABULARY, "/token"),
    (tag("a", X, []), Status.SCHEMA, "/end"),
    (TRIGGERED | {"triggers": ["<g"]}, Status.SCHEMA, "/tags/0/begin"),
    (TRIGGERED | {"triggers": ["<", "<f"]}, Status.SCHEMA, "/tags/0/begin"),
    (TRIGGERED | {"at_least_one": 1}, Status.SCHEMA, "/at_least_one"),
    (BY_TOKEN | {"tags": TAGS}, Status.SCHEMA, "/tags/0/begin"),
    (form("dispatch", rules=[["a"]]), Status.SCHEMA, "/rules/0"),
    (arguments({}, style="yaml"), Status.UNSUPPORTED, "/style"),
    (arguments({"minLength": -1}), Status.SCHEMA, "/json_schema/minLength"),
    (
        arguments({"properties": {"a": {"$ref": "#/b"}}}, style="glm_xml"),
        Status.SCHEMA,
        "/json_schema/properties/a/$ref",
    ),
    (arguments(keys("a") | {"type": "object"}, excludes=["a"]), Status.UNSATISFIABLE, "/json_schema"),
    (arguments(False, style="glm_xml"), Status.UNSATISFIABLE, "/json_schema"),
    (arguments({"type": "array"}, style="glm_xml"), Status.UNSUPPORTED, "/json_schema"),
    (arguments(SET, style="gemma"), Status.UNSUPPORTED, "/json_schema/properties/a/uniqueItems"),
]


@pytest.mark.parametrize(("format", "status", "pointer"), ERRORS)
def test_errors_point_into_the_tag(format, status, pointer):
    with pytest.raises(gramask.GramaskError) as caught:
        compile_format(format)
    assert (caught.value.status, caught.value.pointer) == (status, "/format" + pointer)


def test_lenient_skips_what_cannot_be_enforced():
    grammar = compile_format(ANY | {"max_tokens": 1, "case": "upper"}, lenient=True)
    assert {(each.kind, each.pointer) for each in grammar.warnings} == {
        ("skipped", "/format/case"),
        ("skipped", "/format/max_tokens"),
    }
    assert allows(grammar, "abc")


def nested(depth, wrap):
    format = X
    for _ in range(depth):
        format = wrap(format)
    return format


@pytest.mark.parametrize(
    "format",
    [
        nested(300, lambda inner: form("optional", content=inner)),
        nested(8, lambda inner: form("repeat", content=inner, min=1000, max=1000)),
        ANY | {"max_chars": 2**31 - 1},
        arguments(
            {"required": ["a"], "properties": {"a": {"type": "array", "minItems": 10**9}}}, style="gemma"
        ),
    ],
    ids=["deep", "repeats", "characters", "items"],
)
def test_limits(format):
    with pytest.raises(gramask.GramaskError) as caught:
        compile_format(format, max_work=2_000_000)
    assert caught.value.status == Status.LIMIT


OLDER = {"structures": [{"begin": "<f=b>", "schema": '{"type": "integer"}', "end": "!"}], "triggers": ["<f="]}
WHOLE = {"type": "structural_tag", "format": TRIGGERED}
TOOL = {"type": "function", "function": {"name": "b", "parameters": {"type": "object"}}}


@pytest.mark.parametrize(
    "body",
    [
        WHOLE,
        OLDER,
        {"messages": [], "structured_outputs": {"structural_tag": json.dumps(WHOLE)}},
        {"messages": [], "extra_body": {"structured_outputs": {"structural_tag": json.dumps(OLDER)}}},
        {"text": "Hi", "sampling_params": {"structural_tag": json.dumps(WHOLE)}},
        {"messages": [], "response_format": WHOLE, "tools": [TOOL], "tool_choice": "auto"},
        {"messages": [], "response_format": {"type": "structural_tag", **OLDER}},
    ],
)
def test_requests(body):
    grammar = gramask.compile(body, VOCABULARY)
    assert allows(grammar, "so <f=b>1!")
    assert not allows(grammar, "so <f=b>x!")
    assert gramask.validate(body, "so <f=b>1!")
    assert not gramask.validate(body, "so <f=b>x!")


def test_an_error_in_a_request_points_through_the_string():
    body = {"structured_outputs": {"structural_tag": json.dumps({"format": form("sonnet")})}}
    with pytest.raises(gramask.GramaskError) as caught:
        gramask.compile(body)
    assert caught.value.pointer == "/structured_outputs/structural_tag/format/type"


NOTE = {"properties": {"a": {"type": "string", "maxLength": 50}, "b": {"type": "integer"}}, "required": ["b"]}
CALLS = form(
    "triggered_tags", triggers=["<open>"], tags=[tag("<open>", arguments(NOTE, style="qwen_xml"), "<shut>")]
)
CALL = "hi⟦<parameter=a>ab</parameter><parameter=b>7</parameter>⟧"


def test_a_budget_closes_an_open_call():
    batch, opening = gramask.Batch(VOCABULARY, 1), tokens_of("⟦<parameter=a>")
    batch.join(0, compile_format(CALLS), max_tokens=90)
    for each in opening:
        batch.advance([each])
    logits = np.zeros((1, len(VOCABULARY)), np.float32)
    logits[0, ord("z")] = 1
    tokens = [int(batch.sample(logits)[0]) for _ in range(90 - len(opening))]
    text = b"".join(map(VOCABULARY.token_bytes, tokens[: tokens.index(STOP)])).decode()
    assert text.startswith("z" * 20)
    assert allows(compile_format(CALLS), "⟦<parameter=a>" + text + "⟧" * (SHUT in tokens))


def test_a_draft_crosses_markup_and_rolls_back():
    batch, tokens = gramask.Batch(VOCABULARY, 1, max_rollback=64), tokens_of(CALL)
    batch.join(0, compile_format(CALLS))
    before = batch.bitmask().copy()
    assert batch.check_draft(gramask.Draft([[-1, *tokens_of("hi⟦<parameter=c>")]])).tolist() == [14]
    draft = gramask.Draft([[-1, *tokens[:20]]])
    batch.commit_draft(draft, batch.check_draft(draft))
    assert not np.array_equal(batch.bitmask(), before)
    batch.rollback([20])
    assert np.array_equal(batch.bitmask(), before)


def test_a_saved_table_keeps_the_tag(tmp_path):
    compile_format(CALLS).save(tmp_path / "calls.table")
    grammar = gramask.Grammar.load(tmp_path / "calls.table", VOCABULARY)
    assert allows(grammar, CALL)
    assert not allows(grammar, CALL.replace("ab", "a" * 51))
    assert not allows(grammar, CALL.replace("ab", "·"))
