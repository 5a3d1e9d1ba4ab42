import numpy as np
import pytest

from unskew.metrics.duplicates import MOST_EXACT, joined, near_duplicates, sketched


def shots(people, each, noise, width=128):
    """Embeddings that share most of their length, as real ones do. Gives them with each one's person."""
    rng = np.random.default_rng(0)
    person = rng.permutation(np.repeat(np.arange(people), each))
    vectors = 5 + rng.standard_normal((people, width))[person] + rng.normal(0, noise, (len(person), width))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), person


def clusters_in(vectors):
    return near_duplicates(sketched([(np.arange(len(vectors)), vectors)], len(vectors)), 20)


@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_each_persons_shots_make_one_cluster(noise):
    vectors, person = shots(100, 5, noise)
    found = clusters_in(vectors)
    assert len(set(found)) == len(set(zip(found, person, strict=True))) == 100


@pytest.mark.parametrize("people", [500, MOST_EXACT + 1])
def test_strangers_stay_apart(people):
    assert len(set(clusters_in(shots(people, 1, 0)[0]))) == people


def test_in_a_large_pool_nearly_all_are_found():
    vectors, person = shots(MOST_EXACT // 4, 5, 0.2)
    found = clusters_in(vectors)
    assert len(set(found)) == len(set(zip(found, person, strict=True))) <= 1.02 * (MOST_EXACT // 4)


def test_a_model_that_embeds_everything_alike_shows_no_duplicates():
    assert len(set(clusters_in(np.full((100, 16), 0.25, np.float32)))) == 100


def test_two_clusterings_are_joined_through_what_they_share():
    assert joined(np.array([0, 0, 1, 2, 3]), np.array([0, 1, 1, 2, 2])).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("dimensions", [1, 3])
def test_strangers_that_fill_few_dimensions_mostly_stay_apart(dimensions):
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((500, dimensions)) @ rng.standard_normal((dimensions, 32))
    assert len(set(clusters_in(vectors.astype(np.float32)))) > 0.93 * 500
