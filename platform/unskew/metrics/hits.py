"""Whether a right answer is among the top k: accuracy at k = 1, and recall@k."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.metrics.ranking import Codes, Floats

BLOCK_SCORES = 1 << 24


def hits(
    queries: NDArray[np.floating[Any]], answers: NDArray[np.floating[Any]], pairs: Codes, ks: Sequence[int]
) -> Floats:
    """For each k and query, as (ks, queries): is a right answer among its k best, by dot product?

    `pairs` is (2, n): the place of a query, and of an answer that is right for it. Every query has one or more.
    Ties earn the chance that a random order would hit, so a collapsed model scores chance whatever the row order.
    """
    blocks = []
    size = max(1, BLOCK_SCORES // len(answers))
    for start in range(0, len(queries), size):
        scores = queries[start : start + size] @ answers.T
        own = pairs[:, (pairs[0] >= start) & (pairs[0] < start + size)]
        right = np.zeros(scores.shape, bool)
        right[own[0] - start, own[1]] = True
        best = np.where(right, scores, -np.inf).max(axis=1, keepdims=True)
        tied = scores == best
        above, level, right_level = (scores > best).sum(axis=1), tied.sum(axis=1), (tied & right).sum(axis=1)
        blocks.append([_draw_hits(level, right_level, k - above) for k in ks])
    return np.concatenate(blocks, axis=1)


def chance_of_hit(pairs: Codes, answers: int, k: int) -> float:
    right = np.bincount(pairs[0])
    return float(_draw_hits(np.full_like(right, answers), right, np.full_like(right, k)).mean())


def winners(scores: NDArray[np.floating[Any]]) -> Floats:
    """1 for each row's best column and 0 for the others. Columns that tie share the 1."""
    best = scores == scores.max(axis=1, keepdims=True)
    return np.asarray(best / best.sum(axis=1, keepdims=True))


def _draw_hits(items: Codes, right: Codes, draws: Codes) -> Floats:
    """The chance that `draws` items, taken without replacement, hold one of the `right` ones."""
    miss = np.ones(len(items))
    for taken in range(int(draws.max())):
        miss *= np.where(taken < draws, np.maximum(items - right - taken, 0) / np.maximum(items - taken, 1), 1)
    return 1 - miss
