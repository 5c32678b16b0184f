"""A short run of check.py's random schemas."""

import collections
import random

import pytest
from check import describe, faults_of, random_case, shrink
from driver import dumps
from schemas import Generator

SEEDS_PER_TEST = 100


@pytest.mark.parametrize("first", range(0, 4 * SEEDS_PER_TEST, SEEDS_PER_TEST))
def test_the_masks_allow_exactly_the_valid_values(driver, first):
    tally = collections.Counter()
    for seed in range(first, first + SEEDS_PER_TEST):
        case = random_case(seed)
        for fault in faults_of(driver, case, tally):
            pytest.fail(describe(f"seed {seed}", *shrink(driver, case, fault)))
    # A compiler that refused or narrowed everything would have no faults either.
    assert tally["exact"] > 0.6 * SEEDS_PER_TEST
    assert tally["walks"] > 5 * SEEDS_PER_TEST


def test_unique_items_of_any_schema_differ(driver):
    tally = collections.Counter()
    for seed in range(SEEDS_PER_TEST):
        rng = random.Random(seed)
        items = Generator(rng).part(2)
        if "$ref" in dumps(items):
            continue
        schema = {"type": "array", "uniqueItems": True, "items": items, "minItems": rng.choice([0, 0, 1, 3])}
        case = random_case(seed)
        pairs = [[first, second] for first in case.values[:5] for second in case.values[:5]]
        case = case._replace(schema=schema, values=pairs)
        for fault in faults_of(driver, case, tally):
            pytest.fail(describe(f"seed {seed}", *shrink(driver, case, fault)))
    assert tally["walks"] > 5 * SEEDS_PER_TEST


@pytest.mark.parametrize("choice", ["required", "auto"])
def test_walks_through_tools_end_in_valid_calls(driver, choice):
    """With `auto`, calls overlap with the values of a format. Refusals overlap with both."""
    walks = 0
    for seed in range(SEEDS_PER_TEST):
        rng = random.Random(seed)
        tools = [{"name": name, "parameters": Generator(rng).root()} for name in ("a", "ab")]
        request = {"tools": tools, "tool_choice": choice, "guided_json": Generator(rng).root()}
        answer = driver.ask(request, walks=9, seed=seed, any_order=seed % 2 == 1, allow_refusal=seed % 3 == 1)
        assert [walk for walk in answer.walks if walk["fault"] or walk["valid"] is not True] == [], dumps(
            request
        )
        walks += len(answer.walks)
    assert walks > 3 * SEEDS_PER_TEST
