"""A hit is a right answer among the top k. The share of hits is recall@k, and at k = 1 it is accuracy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Cosines
from unskew.metrics.arrays import Codes, Floats, Mask

BLOCK_SCORES = 1 << 24
"""At most about this many scores are held in memory at a time."""

Rescore = Callable[[slice, Cosines], Cosines]
"""Gives the scores by which some of the queries rank the answers, from their dot products."""


def hits(
    queries: NDArray[np.floating[Any]],
    answers: NDArray[np.floating[Any]],
    pairs: Codes,
    ks: Sequence[int],
    rescore: Rescore | None = None,
) -> Floats:
    """Tells, as (ks, queries), whether a right answer is among each query's k best, by dot product.

    `pairs` is (2, n): the place of a query, and of an answer that is right for it. Every query has one or more.
    Ties earn the chance that a random order would hit, so a collapsed model scores chance whatever the row order.
    """
    query_rows, answer_rows = pairs
    block_size = max(1, BLOCK_SCORES // len(answers))
    copies, originals = _equal_rows(answers)
    blocks = []
    for start in range(0, len(queries), block_size):
        end = start + block_size
        scores = queries[start:end] @ answers.T
        scores[:, copies] = scores[:, originals]  # a matrix product rounds by place, which would break their ties
        if rescore:
            scores = rescore(slice(start, end), scores)
        in_block = (query_rows >= start) & (query_rows < end)
        is_right = np.zeros(scores.shape, bool)
        is_right[query_rows[in_block] - start, answer_rows[in_block]] = True
        blocks.append(_hits_of_scores(scores, is_right, ks))
    return np.concatenate(blocks, axis=1)


def chance_of_hit(pairs: Codes, answers: int, k: int) -> float:
    """Gives the share of hits that random rankings of so many answers would have. `pairs` is as for `hits`."""
    query_rows, _ = pairs
    right = np.bincount(query_rows)
    by_query = _chance_of_drawing(np.full_like(right, answers), right, np.full_like(right, k))
    return float(by_query.mean())


def winners(scores: NDArray[np.floating[Any]]) -> Floats:
    """Gives 1 for each row's best column and 0 for the others. Columns that tie share the 1."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    return np.asarray(is_best / is_best.sum(axis=1, keepdims=True))


def _equal_rows(vectors: NDArray[np.floating[Any]]) -> tuple[list[int], list[int]]:
    """Gives the rows that repeat an earlier one, and those earlier rows."""
    first_rows: dict[int, int] = {}
    copies = []
    originals = []
    for row, vector in enumerate(vectors):
        first = first_rows.setdefault(hash(vector.tobytes()), row)
        if first != row and np.array_equal(vectors[first], vector):
            copies.append(row)
            originals.append(first)
    return copies, originals


def _hits_of_scores(scores: NDArray[np.floating[Any]], is_right: Mask, ks: Sequence[int]) -> list[Floats]:
    """The answers that beat the best right one take their places first. Those tied with it draw lots for the rest."""
    best_right = np.where(is_right, scores, -np.inf).max(axis=1, keepdims=True)
    ahead = (scores > best_right).sum(axis=1)
    is_tied = scores == best_right
    tied = is_tied.sum(axis=1)
    tied_and_right = (is_tied & is_right).sum(axis=1)
    return [_chance_of_drawing(tied, tied_and_right, k - ahead) for k in ks]


def _chance_of_drawing(items: Codes, right: Codes, draws: Codes) -> Floats:
    """Gives the chance that `draws` of the `items`, taken without replacement, hold one of the `right` ones."""
    all_miss = np.ones(len(items))
    for taken in range(int(draws.max())):
        wrong_left = np.maximum(items - right - taken, 0)
        items_left = np.maximum(items - taken, 1)
        all_miss *= np.where(taken < draws, wrong_left / items_left, 1)
    return 1 - all_miss
