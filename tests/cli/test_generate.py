"""gramask generate. Python's jsonschema judges the documents."""

import json
import re

import jsonschema

TREE = {
    "type": "object",
    "properties": {
        "label": {"type": "string", "pattern": "needle"},
        "weight": {"type": ["number", "null"]},
        "children": {"type": "array", "items": {"$ref": "#"}},
    },
}


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_documents_are_valid_varied_and_seeded(run, invoice, invoice_schema):
    done = run("generate", invoice, "--count", 300, "--seed", 7)
    documents = records(done)
    for document in documents:
        jsonschema.validate(document, invoice_schema)
    assert len(set(done.stdout.splitlines())) == 300
    assert len({len(document["items"]) for document in documents}) > 2
    assert re.search(r"device (cpu|cuda): 300 of 300", done.stderr)
    assert records(run("generate", invoice, "--count", 5, "--seed", 7, "--device", "cpu")) == documents[:5]
    assert records(run("generate", invoice, "--count", 5, "--seed", 8)) != documents[:5]


def test_optional_keys_and_recursion_are_exercised(run, write):
    documents = records(run("generate", write(TREE), "--count", 64))
    for document in documents:
        jsonschema.validate(document, TREE)
    assert {key for document in documents for key in document} >= TREE["properties"].keys()


def test_tokens_spell_the_text_and_end_without_a_stop_token(run, byte_tokenizer):
    found = records(
        run("generate", "--regex", "[é\\n\\u2028]*", "--tokenizer", byte_tokenizer, "--count", 40, "--jsonl")
    )
    assert all(bytes(record["tokens"]).decode() == record["text"] for record in found)
    assert all(re.fullmatch("[é\n\u2028]*", record["text"]) for record in found)
    assert len({record["text"] for record in found}) > 1


def test_a_budget_is_met_or_refused_with_its_bound(run, invoice, invoice_schema, byte_tokenizer):
    least = len('{"customer":"a","items":[{"name":"a","quantity":1}],"total":0}') + 1
    options = ["--tokenizer", byte_tokenizer, "--stop-token", 256, "--count", 20, "--jsonl", "--max-tokens"]
    for record in records(run("generate", invoice, *options, least)):
        jsonschema.validate(json.loads(record["text"]), invoice_schema)
        assert len(record["tokens"]) == least - 1
    assert str(least) in run("generate", invoice, *options, least - 1, code=2).stderr


def test_a_budget_that_narrows_the_masks_is_reported(run):
    assert (
        "narrowed the masks of 3 of 3"
        in run("generate", "--regex", "x+y", "--count", 3, "--max-tokens", 3).stderr
    )
    assert "narrowed" not in run("generate", "--regex", "x{1,5}y", "--count", 3).stderr


def test_the_default_budget_finds_an_ending_that_chance_would_not(run, write_tiktoken):
    tokenizer = write_tiktoken([bytes([byte]) for byte in b"abcdefghijklmnopqrstuvwxyz"])
    done = run("generate", "--regex", "[a-z]*thisneverhappens", "--tokenizer", tokenizer, "--count", 2)
    assert [text[-16:] for text in done.stdout.split()] == ["thisneverhappens"] * 2


def test_numbers_fit_a_double(run, write):
    numbers = records(run("generate", write({"type": "number", "exclusiveMinimum": 0}), "--count", 200))
    assert all(0 < number < 1e308 for number in numbers)


def test_the_trace_strikes_out_what_no_constraint_takes(run, invoice):
    traced = run("generate", invoice, "--trace", "--jsonl", "--seed", 1)
    assert traced.stdout == run("generate", invoice, "--jsonl", "--seed", 1).stdout
    chosen = [int(token) for token in re.findall(r"; chose (\d+) ", traced.stderr)]
    assert chosen[:-1] == records(traced)[0]["tokens"]
    allowed, size, struck_out = re.match(
        r"document 1 step 1: (\d+) of (\d+) allowed; struck out (\d+) ", traced.stderr
    ).groups()
    assert 0 < int(allowed) < int(size)
    [free] = records(run("generate", invoice, "--no-constraint", "--jsonl", "--seed", 1))
    assert free["tokens"][0] == int(struck_out)
    assert free["matches"] is False


def test_cuda_runs_or_says_why_not(run, invoice):
    on_cpu = run("generate", invoice, "--device", "cpu").stdout
    if "device cuda" in run("generate", invoice).stderr:
        assert run("generate", invoice, "--device", "cuda").stdout == on_cpu
    else:
        assert re.search("CUDA|GPU", run("generate", invoice, "--device", "cuda", code=2).stderr)


def test_a_batch_of_256_with_llama3(run, invoice, invoice_schema, llama3):
    documents = records(run("generate", invoice, "--tokenizer", llama3, "--count", 256))
    assert len(documents) == 256
    for document in documents:
        jsonschema.validate(document, invoice_schema)


def test_free_text_makes_tool_calls(run, write):
    request = write({"messages": [], "tools": [{"name": "now"}]})
    for trigger, options in [("<tool_call>", []), ("[CALL]", ["--tool-trigger", "[CALL]"])]:
        texts = [
            record["text"] for record in records(run("generate", request, "--count", 40, "--jsonl", *options))
        ]
        assert 20 < sum(trigger in text and '"now"' in text for text in texts) < 40


def test_special_tokens_show_as_their_names(run, write):
    added = [{"id": 2 + i, "content": name, "special": True} for i, name in enumerate(["<end>", "<think>"])]
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}
    tokenizer = write({"model": model, "decoder": {"type": "ByteLevel"}, "added_tokens": added}, "words.json")
    source = [write('root ::= "a" <think> "b" <end>', "g.gbnf"), "--tokenizer", tokenizer, "--stop-token", 2]
    assert records(run("generate", *source, "--jsonl")) == [{"text": "a<think>b", "tokens": [0, 3, 1]}]
    explained = run("explain", *source).stdout
    assert explained.startswith("Example: a\n")
    assert "goes on from here" in explained
