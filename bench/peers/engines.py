"""Each engine behind one interface: its thinnest Python binding, set up for the same language.

Arguments are bound beforehand, so that a step goes as straight to native code as each binding allows.
"""

import argparse
import ctypes
import importlib.metadata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import tiktoken

SPECIAL_TOKENS = 256
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class VocabOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("stop_tokens", ctypes.POINTER(ctypes.c_int32)),
        ("stop_token_count", ctypes.c_size_t),
        ("token_count", ctypes.c_size_t),
    )


class Error(ctypes.Structure):
    _fields_ = (
        ("codes", ctypes.c_uint32 * 3),
        ("pointer", ctypes.c_char * 256),
        ("message", ctypes.c_char * 768),
    )


class Shared:
    """What every engine gets: the tokens, followed by special ones with a stop first, and one bitmask."""

    def __init__(self, library: Path, tokenizer: Path | None) -> None:
        self.library = ctypes.PyDLL(str(library.resolve()))
        self.tokens = self.read_tokens(tokenizer)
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

    def call(self, name: str, *arguments: object) -> ctypes.c_void_p:
        """Calls a function of Gramask's that ends with `out` and `error`."""
        out, error = ctypes.c_void_p(), Error()
        if getattr(self.library, name)(*arguments, ctypes.byref(out), ctypes.byref(error)):
            raise ValueError(error.message.decode(errors="replace"))
        return out

    def read_tokens(self, path: Path | None) -> list[bytes]:
        vocab = self.call("gm_vocab_load", bytes(path), None) if path else self.call("gm_vocab_builtin")
        self.library.gm_vocab_token.restype = ctypes.c_void_p
        length = ctypes.c_size_t()
        tokens = []
        for token in range(self.library.gm_vocab_size(vocab)):
            text = self.library.gm_vocab_token(vocab, token, ctypes.byref(length))
            tokens.append(ctypes.string_at(text, length.value))
        self.library.gm_vocab_free(vocab)
        return tokens

    def allows(self, token: int) -> bool:
        return bool(self.mask_bytes[token // 8] >> token % 8 & 1)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """With the corpus, and the arguments of `Shared`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="a folder in MaskBench's layout")
    parser.add_argument(
        "--library", type=Path, default=Path("build/lib/libgramask.so"), help="default: %(default)s"
    )
    parser.add_argument("--tokenizer", type=Path, help="default: the built-in vocabulary")
    return parser


@dataclass
class Matcher:
    fill: Callable[[], object]
    accept: Callable[[int], object]
    is_complete: Callable[[], object]
    reset: Callable[[], object]
    idle: Callable[[], object]  # a call that crosses the boundary and does next to nothing
    free: Callable[[], object] = lambda: None
    states_without_a_row: int = 0


@dataclass
class Engine:
    version: str
    compile: Callable[[str], Matcher]  # raises where it refuses the schema
    forget: Callable[[], object] = lambda: None  # what it has kept from earlier compiles


def open_gramask(shared: Shared, tags: bool = False) -> Engine:
    """With `tags`, it compiles structural tags in place of schemas."""
    library, count = shared.library, len(shared.tokens)
    vocab = shared.call(
        "gm_vocab_create",
        (ctypes.c_char_p * count)(*shared.tokens),
        (ctypes.c_size_t * count)(*map(len, shared.tokens)),
        ctypes.c_size_t(count),
        ctypes.byref(
            VocabOptions(ctypes.sizeof(VocabOptions), ctypes.pointer(ctypes.c_int32(shared.stop)), 1)
        ),
    )
    words, word_count = ctypes.c_void_p(shared.mask.ctypes.data), ctypes.c_size_t(shared.mask.size)
    library.gm_matcher_is_complete.restype = ctypes.c_bool
    library.gm_version.restype = ctypes.c_char_p
    function = "gm_compile_structural_tag" if tags else "gm_compile_json_schema"

    def compile_schema(schema: str) -> Matcher:
        text = schema.encode()
        grammar = shared.call(function, vocab, text, ctypes.c_size_t(len(text)), None)
        matcher = ctypes.c_void_p()
        if library.gm_matcher_create(grammar, ctypes.byref(matcher)):
            raise MemoryError
        states_without_a_row = library.gm_grammar_slow_state_count(grammar)
        library.gm_grammar_free(grammar)
        return Matcher(
            fill=partial(library.gm_matcher_fill_bitmask, matcher, words, word_count),
            accept=partial(library.gm_matcher_accept_token, matcher),
            is_complete=partial(library.gm_matcher_is_complete, matcher),
            reset=partial(library.gm_matcher_reset, matcher),
            idle=partial(library.gm_vocab_size, vocab),
            free=partial(library.gm_matcher_free, matcher),
            states_without_a_row=states_without_a_row,
        )

    return Engine(library.gm_version().decode(), compile_schema)


def open_llguidance(shared: Shared) -> Engine:
    from llguidance import LLMatcher, LLTokenizer
    from llguidance.tiktoken import lltokenizer_from_encoding

    tokenizer = lltokenizer_from_encoding(
        shared.encoding, n_vocab=len(shared.tokens), slices=LLTokenizer.json_slices()
    )
    address = shared.mask.ctypes.data

    def compile_schema(schema: str) -> Matcher:
        matcher = LLMatcher(tokenizer, LLMatcher.grammar_from_json_schema(schema), log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return Matcher(
            fill=partial(matcher.unsafe_compute_mask_ptr, address, shared.mask.nbytes),
            accept=matcher.consume_token,
            is_complete=matcher.is_accepting,
            reset=matcher.reset,
            idle=matcher.is_error,
        )

    return Engine(importlib.metadata.version("llguidance"), compile_schema)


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

    def compile_schema(schema: str) -> Matcher:
        matcher = xgrammar.GrammarMatcher(build(schema))
        native = matcher._handle
        return Matcher(
            fill=partial(native.fill_next_token_bitmask, mask, 0, False),
            accept=matcher.accept_token,
            is_complete=native.is_completed,
            reset=native.reset,
            idle=matcher.is_terminated,
        )

    return Engine(importlib.metadata.version("xgrammar"), compile_schema, compiler.clear_cache)


def open_outlines(shared: Shared) -> Engine:
    from outlines_core import Guide, Index, Vocabulary
    from outlines_core.json_schema import build_regex_from_schema

    ids: dict[bytes, list[int]] = {}
    for token, text in enumerate(shared.tokens):
        if text:
            ids.setdefault(text, []).append(token)
    vocabulary = Vocabulary(shared.stop, ids)

    def compile_schema(schema: str) -> Matcher:
        # Its default whitespace, one optional space, is a narrower language, and the cheapest that fits.
        guide = Guide(Index(build_regex_from_schema(schema), vocabulary), max_rollback=0)
        return Matcher(
            fill=partial(guide.write_mask_into, shared.mask.ctypes.data, shared.mask.size, 4),
            accept=partial(guide.advance, return_tokens=False),
            is_complete=guide.is_finished,
            reset=guide.reset,
            idle=guide.get_state,
        )

    return Engine(importlib.metadata.version("outlines-core"), compile_schema)


ENGINES: dict[str, Callable[[Shared], Engine]] = {
    "gramask": open_gramask,
    "llguidance": open_llguidance,
    "xgrammar": partial(open_xgrammar, dynamic=False),
    "xgrammar-dynamic": partial(open_xgrammar, dynamic=True),
    "outlines-core": open_outlines,
}
