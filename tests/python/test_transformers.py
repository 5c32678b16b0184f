"""The LogitsProcessor inside a real generate(), over a tiny model with random weights."""

import itertools
import re

import pytest

import gramask

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from gramask.transformers import LogitsProcessor  # noqa: E402

VOCABULARY = gramask.Vocabulary.builtin()
STOP = VOCABULARY.stop_tokens[0]
PROMPTS = [list(b"one two "), list(b"one two "), list(b"abababab")]
STRATEGIES = {
    "greedy": {},
    "sampling": {"do_sample": True, "top_k": 20, "num_return_sequences": 2},
    "beams": {"num_beams": 4, "num_return_sequences": 3},
    "sampled beams": {"num_beams": 3, "do_sample": True},
    "a minimum length": {"min_new_tokens": 70},
}


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    config = transformers.GPT2Config(
        vocab_size=len(VOCABULARY) + 7,
        n_embd=16,
        n_layer=1,
        n_head=1,
        n_positions=256,
        initializer_range=0.5,
        bos_token_id=STOP,
        eos_token_id=STOP,
    )
    return transformers.GPT2LMHeadModel(config).eval()


def decode(model, processor, prompts, **strategy):
    inputs = torch.tensor(prompts)
    rows = model.generate(
        inputs,
        attention_mask=torch.ones_like(inputs),
        logits_processor=[processor],
        max_new_tokens=80,
        pad_token_id=STOP,
        **strategy,
    )
    documents = (
        itertools.takewhile(lambda token: token != STOP, row) for row in rows[:, inputs.shape[1] :].tolist()
    )
    return [b"".join(map(VOCABULARY.token_bytes, tokens)).decode(errors="replace") for tokens in documents]


@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
def test_every_output_is_valid(model, invoice, strategy):
    processor = LogitsProcessor(gramask.compile(invoice), max_tokens=80)
    for prompts in (PROMPTS, [list(b"used again")]):
        texts = decode(model, processor, prompts, **strategy)
        assert len(texts) == len(prompts) * strategy.get("num_return_sequences", 1)
        assert [text for text in texts if not gramask.validate(invoice, text)] == []


@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
def test_each_prompt_keeps_its_own_grammar(model, strategy):
    patterns = ["[ab]{4}x", "[ab]{4}y", "yes|no|maybe"]
    texts = decode(
        model, LogitsProcessor([gramask.compile_regex(each) for each in patterns]), PROMPTS, **strategy
    )
    for row, text in enumerate(texts):
        assert re.fullmatch(patterns[row * len(patterns) // len(texts)], text)


def test_a_free_prompt_is_left_alone(model):
    unconstrained = decode(model, lambda _, scores: scores, PROMPTS[:2])
    assert decode(model, LogitsProcessor([None, gramask.compile_regex("a")]), PROMPTS[:2]) == [
        unconstrained[0],
        "a",
    ]


def test_assisted_generation_gives_the_greedy_text(model, invoice):
    processor = LogitsProcessor(gramask.compile(invoice), max_tokens=80)
    assistant = transformers.GPT2LMHeadModel(model.config).eval()
    assert decode(model, processor, PROMPTS[2:], assistant_model=assistant) == decode(
        model, processor, PROMPTS[2:]
    )


def test_misuse(model):
    with pytest.raises(ValueError, match="2 grammars for 3"):
        decode(model, LogitsProcessor([gramask.compile({})] * 2), PROMPTS)
    with pytest.raises(ValueError, match="no stop token"):
        LogitsProcessor(gramask.compile_regex("a", gramask.Vocabulary.from_tokens([b"a"])))
