"""Bytes, and the standard types that are written as strings of a form of their own."""

import functools
from typing import Any

from .keywords import Json, any_of, either, matching

_FLOAT = r"\d{1,20}(?:\.\d{1,20})?(?:[eE][+-]?\d{1,2})?"
COMPLEX = rf"[+-]?{_FLOAT}(?:j|[+-]{_FLOAT}j)?"
BYTE_SIZE = r"\d{1,15}(?:\.\d{1,6})?(?: ?(?ai:(?:[kmgtpe]i?)?b(?:it)?))?"

_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
_MORE = range(0x80, 0xC0)
_UTF8 = (
    (range(0x80),),
    (range(0xC2, 0xE0), _MORE),
    (range(0xE0, 0xE1), range(0xA0, 0xC0), _MORE),
    (range(0xE1, 0xED), _MORE, _MORE),
    (range(0xED, 0xEE), range(0x80, 0xA0), _MORE),
    (range(0xEE, 0xF0), _MORE, _MORE),
    (range(0xF0, 0xF1), range(0x90, 0xC0), _MORE, _MORE),
    (range(0xF1, 0xF4), _MORE, _MORE, _MORE),
    (range(0xF4, 0xF5), range(0x80, 0x90), _MORE, _MORE),
)


def _base64(last_two: str, least: int = 0, most: int | None = None) -> str:
    """Padded, with no stray bits, of `least` to `most` bytes."""
    digit = f"[A-Za-z0-9{last_two}]"
    ways = []
    for spare, ending in enumerate(("", f"{digit}[AQgw]==", f"{digit}{{2}}[AEIMQUYcgkosw048]=")):
        fewest = max(-(-(least - spare) // 3), 0)
        if most is None or fewest <= (most - spare) // 3:
            ways.append(f"(?:{digit}{{4}}){{{fewest},{'' if most is None else (most - spare) // 3}}}{ending}")
    return either(*ways)


@functools.cache
def _byte(index: int, values: range, last_two: str) -> str:
    """From the start of a group, as far as the two digits that hold a byte with one of these values."""
    digits = [*_DIGITS, "\\" + last_two[0], last_two[1]]
    place, spare = divmod(8 * index, 6)
    firsts_of: dict[str, str] = {}
    for first in range(64):
        seconds = "".join(digits[n] for n in range(64) if (first << 6 | n) >> (4 - spare) & 0xFF in values)
        firsts_of[seconds] = firsts_of.get(seconds, "") + digits[first]
    pairs = (f"[{firsts}][{seconds}]" for seconds, firsts in firsts_of.items() if seconds)
    return f".{{{place}}}{either(*pairs)}"


def _base64_of_utf8(last_two: str) -> str:
    """Every byte but a continuation starts a whole character, after which comes no continuation."""

    def is_sound(start: int) -> str:
        characters = (
            "".join(f"(?={_byte(start + n, values, last_two)})" for n, values in enumerate(character))
            + f"(?!{_byte(start + len(character), _MORE, last_two)})"
            for character in _UTF8
        )
        absent = f"(?!{_byte(start, range(256), last_two)})"
        return either(*characters, f"(?={_byte(start, _MORE, last_two)})", absent)

    return f"(?!{_byte(0, _MORE, last_two)})(?:{''.join(map(is_sound, range(3)))}.{{4}})*"


def base64_schema(url_safe: bool, text: bool) -> Json:
    last_two = "-_" if url_safe else "+/"
    return matching(_base64("\\" + last_two), *([_base64_of_utf8(last_two)] if text else []))


def bytes_schema(schema: Any, encoding: str) -> Json:
    least, most = schema.get("min_length") or 0, schema.get("max_length")
    if encoding == "base64":
        return matching(either(_base64(r"\-_", least, most), _base64("+/", least, most)))
    if encoding == "hex":
        return matching(f"(?:[0-9A-Fa-f]{{2}}){{{least},{'' if most is None else most}}}")
    if most is None:
        return {"type": "string", "minLength": least}
    # The lengths count bytes: so many characters fit if none takes more than 1, 2, 3 or 4.
    widths = enumerate(("7F", "7FF", "FFFF", "10FFFF"), 1)
    lengths = {last: {"minLength": least, "maxLength": most // width} for width, last in widths}
    return any_of([matching(rf"[\0-\u{{{last}}}]*") | each for last, each in lengths.items()])
