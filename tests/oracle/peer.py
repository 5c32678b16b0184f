"""Python's jsonschema as a second opinion, set to read schemas as Gramask does.

Formats are asserted unless a pattern contradicts them, patterns are ECMA-262, numbers are exact, and nothing
is fetched. A schema that declares no draft is 2020-12 with the older forms.
"""

import decimal
import functools
import types
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

import jsonschema
import referencing
import regress
from driver import Json, loads
from jsonschema import _keywords, _legacy_keywords, _utils
from schemas import PATTERNS

Keyword = Callable[..., Any]
Peer = Callable[[str], bool | None]

LATEST = jsonschema.Draft202012Validator
EXACT = decimal.Context(prec=5000, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


@functools.lru_cache(maxsize=1024)
def ecma_regex(pattern: str) -> Any:
    try:
        return regress.Regex(pattern, "u")
    except regress.RegressError:
        return regress.Regex(pattern)


# Several keywords search with `re`, and jsonschema has no setting for it.
for module in (_keywords, _legacy_keywords, _utils):
    module.re = types.SimpleNamespace(search=lambda pattern, text: ecma_regex(pattern).find(text))


def is_integer(_: Any, value: Json) -> bool:
    return type(value) is int or (isinstance(value, Decimal) and value == value.to_integral_value())


def multiple_of(validator: Any, step: Json, value: Json, _: Json) -> Iterator[jsonschema.ValidationError]:
    if validator.is_type(value, "number") and EXACT.remainder(value, step) != 0:
        yield jsonschema.ValidationError(f"{value} is not a multiple of {step}")


# For each format of the random schemas, enough texts that any of their patterns which can match one does.
WITNESSES = {
    "date": ["2024-02-29"],
    "ipv4": ["1.2.3.4"],
    "uuid": ["a0000000-0000-0000-0000-00000000000b", "00000000-0000-0000-0000-000000000000"],
    "json-pointer": ["", "/a1b"],
}


def contradicts(schema: Json, name: str) -> bool:
    if not isinstance(schema, dict):
        return False
    pattern = schema.get("pattern")
    return (pattern in PATTERNS and not any(map(ecma_regex(pattern).find, WITNESSES[name]))) or any(
        contradicts(branch, name) for branch in schema.get("allOf", ())
    )


def yielding_format(validator: Any, name: str, value: Json, schema: Json) -> Any:
    if name in WITNESSES and contradicts(schema, name):
        return ()
    return _keywords.format(validator, name, value, schema)


def exact(draft: Any) -> Any:
    """Also replaces the draft's registered validator, to which a nested $schema switches."""
    checker = draft.TYPE_CHECKER
    if draft is not jsonschema.Draft4Validator:
        checker = checker.redefine("integer", is_integer)
    keywords = {"multipleOf": multiple_of, "format": yielding_format}
    if "dependencies" not in draft.VALIDATORS:  # the later drafts let a validator keep it
        keywords["dependencies"] = jsonschema.Draft7Validator.VALIDATORS["dependencies"]
    return jsonschema.validators.extend(draft, keywords, draft.__name__, checker)


def either_form(older: Keyword, newer: Keyword, is_older: Callable[[Json, Json], bool]) -> Keyword:
    return lambda validator, keyword, value, schema: (older if is_older(keyword, schema) else newer)(
        validator, keyword, value, schema
    )


def undeclared(latest: Any) -> Any:
    fourth, seventh = jsonschema.Draft4Validator.VALIDATORS, jsonschema.Draft7Validator.VALIDATORS
    newer = latest.VALIDATORS

    def bound(name: str, flag: str) -> dict[str, Keyword]:
        return {
            name: either_form(fourth[name], newer[name], lambda _, schema: schema.get(flag) is True),
            flag: either_form(lambda *_: (), newer[flag], lambda keyword, _: isinstance(keyword, bool)),
        }

    def has_tuple(_: Json, schema: Json) -> bool:
        return isinstance(schema.get("items"), list)

    forms = {
        "items": either_form(seventh["items"], newer["items"], has_tuple),
        "additionalItems": either_form(seventh["additionalItems"], lambda *_: (), has_tuple),
    }
    forms |= bound("minimum", "exclusiveMinimum") | bound("maximum", "exclusiveMaximum")
    return jsonschema.validators.extend(latest, forms)


for older in ("4", "6", "7", "201909"):
    exact(getattr(jsonschema, f"Draft{older}Validator"))
UNDECLARED = undeclared(exact(LATEST))


def peer_for(schema: Json) -> Peer:
    """Returns a function from a text to True or False, or to None where jsonschema can't tell."""
    draft = jsonschema.validators.validator_for(schema, default=UNDECLARED)
    validator = draft(schema, format_checker=LATEST.FORMAT_CHECKER, registry=referencing.Registry())

    def judge(text: str) -> bool | None:
        try:
            return validator.is_valid(loads(text))
        except (referencing.exceptions.Unresolvable, regress.RegressError, ArithmeticError, RecursionError):
            return None

    return judge
