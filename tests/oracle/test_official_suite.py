"""The official JSON Schema test suite, through the validator and through the masks.

To accept a change in the masks' results, run with GRAMASK_UPDATE_BASELINE=1 and commit suite_baseline.tsv.
"""

import collections
import os
from pathlib import Path

import pytest
from driver import OK, UNSATISFIABLE, dumps, loads
from jsonschema_specifications import REGISTRY

BASELINE = Path(__file__).with_name("suite_baseline.tsv")
COLUMNS = ["right", "in refused schemas", "valid but not spelled"]
DRAFTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}
# Formats are always asserted, content is never, and a custom metaschema can't switch keywords off.
OUT_OF_SCOPE = {"format", "optional/content", "vocabulary"}


@pytest.fixture(scope="module")
def results(driver, shared_archive):
    """A (keyword, description, tests, answer) for each schema."""
    suite = shared_archive("json-schema-test-suite/data.tar.xz")
    remotes = suite / "remotes"
    documents = {uri: dumps(REGISTRY.contents(uri)) for uri in REGISTRY}
    for path in sorted(remotes.rglob("*.json")):
        documents[f"http://localhost:1234/{path.relative_to(remotes)}"] = path.read_text(encoding="utf-8")
    found = []
    for draft, uri in DRAFTS.items():
        for path in sorted((suite / "tests" / draft).rglob("*.json")):
            keyword = str(path.relative_to(suite / "tests" / draft).with_suffix(""))
            for group in [] if keyword in OUT_OF_SCOPE else loads(path.read_bytes()):
                schema = (
                    {"$schema": uri} | group["schema"]
                    if isinstance(group["schema"], dict)
                    else group["schema"]
                )
                texts = [dumps(test["data"]) for test in group["tests"]]
                supplied = documents if "Ref" in dumps(schema) or "$ref" in dumps(schema) else {}
                answer = driver.ask(schema, texts, documents=supplied, walks=3, open_objects=True)
                found.append((keyword, f"{draft}/{keyword}: {group['description']}", group["tests"], answer))
    assert len(found) > 1000
    return found


def test_the_validator_gives_every_answer(results):
    wrong = [
        (name, test["description"], verdict)
        for _, name, tests, answer in results
        for test, verdict in zip(tests, answer.valid, strict=True)
        if verdict is not test["valid"]
    ]
    assert wrong == []


def test_the_masks_allow_no_invalid_instance(results):
    wrong = [
        (name, test["description"])
        for _, name, tests, answer in results
        for test, allowed in zip(tests, answer.allowed, strict=False)
        if allowed and not test["valid"]
    ]
    assert wrong == []


def test_walks_end_in_valid_documents(results):
    walks = [(name, walk) for _, name, _, answer in results for walk in answer.walks]
    assert [(name, walk) for name, walk in walks if walk["fault"] or walk["valid"] is False] == []


def test_the_masks_match_the_baseline(results):
    counts = collections.defaultdict(collections.Counter)
    for keyword, _, tests, answer in results:
        for test, allowed in zip(tests, answer.allowed or [False] * len(tests), strict=True):
            refused = answer.status not in (OK, UNSATISFIABLE)
            counts[keyword][COLUMNS[1 if refused else 2 if test["valid"] and not allowed else 0]] += 1
    counts["total"] = sum(counts.values(), collections.Counter())
    rows = [
        ["keyword", *COLUMNS],
        *([key, *(count[name] for name in COLUMNS)] for key, count in counts.items()),
    ]
    lines = ["\t".join(map(str, row)) for row in [rows[0], *sorted(rows[1:-1]), rows[-1]]]
    if os.environ.get("GRAMASK_UPDATE_BASELINE"):
        BASELINE.write_text("\n".join(lines) + "\n")
    assert lines == BASELINE.read_text().splitlines()
