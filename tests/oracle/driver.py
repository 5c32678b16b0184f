"""Talks to driver.c, and reads and writes JSON without rounding its numbers."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

Json = Any
OK, SYNTAX, SCHEMA, UNSUPPORTED, UNSATISFIABLE, LIMIT = 0, 4, 5, 6, 7, 8
FREE, COMPACT, SPACED = 0, 1, 2
# A job's settings. Zero gives the library's default; every third walk is under a tight token budget.
DEFAULTS = {
    "compile": True,
    "strict": False,
    "any_order": False,
    "schema_order": False,
    "open_objects": False,
    "allow_refusal": False,
    "max_depth": 0,
    "whitespace": FREE,
    "documents": {},
    "walks": 0,
    "seed": 0,
}


def loads(text: str | bytes) -> Json:
    return json.loads(text, parse_float=Decimal)


def dumps(value: Json, gap: str = " ") -> str:
    if isinstance(value, dict):
        return (
            "{" + f",{gap}".join(f"{dumps(key)}:{gap}{dumps(item, gap)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return "[" + f",{gap}".join(dumps(item, gap) for item in value) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


@dataclass
class Answer:
    valid: list[bool | str]  # for each text, gm_validate's verdict, or its error message
    status: int = OK  # of the compile
    message: str = ""
    narrowed: bool = False  # the compile warned that some valid values are not allowed
    allowed: list[bool] = field(default_factory=list)  # for each text, whether the masks allow it
    walks: list[Json] = field(default_factory=list)  # each with its "text", "fault" and "valid"
    strict: Json = None  # the rewrite's "text" or "error", and its findings: "reported" and "left"


class CrashError(Exception):
    pass


class Driver:
    def __init__(self, program: str | Path) -> None:
        self.program = program
        self.process: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        process, self.process = self.process, None
        if process:
            process.communicate()
            if process.returncode != 0:
                raise CrashError(f"the driver ended with status {process.returncode}")

    def ask(self, schema: Json, texts: Iterable[str] = (), **settings: Json) -> Answer:
        job = DEFAULTS | settings | {"schema": dumps(schema), "texts": list(texts)}
        if not self.process:
            self.process = subprocess.Popen([self.program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(json.dumps(job).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        if not line:
            self.close()
        return Answer(**json.loads(line.decode(errors="replace")))
