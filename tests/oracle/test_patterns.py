"""Random patterns, against the ECMA-262 engine regress: on the validator and on the masks."""

import itertools
import random

import pytest
import regress
from driver import OK, UNSATISFIABLE, dumps

LETTERS = "aab1 B_\n-é😀"
ATOMS = [
    *"aaabb1 B_é😀.",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\n",
    r"\x61",
    r"\u{1F600}",
    r"\p{L}",
    r"\P{Ll}",
]
ATOMS += ["[ab]", "[^a]", "[a-z1]", r"[^\w-]", r"[\s\d]", "[^]", "(?:[])", r"[\p{Lu}a]"]
COUNTS = ["*", "+", "?", "*?", "+?", "{2}", "{0}", "{0,2}", "{1,3}", "{2,}"]
LONG_COUNTS = ["{9}", "{0,10}", "{2,12}", "{9,}", "{9,11}"]


def term(rng, depth, looped):
    """regress never returns from some loops in loops in loops, so no group inside a loop repeats."""
    kind = rng.random()
    count = rng.choice(COUNTS) if rng.random() < 0.35 else ""
    if kind < 0.12:
        return rng.choice(["^", "$", r"\b", r"\B"])
    if kind > 0.55 or depth == 0:
        return rng.choice(ATOMS) + count
    if kind < 0.25:
        return rng.choice(["(?=", "(?!", "(?<=", "(?<!"]) + choice(rng, depth - 1, looped) + ")"
    count = "" if looped else count
    opening = rng.choice(["(", "(?:", "(?:", "(?i:", "(?m:", "(?s:"])
    return opening + choice(rng, depth - 1, looped or count != "") + ")" + count


def sequence(rng, depth, looped=False):
    return "".join(term(rng, depth, looped) for _ in range(rng.randint(0, 3)))


def choice(rng, depth, looped=False):
    return "|".join(sequence(rng, depth, looped) for _ in range(rng.choice([1, 1, 1, 2, 3])))


def nested(rng):
    return rng.choice(["{}", "^(?:{})", "^(?:{})$"]).format(choice(rng, 2)), short_texts(rng)


def words(rng):
    """Enough branches to have their prefixes shared."""
    tails = ["", "a", "b1", "1+", "[ab]?B", "$", r"\b", "(?!a)", "(?:a|_)"]
    branches = (rng.choice("ab1") + rng.choice(["a", "b", ""]) + rng.choice(tails) for _ in range(12))
    return rng.choice(["{}", "^(?:{})$", "^(?:{})+$"]).format("|".join(branches)), short_texts(rng)


def counted(rng):
    """Repeats long enough to become bounds on the length."""

    def run():
        body = rng.choice([".", "[ab]", "a", "(?:ab)", "(?:[ab]a)", "(?:a|bb)", "(?:a+b)"])
        before, after = (rng.choice(["", "", "", "a", "b?", "[ab]{2}", r"\b", "(?!b)"]) for _ in range(2))
        return before + body + rng.choice(LONG_COUNTS) + after

    shapes = ["^{}$", "^{}", "{}$", "^(?:{})?$", "^(?:{}|{})$", "^{}$|^{}$", "^{}{}$"]
    shapes += [
        "^(?={}$){}",
        "^(?={}$){}$",
        "^(?!{}$){}$",
        "(?=^{}$){}",
        "^(?={}$)(?={}$)",
        "^(?={}$).*(?<={})$",
    ]
    texts = [
        rng.choice(["", "", "a", "b"]) + unit * count + rng.choice(["", "", "a", "b"])
        for unit in ("a", "a", "b", "ab", "ab", "ba", "bb")
        for count in range(16)
    ]
    return rng.choice(shapes).format(run(), run()), texts


def short_texts(rng):
    every = ["".join(text) for length in range(4) for text in itertools.product("ab1", repeat=length)]
    return every + ["".join(rng.choices(LETTERS, k=rng.randint(1, 6))) for _ in range(60)]


@pytest.mark.parametrize("family", [nested, words, counted])
def test_patterns_match_what_regress_matches(driver, family):
    rng = random.Random(family.__name__)
    verdicts = set()
    for _ in range(100):
        pattern, texts = family(rng)
        peer = regress.Regex(pattern, "u")
        expected = [peer.find(text) is not None for text in texts]
        answer = driver.ask({"type": "string", "pattern": pattern}, map(dumps, texts), walks=3)
        assert answer.status in (OK, UNSATISFIABLE), (pattern, answer.message)
        allowed = answer.allowed if answer.status == OK else [False] * len(texts)
        for text, *answers in zip(texts, expected, answer.valid, allowed, strict=True):
            assert len(set(answers)) == 1, (pattern, text, answers)
        for walk in answer.walks:
            assert not walk["fault"], (pattern, walk)
            assert walk["valid"] is True, (pattern, walk)
        verdicts.update(expected)
    assert verdicts == {False, True}
