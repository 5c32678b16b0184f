"""Batches over NumPy arrays and torch tensors. The matcher says what each mask should be."""

import numpy as np
import pytest

import gramask
from gramask import Draft, SlotStatus, Spans

VOCABULARY = gramask.Vocabulary.builtin()
WIDTH = len(VOCABULARY)
STOP = VOCABULARY.stop_tokens[0]
DIGITS = gramask.compile_regex("[0-9]{2}")
WORDS = gramask.compile_choices(["yes", "no"])


def allowed(grammar, text=""):
    matcher = gramask.Matcher(grammar)
    matcher.accept_text(text)
    return matcher.allowed_tokens().tolist()


def finite(row):
    return np.flatnonzero(np.isfinite(row)).tolist()


def joined(*grammars, **request):
    batch = gramask.Batch(VOCABULARY, len(grammars))
    for slot, grammar in enumerate(grammars):
        batch.join(slot, grammar, **request)
    return batch


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_view_is_masked_in_place_and_nothing_else_is_touched(dtype):
    whole = np.random.default_rng(0).normal(size=(4, 2, WIDTH + 9)).astype(dtype)
    expected = whole.copy()
    for row, grammar in ((0, WORDS), (2, DIGITS)):
        expected[row, 1, 1 + np.setdiff1d(np.arange(WIDTH + 5), allowed(grammar))] = -np.inf
    joined(DIGITS, WORDS, None).mask(whole[:, 1, 1 : WIDTH + 6], slots=[1, -1, 0, 2])
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize(
    ("logits", "options", "complaint"),
    [
        (np.zeros((2, WIDTH)), {}, "not float64"),
        (np.zeros((2, WIDTH), ">f4"), {}, "not >f4"),
        ([[0.0] * WIDTH], {}, "not list"),
        (np.zeros((WIDTH, 2), np.float32).T, {}, "contiguous"),
        (np.zeros((2, WIDTH), np.float32)[::-1], {}, "in order"),
        (np.broadcast_to(np.zeros(WIDTH, np.float32), (2, WIDTH)), {}, "read-only"),
        (np.zeros((3, WIDTH), np.float32), {}, "don't fit in 2 slots"),
        (np.zeros((2, WIDTH), np.float32), {"slots": [0]}, "slots of shape"),
        (np.zeros((2, WIDTH), np.float32), {"after": [1.5, 2]}, "integers"),
        (np.zeros((2, WIDTH), np.float32), {"draft": Draft([[-1, 1], [-1, 2]])}, "4 nodes"),
    ],
)
def test_an_array_that_cannot_be_used_in_place_is_refused(logits, options, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        joined(DIGITS, WORDS).mask(logits, **options)


def test_a_bad_token_fails_its_slot_alone():
    batch = joined(DIGITS, DIGITS, DIGITS)
    batch.advance([ord("x"), ord("1"), 2**32 + ord("1")])
    assert batch.statuses().tolist() == [SlotStatus.FAILED, SlotStatus.RUNNING, SlotStatus.FAILED]


def test_fork_rollback_and_release():
    batch = joined(DIGITS, WORDS)
    batch.fork([1, 0])
    batch.advance(list(b"n7"))
    batch.rollback([0, 1])
    logits = np.zeros((2, WIDTH), np.float32)
    batch.mask(logits)
    assert [finite(row) for row in logits] == [allowed(WORDS, "n"), allowed(DIGITS)]
    np.testing.assert_array_equal(batch.bitmask([1])[0], gramask.Matcher(DIGITS).bitmask())
    batch.release(WORDS)
    batch.leave(1)
    assert batch.statuses().tolist() == [SlotStatus.FAILED, SlotStatus.EMPTY]


def test_drafts():
    batch, draft = joined(WORDS), Draft([[-1, *b"yex"]])
    logits = np.zeros((1, 4, WIDTH), np.float32)
    batch.mask(logits, draft=draft)
    assert [finite(row) for row in logits[0, :3]] == [allowed(WORDS, text) for text in ("", "y", "ye")]
    assert batch.check_draft(Draft([[-1, *b"xno"]], [[1, -1, 3, -1]], [[-1, 2, -1, -1]])).tolist() == [3]
    batch.commit_draft(draft, batch.check_draft(draft))
    assert batch.forced_tokens(2).tolist() == [[-1, ord("s"), -1]]


def test_shards_join_up():
    batch, logits = joined(WORDS), np.zeros(WIDTH, np.float32)
    batch.mask(logits[:50], shard_start=0)
    batch.mask(logits[50:], shard_start=50)
    assert finite(logits) == allowed(WORDS)


def test_sampling_closes_within_the_budget(invoice):
    batch = gramask.Batch(VOCABULARY, 8)
    grammar = gramask.compile(invoice)
    for slot in range(8):
        batch.join(slot, grammar, max_tokens=80, temperature=1.0, seed=slot)
    steps = np.stack([batch.sample(np.zeros((8, WIDTH), np.float32)) for _ in range(80)])
    texts = {b"".join(map(VOCABULARY.token_bytes, tokens)) for tokens in steps.T}
    assert len(texts) == 8
    assert all(gramask.validate(invoice, text) for text in texts)
    assert (batch.statuses() == SlotStatus.FINISHED).all()


def test_reasoning_is_free_until_the_marker():
    batch, logits = (
        joined(WORDS, marker_tokens=list(b"<>"), stop_tokens=[STOP]),
        np.zeros((2, WIDTH), np.float32),
    )
    batch.mask(logits[0], after=list(b"<"))
    batch.mask(logits[1], after=list(b">"))
    assert ord("x") in finite(logits[0])
    assert finite(logits[1]) == allowed(WORDS)


def test_only_json_may_have_whitespace_after_the_marker():
    schema, verbatim = (
        gramask.compile({"const": 7}),
        [gramask.compile_choices(["7"]), gramask.compile_gbnf('root ::= "7"')],
    )
    for grammar in [schema, gramask.Grammar.from_bytes(schema.to_bytes()), *verbatim]:
        matcher = gramask.Matcher(grammar, marker_tokens=list(b">"))
        assert matcher.accept_tokens(list(b">\n7")) == (1 if grammar in verbatim else 3)


def test_prepared_masks_follow_the_slots_and_the_tokens():
    batch, logits = joined(DIGITS, WORDS), np.zeros((3, WIDTH), np.float32)
    with pytest.raises(ValueError, match=r"call prepare\(\) first"):
        batch.apply_prepared(logits)
    batch.prepare([1, -1, 0], after=[ord("y"), -1, ord("4")])
    with pytest.raises(ValueError, match="3 rows are prepared, and the logits have 2"):
        batch.apply_prepared(logits[:2])
    batch.apply_prepared(logits[:, :50], shard_start=0)
    batch.apply_prepared(logits[:, 50:], shard_start=50)
    assert [finite(row) for row in logits] == [allowed(WORDS, "y"), [*range(WIDTH)], allowed(DIGITS, "4")]


def test_the_first_slots_can_use_masks_prepared_for_all():
    batch, logits = joined(DIGITS, WORDS), np.zeros(WIDTH, np.float32)
    batch.prepare()
    batch.apply_prepared(logits)
    assert finite(logits) == allowed(DIGITS)


def test_too_many_rows_are_refused_before_any_sequence_moves():
    batch = gramask.Batch(VOCABULARY, 1, max_prepared_rows=2)
    batch.join(0, DIGITS)
    with pytest.raises(ValueError, match="3 rows, and max_prepared_rows is 2"):
        batch.prepare(after=[list(b"12")], draft=Draft([[-1, -1, -1]]))
    assert batch.statuses().tolist() == [SlotStatus.RUNNING]


@pytest.mark.parametrize("tokens", [[[*b"ye"], [*b"4", -1]], Spans([*b"ye4"], [0, 2, 3])])
def test_a_span_of_tokens_serves_wherever_one_token_does(tokens):
    logits = np.zeros((3, 2, WIDTH), np.float32)
    first, second, third = (joined(WORDS, DIGITS) for _ in logits)
    first.advance(tokens)
    first.mask(logits[0])
    second.mask(logits[1], after=tokens)
    third.prepare(after=tokens)
    third.apply_prepared(logits[2])
    for rows in logits:
        assert [finite(row) for row in rows] == [allowed(WORDS, "ye"), allowed(DIGITS, "4")]


@pytest.mark.parametrize("log_probabilities", [False, True])
def test_ragged_drafts(log_probabilities):
    batch, draft = joined(DIGITS, WORDS, WORDS), Draft([-1, -1, *b"ye"], row_starts=[0, 1, 1, 4])
    logits = np.zeros((4, WIDTH), np.float32)
    logits[range(4), list(b"7yes")] = 1
    batch.mask(logits, draft=draft)
    expected = [allowed(DIGITS), *(allowed(WORDS, text) for text in ("", "y", "ye"))]
    assert [finite(row) for row in logits] == expected
    assert batch.check_draft(draft)[2] == 2
    picks = batch.sample(logits, draft=draft, log_probabilities=log_probabilities)
    assert (picks.tokens if log_probabilities else picks).tolist() == list(b"7yes")
    assert batch.statuses().tolist() == [SlotStatus.RUNNING, SlotStatus.RUNNING, SlotStatus.MUST_STOP]


def filtered(logits, temperature, top_k=None, top_p=1, min_p=0):
    weights = np.exp(logits.astype(np.float64) / temperature)
    order = np.argsort(-weights)[:top_k]
    shares = weights[order] / weights[order].sum()
    kept = order[(shares.cumsum() - shares < top_p) & (shares >= min_p * shares[0])]
    weights[np.setdiff1d(np.arange(len(weights)), kept)] = 0
    return weights / weights.sum()


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"top_k": 3},
        {"top_p": 0.7},
        {"top_p": 1e-60},
        {"min_p": 0.2},
        {"top_k": 9, "top_p": 0.9, "min_p": 0.1},
    ],
)
def test_picks_have_the_distribution_that_numpy_gives(filters):
    count, grammar = 4000, gramask.compile_regex("[a-p]")
    row = np.random.default_rng(1).normal(size=WIDTH).astype(np.float32)
    expected = filtered(np.where(np.isin(range(WIDTH), allowed(grammar)), row, -np.inf), 0.8, **filters)
    batch = gramask.Batch(VOCABULARY, count)
    for slot in range(count):
        batch.join(slot, grammar, temperature=0.8, seed=slot, **filters)
    batch.prepare()
    tokens, logarithms = batch.sample_prepared(np.tile(row, (count, 1)), log_probabilities=True)
    deviations = np.abs(np.bincount(tokens, minlength=WIDTH) - count * expected)
    assert (deviations <= 4.5 * np.sqrt(count * expected * (1 - expected))).all()
    np.testing.assert_allclose(logarithms, np.log(expected[tokens]), atol=1e-3)


@pytest.mark.parametrize(
    "off",
    [{"top_k": -1, "top_p": 1.0, "min_p": 0.0}, {"top_k": 0, "top_p": 0}, {"top_k": 2**40, "min_p": -1}],
)
def test_the_values_that_engines_pass_for_no_filter(off):
    batch = joined(DIGITS, temperature=1.0, **off)
    picks = batch.sample(np.zeros((1, WIDTH), np.float32), log_probabilities=True)
    assert picks.log_probabilities[0] == pytest.approx(-np.log(len(allowed(DIGITS))), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "value"), [("top_k", -2), ("top_p", 1.5), ("min_p", -0.5), ("top_p", np.nan)]
)
def test_a_filter_out_of_range_is_refused(name, value):
    with pytest.raises((ValueError, gramask.GramaskError), match=name):
        joined(DIGITS, **{name: value})


def test_a_closed_batch_refuses_calls():
    with joined(DIGITS) as batch:
        batch.prepare()
    batch.close()
    for call in (batch.statuses, batch.prepare, lambda: batch.join(0, WORDS)):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_a_marker_as_text_and_a_budget_that_narrows():
    grammar = gramask.compile_regex("[0-9]+")
    batch = gramask.Batch(grammar.vocabulary, slot_count=2)
    for slot, budget in enumerate([0, 20]):
        batch.join(slot, grammar, marker_text="</think>", max_tokens=budget, min_answer_tokens=2)
    for count, byte in enumerate(b"hmm</think>12345678"):
        assert batch.narrowed().tolist() == [0, 0], count
        batch.advance([byte, byte])
    assert batch.statuses().tolist() == [gramask.SlotStatus.MAY_STOP, gramask.SlotStatus.MUST_STOP]
    assert batch.narrowed().tolist() == [0, 1]
    with pytest.raises(gramask.GramaskError, match="not both"):
        batch.join(0, grammar, marker_text="</think>", marker_tokens=[1])


def test_a_vocabulary_with_many_stops_joins_with_its_first_eight():
    tokens = [b"a", *(f"<{number}>".encode() for number in range(11))]
    vocabulary = gramask.Vocabulary.from_tokens(tokens, stop_tokens=range(11, 0, -1))
    batch = gramask.Batch(vocabulary, 1)
    batch.join(0, gramask.compile_regex("a?", vocabulary))
    logits = np.zeros((1, len(tokens)), np.float32)
    batch.mask(logits)
    assert finite(logits[0]) == [0, *range(4, 12)]
