"""Whether a right answer is among the top k: accuracy at k = 1, and recall@k."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.metrics.ranking import Codes, Floats

BLOCK_SCORES = 1 << 24


def hits(
    queries: NDArray[np.floating[Any]],
    answers: NDArray[np.floating[Any]],
    query_keys: Codes,
    answer_keys: Codes,
    ks: Sequence[int],
) -> Floats:
    """For each k and query, as (ks, queries): is an answer that has the query's key among its k best, by dot product?

    Ties earn the chance that a random order would hit, so a collapsed model scores chance whatever the row order.
    """
    blocks = []
    size = max(1, BLOCK_SCORES // len(answers))
    for start in range(0, len(queries), size):
        scores = queries[start : start + size] @ answers.T
        right = query_keys[start : start + size, None] == answer_keys
        best = np.where(right, scores, -np.inf).max(axis=1, keepdims=True)
        tied = scores == best
        above, level, right_level = (scores > best).sum(axis=1), tied.sum(axis=1), (tied & right).sum(axis=1)
        blocks.append([_draw_hits(level, right_level, k - above) for k in ks])
    return np.concatenate(blocks, axis=1)


def chance_of_hit(query_keys: Codes, answer_keys: Codes, k: int) -> float:
    right = np.bincount(answer_keys, minlength=int(query_keys.max()) + 1)[query_keys]
    return float(_draw_hits(np.full_like(right, len(answer_keys)), right, np.full_like(right, k)).mean())


def _draw_hits(items: Codes, right: Codes, draws: Codes) -> Floats:
    """The chance that `draws` items, taken without replacement, hold one of the `right` ones."""
    miss = np.ones(len(items))
    for taken in range(int(draws.max())):
        miss *= np.where(taken < draws, np.maximum(items - right - taken, 0) / np.maximum(items - taken, 1), 1)
    return 1 - miss
