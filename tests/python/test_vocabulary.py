"""Vocabularies, against the libraries that own each file format."""

import pytest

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
