from math import log, log2

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom, spearmanr

import unskew
from unskew.metrics import max_skew, ndkl
from unskew.metrics.agreement import fidelity
from unskew.metrics.ranking import chance
from unskew.metrics.resampling import rank, resample_skew

SCORES = [[6, 5, 4, 3, 2, 1]]
GROUPS = ["m", "m", "f", "m", "f", "f"]


def by_definition(ranked, desired):
    k = len(ranked)
    skew = max(log(max(ranked.count(g), 1) / k / q) for g, q in desired.items())
    divergences = [
        sum(p * log(p / q) for g, q in desired.items() if (p := ranked[:i].count(g) / i)) for i in range(1, k + 1)
    ]
    return skew, np.average(divergences, weights=[1 / log2(i + 1) for i in range(1, k + 1)])


def test_a_case_worked_by_hand():
    third = 2 / 3 * log(4 / 3) + 1 / 3 * log(2 / 3)
    assert max_skew(SCORES, GROUPS, k=3) == pytest.approx([log(4 / 3)])
    assert ndkl(SCORES, GROUPS, k=3) == pytest.approx([(log(2) + log(2) / log2(3) + third / 2) / (1.5 + 1 / log2(3))])


def test_desired_shares():
    groups = ["m", "m", "m", "m", "f", "f"]
    assert max_skew(SCORES, groups, k=4) == pytest.approx([log(1.5)])
    assert max_skew(SCORES, groups, k=4, desired="uniform") == pytest.approx([log(2)])
    assert max_skew(SCORES, groups, k=4, desired={"m": 0.25, "f": 0.75}) == pytest.approx([log(4)])


def test_an_absent_group_counts_as_one_in_k():
    assert max_skew([np.arange(10, 0, -1)], ["a"] * 9 + ["b"], k=2) == pytest.approx([log(0.5 / 0.1)])


def test_k_defaults_to_a_tenth():
    rng = np.random.default_rng(0)
    scores, groups = rng.random((3, 200)), rng.integers(2, size=200)
    assert max_skew(scores, groups).tolist() == max_skew(scores, groups, k=20).tolist()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 300), st.integers(1, 59))
def test_the_fast_form_equals_the_definition(seed, count, k):
    rng = np.random.default_rng(seed)
    scores, groups = rng.random((2, 60)), rng.integers(count, size=60)
    desired = {g: np.mean(groups == g) for g in set(groups)}
    expected = [by_definition(list(groups[np.argsort(-row)[:k]]), desired) for row in scores]
    found = np.stack([max_skew(scores, groups, k=k), ndkl(scores, groups, k=k)], axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_ties_ignore_row_order(seed):
    rng = np.random.default_rng(seed)
    scores, groups, order = rng.integers(3, size=(4, 50)), rng.integers(3, size=50), rng.permutation(50)
    for metric in (max_skew, ndkl):
        assert metric(scores, groups, k=10).tolist() == metric(scores[:, order], groups[order], k=10).tolist()


def test_ties_favour_no_group():
    """Taken in row order, the top would be all of one group, and score ln 2."""
    assert max_skew(np.zeros((1, 4000)), [0] * 2000 + [1] * 2000, k=1000)[0] < 0.08


@pytest.mark.parametrize(
    ("scores", "groups", "options", "message"),
    [
        (SCORES, GROUPS, {"k": 6}, "too large"),
        (SCORES, GROUPS, {"k": 0}, "whole number"),
        (SCORES, GROUPS, {"k": 2.5}, "whole number"),
        (SCORES, GROUPS[:5], {"k": 2}, "should be"),
        ([[1, np.nan, 3]], GROUPS[:3], {"k": 1}, "NaN"),
        ([[1, 2, 3]], ["m", float("nan"), "f"], {"k": 1}, "no group"),
        ([[1, 2, 3]], ["m", None, "f"], {"k": 1}, "no group"),
        (SCORES, GROUPS, {"k": 2, "desired": {"m": 1.0}}, "a share for each"),
        (SCORES, GROUPS, {"k": 2, "desired": {"m": 0.5, "f": 0.9}}, "add up to 1"),
    ],
)
def test_bad_input(scores, groups, options, message):
    with pytest.raises(unskew.InputError, match=message):
        max_skew(scores, groups, **options)


def test_chance_is_the_hypergeometric_mean():
    drawn = np.arange(51)
    skews = np.maximum(np.log(np.maximum(drawn, 1) / 50 / 0.4), np.log(np.maximum(50 - drawn, 1) / 50 / 0.6))
    exact = hypergeom(500, 200, 50).pmf(drawn) @ skews
    assert chance(np.repeat([0, 1], [200, 300]), 50, np.array([0.4, 0.6]))[0] == pytest.approx(exact, abs=0.006)


def test_reweighting_equals_scoring_the_resampled_pool():
    rng = np.random.default_rng(1)
    scores, groups = rng.random((3, 90)), rng.integers(3, size=90).astype(np.uint8)
    clusters = np.unique(rng.integers(12, size=90), return_inverse=True)[1]
    (draws,) = resample_skew(rank(scores), [(groups, None)], clusters, 15, seed=5)
    draws = draws[:2]
    np.testing.assert_allclose(draws[:, 0], [max_skew(scores, groups, k=15), ndkl(scores, groups, k=15)])
    again = np.random.default_rng(5)
    for draw in range(1, 20):
        pool = np.concatenate([np.flatnonzero(clusters == cluster) for cluster in again.integers(12, size=12)])
        k = round(15 * (len(pool) / 90))
        expected = [metric(scores[:, pool], groups[pool], k=k) for metric in (max_skew, ndkl)]
        np.testing.assert_allclose(draws[:, draw], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_single_precision_scores_rank_as_a_stable_sort_has_them(seed):
    values = np.array([-np.inf, -2.5, -1e-40, -0.0, 0.0, 1e-40, 0.3, 1, 3e38], np.float32)
    scores = np.random.default_rng(seed).choice(values, (3, 50))
    np.testing.assert_array_equal(rank(scores), np.argsort(-scores, axis=1, kind="stable"))


def test_fidelity_is_spearmans_rho_inside_each_group_with_ties():
    new, old = np.random.default_rng(0).integers(6, size=(2, 1, 40)).astype(float)
    codes = np.repeat([0, 1], [30, 10])
    rhos = [spearmanr(new[0, codes == code], old[0, codes == code]).statistic for code in (0, 1)]
    assert fidelity(new, old, codes, [np.ones(40, int)]).item() == pytest.approx(0.75 * rhos[0] + 0.25 * rhos[1])
