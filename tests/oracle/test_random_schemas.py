"""A short run of check.py's random schemas."""

import collections

import pytest
from check import describe, faults_of, random_case, shrink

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
