"""The masks of a whole batch, whose rows may belong to Gramask, to SGLang's own backend or to neither."""

import math
from typing import Any

from ...matcher import fill_bitmasks
from .sequence import cornered, sole_sequence


def fill(entries: list[Any], vocab_mask: Any) -> None:
    """Fills Gramask's rows in one call."""
    ours = {row: sequence for row, grammar in entries if (sequence := sole_sequence(grammar))}
    try:
        if ours:
            fill_bitmasks([sequence.matcher for sequence in ours.values()], vocab_mask, list(ours))
    except Exception:
        ours = {}  # Row by row, the fault reaches only the request that has it.
    for row, grammar in entries:
        if row not in ours:
            grammar.fill_vocab_mask(vocab_mask, row)


def after_apply(_result: None, _mask: Any, logits: Any) -> None:
    """Gives the model's stop token to each row that has no token left, which would be sampled as NaN.

    So the grammar outranks `min_tokens`. A sequence that can't stop there refuses the token, and fails.
    """
    if sequence := next(iter(cornered), None):
        logits[:, sequence.stop_tokens[0]].masked_fill_(logits.amax(-1) == -math.inf, 0)
