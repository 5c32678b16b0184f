"""Numbers and tables as Markdown."""

import re
from collections.abc import Iterable, Sequence

NOT_MEASURED = "not measured"


def number(value: float) -> str:
    """Three significant digits, or all that come before the point."""
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def share(part: float, whole: float) -> str:
    return f"{part:,} ({part / whole:.1%})"


def escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    """The columns after the first `labels` are aligned right."""
    rule = ["---" if i < labels else "--:" for i in range(len(header))]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, rule, *rows))
