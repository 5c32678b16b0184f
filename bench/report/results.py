"""The JSON files of one benchmark run."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    processor: str
    width: int
    type: str = "bf16"
    grammars: str = "different"
    mode: str = "plain"
    cache: str = "uncached"
    batch: int = 256

    def is_single_step(self) -> bool:
        return self.cache in ("warm", "cold")

    def is_usual(self, width: int) -> bool:
        """Whether the targets speak of this shape."""
        return replace(self, batch=256) == Shape(self.processor, width)


class Results:
    def __init__(self, folder: Path) -> None:
        def read(name: str) -> Json:
            figures: Json = json.loads((folder / f"{name}.json").read_text())
            return figures

        self.corpus, self.whole_language, self.peers = read("corpus"), read("whole-language"), read("peers")
        self.calls, self.slowest = read("calls"), read("worst")
        self.worst_steps = (folder / "worst.md").read_text(encoding="utf-8").strip()
        # There are none without the CUDA Toolkit.
        self.counts = read("counts") if (folder / "counts.json").exists() else {}
        for run in ("costly", "budget") if self.counts else ():
            self.counts[f"prepare_{run}_us"] = read(f"counts-{run}")["prepare_model_us"]
        self.grammars = read("grammars") if (folder / "grammars.json").exists() else None
        self.vllm = read("vllm") if (folder / "vllm.json").exists() else None
        timed = read("timed")
        self.context: Json = timed["context"]
        # Of a benchmark's repetitions, the median.
        self.timed: dict[str, Json] = {
            entry["run_name"].removesuffix("/manual_time"): entry
            for entry in timed["benchmarks"]
            if entry.get("aggregate_name") == "median"
        }
        self.decode: dict[Shape, dict[str, float]] = {}
        self.counters: dict[Shape, Json] = {}
        for name, entry in self.timed.items():
            if name.startswith("decode/"):
                _, processor, width, logits, grammars, mode, cache, batch, operation = name.split("/")
                shape = Shape(processor, int(width), logits, grammars, mode, cache, int(batch))
                self.decode.setdefault(shape, {})[operation] = entry["real_time"]
                self.counters[shape] = entry
        self.width = next(iter(self.decode)).width

    def usual_steps(self, processor: str) -> dict[int, dict[str, float]]:
        """Microseconds by batch size and operation."""
        return {
            shape.batch: times
            for shape, times in self.decode.items()
            if shape.processor == processor and shape.is_usual(self.width)
        }

    def single_steps(self) -> dict[Shape, dict[str, float]]:
        """Microseconds by shape and operation, where each step is timed alone."""
        return {shape: times for shape, times in self.decode.items() if shape.is_single_step()}

    def groups(self) -> list[Json]:
        """The comparisons that have something to time."""
        return [group for group in self.peers["groups"] if group["steps"]]
