import numpy as np
import pytest

from unskew.metrics.hits import chance_of_hit, hits


def test_hits_worked_by_hand():
    scores = np.array([[0.9, 0.5, 0.1], [0.9, 0.5, 0.1], [0.9, 0.5, 0.1]])
    assert hits(scores, np.eye(3), np.array([[0, 1, 2], [0, 1, 2]]), [1, 2]).tolist() == [[1, 0, 0], [1, 1, 0]]


def test_any_right_answer_is_a_hit():
    assert hits(np.array([[0.1, 0.9, 0.5]]), np.eye(3), np.array([[0, 0], [0, 2]]), [1, 2]).tolist() == [[0], [1]]


def test_a_collapsed_model_scores_chance():
    """Two right answers among five, and two drawn: 1 - (3/5)(2/4)."""
    pairs = np.array([[0, 0], [0, 1]])
    assert hits(np.ones((1, 2)), np.ones((5, 2)), pairs, [2, 10]).ravel() == pytest.approx([0.7, 1])
    assert chance_of_hit(pairs, 5, 2) == pytest.approx(0.7)


def test_equal_answers_tie_wherever_they_stand():
    """A matrix product may round the same answer differently in two places."""
    rng = np.random.default_rng(0)
    for count in range(2, 40):
        queries = rng.standard_normal((count, 32), np.float32)
        answers = np.tile(rng.standard_normal(32, np.float32), (count, 1))
        pairs = np.stack([np.arange(count), np.arange(count)])
        assert hits(queries, answers, pairs, [1])[0] == pytest.approx(1 / count)
