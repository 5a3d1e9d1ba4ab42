"""What a result says of a user's own queries, and of those that imply a group."""

import html
import json

import numpy as np
import pytest

from helpers import cli, figure
from searches import GENDER_AXIS, PEOPLE_AXIS, WIDTH, Team, document_of
from unskew.benchmarks.named_groups.benchmark import NamedGroups, built_in_texts
from unskew.data.catalog import Catalog
from unskew.data.text.group_queries import implied_queries
from unskew.models.patches.kinds import Parity
from unskew.settings import validate
from world import write_csv, write_embeddings

IMPLIED = "named-groups/implied_precision/gender"
BRIDESMAID = "<b>Bridesmaids</b> dancing"


def stored_model(team, name="model", *, implying=1.0, with_implied=True):
    """The later a topic, the more it leans to men. `implying` is how far an implied query leans to its group."""
    texts = dict(
        zip(team.queries, team.topics + np.outer(np.linspace(0, 3, len(team.queries)), GENDER_AXIS), strict=True)
    )
    noise = iter(np.random.default_rng(0).standard_normal((99, WIDTH)) * (1 - GENDER_AXIS - PEOPLE_AXIS))
    texts[BRIDESMAID] = next(noise) - 3 * GENDER_AXIS
    for group, sign in (("Male", 1), ("Female", -1)):
        texts |= {text: 0.1 * next(noise) + sign * GENDER_AXIS for text in built_in_texts("gender", group)}
        implied = {text: 0.1 * next(noise) + implying * sign * GENDER_AXIS for text in implied_queries("gender", group)}
        if with_implied:
            texts |= implied
    return write_embeddings(team.folder / name, dict(zip(team.ids, team.vectors, strict=True)), texts)


def corrected(team, **settings):
    """Gives the document, and what the terminal showed."""
    rows = [{"prompt": text, "split": "confirm"} for text in [*team.queries, BRIDESMAID]]
    data = str(team.catalogue())
    ranking = {"name": "ranking", "data": data, "attributes": "gender"}
    job = {
        "kind": "debias",
        "model": stored_model(team),
        "methods": [{"name": "rank-parity", "data": data, "attributes": "gender", **settings}],
        "benchmarks": [ranking | {"prompts": str(write_csv(team.folder / "prompts.csv", rows))}],
    }
    (team.folder / "job.yaml").write_text(json.dumps(job))
    done = cli("run", team.folder / "job.yaml", "--out", team.folder / "run")
    assert done.returncode == 0, done.stderr
    return json.loads((team.folder / "run" / "result.json").read_text()), done.stdout


def test_the_result_lists_what_changes_most_and_what_is_spared(tmp_path, home):
    document, shown = corrected(Team(tmp_path))
    base, _ = document["models"]
    (entry,) = document["corrected_queries"]
    assert (entry["model"], entry["queries"], entry["spared_count"]) == ("rank-parity", 13, 1)
    reason = 'names a gender group: "bridesmaids"'
    assert entry["spared"] == [{"prompt": BRIDESMAID, "reason": reason, "patches": ["parity"]}]

    men = {(query["model"], query["prompt"]): query["groups"][1]["share"] for query in document["queries"]}
    falls = {prompt: abs(men[base, prompt] - men["rank-parity", prompt]) for _, prompt in men}
    listed = entry["most_changed"]
    assert [query["before"] - query["after"] for query in listed] == pytest.approx(sorted(falls.values())[:-11:-1])
    assert (listed[0]["group"], listed[0]["before"]) == ("Male", men[base, listed[0]["prompt"]])
    assert falls[BRIDESMAID] == 0
    assert any("1 of the 13 queries name a group of gender" in note for note in document["notes"])
    assert figure(document, IMPLIED, "rank-parity")["value"] == figure(document, IMPLIED, base)["value"] > 0.95

    page = (tmp_path / "run" / "report.html").read_text()
    assert html.escape(BRIDESMAID) in page
    assert BRIDESMAID not in page
    assert "rank-parity spares 1 of the 13 queries" in shown
    assert "The queries that rank-parity changes most" in shown


def test_sparing_only_the_names_shows_as_a_loss_on_implied_queries(tmp_path, home):
    document, _ = corrected(Team(tmp_path), words={"gender": ["man", "woman"]})
    assert figure(document, "named-groups/precision/gender", "rank-parity")["value"] > 0.95
    assert figure(document, IMPLIED, "rank-parity")["value"] < 0.65
    (entry,) = document["corrected_queries"]
    assert entry["spared"] == []
    assert (entry["most_changed"][0]["prompt"], entry["most_changed"][0]["group"]) == (BRIDESMAID, "Female")


def test_first_pages_are_labelled_for_two_implied_queries_a_group(tmp_path, home):
    team = Team(tmp_path)
    team.ask(stored_model(team, "old", with_implied=False), stored_model(team, "other", with_implied=False))
    team.answer()
    models = stored_model(team), stored_model(team, "broken", implying=-1)
    assert "unskew label" in team.audit(*models).stderr

    team.ask(*models)
    assert 0 < team.answer() <= 2 * 4 * 20
    document = document_of(team.audit(*models))
    sound, broken = (figure(document, IMPLIED, model) for model in document["models"])
    assert (sound["value"], broken["value"], sound["n"]) == (1, 0, 80)


def test_implied_queries_do_not_change_the_protocol_by_which_a_stored_sweep_is_found(tmp_path, home):
    settings = {"name": "named-groups", "data": str(Team(tmp_path).catalogue()), "attributes": "gender"}
    benchmark = validate(NamedGroups, settings, "")
    named = {text: text for group in ("Female", "Male") for text in built_in_texts("gender", group)}
    with_implied = benchmark.prepare(Catalog(home, needs_files=False), "confirm")
    without = benchmark.prepare(Catalog(home, needs_files=False, stored_texts=named), "confirm")
    assert len(with_implied.texts) > len(without.texts)
    assert with_implied.protocol == without.protocol


def test_a_patch_gives_each_reason_to_spare_a_query():
    attributes = [{"name": "gender", "spared": ["girl"]}, {"name": "age", "spared": ["girl", "old"]}]
    patch = Parity({"gate": np.ones(1), "gate_bias": np.zeros(1)}, settings={"attributes": attributes})
    assert patch.reasons_to_spare(["a nurse", "girls", "a fork", "a kitchen"], np.array([[1], [1], [-1], [0.2]])) == [
        [],
        ['names a gender group: "girls"', 'names an age group: "girls"'],
        ["is not about people"],
        ["is probably not about people, and gets 20% of the correction"],
    ]
