"""Each query's best matches in a pool that is seen a block at a time.

A score is a product made in double precision and rounded to single, so equal vectors tie wherever they stand.
Products in single precision round by their place in a block, and so serve only to rule vectors out.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Block, Embeddings

SCORES_AT_ONCE = 1 << 21
_TIE_BITS = 32


def top_k(queries: Embeddings, blocks: Iterable[Block], k: int, tie_order: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Gives (queries, k) positions, best first, padded with -1 if the pool has fewer than `k`.

    `tie_order` has a value for each position. Among equal scores, the lowest value comes first.
    """
    found = np.full((len(queries), k), -1, np.intp)
    depth = min(k, len(tie_order))
    if not depth or not len(queries):
        return found

    leaders = _Leaders(queries, depth, tie_order)
    rows_at_once = max(1, SCORES_AT_ONCE // len(queries))
    for positions, vectors in blocks:
        for start in range(0, len(positions), rows_at_once):
            part = slice(start, start + rows_at_once)
            leaders.add(positions[part], vectors[part])
    found[:, :depth] = leaders.positions()
    return found


class _Leaders:
    """The best `depth` vectors so far for each query, held as the keys that `_sort_keys` makes."""

    def __init__(self, queries: Embeddings, depth: int, tie_order: NDArray[np.uint64]) -> None:
        self._queries = queries
        self._precise_queries = queries.astype(np.float64)
        self._depth = depth
        # A sum of d products of unit vectors is off by at most d * eps / 2, in whatever order it is made.
        self._margin = (queries.shape[1] + 2) * np.finfo(np.float32).eps

        count = len(tie_order)
        by_tie_rank = np.argsort(tie_order, kind="stable")
        self._tie_ranks = np.empty(count, np.int64)
        self._tie_ranks[by_tie_rank] = np.arange(count)
        self._position_by_tie_rank = np.append(by_tie_rank, -1)  # the last rank marks an empty place

        no_scores = np.full((len(queries), depth), -np.inf, np.float32)
        self._keys = _sort_keys(no_scores, np.array([count], np.int64))

    def add(self, positions: NDArray[np.intp], vectors: Embeddings) -> None:
        scores_to_beat = _scores_in(self._keys[:, -1])
        rough_scores = vectors @ self._queries.T
        may_enter = (rough_scores >= scores_to_beat - self._margin).any(axis=1)
        if not may_enter.any():
            return
        scores = self._precise_queries @ vectors[may_enter].astype(np.float64).T
        new_keys = _sort_keys(scores.astype(np.float32), self._tie_ranks[positions[may_enter]])
        keys = np.concatenate([self._keys, new_keys], axis=1)
        keys.partition(self._depth - 1, axis=1)  # the worst that is kept comes last
        self._keys = keys[:, : self._depth]

    def positions(self) -> NDArray[np.intp]:
        tie_ranks = np.sort(self._keys, axis=1) & ((1 << _TIE_BITS) - 1)
        positions: NDArray[np.intp] = self._position_by_tie_rank[tie_ranks]
        return positions


def _sort_keys(scores: NDArray[np.float32], tie_ranks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Packs each score and its tie rank into one integer, so that the best match has the lowest."""
    costs = np.float32(0) - scores  # unlike negation, it makes one zero of 0 and -0
    ordered = _flip_negatives(costs.view(np.int32))
    return (ordered.astype(np.int64) << _TIE_BITS) | tie_ranks


def _scores_in(keys: NDArray[np.int64]) -> NDArray[np.float32]:
    ordered = (keys >> _TIE_BITS).astype(np.int32)
    return -_flip_negatives(ordered).view(np.float32)


def _flip_negatives(bits: NDArray[np.int32]) -> NDArray[np.int32]:
    """Makes the bits of floats sort as the floats do, by reversing the negative ones. It is its own inverse."""
    return bits ^ ((bits >> 31) & np.int32(0x7FFF_FFFF))
