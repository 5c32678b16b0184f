"""Rewrites a regex of Rust or Python, whose classes are Unicode's, into one that means the same here."""

import functools
import re
import sys

_TOKEN = re.compile(
    r"\\[pPxuU]\{[^}]*\}|\\U\w{8}|\\[pP].|\\.|\(\?#[^)]*\)|\(\?[a-zA-Z]*(?:-[a-zA-Z]+)?[:)]|.", re.DOTALL
)
_MEMBER = re.compile(r"\[:[a-z]+:\]|\\[pPxuU]\{[^}]*\}|\\U\w{8}|\\[pP].|\\.|&&|--|~~|.", re.DOTALL)
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "a": re.ASCII}
_RUST = {"d": r"\p{Nd}", "s": r"\p{White_Space}", "w": r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}"}
_ASCII = {"d": "0-9", "s": r"\t-\r ", "w": "0-9A-Z_a-z"}
# Pydantic may know a later Unicode than ICU does, and find a letter or a digit among these.
_UNASSIGNED = r"\p{Cn}"


class UnreadableError(ValueError):
    """The regex has a form with no counterpart here."""


@functools.cache
def _python_members(letter: str) -> str:
    """Asks `re` itself, since it has its own version of Unicode."""
    runs = re.finditer(rf"\{letter}+", "".join(map(chr, range(sys.maxunicode + 1))))
    return "".join(rf"\u{{{run.start():X}}}-\u{{{run.end() - 1:X}}}" for run in runs)


class _Rewriter:
    def __init__(self, pattern: str, python: bool, flags: set[str]) -> None:
        self.pattern, self.python, self.offset = pattern, python, 0
        self.scopes = [flags]

    def take(self, kind: re.Pattern[str]) -> str:
        match = kind.match(self.pattern, self.offset)
        self.offset = match.end() if match else self.offset
        return match[0] if match else ""

    def members(self, letter: str) -> str:
        if "a" in self.scopes[-1]:
            return _ASCII[letter]
        return _python_members(letter) if self.python else _RUST[letter]

    def doubtful(self, escape: str) -> str:
        """What to leave out too, where the characters of an escape such as \\w are ruled out."""
        unicode = not self.python and "a" not in self.scopes[-1]
        return _UNASSIGNED if unicode and escape[1] in "dDwWpP" else ""

    def character(self, token: str) -> str:
        if token[:2] == r"\U":
            return rf"\u{{{token[2:].strip('{}')}}}"
        return r"\x07" if token == r"\a" else token

    def set_of(self, tokens: list[str], negated: bool) -> str:
        """A class can't hold the complement of several properties, so each becomes a set of its own."""
        plain, complements, doubtful = "", [], ""
        for token in tokens:
            if not re.match(r"\\[dswpDSWP]", token):
                plain += self.character(token)
                continue
            inner = rf"\p{token[2:]}" if token[1] in "pP" else self.members(token[1].lower())
            if token[1].isupper():
                complements.append(f"[^{inner}{'' if negated else self.doubtful(token)}]")
            else:
                # The empty ends keep a hyphen next to it from making a range.
                plain += inner if len(tokens) == 1 else rf"\p{{Cs}}{inner}\p{{Cs}}"
                doubtful = doubtful or self.doubtful(token) * negated
        plain = "\\" * plain.startswith("^") + plain
        if negated:
            rest = f"[^{doubtful}{plain}]" if plain else r"[\s\S]"
            return "(?:" + "".join(f"(?!{each})" for each in complements) + rest + ")"
        return "(?:" + "|".join([*complements, *([f"[{plain}]"] if plain else [])]) + ")"

    def bracketed(self) -> str:
        negated = self.pattern.startswith("^", self.offset)
        self.offset += negated
        tokens: list[str] = []
        while (token := self.take(_MEMBER)) and (token != "]" or not tokens):
            if token in ("[", "&&", "--", "~~") and not self.python:
                raise UnreadableError("a class that is nested or has a set operation")
            if token.startswith("[:") and self.python:
                token, self.offset = "[", self.offset - len(token) + 1
            if not (token.isspace() and "x" in self.scopes[-1] and not self.python):
                tokens.append("\\" + token if token in "[]" else token)
        return self.set_of(tokens, negated)

    def boundary(self, token: str) -> str:
        word, other = self.set_of([r"\w"], False), self.set_of([r"\W"], False)
        starts, ends = f"(?:^|(?<={other}))(?={word})", f"(?<={word})(?={other}|$)"
        inside = f"(?<={word})(?={word})|(?<={other})(?={other}|$)|^(?={other})"
        return "(?:" + {"b": f"{starts}|{ends}", "B": inside, "<": starts, ">": ends}[token[1]] + ")"

    def flag_group(self, token: str) -> str:
        """Only `i` and `a` are passed on; the others are written out."""
        added, _, removed = token[2:-1].partition("-")
        if "R" in added:
            raise UnreadableError("the flag R")
        flags = (self.scopes[-1] | set(added)) - set(removed)
        flags = flags | {"a"} if "u" in removed else flags - {"a"} if "u" in added else flags
        self.scopes[len(self.scopes) - (token[-1] == ")") :] = [flags]
        return _flag_setting(flags) + token[-1]

    def rewrite(self, token: str) -> str:
        flags = self.scopes[-1]
        if "x" in flags and token == "#":
            self.take(re.compile(".*"))
            return ""
        if "x" in flags and token.isspace() and (token.isascii() or not self.python):
            return ""
        if token.startswith("(?") and token[2] != "#":
            return self.flag_group(token)
        if token in ("(", ")"):
            self.scopes = [*self.scopes, flags] if token == "(" else self.scopes[:-1] or [flags]
            return token
        if token == "[":
            return self.bracketed()
        if re.match(r"\\[dswpDSWP]", token):
            return self.set_of([token], False)
        if token == r"\b" and self.pattern.startswith("{", self.offset):
            raise UnreadableError(r"\b with a name in braces")
        if token in (r"\b", r"\B") or (token in (r"\<", r"\>") and not self.python):
            return self.boundary(token)
        if token == ".":
            return r"[\s\S]" if "s" in flags else r"[^\n]"
        if token in "^$" and "m" in flags:
            return r"(?<![^\n])" if token == "^" else r"(?![^\n])"
        return self.character(token)


def _flag_setting(flags: set[str]) -> str:
    on, off = ("".join(flag for flag in "ia" if (flag in flags) == wanted) for wanted in (True, False))
    return f"(?{on}{'-' * bool(off)}{off}"


def rewrite(pattern: str | re.Pattern[str], engine: str) -> str:
    """Pydantic leaves a compiled pattern to Python, whatever the engine."""
    if isinstance(pattern, str):
        rewriter = _Rewriter(pattern, engine == "python-re", set())
    else:
        flags = {letter for letter, bit in _FLAGS.items() if pattern.flags & bit}
        rewriter = _Rewriter(pattern.pattern, True, flags)
    start = _flag_setting(rewriter.scopes[0]) + ")" if rewriter.scopes[0] else ""
    return start + "".join(map(rewriter.rewrite, iter(lambda: rewriter.take(_TOKEN), "")))
