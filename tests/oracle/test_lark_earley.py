"""Lark grammars against the Earley parser of the lark package."""

import itertools
import os
import random
import re
from pathlib import Path

import lark
import pytest

import gramask

SAMPLES = Path(__file__).parent.parent.parent / "bench/grammars/sample"
ROUNDS = int(os.environ.get("GRAMASK_ROUNDS", "1"))
STOP = 256
VOCABULARY = gramask.Vocabulary.from_tokens(
    [bytes([byte]) for byte in range(STOP)] + [b""], stop_tokens=[STOP]
)
WALKED = [
    *(path.read_text() for path in sorted(SAMPLES.glob("*.lark"))),
    'start: "do" start "od" | N ";" | "if" start ["else" start]\nN: /[a-f]+/\n'
    '%ignore " "\n%ignore /#[a-f]*\\n/',
    'start: /./* "=" v\nv: "[" [v ("," v)*] "]" | S\nS: /\'.*?\'/',
    "start: (SIGNED_NUMBER | ESCAPED_STRING | C_COMMENT)+\n"
    "%import common (SIGNED_NUMBER, ESCAPED_STRING, C_COMMENT)",
]


def derives(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return False
    return True


def earley(source):
    return lark.Lark(source, lexer="dynamic_complete", ambiguity="forest")


def walk(grammar, rng, budget, start=""):
    matcher, text = gramask.Matcher(grammar, max_tokens=budget), start
    assert all(map(matcher.accept_token, start.encode()))
    while True:
        mask = matcher.bitmask()
        allowed = [token for token in (*range(128), STOP) if int(mask[token // 32]) >> token % 32 & 1]
        token = rng.choices(allowed, [1 if chr(each).isalnum() else 3 for each in allowed])[0]
        if token == STOP:
            return text
        assert matcher.accept_token(token)
        text += chr(token)


@pytest.mark.parametrize("source", WALKED, ids=range(len(WALKED)))
def test_walks_are_derived(source):
    grammar, parser, rng = gramask.compile_lark(source, VOCABULARY), earley(source), random.Random(1)
    texts = [walk(grammar, rng, 30) for _ in range(25 * ROUNDS)]
    assert [text for text in texts if not derives(parser, text)] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "sql",
            "select a, count(*) from (select b from t) u left join v on a in (1, 2) -- )\nwhere not (a < 2);",
        ),
        ("c", "int f(char *s) { /* } */ if (s[0]) if (g((int) s, 1)) do i++; while (i); else return -1; }"),
        ("sql", "SELECTa FROMt WHERE t.order = (SELECT CASE WHEN b THEN 'é--' END FROM u) -- end"),
        ("c", "void f() {" + " if (a)" * 12 + " return;" + " else b = (c) - 1;" * 12 + " }"),
        (
            "script",
            'local naïve = function(a) return {b = #a} end -- é\nif naïve "x" then f()() elseif b then end',
        ),
    ],
)
def test_languages_of_ordinary_size_compile(name, text):
    grammar = gramask.compile_lark((SAMPLES / f"{name}.lark").read_text(), VOCABULARY)
    matcher = gramask.Matcher(grammar)
    assert all(map(matcher.accept_token, text.encode()))
    assert matcher.is_complete
    assert grammar.state_count < 5_000


SUMS = 'sum: term (("+" | "<") term)*\nterm: NAME | NAME "(" sum? ")" | "(" sum ")" | "-" term\n'
TEXTBOOK = {
    "elif": (
        'start: "if" sum ":" start ("elif" sum ":" start)* ("else" ":" start)? | NAME "=" sum ";"',
        "if a: if b: c=d; elif e: f=g; else: h=i; elif j: k=l; elif m: n=o; else: p=q;",
    ),
    "elif in a rule": (
        'start: "if" sum ":" start rest? | NAME "=" sum ";"\nrest: "elif" sum ":" start rest? | "else" start',
        "if a: if b: c=d; else e=f; elif g: h=i; elif j: k=l; else m=n;",
    ),
    "words as brackets": (
        'start: stat*\nstat: NAME "=" sum | "do" start "end" | "while" sum "do" start "end"'
        ' | "repeat" start "until" sum | "if" sum "then" start ("else" start)? "end"',
        "while a do if b then ending = c else repeat do end until d end end e = f",
    ),
    "a brace ends a condition": (
        'start: sum | "while" start block | "if" start block ("else" block)? | "[" start "]"\n'
        'block: "{" (start ";")* "}"',
        "if " * 9 + "a" + " {b;} else {}" * 9,
    ),
    "match beside a dangling else": (
        'start: "let" NAME "=" start "in" start | "if" start "then" start ("else" start)?'
        ' | "match" start "with" ("|" NAME "->" start)+ | start "::" start | "[" start "]" | NAME',
        "let a = match b with | c -> if d then e else f | g -> [h] in if i then j :: inner",
    ),
    "no recursion": (
        'start: "select" named ("," named)* "from" named ("left"? "join" named "on" test)* rest\n'
        'rest: ("where" test)? ("having" test)? ("order" "by" NAME "desc"?)?\n'
        'named: NAME ("as"? NAME)?\ntest: one (("and" | "or") one)*\n'
        'one: "not"? NAME ("like" NAME | "between" NAME "and" NAME | "is" "not"? "null")',
        "select a b, c from d left join e on f is null or g like h order by android desc",
    ),
}


def as_gbnf(rules):
    """Whitespace may follow each terminal, and need not even between two words."""
    rules = re.sub(r'"[^"]+"|NAME', lambda match: f"({match[0]} ws)", rules)
    rules = re.sub(r"^(\w+):", r"\1 ::=", rules, flags=re.MULTILINE)
    return f'root ::= start\n{rules}NAME ::= [a-z] [a-z]*\nws ::= " "*'


@pytest.mark.parametrize("dialect", ["lark", "gbnf"])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_textbook_grammars_compile(name, dialect):
    rules, text = TEXTBOOK[name]
    source = f'{rules}\n{SUMS}NAME: /[a-z]+/\n%ignore " "'
    if dialect == "lark":
        grammar = gramask.compile_lark(source, VOCABULARY)
    else:
        grammar = gramask.compile_gbnf(as_gbnf(f"{rules}\n{SUMS}"), VOCABULARY)
    matcher = gramask.Matcher(grammar)
    assert all(map(matcher.accept_token, text.encode()))
    assert matcher.is_complete
    parser, rng = earley(source), random.Random(1)
    for _ in range(4 * ROUNDS):
        assert derives(parser, walk(grammar, rng, 45, text[: rng.randrange(15)]))


def test_a_name_may_follow_a_line_end_in_a_large_grammar():
    source = (SAMPLES / "c.lark").read_text().replace("%ignore WS", '%ignore " "')
    source = source.replace('block: "{" (', 'block: "{" (/\\n+/ | ')
    matcher = gramask.Matcher(gramask.compile_lark(source, VOCABULARY))
    assert all(map(matcher.accept_token, b"void f() {\nx = 1; // c\n\nreturn;\n}"))
    assert matcher.is_complete


def test_a_string_ends_before_a_longer_match_that_leads_nowhere():
    matcher = gramask.Matcher(gramask.compile_lark('start: "a" "\\n" "b"\n%ignore /[ \\n]+/', VOCABULARY))
    assert all(map(matcher.accept_token, b"a\n  b"))
    assert matcher.is_complete


def random_grammar(rng):
    symbols = ['"a"', '"b"', '"c"', "start", "start", "x"]

    def alternatives():
        return " | ".join(" ".join(rng.choices(symbols, k=rng.randint(2, 3))) for _ in range(2))

    return f'start: {alternatives()} | "c"\nx: {alternatives()} | "b"'


def test_short_texts_of_random_grammars():
    compiled = 0
    for seed in range(30 * ROUNDS):
        source = random_grammar(random.Random(seed))
        try:
            grammar = gramask.compile_lark(source, VOCABULARY, max_work=3_000_000)
        except gramask.GramaskError:
            continue
        compiled += 1
        parser = earley(source)
        for text in ("".join(each) for size in range(5) for each in itertools.product("abc", repeat=size)):
            matcher = gramask.Matcher(grammar)
            allowed = all(map(matcher.accept_token, text.encode())) and matcher.is_complete
            assert allowed == derives(parser, text), (source, text)
    assert compiled >= 8
