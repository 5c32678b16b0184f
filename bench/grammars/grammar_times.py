"""Compiles a folder of GBNF and Lark grammars with each engine, and replays the same random documents.

The documents are seeded walks through llguidance's masks, so they also show whether the others allow what
it allows. Each engine takes each grammar in a process of its own, which has a time limit.
"""

import json
import multiprocessing
import random
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from engines import ENGINES, Engine, Matcher, Shared, make_parser

WALKS = 20
LONGEST_WALK = 100
MEASURED = ("gramask", "llguidance", "xgrammar", "glrmask")


def walk(shared: Shared, matcher: Matcher, rng: random.Random) -> list[int]:
    """Half of its tokens are among the commonest that are allowed, so that it leaves strings and names."""
    matcher.reset()
    tokens: list[int] = []
    while len(tokens) < LONGEST_WALK:
        matcher.fill()
        bits = np.unpackbits(shared.mask.view(np.uint8), bitorder="little")
        allowed = np.flatnonzero(bits[: shared.stop])
        if not allowed.size:
            break
        token = int(allowed[rng.randrange(min(allowed.size, rng.choice((100, allowed.size))))])
        if not matcher.accept(token):
            break
        tokens.append(token)
    return tokens


def replay(shared: Shared, matcher: Matcher, tokens: list[int]) -> int | None:
    """Nanoseconds in all, or None where a mask lacks a token."""
    matcher.reset()
    total = 0
    for token in tokens:
        start = time.perf_counter_ns()
        matcher.fill()
        matcher.accept(token)
        total += time.perf_counter_ns() - start
        if not shared.allows(token):
            return None
    return total


def make_walks(shared: Shared, engine: Engine, path: Path) -> list[list[int]]:
    matcher, rng = engine.compile_grammar(path.read_text(encoding="utf-8-sig")), random.Random(path.name)
    return [walk(shared, matcher, rng) for _ in range(WALKS)]


def measure(shared: Shared, engine: Engine, path: Path, walks: list[list[int]]) -> dict[str, Any]:
    text = path.read_text(encoding="utf-8-sig")
    start = time.perf_counter_ns()
    matcher = engine.compile_grammar(text)
    matcher.fill()
    compile_ns = time.perf_counter_ns() - start
    return {"compile_ms": compile_ns / 1e6, "walk_ns": [replay(shared, matcher, tokens) for tokens in walks]}


def isolated(seconds: float, task: Callable[..., Any], *arguments: Any) -> Any:
    """None where the engine refuses the grammar, crashes or runs out of time."""

    def run(sender: Connection) -> None:
        try:
            sender.send(task(*arguments))
        except Exception as error:  # each engine has its own
            print(f"{arguments[2].name}: {str(error).strip()[:100]!r}", file=sys.stderr)

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=run, args=(sender,))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="for one engine and one grammar")
    parser.add_argument("--engines", nargs="+", default=MEASURED, choices=MEASURED)
    arguments = parser.parse_args()
    shared = Shared(arguments.tokenizer)
    engines = {name: ENGINES[name](shared) for name in arguments.engines}
    walker = engines.get("llguidance") or ENGINES["llguidance"](shared)
    grammars = {}
    for path in sorted(each for each in arguments.corpus.rglob("*") if each.suffix in (".gbnf", ".lark")):
        if (walks := isolated(arguments.seconds, make_walks, shared, walker, path)) is not None:
            runs = {
                name: isolated(arguments.seconds, measure, shared, engine, path, walks)
                for name, engine in engines.items()
            }
            grammars[path.name] = {"steps": [len(tokens) for tokens in walks], "runs": runs}
    json.dump(
        {"versions": {name: each.version for name, each in engines.items()}, "grammars": grammars}, sys.stdout
    )


if __name__ == "__main__":
    main()
