"""The page's section of counts, which come from executing the kernels' machine code and are not times."""

from collections.abc import Iterator

from markdown import number, table
from results import Results
from targets import Target

POINTS = ("mean", "p50", "p99", "p99.9", "max")
SERIES = {
    "apply_instructions": "apply: warp instructions",
    "apply_misses": "apply: dependent misses before the first store",
    "apply_code_bytes": "apply: bytes of code",
    "sample_instructions": "sample at temperature 1: warp instructions",
    "prepare_instructions": "prepare: warp instructions",
    "prepare_model_us": "prepare: µs, estimated by the latency model",
    "prepare_costly_us": "prepare on the costly grammars: µs, estimated",
    "prepare_budget_us": "prepare on them under the least budget: µs, estimated",
}
LIMITS = (
    ("apply_instructions", "mean", 20_000),
    ("apply_misses", "max", 3),
    ("apply_code_bytes", "max", 4096),
    ("sample_instructions", "mean", 35_000),
    ("prepare_model_us", "max", 100),
    ("prepare_costly_us", "max", 100),
    ("prepare_budget_us", "max", 100),
)


def counts_section(results: Results) -> Iterator[str]:
    counts = results.counts
    yield "## Counts from the machine code"
    if not counts:
        yield "Not counted: the machine has no CUDA Toolkit."
        return
    yield (
        f"For each row of {counts['width']:,} bf16 logits, from an interpreter. "
        "[None is a measured time](benchmarks.md#counts)."
    )
    targets = (
        Target(f"{SERIES[key]}, {point}", "at most", limit, [counts[key][point]])
        for key, point, limit in LIMITS
    )
    yield table(("what", "target", "counted", "met"), (target.row() for target in targets), 2)
    yield table(
        ("what", "rows", *POINTS),
        (
            [label, f"{counts[key]['rows']:,}", *(number(counts[key][point]) for point in POINTS)]
            for key, label in SERIES.items()
        ),
    )
