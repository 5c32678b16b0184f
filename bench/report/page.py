"""Turns the JSON files of a benchmark run into results.md and its plots."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from counts import counts_section
from engines_section import engines_section
from grammars_section import grammars_section
from markdown import NOT_MEASURED, escape, number, share, table
from plots import draw_plots
from results import Json, Results
from targets import targets_table

LISTED_CAUSES = 12
VERDICTS = {
    "pass": "pass",
    "refused_schema": "schema refused",
    "refused_valid": "valid instance refused",
    "accepted_invalid": "invalid instance accepted",
}
OPERATIONS = (
    "memset",
    "apply",
    "mask",
    "transfer",
    "usual",
    "free_greedy",
    "greedy",
    "free_sample",
    "sample",
)


def introduction(results: Results) -> Iterator[str]:
    context = results.context
    versions = ", ".join(
        f"{name} {version}" for name, version in results.peers["versions"].items() if "dynamic" not in name
    )
    yield "# Benchmark results"
    yield "`make bench` writes this page. [benchmarks.md](benchmarks.md) gives the method and the terms."
    facts = {
        "date": context["date"][:10],
        "CPU": f"{context['cpu']}, {context['num_cpus']} cores, {context['vector_variant']}",
        "GPU": context.get("gpu", "none"),
        "vocabulary": f"{context['tokenizer']}, {results.width:,} IDs",
        "versions": versions,
    }
    yield "\n".join(f"- {name}: {escape(fact)}" for name, fact in facts.items())
    yield "## Targets"
    yield targets_table(results)


def verdict_cells(verdicts: dict[str, int]) -> list[object]:
    others = sum(count for verdict, count in verdicts.items() if verdict not in VERDICTS)
    passed, *failed = (verdicts.get(verdict, 0) for verdict in VERDICTS)
    return [share(passed, sum(verdicts.values())), *failed, others]


def cause_rows(runs: tuple[Json, Json]) -> Iterator[list[object]]:
    counts = [{cause["cause"]: cause["schemas"] for cause in run["causes"]} for run in runs]
    causes = sorted(counts[0] | counts[1], key=lambda cause: -sum(count.get(cause, 0) for count in counts))
    for cause in causes[:LISTED_CAUSES]:
        yield [escape(cause), *(count.get(cause, 0) for count in counts)]
    if rest := causes[LISTED_CAUSES:]:
        yield [f"{len(rest)} other causes", *(sum(count.get(cause, 0) for cause in rest) for count in counts)]


def corpus_section(results: Results) -> Iterator[str]:
    corpus = results.corpus
    runs, options = (corpus, results.whole_language), ("default", "whole language")
    yield f"## The corpus: {corpus['schemas']:,} schemas"
    yield table(
        ("options", *VERDICTS.values(), "other failure", "pass with a narrowing warning", "within a budget"),
        (
            [
                name,
                *verdict_cells(run["verdicts"]),
                run["narrowed_schemas"],
                f"{run['within_budget'] / run['budgeted_schemas']:.1%}",
            ]
            for name, run in zip(options, runs, strict=True)
        ),
    )
    yield table(("why the others fail", *options), cause_rows(runs))
    points = ("mean", "p50", "p90", "p99", "p99.9", "max")
    series = (
        ("step, µs", "step_us", 1),
        ("slowest mask under a budget, µs", "slowest_budget_mask_us", 1),
        ("compile, ms", "compile_us", 1000),
        ("table, KiB", "table_bytes", 1024),
        ("states", "states", 1),
    )
    yield table(
        ("default options, called from C", *points),
        ([name, *(number(corpus[key][point] / scale) for point in points)] for name, key, scale in series),
    )
    rowless = corpus["rowless_steps"] / corpus["steps"]
    yield f"Of {corpus['steps']:,} steps, {rowless:.3%} are in a state without a row."


def peer_times(figures: Json) -> Iterator[str]:
    yield from (number(figures["step_us"][point]) for point in ("mean", "p50", "p99", "p99.9"))
    yield number(figures["boundary_us"])
    yield from (number(figures["compile_us"][point] / 1000) for point in ("p50", "p90", "p99"))


def peers_section(results: Results) -> Iterator[str]:
    yield "## Beside the peers"
    yield "![Step and compile times of each engine, by percentile](plots/peers.svg)"
    for group in results.peers["groups"]:
        engines = group["engines"].items()
        yield f"### {', '.join(list(group['engines'])[1:])}: {group['schemas']:,} schemas"
        yield table(
            ("engine", *VERDICTS.values(), "crash or timeout"),
            ([name, *verdict_cells(figures["verdicts"])] for name, figures in engines),
        )
        if group["steps"]:
            yield f"On the {group['common_schemas']:,} that all pass, with {group['steps']:,} steps:"
            yield table(
                (
                    "engine",
                    "step, µs: mean",
                    "p50",
                    "p99",
                    "p99.9",
                    "boundary",
                    "compile, ms: p50",
                    "p90",
                    "p99",
                ),
                ([name, *peer_times(figures)] for name, figures in engines),
            )


def calls_section(results: Results) -> Iterator[str]:
    yield "## Tool calls"
    yield table(
        (
            "template",
            "tools",
            "engine",
            "step, µs: in text",
            "in a call",
            "boundary",
            "compile, ms: first",
            "repeat",
        ),
        (
            [
                row["model"],
                row["tools"],
                name,
                *(number(figures[f"{key}_us"]) for key in ("text_step", "call_step", "boundary")),
                *(number(figures[f"{key}_compile_us"] / 1000) for key in ("first", "repeat")),
            ]
            for row in results.calls["rows"]
            for name, figures in row["engines"].items()
        ),
        3,
    )
    for model, counts in results.calls["left_out"].items():
        refusals = ", ".join(f"{count} by {name}" for name, count in counts.items())
        yield f"Tools left out for {model}, since the tag or the call was refused: {refusals}."


def decode_table(results: Results, processor: str) -> str:
    steps = {
        shape: times
        for shape, times in results.decode.items()
        if shape.processor == processor and not shape.is_single_step()
    }
    if not steps:
        return f"{NOT_MEASURED.capitalize()}: the machine has no GPU."
    operations = [name for name in OPERATIONS if any(name in times for times in steps.values())]
    rows = []
    for shape in sorted(steps, key=lambda shape: (not shape.is_usual(results.width), shape.batch)):
        variations = {
            f"{shape.width:,} IDs": shape.width != results.width,
            "fp32": shape.type == "fp32",
            "one grammar": shape.grammars == "one",
            "speculative": shape.mode == "speculative",
            "near a budget": shape.mode == "budget",
            "in cache": shape.cache == "cached",
        }
        times = steps[shape]
        rows.append(
            [
                ", ".join(name for name, applies in variations.items() if applies) or "base",
                f"{shape.batch:,}",
                f"{results.counters[shape]['sparse_rows']:.0%}",
                *(number(times[name]) if name in times else "" for name in operations),
                number(times["mask"] / times["memset"]),
            ]
        )
    return table(
        ("shape", "batch", "sparse rows", *(name.replace("_", " ") for name in operations), "mask ÷ memset"),
        rows,
    )


def single_steps_section(results: Results) -> Iterator[str]:
    yield "### A single step on a GPU"
    steps = results.single_steps()
    if not steps:
        yield f"{NOT_MEASURED.capitalize()}: the machine has no GPU."
        return
    operations = dict.fromkeys(name for times in steps.values() for name in times)
    yield table(
        ("step", *(f"batch {shape.batch}, {shape.cache}" for shape in steps)),
        (
            [
                name.replace("_", " "),
                *(number(times[name]) if name in times else "" for times in steps.values()),
            ]
            for name in operations
        ),
    )
    yield f"The self-check takes {number(results.timed['self_check/gpu']['real_time'] / 1000)} ms."


def decode_section(results: Results) -> Iterator[str]:
    yield "## A decode step"
    yield "![The time of a decode step for each sequence, by batch size](plots/decode.svg)"
    cores = results.context["usual_design_cores"]
    yield f"Microseconds for the whole batch. The usual design has {cores} cores."
    for processor in ("cpu", "gpu"):
        yield f"### {processor.upper()}"
        yield decode_table(results, processor)
    yield from single_steps_section(results)


def growth_rows(results: Results) -> Iterator[list[str]]:
    before: dict[str, Json] = {}
    for name, entry in results.timed.items():
        if name.startswith("growth/"):
            _, family, size = name.split("/")
            outcome = next((word for word in ("refused", "narrowed") if entry.get(word)), "")
            cells = [family, f"{int(size):,}", outcome]
            for key, scale in (("real_time", 1000), ("memory_bytes", 1 << 20), ("table_bytes", 1024)):
                smaller = before.get(family, {}).get(key)
                cells += [number(entry[key] / scale), f"{entry[key] / smaller:.1f}" if smaller else ""]
            before[family] = entry
            yield cells


def compile_sections(results: Results) -> Iterator[str]:
    yield "## Growth at ten times the size"
    yield table(
        (
            "what grows",
            "size",
            "outcome",
            "compile, ms",
            "factor",
            "memory, MiB",
            "factor",
            "table, KiB",
            "factor",
        ),
        growth_rows(results),
    )
    yield "## Loading the vocabulary"
    parts = {
        "whole": "Gramask, from the file",
        "index": "of which building the index",
        "llguidance": "llguidance, from parsed tokens",
    }
    yield table(
        ("what", "ms"),
        ([label, number(results.timed[f"load/{part}"]["real_time"] / 1000)] for part, label in parts.items()),
    )


def worst_section(results: Results) -> Iterator[str]:
    yield "## The slowest steps"
    yield results.worst_steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder of JSON files that bench/run.sh leaves")
    parser.add_argument("output", type=Path, help="the folder for results.md and plots/")
    arguments = parser.parse_args()
    results = Results(arguments.results)
    sections = (
        introduction,
        corpus_section,
        peers_section,
        worst_section,
        calls_section,
        grammars_section,
        engines_section,
        decode_section,
        counts_section,
        compile_sections,
    )
    page = "\n\n".join(block for section in sections for block in section(results))
    draw_plots(results, arguments.output / "plots")
    (arguments.output / "results.md").write_text(page + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
