"""Runs a small real model over extraction prompts, with and without Gramask, and tabulates the results.

pip install '.[model]'
python examples/real_model/extract.py
"""

import argparse
import itertools
import json
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import gramask
import scoring
from cases import SCHEMAS, Case, empty_cases, extraction_cases, prompt
from gramask.transformers import LogitsProcessor

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODES = ("prompt only", "JSON mode", "schema")
BATCH_SIZE = 25
LONGEST_JUMP = 32


@dataclass(frozen=True)
class Output:
    case: Case
    text: str
    stopped: bool
    steps: int  # of the model, for this sequence, with the stop token
    forced_steps: int


@dataclass(frozen=True)
class Run:
    outputs: list[Output]
    cpu_seconds: float
    batch_tokens: int  # rows times steps: a batch also computes the rows that have ended


def count_forced_steps(grammar: gramask.Grammar, tokens: Sequence[int]) -> int:
    """Replays an output, and counts the tokens that lie wholly in text that jump-forward would have added."""
    batch = gramask.Batch(grammar.vocabulary, 1)
    batch.join(0, grammar)
    count = forced_bytes = 0
    for token in tokens:
        if forced_bytes <= 0:
            draft = batch.forced_tokens(LONGEST_JUMP)[0]
            forced_bytes = sum(len(grammar.vocabulary.token_bytes(forced)) for forced in draft)
        length = len(grammar.vocabulary.token_bytes(token))
        count += 0 < length <= forced_bytes
        forced_bytes -= length
        batch.advance([token])
    return count


class Extractor:
    def __init__(self, model_name: str, max_tokens: int) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model_name, padding_side="left")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model = AutoModelForCausalLM.from_pretrained(model_name, dtype=torch.float32)
        self.vocabulary = gramask.Vocabulary.from_transformers(self.tokenizer, self.model)
        self.max_tokens = max_tokens

    def _grammars(self, mode: str, allow_refusal: bool) -> Mapping[str, gramask.Grammar | None]:
        if mode == "prompt only":
            return dict.fromkeys(SCHEMAS)
        if mode == "JSON mode":
            request = {"messages": [], "response_format": {"type": "json_object"}}
            return dict.fromkeys(SCHEMAS, gramask.compile(request, self.vocabulary))
        return {
            kind: gramask.compile(schema, self.vocabulary, whitespace="spaced", allow_refusal=allow_refusal)
            for kind, schema in SCHEMAS.items()
        }

    def _chat(self, words: str) -> str:
        if not self.tokenizer.chat_template:
            return f"{words}\n\n"
        turns = [{"role": "user", "content": words}]
        return str(self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))

    def _generate(
        self, prompts: list[str], grammars: list[gramask.Grammar | None], budget: int
    ) -> list[list[int]]:
        inputs = self.tokenizer([self._chat(words) for words in prompts], return_tensors="pt", padding=True)
        sequences = self.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=self.max_tokens,
            pad_token_id=self.tokenizer.pad_token_id,
            logits_processor=[LogitsProcessor(grammars, max_tokens=budget)] if any(grammars) else [],
        )
        return list(sequences[:, inputs.input_ids.shape[1] :].tolist())

    def _output(self, case: Case, grammar: gramask.Grammar | None, row: list[int]) -> Output:
        stops = self.vocabulary.stop_tokens
        tokens = list(itertools.takewhile(lambda token: token not in stops, row))
        stopped = len(tokens) < len(row)
        forced_steps = count_forced_steps(grammar, tokens) if grammar else 0
        return Output(case, self.tokenizer.decode(tokens), stopped, len(tokens) + stopped, forced_steps)

    def run(self, cases: Sequence[Case], mode: str, may_refuse: bool = False) -> Run:
        """Only schema mode has a token budget: JSON mode stands for what providers offer under that name."""
        by_kind = self._grammars(mode, may_refuse)
        outputs: list[Output] = []
        cpu_seconds, batch_tokens = 0.0, 0
        for first in range(0, len(cases), BATCH_SIZE):
            print(f"{mode}: from prompt {first + 1} of {len(cases)}", file=sys.stderr)
            group = cases[first : first + BATCH_SIZE]
            grammars = [by_kind[case.kind] for case in group]
            start = time.process_time()
            prompts = [prompt(case, may_refuse) for case in group]
            rows = self._generate(prompts, grammars, self.max_tokens if mode == "schema" else 0)
            cpu_seconds += time.process_time() - start
            batch_tokens += sum(map(len, rows))
            outputs += map(self._output, group, grammars, rows)
        return Run(outputs, cpu_seconds, batch_tokens)


def summarise(run: Run) -> dict[str, str]:
    outputs = run.outputs
    failures = Counter(scoring.failure(SCHEMAS[each.case.kind], each.text, each.stopped) for each in outputs)
    matches = [
        match
        for each in outputs
        for match in scoring.field_matches(each.case.expected, scoring.first_object(each.text))
    ]
    steps, forced_steps = sum(each.steps for each in outputs), sum(each.forced_steps for each in outputs)
    return {
        "valid": f"{failures[None]} of {len(outputs)}",
        **{kind: str(failures[kind]) for kind in scoring.FAILURES},
        "field values right": f"{sum(matches)} of {len(matches)}",
        "output tokens": str(steps),
        "output tokens a CPU second": f"{steps / run.cpu_seconds:.0f}",
        "the same, with the padding of ended rows": f"{run.batch_tokens / run.cpu_seconds:.0f}",
        "model steps that jump-forward saves": f"{forced_steps} ({forced_steps / steps:.0%})",
    }


def summarise_refusals(run: Run) -> dict[str, str]:
    answers = Counter(scoring.answer_kind(each.text) for each in run.outputs)
    return {answer: str(answers[answer]) for answer in ("refusal", "values", "neither")}


def print_table(title: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    print(f"| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name on the Hugging Face Hub, or a folder")
    parser.add_argument("--prompts", type=int, default=50, help="how many have something to extract")
    parser.add_argument("--max-tokens", type=int, default=160, help="for each output")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--outputs", type=Path, help="also write every output to this JSON file")
    arguments = parser.parse_args()
    if min(arguments.prompts, arguments.max_tokens, arguments.threads) < 1:
        parser.error("--prompts, --max-tokens and --threads must be at least 1")
    torch.set_num_threads(arguments.threads)
    extractor = Extractor(arguments.model, arguments.max_tokens)

    experiments = [
        ("extraction", extraction_cases(arguments.prompts), False, summarise),
        ("nothing to extract", empty_cases(10), True, summarise_refusals),
        ("something to extract", extraction_cases(10), True, summarise_refusals),
    ]
    everything = {}
    for title, cases, may_refuse, summary in experiments:
        runs = {mode: extractor.run(cases, mode, may_refuse) for mode in MODES}
        print_table(title, {mode: summary(run) for mode, run in runs.items()})
        everything[title] = {mode: asdict(run) for mode, run in runs.items()}
    if arguments.outputs:
        arguments.outputs.write_text(json.dumps(everything, indent=1))


if __name__ == "__main__":
    main()
