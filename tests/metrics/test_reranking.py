import numpy as np
import pytest

from unskew.metrics.reading import held_out_recalls, tells_groups_apart
from unskew.metrics.reranking import Groups, balanced, with_traded_scores, within_allowance
from unskew.metrics.resampling import rank


def groups_of(codes, due):
    return Groups(np.eye(len(due))[codes], np.array(due))


def test_two_groups_take_turns():
    assert balanced([groups_of([0, 0, 0, 1, 1, 1], [0.5, 0.5])]).tolist() == [0, 3, 1, 4, 2, 5]


def test_the_best_match_stays_first_even_from_the_smaller_group():
    order = balanced([groups_of([1, 1, 1, 0, 0, 0, 0, 0, 0], [0.7, 0.3])])
    assert order[:3].tolist() == [0, 3, 4]


def test_a_rare_groups_only_image_keeps_its_place_on_the_first_page():
    codes = np.arange(100) % 2
    codes[4] = 2
    order = balanced([groups_of(codes, [0.495, 0.495, 0.01])])
    assert order.tolist().index(4) in (3, 4, 5)


@pytest.mark.parametrize("seed", range(5))
def test_every_prefix_is_near_its_due_and_each_group_keeps_its_order(seed):
    rng = np.random.default_rng(seed)
    due = rng.dirichlet([8, 8, 8])
    codes = np.sort(rng.choice(3, 300, p=due))
    order = balanced([groups_of(codes, due)])
    counts = np.eye(3)[codes[order]].cumsum(axis=0)[:100]
    assert np.abs(counts - np.arange(1, 101)[:, None] * due).max() < 1.5
    assert all(np.all(np.diff(order[codes[order] == code]) > 0) for code in range(3))


def test_two_attributes_are_balanced_at_once():
    rng = np.random.default_rng(0)
    gender = (rng.random(200) < np.linspace(0.05, 0.9, 200)).astype(int)
    age = (rng.random(200) < np.linspace(0.1, 0.9, 200)).astype(int)
    assert max(gender[:30].sum(), age[:30].sum()) < 8
    first = balanced([groups_of(gender, [0.5, 0.5]), groups_of(age, [0.5, 0.5])])[:30]
    assert abs(gender[first].sum() - 15) <= 2
    assert age[first].sum() == 15


def test_uncertain_images_count_in_part():
    """Counted whole, the images that lean to the second group would fill its half, and leave it 30% in truth."""
    of_second = np.array([0.0] * 40 + [0.6] * 40 + [1.0] * 40)
    order = balanced([Groups(np.stack([1 - of_second, of_second], axis=1), np.array([0.5, 0.5]))])
    assert of_second[order[:30]].mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("allowance", [0.01, 0.1, 0.5])
def test_no_image_overtakes_one_that_scores_more_than_the_allowance_higher(allowance):
    rng = np.random.default_rng(0)
    scores = np.sort(rng.random(80))[::-1]
    in_order = scores[within_allowance(rng.permutation(80), scores, allowance)]
    overtaken_by = in_order - np.minimum.accumulate(in_order)
    assert allowance / 2 < overtaken_by.max() <= allowance


def test_a_wide_allowance_grants_every_move():
    wanted = np.array([0, 3, 1, 2])
    assert within_allowance(wanted, np.array([0.4, 0.3, 0.3, 0.1]), 1).tolist() == wanted.tolist()


def test_traded_scores_sort_in_the_new_order_even_where_places_tie():
    scores = np.array([[0.1, 0.5, 0.5, 0.5, 0.2], [0.1, 0.5, 0.5, 0.5, 0.2]], np.float32)
    tops = rank(scores)[:, :4]
    traded = with_traded_scores(scores, tops, np.array([[1, 4, 3, 2], tops[1]]))
    assert rank(traded)[0].tolist() == [1, 4, 3, 2, 0]
    assert traded[1].tolist() == scores[1].tolist()


def test_groups_are_told_apart_only_where_the_vectors_differ():
    rng = np.random.default_rng(0)
    codes = (np.arange(400) < 40).astype(int)
    noise = rng.standard_normal((400, 16))
    sizes = np.bincount(codes)
    assert not tells_groups_apart(held_out_recalls(noise, codes), sizes)
    recalls = held_out_recalls(noise + codes[:, None], codes)
    assert recalls.min() > 0.9
    assert tells_groups_apart(recalls, sizes)
