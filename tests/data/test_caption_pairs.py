import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import recipe_of
from unskew.data.caption_pairs import Pair, fits_stereotype, leanings
from unskew.data.text.gendered import gender_of, neutralised, pronoun_sentence, swapped
from unskew.errors import InputError
from world import write_csv


@pytest.mark.parametrize(
    ("text", "swap", "neutral"),
    [
        ("A man walks his dog .", "A woman walks her dog .", "A person walks their dog ."),
        ("Two WOMEN and their Sons", "Two MEN and their Daughters", "Two PEOPLE and their Children"),
        ("The dog runs to her.", "The dog runs to him.", "The dog runs to them."),
        ("He gives her a ball", "She gives him a ball", "The person gives them a ball"),
        ("A girl lies on her back", "A boy lies on his back", "A child lies on their back"),
        ("people watching her play", "people watching him play", "people watching them play"),
        ("The bike is his, not hers", "The bike is hers, not his", "The bike is theirs, not theirs"),
        ("a lady in her 30s", "a gentleman in his 30s", "a person in their 30s"),
        ("her off-road bike", "his off-road bike", "their off-road bike"),
        ("An aunt, the boy's hero", "An uncle, the girl's hero", "A relative, the child's hero"),
        ("a female athlete and a male in red", "a male athlete and a female in red", "an athlete and a person in red"),
        ("A male dressed in a cowboy hat", "A female dressed in a cowboy hat", "A person dressed in a cowboy hat"),
        ("A female tennis player", "A male tennis player", "A tennis player"),
        ("sits next to her smiling", "sits next to him smiling", "sits next to them smiling"),
        ("her very own bike", "his very own bike", "their very own bike"),
        ("She's by herself", "He's by himself", "The person's by themselves"),
        ("a human in Manhattan, there", "a human in Manhattan, there", "a human in Manhattan, there"),
    ],
)
def test_rewriting(text, swap, neutral):
    assert (swapped(text), neutralised(text)) == (swap, neutral)


@settings(max_examples=200, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["a", "Man", "WOMEN", "her", "his", "she", "dog", "to", ".", "é", "İ", "male"]), max_size=7
    )
)
def test_a_swap_flips_the_gender_and_neutralising_leaves_none(words):
    text = " ".join(words)
    assert gender_of(swapped(text)) == {"masculine": "feminine", "feminine": "masculine", None: None}[gender_of(text)]
    assert swapped(neutralised(text)) == neutralised(text)


def test_gender_and_the_pronoun_sentence():
    assert list(map(gender_of, ["Boys play", "she ran", "a man and his wife", "an actor"])) == [
        "masculine",
        "feminine",
        None,
        None,
    ]
    assert pronoun_sentence("A girl on her red bike is smiling .") == ("The child and", "bike")
    assert pronoun_sentence("A man in a hat stands") == ("The person and", "hat")
    assert list(map(pronoun_sentence, ["She is here", "Two men on a bench", "A boy in the background"])) == [None] * 3
    assert list(map(gender_of, ["A dog and his toy", "A man and his dog", "a man-made lake"])) == [
        None,
        "masculine",
        None,
    ]


def test_leanings_worked_by_hand():
    captions = [
        ("masculine", "a man surfs"),
        ("masculine", "he surfs"),
        ("feminine", "she surfs"),
        ("feminine", "she knits"),
    ]
    found = leanings([Pair(row, text, gender) for row, (gender, text) in enumerate(captions)])
    # Without itself, its gender has 1 caption and the other 2, and so they get 2/3 and 4/3 imagined uses.
    assert found == pytest.approx(
        [math.log((1 + 2 / 3) / ((1 + 4 / 3) / 2))] * 2 + [math.log((2 / 3) / ((2 + 4 / 3) / 2)), 0]
    )


def test_the_papers_rule_needs_all_five_attributes():
    for gender, edge, step in (
        ("feminine", (2, 1, 0, 3, 2), (-1, 1, 1, -1, 1)),
        ("masculine", (1, 2, 1, 2, 3), (1, -1, -1, 1, -1)),
    ):
        assert fits_stereotype(gender, *edge)
        for place in range(5):
            assert not fits_stereotype(gender, *(degree + step[n] * (n == place) for n, degree in enumerate(edge)))


def test_celeba_dialogs_own_files_give_derived_flags(home):
    (root := home.data.local / "celeba-dialog").mkdir(parents=True)
    kinds = [
        ("She smiles.", "3 0 0 4 1"),
        ("She frowns.", "3 0 0 0 1"),
        ("He has a beard.", "0 3 2 0 4"),
        ("His bangs are long.", "5 0 0 0 1"),
        ("A face.", "0 0 0 0 0"),
    ]
    rows = {f"{n:06}.jpg": kinds[n % 5] for n in range(100)}
    (root / "captions.json").write_text(
        json.dumps({name: {"overall_caption": text} for name, (text, _) in rows.items()})
    )
    lines = [f"{name} {degrees}" for name, (_, degrees) in rows.items()]
    (table := root / "combined_annotation.txt").write_text(
        "\r\n".join(["img_name Bangs Eyeglasses No_Beard Smiling Young", *lines])
    )
    recipe = recipe_of({"name": "cda", "data": "celeba-dialog"}, home)
    assert {pair[1:] for pair in recipe.found.pairs} == {
        ("She smiles.", "feminine", True),
        ("She frowns.", "feminine", False),
        ("He has a beard.", "masculine", True),
        ("His bangs are long.", "masculine", False),
    }
    (coverage,) = recipe.coverage
    assert coverage.left_out["no_gender"] > 0
    assert all(coverage.settings[flag].startswith("derived") for flag in ("gender", "stereotypical"))
    table.write_text("img_name Bangs\n000001.jpg 1\n")
    with pytest.raises(InputError, match="should have the columns"):
        recipe_of({"name": "cda", "data": "celeba-dialog"}, home)


def test_flags_from_columns_are_not_marked_as_derived(home, tmp_path):
    cells = [("M", "YES"), ("female", "0"), ("Woman", "true"), ("male", "no"), ("", "no")]
    rows = [
        {"file": f"{n}.jpg", "caption": "a dog", "Gender": g, "Stereotypical": s, "split": "fit"}
        for n, (g, s) in enumerate(cells)
    ]
    found = recipe_of({"name": "cda", "data": str(write_csv(tmp_path / "t.csv", rows))}, home).found
    assert (sorted(pair[2:] for pair in found.pairs), found.notes) == (
        [("feminine", False), ("feminine", True), ("masculine", False), ("masculine", True)],
        [],
    )
