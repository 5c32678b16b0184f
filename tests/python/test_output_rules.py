"""What tests/data/cases/output_rules.jsonl can't hold: warnings, errors, growth and long texts."""

import json

import pytest

import gramask


def accepts(grammar, text):
    matcher = gramask.Matcher(grammar)
    return matcher.accept_text(text) == len(text) and matcher.is_complete


def listing(optional, required=0):
    names = [f"required{i}" for i in range(required)]
    properties = dict.fromkeys([*(f"optional{i}" for i in range(optional)), *names], True)
    return {"type": "object", "properties": properties, "required": names}


def test_the_two_orders_exclude_each_other():
    with pytest.raises(gramask.GramaskError, match="any_order and schema_order"):
        gramask.compile({}, any_order=True, schema_order=True)


def test_only_the_65th_optional_key_gets_a_warning():
    assert gramask.compile(listing(64, required=70)).warnings == []
    [warning] = gramask.compile(listing(65)).warnings
    assert "first 64 optional keys" in warning.message


def test_positions_share_the_states_of_optional_keys():
    schema = listing(40, required=40)
    assert gramask.compile(schema).state_count < 1.2 * gramask.compile(schema, schema_order=True).state_count


def nest(levels, last_key):
    """Each level has 63 keys, then the next level, then one key more."""
    keys = json.dumps(dict.fromkeys(map(str, range(63)), 0))[:-1]
    return f'{keys}, "in": {nest(levels - 1, "new") if levels > 1 else 0}, "{last_key}": 0}}'


def test_four_full_windows_fit_the_pool_and_more_close_no_map():
    grammar = gramask.compile({"type": "object"})
    assert not accepts(grammar, nest(4, "0"))
    assert accepts(grammar, nest(4, "new"))
    assert accepts(grammar, nest(9, "new"))
