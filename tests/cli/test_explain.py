"""gramask explain."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import jsonschema
import pytest


def forced_runs(printed):
    return re.findall(r"^ *\d+  forced  (.*)$", printed, re.MULTILINE)


def test_forced_literals_and_choices(run, invoice, invoice_text):
    printed = run("explain", invoice, "-", "--whitespace", "compact", stdin=invoice_text).stdout
    assert forced_runs(printed) == ['{"customer":"', ',"items":[{"name":"', ',"quantity":', ',"total":']
    assert re.search(r'model +Zoë" +any printable character', printed)
    assert re.search(r'model +\] +`,\{"name":"` or `\],"total":`', printed)
    assert "53 of 71 bytes are forced" in printed


def test_the_example_is_valid_and_has_the_optional_keys(run, write):
    inner = {
        "type": "object",
        "properties": {"zip": {"type": "string", "format": "date"}, "on": {"type": "boolean"}},
    }
    schema = {
        "type": "object",
        "properties": {"zebra": {"type": "integer"}, "box": inner, "ant": {"enum": ["x", "y"]}},
    }
    example = json.loads(run("explain", write(schema)).stdout.splitlines()[0].removeprefix("Example: "))
    jsonschema.validate(example, schema)
    assert set(example) == {"zebra", "box", "ant"}
    assert set(example["box"]) == {"zip", "on"}


def test_a_document_too_long_to_show_is_cut(run, write):
    assert "goes on from here" in run("explain", write({"type": "string", "minLength": 100000})).stdout


def test_token_transitions(run, write_tiktoken):
    tokenizer = write_tiktoken([b"y", b"e", b"s", b"n", b"o", b"yes", b"no", b"es", b"yo"])
    grammar = ["--choice", "yes", "--choice", "no", "--tokenizer", tokenizer]
    start = run("explain", *grammar, "--after", "").stdout
    assert "allows 4 of 9 tokens" in start
    after_y = re.search(r"-> (\d+) +1 token: +0 `y`", start)[1]
    printed = run("explain", *grammar, "--state", after_y).stdout
    assert "after `y`" in printed
    assert sorted(re.findall(r"\d `(\w+)`", printed)) == ["e", "es"]
    assert "no state 999" in run("explain", *grammar, "--state", 999, code=2).stderr
    assert "found `x`" in run("explain", *grammar, "--after", "x", code=1).stderr


def test_every_state_of_the_table_can_be_asked_for(run, invoice):
    for state in re.findall(r"^ *(\d+)  (?:forced|model)", run("explain", invoice).stdout, re.MULTILINE):
        assert run("explain", invoice, "--state", state).stdout.startswith(f"State {state},")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_shows_users_text_as_text(run, invoice):
    def drawn_labels(*arguments):
        source = run("explain", *arguments, "--dot", "-").stdout
        image = subprocess.run(
            ["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True
        ).stdout
        return [node.text for node in ElementTree.fromstring(image).findall(".//{*}text")]

    hostile = '"];x->y[label="<b>&lt;\\N\\é'
    assert f"`{hostile}`" in drawn_labels("--choice", hostile)
    assert {"push", "on return"} <= set(drawn_labels(invoice))
