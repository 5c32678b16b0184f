"""Prints the slowest mask beside the mean, for grammars that are costly by nature and for a corpus.

Gramask replays each text with no budget, and with the least that lets the text through. llguidance has no
budgets. A step counts at its quickest of three replays, so that an interruption is not taken for a slow one.
"""

import argparse
import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from llguidance import LLMatcher, LLTokenizer, grammar_from
from llguidance.tiktoken import lltokenizer_from_encoding

import gramask
from engines import Shared

REPLAYS = 3
MOST_SPARE_TOKENS = 64
COMPILERS = {
    "schema": gramask.compile_json_schema,
    "regex": gramask.compile_regex,
    "gbnf": gramask.compile_gbnf,
}

# Makes a mask, and takes a token.
Stepper = tuple[Callable[[], object], Callable[[int], object]]


@dataclass
class Case:
    kind: str
    source: str
    texts: list[str]


@dataclass
class Timings:
    """In nanoseconds. The three lists of steps are of the same texts."""

    compiles: list[int] = field(default_factory=list)
    free: list[int] = field(default_factory=list)
    tight: list[int] = field(default_factory=list)
    peer: list[int] = field(default_factory=list)


class Runner:
    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.vocabulary = gramask.Vocabulary.from_tokens(shared.tokens, stop_tokens=[shared.stop])
        self.tokenizer = lltokenizer_from_encoding(
            shared.encoding, n_vocab=len(shared.tokens), slices=LLTokenizer.json_slices()
        )

    def ours(self, grammar: gramask.Grammar, max_tokens: int) -> Stepper:
        matcher = gramask.Matcher(grammar, max_tokens=max_tokens)
        return partial(matcher.fill_bitmask, self.shared.mask), matcher.accept_token

    def peer(self, case: Case) -> Stepper:
        grammar = (
            LLMatcher.grammar_from_json_schema(case.source)
            if case.kind == "schema"
            else grammar_from("regex" if case.kind == "regex" else "gbnf", case.source)
        )
        matcher = LLMatcher(self.tokenizer, grammar, log_level=0)
        mask = self.shared.mask
        return partial(matcher.unsafe_compute_mask_ptr, mask.ctypes.data, mask.nbytes), matcher.consume_token

    def least_budget(self, grammar: gramask.Grammar, tokens: list[int]) -> int | None:
        for max_tokens in range(len(tokens), len(tokens) + MOST_SPARE_TOKENS):
            try:
                matcher = gramask.Matcher(grammar, max_tokens=max_tokens)
            except gramask.GramaskError:
                continue
            if all(matcher.accept_token(token) for token in tokens):
                return max_tokens
        return None

    def measure(self, case: Case, timings: Timings, needs_peer: bool) -> None:
        start = time.process_time_ns()
        try:
            grammar = COMPILERS[case.kind](case.source, self.vocabulary)
        except gramask.GramaskError:
            return
        timings.compiles.append(time.process_time_ns() - start)
        for text in case.texts:
            tokens = self.shared.encoding.encode_ordinary(text)
            budget = self.least_budget(grammar, tokens)
            peer = time_steps(partial(self.peer, case), tokens)
            if budget is not None and (peer or not needs_peer):
                timings.free += time_steps(partial(self.ours, grammar, 0), tokens)
                timings.tight += time_steps(partial(self.ours, grammar, budget), tokens)
                timings.peer += peer


def time_steps(start: Callable[[], Stepper], tokens: list[int]) -> list[int]:
    """Empty where a token is refused. Each replay has a new matcher, which remembers nothing of the last."""
    times = np.zeros((REPLAYS, len(tokens)), np.int64)
    for replay in times:
        fill, accept = start()
        for step, token in enumerate(tokens):
            before = time.perf_counter_ns()
            fill()
            replay[step] = time.perf_counter_ns() - before
            if not accept(token):
                return []
    return [int(least) for least in times.min(axis=0)]


def read_cases(path: Path) -> Iterator[tuple[str, list[Case]]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        source = json.dumps(entry["source"]) if entry["kind"] == "schema" else entry["source"]
        yield entry["id"], [Case(entry["kind"], source, entry["accept"])]


def read_schema(path: Path) -> Case:
    entry = json.loads(path.read_text(encoding="utf-8"))
    valid = [json.dumps(test["data"], ensure_ascii=False) for test in entry.get("tests", []) if test["valid"]]
    return Case("schema", json.dumps(entry["schema"], ensure_ascii=False), valid[:1])


def format_row(name: str, timings: Timings) -> str:
    cells = [f"{max(timings.compiles) / 1e6:,.0f}" if timings.compiles else "refused"]
    for steps in (timings.free, timings.tight, timings.peer):
        cells.append(f"{np.mean(steps) / 1e3:,.1f} / {max(steps) / 1e3:,.0f}" if steps else "refused")
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="a folder in MaskBench's layout")
    parser.add_argument("--tokenizer", type=Path, help="default: the built-in vocabulary")
    parser.add_argument(
        "--cases", type=Path, default=Path(__file__).with_name("costly.jsonl"), help="default: %(default)s"
    )
    parser.add_argument("--schemas", type=int, default=300, help="of the corpus; default: %(default)s")
    parser.add_argument("--json", type=Path, help="write each engine's slowest mask of each row, in ns")
    arguments = parser.parse_args()
    try:
        runner = Runner(Shared(arguments.tokenizer))
        groups = list(read_cases(arguments.cases))
    except (OSError, gramask.GramaskError) as error:
        sys.exit(str(error))
    if arguments.corpus:
        paths = sorted(arguments.corpus.rglob("*.json"))
        if not paths:
            sys.exit(f"{arguments.corpus}: holds no .json file")
        sample = random.Random(0).sample(paths, min(arguments.schemas, len(paths)))
        groups.append((f"{len(sample)} schemas of the corpus", [read_schema(path) for path in sample]))

    print("Masks in µs, as mean / slowest.\n")
    print("| grammar | slowest compile, ms | no budget | least budget | llguidance |\n|---|---|---|---|---|")
    slowest = {}
    for name, cases in groups:
        timings = Timings()
        for case in cases:
            runner.measure(case, timings, needs_peer=len(cases) > 1)
        print(format_row(name, timings), flush=True)
        if timings.peer:
            slowest[name] = {"gramask": max(timings.free + timings.tight), "llguidance": max(timings.peer)}
    if arguments.json:
        arguments.json.write_text(json.dumps(slowest))


if __name__ == "__main__":
    main()
