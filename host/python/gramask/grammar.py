"""Compiles schemas, requests, structural tags, regexes, choices and grammars. A compile releases the GIL."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._native import library
from .errors import GramaskError, Status
from .options import CompileOptions, Schema, native_options, schema_text
from .validation import strict_check
from .vocabulary import Vocabulary, VocabularyReference, require_vocabulary

if TYPE_CHECKING:
    from typing_extensions import Unpack

_WarningKind = Literal["ignored", "narrowed", "skipped", "slow"]
_WARNING_KINDS: tuple[_WarningKind, ...] = ("ignored", "narrowed", "skipped", "slow")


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

    @classmethod
    def from_bytes(cls, data: bytes, vocabulary: Vocabulary | None = None) -> Grammar:
        """Reads what `to_bytes` gave for the same vocabulary."""
        data = data if isinstance(data, bytes) else memoryview(data).tobytes()
        return _create(library.gm_grammar_deserialize, vocabulary, data, len(data))

    def to_bytes(self) -> bytes:
        """What `save` writes: the table and its warnings, with no vocabulary."""
        return _native.serialize(library.gm_grammar_serialize, self)

    def without_vocabulary(self) -> GrammarReference:
        """A stand-in to pickle, which unpickles as this grammar in a process with an equal vocabulary."""
        return GrammarReference(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.to_bytes(), self.vocabulary)

    def __copy__(self) -> Grammar:
        return self

    def __deepcopy__(self, memo: object) -> Grammar:
        return self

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


class GrammarReference:
    """What `Grammar.without_vocabulary` gives."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._grammar.to_bytes(), VocabularyReference(self._grammar.vocabulary))


# A batch holds one table for each Grammar, so requests with equal pickles should have one between them.
_unpickled: weakref.WeakValueDictionary[tuple[Vocabulary, bytes], Grammar] = weakref.WeakValueDictionary()


def _unpickle(table: bytes, vocabulary: Vocabulary) -> Grammar:
    key = (vocabulary, hashlib.sha256(table).digest())
    return _unpickled.get(key) or _unpickled.setdefault(key, Grammar.from_bytes(table, vocabulary))


_by_address: weakref.WeakValueDictionary[int | None, Grammar] = weakref.WeakValueDictionary()


def adopt(pointer: ctypes.c_void_p, vocabulary: Vocabulary) -> Grammar:
    """Takes over a reference. The library may give one grammar many times, and it stays one Python object."""
    return _by_address.setdefault(pointer.value, Grammar(pointer, vocabulary))


def _create(function: Callable[..., int], vocabulary: Vocabulary | None, *arguments: Any) -> Grammar:
    vocabulary = Vocabulary.builtin() if vocabulary is None else require_vocabulary(vocabulary)
    return adopt(_native.create(function, vocabulary, *arguments), vocabulary)


@contextlib.contextmanager
def listing_breaches(request: bytes, options: CompileOptions) -> Iterator[None]:
    """The native message has room for only the first few breaches of the strict rules."""
    try:
        yield
    except GramaskError as error:
        if error.status != Status.STRICT:
            raise
        breaches = "".join(f"\n{finding}" for finding in strict_check(request, **options))
        raise GramaskError(
            f"the request breaks the strict rules:{breaches}", error.status, error.pointer
        ) from None


def tag_text(tag: Any) -> bytes:
    return schema_text(tag.model_dump_json(by_alias=True) if hasattr(tag, "model_dump_json") else tag)


def compile(
    schema: Schema, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    """Compiles a JSON Schema, a type that Pydantic reads or a provider's request body."""
    text = schema_text(schema)
    with listing_breaches(text, options):
        return _create(library.gm_compile_request, vocabulary, text, len(text), native_options(options))


def compile_json_schema(
    schema: Schema, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    """As `compile`, but never reads the text as a request, whatever its keys."""
    text = schema_text(schema)
    return _create(library.gm_compile_json_schema, vocabulary, text, len(text), native_options(options))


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


def compile_lark(
    lark: str, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    text = _native.encode(lark)
    return _create(library.gm_compile_lark, vocabulary, text, len(text), native_options(options))


def compile_structural_tag(
    tag: Any, vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    """Takes the tag as JSON text, a dict, a path or an `xgrammar.StructuralTag`."""
    text = tag_text(tag)
    return _create(library.gm_compile_structural_tag, vocabulary, text, len(text), native_options(options))


def compile_choices(
    choices: Sequence[str], vocabulary: Vocabulary | None = None, **options: Unpack[CompileOptions]
) -> Grammar:
    if isinstance(choices, str):
        raise TypeError("expected a list of choices, not one string")
    arrays = _native.string_arrays([_native.encode(choice) for choice in choices])
    return _create(library.gm_compile_choices, vocabulary, *arrays, native_options(options))
