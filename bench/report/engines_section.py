"""The page's section on vLLM, from the figures of bench/engines/measure.py."""

from collections.abc import Iterator

from markdown import number, table
from results import Results

NAMES = {"gramask": "Gramask", "xgrammar": "XGrammar"}
POINTS = ("mean", "p50", "p90")


def engines_section(results: Results) -> Iterator[str]:
    figures = results.vllm
    if figures is None:
        return
    versions = figures["versions"]
    yield f"## In vLLM {versions['vllm']}, beside XGrammar {versions['xgrammar']}"
    yield (
        f"Milliseconds, on {figures['schemas']:,} schemas with {figures['width']:,} IDs. "
        "[engines.md](engines.md#speed) gives the method."
    )
    series = {f"step, batch {size}": times for size, times in figures["step_ms"].items()}
    series["first mask of an unseen schema"] = figures["first_mask_ms"]
    yield table(
        ("what", *(f"{name}, {point}" for name in NAMES.values() for point in POINTS)),
        (
            [what, *(number(times[name][point]) for name in NAMES for point in POINTS)]
            for what, times in series.items()
        ),
    )
    if served := figures["first_token_ms"]:
        yield f"Milliseconds to the first token from a CPU server, on {figures['served_schemas']} schemas:"
        yield table(
            ("backend", "free request, p50", *(f"unseen schema, {point}" for point in POINTS)),
            (
                [name, number(times["free"]["p50"]), *(number(times["constrained"][each]) for each in POINTS)]
                for name, times in served.items()
            ),
        )
