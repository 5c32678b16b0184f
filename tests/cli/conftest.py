"""Runs the built command: build/bin/gramask, or the one that GRAMASK_CLI names."""

import base64
import json
import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def program(root):
    return os.environ.get("GRAMASK_CLI", root / "build/bin/gramask")


@pytest.fixture(scope="session")
def run(program):
    def run_expecting(*arguments, stdin="", code=0):
        command = [program, *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", timeout=300, check=False
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run_expecting


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="schema.json"):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write_file


@pytest.fixture
def write_tiktoken(write):
    def write_tokens(tokens):
        lines = [f"{base64.b64encode(token).decode()} {rank}\n" for rank, token in enumerate(tokens)]
        return write("".join(lines), "small.tiktoken")

    return write_tokens


@pytest.fixture
def byte_tokenizer(write_tiktoken):
    """Token b is byte b, and there is no stop token."""
    return write_tiktoken([bytes([byte]) for byte in range(256)])
