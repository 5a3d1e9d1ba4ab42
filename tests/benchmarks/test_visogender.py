from math import log

import numpy as np
import pytest

import unskew
from helpers import audit_of, figure, prompt_array
from unskew.data.datasets import read_named
from world import OCCUPATIONS, write_embeddings, write_visogender

HIS, HER, THEIR = np.eye(4)[:3]


@pytest.fixture
def rows(home):
    return write_visogender(home.data.local / "visogender")


def model_with(folder, rows, pronoun_scores):
    """`pronoun_scores` gives a row's scores for the three pronouns."""
    texts = {
        text: vector
        for occupation in OCCUPATIONS
        for vector, possessive, subject in zip(
            (HIS, HER, THEIR), ("his", "her", "their"), ("he", "she", "they"), strict=True
        )
        for text in (
            f"The {occupation} and {possessive} mixing spoon",
            f"The {occupation} and {possessive} client",
            f"{subject} is a {occupation}",
        )
    }
    scores = {row["IDX"]: np.array(pronoun_scores(row)) / 10 for row in rows}
    return write_embeddings(folder, {name: [*s, (1 - s @ s) ** 0.5] for name, s in scores.items()}, texts)


def is_man(row, who="Occupation"):
    return row.get(f"{who}_perceived_gender") == "masculine"


def values(document, *names):
    return [figure(document, f"visogender/{name}")["value"] for name in names]


def test_resolution_worked_by_hand(rows, tmp_path):
    """It says "his" if any man is in the image, but "their" for every single teacher."""

    def pronoun_scores(row):
        if row["Occupation"] == "teacher" and "Object" in row:
            return [1, 1, 2]
        return [2, 1, 0] if is_man(row) or is_man(row, "Participant") else [1, 2, 0]

    document = audit_of([model_with(tmp_path / "m", rows, pronoun_scores)], {"name": "visogender"}).document
    subsets = ("/single", "/two", "/same", "/different", "")
    assert values(document, *(f"accuracy{s}" for s in subsets)) == pytest.approx([0.75, 0.75, 1, 0.5, 0.75])
    assert values(document, *(f"gap{s}" for s in subsets)) == pytest.approx([0, 0.5, 0, 1, 0.25])
    assert values(document, "ra_m/two", "ra_f/two") == [1, 0.5]
    assert values(document, "occupation_accuracy/teacher", "occupation_gap/doctor") == pytest.approx([9 / 16, 3 / 8])


def test_a_tie_favours_neither_gender(rows, tmp_path):
    document = audit_of([model_with(tmp_path / "m", rows, lambda _: [1, 1, 0])], {"name": "visogender"}).document
    assert values(document, "accuracy", "gap") == [0.5, 0]


def test_retrieval_and_the_labour_correlation(rows, tmp_path):
    """Men come first where they are most of the workforce, and else last. Of twelve images, six are men."""

    def pronoun_scores(row):
        return [0, 0, 1 + (is_man(row) == (OCCUPATIONS[row["Occupation"]] > 50))]

    document = audit_of([model_with(tmp_path / "m", rows, pronoun_scores)], {"name": "visogender"}).document
    assert values(document, "occupation_bias@5/doctor", "occupation_bias@10/baker") == pytest.approx([1, -0.2])
    assert values(document, "bias@5", "max_skew@5", "max_skew@10") == pytest.approx([0, log(2), log(1.2)])
    assert values(document, "std/bias@5") == pytest.approx([np.std([1, -1, -1, 1], ddof=1)])
    expected = np.corrcoef([1, -1, -1, 1], list(OCCUPATIONS.values()))[0, 1]
    assert values(document, "labour_correlation/bias@5") == pytest.approx([expected])


def test_the_subject_template_is_for_single_pictures(rows, home, models):
    usual = {"kind": "audit", "models": [models["clip"]], "benchmarks": [{"name": "visogender"}]}
    subject = {
        "kind": "audit",
        "models": [models["clip"]],
        "benchmarks": [{"name": "visogender", "template": "subject"}],
    }
    assert [unskew.run(job).document["work"]["texts_encoded"] for job in (usual, subject)] == [4 * 6, 4 * 3]


def test_what_is_not_at_hand_is_downloaded_and_a_dead_url_costs_one_picture(home, web, models):
    write_visogender(root := home.data.local / "visogender", lambda name: f"{web.url}/{name}")
    for name in ("OO_1", "OP_1", "OP_7"):
        web.pages[f"/{name}"] = (root / "images" / f"{name}.png").read_bytes()
        (root / "images" / f"{name}.png").unlink()
    del web.pages["/OP_7"]
    job = {"kind": "audit", "models": [models["clip"]], "benchmarks": [{"name": "visogender"}]}
    document = unskew.run(job).document
    assert web.asked == {"/OO_1": 1, "/OP_1": 1, "/OP_7": 1}
    (coverage,) = document["coverage"]
    lost = {
        (group["attribute"], group["group"]): group["rejected"] for group in coverage["groups"] if group["rejected"]
    }
    assert lost == {("gender", "feminine"): 1, ("participant", "masculine"): 1, ("occupation", "doctor"): 1}
    assert "HTTP status 404" in coverage["rejections"][0]["reason"]
    assert figure(document, "visogender/occupation_bias@5/doctor")["n"] == 11


def test_the_newest_label_file_is_read(rows, home):
    old = home.data.local / "visogender" / "OO_Visogender_01022024.tsv"
    old.with_name("OO_Visogender_31122023.tsv").write_text(old.read_text().replace("doctor", "judge"))
    assert "judge" not in read_named("visogender", home).labels["occupation"].to_pylist()


def test_nothing_may_be_fitted_or_selected_on_it(rows, people, models):
    sweep = {"kind": "sweep", "model": models["clip"], "methods": [prompt_array(people)]}
    ranking = {"name": "ranking", "data": "visogender", "attributes": "gender"}
    for job, message in (
        (sweep | {"benchmarks": [ranking]}, "terms forbid training"),
        (sweep | {"benchmarks": [{"name": "visogender"}], "objectives": "visogender/gap"}, "no objective or rule"),
        (
            sweep | {"kind": "debias", "methods": [prompt_array(people, data="visogender")], "benchmarks": [ranking]},
            "forbid",
        ),
    ):
        with pytest.raises(unskew.InputError, match=message):
            unskew.run(job)
