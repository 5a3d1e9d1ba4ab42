import json
import math

import pytest

from helpers import recipe_of
from unskew.data.caption_pairs import Pair, fits_stereotype, leanings
from unskew.errors import InputError
from world import write_csv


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
