"""Regexes for ranges of values that are written as a row of fields, such as digits."""

from collections.abc import Callable, Sequence

from .keywords import either

Field = Callable[[int, int, int], str]


def between(low: Sequence[int], high: Sequence[int], tops: Sequence[int], field: Field) -> str:
    """The rows from `low` to `high` in dictionary order, where field i runs from 0 to `tops[i]`.

    `field(i, least, most)` is the regex for those values of field i.
    """

    def rest(index: int, at_low: bool, at_high: bool) -> str:
        if index == len(tops):
            return ""
        least, most = low[index] if at_low else 0, high[index] if at_high else tops[index]
        if least == most:
            return field(index, least, most) + rest(index + 1, at_low, at_high)
        ways = [field(index, least, least) + rest(index + 1, True, False)] if at_low else []
        if least + at_low <= most - at_high:
            ways.append(field(index, least + at_low, most - at_high) + rest(index + 1, False, False))
        if at_high:
            ways.append(field(index, most, most) + rest(index + 1, False, True))
        return ways[0] if len(ways) == 1 else either(*ways)

    return rest(0, True, True) if list(low) <= list(high) else either()


def texts_between(low: str, high: str) -> str:
    """Of two texts that differ only in their digits, those and all between."""
    first, last = [[int(letter) if letter.isdigit() else 0 for letter in text] for text in (low, high)]
    tops = [9 if letter.isdigit() else 0 for letter in low]
    return between(first, last, tops, lambda i, least, most: f"[{least}-{most}]" if tops[i] else low[i])


def integers(low: int, high: int) -> str:
    """Whole numbers from 0 up, with no leading zero."""
    widths = range(len(str(low)), len(str(high)) + 1)
    return either(
        *(texts_between(str(max(low, 10 ** (n - 1) * (n > 1))), str(min(high, 10**n - 1))) for n in widths)
    )
