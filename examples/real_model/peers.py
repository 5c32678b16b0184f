"""Logits processors over XGrammar and llguidance, with their default options and a model for each row."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel


def xgrammar_processor(tokenizer: Any, width: int, models: Sequence[type[BaseModel]]) -> Any:
    import xgrammar
    from xgrammar.contrib.hf import LogitsProcessor

    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=width))
    return LogitsProcessor([compiler.compile_json_schema(model) for model in models])


def llguidance_processor(tokenizer: Any, width: int, models: Sequence[type[BaseModel]]) -> Any:
    from llguidance import LLMatcher
    from llguidance import numpy as masks
    from llguidance.hf import from_tokenizer

    vocabulary = from_tokenizer(tokenizer, width)
    grammars = [LLMatcher.grammar_from_json_schema(model.model_json_schema()) for model in models]
    matchers = [LLMatcher(vocabulary, grammar) for grammar in grammars]
    bitmask = masks.allocate_token_bitmask(len(models), width)
    started = False

    def process(tokens: Any, scores: Any) -> Any:
        nonlocal started
        for row, matcher in enumerate(matchers):
            if started and not matcher.is_stopped():
                matcher.consume_token(int(tokens[row, -1]))
            masks.fill_next_token_bitmask(matcher, bitmask, row)
            if matcher.is_error():
                raise RuntimeError(matcher.get_error())
        started = True
        masks.apply_token_bitmask_inplace(scores.numpy(), bitmask)
        return scores

    return process


PROCESSORS = {"XGrammar": xgrammar_processor, "llguidance": llguidance_processor}
