"""Compiles schemas, requests, structural tags, regexes, choices and GBNF. A compile releases the GIL."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._native import library
from .errors import GramaskError, Status
from .options import CompileOptions, Schema, native_options, schema_text
from .validation import strict_check
from .vocabulary import Vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack

_WarningKind = Literal["ignored", "narrowed", "skipped"]
_WARNING_KINDS: tuple[_WarningKind, ...] = ("ignored", "narrowed", "skipped")


@dataclass(frozen=True)
class CompileWarning:
    kind: _WarningKind
    pointer: str
    message: str


class Grammar(_native.Handle):
    """A compiled token table. Immutable, and safe to share between threads."""

    def __init__(self, pointer: ctypes.c_void_p, vocabulary: Vocabulary) -> None:
        super().__init__(pointer, library.gm_grammar_free)
        self.vocabulary = vocabulary

    @classmethod
    def load(cls, path: str | os.PathLike[str], vocabulary: Vocabulary | None = None) -> Grammar:
        """Reads a table that was saved for the same vocabulary."""
        return _create(library.gm_grammar_load, vocabulary, os.fsencode(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces `path` atomically."""
        _native.call(library.gm_grammar_save, self, os.fsencode(path))

    @property
    def state_count(self) -> int:
        return int(library.gm_grammar_state_count(self))

    @property
    def slow_state_count(self) -> int:
        """States for which the limits left no row, so that a mask there walks the vocabulary."""
        return int(library.gm_grammar_slow_state_count(self))

    @property
    def table_bytes(self) -> int:
        return int(library.gm_grammar_table_bytes(self))

    @property
    def warnings(self) -> list[CompileWarning]:
        return [
            CompileWarning(
                _WARNING_KINDS[each.kind], _native.decode(each.pointer), _native.decode(each.message)
            )
            for each in _native.read_array(library.gm_grammar_warnings, self)
        ]


def _create(function: Callable[..., int], vocabulary: Vocabulary | None, *arguments: Any) -> Grammar:
    vocabulary = Vocabulary.builtin() if vocabulary is None else vocabulary
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(f"expected a gramask.Vocabulary, not {type(vocabulary).__name__}")
    return Grammar(_native.create(function, vocabulary, *arguments), vocabulary)


def compile(
    schema: Schema, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    """Compiles a JSON Schema, a type that Pydantic reads or a provider's request body."""
    text = schema_text(schema)
    try:
        return _create(library.gm_compile_request, vocabulary, text, len(text), native_options(options))
    except GramaskError as error:
        if error.status != Status.STRICT:
            raise
        # The native message has room for only the first few breaches.
        breaches = "".join(f"\n{finding}" for finding in strict_check(text, **options))
        raise GramaskError(
            f"the request breaks the strict rules:{breaches}", error.status, error.pointer
        ) from None


def compile_regex(
    regex: str, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    """ECMA-262 syntax; the whole output must match."""
    text = _native.encode(regex)
    return _create(library.gm_compile_regex, vocabulary, text, len(text), native_options(options))


def compile_gbnf(
    gbnf: str, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    text = _native.encode(gbnf)
    return _create(library.gm_compile_gbnf, vocabulary, text, len(text), native_options(options))


def compile_structural_tag(
    tag: Any, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    """Takes the tag as JSON text, a dict, a path or an `xgrammar.StructuralTag`."""
    text = schema_text(tag.model_dump_json(by_alias=True) if hasattr(tag, "model_dump_json") else tag)
    return _create(library.gm_compile_structural_tag, vocabulary, text, len(text), native_options(options))


def compile_choices(
    choices: Sequence[str], vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    if isinstance(choices, str):
        raise TypeError("expected a list of choices, not one string")
    arrays = _native.string_arrays([_native.encode(choice) for choice in choices])
    return _create(library.gm_compile_choices, vocabulary, *arrays, native_options(options))
