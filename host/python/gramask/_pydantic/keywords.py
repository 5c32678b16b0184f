"""Small schemas that the others are built from."""

from typing import Any

Json = dict[str, Any]

SPELLS, REFUSE, WARN = "gramask:spells", "gramask:refuse", "gramask:warn"


def matching(regex: str, *more: str) -> Json:
    """The strings that each regex matches whole."""
    others = {"allOf": [{"pattern": f"^(?:{each})$"} for each in more]} if more else {}
    return {"type": "string", "pattern": f"^(?:{regex})$", **others}


def spelling(schema: Json) -> Json:
    """The strings that hold a number or a Boolean of the schema."""
    return {"type": "string", SPELLS: schema}


def any_of(branches: list[Json]) -> Json:
    if not branches:
        return {"not": {}}
    return branches[0] if len(branches) == 1 else {"anyOf": branches}


def without(schema: Json, key: str) -> Any:
    return {name: value for name, value in schema.items() if name != key}


def either(*regexes: str) -> str:
    return "(?:" + "|".join(regexes) + ")" if regexes else "(?!)"
