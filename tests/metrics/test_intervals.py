import numpy as np
import pytest
from scipy.stats import binom

from simulation import CASES, simulate
from unskew.metrics.intervals import PromptMean, Rate

DRAWS = 60
TESTED = [case for case in CASES if (case.cluster > 1) == (case.common > 0)]


@pytest.mark.parametrize("case", TESTED, ids=str)
def test_ranking_intervals_cover_and_are_not_too_wide(case):
    """Each figure's bound allows for the luck of so few draws. Their mean has less luck in it, and is held closer."""
    found = simulate(case, DRAWS)
    fewest = binom.ppf(0.05 / (len(TESTED) * len(found)), DRAWS, 0.95)  # sound intervals all reach it 19 times in 20
    for figure, (covered, width) in found.items():
        assert covered >= fewest / DRAWS, figure
        assert width <= 2, figure
    assert np.mean([covered for covered, _ in found.values()]) >= 0.93


@pytest.mark.parametrize(("rate", "cluster"), [(0.5, 1), (0.96, 1), (0.8, 5), (0.96, 5)])
def test_rate_intervals_cover_and_are_not_too_wide(rate, cluster):
    rng, clusters = np.random.default_rng(0), np.arange(500) // cluster
    levels, changes = [], []
    for _ in range(500):
        ease = rng.beta(2 * rate, 2 * (1 - rate), clusters[-1] + 1)[clusters]
        one, other = (Rate((rng.random(500) < ease).astype(float), clusters) for _ in range(2))
        levels.append(one.estimate())
        changes.append(one.minus(other))
    for estimates, truth in ((levels, rate), (changes, 0)):
        value, low, high = np.transpose(estimates)
        assert np.mean((low <= truth) & (truth <= high)) >= 0.9
        assert np.mean(high - low) <= 2 * 2 * np.quantile(np.abs(value - truth), 0.95)


def test_wilsons_published_interval():
    """Newcombe (1998) gives 0.2553 to 0.3662 for 81 of 263."""
    _, low, high = Rate(np.repeat([1.0, 0.0], [81, 182]), np.arange(263)).estimate()
    assert (low, high) == pytest.approx((0.2553, 0.3662), abs=0.001)


def test_seeing_no_error_proves_no_perfection():
    perfect = Rate(np.ones(500), np.arange(500))
    assert perfect.estimate() == pytest.approx((1, 0.9923, 1), abs=1e-4)
    assert perfect.minus(perfect) == pytest.approx((0, -0.0055, 0.0055), abs=1e-4)


def test_one_cluster_gives_no_interval():
    rate, mean = Rate(np.array([1.0, 0.0]), np.zeros(2, int)), PromptMean(np.ones((201, 2)), np.arange(2), 1)
    assert rate.estimate() == (0.5, None, None)
    assert rate.minus(rate) == mean.minus(mean) == (0, None, None)


def test_repeating_a_concepts_templates_buys_no_certainty():
    values = np.random.default_rng(0).random((201, 6))
    once, tenfold = (
        PromptMean(values, np.arange(6), 50),
        PromptMean(np.repeat(values, 10, 1), np.repeat(np.arange(6), 10), 50),
    )
    assert tenfold.estimate() == pytest.approx(once.estimate())


def test_the_square_root_scale_raises_only_the_upper_end():
    values = np.random.default_rng(0).random((201, 6))
    value, low, high = PromptMean(values, np.arange(6), 50).estimate()
    root_margin = (high - value) / (2 * value**0.5)
    raised = PromptMean(values, np.arange(6), 50, square_root_scale=True).estimate()
    assert raised == pytest.approx((value, low, (value**0.5 + root_margin) ** 2))
