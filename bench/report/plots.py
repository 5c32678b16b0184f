"""The plots, as SVG files."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from results import Json, Results

COLOURS = {
    "gramask": "#0b6fb8",
    "llguidance": "#d9822b",
    "xgrammar": "#3a9a5c",
    "xgrammar-dynamic": "#94c9a6",
    "floor": "#777777",
}
POINTS = ("p10", "p25", "p50", "p75", "p90", "p95", "p99", "p99.9")


def finish(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e5e5")
    axes.legend(frameon=False)


def draw_peers(figure: Figure, group: Json) -> None:
    figure.suptitle(f"{group['common_schemas']:,} schemas that all pass, one thread; lower is better")
    panels = (("step_us", "A step", "µs", 1, POINTS), ("compile_us", "A compile", "ms", 1000, POINTS[:-1]))
    for axes, (key, title, unit, scale, points) in zip(figure.subplots(1, 2), panels, strict=True):
        for name, figures in group["engines"].items():
            axes.semilogy(
                points, [figures[key][p] / scale for p in points], "o-", label=name, color=COLOURS[name]
            )
        finish(axes, title, "percentile", unit)
    figure.axes[1].legend().remove()  # the first panel's serves both


def draw_decode(figure: Figure, results: Results) -> None:
    processor = "gpu" if results.usual_steps("gpu") else "cpu"
    steps = results.usual_steps(processor)
    cores = results.context["usual_design_cores"]
    figure.suptitle(
        f"A decode step on the {processor.upper()}: {results.width:,} bf16 logits a row; lower is better"
    )
    panels = {
        "Masking in place": (
            ("usual", f"llguidance on {cores} cores, then apply", "llguidance"),
            ("mask", "Gramask: advance and mask", "gramask"),
            ("memset", "memset of the same rows", "floor"),
        ),
        "Picking the greedy token": (
            ("free_greedy", "unconstrained", "floor"),
            ("greedy", "Gramask: constrained", "gramask"),
        ),
    }
    for axes, (title, lines) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for operation, label, colour in lines:
            per_row = [times[operation] / batch for batch, times in steps.items()]
            axes.semilogx(list(steps), per_row, "o-", label=label, color=COLOURS[colour])
        axes.set_xticks(list(steps), [f"{batch:,}" for batch in steps])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_ylim(0, 1.3 * axes.get_ylim()[1])
        finish(axes, title, "batch", "µs a sequence")


def draw_plots(results: Results, folder: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gramask"})
    figures = {name: Figure((9, 3.6), layout="constrained") for name in ("peers.svg", "decode.svg")}
    widest = max(results.groups(), key=lambda group: len(group["engines"]))
    draw_peers(figures["peers.svg"], widest)
    draw_decode(figures["decode.svg"], results)
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / name, metadata={"Date": None, "Creator": None})
