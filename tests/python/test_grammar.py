"""Vocabularies, compiling, the matcher and validation."""

import copy
import gc
import itertools
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import gramask
from gramask import GramaskError, Outcome, Status


def accepts(grammar, text):
    matcher = gramask.Matcher(grammar)
    return matcher.accept_text(text) == len(text.encode()) and matcher.is_complete


def test_every_form_of_a_schema(invoice, invoice_schema, invoice_text):
    request = {
        "messages": [],
        "response_format": {"type": "json_schema", "json_schema": {"schema": invoice_schema}},
    }
    for schema in (invoice, invoice_schema, invoice.read_text(), invoice.read_bytes(), request):
        assert accepts(gramask.compile(schema), invoice_text)
        assert not accepts(gramask.compile(schema), "{}")
        assert gramask.validate(schema, invoice_text).value == json.loads(invoice_text)


def test_other_grammars():
    for grammar in (
        gramask.compile_regex("a\\0?b"),
        gramask.compile_choices(["ab", "a\0b"]),
        gramask.compile_gbnf('root ::= "a" "\\x00"? "b"'),
    ):
        assert [accepts(grammar, text) for text in ("ab", "a\0b", "a")] == [True, True, False]


def test_options_reach_the_compiler():
    pair = {"properties": {"a": {"$ref": "urn:example:one"}, "b": {}}, "additionalProperties": False}
    grammar = gramask.compile(
        pair, any_order=True, whitespace="spaced", documents={"urn:example:one": {"const": 1}}
    )
    assert [accepts(grammar, text) for text in ('{"b": 0, "a": 1}', '{"a":1}', '{"a": 2}')] == [
        True,
        False,
        False,
    ]
    [warning] = gramask.compile({"pattern": "(a)\\1"}, lenient=True).warnings
    assert (warning.kind, warning.pointer) == ("skipped", "/pattern")


@pytest.mark.parametrize(
    ("schema", "options", "expected"),
    [
        ('{\n"type" 1}', {}, {"status": Status.SYNTAX, "line": 2, "column": 8}),
        ({"items": {"pattern": "(a)\\1"}}, {}, {"status": Status.UNSUPPORTED, "pointer": "/items/pattern"}),
        (False, {}, {"status": Status.UNSATISFIABLE}),
        ({}, {"max_states": 2}, {"status": Status.LIMIT}),
        ({"enum": list(range(9000))}, {"cancelled": lambda: True}, {"status": Status.CANCELLED}),
    ],
)
def test_a_failure_carries_its_cause(schema, options, expected):
    with pytest.raises(GramaskError) as caught:
        gramask.compile(schema, **options)
    assert {name: getattr(caught.value, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("call", "kind", "complaint"),
    [
        (lambda: gramask.compile({}, anyorder=True), TypeError, "anyorder"),
        (lambda: gramask.compile({}, max_states=-1), ValueError, "max_states"),
        (lambda: gramask.compile({}, whitespace="none"), ValueError, "compact"),
        (lambda: gramask.compile(1.5), TypeError, "Pydantic"),
        (lambda: gramask.compile({}, "gpt2"), TypeError, "Vocabulary"),
        (lambda: gramask.compile_choices("yes"), TypeError, "list"),
        (lambda: gramask.Matcher({}), TypeError, "Grammar"),
        (lambda: gramask.Matcher(gramask.compile({})).accept_token(2**32 + 49), ValueError, "range"),
        (lambda: copy.copy(gramask.Matcher(gramask.compile(True))), TypeError, "copied"),
        (lambda: gramask.validate({}, {"a": 1}), TypeError, "text"),
    ],
)
def test_misuse_is_an_exception(call, kind, complaint):
    with pytest.raises(kind, match=complaint):
        call()


def test_a_matcher_over_a_vocabulary_that_it_outlives():
    vocabulary = gramask.Vocabulary.from_tokens([b"a", b"b", b"ab", None], stop_tokens=[3], size=40)
    assert (len(vocabulary), vocabulary.stop_tokens, vocabulary.token_bytes(2)) == (40, [3], b"ab")
    matcher = gramask.Matcher(gramask.compile_regex("ab", vocabulary))
    del vocabulary
    gc.collect()
    assert matcher.bitmask().tolist() == [0b101, 0]
    twin = matcher.clone()
    assert not matcher.accept_token(1)
    assert matcher.accept_token(2)
    assert (matcher.allowed_tokens().tolist(), twin.allowed_tokens().tolist()) == ([3], [0, 2])
    matcher.reset()
    assert not matcher.is_complete


def test_save_and_load(invoice, invoice_text, tmp_path):
    grammar = gramask.compile(invoice)
    grammar.save(tmp_path / "é.table")
    loaded = gramask.Grammar.load(tmp_path / "é.table")
    assert (loaded.state_count, loaded.table_bytes) == (grammar.state_count, grammar.table_bytes)
    assert loaded.slow_state_count == 0
    assert accepts(loaded, invoice_text)


def test_threads_share_a_vocabulary():
    with ThreadPoolExecutor(4) as pool:
        grammars = list(pool.map(lambda number: gramask.compile({"const": number}), range(32)))
    assert all(accepts(grammar, str(number)) for number, grammar in enumerate(grammars))


def test_results_are_typed(invoice):
    def result(text):
        return gramask.validate(invoice, text, allow_refusal=True)

    assert result("{,}").outcome is Outcome.PARSE_ERROR
    assert result('{"customer": "a').outcome is Outcome.TRUNCATED
    assert result('{"refusal": "no"}') == gramask.Result(Outcome.REFUSAL, refusal="no")
    wrong = result('{"customer": 1, "items": [], "total": 0}')
    assert not wrong
    assert {(each.pointer, each.keyword) for each in wrong.findings} == {
        ("/customer", "type"),
        ("/items", "minItems"),
    }


def test_strict_rules():
    loose = {"type": "object", "properties": {f"key{i}": {"type": "object"} for i in range(30)}}
    assert all(finding.mend for finding in gramask.strict_check(loose))
    with pytest.raises(GramaskError, match="key29"):
        gramask.compile(
            {"input": "", "text": {"format": {"type": "json_schema", "strict": True, "schema": loose}}}
        )
    rewritten, losses = gramask.strict_rewrite(loose)
    assert gramask.strict_check(rewritten) == ()
    assert [loss.pointer for loss in losses] == [f"/properties/key{i}" for i in range(30)]


def test_the_manuals_first_example(root):
    names = {}
    exec((root / "docs/python.md").read_text().split("```python\n")[1].split("```")[0], names)
    assert isinstance(names["order"], names["Order"])


def test_long_unique_lists_have_quick_rows():
    words = [bytes(word) for word in itertools.product(b"abcdefghijkl", repeat=4)]
    tokens = [*(bytes([byte]) for byte in range(256)), *words, b""]
    vocabulary = gramask.Vocabulary.from_tokens(tokens, stop_tokens=[len(tokens) - 1])
    draw = random.Random(1)
    names = ["".join(draw.choices("abcdefghijkl", k=24)) for _ in range(7100)]  # too many for marks
    schema = {"type": "array", "uniqueItems": True, "items": {"enum": names}}
    grammar = gramask.compile_json_schema(schema, vocabulary)
    assert grammar.slow_state_count == 0
    assert grammar.table_bytes < 1024 * len(names)
