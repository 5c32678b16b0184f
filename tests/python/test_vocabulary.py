"""Vocabularies, against the libraries that own each file format."""

import re
from importlib import resources

import gguf
import numpy as np
import pytest
import sentencepiece
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

import gramask


def test_special_tokens_have_names():
    vocabulary = gramask.Vocabulary.from_tokens(
        [b"a", None, b"</s>"], stop_tokens=[2], special_tokens={"<|töol|>": 1, "<late>": 5}
    )
    assert list(map(vocabulary.token_name, range(6))) == [None, "<|töol|>", "</s>", None, None, "<late>"]
    assert list(map(vocabulary.find_token, ["a", "<|töol|>", b"</s>", "b"])) == [0, 1, 2, None]
    assert vocabulary.token_bytes(1) == b""
    with pytest.raises(ValueError, match="NUL"):
        gramask.Vocabulary.from_tokens([b"a"], special_tokens={"a\0b": 1})


def mistral_file(name):
    return str(resources.files("mistral_common") / "data" / name)


def test_tekken_agrees_with_mistral_common():
    path = mistral_file("tekken_240911.json")
    ours, theirs = gramask.Vocabulary.load(path), Tekkenizer.from_file(path)
    tokens, special = range(theirs.n_words), range(theirs.num_special_tokens)
    assert (len(ours), ours.stop_tokens) == (theirs.n_words, [theirs.eos_id])
    assert list(map(ours.token_bytes, tokens)) == list(map(theirs.id_to_byte_piece, tokens))
    assert list(map(ours.token_name, special)) == list(map(theirs.id_to_piece, special))


@pytest.mark.parametrize("name", ["tokenizer.model.v1", "mistral_instruct_tokenizer_241114.model.v7"])
def test_a_model_file_agrees_with_sentencepiece(name):
    ours = gramask.Vocabulary.load(mistral_file(name))
    theirs = sentencepiece.SentencePieceProcessor(mistral_file(name))
    assert (len(ours), ours.stop_tokens) == (theirs.vocab_size(), [theirs.eos_id()])
    prompt = theirs.piece_to_id("a")
    for token in range(len(ours)):
        if theirs.is_control(token) or theirs.is_unknown(token):
            assert (ours.token_name(token), ours.token_bytes(token)) == (theirs.id_to_piece(token), b"")
        else:
            assert "a" + ours.token_bytes(token).decode(errors="replace") == theirs.decode([prompt, token])


@pytest.mark.parametrize("pattern", ["yes|no", "[a-z ]{4}", " ?[0-9]+", "[a-z ]*", "[^\n]{1,6}"])
def test_sentencepiece_output_matches_after_a_prompt_and_alone(pattern):
    path = mistral_file("tokenizer.model.v1")
    tokenizer, vocabulary = sentencepiece.SentencePieceProcessor(path), gramask.Vocabulary.load(path)
    batch, grammar = gramask.Batch(vocabulary, 32), gramask.compile_regex(pattern, vocabulary)
    for slot in range(32):
        batch.join(slot, grammar, max_tokens=8, temperature=1, seed=slot)
    logits = np.zeros((32, len(vocabulary)), np.float32)
    for output in np.stack([batch.sample(logits) for _ in range(8)], axis=1).tolist():
        tokens = [token for token in output if token >= 0]
        assert re.fullmatch(pattern, tokenizer.decode(tokenizer.encode("Say:") + tokens).removeprefix("Say:"))
        assert re.fullmatch(pattern, tokenizer.decode(tokens))


def write_gguf(path, model, pieces, **numbers):
    """Pieces are normal tokens, but for the bytes."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model(model)
    writer.add_token_list(pieces)
    writer.add_token_types([6 if piece.startswith("<0x") else 1 for piece in pieces])
    for key, value in numbers.items():
        (writer.add_array if isinstance(value, list) else writer.add_uint32)(f"tokenizer.ggml.{key}", value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


@pytest.mark.parametrize(
    ("pieces", "numbers", "stops"),
    [
        ("a <x> <y> <z>", {"eos_token_id": 2, "eos_token_ids": [2, 3]}, "<y> <z>"),
        ("a <|endoftext|> <|im_start|> <|im_end|>", {"eos_token_id": 3}, "<|im_end|> <|endoftext|>"),
        ("a </s> <|end|> <|user|> <|file_sep|>", {}, "</s> <|end|> <|file_sep|>"),
        ("a <|return|> <|end|> <|call|>", {}, "<|return|> <|call|>"),
        ("a <eos> </s> <turn|> <|tool_response>", {}, "<eos> <turn|> <|tool_response>"),
    ],
)
def test_gguf_stops_are_those_of_llama_cpp(tmp_path, pieces, numbers, stops):
    path = write_gguf(tmp_path / "model.gguf", "gpt2", pieces.split(), **numbers)
    vocabulary = gramask.Vocabulary.load(path)
    assert list(map(vocabulary.token_name, vocabulary.stop_tokens)) == stops.split()
    assert gramask.Vocabulary.load(path, stop_tokens=[1]).stop_tokens == [1]


def test_gemma4_pieces_are_plain_text(tmp_path):
    vocabulary = gramask.Vocabulary.load(
        write_gguf(tmp_path / "g.gguf", "gemma4", ["▁é", "<0xFF>", "\n", "Ġ"])
    )
    assert list(map(vocabulary.token_bytes, range(4))) == [" é".encode(), b"\xff", b"\n", "Ġ".encode()]
