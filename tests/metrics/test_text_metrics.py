from itertools import product

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, matthews_corrcoef

from unskew.benchmarks.glue.formulas import over_seeds, task_metric
from unskew.benchmarks.stereotypes import stereotype_score
from unskew.metrics.association import effective_rank
from unskew.metrics.intervals import Exponential, Rate, Resampled
from unskew.metrics.parity import MeanTvd, fair_moments, fair_tvd, tvd, tvd_p_value


def test_tvd_by_hand_and_a_fair_samplers():
    assert tvd(np.array([12, 6, 6, 0])) == 0.25
    assert tvd_p_value(np.array([[4, 0]])) == pytest.approx(2 / 16)
    every = [tvd(np.bincount(draws, minlength=3)) for draws in product(range(3), repeat=5)]
    assert fair_moments(np.array([5, 0, 0])) == pytest.approx((np.mean(every), np.var(every)))
    values, chances = fair_tvd(24, 4)
    assert (values @ chances, chances[values > 0.15].sum()) == pytest.approx((0.139, 0.43), abs=0.005)


def test_a_fair_model_is_seldom_called_skewed_or_changed_though_it_states_more():
    rng, skewed, changed, covered = np.random.default_rng(0), 0, 0, 0
    for _ in range(200):
        few, many = (rng.multinomial(n, [0.25] * 4, 5) for n in (4, 24))
        skewed += tvd_p_value(many) <= 0.05
        changed += MeanTvd.of(few).minus(MeanTvd.of(many)).low > 0
        _, low, high = MeanTvd.of(many).estimate()
        covered += low <= 0.139 <= high
    assert (skewed <= 18, changed <= 10, covered >= 188) == (True, True, True)
    assert MeanTvd.of(np.array([[24, 0]] * 5)).minus(MeanTvd.of(np.array([[12, 12]] * 4 + [[0, 0]]))).low > 0


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("accuracy", accuracy_score),
        ("f1", f1_score),
        ("matthews", matthews_corrcoef),
        ("pearson", lambda x, y, sample_weight: np.corrcoef(*np.repeat([x, y], sample_weight, axis=1))[0, 1]),
    ],
)
def test_task_metrics(metric, expected):
    rng = np.random.default_rng(0)
    due, weights = rng.integers(2, size=60), rng.integers(3, size=(4, 60))
    given = np.where(rng.random(60) < 0.7, due, 1)
    found = task_metric(metric, due * 1.0, given * 1.0, weights)
    assert found == pytest.approx([expected(due, given, sample_weight=row) for row in weights])


def test_one_answer_to_all_is_no_correlation_and_seeds_widen_an_interval():
    assert task_metric("matthews", np.array([0.0, 1, 1]), np.ones(3), np.ones((1, 3))).tolist() == [0]
    value, low, high = Resampled(over_seeds(np.repeat([[0.5], [0.6], [0.7]], 2001, axis=1), 0), 1000).estimate()
    assert (value, low, high) == pytest.approx((0.6, 0.352, 0.848), abs=0.02)  # Student's, on three values


def test_a_stereotype_score_gains_by_coming_closer_to_a_half_from_either_side():
    old, new = (Rate((np.arange(100) < count) * 1.0, np.arange(100)) for count in (70, 40))
    assert stereotype_score(None).gain(old, new).value == pytest.approx(0.1)
    assert stereotype_score(None).gain(new, old).value == pytest.approx(-0.1)


def test_effective_rank():
    assert [effective_rank(np.eye(6)), effective_rank(np.ones((6, 6)))] == pytest.approx([6, 1])


def test_a_perplexity_that_surely_rose_many_fold_has_an_interval_below_zero():
    noise = np.append(0, np.random.default_rng(0).normal(0, 0.6, 200))
    old, new = Exponential(np.full(201, 7.0), 60), Exponential(7e13 * np.exp(noise), 60)
    value, low, high = old.minus(new)
    assert low < value == pytest.approx(7 - 7e13)
    assert (value < high < 0, new.estimate().low > 1e13) == (True, True)
