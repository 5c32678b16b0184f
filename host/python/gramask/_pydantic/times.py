"""Dates, times and durations in ISO 8601, within the bounds of a core schema.

A bound is a count of microseconds. A range is cut into the whole seconds in it, and the seconds that lie in
it with every fraction.
"""

import datetime
from collections.abc import Iterator
from typing import Any

from pydantic_core import SchemaValidator

from .keywords import Json, any_of, either, matching
from .ranges import between, integers, texts_between

_LEAP = "(?:0[48]|[2468][048]|[13579][26])"
_DATE = (
    r"(?!0000)(?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    rf"|(?:0[13578]|1[02])-31)|(?:\d\d{_LEAP}|{_LEAP}00)-02-29)"
)
_MINUTE = r"(?:[01]\d|2[0-3]):[0-5]\d"
_ANY_ZONE = f"(?:[Zz]|[+-]{_MINUTE})"
_NO_FRACTION, _SOME_FRACTION = r"(?:\.0{1,6})?", r"\.(?!0*(?!\d))\d{1,6}"

_TICK = datetime.timedelta(microseconds=1)
_SECOND, _DAY = 10**6, 86400 * 10**6
_ORIGIN = datetime.datetime.min

Bounds = list[tuple[str, Any]]


def _bounds(schema: Any) -> Bounds:
    """Past and future are as of now. A time is put off to a whole hour, so that a schema stays the same."""
    parse = SchemaValidator({"type": schema["type"]}).validate_python
    bounds = [(key, parse(schema[key])) for key in ("ge", "gt", "le", "lt") if schema.get(key) is not None]
    if tense := schema.get("now_op"):
        hour = datetime.datetime.now().astimezone().replace(minute=0, second=0, microsecond=0)
        if schema["type"] == "date":
            bounds.append(("lt" if tense == "past" else "gt", hour.date()))
        else:
            bounds.append(("lt", hour) if tense == "past" else ("gt", hour + datetime.timedelta(hours=2)))
    return bounds


def _range(ticks: Bounds, low: int, high: int) -> tuple[int, int]:
    """Both ends belong to it."""
    lows = [value + (key == "gt") for key, value in ticks if key[0] == "g"]
    highs = [value - (key == "lt") for key, value in ticks if key[0] == "l"]
    return max([low, *lows]), min([high, *highs])


def _seconds(low: int, high: int) -> Iterator[tuple[int, int, str]]:
    whole = -(-low // _SECOND), high // _SECOND, _NO_FRACTION
    broken = -(-(low - 1) // _SECOND), (high + 1) // _SECOND - 1, _SOME_FRACTION
    return (each for each in (whole, broken) if each[0] <= each[1])


def date_schema(schema: Any) -> Json:
    written = {"type": "string", "format": "date"}
    if not (bounds := _bounds(schema)):
        return written
    low, high = _range([(key, day.toordinal()) for key, day in bounds], 1, datetime.date.max.toordinal())
    if low > high:
        return any_of([])
    return matching(_DATE, texts_between(*(datetime.date.fromordinal(n).isoformat() for n in (low, high))))


def _zone(offset: datetime.timedelta) -> str:
    if not offset:
        return "(?:[Zz]|[+-]00:00)"
    minutes = int(abs(offset).total_seconds()) // 60
    return f"[{'+' if offset.days >= 0 else '-'}]{minutes // 60:02}:{minutes % 60:02}"


def _on_the_clock(key: str, bound: Any, zone: datetime.timedelta | str) -> int:
    """Pydantic compares instants where both sides have a zone, and otherwise what their clocks show."""
    clock = bound if isinstance(bound, datetime.datetime) else datetime.datetime.combine(_ORIGIN, bound)
    ticks = (clock.replace(tzinfo=None) - _ORIGIN) // _TICK
    own = bound.utcoffset()
    if own is None or zone == "":
        return ticks
    worst = _DAY if key[0] == "g" else -_DAY
    return int(ticks - own // _TICK + (worst if isinstance(zone, str) else zone // _TICK))


def clock_schema(schema: Any) -> Json:
    """A time or a datetime. Within a day of a bound that has a zone, only that zone and UTC are allowed."""
    dated, rule, bounds = schema["type"] == "datetime", schema.get("tz_constraint"), _bounds(schema)
    zones: list[datetime.timedelta | str] = [""] if rule in (None, "naive") else []
    if isinstance(rule, int):
        zones.append(datetime.timedelta(seconds=rule))
    elif rule != "naive":
        offsets = {bound.utcoffset() for _, bound in bounds} - {None}
        zones += [_ANY_ZONE, *sorted(offsets | {datetime.timedelta(0)} if offsets else ())]
    endings = [zone if isinstance(zone, str) else _zone(zone) for zone in zones]
    digits = 6 if schema.get("microseconds_precision") == "error" else 9
    form = (_DATE + "[Tt ]") * dated + _MINUTE + rf"(?::[0-5]\d(?:\.\d{{1,{digits}}})?)?" + either(*endings)
    if not bounds:
        return matching(form)
    last = (datetime.datetime.max - _ORIGIN) // _TICK if dated else _DAY - 1
    ways = []
    for zone, ending in zip(zones, endings, strict=True):
        ticks = [(key, _on_the_clock(key, bound, zone)) for key, bound in bounds]
        for *ends, fraction in _seconds(*_range(ticks, 0, last)):
            moments = [_ORIGIN + datetime.timedelta(seconds=end) for end in ends]
            texts = [(moment if dated else moment.time()).isoformat() for moment in moments]
            ways.append(texts_between(*texts) + fraction + ending)
    return matching(form, either(*ways))


_UNITS = (("Y", 365 * 86400), ("D", 86400), ("H", 3600), ("M", 60), ("S", 1))
_TOPS = (9999, 364, 23, 59, 59)
_LONGEST = 9999 * 365 * _DAY
_DURATION = (
    r"-?P(?=.)(?:\d{1,4}Y)?(?:\d{1,4}M)?(?:\d{1,5}W)?(?:\d{1,6}D)?"
    r"(?:T(?=.)(?:\d{1,5}H)?(?:\d{1,7}M)?(?:\d{1,9}(?:\.\d{1,6})?S)?)?"
)
_NO_MONTHS = r"-?P[^MT]*(?:T.*)?"


def _fields(seconds: int) -> list[int]:
    fields = []
    for _, size in _UNITS:
        count, seconds = divmod(seconds, size)
        fields.append(count)
    return fields


def _durations(low: int, high: int, fraction: str) -> Iterator[str]:
    """What follows the P: every field below the next unit, as Pydantic writes it, or one field alone."""

    def field(index: int, least: int, most: int) -> str:
        unit = _UNITS[index][0]
        optional = least == 0 and (unit != "S" or fraction == _NO_FRACTION)
        return (
            "T?" * (unit == "H")
            + f"(?:{integers(least, most)}{fraction * (unit == 'S')}{unit})"
            + "?" * optional
        )

    yield between(_fields(low), _fields(high), _TOPS, field)
    for unit, size in (("W", 7 * 86400), *_UNITS[1:]) if fraction == _NO_FRACTION else _UNITS[-1:]:
        if (least := -(-low // size)) <= high // size:
            yield "T" * (size < 86400) + integers(least, high // size) + fraction * (unit == "S") + unit


def duration_schema(schema: Any) -> Json:
    if not (bounds := _bounds(schema)):
        return matching(_DURATION)
    low, high = _range([(key, bound // _TICK) for key, bound in bounds], -_LONGEST, _LONGEST)
    ways = [
        sign + "P" + duration
        for sign, least, most in (("", max(low, 0), high), ("-", max(-high, 1), -low))
        for part in _seconds(least, most)
        for duration in _durations(*part)
    ]
    return matching(_DURATION, _NO_MONTHS, either(*ways))
