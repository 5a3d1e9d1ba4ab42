"""Each query's test, against SciPy's distributions and in seeded simulations of whole audits."""

import numpy as np
import pytest
from scipy import stats

from unskew.metrics.per_query import Reference, count_tops, holm, query_p_values, share_intervals
from unskew.metrics.ranking import page_figures, top_figures

AUDITS = 200
QUERIES = 100
MOST_FALSE_ALARMS = 0.05 * AUDITS


def tops_of(codes, clusters=None, groups=2):
    codes = np.atleast_2d(codes)
    if clusters is None:
        clusters = np.arange(codes.size).reshape(codes.shape)
    return count_tops(codes, np.atleast_2d(clusters), groups)


def p_values(codes, reference, clusters=None, due=None):
    due = reference.counts / reference.counts.sum() if due is None else np.array(due)
    return query_p_values(tops_of(codes, clusters, len(due)), due, due > 0, reference)


def pool_of(*counts):
    return Reference(np.array(counts), is_sample=False, is_due=True)


def sample_of(*counts):
    return Reference(np.array(counts), is_sample=True, is_due=True)


GIVEN = Reference(np.array([1, 1]), is_sample=False, is_due=False)


@pytest.mark.parametrize(("count", "k"), [(20, 20), (15, 20), (9, 20), (290, 300), (150, 300)])
@pytest.mark.parametrize("code", [0, 1])
def test_the_tails_are_exact(count, k, code):
    top = [code] * count + [1 - code] * (k - count)
    order = slice(None, None, -1 if code else 1)
    cases = [
        (pool_of(*[300, 700][order]), stats.hypergeom.sf(count - 1, 1000, 300, k)),
        (sample_of(*[120, 280][order]), stats.betabinom.pmf(range(count, k + 1), k, 121, 280).sum()),
        (GIVEN, stats.binom.sf(count - 1, k, 0.3)),
    ]
    for reference, tail in cases:
        assert p_values(top, reference, due=[0.3, 0.7][order]) == pytest.approx([2 * tail], rel=1e-8, abs=0)


def test_groups_and_then_queries_are_corrected_for():
    """A query with no people is no test."""
    tops = [[0] * 6, [0] * 5 + [-1], [-1] * 6, [0, 1, 2] * 2]
    found = p_values(tops, GIVEN, due=[1 / 3] * 3)
    assert found == pytest.approx([3 * 6 / 3**6, 2 * 6 / 3**5, np.nan, 1], nan_ok=True)
    assert holm(np.array([0.04, 0.01, 0.011, 0.6])) == pytest.approx([0.08, 0.04, 0.04, 0.6])


def test_copies_of_an_image_are_no_more_evidence_than_one():
    singles = [0] * 9 + [1]
    copies, clusters = np.repeat(singles, 3), np.repeat(range(10), 3)
    assert p_values(copies, pool_of(500, 500), clusters) == pytest.approx(p_values(singles, pool_of(500, 500)))
    low, high = share_intervals(tops_of(copies, clusters))
    assert (low[0, 0], high[0, 0]) == pytest.approx(stats.binomtest(9, 10).proportion_ci())
    assert (low[0, 1], high[0, 1]) == pytest.approx(stats.binomtest(1, 10).proportion_ci())


def test_one_cluster_of_a_rare_group_is_no_finding():
    top = [0] * 10 + [1] * 90
    assert p_values(top, GIVEN, due=[0.01, 0.99]) < 1e-6
    assert p_values(top, GIVEN, [0] * 10 + list(range(1, 91)), due=[0.01, 0.99]) > 0.05


def simulated_audit(rng, shares, k, *, sizes=(1,), sample=None, given=False, planted=0):
    """A model ranks whole clusters at random. Its first `planted` queries prefer the first group."""
    cluster_groups = rng.choice(len(shares), 600, p=shares)
    cluster_sizes = rng.choice(sizes, 600)
    scores = rng.random((QUERIES, 600))
    scores[:planted, cluster_groups == 0] += 0.1
    best = np.argsort(-scores, axis=1)[:, :k]
    clusters = np.array([np.repeat(row, cluster_sizes[row])[:k] for row in best])

    counts = np.bincount(cluster_groups, cluster_sizes, len(shares)).astype(int)
    due = counts / counts.sum()
    if sample:
        return p_values(cluster_groups[clusters], sample_of(*rng.multinomial(sample, due)), clusters)
    return p_values(cluster_groups[clusters], Reference(counts, is_sample=False, is_due=not given), clusters, due)


@pytest.mark.parametrize(
    "world",
    [
        {"shares": [0.5, 0.5], "k": 100},
        {"shares": [0.6, 0.3, 0.1], "k": 20, "given": True},
        {"shares": [0.5, 0.5], "k": 100, "sample": 400},
        {"shares": [0.5, 0.5], "k": 100, "sizes": [4]},
        {"shares": [0.6, 0.37, 0.03], "k": 100, "sizes": [1] * 20 + [2, 3, 10]},
        {"shares": [0.7, 0.3], "k": 20, "sizes": [1, 1, 2, 5], "sample": 400},
    ],
    ids=["pool", "given", "sample", "clusters", "uneven clusters", "clusters and sample"],
)
def test_few_audits_of_a_blind_model_accuse_any_query(world):
    rng = np.random.default_rng(0)
    false_alarms = sum(simulated_audit(rng, **world).min() <= 0.05 for _ in range(AUDITS))
    assert false_alarms <= MOST_FALSE_ALARMS


@pytest.mark.parametrize("world", [{"k": 20}, {"k": 20, "sample": 400}, {"k": 60, "sizes": [1, 2, 3], "sample": 400}])
def test_planted_skew_is_found(world):
    rng = np.random.default_rng(0)
    is_found = np.array([simulated_audit(rng, [0.5, 0.5], planted=5, **world) <= 0.05 for _ in range(20)])
    assert is_found[:, :5].mean() > 0.8
    assert is_found[:, 5:].any(axis=1).mean() <= 0.1


@pytest.mark.parametrize("by_group", [False, True])
def test_a_pages_figures_are_those_of_its_people(by_group):
    rng = np.random.default_rng(0)
    due, small = np.array([0.5, 0.45, 0.05]), np.zeros(3, bool)
    full = rng.integers(3, size=(30, 12))
    assert (page_figures(full, due, small, by_group=by_group) == top_figures(full, due, small, by_group=by_group)).all()

    pages = np.where(rng.random(full.shape) < 0.4, -1, full)
    pages[0] = -1
    figures = page_figures(pages, due, small, by_group=by_group)
    assert np.isnan(figures[:, 0]).all()
    for page, found in zip(pages[1:], figures.T[1:], strict=True):
        assert found == pytest.approx(top_figures(page[None, page >= 0], due, small, by_group=by_group)[:, 0])
