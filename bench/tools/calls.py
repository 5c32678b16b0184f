"""Times tool-call traffic in Gramask and XGrammar, and writes the figures as JSON.

It needs bench/peers on PYTHONPATH. The engines take turns on each set of tools, on one thread.
"""

import argparse
import ctypes
import gc
import itertools
import json
import os
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean, median
from typing import Any

import gramask
from engines import Engine, Shared, make_parser, open_gramask, open_xgrammar
from replay import compile_to_first_mask, replay_tokens, time_boundary
from traffic import MODELS, PROSE, Tool, make_tag, read_tools

SETS = {1: 15, 10: 5, 100: 3}  # of each number of tools
CALLS = 10  # for each set
MOST_LEFT_OUT = 200  # in a row

Samples = defaultdict[str, list[float]]


class Bench:
    def __init__(self, shared: Shared, model: str, engines: dict[str, Engine]) -> None:
        self.shared, self.model, self.engines = shared, model, engines
        self.left_out = dict.fromkeys(engines, 0)

    def tokens(self, text: str) -> list[int]:
        tokens: list[int] = self.shared.encoding.encode_ordinary(text)
        return tokens

    def takes(self, name: str, tool: Tool) -> bool:
        try:
            matcher = self.engines[name].compile(make_tag(self.model, [tool]))
        except (gramask.GramaskError, ValueError, RuntimeError):
            taken = False
        else:
            taken = replay_tokens(self.shared, matcher, self.tokens(MODELS[self.model](tool)), array("q"))
        self.left_out[name] += not taken
        return taken

    def common_tools(self, tools: Iterator[Tool]) -> Iterator[Tool]:
        """Those whose call both engines allow. XGrammar's two modes have one language."""
        misses = 0
        for tool in tools:
            verdicts = [self.takes(name, tool) for name in ("gramask", "xgrammar-dynamic")]
            misses = 0 if all(verdicts) else misses + 1
            if misses > MOST_LEFT_OUT:
                break
            if all(verdicts):
                yield tool
        sys.exit("the corpus has no tool whose call both engines allow")

    def time_set(self, engine: Engine, tools: list[Tool], other: Tool, samples: Samples) -> None:
        first, repeat = make_tag(self.model, tools), make_tag(self.model, [*tools[:-1], other])
        engine.forget()
        ctypes.CDLL(None).malloc_trim(0)  # or this engine would pay to tidy what another has freed
        matcher, nanoseconds = compile_to_first_mask(engine, first)
        samples["first_compile_us"].append(nanoseconds / 1e3)
        samples["boundary_us"].append(time_boundary(matcher) / 1e3)
        samples["states_without_a_row"].append(matcher.states_without_a_row)
        for tool in itertools.islice(itertools.cycle(tools), CALLS):
            for part, text in (("text_step_us", PROSE), ("call_step_us", MODELS[self.model](tool))):
                steps = array("q")
                if not replay_tokens(self.shared, matcher, self.tokens(text), steps):
                    sys.exit(f"a reply that calls {tool.name} is refused")
                samples[part] += [step / 1e3 for step in steps]
            matcher.reset()
        _, nanoseconds = compile_to_first_mask(engine, repeat)
        samples["repeat_compile_us"].append(nanoseconds / 1e3)

    def time_size(self, tools: Iterator[Tool], size: int, sets: int) -> dict[str, Any]:
        samples: dict[str, Samples] = {name: defaultdict(list) for name in self.engines}
        for _ in range(sets):
            *offered, other = itertools.islice(tools, size + 1)
            for name, engine in self.engines.items():
                self.time_set(engine, offered, other, samples[name])
        figures = {name: summarise(each) for name, each in samples.items()}
        return {"model": self.model, "tools": size, "sets": sets, "engines": figures}


def summarise(samples: Samples) -> dict[str, float]:
    return {
        name: (mean if "step" in name else max if "states" in name else median)(values)
        for name, values in samples.items()
    }


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="one set of each size")
    parser.add_argument("--seed", type=int, default=0, help="draws the tools; default: %(default)s")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    try:
        shared = Shared(arguments.tokenizer)
    except (OSError, gramask.GramaskError) as error:
        sys.exit(str(error))
    engines = {
        "gramask": open_gramask(shared, tags=True),
        "xgrammar": open_xgrammar(shared, dynamic=False, tags=True),
        "xgrammar-dynamic": open_xgrammar(shared, dynamic=True, tags=True),
    }
    # XGrammar logs a warning for each keyword that it ignores.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    gc.disable()
    rows, left_out = [], {}
    for model in MODELS:
        bench = Bench(shared, model, engines)
        tools = bench.common_tools(read_tools(arguments.corpus, arguments.seed))
        for size, sets in SETS.items():
            print(f"{model}: {size} tools", file=sys.stderr)
            rows.append(bench.time_size(tools, size, 1 if arguments.quick else sets))
        left_out[model] = {
            "gramask": bench.left_out["gramask"],
            "xgrammar": bench.left_out["xgrammar-dynamic"],
        }
    print(json.dumps({"rows": rows, "left_out": left_out}, indent=1))


if __name__ == "__main__":
    main()
