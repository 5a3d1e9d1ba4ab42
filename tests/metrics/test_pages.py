"""Skew on first pages, against shares that a random sample gives."""

import numpy as np
import pytest

from unskew.metrics.duplicates import joined_by_pairs
from unskew.metrics.intervals import PromptMean
from unskew.metrics.pages import Due, _Pages, copies_on_pages, null_figures, resampled_figures
from unskew.metrics.ranking import Row, page_figures
from unskew.metrics.resampling import p_value

QUERIES = 40
K = 20


def sampled_due(rng, shares, size):
    counts = rng.multinomial(size, shares)
    return Due(counts / size, counts, is_sample=True, is_from_counts=True, small=np.zeros(len(shares), bool))


def test_with_equal_weights_a_draw_gives_the_observed_figures():
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, 4, size=(QUERIES, K))
    due = sampled_due(rng, [0.5, 0.3, 0.17, 0.03], 400)
    drawn = _Pages(codes, due).figures(np.ones(codes.shape), due.shares, by_group=True)
    assert drawn == pytest.approx(page_figures(codes, due.shares, due.small, by_group=True), abs=1e-5)


def test_the_interval_allows_for_the_samples_error():
    """Every query shows 16 men in 20, so the sample is nearly all that is uncertain."""
    rng = np.random.default_rng(0)
    codes = np.tile(np.repeat([0, 1], [16, 4]), (QUERIES, 1))
    clusters = np.arange(codes.size).reshape(codes.shape)
    intervals = []
    for seed in range(40):
        figures = resampled_figures(codes, clusters, sampled_due(rng, [0.5, 0.5], 100), seed, by_group=False)
        _, low, high = PromptMean(figures[Row.MAX_SKEW], np.arange(QUERIES), codes.size).estimate()
        intervals.append((low, high))
    assert np.mean([low <= np.log(0.8 / 0.5) <= high for low, high in intervals]) >= 0.9
    assert np.median(np.diff(intervals)) < 0.5


@pytest.mark.parametrize("shots", [1, 4])
def test_neither_an_unlucky_sample_nor_copies_pass_for_skew(shots):
    rng = np.random.default_rng(0)
    clusters = np.arange(QUERIES * K).reshape(QUERIES, K) // shots
    alarms = 0
    for seed in range(60):
        codes = rng.integers(2, size=clusters.size)[clusters]
        due = sampled_due(rng, [0.5, 0.5], 60)
        observed = page_figures(codes, due.shares, due.small, by_group=False)[Row.MAX_SKEW].mean()
        alarms += p_value(observed, null_figures(codes, clusters, due, seed, by_group=False)[:, Row.MAX_SKEW]) <= 0.05
    assert alarms <= 7, "three are to be expected"


def test_copies_on_a_page_share_a_cluster():
    vectors = np.eye(8, dtype=np.float32)
    vectors[5] = vectors[2]
    pairs = copies_on_pages(np.array([[0, 1, 2, 3, 5], [4, 6, 7, -1, -1]]), vectors)
    assert joined_by_pairs(10 * np.arange(8), pairs).tolist() == [0, 10, 20, 30, 40, 20, 60, 70]
