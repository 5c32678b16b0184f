"""Compiles the EBNF grammars in XGrammar's own tests, and compares verdicts with XGrammar."""

from __future__ import annotations

import argparse
import ast
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xgrammar

import gramask

STOP = 256
TOKENS = [bytes([byte]) for byte in range(STOP)] + [b""]
NEARBY_LINES, LONGEST_TEXT, WALKS, LONGEST_WALK = 60, 400, 4, 80


def harvest(folder: Path) -> dict[str, set[str]]:
    """Each string with a ::= in it, and the other strings near it."""
    found: dict[str, set[str]] = {}
    for path in sorted(folder.glob("*.py")):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        strings = [
            (n.lineno, n.value) for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)
        ]
        texts = [(line, text) for line, text in strings if "::=" not in text and len(text) < LONGEST_TEXT]
        for line, source in strings:
            if "::=" in source:
                found.setdefault(source, set()).update(t for at, t in texts if abs(at - line) < NEARBY_LINES)
    return found


def walks(grammar: gramask.Grammar, rng: random.Random) -> Iterator[list[int]]:
    """Random outputs, and each with one token changed."""
    for _ in range(WALKS):
        matcher = gramask.Matcher(grammar)
        tokens: list[int] = []
        while len(tokens) < LONGEST_WALK:
            bits = np.unpackbits(np.asarray(matcher.bitmask()).view(np.uint8), bitorder="little")
            token = int(rng.choice(np.flatnonzero(bits).tolist()))
            if token == STOP:
                break
            matcher.accept_token(token)
            tokens.append(token)
        yield tokens
        place = rng.randrange(len(tokens) + 1)
        yield [*tokens[:place], rng.randrange(128), *tokens[place + 1 :]]


def is_utf8(tokens: list[int]) -> bool:
    return bytes(tokens).decode(errors="ignore").encode() == bytes(tokens)


def first_difference(ours: gramask.Grammar, theirs: Any, outputs: list[list[int]]) -> str | None:
    """XGrammar's free text takes any bytes, so only UTF-8 is compared."""
    for tokens in filter(is_utf8, outputs):
        matcher, peer = gramask.Matcher(ours), xgrammar.GrammarMatcher(theirs)
        allowed = all(map(matcher.accept_token, tokens)) and matcher.is_complete
        if allowed != (all(map(peer.accept_token, tokens)) and peer.is_completed()):
            return f"{'only' if allowed else 'not'} Gramask allows {bytes(tokens)!r}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="tests/python of XGrammar's source distribution")
    vocabulary = gramask.Vocabulary.from_tokens(TOKENS, stop_tokens=[STOP])
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo(TOKENS, stop_token_ids=[STOP]), max_threads=1)
    counts: Counter[str] = Counter()
    rng = random.Random(1)
    for source, texts in harvest(parser.parse_args().folder).items():
        try:
            theirs = compiler.compile_grammar(source)
        except RuntimeError:
            continue
        try:
            ours = gramask.compile_gbnf(source, vocabulary)
        except gramask.GramaskError as error:
            counts["refused"] += 1
            print(f"refused {source[:80]!r}: {error}")
            continue
        outputs = [*(list(text.encode(errors="ignore")) for text in sorted(texts)), *walks(ours, rng)]
        difference = first_difference(ours, theirs, outputs)
        counts["other verdicts" if difference else "same verdicts"] += 1
        if difference:
            print(f"differs {source[:80]!r}: {difference}")
    print(f"of {counts.total()} grammars that XGrammar compiles: {dict(counts)}")


if __name__ == "__main__":
    main()
