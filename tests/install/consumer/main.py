"""Uses the installed Python package from outside the checkout."""

from importlib.resources import files

import gramask

matcher = gramask.Matcher(gramask.compile({"type": "string", "pattern": "^a$"}))
matcher.accept_text('"')
assert matcher.accept_token(ord("a"))
assert matcher.allowed_tokens().tolist() == [ord('"')]
assert files("gramask").joinpath("py.typed").is_file()

# Each of these reads one of the data files that the package keeps of ICU's.
for name, inside in (
    ("Extended_Pictographic", "😀"),
    ("Changes_When_NFKC_Casefolded", "ﬁ"),
    ("Script=Greek", "λ"),
):
    matcher = gramask.Matcher(gramask.compile_regex(rf"\p{{{name}}}"))
    assert matcher.accept_text("a") == 0
    assert matcher.accept_text(inside) == len(inside.encode())
assert gramask.validate({"format": "hostname"}, '"xn--bcher-kva.example"')
assert not gramask.validate({"format": "hostname"}, '"xn--a.example"')
