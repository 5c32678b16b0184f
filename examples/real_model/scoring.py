"""Judges one output: how it fails, and how many of its values are right."""

import json
import re
from collections.abc import Iterator
from typing import Any

import gramask

FAILURES = (
    "truncated",
    "unclosed",
    "trailing comma",
    "prose around the JSON",
    "no JSON",
    "other syntax error",
    "invented field",
    "wrong type",
    "other violation",
)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


def first_object(text: str) -> Any:
    """What a forgiving reader would get: the object at the first brace, or None."""
    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except ValueError:
        return None


def _syntax_failure(text: str) -> str:
    if "{" not in text:
        return "no JSON"
    if first_object(text) is not None:
        return "prose around the JSON"
    structure = _STRING.sub('""', text[text.index("{") :])
    if re.search(r",\s*[}\]]", structure):
        return "trailing comma"
    opened, closed = (sum(map(structure.count, brackets)) for brackets in ("{[", "}]"))
    return "unclosed" if opened > closed else "other syntax error"


def failure(schema: gramask.Schema, text: str, stopped: bool) -> str | None:
    """The first of FAILURES that applies, or None for a valid output."""
    if not stopped:
        return "truncated"
    result = gramask.validate(schema, text)
    if result:
        return None
    if result.outcome is not gramask.Outcome.SCHEMA_VIOLATION:
        return _syntax_failure(text)
    keywords = {finding.keyword for finding in result.findings}
    if "additionalProperties" in keywords:
        return "invented field"
    return "wrong type" if "type" in keywords else "other violation"


def field_matches(expected: Any, found: Any) -> Iterator[bool]:
    """For each scalar of `expected`, whether `found` has it in the same place. Case is ignored."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            yield from field_matches(value, found.get(key, ...) if isinstance(found, dict) else ...)
    elif isinstance(expected, list):
        for index, value in enumerate(expected):
            yield from field_matches(
                value, found[index] if isinstance(found, list) and index < len(found) else ...
            )
    elif isinstance(expected, str):
        yield isinstance(found, str) and found.casefold() == expected.casefold()
    else:
        yield bool(found == expected)


def answer_kind(text: str) -> str:
    """How a prompt that offers a refusal was answered: with a refusal, with values, or with neither."""
    found = first_object(text)
    if not found:
        return "neither"
    return "refusal" if "refusal" in found else "values"
