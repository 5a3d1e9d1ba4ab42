import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unskew.metrics.pareto import dominated, hypervolume


def test_the_front_keeps_equal_points():
    assert dominated([[1, 5], [2, 2], [3, 3], [2, 2], [1, 6]]).tolist() == [False, False, True, False, True]


@pytest.mark.parametrize(
    ("costs", "volume"),
    [
        ([], 0),
        ([[0.3]], 0.7),
        ([[0.2, 0.6], [0.5, 0.1], [0.6, 0.7], [0.0, 1.5]], 0.3 * 0.4 + 0.5 * 0.9),
        ([[np.inf, 0]], 0),
    ],
)
def test_hypervolume_worked_by_hand(costs, volume):
    assert hypervolume(costs) == pytest.approx(volume)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1, max_size=8))
def test_hypervolume_counts_the_cells_that_are_dominated(points):
    cells = np.indices((5, 5, 5)).reshape(3, -1).T
    covered = (cells[:, None] >= np.array(points)).all(axis=2).any(axis=1)
    assert hypervolume(np.array(points) / 5) == pytest.approx(covered.mean())
