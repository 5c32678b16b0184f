"""Times Gramask against XGrammar inside vLLM, and writes JSON. docs/engines.md has the method."""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import TikTokenConverter
from vllm import EngineArgs, SamplingParams
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

from client import Ask, model_folder
from gramask.engines.vllm.hooks import verify
from gramask.engines.vllm.manager import Manager
from vllm_server import Vllm

BATCHES = (64, 256)
SPECIAL_TOKENS = 256
SERVED_SCHEMAS = 20


@dataclass
class Case:
    schema: str
    tokens: list[int]  # of a valid instance


class Backend:
    """One of vLLM's managers, called as its front end and scheduler call it."""

    def __init__(self, name: str, config: Any) -> None:
        self.name, self._config = name, config
        self.manager = (Manager if name == "gramask" else StructuredOutputManager)(config)

    def admit(self, schema: str, name: str) -> Any:
        """A request with its grammar ready. ValueError where it would go to another backend."""
        config, tokenizer = self._config, self.manager.tokenizer
        params = SamplingParams(structured_outputs=StructuredOutputsParams(json=schema), max_tokens=1 << 14)
        settings = (config.model_config, None, config.structured_outputs_config, tokenizer)
        if self.name == "gramask":
            verify(SamplingParams.verify, params, *settings)
        else:
            params.verify(*settings)
        params.update_from_generation_config({}, tokenizer.eos_token_id)
        request = Request(name, [0], params, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        if self.name not in type(request.structured_output_request.grammar).__module__:
            raise ValueError("another backend took it")
        return request


def read_case(path: Path, tokenizer: Any) -> Case | None:
    entry = json.loads(path.read_bytes())
    for test in entry.get("tests", []):
        if test["valid"]:
            tokens = tokenizer.encode(json.dumps(test["data"], ensure_ascii=False), add_special_tokens=False)
            return Case(json.dumps(entry["schema"]), tokens)
    return None


def time_first_mask(backend: Backend, case: Case, clock: Callable[[], float]) -> float:
    start = clock()
    request = backend.admit(case.schema, "first")
    backend.manager.grammar_bitmask({"first": request}, ["first"], {})
    seconds = clock() - start
    if not backend.manager.accept_tokens(request, case.tokens):
        raise ValueError("the instance was refused")
    return seconds


def choose_cases(
    backends: list[Backend], paths: list[Path], count: int, clock: Callable[[], float]
) -> tuple[list[Case], dict[str, list[float]]]:
    """The first schemas that both backends serve, and each one's seconds from arrival to the first mask."""
    cases: dict[str, Case] = {}
    seconds: dict[str, list[float]] = {backend.name: [] for backend in backends}
    for backend in backends:
        backend.admit('{"const": "the first compile loads the vocabulary"}', "warm")
    for path in paths:
        case = read_case(path, backends[0].manager.tokenizer)
        if case is None or case.schema in cases:
            continue
        try:
            times = [time_first_mask(backend, case, clock) for backend in backends]
        except Exception as error:
            print(f"{path.name} is left out: {str(error)[:100]!r}", file=sys.stderr)
            continue
        cases[case.schema] = case
        for backend, each in zip(backends, times, strict=True):
            seconds[backend.name].append(each)
        if len(cases) == count:
            break
    return [*cases.values()], seconds


class Replay:
    """A batch in which each request starts at a random place of its instance, and starts again at its end."""

    def __init__(self, backend: Backend, cases: list[Case], size: int) -> None:
        self._manager, rng = backend.manager, random.Random(size)
        self._tokens = {str(index): cases[index % len(cases)].tokens for index in range(size)}
        self._places = {name: rng.randrange(len(tokens)) for name, tokens in self._tokens.items()}
        self._requests = {
            name: backend.admit(cases[int(name) % len(cases)].schema, name) for name in self._tokens
        }
        for name, request in self._requests.items():
            self._manager.accept_tokens(request, self._tokens[name][: self._places[name]])

    def step(self, clock: Callable[[], float]) -> float:
        requests, names = self._requests, [*self._requests]
        tokens = [self._tokens[name][self._places[name]] for name in names]
        start = clock()
        masks: Any = self._manager.grammar_bitmask(requests, names, {})
        accepted = [self._manager.accept_tokens(requests[n], [t]) for n, t in zip(names, tokens, strict=True)]
        seconds = clock() - start
        if not all(accepted) or not all(masks[row, t >> 5] >> (t & 31) & 1 for row, t in enumerate(tokens)):
            raise RuntimeError("a token of a valid instance was refused")
        for name in names:
            self._places[name] = (self._places[name] + 1) % len(self._tokens[name])
            if not self._places[name]:
                requests[name].structured_output_request.grammar.reset()
        return seconds


def summarise(seconds: list[float]) -> dict[str, float]:
    ordered = sorted(seconds)
    points = {f"p{point}": ordered[len(ordered) * point // 100] for point in (50, 90)}
    return {name: 1000 * value for name, value in ({"mean": statistics.fmean(seconds)} | points).items()}


def time_steps(
    backends: list[Backend], cases: list[Case], size: int, steps: int, clock: Callable[[], float]
) -> dict[str, Any]:
    replays = [Replay(backend, cases, size) for backend in backends]
    rounds = [[replay.step(clock) for replay in replays] for _ in range(1 + steps)][1:]
    return {backend.name: summarise([each[at] for each in rounds]) for at, backend in enumerate(backends)}


def time_first_tokens(model: Path, backend: str, cases: list[Case]) -> dict[str, Any]:
    """From a real server. Each unseen schema follows a free request with the same prompt."""
    seconds: dict[str, list[float]] = {"free": [], "constrained": []}
    with Vllm(model, backend, has_drafts=False).serving(model) as server:
        server.outputs(Ask("regex", "warm"))
        for case in cases:
            for name, ask in (("free", Ask()), ("constrained", Ask("json", json.loads(case.schema)))):
                ask.body["max_tokens"] = 1
                start = time.perf_counter()
                server.send(ask)
                seconds[name].append(time.perf_counter() - start)
    return {name: summarise(each) for name, each in seconds.items()}


def swap_vocabulary(model: Path, tiktoken_file: Path) -> None:
    """The managers never load weights, so only the tokenizer and the width of the logits change."""
    specials = [f"<|special_{index}|>" for index in range(SPECIAL_TOKENS)]
    converted = TikTokenConverter(str(tiktoken_file)).converted()
    converted.add_special_tokens(specials)
    PreTrainedTokenizerFast(tokenizer_object=converted, eos_token=specials[0]).save_pretrained(model)
    config = json.loads((model / "config.json").read_bytes())
    (model / "config.json").write_text(json.dumps(config | {"vocab_size": converted.get_vocab_size()}))


def measure(arguments: argparse.Namespace, model: Path, served_model: Path) -> dict[str, Any]:
    if arguments.tokenizer:
        swap_vocabulary(model, arguments.tokenizer)
    config = EngineArgs(str(model), max_num_seqs=max(BATCHES), enforce_eager=True).create_engine_config()
    backends = [Backend(name, config) for name in ("gramask", "xgrammar")]
    paths = sorted(arguments.corpus.glob("*.json"))
    random.Random(0).shuffle(paths)
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    cases, seconds = choose_cases(backends, paths, arguments.schemas, clock)
    modes = {"Gramask, host": "host", "Gramask, device": "device", "XGrammar": "off"}
    return {
        "versions": {name: metadata.version(name) for name in ("vllm", "xgrammar")},
        "width": config.model_config.get_vocab_size(),
        "schemas": len(cases),
        "first_mask_ms": {name: summarise(each) for name, each in seconds.items()},
        "step_ms": {size: time_steps(backends, cases, size, arguments.steps, clock) for size in BATCHES},
        "served_schemas": min(len(cases), SERVED_SCHEMAS),
        "first_token_ms": {
            name: time_first_tokens(served_model, mode, cases[:SERVED_SCHEMAS])
            for name, mode in ({} if arguments.cpu_time else modes).items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder in MaskBench's layout")
    parser.add_argument("output", type=Path)
    parser.add_argument("--tokenizer", type=Path, help="a tiktoken file (default: the test model's tokens)")
    parser.add_argument("--schemas", type=int, default=max(BATCHES))
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; starts no server")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        figures = measure(arguments, model_folder(Path(first)), model_folder(Path(second)))
    arguments.output.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
