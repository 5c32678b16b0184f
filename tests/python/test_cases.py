"""Runs the case files of tests/data/cases, whose format is in docs/testing.md."""

import json
import os
import re
from pathlib import Path

import pytest

import gramask

FOLDER = Path(__file__).parent.parent / "data/cases"
FILES = (
    [Path(os.environ["GRAMASK_CASES"])] if "GRAMASK_CASES" in os.environ else sorted(FOLDER.glob("*.jsonl"))
)
STOP = 256  # after the bytes, and before a case's special tokens


def read_cases(path):
    lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    return [pytest.param(case, id=f"{path.stem}:{case['id']}") for case in map(json.loads, lines)]


def byte_vocabulary(special_names, folder):
    added = [
        {"id": number, "content": name, "special": True}
        for number, name in enumerate(["<|stop of the cases|>", *special_names], STOP)
    ]
    pieces = {f"<0x{byte:02X}>": byte for byte in range(256)}
    model = {"type": "BPE", "byte_fallback": True, "vocab": pieces}
    path = folder / "tokenizer.json"
    path.write_text(json.dumps({"added_tokens": added, "decoder": {"type": "ByteFallback"}, "model": model}))
    return gramask.Vocabulary.load(path, stop_tokens=[STOP])


def tokens_of(text, special_names):
    names = "|".join(map(re.escape, sorted(special_names, key=len, reverse=True)))
    for piece in re.split(f"({names})", text) if names else [text]:
        yield from [STOP + 1 + special_names.index(piece)] if piece in special_names else piece.encode()


def compile_case(case, vocabulary):
    kind, source, options = case["kind"], case["source"], case.get("options", {})
    if kind == "lark":
        source = {"structured_outputs": {"grammar": source}}
    elif kind == "structural_tag":
        text = source if isinstance(source, str) else json.dumps(source)
        source = {"structured_outputs": {"structural_tag": text}}
    compiler = {"regex": gramask.compile_regex, "gbnf": gramask.compile_gbnf}.get(kind, gramask.compile)
    return compiler(source, vocabulary, **options)


def allows(grammar, tokens):
    """Whether the masks allow the tokens and then the stop. They must agree with the matcher."""
    matcher = gramask.Matcher(grammar)
    for token in [*tokens, STOP]:
        masked_in = bool(int(matcher.bitmask()[token // 32]) >> token % 32 & 1)
        assert matcher.accept_token(token) == masked_in
        if not masked_in:
            return False
    return True


@pytest.mark.parametrize("case", [case for path in FILES for case in read_cases(path)])
def test_case(case, tmp_path):
    names = case.get("special_tokens", [])
    vocabulary = byte_vocabulary(names, tmp_path)
    try:
        grammar = compile_case(case, vocabulary)
    except gramask.GramaskError:
        if case.get("or_refused"):
            return
        raise
    assert [text for text in case["accept"] if not allows(grammar, tokens_of(text, names))] == []
    assert [text for text in case["reject"] if allows(grammar, tokens_of(text, names))] == []
