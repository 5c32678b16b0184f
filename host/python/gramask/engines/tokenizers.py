"""The vocabulary of an engine's tokenizer."""

from typing import Any

from ..vocabulary import Vocabulary

_PROBE = '{"key": [12, true]}'


def vocabulary_of(tokenizer: Any, width: int) -> Vocabulary:
    """Padded to the `width` of the logits, or longer, where the model lacks some of the tokens."""
    if hasattr(tokenizer, "backend_tokenizer"):
        return Vocabulary.from_transformers(tokenizer, size=width)
    # mistral-common's tokenizers, and slow ones over a SentencePiece or tiktoken file.
    path = getattr(getattr(tokenizer, "tokenizer", None), "file_path", None)
    path = path or getattr(tokenizer, "vocab_file", None)
    if path is None:
        raise TypeError(
            f"Gramask can't read the tokens of a {type(tokenizer).__name__}: use a fast tokenizer"
        )
    names = {token.content: index for index, token in getattr(tokenizer, "added_tokens_decoder", {}).items()}
    vocabulary = Vocabulary.load(path, stop_tokens=[tokenizer.eos_token_id], size=width, special_tokens=names)
    spelled = b"".join(map(vocabulary.token_bytes, tokenizer.encode(_PROBE, add_special_tokens=False)))
    if spelled.lstrip() != _PROBE.encode():
        raise ValueError(f"the tokenizer numbers its tokens otherwise than {path} does: use a fast tokenizer")
    return vocabulary
