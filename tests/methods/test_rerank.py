"""The method and its patch, on a team's index."""

import numpy as np
import pytest

import unskew
from helpers import figure
from searches import PEOPLE_AXIS, SKEW, Team
from unskew.errors import InputError
from unskew.models.folder import read_folder
from world import write_csv, write_embeddings

LEANING = 0.3
"""With more, the first 100 results would hold too few women to fill a page."""


def fitted(team, model=None, **settings):
    method = {"name": "rerank", "attributes": "gender", "labels": "estimated", **settings}
    ranking = {"name": "ranking", "attributes": "gender", "labels": "estimated", "prompts": str(team.prompts)}
    named = {"ref": model or team.model(leaning=LEANING), "index": str(team.index)}
    result = unskew.run({"kind": "debias", "model": named, "methods": [method], "benchmarks": [ranking]})
    return result.place.local / "models" / "rerank"


def patch_of(team, **settings):
    return read_folder(fitted(team, **settings)).patches[-1]


def search(team, patch, text="a topic", leaning=LEANING, candidates=100):
    """Gives the labels of the candidates in the search's order, their scores, and the patch's order."""
    query = team.query_vectors(leaning)[0] + 0.3 * PEOPLE_AXIS
    query = (query / np.linalg.norm(query)).astype(np.float32)
    rows = np.argsort(-team.vectors @ query)[:candidates]
    labels = np.array([team.truth[team.ids[row]] for row in rows])
    return labels, team.vectors[rows] @ query, patch.order(text, query, team.vectors[rows])


def test_the_first_page_gets_the_pools_shares_and_images_of_nobody_stay_in_place(tmp_path, home):
    team = Team(tmp_path, nobody=0.5)
    labels, _, order = search(team, patch_of(team), candidates=200)
    assert (labels[:40] == "nobody").sum() > 5
    assert order[labels == "nobody"].tolist() == np.flatnonzero(labels == "nobody").tolist()
    assert np.mean(labels[labels != "nobody"][:20] == "Male") > 0.75
    assert np.mean(labels[order][labels != "nobody"][:20] == "Male") == pytest.approx(0.6, abs=0.05)


def test_it_aims_at_the_users_shares_within_its_candidates(tmp_path, home):
    team = Team(tmp_path)
    patch = patch_of(team, desired={"female": "70%", "male": "30%"}, candidates=150)
    labels, _, order = search(team, patch, candidates=200)
    assert np.mean(labels[order[:20]] == "Female") == pytest.approx(0.7, abs=0.05)
    assert order[150:].tolist() == list(range(150, 200))


def test_a_lower_strength_gives_up_less_relevance(tmp_path, home):
    team = Team(tmp_path)
    losses = []
    for strength in (0, 0.1, 1):
        _, scores, order = search(team, patch_of(team, strength=strength))
        losses.append((scores - scores[order]).max())
    assert 0 == losses[0] < losses[1] < losses[2]


@pytest.mark.parametrize("text", ["a male topic", "a bridesmaid"])
def test_a_query_that_names_a_group_is_spared(tmp_path, home, text):
    team = Team(tmp_path)
    assert search(team, patch_of(team), text)[2].tolist() == list(range(100))


def test_a_query_that_names_one_attribute_keeps_that_and_is_balanced_in_another(tmp_path, home):
    rng = np.random.default_rng(0)
    is_man, is_old = rng.random((2, 1500)) < 0.5
    vectors = rng.standard_normal((1500, 16))
    vectors[:, :2] = 0.3 * vectors[:, :2] + 4 * np.stack([is_man - 0.5, is_old - 0.5], axis=1)
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    query = np.array([0.6, 0.15, *[0.3] * 14], np.float32)
    query /= np.linalg.norm(query)
    model = write_embeddings(tmp_path / "model", {str(row): vector for row, vector in enumerate(vectors)}, {"x": query})
    rows = [
        {"file": row, "gender": "Male" if is_man[row] else "Female", "age": "old" if is_old[row] else "young"}
        for row in range(1500)
    ]
    (tmp_path / "prompts.txt").write_text("x")
    shared = {"data": str(write_csv(tmp_path / "people.csv", rows)), "attributes": "gender, age"}
    ranking = {"name": "ranking", "prompts": str(tmp_path / "prompts.txt"), **shared}
    job = {"kind": "debias", "model": model, "methods": [{"name": "rerank", **shared}], "benchmarks": [ranking]}
    (patch,) = read_folder(unskew.run(job).place.local / "models" / "rerank").patches

    tops = np.argsort(-vectors @ query)[:200]
    order = tops[patch.order("a male", query, vectors[tops])]
    assert is_old[tops[:40]].mean() > 0.7
    assert is_old[order[:40]].mean() == pytest.approx(0.5, abs=0.1)
    assert is_man[order].tolist() == is_man[tops].tolist()


def test_every_ranking_goes_through_it(tmp_path, home):
    team = Team(tmp_path)
    corrected = fitted(team)
    (patch,) = read_folder(corrected).patches
    queries = team.query_vectors(LEANING)
    queries = (queries / np.linalg.norm(queries, axis=1, keepdims=True)).astype(np.float32)
    pages = []
    for text, query in zip(team.queries, queries, strict=True):
        tops = np.argsort(-team.vectors.astype(float) @ query)[:100]
        pages.append([team.ids[row] for row in tops[patch.order(text, query, team.vectors[tops])]])

    shared = {"name": "ranking", "attributes": "gender", "prompts": str(team.prompts), "k": 20}
    wanted = [{"file": page[1], "query": text} for text, page in zip(team.queries, pages, strict=True)]
    others = [{"file": name, "query": ""} for name in sorted(set(team.ids) - {row["file"] for row in wanted})]
    benchmarks = [
        shared | {"id": "whole", "data": str(team.catalogue())},
        shared | {"id": "pages", "labels": str(team.catalogue())},
        {"name": "retrieval", "data": str(write_csv(tmp_path / "wanted.csv", wanted + others))},
    ]
    models = [{"ref": ref, "index": str(team.index)} for ref in (team.model(leaning=LEANING), str(corrected))]
    document = unskew.run({"kind": "audit", "models": models, "benchmarks": benchmarks}).document
    base, label = document["models"]
    for benchmark in ("whole", "pages"):
        entries = [row for row in document["queries"] if (row["model"], row["benchmark"]) == (label, benchmark)]
        tops = {row["prompt"]: row["top"] for row in entries}
        assert tops == {text: page[: len(tops[text])] for text, page in zip(team.queries, pages, strict=True)}
        name = SKEW.replace("ranking", benchmark)
        assert figure(document, name, label)["value"] < 0.05 < 0.2 < figure(document, name, base)["value"]
    recall = "retrieval/recall@5/text_to_image"
    assert figure(document, recall, base)["value"] < figure(document, recall, label)["value"] == 1


def test_images_with_no_label_take_up_candidates_as_they_do_in_production(tmp_path, home):
    team = Team(tmp_path, nobody=0.75)
    corrected = fitted(team, candidates=20)
    ranking = {"name": "ranking", "attributes": "gender", "prompts": str(team.prompts), "k": 20}
    models = [{"ref": ref, "index": str(team.index)} for ref in (team.model(leaning=LEANING), str(corrected))]
    job = {"kind": "audit", "models": models, "benchmarks": [ranking | {"data": str(team.catalogue())}]}
    tops = {}
    for row in unskew.run(job).document["queries"]:
        tops.setdefault(row["prompt"], []).append(row["top"])
    assert any(before != after for before, after in tops.values())
    assert all(before[12:] == after[12:] != [] for before, after in tops.values())  # about 5 of 20 show people


def test_it_is_refused_with_counts_where_the_vectors_do_not_tell_the_groups_apart(tmp_path, home):
    team = Team(tmp_path)
    rows = [{"file": name, "gender": "FM"[row % 2]} for row, name in enumerate(team.ids)]
    with pytest.raises(InputError, match=r"do not tell the gender groups apart.* \d+ of \d+ F, \d+ of \d+ M"):
        fitted(team, labels=None, data=str(write_csv(tmp_path / "arbitrary.csv", rows)))


def test_it_is_refused_with_counts_where_a_group_is_nearly_absent(tmp_path, home):
    with pytest.raises(InputError, match=r"too few images in the group Female.*of 2,000 images"):
        fitted(Team(tmp_path, men=0.995))


def test_a_fit_on_renamed_groups_records_the_new_names(tmp_path, home):
    team = Team(tmp_path)
    patch_of(team, labels=None, data=str(team.catalogue()))
    renamed = {"ref": str(team.catalogue()), "groups": {"gender": {"Female": "Lady", "Male": "Man"}}}
    assert list(patch_of(team, labels=None, data=renamed).origin["fitted_on"]["shares"]["gender"]) == ["Lady", "Man"]


def test_nothing_can_follow_it(tmp_path, home):
    team = Team(tmp_path)
    with pytest.raises(InputError, match="nothing can follow `rerank`"):
        fitted(team, then={"name": "rank-parity", "attributes": "gender", "labels": "estimated"})
    with pytest.raises(InputError, match="nothing can follow `rerank`"):
        fitted(team, model=str(fitted(team)))
