"""The commands take a structural tag as their SCHEMA."""

import json

CALL = (
    "<tool_call>\n<function=forecast>\n<parameter=city>\nOslo\n</parameter>\n<parameter=days>\n%d\n</parameter>"
    "\n</function>\n</tool_call>"
)


def test_check(run, root):
    run("check", root / "examples/weather.tag.json", stdin=CALL % 14)
    run("check", root / "examples/weather.tag.json", stdin=CALL % 15, code=1)


def test_generate(run, root):
    tag = root / "examples/weather.tag.json"
    lines = run("generate", tag, "--count", 3, "--max-tokens", 120, "--jsonl").stdout.split("\n")[:-1]
    assert len(lines) == 3
    for line in lines:
        run("validate", tag, stdin=json.loads(line)["text"])
