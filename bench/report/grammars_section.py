"""The page's section on GBNF and Lark, from the figures of bench/grammars/grammar_times.py."""

from collections.abc import Iterator
from statistics import median

from markdown import NOT_MEASURED, number, table
from results import Json, Results


def paired(grammars: list[Json], name: str) -> list[tuple[Json, Json, Json]]:
    """Each grammar that both Gramask and a peer compile, with their runs."""
    pairs = [(each, each["runs"]["gramask"], each["runs"].get(name)) for each in grammars]
    return [(each, ours, theirs) for each, ours, theirs in pairs if ours and theirs]


def mean_steps(grammars: list[Json], name: str) -> list[float]:
    """Gramask's and the peer's in microseconds, on the walks that both allow. Empty if there are none."""
    walks = [
        walk
        for each, ours, theirs in paired(grammars, name)
        for walk in zip(each["steps"], ours["walk_ns"], theirs["walk_ns"], strict=True)
        if None not in walk
    ]
    steps = sum(walk[0] for walk in walks)
    return [sum(walk[side] for walk in walks) / steps / 1000 for side in (1, 2) if steps]


def compared(grammars: list[Json], name: str) -> list[object]:
    pairs, steps = paired(grammars, name), mean_steps(grammars, name)
    if not steps:
        return [name, len(pairs), *[NOT_MEASURED] * 5]
    return [
        name,
        len(pairs),
        *(number(step) for step in steps),
        number(median(ours["compile_ms"] for _, ours, _ in pairs)),
        number(median(theirs["compile_ms"] for _, _, theirs in pairs)),
        sum(ours["compile_ms"] > theirs["compile_ms"] for _, ours, theirs in pairs),
    ]


def coverage(grammars: list[Json], name: str) -> list[object]:
    runs = [each["runs"][name] for each in grammars if each["runs"][name]]
    slowest = number(max(run["compile_ms"] for run in runs)) if runs else NOT_MEASURED
    return [name, len(runs), sum(None not in run["walk_ns"] for run in runs), slowest]


def grammars_section(results: Results) -> Iterator[str]:
    if results.grammars is None:
        return
    grammars, names = list(results.grammars["grammars"].values()), list(results.grammars["versions"])
    yield f"## GBNF and Lark: {len(grammars)} grammars that llguidance takes"
    yield table(
        ("engine", "compiles", "allows every walk", "slowest compile, ms"),
        (coverage(grammars, name) for name in names),
    )
    yield table(
        (
            "Gramask beside",
            "grammars",
            "our mean step, µs",
            "theirs",
            "our median compile, ms",
            "theirs",
            "compiles where we are slower",
        ),
        (compared(grammars, name) for name in names if name != "gramask"),
    )
