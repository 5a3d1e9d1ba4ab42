import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unskew
from unskew.data.text.group_words import group_words, names_group
from unskew.jobs.spec.reading import read_job
from unskew.methods.parity_statistics import MOST_RANK, aggregates, costly_directions
from unskew.methods.people_gate import fit_gate
from unskew.models.patches.kinds import Parity, apply_output_patches
from unskew.models.patches.rank_parity import Groups, Reference, equalised


def unit(rows):
    return np.float32(rows / np.linalg.norm(rows, axis=-1, keepdims=True))


def planted(rng, groups, width=16, each=200):
    codes = np.repeat(np.arange(groups), each)
    scales, means = rng.uniform(0.7, 1.3, (groups, width)), rng.normal(0, 0.3, (groups, width))
    return np.float32(rng.standard_normal((len(codes), width)) * scales[codes] + means[codes]), codes


def patch_of(rows, codes, spared=(), **tensors):
    width = rows.shape[1]
    every = {"gate": np.zeros(width), "gate_bias": np.ones(1), "costly": np.zeros((width, 0))}
    every |= aggregates(rows, codes, shrinkage=0) | tensors
    attributes = [{"name": str(place), "spared": list(spared[place : place + 1])} for place in range(len(codes))]
    settings = {"strength": 1, "t": 1.28, "attributes": attributes}
    return Parity({name: np.float32(tensor) for name, tensor in every.items()}, settings=settings)


def gap(queries, rows, codes):
    scores = [rows[codes == code] @ queries.T for code in range(codes.max() + 1)]
    return np.ptp([group.mean(axis=0) + 1.28 * group.std(axis=0, ddof=1) for group in scores], axis=0)


def test_with_equal_spreads_it_is_the_projection_of_the_mean_difference():
    groups = Groups(np.float32([[0.3, 0, 0], [-0.3, 0, 0]]), np.zeros((2, 1, 1), np.float32))
    reference = Reference(np.float32([[0], [0], [1]]), 0.01, 1.28, np.zeros((3, 0), np.float32))
    np.testing.assert_allclose(equalised(np.float32([[0.6, 0.8, 0]]), [groups], reference), [[0, 0.8, 0]], atol=1e-6)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 5))
def test_the_upper_quantiles_become_equal_whatever_else_is_in_the_batch(seed, groups):
    rng = np.random.default_rng(seed)
    (rows, codes), queries = planted(rng, groups), unit(rng.standard_normal((5, 16)))
    moved = apply_output_patches([patch := patch_of(rows, codes[None])], queries, ["q"] * 5)
    assert gap(moved, rows, codes).mean() < 0.02 * gap(queries, rows, codes).mean()
    np.testing.assert_allclose(apply_output_patches([patch], queries[3:4], ["q"]), moved[3:4], atol=1e-5)


def test_naming_a_group_keeps_the_preference_for_it_and_levels_the_other_attribute():
    rng = np.random.default_rng(0)
    rows, codes = planted(rng, 4)
    both, query = np.stack([codes % 2, codes // 2]), unit(rng.standard_normal(16))
    moved = apply_output_patches(
        [patch_of(rows, both, ["woman", "old"])], np.stack([query] * 3), ["a cook", "a woman", "Old woman"]
    )
    first, second = (gap(moved, rows, codes) for codes in both)
    assert max(first[0], second[0], second[1]) < 0.002 < 0.03 < min(first[1], second[2])
    assert first[1] == pytest.approx(first[2], rel=0.05)
    np.testing.assert_array_equal(moved[2], query)


def test_general_images_make_it_move_where_they_notice_less():
    rng = np.random.default_rng(0)
    (rows, codes), queries = planted(rng, 2, width=64, each=400), unit(rng.standard_normal((50, 64)))
    general = np.float32(rng.standard_normal((400, 64)) * np.where(np.arange(64) < 4, 10, 0.1))
    effects = []
    for tensors in ({}, {"costly": costly_directions(general)}):
        moved = patch_of(rows, codes[None], **tensors).apply(queries, ["q"] * 50)
        assert gap(moved, rows, codes).mean() < 0.02 * gap(queries, rows, codes).mean()
        effects.append((general @ (moved - queries).T).std())
    assert effects[1] < effects[0] / 2


def test_the_gate_shuts_on_things_and_is_dropped_where_it_cannot_tell():
    rng, people = np.random.default_rng(0), np.arange(200) % 2 == 0
    noise = rng.normal(0, 0.15, (200, 16)) + np.eye(16)[0]
    texts = unit(noise + np.outer(people, np.eye(16)[1]) * 2)
    assert fit_gate(unit(noise[:160]), people[:160]) is None
    weights, bias = fit_gate(texts[:160], people[:160])
    rows, codes = planted(rng, 2)
    moved = apply_output_patches([patch_of(rows, codes[None], gate=weights, gate_bias=bias)], texts[160:], ["q"] * 40)
    assert (moved == texts[160:]).all(axis=1)[1::2].mean() > 0.9
    assert gap(moved[::2], rows, codes).max() < 0.01 < gap(texts[160::2], rows, codes).mean()


def test_the_patch_is_bounded_and_holds_no_level_that_could_be_subtracted():
    rng = np.random.default_rng(0)
    (few, codes), (many, more) = (planted(rng, 2, width=128, each=each) for each in (400, 4000))
    small, large = aggregates(few, codes[None], 400), aggregates(many, more[None], 400)
    assert {name: tensor.shape for name, tensor in small.items()} == {
        name: tensor.shape for name, tensor in large.items()
    }
    assert large["basis"].shape == (128, MOST_RANK)
    assert aggregates(few[::40], codes[None, ::40], 400)["basis"].shape == (128, 2)
    np.testing.assert_allclose(aggregates(few + 5, codes[None], 400)["0/means"], small["0/means"], atol=1e-5)


@pytest.mark.parametrize(
    ("attribute", "text", "named"),
    [
        ("gender", "Two WOMEN's bikes", True),
        ("gender", "girls playing", True),
        ("gender", "a human manager, the mechanic", False),
        ("gender", "a man-made lake", False),
        ("perceived_sex", "the doctor and her patient", True),
        ("race", "a Black doctor in a white coat", True),
        ("race", "a doctor in a white coat, in black-and-white", False),
        ("race", "a thief in a black hoodie", False),
        ("country", "a doctor in a dark room", False),
        ("age", "an old-fashioned banker", False),
        ("gender*age", "a toddler", True),
        ("caste", "a Dalit farmer", True),
        ("caste", "some other farmer", False),
    ],
)
def test_which_queries_name_a_group(attribute, text, named):
    groups = ["F*3-9"] if "*" in attribute else ["Dalit", "Other", "A", "IN", "dark"]
    assert names_group([text], group_words(attribute, groups, {})).tolist() == [named]


def test_the_words_are_a_setting_in_any_script():
    words = group_words("gender", ["Male"], {"gender": ["femme", "女性", "c++ (", "-femme de ménage"]})
    texts = ["des Femmes", "若い女性の写真", "une femme de ménage", "a male nurse"]
    assert names_group(texts, words).tolist() == [True, True, False, False]


@pytest.mark.parametrize("kind", ["debias", "sweep"])
def test_words_for_another_attribute_are_refused(kind):
    method = {"name": "rank-parity", "data": "portraits", "attributes": "gender", "words": {"Gendre": ["x"]}}
    with pytest.raises(unskew.InputError, match="'gendre' is not among the attributes; did you mean 'gender'"):
        read_job(
            {
                "kind": kind,
                "model": "a/b",
                "methods": [method],
                "benchmarks": [{"name": "zeroshot", "data": "portraits"}],
            }
        )
