"""Checks the compiler against two validators, on random schemas or on a MaskBench folder.

    check.py DRIVER random --first 0 --count 5000
    check.py DRIVER corpus maskbench/data --walks 20

Prints each fault, shrunk to a small schema, and exits with 1 if there was any.
"""

import argparse
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from driver import (
    COMPACT,
    FREE,
    LIMIT,
    OK,
    SPACED,
    UNSATISFIABLE,
    UNSUPPORTED,
    Answer,
    CrashError,
    Driver,
    Json,
    dumps,
    loads,
)
from peer import Peer, peer_for
from schemas import Generator, depth_of, small_values, spellings

OPTIONS = ("any_order", "schema_order", "open_objects", "max_depth", "whitespace")
# Keywords under which keys or items may go into the record, where each may take a level of depth.
RECORDING = re.compile(r"[a-z]Properties|propertyNames|uniqueItems")


class Fault(NamedTuple):
    kind: str
    text: str


class Case(NamedTuple):
    schema: Json
    values: list[Json]
    settings: dict[str, Json]

    def spell(self, value: Json) -> str:
        return dumps(value, "" if self.settings.get("whitespace") == COMPACT else " ")

    def options(self) -> dict[str, Json]:
        """The compile options that are not at their defaults."""
        return {name: self.settings[name] for name in OPTIONS if self.settings.get(name)}


def random_case(seed: int) -> Case:
    rng = random.Random(seed)
    settings = {
        "any_order": seed % 4 == 1,
        "schema_order": seed % 4 == 2,
        "open_objects": seed % 3 != 0,
        "max_depth": rng.choice([0, 0, 0, 1, 2, 3]),
        "whitespace": rng.choice([FREE, FREE, COMPACT, SPACED]),
        "walks": 12,
        "seed": seed,
    }
    return Case(Generator(rng).root(), small_values(rng, 70), settings)


def walk_faults(answer: Answer, peer: Peer, tally: Counter[str]) -> Iterator[Fault]:
    for walk in answer.walks:
        if walk["fault"]:
            yield Fault(walk["fault"], walk["text"])
            continue
        verdict = peer(walk["text"])
        tally["walks" if verdict is not None else "walks that jsonschema can't judge"] += 1
        if isinstance(walk["valid"], str):
            yield Fault("gm_validate fails", f"{walk['text']}: {walk['valid']}")
        elif not walk["valid"]:
            yield Fault("allows an invalid text" if not verdict else "gm_validate refuses", walk["text"])
        elif verdict is False:
            yield Fault("jsonschema refuses", walk["text"])


def value_faults(case: Case, answer: Answer, texts: list[str], peer: Peer) -> Iterator[Fault]:
    allowed = dict(zip(texts, answer.allowed, strict=False))
    valid = dict(zip(texts, answer.valid, strict=True))
    exact = answer.status == UNSATISFIABLE or (
        answer.status == OK and not answer.narrowed and case.settings.get("open_objects", False)
    )
    deepest = case.settings.get("max_depth") or 32
    exact &= deepest == 32 or not RECORDING.search(dumps(case.schema))
    for value in case.values:
        text = case.spell(value)
        spelled = [allowed.get(case.spell(spelling), False) for spelling in spellings(value)]
        if peer(text) not in (None, valid[text]):
            yield Fault("the validators disagree", text)
        elif not valid[text] and any(spelled):
            yield Fault("allows an invalid text", text)
        elif valid[text] and exact and depth_of(value) <= deepest:
            if not any(spelled):
                yield Fault("wrongly unsatisfiable" if answer.status else "misses a valid value", text)
            elif case.settings["any_order"] and not all(spelled):
                yield Fault("misses a key order", text)


def faults_of(driver: Driver, case: Case, tally: Counter[str]) -> list[Fault]:
    texts = list({case.spell(spelling): None for value in case.values for spelling in spellings(value)})
    try:
        answer = driver.ask(case.schema, texts, **case.settings)
    except CrashError:
        return [Fault("crash", "")]
    if answer.status not in (OK, UNSUPPORTED, UNSATISFIABLE, LIMIT) or any(
        isinstance(v, str) for v in answer.valid
    ):
        return [Fault(f"called malformed: {answer.message.partition(' (at ')[0]}", "")]
    outcome = {OK: "narrowed" if answer.narrowed else "exact", UNSATISFIABLE: "unsatisfiable"}
    tally[outcome.get(answer.status, "refused")] += 1
    peer = peer_for(case.schema)
    return [*value_faults(case, answer, texts, peer), *walk_faults(answer, peer, tally)]


def smaller(value: Json) -> Iterator[Json]:
    """Every value that has one part fewer, or one of its objects in place of an enclosing one."""
    if isinstance(value, dict):
        yield from (inner for part in value.values() for inner in objects_in(part))
        yield from ({name: part for name, part in value.items() if name != gone} for gone in value)
        yield from (value | {name: less} for name, part in value.items() for less in smaller(part))
    elif isinstance(value, list):
        yield from (value[:i] + value[i + 1 :] for i in range(len(value)) if len(value) > 1)
        yield from (
            [*value[:i], less, *value[i + 1 :]] for i, part in enumerate(value) for less in smaller(part)
        )


def objects_in(value: Json) -> list[Json]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def shrink(driver: Driver, case: Case, fault: Fault) -> tuple[Case, Fault]:
    """Returns the smallest case found that still has a fault of this kind, with its shortest text."""
    values = [value for value in case.values if case.spell(value) == fault.text]
    case = Case(case.schema, values, case.settings | {"walks": 0 if values else 60})
    while True:
        plainer = [case.settings | {name: 0} for name in case.options()]
        candidates = [case._replace(settings=settings) for settings in plainer]
        for candidate in candidates + [case._replace(schema=schema) for schema in smaller(case.schema)]:
            alike = [each for each in faults_of(driver, candidate, Counter()) if each.kind == fault.kind]
            if alike:
                case, fault = candidate, min(alike, key=lambda each: len(each.text))
                break
        else:
            return case, fault


def describe(name: str, case: Case, fault: Fault) -> str:
    options = "".join(f" {option}={value}" for option, value in case.options().items())
    return f"{fault.kind} ({name}{options}): {dumps(case.schema)[:2000]}  text: {fault.text[:600]}"


def corpus_case(path: Path, whole_language: bool, walks: int) -> Case:
    settings = {"any_order": whole_language, "open_objects": whole_language, "walks": walks, "seed": 1}
    return Case(loads(path.read_bytes())["schema"], [], settings)


def corpus_cases(arguments: argparse.Namespace) -> Iterator[tuple[str, Case]]:
    for path in sorted(arguments.folder.glob("*.json"))[:: arguments.every]:
        yield path.name, corpus_case(path, arguments.whole_language, arguments.walks)


def random_cases(arguments: argparse.Namespace) -> Iterator[tuple[str, Case]]:
    for seed in range(arguments.first, arguments.first + arguments.count):
        yield f"seed {seed}", random_case(seed)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("driver", help="the built oracle_driver")
    parser.add_argument("--shrink", type=int, default=5, help="how many faults of each kind to shrink")
    sources = parser.add_subparsers(required=True)
    generated = sources.add_parser("random", help="seeded random schemas")
    generated.add_argument("--first", type=int, default=0, help="the first seed")
    generated.add_argument("--count", type=int, default=1000)
    generated.set_defaults(cases=random_cases)
    corpus = sources.add_parser("corpus", help="random walks over MaskBench's schemas")
    corpus.add_argument("folder", type=Path)
    corpus.add_argument("--walks", type=int, default=10, help="for each schema")
    corpus.add_argument("--every", type=int, default=1, help="take every nth schema")
    corpus.add_argument("--whole-language", action="store_true", help="with any_order and open_objects")
    corpus.set_defaults(cases=corpus_cases)
    arguments = parser.parse_args()

    tally, kinds = Counter[str](), Counter[str]()
    with closing(Driver(arguments.driver)) as driver:
        for name, case in arguments.cases(arguments):
            if sys.stderr.isatty():
                print(f"\033[K{name}", end="\r", file=sys.stderr)
            for fault in {fault.kind: fault for fault in faults_of(driver, case, tally)}.values():
                kinds[fault.kind] += 1
                shrinks = kinds[fault.kind] <= arguments.shrink and len(dumps(case.schema)) < 5000
                print(
                    describe(name, *(shrink(driver, case, fault) if shrinks else (case, fault))), flush=True
                )
    print(f"checked: {dict(tally)}\nfaults: {dict(kinds)}")
    return 1 if kinds else 0


if __name__ == "__main__":
    sys.exit(main())
