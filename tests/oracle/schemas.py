"""Random small schemas over every keyword, and the small values that tell them apart.

Names, numbers and strings come from tiny pools, so that keywords meet and conflict.
"""

import itertools
from collections.abc import Callable
from decimal import Decimal
from random import Random

from driver import Json

Maker = Callable[[], Json]

NAMES = ["a", "b", "c", "ab"]
NUMBERS = [0, 1, 2, 3, -1, 6, 10, Decimal("0.5"), Decimal("1.5"), Decimal("-2.25")]
STRINGS = ["", "a", "b", "c", "ab", "ba", "aa", "abc", "1", "é", 'a"', "\n", "2024-02-29", "1.2.3.4"]
SCALARS = [None, True, False, *NUMBERS, *STRINGS]
COUNTS = [0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 8]  # the larger ones go to counters rather than to states
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = [
    "a",
    "^a",
    "b$",
    "^[ab]$",
    "^[ab]*$",
    "^a+$",
    "^(a|bbb)$",
    "^.{2,}$",
    "^$",
    "^(ab)*$",
    "^(?!a)",
    r"\d",
]
FORMATS = ["date", "ipv4", "uuid", "json-pointer"]
DRAFTS = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2020-12/schema",
]


def some(rng: Random, pool: list[Json], most: int) -> list[Json]:
    return rng.sample(pool, rng.randint(1, most))


def random_value(rng: Random, depth: int = 2) -> Json:
    kind = rng.random()
    if depth == 0 or kind < 0.6 - 0.2 * depth:
        return rng.choice(SCALARS if rng.random() < 0.5 else [None, True, 0, 1, "a", "b"])
    size = rng.choice([0, 1, 1, 2, 2, 3])
    if rng.random() < 0.5:
        return [random_value(rng, rng.randrange(depth)) for _ in range(size)]
    return {name: random_value(rng, rng.randrange(depth)) for name in rng.sample([*NAMES, "x"], size)}


def small_values(rng: Random, count: int) -> list[Json]:
    strings = ["".join(rng.choices("aab", k=length)) for length in range(3, 10)]
    arrays = [rng.choices(some(rng, SCALARS, 3), k=length) for length in range(4, 10)]
    return [*SCALARS, *strings, *arrays, [], {}, *(random_value(rng) for _ in range(count))]


def spellings(value: Json) -> list[Json]:
    """The value's texts in every key order."""
    if isinstance(value, list):
        return [list(items) for items in itertools.product(*map(spellings, value))]
    if not isinstance(value, dict):
        return [value]
    return [
        dict(zip(order, items, strict=True))
        for order in itertools.permutations(value)
        for items in itertools.product(*(spellings(value[name]) for name in order))
    ]


def depth_of(value: Json) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


class Generator:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.draft = rng.choice(DRAFTS) if rng.random() < 0.15 else None
        self.shared = False  # whether the definition may be referred to without passing into a value

    def root(self) -> Json:
        definition = self.schema(1, self.theme(), inside=False)
        self.shared = True
        schema = self.keywords(self.rng.choice([1, 2, 2, 3]), self.theme(), inside=False)
        schema["definitions"] = {"d": definition}
        return schema | {"$schema": self.draft} if self.draft else schema

    def theme(self) -> str:
        return self.rng.choice(["object"] * 4 + ["array"] * 3 + ["string", "string", "number", "integer"])

    def schema(self, depth: int, theme: str, inside: bool) -> Json:
        if self.rng.random() < 0.08:
            return self.rng.random() < 0.5 if self.draft != DRAFTS[0] else {}
        return self.keywords(depth, theme, inside)

    def keywords(self, depth: int, theme: str, inside: bool) -> Json:
        rng = self.rng
        own = {"object": self.objects, "array": self.arrays, "string": self.strings}.get(theme, self.numbers)
        schema = {"type": theme} if rng.random() < 0.4 else {}
        for _ in range(rng.choice([1, 1, 2, 2, 3])):
            kind = rng.random()
            if depth > 0 and kind < 0.3:
                schema |= self.combinator(lambda: self.schema(depth - 1, theme, inside))
            elif kind < 0.85:
                schema |= own(depth)
            else:
                schema |= self.general(inside)
        return schema

    def part(self, depth: int) -> Json:
        """The schema of an item or a property."""
        if depth > 0 and self.rng.random() < 0.6:
            return self.schema(depth - 1, self.theme(), inside=True)
        return self.general(inside=True)

    def general(self, inside: bool) -> Json:
        rng = self.rng
        targets = ["#", "#/definitions/d"] if inside else ["#/definitions/d"] * self.shared
        choices = [
            {"type": rng.choice(TYPES)},
            {"type": rng.choice(TYPES)},
            {"type": some(rng, TYPES, 3)},
            {"const": random_value(rng, rng.randrange(2))},
            {"enum": [random_value(rng, rng.randrange(2)) for _ in range(rng.randint(1, 4))]},
        ]
        return rng.choice(choices + ([{"$ref": rng.choice(targets)}] if targets else []))

    def combinator(self, branch: Maker) -> Json:
        keyword = self.rng.choice(["allOf", "anyOf", "oneOf", "oneOf", "not", "not", "if"])
        if keyword == "if":
            return {name: branch() for name in ["if", *some(self.rng, ["then", "else"], 2)]}
        return {keyword: branch() if keyword == "not" else [branch() for _ in range(self.rng.randint(1, 3))]}

    def pick(self, makers: list[Maker]) -> Json:
        return self.rng.choice(makers)()

    def count(self, *keywords: str) -> Maker:
        return lambda: {self.rng.choice(keywords): self.rng.choice(COUNTS)}

    def numbers(self, _: int) -> Json:
        rng = self.rng
        if rng.random() < 0.3:
            return {"multipleOf": rng.choice([1, 2, 3, Decimal("0.5"), Decimal("1.5"), Decimal("0.25")])}
        side, bound = rng.choice(["inimum", "aximum"]), rng.choice(NUMBERS)
        if self.draft == DRAFTS[0]:
            return {f"m{side}": bound, f"exclusiveM{side}": rng.random() < 0.5}
        return {rng.choice(["m", "exclusiveM"]) + side: bound}

    def strings(self, _: int) -> Json:
        rng = self.rng
        lengths = self.count("minLength", "maxLength")
        return self.pick(
            [lengths] * 3
            + [lambda: {"pattern": rng.choice(PATTERNS)}] * 3
            + [lambda: {"format": rng.choice(FORMATS)}, lambda: {"enum": some(rng, STRINGS, 4)}]
        )

    def rest(self, keyword: str, depth: int) -> Maker:
        return lambda: {keyword: self.rng.random() < 0.6 and self.part(depth)}

    def arrays(self, depth: int) -> Json:
        def parts() -> Json:
            return [self.part(depth) for _ in range(self.rng.randint(1, 2))]

        def older_tuple() -> Json:
            return {"items": parts()} | self.rest("additionalItems", depth)()

        return self.pick(
            [self.count("minItems", "maxItems"), lambda: {"items": self.part(depth)}] * 2
            + [
                older_tuple if self.draft in DRAFTS[:2] else lambda: {"prefixItems": parts()},
                lambda: {"contains": self.part(depth)},
                lambda: {"contains": self.part(depth)} | self.count("minContains", "maxContains")(),
                lambda: {"uniqueItems": True, "items": self.finite_or_strings()},
                self.rest("unevaluatedItems", depth),
            ]
        )

    def finite_or_strings(self) -> Json:
        rng = self.rng
        return self.pick(
            [
                lambda: {"enum": some(rng, SCALARS, 4)},
                lambda: {"type": "boolean"},
                lambda: {"type": "integer", "minimum": 0, "maximum": 2},
                lambda: {"type": "string"},
                lambda: {"type": "string"} | self.strings(0),
            ]
        )

    def objects(self, depth: int) -> Json:
        rng = self.rng

        def names() -> Json:
            return some(rng, NAMES, 2)

        def wide() -> Json:
            """More keys than a frame has marks for."""
            keys = [f"c{i}" for i in range(rng.choice([6, 30, 62]))]
            return {
                "properties": dict.fromkeys(keys, self.part(0)),
                "required": rng.sample(keys, rng.randrange(4)),
            }

        def dependent() -> Json:
            return self.objects(depth - 1) if depth > 0 else {"required": names()}

        def dependencies() -> Json:
            keyword = rng.choice(["dependentRequired", "dependentSchemas"])
            demands = {name: names() if keyword == "dependentRequired" else dependent() for name in names()}
            return {"dependencies" if self.draft in DRAFTS[:2] else keyword: demands}

        if rng.random() < 0.015:
            return wide()
        return self.pick(
            [lambda: {"properties": {name: self.part(depth) for name in some(rng, NAMES, 3)}}] * 4
            + [lambda: {"required": names()}] * 3
            + [self.rest("additionalProperties", depth), self.count("minProperties", "maxProperties")] * 2
            + [
                lambda: {"patternProperties": {key: self.part(depth) for key in some(rng, PATTERNS, 2)}},
                lambda: {"propertyNames": self.schema(min(depth, 1), "string", inside=False)},
                dependencies,
                self.rest("unevaluatedProperties", depth),
            ]
        )
