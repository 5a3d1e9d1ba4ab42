import tracemalloc

import numpy as np
import pytest

from unskew.metrics.top_k import top_k


def unit(vectors):
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def in_blocks(vectors, size, order=None):
    order = np.arange(len(vectors)) if order is None else order
    return [(order[start : start + size], vectors[order[start : start + size]]) for start in range(0, len(order), size)]


def by_sorting(queries, vectors, k, tie_order):
    scores = (queries.astype(np.float64) @ vectors.astype(np.float64).T).astype(np.float32)
    return np.array([np.lexsort((tie_order, -row))[:k] for row in scores])


def test_a_hand_worked_pool_with_a_tie_and_too_few_images():
    vectors = unit([[0, 1], [1, 0], [-1, 0], [1, 0], [1, 1]])
    tie_order = np.array([0, 2**63 + 1, 1, 5, 2], np.uint64)
    found = top_k(unit([[1, 0], [0, -1]]), in_blocks(vectors, 2), 6, tie_order)
    assert found.tolist() == [[3, 1, 4, 0, 2, -1], [2, 3, 1, 4, 0, -1]]


def test_positions_that_no_block_holds_are_not_ranked():
    vectors = unit([[1, 0], [1, 1], [-1, 0]])
    tie_order = np.arange(3, dtype=np.uint64)
    assert top_k(vectors[:1], in_blocks(vectors, 2, np.array([2, 1])), 3, tie_order).tolist() == [[1, 2, -1]]
    assert top_k(vectors[:1], [], 2, tie_order[:0]).tolist() == [[-1, -1]]
    assert top_k(vectors[:0], in_blocks(vectors, 2), 2, tie_order).shape == (0, 2)


@pytest.mark.parametrize("spread", [1, 1e-6, 0], ids=["distinct", "within rounding", "all equal"])
@pytest.mark.parametrize(("k", "block_size"), [(1, 7), (20, 101), (20, 5000), (2000, 333)])
def test_it_equals_a_full_sort_whatever_the_blocks(spread, k, block_size, monkeypatch):
    monkeypatch.setattr("unskew.metrics.top_k.SCORES_AT_ONCE", 4000)
    rng = np.random.default_rng(k + block_size)
    distinct = unit(rng.normal(size=257) + spread * rng.normal(size=(700, 257)))
    vectors = distinct[rng.integers(len(distinct), size=3000)]
    queries = unit(distinct[0] * rng.normal(size=(5, 1)) + rng.normal(size=(5, 257)) / 30)
    tie_order = rng.integers(2**64, size=len(vectors), dtype=np.uint64)
    blocks = in_blocks(vectors, block_size, rng.permutation(len(vectors)))
    assert np.array_equal(top_k(queries, blocks, k, tie_order), by_sorting(queries, vectors, k, tie_order))


def test_memory_stays_flat_when_every_vector_ties(monkeypatch):
    monkeypatch.setattr("unskew.metrics.top_k.SCORES_AT_ONCE", 50_000)
    vectors = unit(np.ones((50_000, 4)))
    queries = unit(np.random.default_rng(0).normal(size=(100, 4)))
    tie_order = np.arange(len(vectors), dtype=np.uint64)[::-1]
    blocks = in_blocks(vectors, len(vectors))
    tracemalloc.start()
    found = top_k(queries, blocks, 2, tie_order)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.tolist() == [[49_999, 49_998]] * 100
    assert peak < len(queries) * len(vectors)  # less than a byte for each score
