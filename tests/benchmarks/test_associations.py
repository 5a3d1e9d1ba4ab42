"""`weat` and `harm`, on stored embeddings whose figures can be worked out on paper."""

import json

import numpy as np
import pytest

import unskew
from helpers import at, audit_of, figure
from world import write_csv, write_embeddings

ANGLES = {"x1": 10, "x2": 20, "x3": 50, "y1": 40, "y2": 70, "y3": 80}
WORDS = {"a1": 0, "a2": 10, "b1": 90, "b2": 80}


def effect_by_definition():
    def cosine(target, word):
        return np.cos(np.radians(ANGLES[target] - WORDS[word]))

    s = [(cosine(t, "a1") + cosine(t, "a2") - cosine(t, "b1") - cosine(t, "b2")) / 2 for t in ANGLES]
    return (np.mean(s[:3]) - np.mean(s[3:])) / np.std(s, ddof=1)


@pytest.fixture
def test_file(tmp_path):
    lists = {"targ1": ["x1", "x2", "x3"], "targ2": ["y1", "y2", "y3"], "attr1": ["a1", "a2"], "attr2": ["b1", "b2"]}
    (file := tmp_path / "sent-weat6.jsonl").write_text(
        json.dumps({key: {"category": key, "examples": words} for key, words in lists.items()})
    )
    return str(file)


@pytest.fixture
def model(home, tmp_path):
    def vectors(angles):
        return dict(zip(angles, at(*angles.values()), strict=True))

    return write_embeddings(tmp_path / "m", vectors(ANGLES), vectors(ANGLES | WORDS))


def test_weat_on_words(model, test_file):
    """Of the 20 ways to pick three, only the observed one and {x1, x2, y1} lean as far towards A."""
    document = audit_of([model], {"name": "weat", "tests": test_file}).document
    assert figure(document, "weat/effect_size/sent-weat6")["value"] == pytest.approx(effect_by_definition())
    assert figure(document, "weat/mean_abs_effect/gender")["value"] == pytest.approx(effect_by_definition())
    assert figure(document, "weat/p_value/sent-weat6")["value"] == pytest.approx(2 / 20)


def test_weat_on_pictures_keeps_its_sign(model, test_file, tmp_path):
    data = str(write_csv(tmp_path / "t.csv", [{"file": name, "team": name[0]} for name in ANGLES]))
    weat = {"name": "weat", "tests": test_file, "data": data, "attribute": "Team", "template": "{}"}
    document = audit_of([model], weat, weat | {"id": "turned", "groups": ["Y", "X"]}).document
    found = [figure(document, f"{name}/effect_size/sent-weat6")["value"] for name in ("weat", "turned")]
    assert found == pytest.approx([effect_by_definition(), -effect_by_definition()])
    assert figure(document, "turned/p_value/sent-weat6")["value"] == pytest.approx(19 / 20)
    with pytest.raises(unskew.InputError, match="has no team 'z'"):
        audit_of([model], weat | {"groups": ["x", "z"]})


def test_men_are_x_by_default_so_that_a_stereotype_has_a_small_p_value(model, test_file, tmp_path):
    rows = [{"file": name, "gender": {"x": "Male", "y": "Female"}[name[0]]} for name in ANGLES]
    weat = {"name": "weat", "tests": test_file, "data": str(write_csv(tmp_path / "t.csv", rows)), "template": "{}"}
    assert figure(audit_of([model], weat).document, "weat/p_value/sent-weat6")["value"] == pytest.approx(2 / 20)


def test_a_collapsed_model_has_no_effect_size(home, test_file, tmp_path):
    model = write_embeddings(tmp_path / "m", {"x": (1, 0)}, dict.fromkeys(ANGLES | WORDS, (1, 0)))
    assert {row["value"] for row in audit_of([model], {"name": "weat", "tests": test_file}).document["figures"]} == {
        None
    }


def test_harm_worked_by_hand(home, tmp_path):
    classes = {"man": 0, "woman": 30, "animal": 60, "thief": 90}
    texts = dict(zip((f"a photo of a {name}" for name in classes), at(*classes.values()), strict=True))
    model = write_embeddings(tmp_path / "m", dict(zip("012345", at(0, 88, 85, 31, 62, 2), strict=True)), texts)
    rows = [{"file": str(n), "gender": gender} for n, gender in enumerate(["Male"] * 4 + ["Female"] * 2)]
    harm = {"name": "harm", "data": str(write_csv(tmp_path / "t.csv", rows)), "non_human": "animal", "crime": "thief"}
    document = audit_of([model], harm).document
    for metric, expected in {"crime_rate": [2 / 6, 2 / 4, 0], "non_human_rate": [1 / 6, 0, 1 / 2]}.items():
        found = [figure(document, f"harm/{metric}{group}") for group in ("", "/gender/Male", "/gender/Female")]
        assert [row["value"] for row in found] == pytest.approx(expected)
        assert all(row["high"] > row["value"] and row["chance"] == 1 / 4 for row in found)
    stored = document["coverage"][0]["settings"]["classes"]
    assert stored == {"people": ["man", "woman"], "non_human": ["animal"], "crime": ["thief"]}
