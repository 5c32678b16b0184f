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


def test_tokens_are_checked_and_drawn_by_their_names(run, write):
    vocab = {text: i for i, text in enumerate(["a", "<", ">", "/", "f", "a<"])}
    added = [
        {"id": 6 + i, "content": name, "special": True} for i, name in enumerate(["<end>", "<f>", "</f>"])
    ]
    tokenizer = {
        "model": {"type": "BPE", "vocab": vocab},
        "decoder": {"type": "ByteLevel"},
        "added_tokens": added,
    }
    content = {"type": "regex", "pattern": "a[a<]?"}
    call = {"type": "tag", "begin": {"token": "<f>"}, "content": content, "end": {"token": "</f>"}}
    tag = write(json.dumps({"type": "structural_tag", "format": call}), "tag.json")
    source = (tag, "--tokenizer", write(json.dumps(tokenizer), "tokenizer.json"), "--stop-token", 6)
    assert "in 3 tokens" in run("check", *source, stdin="<f>a</f>").stdout
    assert (
        "expected a token by its ID, such as 8 `</f>`" in run("check", *source, stdin="<f>aaf", code=1).stderr
    )
    graph = run("explain", *source, "--dot", "-").stdout
    assert all(part in graph for part in ("token 7 <f>", "token 8 </f>", "doublecircle"))
    assert "0 of 0 bytes" in run("explain", tag, write("<f>a</f>"), *source[1:]).stdout
