"""Matchers, against a batch that is given the same requests and tokens."""

import random

import numpy as np
import pytest

import gramask


def test_a_matcher_and_a_slot_agree(invoice_schema):
    grammar = gramask.compile(invoice_schema)
    terms = {"max_tokens": 70, "marker_text": "</t>", "max_reasoning_tokens": 3, "stop_tokens": [0, 1]}
    batch = gramask.Batch(grammar.vocabulary, 1)
    draws = random.Random(1)
    for _ in range(10):
        matcher = gramask.Matcher(grammar, **terms)
        batch.join(0, grammar, **terms)
        while not matcher.is_terminated:
            assert np.array_equal(matcher.bitmask(), batch.bitmask()[0])
            token = draws.choice(matcher.allowed_tokens())
            assert matcher.accept_tokens([token]) == 1
            batch.advance([token])
            if draws.random() < 0.2:
                matcher.rollback()
                batch.rollback([1])
            assert matcher.status == batch.statuses()[0]


def test_rows_of_the_callers_bitmask():
    grammar = gramask.compile_regex("xyz|xq")
    first, second = gramask.Matcher(grammar), gramask.Matcher(grammar)
    assert second.accept_tokens(list(b"xyy")) == 2
    assert first.check_tokens(list(b"xqq")) == 2
    words = len(first.bitmask())
    bitmask = np.zeros((5, words + 3), np.int32)[:, :words]
    gramask.fill_bitmasks([], bitmask, [], drafts=[])
    gramask.fill_bitmasks([first], bitmask, [2], drafts=[[]])
    gramask.fill_bitmasks([first, None], bitmask, [2, 0], drafts=[list(b"xy"), []])
    second.fill_bitmask(bitmask, 1)
    assert (bitmask[0] == -1).all()
    assert np.array_equal(bitmask[2], first.bitmask())
    assert np.array_equal(bitmask[4], second.bitmask())
    assert np.array_equal(bitmask[1], second.bitmask())
    with pytest.raises(gramask.GramaskError, match="needs row 5"):
        first.fill_bitmask(bitmask, 5)
    with pytest.raises(TypeError, match="int32"):
        first.fill_bitmask(bitmask.astype(np.int64))
    with pytest.raises(gramask.GramaskError, match="remembers 2"):
        second.rollback(3)


def test_forced_text_has_whole_characters():
    matcher = gramask.Matcher(gramask.compile_choices(["café!", "cafè"]))
    assert (matcher.forced_text(), matcher.forced_bytes()) == ("caf", b"caf\xc3")
    matcher.accept_text(b"caf\xc3")
    assert matcher.forced_text() == ""
    matcher.accept_text(b"\xa9")
    assert matcher.forced_tokens() == [ord("!")]
