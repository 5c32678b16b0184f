"""Batches over NumPy arrays and torch tensors. The matcher says what each mask should be."""

import types

import numpy as np
import pytest

import gramask
from gramask import Draft, SlotStatus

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


def joined(*grammars, device="cpu", **request):
    batch = gramask.Batch(VOCABULARY, len(grammars), device)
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


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_torch_tensors_are_masked_in_place(device, dtype):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    logits = torch.ones(2, 3, WIDTH, dtype=getattr(torch, dtype), device=device)
    batch = joined(DIGITS, WORDS, device=device)
    batch.mask(logits[:, -1], after=torch.tensor([ord("4"), ord("y")], device=device))
    rows = logits.float().cpu().numpy()
    assert [finite(row) for row in rows[:, -1]] == [allowed(DIGITS, "4"), allowed(WORDS, "y")]
    assert (rows[:, :-1] == 1).all()
    with pytest.raises(ValueError, match="gradient"):
        batch.mask(logits[:, -1].requires_grad_())


def test_a_cuda_batch_passes_the_stream_that_is_current_at_each_call(monkeypatch):
    torch = pytest.importorskip("torch")
    streams = iter([11, 22])
    monkeypatch.setattr(
        torch.cuda,
        "current_stream",
        lambda ordinal: types.SimpleNamespace(cuda_stream=ordinal + next(streams)),
    )
    batch, seen = joined(DIGITS), []
    batch._device = gramask._devices.open_device("cuda:1")
    monkeypatch.setattr(
        gramask._native.library, "gm_batch_leave", lambda *arguments: seen.append(arguments[-2]) or 0
    )
    batch.leave(0)
    batch.leave(0)
    assert seen == [12, 23]
    with pytest.raises(ValueError, match="on cpu, and the batch is on cuda:1"):
        batch.mask(np.zeros((1, WIDTH), np.float32))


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
