"""Uses the installed Python package from outside the checkout."""

from importlib.resources import files

import gramask

matcher = gramask.Matcher(gramask.compile({"type": "string", "pattern": "^a$"}))
matcher.accept_text('"')
assert matcher.accept_token(ord("a"))
assert matcher.allowed_tokens().tolist() == [ord('"')]
assert files("gramask").joinpath("py.typed").is_file()
