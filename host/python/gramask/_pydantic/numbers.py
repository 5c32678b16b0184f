"""Floats, Decimals and Fractions. Pydantic reads a JSON number as a double, and a string exactly."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .keywords import Json, any_of, matching, spelling

_KEYWORDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_DOUBLE_DIGITS = 15  # so many survive a trip through a double
_CONTEXT_DIGITS = 27  # Decimal arithmetic keeps one more
_SHORT_EXPONENT = r"^[^eE]*([eE][+-]?\d{1,3})?$"

Bounds = list[tuple[str, Fraction]]


def _exact(value: Any) -> Fraction:
    """A float stands for the digits that it prints as."""
    return Fraction(str(value))


def _bounds(schema: Any) -> Bounds:
    given = [(key, schema.get(key)) for key in _KEYWORDS]
    return [(key, _exact(value)) for key, value in given if value is not None and abs(value) != math.inf]


def _written(value: Fraction) -> int | float:
    return int(value) if value.denominator == 1 else float(value)


def _inward(key: str, bound: Fraction, doubles: bool) -> tuple[str, int | float]:
    """A bound that JSON can hold. With `doubles`, no number inside it is rounded to one outside."""
    unrounded = not doubles or bound == 0 or (key[1] == "e" and abs(bound) < 2**53)
    if unrounded and _exact(_written(bound)) == bound:
        return key, _written(bound)
    side, near = 1 if key[0] == "g" else -1, float(bound)
    gap = (_exact(near) - bound) * side
    return key[0] + "e", near if gap > 0 or (gap == 0 and key[1] == "e") else math.nextafter(
        near, side * math.inf
    )


def _numbers(bounds: Bounds, step: Fraction | None, doubles: bool) -> Json:
    written: Json = {"type": "number"}
    lows = [(bound, key == "gt", key) for key, bound in bounds if key[0] == "g"]
    highs = [(-bound, key == "lt", key) for key, bound in bounds if key[0] == "l"]
    for sign, candidates in ((1, lows), (-1, highs)):
        if candidates:
            bound, _, key = max(candidates)
            key, value = _inward(key, sign * bound, doubles)
            written[_KEYWORDS[key]] = value
    return written | ({"multipleOf": _written(step)} if step else {})


def _within(size: Fraction, key: str = "t") -> Bounds:
    return [("g" + key, -size), ("l" + key, size)]


def float_schema(schema: Any) -> Json:
    bounds = _bounds(schema)
    step = abs(_exact(schema["multiple_of"])) if schema.get("multiple_of") else None
    if step:  # Pydantic's test allows an error of 1e-9, which rounding passes in larger numbers
        in_binary = Fraction(float(step)) == step
        bounds += _within(Fraction(2**52 // step.denominator if in_binary else 10**6), "e")
    return _numbers(bounds, step, doubles=True)


def _digit_limits(schema: Any) -> list[tuple[int | None, int | None]]:
    """Each way to share out the digits, as the most before the point and the most after it."""
    digits, places = schema.get("max_digits"), schema.get("decimal_places")
    if digits is None:
        return [(None, places)]
    if places is None:
        return [(digits - after, after) for after in range(digits + 1)]
    return [(max(digits - places, 0), min(digits, places))]


def _decimals(schema: Any, doubles: bool) -> Json:
    branches = []
    for before, after in _digit_limits(schema):
        bounds, step = _bounds(schema), None if after is None else Fraction(1, 10**after)
        if before is not None:
            bounds += _within(Fraction(10**before))
        if multiple := schema.get("multiple_of"):
            own = abs(_exact(multiple))
            step = own * (own / step).denominator if step else own
            places = max(-int(Decimal(str(multiple)).normalize().as_tuple().exponent), 0)
            bounds += _within(Fraction(10) ** ((_DOUBLE_DIGITS if doubles else _CONTEXT_DIGITS) - places))
        # A bare 0 counts as a digit before the point.
        for sign in ([("gt", Fraction(0))], [("lt", Fraction(0))]) if before == 0 else ([],):
            branches.append(_numbers(bounds + sign, step, doubles))
    return any_of(branches)


def _holds_zero(schema: Any) -> bool:
    return all(bound <= 0 if key[0] == "g" else bound >= 0 for key, bound in _bounds(schema)) and all(
        bound != 0 for key, bound in _bounds(schema) if key[1] == "t"
    )


def decimal_schema(schema: Any) -> Json:
    texts = spelling(_decimals(schema, doubles=False)) | {"pattern": _SHORT_EXPONENT}
    branches = [_decimals(schema, doubles=True), texts]
    before, after = _digit_limits(schema)[0]
    if before == 0 and after and _holds_zero(schema):
        branches.append(matching(rf"0\.0{{1,{after}}}"))
    return any_of(branches)


def fraction_schema(schema: Any) -> Json:
    """A ratio can't be compared with a bound by a regex, so under one it is written as a decimal."""
    bounds = _bounds(schema)
    if not bounds:
        return any_of([{"type": "number"}, matching(r"-?\d{1,40}(?:/[1-9]\d{0,39}|\.\d{1,40})?")])
    # As a number, a Fraction is the double's own value, which may lie just beside the digits written.
    inside = [(key if bound.denominator == 1 else key[0] + "t", bound) for key, bound in bounds]
    return any_of(
        [
            _numbers(inside, None, doubles=True),
            spelling(_numbers(bounds, None, doubles=False)) | {"pattern": _SHORT_EXPONENT},
        ]
    )
