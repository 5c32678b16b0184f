#!/usr/bin/env python3
"""Checks that each folder includes only what lies beneath it, and that no two types share a name."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SEARCHED = ["include", "compiler", "kernels", "host"]

# A folder may include itself and those before it. A subfolder that is not listed counts as its parent.
LAYERS = [
    "include",
    "kernels/core",
    "kernels/sequence",
    "kernels/cuda",
    "compiler/base",
    "compiler/json",
    "compiler/automata",
    "compiler/automata/regex",
    "compiler/automata/number",
    "compiler/vocab",
    "compiler/schema",
    "compiler/ir",
    "compiler/table",
    "compiler/validate",
    "compiler/front",
    "host/vector",
    "host/matcher",
    "host/batch",
    "host/cache",
    "host",
]
PUBLIC_API_ONLY = ["host/cli", "host/python"]

INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
TYPE = re.compile(
    r"\b(?:struct|union|enum)\s+(?:__attribute__\S+\s+)?(gm_\w+)\s*\{"  # a definition with a tag
    r"|^typedef (?!struct \w+ \w+;|enum )[^{;]*?\b(gm_\w+)(?:\([^;{]*\))?;",  # or any other typedef
    re.MULTILINE,
)


def folder_of(path: Path) -> str:
    listed = [folder for folder in LAYERS + PUBLIC_API_ONLY if path.is_relative_to(folder)]
    return max(listed, key=len, default=str(path.parent))


def may_include(user: str, used: str) -> bool:
    if user in PUBLIC_API_ONLY or used in PUBLIC_API_ONLY:
        return used in (user, "include")
    return user in LAYERS and used in LAYERS[: LAYERS.index(user) + 1]


def upward_includes(path: Path, text: str) -> Iterator[str]:
    for name in INCLUDE.findall(text):
        places = [(ROOT / folder / name).resolve() for folder in [str(path.parent), *SEARCHED]]
        header = next((place.relative_to(ROOT) for place in places if place.is_file()), None)
        if header and not may_include(folder_of(path), folder_of(header)):
            yield f"{path}: {folder_of(path)} may not include {header}"


def main() -> int:
    faults: list[str] = []
    homes: dict[str, set[str]] = defaultdict(set)
    for file in sorted(file for folder in SEARCHED for file in (ROOT / folder).rglob("*")):
        if file.suffix not in (".c", ".h", ".cu", ".cuh"):
            continue
        path, text = file.relative_to(ROOT), COMMENT.sub("", file.read_text(encoding="utf-8"))
        faults += upward_includes(path, text)
        for tag, alias in TYPE.findall(text):
            homes[tag or alias].add(str(path))
    faults += [
        f"{name} names a type in {' and '.join(sorted(at))}" for name, at in homes.items() if len(at) > 1
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
