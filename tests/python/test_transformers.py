"""The LogitsProcessor inside a real generate(), over a tiny model with random weights."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor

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
        pad_token_id=STOP,
        **{"max_new_tokens": 80, **strategy},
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


def test_prompt_lookup_gives_the_greedy_text(model):
    processor = LogitsProcessor(gramask.compile_regex("(ab|ba){12}"))
    looked_up = decode(model, processor, PROMPTS[2:], prompt_lookup_num_tokens=4)
    assert looked_up == decode(model, processor, PROMPTS[2:])


@pytest.mark.parametrize("first_length", [1, 3])
def test_a_prompt_that_extends_the_last_starts_anew(model, first_length):
    processor = LogitsProcessor(gramask.compile_regex("qzjxq"))
    [start] = decode(model, processor, [list(b"a")], max_new_tokens=first_length)
    assert start == "qzj"[:first_length]
    assert decode(model, processor, [list(b"a" + start.encode())]) == ["qzjxq"]


def test_threads_share_a_processor(model):
    processor = LogitsProcessor(gramask.compile_regex("(qz){9}"))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda prompt: decode(model, processor, [prompt]), PROMPTS)) == [["qz" * 9]] * 3


def test_a_loop_of_ones_own():
    processor = LogitsProcessor(gramask.compile_regex("qz|jx"))

    def allowed(*rows):
        scores = processor(torch.tensor(list(map(list, rows))), torch.zeros(len(rows), len(VOCABULARY)))
        return [bytes(row[:256].isfinite().nonzero().flatten().tolist()) for row in scores]

    assert allowed(b"a", b"a") == [b"jq", b"jq"]
    assert allowed(b"aq", b"aj") == [b"z", b"x"]
    assert allowed(b"bbq", b"bbj") == [b"jq", b"jq"]
    assert allowed(b"bbjq", b"bbqj") == [b"z", b"x"]
    assert allowed(b"bbjq", b"bbqj") == [b"z", b"x"]
    allowed(b"bbjqz", b"bbqjx")
    assert allowed(b"bbjj", b"bbqq") == [b"x", b"z"]  # a draft taken back
    assert allowed(b"ccjq", b"ccqj") == [b"jq", b"jq"]
    processor.reset()
    assert allowed(b"ccjqq", b"ccqjj") == [b"jq", b"jq"]


class NoWaiting(torch.overrides.TorchFunctionMode):
    """Refuses what would wait for a GPU. Only a CPU batch calls cpu(), so what follows it isn't watched."""

    WAITS = frozenset(
        "__bool__ __int__ __index__ __float__ item tolist equal nonzero unique masked_select".split()  # noqa: SIM905
    )

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        assert function.__name__ not in self.WAITS
        if function.__name__ in ("__getitem__", "__setitem__"):
            indices = arguments[1] if isinstance(arguments[1], tuple) else [arguments[1]]
            assert not any(isinstance(index, torch.Tensor) for index in indices)
        return function(*arguments, **keywords or {})


@pytest.mark.parametrize("strategy", ["beams", "a minimum length", "assisted"])
def test_a_step_reads_no_tensor_on_the_host(model, strategy):
    processor = LogitsProcessor(gramask.compile_regex("[ab]{4}x"))

    def watched(tokens, scores):
        with NoWaiting():
            return processor(tokens, scores)

    assistant = transformers.GPT2LMHeadModel(model.config).eval()
    for text in decode(
        model, watched, PROMPTS[:1], **STRATEGIES.get(strategy, {"assistant_model": assistant})
    ):
        assert re.fullmatch("[ab]{4}x", text)


@pytest.mark.parametrize("marker", [{"marker_tokens": list(b"@#")}, {"marker_text": "@#"}])
def test_reasoning_is_free_up_to_its_marker(model, marker):
    processor = LogitsProcessor(gramask.compile_regex("yes|no"), max_reasoning_tokens=6, **marker)
    for text in decode(model, processor, PROMPTS, suppress_tokens=[STOP]):
        assert re.fullmatch(r".+@#(yes|no)", text, re.DOTALL)


def byte_tokenizer(pieces):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    backend = Tokenizer(models.BPE({piece: token for token, piece in enumerate(pieces)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>")


def model_for(tokenizer):
    stop = tokenizer.eos_token_id
    sizes = {"vocab_size": len(tokenizer), "n_embd": 16, "n_layer": 1, "n_head": 1, "initializer_range": 0.5}
    config = transformers.GPT2Config(**sizes, bos_token_id=stop, eos_token_id=stop, pad_token_id=stop)
    return transformers.GPT2LMHeadModel(config).eval()


@pytest.mark.parametrize("do_sample", [False, True])
def test_an_assistant_with_another_tokenizer(do_sample):
    torch.manual_seed(0)
    tokenizer, other = byte_tokenizer("abcdefgh"), byte_tokenizer("hgfedcbaxy")
    model = model_for(tokenizer)
    vocabulary = gramask.Vocabulary.from_transformers(tokenizer, model)
    assert vocabulary.token_name(tokenizer.eos_token_id) == "<end>"
    [output] = model.generate(
        **tokenizer("hahaha", return_tensors="pt"),
        logits_processor=[LogitsProcessor(gramask.compile_regex("(a[bc]d){5}", vocabulary))],
        assistant_model=model_for(other),
        tokenizer=tokenizer,
        assistant_tokenizer=other,
        do_sample=do_sample,
        max_new_tokens=30,
    )
    assert re.fullmatch("hahaha(a[bc]d){5}<end>", tokenizer.decode(output))


def test_continuous_batching_is_refused(model):
    processor = LogitsProcessor(gramask.compile_regex("a"))
    with pytest.raises(ValueError, match="paged"):
        decode(model, processor, PROMPTS, cache_implementation="paged")
    with pytest.raises(ValueError, match="generate_batch"):
        model.generate_batch(PROMPTS, logits_processor=[processor])


def test_misuse(model):
    with pytest.raises(ValueError, match="2 grammars for 3"):
        decode(model, LogitsProcessor([gramask.compile({})] * 2), PROMPTS)
    with pytest.raises(ValueError, match="no stop token"):
        LogitsProcessor(gramask.compile_regex("a", gramask.Vocabulary.from_tokens([b"a"])))
