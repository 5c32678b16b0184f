"""Runs Gramask and its peers over a corpus in MaskBench's layout, and writes their figures as JSON.

One engine runs at a time, on one thread. All go through the schemas in the same shuffled order, each until
its time is up, so a slow engine's sample is the start of a fast one's.
"""

import argparse
import json
import random
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

import gramask
from engines import ENGINES, Engine, Shared, make_parser
from replay import Outcome, judge_corpus

# The engines that are compared, each group on the schemas that all of its members pass.
GROUPS = (
    ("gramask", "llguidance"),
    ("gramask", "llguidance", "xgrammar", "xgrammar-dynamic"),
    ("gramask", "llguidance", "glrmask"),
)
# Time that an engine leaves unused goes to those after it.
SHARE_OF_TIME = {"gramask": 15, "llguidance": 17, "glrmask": 24, "xgrammar": 30, "xgrammar-dynamic": 14}
LEAST_SECONDS = 3
PERCENTILES = (10, 25, 50, 75, 90, 95, 99, 99.9, 100)


def run_engine(
    name: str, shared: Shared, engine: Engine, paths: list[Path], seconds: float, timeout: int
) -> list[Outcome]:
    outcomes = []
    start = shown = time.monotonic()
    with closing(judge_corpus(shared, engine, paths, timeout)) as judged:
        for outcome in judged:
            outcomes.append(outcome)
            now = time.monotonic()
            last = now - start > seconds or len(outcomes) == len(paths)
            if last or now - shown > 10:
                shown = now
                print(
                    f"{name}: {len(outcomes)} of {len(paths)} schemas in {now - start:.0f} s", file=sys.stderr
                )
            if last:
                break
    return outcomes


def summarise(nanoseconds: list[int]) -> dict[str, float]:
    values = np.array(nanoseconds) / 1e3
    points = np.percentile(values, PERCENTILES, method="inverted_cdf")
    return {"mean": float(values.mean())} | {
        f"p{p}": float(x) for p, x in zip(PERCENTILES, points, strict=True)
    }


def describe(sample: tuple[Outcome, ...], common: list[Outcome]) -> dict[str, Any]:
    figures: dict[str, Any] = {"verdicts": Counter(outcome.verdict for outcome in sample)}
    steps = [step for outcome in common for step in outcome.step_ns]
    if steps:
        figures["compile_us"] = summarise([outcome.compile_ns for outcome in common])
        figures["step_us"] = summarise(steps)
        figures["boundary_us"] = float(np.median([outcome.boundary_ns for outcome in common])) / 1e3
    return figures


def compare(names: tuple[str, ...], outcomes: dict[str, list[Outcome]]) -> dict[str, Any]:
    rows = list(zip(*(outcomes[name] for name in names), strict=False))
    common = [row for row in rows if all(outcome.verdict == "pass" for outcome in row)]
    return {
        "schemas": len(rows),
        "common_schemas": len(common),
        "steps": sum(len(row[0].step_ns) for row in common),
        "engines": {
            name: describe(tuple(row[i] for row in rows), [row[i] for row in common])
            for i, name in enumerate(names)
        },
    }


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--engines", nargs="+", choices=ENGINES, default=list(SHARE_OF_TIME), help="default: all"
    )
    parser.add_argument(
        "--seconds", type=float, default=float("inf"), help="for all engines together; default: no limit"
    )
    parser.add_argument(
        "--timeout", type=int, default=10, help="seconds for one schema; default: %(default)s"
    )
    parser.add_argument("--seed", type=int, default=0, help="orders the schemas; default: %(default)s")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    paths = sorted(arguments.corpus.rglob("*.json"))
    if not paths:
        sys.exit(f"{arguments.corpus}: holds no .json file")
    random.Random(arguments.seed).shuffle(paths)
    try:
        shared = Shared(arguments.tokenizer)
    except (OSError, gramask.GramaskError) as error:
        sys.exit(str(error))

    versions, outcomes = {}, {}
    deadline = time.monotonic() + arguments.seconds
    for i, name in enumerate(arguments.engines):
        engine = ENGINES[name](shared)
        seconds = (
            (deadline - time.monotonic())
            * SHARE_OF_TIME[name]
            / sum(SHARE_OF_TIME[later] for later in arguments.engines[i:])
        )
        versions[name] = engine.version
        outcomes[name] = run_engine(
            name, shared, engine, paths, max(seconds, LEAST_SECONDS), arguments.timeout
        )
    groups = [compare(names, outcomes) for names in GROUPS if set(names) <= set(outcomes)]
    print(json.dumps({"versions": versions, "groups": groups}, indent=1))


if __name__ == "__main__":
    main()
