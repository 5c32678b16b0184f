"""One engine over a corpus, in a child process so that a crash or a hang costs one schema."""

import gc
import json
import multiprocessing
import os
import signal
import time
from array import array
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

import gramask
from engines import Engine, Matcher, Shared

# A schema gets the last of these that applies.
VERDICTS = ("pass", "refused_schema", "refused_valid", "accepted_invalid", "crash", "timeout")
IDLE_STEPS = 9


@dataclass
class Outcome:
    verdict: str
    compile_ns: int = 0
    boundary_ns: float = 0
    step_ns: "array[int]" = field(default_factory=lambda: array("q"))  # of the valid instances


def replay_tokens(shared: Shared, matcher: Matcher, tokens: list[int], step_ns: "array[int]") -> bool:
    """The mask is read between the calls, since llguidance never recovers from a token that it refuses."""
    fill, accept, now = matcher.fill, matcher.accept, time.perf_counter_ns
    for token in tokens:
        start = now()
        fill()
        filled = now()
        if not shared.allows(token):
            return False
        checked = now()
        accept(token)
        end = now()
        step_ns.append(filled - start + end - checked)
    return bool(matcher.is_complete())


def time_boundary(matcher: Matcher) -> float:
    """What a step costs when neither of its calls does any work."""
    idle, now = matcher.idle, time.perf_counter_ns
    times = []
    for _ in range(IDLE_STEPS):
        start = now()
        idle()
        end = now()
        times.append(end - start)
    return 2 * median(times)


def compile_to_first_mask(engine: Engine, schema: str) -> tuple[Matcher, int]:
    start = time.perf_counter_ns()
    matcher = engine.compile(schema)
    matcher.fill()
    return matcher, time.perf_counter_ns() - start


def judge(shared: Shared, engine: Engine, path: Path) -> Outcome:
    entry = json.loads(path.read_bytes())
    schema = json.dumps(entry["schema"], ensure_ascii=False)
    try:
        matcher, compile_ns = compile_to_first_mask(engine, schema)
    except (gramask.GramaskError, ValueError, RuntimeError, TypeError):
        return Outcome("refused_schema")
    outcome = Outcome("pass", compile_ns, time_boundary(matcher))
    for test in entry.get("tests", []):
        tokens = shared.encoding.encode_ordinary(json.dumps(test["data"], ensure_ascii=False))
        accepted = replay_tokens(shared, matcher, tokens, outcome.step_ns if test["valid"] else array("q"))
        if accepted != test["valid"]:
            verdict = "accepted_invalid" if accepted else "refused_valid"
            outcome.verdict = max(outcome.verdict, verdict, key=VERDICTS.index)
        matcher.reset()
    return outcome


def send_outcomes(
    shared: Shared, engine: Engine, paths: Sequence[Path], timeout: int, pipe: Connection
) -> None:
    # XGrammar logs a warning for each keyword that it ignores.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    gc.disable()
    for path in paths:
        signal.alarm(timeout)
        pipe.send(judge(shared, engine, path))


def judge_corpus(
    shared: Shared, engine: Engine, paths: Sequence[Path], timeout: int
) -> Generator[Outcome, None, None]:
    context = multiprocessing.get_context("fork")
    done = 0
    while done < len(paths):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=send_outcomes, args=(shared, engine, paths[done:], timeout, sender))
        child.start()
        sender.close()
        try:
            while done < len(paths):
                yield receiver.recv()
                done += 1
        except EOFError:
            child.join()
            yield Outcome("timeout" if child.exitcode == -signal.SIGALRM else "crash")
            done += 1
        finally:
            child.kill()
            child.join()
