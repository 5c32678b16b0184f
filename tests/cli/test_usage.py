"""Help, exit codes and bad input, which all commands treat alike."""

import re
import subprocess

import pytest

COMMANDS = ["compile", "check", "generate", "validate", "lint", "explain"]


def test_help_and_version(run):
    assert all(command in run("--help").stdout for command in COMMANDS)
    assert re.fullmatch(r"gramask \d+\.\d+\.\d+\n", run("--version").stdout)
    assert "command comes first" in run("--lenient", "compile", code=2).stderr
    assert run(code=2).stderr.startswith("Usage:")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(run, root, command):
    options = re.findall(r"^  (--[a-z-]+)", run(command, "--help").stdout, re.MULTILINE)
    manual = (root / "docs/cli.md").read_text()
    assert "--tokenizer" in options
    assert [option for option in options if option not in manual] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_bad_files_exit_with_2(run, write, invoice, tmp_path, command):
    assert "needs a SCHEMA" in run(command, code=2).stderr
    assert "missing.json: No such file" in run(command, tmp_path / "missing.json", code=2).stderr
    assert "Is a directory" in run(command, tmp_path, code=2).stderr
    assert "line 2, column 10" in run(command, write('{\n "type": }'), code=2).stderr
    assert "UTF-16" in run(command, write("{}".encode("utf-16")), code=2).stderr
    assert "nowhere" in run(command, invoice, "--tokenizer", tmp_path / "nowhere", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--count", "0"], "--count takes a whole number from 1"),
        (["--count", "3x"], "not '3x'"),
        (["--seed", "-1"], "not '-1'"),
        (["--seed", "18446744073709551616"], "--seed takes"),
        (["--count"], "--count needs a value"),
        (["--device", "tpu"], "auto|cpu|cuda"),
        (["--fix"], "no option --fix"),
        (["--jsonl=1"], "--jsonl takes no value"),
        (["-x"], "no option -x"),
        (["extra"], "unexpected argument 'extra'"),
        (["--regex", "a", "--choice", "b"], "only one of"),
        (["--document", "x"], "URI=FILE"),
        (["--stop-token", "1"], "need --tokenizer"),
        (["--max-states", "3"], "max_states"),
        (["--max-input-bytes", "10"], "max_input_bytes"),
    ],
)
def test_bad_usage_names_its_cause(run, invoice, arguments, complaint):
    done = run("generate", invoice, *arguments, code=2)
    assert complaint in done.stderr
    assert done.stdout == ""


def test_a_failed_write_is_an_error(program, invoice):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [program, "generate", invoice], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 2
    assert b"can't write" in done.stderr


def test_control_characters_in_a_schema_do_not_reach_the_terminal(run, write):
    done = run("compile", write({"properties": {"\x1b[2J": {"type": "nonsense"}}}), code=2)
    assert "\x1b" not in done.stderr
    assert "[2J" in done.stderr
