"""The project's targets, judged on one run. Where a target covers several cases, the worst one counts."""

from collections.abc import Iterator
from dataclasses import dataclass

from grammars_section import mean_steps, paired
from markdown import NOT_MEASURED, number, table
from results import Results

LARGE_BATCH = 256
USUAL_CORES = 8


@dataclass
class Target:
    what: str
    bound: str  # "at least" or "at most"
    limit: float
    cases: list[float]

    def row(self) -> tuple[str, ...]:
        goal = f"{self.bound} {self.limit:g}"
        if not self.cases:
            return self.what, goal, NOT_MEASURED, ""
        worst = min(self.cases) if self.bound == "at least" else max(self.cases)
        met = worst >= self.limit if self.bound == "at least" else worst <= self.limit
        return self.what, goal, number(worst), "yes" if met else "**no**"


def corpus_targets(results: Results) -> Iterator[Target]:
    runs = (results.corpus, results.whole_language)
    for run, options, limit in zip(runs, ("default options", "the whole language"), (92, 99.4), strict=True):
        yield Target(
            f"schemas that pass with {options}, %",
            "at least",
            limit,
            [100 * run["verdicts"]["pass"] / run["schemas"]],
        )
    yield Target(
        "schemas within a budget of 1.1 times their tokens plus 2, %",
        "at least",
        95,
        [100 * run["within_budget"] / run["budgeted_schemas"] for run in runs],
    )
    for point, limit in (("p50", 64), ("p99", 2048)):
        yield Target(
            f"table size at {point}, KiB", "at most", limit, [results.corpus["table_bytes"][point] / 1024]
        )
    yield Target(
        "slowest compile, with either options, ms",
        "at most",
        1000,
        [run["compile_us"]["max"] / 1000 for run in runs],
    )


def peer_targets(results: Results) -> Iterator[Target]:
    groups = [group["engines"] for group in results.groups() if "llguidance" in group["engines"]]
    for point in ("mean", "p99.9"):
        cases = [
            figures["step_us"][point] / engines["gramask"]["step_us"][point]
            for engines in groups
            for name, figures in engines.items()
            if name != "gramask"
        ]
        yield Target(f"step through Python, {point}: fastest peer ÷ Gramask", "at least", 2, cases)
    for point, limit in (("p50", 1), ("p99", 1)):
        cases = [
            both["gramask"]["compile_us"][point] / both["llguidance"]["compile_us"][point]
            for both in groups[:1]
        ]
        yield Target(f"compile, {point}: Gramask ÷ llguidance", "at most", limit, cases)


def slowest_step_targets(results: Results) -> Iterator[Target]:
    rows = results.slowest.values()
    ours, theirs = ([row[name] for row in rows] for name in ("gramask", "llguidance"))
    overall = [max(theirs) / max(ours)] if rows else []
    yield Target("slowest step of all texts: llguidance ÷ Gramask", "at least", 10, overall)
    cases = [row["llguidance"] / row["gramask"] for row in rows]
    yield Target("slowest step of each costly grammar, and of the corpus: the same", "at least", 10, cases)


def grammar_targets(results: Results) -> Iterator[Target]:
    grammars = list(results.grammars["grammars"].values()) if results.grammars else []
    for name, peer, limit in (("llguidance", "llguidance", 10), ("glrmask", "GLRMask", 1)):
        steps = mean_steps(grammars, name)
        cases = [steps[1] / steps[0]] if steps else []
        yield Target(f"GBNF and Lark, mean step: {peer} ÷ Gramask", "at least", limit, cases)
    cases = [each["runs"]["gramask"]["compile_ms"] for each in grammars if each["runs"]["gramask"]]
    yield Target("GBNF and Lark, slowest compile, ms", "at most", 1000, cases)
    cases = [ours["compile_ms"] / theirs["compile_ms"] for _, ours, theirs in paired(grammars, "glrmask")]
    yield Target("GBNF and Lark, each compile: Gramask ÷ GLRMask", "at most", 1, cases)


def call_targets(results: Results) -> Iterator[Target]:
    pairs = [(row["engines"]["gramask"], row["engines"]["xgrammar"]) for row in results.calls["rows"]]
    for what, key in (("in free text", "text_step_us"), ("in a call", "call_step_us")):
        cases = [
            (theirs[key] - theirs["boundary_us"]) / (ours[key] - ours["boundary_us"])
            for ours, theirs in pairs
        ]
        yield Target(f"tool calls, step {what}, less the boundary: XGrammar ÷ Gramask", "at least", 10, cases)
    cases = [theirs["first_compile_us"] / ours["first_compile_us"] for ours, theirs in pairs]
    yield Target("tool calls, first compile: XGrammar ÷ Gramask", "at least", 10, cases)
    yield Target(
        "tool calls, states without a row", "at most", 0, [ours["states_without_a_row"] for ours, _ in pairs]
    )


def load_targets(results: Results) -> Iterator[Target]:
    whole, index, peer = (
        results.timed[f"load/{part}"]["real_time"] for part in ("whole", "index", "llguidance")
    )
    yield Target(
        "loading the vocabulary ÷ reading and parsing its file",
        "at most",
        5,
        [whole / (whole - index)] if whole > index else [],
    )
    yield Target("loading the vocabulary ÷ llguidance's, from parsed tokens", "at most", 1, [whole / peer])


def decode_targets(results: Results) -> Iterator[Target]:
    cpu, gpu = results.usual_steps("cpu"), results.usual_steps("gpu")

    def ratios(steps: dict[int, dict[str, float]], above: str, below: str) -> list[float]:
        return [times[above] / times[below] for batch, times in steps.items() if batch >= LARGE_BATCH]

    yield Target(
        "CPU, batch 256 and up: mask ÷ applying ready masks", "at most", 1.15, ratios(cpu, "mask", "apply")
    )
    yield Target(
        "CPU, batch 256 and up: greedy ÷ free greedy", "at most", 1, ratios(cpu, "greedy", "free_greedy")
    )
    # Fewer cores would flatter the ratio.
    enough_cores = int(results.context["usual_design_cores"]) >= USUAL_CORES
    yield Target(
        f"GPU, batch 256: usual design on {USUAL_CORES} cores ÷ mask",
        "at least",
        20,
        ratios(gpu, "usual", "mask")[:1] if enough_cores else [],
    )


def single_step_targets(results: Results) -> Iterator[Target]:
    """Each holds for warm caches and for cold."""
    steps = results.single_steps().items()
    yield Target(
        "GPU, batch 1: apply less an empty kernel, µs",
        "at most",
        2,
        [times["apply_prepared"] - times["empty"] for shape, times in steps if shape.batch == 1],
    )
    for what, above, below, limit in (
        ("apply ÷ XGrammar's design", "apply_prepared", "usual_apply", 1),
        ("apply ÷ memset", "apply_prepared", "memset", 1.1),
        ("sample ÷ free sample", "sample", "free_sample", 0.8),
    ):
        cases = [times[above] / times[below] for shape, times in steps if shape.batch == LARGE_BATCH]
        yield Target(f"GPU, batch {LARGE_BATCH}: {what}", "at most", limit, cases)


def engine_targets(results: Results) -> Iterator[Target]:
    steps = results.vllm["step_ms"].values() if results.vllm else ()
    cases = [times["xgrammar"]["mean"] / times["gramask"]["mean"] for times in steps]
    yield Target("a step of vLLM's manager, at batch 64 and 256: XGrammar ÷ Gramask", "at least", 1.5, cases)


def targets_table(results: Results) -> str:
    parts = (
        corpus_targets,
        peer_targets,
        slowest_step_targets,
        grammar_targets,
        call_targets,
        engine_targets,
        load_targets,
        decode_targets,
        single_step_targets,
    )
    return table(
        ("what", "target", "measured", "met"), (target.row() for part in parts for target in part(results)), 2
    )
