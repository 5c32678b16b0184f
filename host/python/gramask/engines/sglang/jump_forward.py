"""Jump-forward. SGLang's scheduler can't append tokens, so forced tokens go in as n-gram drafts.

The model verifies them in one forward pass, and so keeps its own spelling.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .sequence import sole_sequence

_Array = NDArray[Any]


def after_drafts(drafts: tuple[_Array, _Array], _worker: Any, batch: Any) -> tuple[_Array, _Array]:
    """Each request has a tree. Node 0 is its last token, and `paths[i, j]` is set where j is on i's path."""
    count = len(batch.reqs)
    nodes = drafts[0].reshape(count, -1).copy()
    size = nodes.shape[1]
    paths = drafts[1].reshape(count, size, size).copy()
    for index, request in enumerate(batch.reqs):
        sequence = sole_sequence(request.grammar)
        forced = sequence.forced_tokens(size - 1) if sequence else []
        if forced and not _has_branch(nodes[index], paths[index], forced):
            nodes[index, 1:] = forced + [0] * (size - 1 - len(forced))
            paths[index] = np.tri(size)
    return nodes.ravel(), paths.ravel()


def _has_branch(nodes: _Array, paths: _Array, tokens: list[int]) -> bool:
    """Such a tree is worth more than the forced tokens, since it may go on past them."""
    return any(nodes[path != 0][1:].tolist() == tokens for path in paths)
