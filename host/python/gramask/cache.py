"""A cache of compiled grammars, for a server."""

from __future__ import annotations

import ctypes
import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import library
from .grammar import Grammar, adopt, listing_breaches, tag_text
from .options import CompileOptions, Schema, native_options, schema_text
from .vocabulary import Vocabulary, require_vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Source(enum.IntEnum):
    """Mirrors gm_source."""

    JSON_SCHEMA = 0
    REQUEST = 1
    REGEX = 2
    GBNF = 3
    STRUCTURAL_TAG = 4
    LARK = 5


@dataclass(frozen=True)
class CacheStatistics:
    entries: int
    bytes: int
    hits: int
    misses: int
    evictions: int


class Cache(_native.Handle):
    """Equal constraints share one grammar, and one compile. Any thread may use it at any time.

    Each method gives what the function of its name would, and remembers refusals too. The cache holds at most
    `max_bytes`, and drops the least recently used first; a grammar outlives its eviction.
    """

    def __init__(self, vocabulary: Vocabulary | None = None, max_bytes: int = 256 << 20) -> None:
        self.vocabulary = Vocabulary.builtin() if vocabulary is None else require_vocabulary(vocabulary)
        if not 0 <= max_bytes < 2**64:
            raise ValueError(f"max_bytes is out of range: {max_bytes}")
        super().__init__(
            _native.create(library.gm_cache_create, self.vocabulary, max_bytes), library.gm_cache_free
        )

    def compile(self, schema: Schema, **options: Unpack[CompileOptions]) -> Grammar:
        text = schema_text(schema)
        with listing_breaches(text, options):
            return self._compile(Source.REQUEST, text, options)

    def compile_json_schema(self, schema: Schema, **options: Unpack[CompileOptions]) -> Grammar:
        return self._compile(Source.JSON_SCHEMA, schema_text(schema), options)

    def compile_regex(self, regex: str, **options: Unpack[CompileOptions]) -> Grammar:
        return self._compile(Source.REGEX, _native.encode(regex), options)

    def compile_gbnf(self, gbnf: str, **options: Unpack[CompileOptions]) -> Grammar:
        return self._compile(Source.GBNF, _native.encode(gbnf), options)

    def compile_lark(self, lark: str, **options: Unpack[CompileOptions]) -> Grammar:
        return self._compile(Source.LARK, _native.encode(lark), options)

    def compile_structural_tag(self, tag: Any, **options: Unpack[CompileOptions]) -> Grammar:
        return self._compile(Source.STRUCTURAL_TAG, tag_text(tag), options)

    def compile_choices(self, choices: Sequence[str], **options: Unpack[CompileOptions]) -> Grammar:
        if isinstance(choices, str):
            raise TypeError("expected a list of choices, not one string")
        return self.compile({"structured_outputs": {"choice": list(choices)}}, **options)

    @property
    def statistics(self) -> CacheStatistics:
        now = _native.CacheStatistics()
        _native.require(library.gm_cache_get_statistics(self, ctypes.byref(now)))
        return CacheStatistics(now.entries, now.bytes, now.hits, now.misses, now.evictions)

    def _compile(self, source: Source, text: bytes, options: CompileOptions) -> Grammar:
        pointer = _native.create(
            library.gm_cache_compile, self, source, text, len(text), native_options(options)
        )
        return adopt(pointer, self.vocabulary)
