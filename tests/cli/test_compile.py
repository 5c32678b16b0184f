"""gramask compile and gramask lint."""

import json
import re

LOOSE = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "object", "properties": {}}}}


def test_a_saved_table_stands_in_for_its_schema(run, invoice, invoice_text, tmp_path):
    table = tmp_path / "invoice.table"
    printed = run("compile", invoice, "-o", table).stdout
    assert re.fullmatch(r"states: \d+\nbytes: \d+\ntime: [\d.]+ ms\nwarnings: 0\n", printed)
    for command in (["generate", "--count", 4], ["explain"], ["check"], ["lint"]):
        assert (
            run(*command, table, stdin=invoice_text).stdout
            == run(*command, invoice, stdin=invoice_text).stdout
        )
    assert "keeps no schema" in run("validate", table, stdin=invoice_text).stderr


def test_a_table_is_refused_where_it_does_not_fit(run, write, invoice, byte_tokenizer, tmp_path):
    table = tmp_path / "invoice.table"
    run("compile", invoice, "-o", table)
    assert "vocabulary" in run("generate", table, "--tokenizer", byte_tokenizer, code=2).stderr
    assert "--any-order" in run("generate", table, "--any-order", code=2).stderr
    assert "cut.table" in run("generate", write(table.read_bytes()[:-9], "cut.table"), code=2).stderr


def test_no_file_is_lost(run, write):
    schema, earlier = write({}), write("earlier", "out.table")
    for command in (["compile", schema, "-o"], ["explain", schema, "--dot"]):
        assert "overwrite" in run(*command, schema, code=2).stderr
    run("compile", schema, "--document", f"urn:a={earlier}", "-o", earlier, code=2)
    run("compile", "-", "-o", earlier, stdin="{", code=2)
    assert (schema.read_text(), earlier.read_text()) == ("{}", "earlier")


def test_lenient_turns_a_refusal_into_a_warning(run, write):
    schema = write({"properties": {"a": {"pattern": "(a+)\\1"}}})
    assert "/properties/a/pattern" in run("compile", schema, code=2).stderr
    for command in ("compile", "lint"):
        assert "warning (skipped): /properties/a/pattern" in run(command, schema, "--lenient").stdout


def test_outside_documents(run, write):
    schema = write({"$ref": "urn:example:colour?v=1"})
    document = f"urn:example:colour?v=1={write({'const': 'red'}, 'colour.json')}"
    assert "urn:example:colour" in run("compile", schema, code=2).stderr
    assert run("generate", schema, "--document", document).stdout.strip() == '"red"'


def test_a_request_must_name_a_constraint(run):
    assert "request" in run("compile", "-", stdin='{"model": "m", "messages": []}', code=2).stderr


def test_a_strict_request_gets_every_breach_at_once(run, write):
    schema = {"type": "object", "properties": {f"key{i}": {"type": "object"} for i in range(30)}}
    request = {
        "messages": [],
        "response_format": {"type": "json_schema", "json_schema": {"strict": True, "schema": schema}},
    }
    report = run("compile", write(request), code=2).stderr
    assert all(f"/properties/key{i}" in report for i in range(30))


def test_strict_lint_and_its_fix(run, write):
    report = run("lint", "--strict", write(LOOSE), code=2).stdout
    assert "/properties/b" in report
    assert "mend:" in report
    fixed = run("lint", "--strict", "--fix", write(LOOSE)).stdout
    assert json.loads(fixed)["required"] == ["a", "b"]
    assert "no breach" in run("lint", "--strict", "-", stdin=fixed).stdout
    lossy = write({"type": "object", "properties": {"map": {"type": "object"}}})
    assert "/properties/map" in run("lint", "--strict", "--fix", lossy).stderr
    too_many = write({"type": "object", "properties": {"a": {"enum": list(range(1001))}}})
    assert "1 breach" in run("lint", "--strict", "--fix", too_many, code=2).stderr
    assert "needs --strict" in run("lint", "--fix", write(LOOSE), code=2).stderr


def test_a_schema_without_keywords_gets_a_warning(run, write):
    assert "/body: " in run("lint", write({"title": "t", "body": {"messages": []}})).stdout
    for schema in ({}, {"title": "t"}, {"x-note": 1, "format": "date"}, {"x-note": 1, "type": "null"}):
        assert run("lint", write(schema)).stdout == "no warnings\n"


def test_lint_takes_other_grammars(run, write):
    assert "replaced" in run("lint", "--gbnf", write('root ::= "a"\nroot ::= "b"\n')).stdout


def test_a_malformed_schema_does_not_pass_as_strict(run, write):
    schema = write({"type": "object", "additionalProperties": False, "required": "a"})
    for fix in ([], ["--fix"]):
        assert "/required" in run("lint", "--strict", *fix, schema, code=2).stderr


def test_a_damaged_table_is_named_once(run, write):
    assert run("check", write(b"\x89GRAMASK", "cut.table"), code=2).stderr.count("cut.table") == 1
