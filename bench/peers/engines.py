"""Each engine behind one interface: its thinnest Python binding, set up for the same language.

Arguments are bound beforehand, so that a step goes as straight to native code as each binding allows.
"""

import argparse
import importlib.metadata
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tiktoken

import gramask

SPECIAL_TOKENS = 256
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class Shared:
    """What every engine gets: the tokens, followed by special ones with a stop first, and one bitmask."""

    def __init__(self, tokenizer: Path | None) -> None:
        vocabulary = gramask.Vocabulary.load(tokenizer) if tokenizer else gramask.Vocabulary.builtin()
        self.tokens = [vocabulary.token_bytes(token) for token in range(len(vocabulary))]
        self.stop = len(self.tokens)
        self.tokens += [b""] * SPECIAL_TOKENS
        self.mask = np.zeros((1, (len(self.tokens) + 31) // 32), np.int32)
        self.mask_bytes = self.mask.data.cast("B")
        ranks = {text: token for token, text in reversed(list(enumerate(self.tokens))) if text}
        self.encoding = tiktoken.Encoding(
            "shared",
            pat_str=LLAMA3_SPLIT,
            mergeable_ranks=ranks,
            special_tokens={"<|endoftext|>": self.stop},
        )

    def allows(self, token: int) -> bool:
        return bool(self.mask_bytes[token // 8] >> token % 8 & 1)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """With the corpus, and the arguments of `Shared`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="a folder in MaskBench's layout")
    parser.add_argument("--tokenizer", type=Path, help="default: the built-in vocabulary")
    return parser


@dataclass
class Matcher:
    fill: Callable[[], object]
    accept: Callable[[int], object]
    is_complete: Callable[[], object]
    reset: Callable[[], object]
    idle: Callable[[], object]  # a call that crosses the boundary and does next to nothing
    states_without_a_row: int = 0


@dataclass
class Engine:
    version: str
    compile: Callable[[str], Matcher]  # raises where it refuses the schema
    compile_grammar: Callable[[str], Matcher]  # GBNF or Lark
    forget: Callable[[], object] = lambda: None  # what it has kept from earlier compiles


def is_gbnf(grammar: str) -> bool:
    return "::=" in grammar


def as_lark(grammar: str) -> str:
    from llguidance.gbnf_to_lark import gbnf_to_lark

    return str(gbnf_to_lark(grammar)) if is_gbnf(grammar) else grammar


def gramask_matcher(shared: Shared, grammar: gramask.Grammar) -> Matcher:
    matcher = gramask.Matcher(grammar)
    return Matcher(
        fill=partial(matcher.fill_bitmask, shared.mask),
        accept=matcher.accept_token,
        is_complete=lambda: matcher.is_complete,
        reset=matcher.reset,
        idle=partial(matcher.accept_token, -1),
        states_without_a_row=grammar.slow_state_count,
    )


def open_gramask(shared: Shared, tags: bool = False) -> Engine:
    """With `tags`, it compiles structural tags in place of schemas."""
    vocabulary = gramask.Vocabulary.from_tokens(shared.tokens, stop_tokens=[shared.stop])
    build = gramask.compile_structural_tag if tags else gramask.compile_json_schema

    def compile_schema(schema: str) -> Matcher:
        return gramask_matcher(shared, build(schema, vocabulary))

    def compile_grammar(text: str) -> Matcher:
        read = gramask.compile_gbnf if is_gbnf(text) else gramask.compile_lark
        return gramask_matcher(shared, read(text, vocabulary))

    return Engine(gramask.__version__, compile_schema, compile_grammar)


def open_llguidance(shared: Shared) -> Engine:
    from llguidance import LLMatcher, LLTokenizer
    from llguidance.tiktoken import lltokenizer_from_encoding

    tokenizer = lltokenizer_from_encoding(
        shared.encoding, n_vocab=len(shared.tokens), slices=LLTokenizer.json_slices()
    )
    address = shared.mask.ctypes.data

    def start(grammar: str) -> Matcher:
        matcher = LLMatcher(tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return Matcher(
            fill=partial(matcher.unsafe_compute_mask_ptr, address, shared.mask.nbytes),
            accept=matcher.consume_token,
            is_complete=matcher.is_accepting,
            reset=matcher.reset,
            idle=matcher.is_error,
        )

    return Engine(
        importlib.metadata.version("llguidance"),
        lambda schema: start(LLMatcher.grammar_from_json_schema(schema)),
        lambda text: start(as_lark(text)),
    )


def open_xgrammar(shared: Shared, dynamic: bool, tags: bool = False) -> Engine:
    import tvm_ffi
    import xgrammar

    vocabulary = xgrammar.TokenizerInfo(shared.tokens, stop_token_ids=[shared.stop])
    compiler = xgrammar.GrammarCompiler(vocabulary, max_threads=1, enable_dynamic_compilation=dynamic)
    mask = tvm_ffi.from_dlpack(shared.mask)

    # Strict mode would forbid the additional keys that the schema allows.
    build = (
        compiler.compile_structural_tag if tags else partial(compiler.compile_json_schema, strict_mode=False)
    )

    def compile_grammar(text: str) -> Matcher:
        return start(compiler.compile_grammar(text if is_gbnf(text) else xgrammar.Grammar.from_lark(text)))

    def start(compiled: Any) -> Matcher:
        matcher = xgrammar.GrammarMatcher(compiled)
        native = matcher._handle
        return Matcher(
            fill=partial(native.fill_next_token_bitmask, mask, 0, False),
            accept=matcher.accept_token,
            is_complete=native.is_completed,
            reset=native.reset,
            idle=matcher.is_terminated,
        )

    return Engine(
        importlib.metadata.version("xgrammar"),
        lambda schema: start(build(schema)),
        compile_grammar,
        compiler.clear_cache,
    )


def glrmask_matcher(shared: Shared, constraint: Any) -> Matcher:
    """A state can't be reset, so the calls are bound again to a new one."""

    def start() -> None:
        state = constraint.start()
        matcher.fill, matcher.accept = partial(state.fill_mask, shared.mask[0]), state.commit_token
        matcher.is_complete, matcher.idle = state.is_accepting, state.is_terminated

    matcher = Matcher(fill=start, accept=bool, is_complete=start, reset=start, idle=start)
    start()
    return matcher


def open_glrmask(shared: Shared) -> Engine:
    os.environ["RAYON_NUM_THREADS"] = "1"
    import glrmask

    vocabulary = glrmask.Vocab.from_id_to_bytes(
        {token: text for token, text in enumerate(shared.tokens) if text}
    )

    def compile_schema(schema: str) -> Matcher:
        return glrmask_matcher(shared, glrmask.Grammar.from_json_schema(schema).compile(vocabulary))

    def compile_grammar(text: str) -> Matcher:
        lark = as_lark(text).replace("%llguidance {}", "")
        return glrmask_matcher(shared, glrmask.Grammar.from_lark(lark).compile(vocabulary))

    return Engine(glrmask.__version__, compile_schema, compile_grammar)


ENGINES: dict[str, Callable[[Shared], Engine]] = {
    "gramask": open_gramask,
    "llguidance": open_llguidance,
    "xgrammar": partial(open_xgrammar, dynamic=False),
    "xgrammar-dynamic": partial(open_xgrammar, dynamic=True),
    "glrmask": open_glrmask,
}
