"""Batches over torch tensors, on the CPU and on a GPU. The GPU kit runs this file."""

import contextlib
import gc

import pytest

import gramask

torch = pytest.importorskip("torch")
VOCABULARY = gramask.Vocabulary.builtin()
WIDTH = len(VOCABULARY)
GRAMMAR = gramask.compile_regex("[a-z]{3,9}(, [0-9]{1,4}){5}")
COUNT, STEPS = 5, 30
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def joined(device):
    batch = gramask.Batch(VOCABULARY, COUNT, device)
    for slot in range(COUNT):
        batch.join(slot, GRAMMAR, temperature=1.0, seed=slot, top_k=7 * slot, top_p=0.95)
    return batch


@pytest.fixture(scope="module")
def steps():
    return torch.randn(STEPS, COUNT, WIDTH, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module")
def expected(steps):
    batch = joined("cpu")
    return [batch.sample(logits, log_probabilities=True) for logits in steps]


def as_lists(picks):
    return [(each.tokens.tolist(), each.log_probabilities.tolist()) for each in picks]


@contextlib.contextmanager
def never_waiting(device):
    """Torch raises at its own waits, and the stream must still be busy at the end."""
    if device == "cpu":
        yield
        return
    gc.collect()  # freeing an earlier batch would wait
    torch.cuda._sleep(2_000_000_000)  # cycles
    slept = torch.cuda.current_stream().record_event()
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not slept.query()


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_tensors_are_masked_in_place(device, dtype):
    logits = torch.ones(COUNT, 3, WIDTH, dtype=dtype, device=device)
    batch, matcher = joined(device), gramask.Matcher(GRAMMAR)
    batch.mask(logits[:, 1], after=torch.full((COUNT,), ord("a"), device=device))
    batch.prepare()
    batch.apply_prepared(logits[:, 2])
    matcher.accept_text("a")
    for row in logits[:, 1:].reshape(-1, WIDTH):
        assert row.isfinite().nonzero().flatten().tolist() == matcher.allowed_tokens().tolist()
    assert (logits[:, 0] == 1).all()
    with pytest.raises(ValueError, match="gradient"):
        batch.mask(logits[:, -1].requires_grad_())


@on_each_device
def test_a_loop_never_waits_and_picks_what_the_cpu_does(device, steps, expected):
    def decode(batch):
        picks = []
        for logits in steps:
            batch.prepare(list(range(COUNT)), after=picks[-1].tokens if picks else None)
            torch.full((COUNT,), -7, dtype=torch.int32, device=device)  # takes memory that was freed too soon
            picks.append(batch.sample_prepared(logits * 1, log_probabilities=True))
        return picks

    steps, batch = steps.to(device), joined(device)
    assert as_lists(decode(joined(device))) == as_lists(expected)  # loads torch's kernels, which may wait
    with never_waiting(device):
        picks = decode(batch)
    assert as_lists(picks) == as_lists(expected)


@on_each_device
def test_a_ragged_draft_on_the_device(device):
    def tensor(values):
        return torch.tensor(values, device=device)

    batch, logits = joined(device), torch.zeros(4, WIDTH, device=device)
    logits[range(4), list(b"abcd")] = 99
    draft = gramask.Draft(tensor([-1, -1, *b"bc"]), row_starts=tensor([0, 1, 4]), max_nodes=3)
    batch.prepare(draft=draft)
    tokens = batch.sample_prepared(logits)
    assert tokens.tolist() == list(b"abcd")
    batch.prepare(after=gramask.Spans(tokens, draft.row_starts))
    batch.apply_prepared(logits[:2])
    assert logits[:2, ord(",")].isfinite().tolist() == [False, True]


@needs_gpu
def test_a_graph_holds_the_whole_step_and_survives_a_collected_batch(steps, expected):
    batch, doomed, graph = joined("cuda"), [joined("cuda")], torch.cuda.CUDAGraph()
    tokens, hidden = torch.full((COUNT,), -1, dtype=torch.int32, device="cuda"), steps[0].cuda()
    hidden * 1  # loads the kernel
    with torch.cuda.graph(graph):
        batch.prepare(after=tokens)
        doomed.clear()
        gc.collect()
        picks = batch.sample_prepared(hidden * 1, log_probabilities=True)
        tokens.copy_(picks.tokens)
    for logits, wanted in zip(steps, expected, strict=True):
        hidden.copy_(logits)
        graph.replay()
        assert as_lists([picks]) == as_lists([wanted])
    batch.close()


@needs_gpu
def test_a_graph_uses_masks_prepared_outside_it(steps, expected):
    batch, graph, hidden = joined("cuda"), torch.cuda.CUDAGraph(), steps[0].cuda()
    batch.prepare()
    batch.wait_for_prepare()
    with torch.cuda.graph(graph):
        tokens = batch.sample_prepared(hidden)
    for logits, wanted in zip(steps, expected, strict=True):
        hidden.copy_(logits)
        batch.wait_for_prepare()
        graph.replay()
        assert tokens.tolist() == wanted.tokens.tolist()
        batch.prepare(after=tokens)


@needs_gpu
def test_logits_on_another_device_are_refused(steps):
    with pytest.raises(ValueError, match="on cpu, and the batch is on cuda:0"):
        joined("cuda").mask(steps[0])
