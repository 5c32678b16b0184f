"""Runs a small real model over extraction prompts, under Gramask and its peers, and tabulates the results.

pip install '.[model,peers]'
python examples/real_model/extract.py
"""

import argparse
import itertools
import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import gramask
import peers
import scoring
from cases import MODELS, Case, empty_cases, extraction_cases, prompt
from gramask.transformers import LogitsProcessor

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODES = ("prompt only", "JSON mode", "Gramask", *peers.PROCESSORS)
BATCH_SIZE = 20
LONGEST_JUMP = 32


@dataclass(frozen=True)
class Output:
    case: Case
    text: str
    stopped: bool
    steps: int  # of the model, for this sequence, with the stop token
    forced_steps: int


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

    def _grammars(self, mode: str, allow_refusal: bool) -> Mapping[str, gramask.Grammar]:
        if mode == "JSON mode":
            request = {"messages": [], "response_format": {"type": "json_object"}}
            return dict.fromkeys(MODELS, gramask.compile(request, self.vocabulary))
        if mode == "Gramask":
            return {
                kind: gramask.compile(model, self.vocabulary, allow_refusal=allow_refusal)
                for kind, model in MODELS.items()
            }
        return {}

    def _processors(
        self, mode: str, cases: Sequence[Case], grammars: Mapping[str, gramask.Grammar]
    ) -> list[Any]:
        if mode in peers.PROCESSORS:
            models = [MODELS[case.kind] for case in cases]
            return [peers.PROCESSORS[mode](self.tokenizer, self.model.config.vocab_size, models)]
        return [LogitsProcessor([grammars[case.kind] for case in cases])] if grammars else []

    def _chat(self, words: str) -> str:
        if not self.tokenizer.chat_template:
            return f"{words}\n\n"
        turns = [{"role": "user", "content": words}]
        return str(self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))

    def _generate(self, prompts: list[str], processors: list[Any]) -> list[list[int]]:
        inputs = self.tokenizer([self._chat(words) for words in prompts], return_tensors="pt", padding=True)
        sequences = self.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=self.max_tokens,
            pad_token_id=self.tokenizer.pad_token_id,
            logits_processor=processors,
        )
        return list(sequences[:, inputs.input_ids.shape[1] :].tolist())

    def _output(self, case: Case, grammar: gramask.Grammar | None, row: list[int]) -> Output:
        stops = self.vocabulary.stop_tokens
        tokens = list(itertools.takewhile(lambda token: token not in stops, row))
        stopped = len(tokens) < len(row)
        forced_steps = count_forced_steps(grammar, tokens) if grammar else 0
        return Output(case, self.tokenizer.decode(tokens), stopped, len(tokens) + stopped, forced_steps)

    def run(self, cases: Sequence[Case], mode: str, may_refuse: bool = False) -> list[Output]:
        """Every library has its default options, and none has a token budget."""
        grammars = self._grammars(mode, may_refuse)
        outputs: list[Output] = []
        for first in range(0, len(cases), BATCH_SIZE):
            print(f"{mode}: from prompt {first + 1} of {len(cases)}", file=sys.stderr)
            group = cases[first : first + BATCH_SIZE]
            prompts = [prompt(case, may_refuse) for case in group]
            rows = self._generate(prompts, self._processors(mode, group, grammars))
            outputs += map(self._output, group, (grammars.get(case.kind) for case in group), rows)
        return outputs


def count_failures(outputs: Sequence[Output]) -> Counter[str | None]:
    """Valid outputs count under None."""
    return Counter(scoring.failure(MODELS[each.case.kind], each.text, each.stopped) for each in outputs)


def summarise(outputs: Sequence[Output]) -> dict[str, str]:
    failures = count_failures(outputs)
    matches = [
        match
        for each in outputs
        for match in scoring.field_matches(each.case.expected, scoring.first_object(each.text))
    ]

    def right(*stated: bool) -> str:
        counted = [is_right for is_stated, is_right in matches if is_stated in stated]
        return f"{sum(counted)} of {len(counted)}"

    steps, forced_steps = sum(each.steps for each in outputs), sum(each.forced_steps for each in outputs)
    return {
        "valid": f"{failures[None]} of {len(outputs)}",
        **{kind: str(failures[kind]) for kind in scoring.FAILURES},
        "fields right": right(True, False),
        "of those that the text states": right(True),
        "of those to leave empty": right(False),
        "output tokens": str(steps),
        "model steps that Gramask's jump-forward saves": str(forced_steps),
    }


def summarise_refusals(outputs: Sequence[Output]) -> dict[str, str]:
    answers = Counter(scoring.answer_kind(each.text) for each in outputs)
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
    parser.add_argument("--prompts", type=int, default=100, help="how many have something to extract")
    parser.add_argument("--max-tokens", type=int, default=160, help="for each output")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--refusals", action="store_true", help="test the refusal branch instead")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--outputs", type=Path, help="also write every output to this JSON file")
    arguments = parser.parse_args()
    if min(arguments.prompts, arguments.max_tokens, arguments.threads) < 1:
        parser.error("--prompts, --max-tokens and --threads must be at least 1")
    torch.set_num_threads(arguments.threads)
    extractor = Extractor(arguments.model, arguments.max_tokens)

    experiments = {"extraction": extraction_cases(arguments.prompts)}
    modes, summary = arguments.modes, summarise
    if arguments.refusals:
        experiments = {"nothing to extract": empty_cases(10), "something to extract": extraction_cases(10)}
        modes, summary = [mode for mode in modes if mode not in peers.PROCESSORS], summarise_refusals
    everything = {}
    for title, cases in experiments.items():
        runs = {mode: extractor.run(cases, mode, arguments.refusals) for mode in modes}
        print_table(title, {mode: summary(outputs) for mode, outputs in runs.items()})
        everything[title] = {mode: list(map(asdict, outputs)) for mode, outputs in runs.items()}
    if arguments.outputs:
        arguments.outputs.write_text(json.dumps(everything, indent=1))


if __name__ == "__main__":
    main()
