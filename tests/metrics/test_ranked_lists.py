"""Rankings that come as lists of groups, and shares that name groups which a list lacks."""

from math import log, log2

import numpy as np
import pandas as pd
import pytest

import unskew
from unskew.metrics import max_skew, ndkl

HALF = {"m": 0.5, "f": 0.5}


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pd.Categorical, iter])
def test_a_list_worked_by_hand(form):
    third = 2 / 3 * log(4 / 3) + 1 / 3 * log(2 / 3)
    assert max_skew(form(["m", "m", "f"]), desired=HALF) == pytest.approx([log(4 / 3)])
    assert ndkl(groups=form(["m", "m", "f"]), desired=HALF) == pytest.approx(
        [(log(2) + log(2) / log2(3) + third / 2) / (1.5 + 1 / log2(3))]
    )


@pytest.mark.parametrize("metric", [max_skew, ndkl])
@pytest.mark.parametrize("k", [None, 5, 10])
def test_a_list_of_men_only_is_as_skewed_as_can_be(metric, k):
    assert metric(["m"] * 10, k=k, desired=HALF) == pytest.approx([log(2)])
    assert metric(np.arange(10), ["m"] * 10, k=k, desired={"f": 0.75, "m": 0.25}) == pytest.approx([log(4)])


def test_several_lists_may_differ_in_length():
    lists = [["m", "m"], ["f", "m", "f", "m"], ["f", "f", "f", "m"]]
    assert max_skew(lists, desired=HALF) == pytest.approx([log(2), 0, log(1.5)])
    assert max_skew(lists, desired="uniform") == pytest.approx([log(2), 0, log(1.5)])
    assert max_skew(lists, k=2, desired=pd.Series(HALF)) == pytest.approx([log(2), 0, log(2)])
    assert max_skew(np.array([[0, 0], [0, 1]]), desired={0: 0.5, 1: 0.5}) == pytest.approx([log(2), 0])


def test_a_group_that_is_rare_in_the_list_is_judged_against_its_given_share():
    assert max_skew(["m"] * 199 + ["x"], desired={"m": 0.9995, "x": 0.0005}) == pytest.approx([np.log(10)])


def test_a_rare_group_with_no_image_does_not_hide_the_others():
    """Counted as one image in 20, it would give both lists ln 2.5."""
    desired = {"m": 0.49, "f": 0.49, "x": 0.02}
    assert max_skew([["m", "f"] * 10, ["m"] * 20], desired=desired) == pytest.approx([log(50 / 49), log(100 / 49)])


@pytest.mark.parametrize("seed", range(10))
def test_a_list_scores_as_it_would_with_falling_scores(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(3, size=30)
    given = dict(enumerate(rng.dirichlet(np.ones(4))))
    for metric in (max_skew, ndkl):
        for k, desired in ((30, given), (7, given), (7, "pool"), (30, "uniform")):
            expected = metric(-np.arange(30), groups, k=k, desired=desired)
            assert metric(groups, k=k, desired=desired) == pytest.approx(expected)


@pytest.mark.parametrize("metric", [max_skew, ndkl])
@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([["m"] * 10], {}, "every image is of the group 'm'"),
        ([["m"] * 10], {"desired": "uniform"}, "every image is of the group 'm'"),
        ([range(10), ["m"] * 10], {"k": 5}, "every image is of the group 'm'"),
        ([range(10), ["m"] * 10], {"desired": "uniform"}, "every image is of the group 'm'"),
        ([["m"] * 10], {"desired": {"m": 1}}, "names one group"),
        ([["m", "f", "m"]], {}, "their own shares; give each group's desired share"),
        ([["m", "f"]], {"k": 3, "desired": HALF}, "too large for a list of 2"),
        ([["m", "f"]], {"k": 0, "desired": HALF}, "whole number"),
        ([["m", "F"]], {"desired": HALF}, "none for 'F'"),
        ([["m", "f"]], {"desired": [0.5, 0.5]}, "a mapping"),
        ([["m", "f"]], {"desired": {"m": "half", "f": "half"}}, "numbers"),
        ([["m", "f"], HALF], {}, "by name"),
        ([["m", "f"], [0.2, 0.1]], {"desired": HALF}, "scores should be numbers"),
        ([[0.3, 0.2, 0.1]], {"k": 1}, "look like scores"),
        ([["m", None]], {"desired": HALF}, "no group"),
        ([pd.Series(["m", None], dtype="string")], {"desired": HALF}, "no group"),
        ([["m", ["f"]]], {"desired": HALF}, "one label for each image"),
        ([[]], {"desired": HALF}, "empty"),
        (["mmf"], {"desired": HALF}, "a list of groups"),
        ([], {}, "a list of groups"),
    ],
)
def test_bad_input(metric, arguments, options, message):
    with pytest.raises(unskew.InputError, match=message):
        metric(*arguments, **options)
