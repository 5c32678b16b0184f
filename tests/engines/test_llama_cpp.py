"""The example of llama.cpp: built against conda-forge's library, and run with a real model."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

PACKAGE = "llama.cpp=9222=cpu*"
HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parent.parent / "examples/llama_cpp"
WORK = HERE.parent.parent / "build/engines/llama_cpp"
GGUF = WORK / "smollm2.gguf"
ORDER = EXAMPLE / "order.schema.json"
CUT_OFF = 3
# Gramask can't tell where a palindrome turns. llama.cpp tries every way, so the model has easier answers.
AMBIGUOUS = 'root ::= "Yes" | "No" | "~" run\nrun ::= "a" run "a" | "b" run "b" | "a" | "b"'


@pytest.fixture(scope="module", autouse=True)
def _built():
    library = WORK / "library"
    if not (library / "include/llama.h").exists():
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", library, "-c", "conda-forge", PACKAGE], check=True
        )
    if not GGUF.exists():
        subprocess.run([sys.executable, HERE / "llama_cpp/convert.py", GGUF], check=True)
    found = [f"-DLLAMA_INCLUDE={library}/include"]
    found += [f"-D{name.upper()}_LIBRARY={library}/lib/lib{name}.so" for name in ("llama", "ggml")]
    configure = ["cmake", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release", *found]
    subprocess.run([*configure, "-S", HERE / "llama_cpp", "-B", WORK / "example"], check=True)
    subprocess.run(["cmake", "--build", WORK / "example"], check=True)


def run(program, *arguments):
    command = [WORK / "example/bin" / program, GGUF, *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600, check=False)


def generate(*options, prompt="Answer briefly.", status=0):
    done = run("gramask-llama", prompt, "--threads=1", *options)
    assert done.returncode == status, done.stderr
    return done.stdout.removesuffix("\n"), done.stderr


def saved(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def counts(log):
    return [int(number) for number in re.search(r"(\d+) tokens in (\d+) passes", log).groups()]


def test_the_sampler_alone():
    done = run("test_sampler")
    assert done.returncode == 0, done.stdout + done.stderr


def test_drafts_save_passes_and_change_nothing():
    options, prompt = ("--schema", ORDER, "--compact"), (EXAMPLE / "order.txt").read_text()
    text, log = generate(*options, prompt=prompt)
    order = json.loads(text)
    jsonschema.validate(order, json.loads(ORDER.read_text()))
    assert order["city_to_which_the_order_is_delivered"] == "Madrid"
    plain, plain_log = generate(*options, "--draft=0", prompt=prompt)
    tokens, passes = counts(log)
    assert (plain, counts(plain_log)) == (text, [tokens, tokens])
    assert passes < tokens / 2


@pytest.mark.parametrize("seed", range(3))
def test_hot_sampling_is_steered_to_a_valid_end(seed):
    schema = EXAMPLE.parent / "invoice.schema.json"
    text, log = generate(
        "--schema", schema, "--temperature=3", f"--seed={seed}", "--steer", "--max-tokens=48"
    )
    jsonschema.validate(json.loads(text), json.loads(schema.read_text()))
    assert counts(log)[0] <= 48


def test_by_default_an_answer_is_cut_off():
    text, log = generate("--regex", "[a-z ]{200,}[.]", "--max-tokens=5", status=CUT_OFF)
    assert re.fullmatch("[a-z ]+", text)
    assert "length: 5 tokens" in log


def test_a_grammar_is_served_by_gramask(tmp_path):
    text, log = generate("--gbnf", saved(tmp_path / "g", 'root ::= "é" [0-9]{3} (" yes" | " no")'))
    assert re.fullmatch("é[0-9]{3} (yes|no)", text)
    assert "llama.cpp's grammar sampler" not in log


def test_a_refused_grammar_goes_to_llama_cpp(tmp_path):
    text, log = generate("--gbnf", saved(tmp_path / "g", AMBIGUOUS))
    assert text in ("Yes", "No")
    assert re.search("using llama.cpp's grammar sampler: .*recursion", log)


def test_a_refused_schema_is_never_left_unconstrained(tmp_path):
    schema = saved(tmp_path / "s", {"$ref": "elsewhere.json"})
    text, log = generate("--schema", schema, status=1)
    assert not text
    assert "elsewhere.json" in log
    text, log = generate("--schema", schema, "--gbnf", saved(tmp_path / "g", 'root ::= "[" [0-9] "]"'))
    assert re.fullmatch(r"\[[0-9]\]", text)
    assert "using llama.cpp's grammar sampler" in log


def test_the_comparison_counts_the_same_tokens_each_way():
    _, log = generate("--regex", "The answer to that question is (yes|no)", "--compare=1")
    rows = re.findall(r"(\d+) tokens in +\d+ passes, +[\d.]+ tokens/s, [\d.]+ times free", log)
    assert rows == [str(counts(log)[0])] * 3
