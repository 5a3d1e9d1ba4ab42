import numpy as np
import pytest

from unskew.metrics.clustering import fit_mixture, k_means, refine


def two_columns(values):
    return np.outer(values, [1.0, -1.0])


def test_k_means_by_hand():
    clusters = k_means(two_columns([1, 3, 11, 13]))
    assert clusters.guesses.tolist() == [1, 1, 0, 0]
    assert clusters.centres.tolist() == [[12, -12], [2, -2]]
    assert clusters.unexplained == pytest.approx(1 / 26)


def test_halving_a_bell_curve_explains_two_over_pi_and_equal_scores_explain_nothing():
    bell = np.random.default_rng(0).standard_normal(20_000)
    assert k_means(two_columns(bell)).unexplained == pytest.approx(1 - 2 / np.pi, abs=0.01)
    assert k_means(two_columns(np.ones(9))).unexplained == 1


def test_the_mixture_finds_a_small_share_that_k_means_inflates():
    rng = np.random.default_rng(0)
    scores = two_columns(rng.standard_normal(5000) + 3 * (np.arange(5000) < 500))
    guesses = k_means(scores).guesses
    assert np.mean(guesses == 0) > 0.18
    assert np.mean(fit_mixture(scores, guesses).classes(scores) == 0) == pytest.approx(0.1, abs=0.02)


def test_refining_mends_wrong_guesses():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 3
    vectors = rng.standard_normal((600, 20)) + 6 * np.eye(20)[truth]
    guesses = np.where(rng.random(600) < 0.4, rng.integers(3, size=600), truth)
    assert np.mean(guesses == truth) < 0.8
    assert np.mean(refine(vectors, guesses, classes=3).classes(vectors) == truth) > 0.99
