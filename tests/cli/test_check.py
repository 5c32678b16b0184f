"""gramask check and gramask validate."""

import json

import pytest


@pytest.mark.parametrize("command", ["check", "validate"])
@pytest.mark.parametrize(("bom", "ending"), [("", ""), ("", "\n"), ("\ufeff", "\r\n")])
def test_files_as_editors_save_them(run, write, invoice, invoice_text, command, bom, ending):
    schema = write(bom + invoice.read_text().replace("\n", ending), "schéma.json")
    text = write(bom + invoice_text + ending, "text.json")
    assert run(command, schema, text).stdout == run(command, invoice, stdin=invoice_text).stdout


@pytest.mark.parametrize(
    ("text", "report"),
    [
        ('{"custmer"', 'line 1, column 7 (byte 6): found `m`; expected `omer":"`'),
        (
            '{"customer":"Zoë",\n "total"',
            'line 2, column 3 (byte 22): found `t`; expected `items":[{"name":"`',
        ),
        ('{"customer":""', 'found `"`; expected any printable character but ["]'),
        ('{"customer":"a","items":[{"name":"b","quantity":0', "found `0`; expected one of [1-9]"),
        ('{"customer":é', 'column 13 (byte 12): found `é`; expected `"`'),
        ('{"customer":"a"', "the text ends early; expected `,"),
        ("", "line 1, column 1 (byte 0): the text ends early"),
    ],
)
def test_a_refusal_says_where_and_what_was_expected(run, invoice, text, report):
    assert report in run("check", invoice, stdin=text, code=1).stderr


def test_only_one_final_newline_is_dropped(run, invoice, invoice_text):
    assert "expected the end of the text" in run("check", invoice, stdin=invoice_text + "\n\n", code=1).stderr


def test_key_order_and_whitespace(run, invoice, invoice_text):
    shuffled = json.dumps(json.loads(invoice_text), sort_keys=True).replace(
        '"customer"', '"total": 1, "customer"'
    )
    shuffled = shuffled.replace(', "total": 10.5', "")
    assert "--any-order" in run("check", invoice, stdin=shuffled, code=1).stderr
    run("check", invoice, "--any-order", "--whitespace", "spaced", stdin=shuffled)
    run("check", invoice, "--any-order", "--whitespace", "compact", stdin=shuffled, code=1)
    assert run("validate", invoice, stdin=shuffled).stdout == "valid\n"


def test_other_grammars(run, write):
    gbnf = write('root ::= "(" root ")" | "x"\n', "nested.gbnf")
    for grammar, good in [
        (["--regex", "[0-9]{3}"], "123"),
        (["--choice", "yes", "--choice", "no"], "no"),
        ([gbnf], "((x))"),
        (["--gbnf", gbnf], "x"),
        ([write('start: "x"', "UPPER.LARK")], "x"),
    ]:
        for command in ("check", "validate"):
            run(command, *grammar, stdin=good)
            run(command, *grammar, stdin=good + "1", code=1)
    assert "`no` or `yes`" in run("check", "--choice", "yes", "--choice", "no", stdin="?", code=1).stderr


def test_tool_calls_in_free_text(run, write):
    tool = {
        "type": "function",
        "function": {"name": "add", "parameters": {"properties": {"n": {"type": "integer"}}}},
    }
    request = write({"messages": [], "tools": [tool], "tool_choice": "auto"})
    markers = ["--tool-trigger", "<call>", "--tool-closer", "</call>"]
    run("check", request, *markers, stdin='Sure. <call>{"name":"add","arguments":{"n":1}}</call>')
    run("check", request, *markers, stdin='Sure. <call>{"name":"add","arguments":{"n":"1"}}</call>', code=1)


def test_the_replay_uses_the_tokenizer(run, invoice, invoice_text, byte_tokenizer):
    size = len(invoice_text.encode())
    assert (
        f"{size} bytes in {size} tokens"
        in run("check", invoice, "--tokenizer", byte_tokenizer, stdin=invoice_text).stdout
    )


@pytest.mark.parametrize(
    ("text", "outcome", "code"),
    [
        ('{"customer": 5, "items": [], "total": 1}', "schema violation\n/customer: ", 1),
        ('{"customer": "a",}', "parse error\n", 1),
        ('{"customer": "a', "truncated\n", 1),
        ('{"refusal": "no invoice"}', "refusal: no invoice\n", 0),
    ],
)
def test_validate_types_its_outcome(run, invoice, text, outcome, code):
    assert run("validate", invoice, "--allow-refusal", stdin=text, code=code).stdout.startswith(outcome)


def test_stdin_holds_only_one_input(run):
    assert "both" in run("check", "-", stdin="{}", code=2).stderr


@pytest.mark.parametrize("command", ["check", "validate"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_a_wide_encoding_is_a_bad_file(run, write, invoice, invoice_text, command, encoding):
    text = write(invoice_text.encode(encoding), "text.json")
    assert "save it as UTF-8" in run(command, invoice, text, code=2).stderr


def test_a_grammar_that_ends_in_a_newline(run, write):
    grammar = write('root ::= "a\\n"\n', "line.gbnf")
    assert "final newline" in run("check", grammar, stdin="a\n", code=1).stderr
    assert run("validate", grammar, stdin="a\n\n").stdout == "valid\n"
    assert "--gbnf" in run("check", write(grammar.read_text(), "line.txt"), code=2).stderr
    assert "--lark" in run("check", write('start: "a"', "line.txt"), code=2).stderr


def test_validate_applies_the_strict_rules_that_a_request_asks_for(run, write):
    request = write({"name": "n", "strict": True, "schema": {"type": "object"}})
    assert "mend: " in run("validate", request, stdin="{}", code=2).stderr
