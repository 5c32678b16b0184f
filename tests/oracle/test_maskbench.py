"""A sample of MaskBench's real schemas. check.py walks through all of them."""

import collections

import pytest
from check import corpus_case, describe, faults_of
from driver import dumps, loads

EVERY = 40


@pytest.fixture(scope="module")
def paths(shared_archive):
    return sorted((shared_archive("maskbench/data.tar.xz") / "maskbench/data").glob("*.json"))[::EVERY]


@pytest.mark.parametrize("whole_language", [False, True])
def test_walks_end_in_valid_documents(driver, paths, whole_language):
    tally = collections.Counter()
    for path in paths:
        case = corpus_case(path, whole_language, walks=3)
        assert [describe(path.name, case, fault) for fault in faults_of(driver, case, tally)] == []
    assert tally["walks"] > 0.9 * 3 * len(paths)


def test_the_validator_agrees_with_the_labels(driver, paths):
    for path in paths:
        file = loads(path.read_bytes())
        tests = file.get("tests", [])
        answer = driver.ask(file["schema"], [dumps(test["data"]) for test in tests], compile=False)
        assert answer.valid == [test["valid"] for test in tests], path.name


def test_a_strict_rewrite_mends_or_reports_every_breach(driver, paths):
    mended = 0
    for path in paths:
        rewrite = driver.ask(loads(path.read_bytes())["schema"], compile=False, strict=True).strict
        assert rewrite["error"] == "", path.name
        assert rewrite["left"] <= rewrite["reported"], path.name
        again = driver.ask(loads(rewrite["text"]), compile=False, strict=True).strict
        assert loads(again["text"]) == loads(rewrite["text"]), path.name
        mended += rewrite["left"] == 0
    assert mended > 0.95 * len(paths)
