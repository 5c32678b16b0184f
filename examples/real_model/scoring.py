"""Judges one output: how it fails, and how many of its values are right."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pydantic

FAILURES = (
    "truncated",
    "unclosed",
    "trailing comma",
    "prose around the JSON",
    "no JSON",
    "other syntax error",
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


def failure(model: type[pydantic.BaseModel], text: str, stopped: bool) -> str | None:
    """The first of FAILURES that applies, or None for a valid output. Pydantic is the judge."""
    if not stopped:
        return "truncated"
    try:
        model.model_validate_json(text, strict=True)
    except pydantic.ValidationError as error:
        kinds = {each["type"] for each in error.errors()}
        if "json_invalid" in kinds:
            return _syntax_failure(text)
        return "wrong type" if any(kind.endswith("_type") for kind in kinds) else "other violation"
    return None


def field_matches(expected: Any, found: Any) -> Iterator[tuple[bool, bool]]:
    """For each scalar of `expected`: whether the text states it, and whether `found` has it in its place.

    Case is ignored. A value that is not stated is right where an object has null for it, or leaves it out.
    """
    if isinstance(expected, dict):
        for key, value in expected.items():
            yield from field_matches(value, found.get(key) if isinstance(found, dict) else ...)
    elif isinstance(expected, list):
        for index, value in enumerate(expected):
            yield from field_matches(
                value, found[index] if isinstance(found, list) and index < len(found) else ...
            )
    elif isinstance(expected, str):
        yield True, isinstance(found, str) and found.casefold() == expected.casefold()
    else:
        yield expected is not None, bool(found == expected)


def answer_kind(text: str) -> str:
    """How a prompt that offers a refusal was answered: with a refusal, with values, or with neither."""
    found = first_object(text)
    if not found:
        return "neither"
    return "refusal" if "refusal" in found else "values"
