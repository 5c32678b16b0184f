"""Checks that need no vocabulary: output against a schema, and schemas against OpenAI's strict rules."""

from __future__ import annotations

import ctypes
import enum
import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import library
from .options import CompileOptions, Schema, is_type, native_options, schema_text

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Outcome(enum.Enum):
    VALUE = 0
    REFUSAL = 1
    PARSE_ERROR = 2
    SCHEMA_VIOLATION = 3
    TRUNCATED = 4


@dataclass(frozen=True)
class Finding:
    """One error. `pointer` is into what was checked, and `schema_pointer` names the broken keyword."""

    message: str
    pointer: str = ""
    keyword: str = ""
    schema_pointer: str = ""
    mend: str = ""

    def __str__(self) -> str:
        return f"{self.pointer or '(root)'}: {self.message}" + (f" (mend: {self.mend})" if self.mend else "")


@dataclass(frozen=True)
class Result:
    """What a text turned out to be. `value` is set for Outcome.VALUE, and `refusal` for Outcome.REFUSAL."""

    outcome: Outcome
    value: Any = None
    refusal: str = ""
    findings: tuple[Finding, ...] = ()

    def __bool__(self) -> bool:
        return self.outcome is Outcome.VALUE


def _report(function: Callable[..., int], *arguments: Any) -> tuple[Outcome, tuple[Finding, ...], str]:
    report = _native.create(function, *arguments)
    try:
        findings = tuple(
            Finding(**{field.name: _native.decode(getattr(each, field.name)) for field in fields(Finding)})
            for each in _native.read_array(library.gm_report_findings, report)
        )
        length = ctypes.c_size_t()
        start = library.gm_report_text(report, ctypes.byref(length))
        text = _native.decode(ctypes.string_at(start, length.value))
        return Outcome(library.gm_report_outcome(report)), findings, text
    finally:
        library.gm_report_free(report)


def _pointer(location: tuple[int | str, ...]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in location)


def _validate(
    source: bytes, text: bytes, options: CompileOptions
) -> tuple[Outcome, tuple[Finding, ...], str]:
    return _report(library.gm_validate, source, len(source), text, len(text), native_options(options))


def _asks_for_json(source: bytes, options: CompileOptions) -> bool:
    """Free text, a regex, choices and GBNF either take the empty text or name their field in refusing it."""
    return any(not finding.keyword for finding in _validate(source, b"", options)[1])


def _parse(schema: Schema, source: bytes, text: bytes, options: CompileOptions) -> Result:
    if not is_type(schema):
        try:
            return Result(
                Outcome.VALUE, (json.loads if _asks_for_json(source, options) else _native.decode)(text)
            )
        except ValueError as error:  # Python limits the digits of an integer
            return Result(Outcome.PARSE_ERROR, findings=(Finding(str(error)),))
    from pydantic import ValidationError

    from ._pydantic import parser_of

    try:
        return Result(Outcome.VALUE, parser_of(schema)(text.decode("utf-8-sig")))
    except ValidationError as error:  # a model's own validators check more than its schema says
        findings = tuple(Finding(each["msg"], _pointer(each["loc"]), each["type"]) for each in error.errors())
        return Result(Outcome.SCHEMA_VIOLATION, findings=findings)


def validate(schema: Schema, text: str | bytes, **options: Unpack[CompileOptions]) -> Result:
    """Checks a text in any key order or spelling. Given a Pydantic model, the value is an instance of it."""
    source, data = schema_text(schema, "loose" if is_type(schema) else "exact"), _native.encode(text)
    outcome, findings, refusal = _validate(source, data, options)
    if outcome is Outcome.VALUE:
        return _parse(schema, source, data, options)
    return Result(outcome, None, refusal, findings)


def validate_calls(request: Schema, calls: str, **options: Unpack[CompileOptions]) -> Result:
    """Checks a JSON array of tool calls, each with a `name` and `arguments`, against a request's tools."""
    source, data = schema_text(request), _native.encode(calls)
    outcome, findings, _ = _report(
        library.gm_validate_calls, source, len(source), data, len(data), native_options(options)
    )
    return Result(outcome, json.loads(data) if outcome is Outcome.VALUE else None, findings=findings)


def strict_check(schema: Schema, **options: Unpack[CompileOptions]) -> tuple[Finding, ...]:
    """Every breach of OpenAI's strict rules."""
    source = schema_text(schema, "plain")
    return _report(library.gm_strict_check, source, len(source), native_options(options))[1]


def strict_rewrite(schema: Schema, **options: Unpack[CompileOptions]) -> tuple[Any, tuple[Finding, ...]]:
    """The schema or request in strict form, and findings for what the rewrite lost or could not mend."""
    source = schema_text(schema, "plain")
    _, findings, text = _report(library.gm_strict_rewrite, source, len(source), native_options(options))
    return json.loads(text), findings
