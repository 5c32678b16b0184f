"""Users' text stays text on a terminal, and documents stay exact in a pipe."""

import json
import os
import pty
import subprocess
import tty

import pytest

HOSTILE = "a\x1b[2J\x07\x7f\x9b\u202e\u2066\u2028\U000e0041z"
SCHEMA = {"type": "object", "properties": {HOSTILE: {"const": HOSTILE}}, "required": [HOSTILE]}


def on_a_terminal(*command):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    shown = b""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen:
            try:
                while chunk := screen.read(4096):
                    shown += chunk
            except OSError:  # how Linux ends a terminal's output
                pass
    return shown.decode()


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        (SCHEMA, "generate"),
        (SCHEMA, "generate --jsonl"),
        (SCHEMA, "explain"),
        ({**SCHEMA, "required": []}, "lint --strict"),
        (SCHEMA, "lint --strict --fix"),
        (SCHEMA, "validate TEXT"),
        ({"const": HOSTILE[-5:]}, "check TEXT"),
        ({HOSTILE: 1}, "compile"),
        ({"$ref": HOSTILE}, "compile"),
        ({"guided_choice": [HOSTILE]}, "generate"),
    ],
)
def test_nothing_raw_reaches_a_terminal(program, write, schema, arguments):
    text = write(json.dumps(HOSTILE[-5:] + "!", ensure_ascii=False), HOSTILE)
    command, *rest = (text if word == "TEXT" else word for word in arguments.split())
    shown = on_a_terminal(program, command, write(schema), *rest)
    assert "\\u202e" in shown
    assert not set(shown) & (set(HOSTILE) - set("a[2Jz"))


def test_a_pipe_gets_the_exact_document(run, write):
    assert run("generate", write({"guided_choice": [HOSTILE]})).stdout == HOSTILE + "\n"


def test_ordinary_text_is_shown_as_it_is(program, write):
    text = "Zoë\n\tمی\u200cروم 🦊"
    assert on_a_terminal(program, "generate", write({"guided_choice": [text]})).startswith(text + "\n")
