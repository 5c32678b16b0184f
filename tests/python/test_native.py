"""The ctypes declarations against the C headers, by asking a C compiler."""

import ctypes
import re
import subprocess

import pytest

import gramask
from gramask import _native

HEADERS = ("gramask.h", "batch.h", "cache.h", "matcher.h", "validate.h")
STRUCTS = [kind for kind in vars(_native).values() if isinstance(kind, type) and hasattr(kind, "_fields_")]


def c_name(name):
    return "gm" + re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def test_layouts_and_constants(root, tmp_path):
    claims = ["GM_OK == 0"]
    for struct in STRUCTS:
        name = c_name(struct.__name__)
        claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, kind in struct._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}")
    for prefix, enumeration in (
        ("ERROR", gramask.Status),
        ("SLOT", gramask.SlotStatus),
        ("OUTCOME", gramask.Outcome),
    ):
        claims += [f"GM_{prefix}_{each.name} == {each.value}" for each in enumeration if each.name != "OK"]
    source = tmp_path / "layout.c"
    source.write_text(
        "".join(f"#include <gramask/{header}>\n" for header in HEADERS)
        + "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    )
    done = subprocess.run(
        ["cc", "-fsyntax-only", "-I", root / "include", source], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def declarations(root):
    return "".join((root / "include/gramask" / header).read_text() for header in HEADERS)


def test_every_status_is_known(declarations):
    assert set(re.findall(r"GM_ERROR_(\w+) =", declarations)) | {"OK"} == set(gramask.Status.__members__)


def test_prototypes_have_their_pointers_in_the_right_places(declarations):
    for name, (_, *parameters) in _native.PROTOTYPES.items():
        declared = re.search(rf"GM_API[^;(]*\b{name}\(([^)]*)\)", declarations)[1]
        pointers = ["*" in parameter for parameter in declared.split(",") if parameter != "void"]
        assert [kind in (ctypes.c_void_p, ctypes.c_char_p) for kind in parameters] == pointers, name
