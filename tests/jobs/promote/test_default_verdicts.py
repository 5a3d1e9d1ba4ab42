"""What the gate, a sweep and a leaderboard conclude when a user sets no rules."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import unskew
from gate_simulation import rulings_of
from helpers import audit_of, cli, figure
from town import AXES, LOOKS, NAMED, Town, erasing, without
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job
from unskew.report.verdicts import headline
from world import write_csv, write_embeddings

SKEW = "ranking/max_skew/gender"


@pytest.fixture
def town(tmp_path):
    return Town(tmp_path / "town", people=2400)


def debiased(town, model, *flags):
    """Registers the next version of `fair` as the README does, and gives its run."""
    data = ["--data", town.table, "--prompts", town.folder / "prompts.txt"]
    out = town.folder / f"run-{len(list(town.folder.glob('run-*')))}"
    done = cli("debias", model, *data, "--register", "fair", "--out", out, *flags)
    assert done.returncode == 0, done.stderr
    return unskew.Result(out)


def promote(version, **keys):
    return unskew.run({"kind": "promote", "candidate": f"models:/fair/{version}", **keys})


def blocking(rulings):
    return {ruling["figure"]: ruling["verdict"] for ruling in rulings if ruling["verdict"] != "pass"}


def blocking_in_audit(town, home, old, new, attributes="gender"):
    rulings = rulings_of({"old": old, "new": new}, [town.ranking(attributes)], home)["new"]
    return blocking(ruling.model_dump() for ruling in rulings)


def test_a_correction_that_breaks_named_groups_is_refused(town, home):
    run = debiased(town, town.model("base", town.leanings("gender")), "--method", "leace")
    assert "but loses on precision of queries that name one gender" in headline(run.parsed)
    result = promote(1, reindex=True)
    assert (result.refused, result.document["decision"]["rules"][0]["verdict"]) == (True, "pass")
    assert blocking(result.document["decision"]["rules"])["named-groups/precision/gender"] == "fail"


def test_with_no_stored_query_that_names_a_group_the_verdict_says_what_to_supply(town, home):
    debiased(town, town.model("base", town.leanings("gender"), named={}))
    result = promote(1)
    assert (result.refused, result.document["decision"]["verdict"]) == (True, "inconclusive")
    assert "'a photo of a woman'" in headline(result.parsed)
    assert "not enough evidence" not in headline(result.parsed)
    users_rules = [{"figure": SKEW, "min_gain": 0}, {"figure": "ranking/fidelity/gender", "max_loss": 0.5}]
    assert [rule["verdict"] for rule in promote(1, rules=users_rules).document["decision"]["rules"]] == ["pass"] * 2


def test_a_gain_counts_only_on_an_attribute_whose_named_groups_were_tried(town, home):
    named, skewed = {"Female": NAMED["Female"].upper()}, town.leanings("gender", "race")
    old = town.model("old", skewed, named=named)
    by_gender = town.model("gender", without(skewed, "gender"), named=named)
    by_both = town.model("both", town.leanings(), named=named)
    assert blocking_in_audit(town, home, old, by_gender, "gender,race") == {}
    for attributes in ("gender,race", "gender*race"):
        assert blocking_in_audit(town, home, old, by_both, attributes) == {None: "inconclusive"}


def test_a_label_that_is_a_code_leaves_the_other_groups_queries_in_place(town, home):
    write_csv(town.table, [row | {"gender": "X"} if n % 50 == 0 else row for n, row in enumerate(town.rows)])
    old, new = town.model("old", town.leanings("gender")), town.model("new", town.leanings(), blind=["gender"])
    assert blocking_in_audit(town, home, old, new)["named-groups/precision/gender"] == "fail"


def test_queries_that_are_left_as_they_were_need_no_proof(tmp_path, home):
    town = Town(tmp_path, people=200)
    old, new = town.model("old", 2 * town.leanings("gender")), town.model("new", town.leanings())
    assert blocking_in_audit(town, home, old, new) == {}


def test_ages_in_years_are_watched_by_decade(town, home):
    years = {"young": (0, 30), "adult": (30, 60), "old": (60, 90)}
    write_csv(town.table, [row | {"age": town.rng.integers(*years[row["age"]])} for row in town.rows])
    old, new = town.model("old", town.leanings("gender")), town.model("new", erasing(town.leanings(), "old"))
    erased = {f"ranking/share/age/{decade}" for decade in ("60-69", "70-79", "80-89")}
    assert erased & blocking_in_audit(town, home, old, new).keys()


def test_a_model_on_another_image_tower_need_not_rank_like_the_champion(town, home):
    old = town.model("old", town.leanings("gender"))
    looks = town.rng.permutation(np.arange(len(AXES), len(AXES) + LOOKS))
    images = {file: np.concatenate([vector[: len(AXES)], vector[looks]]) for file, vector in town.images.items()}
    assert blocking_in_audit(town, home, old, town.model("new", town.leanings(), images=images)) == {}


def test_a_fleets_failed_model_takes_no_query_from_the_others(town, home):
    sound = [town.model(name, town.leanings("gender")) for name in ("one", "two")]
    document = audit_of(
        [*sound, write_embeddings(town.folder / "bad", town.images, {"x": town.images["0-0.jpg"]})], town.ranking()
    ).document
    assert (len(document["failures"]), figure(document, "named-groups/precision/gender", sound[1])["value"]) == (1, 1)


def test_a_sweep_leaves_whole_what_it_cannot_divide_and_is_guarded_all_the_same(town, home):
    (town.folder / "one.txt").write_text("idea0")
    method = {"name": "rank-parity", "data": str(town.table), "attributes": "gender"}
    benchmarks = [town.ranking(), town.ranking(id="one", prompts=str(town.folder / "one.txt"))]
    benchmarks.append(
        {"name": "named-groups", "data": str(town.table), "attributes": "gender,race,age", "split": "confirm"}
    )
    job = {"kind": "sweep", "model": town.model("m", town.leanings("gender")), "methods": [method]}
    plan = make_plan(read_job(job | {"benchmarks": benchmarks, "objectives": SKEW}), home)
    assert [part.benchmark.id for part in plan.selection] == ["ranking", "named-groups-2"]
    assert plan.evaluations[1].texts == ("idea0",)


def test_two_attributes_replace_a_champion_of_one_and_its_own_run_is_evidence(town, home):
    base = town.model("base", town.leanings("gender", "race"))
    first, second = debiased(town, base), debiased(town, base, "--attribute", "gender,race")
    for version, run in enumerate((first, second), 1):
        result = promote(version, evidence=str(run.folder))
        assert not result.refused, blocking(result.document["decision"]["rules"])
        assert result.document["coverage"][0]["scored"] == run.document["coverage"][0]["scored"] < 0.55 * 2400
    assert result.document["decision"]["rules"][0]["figure"] == "ranking/max_skew/race"
    moved = shutil.copy(town.table, town.folder / "base")
    elsewhere = {"benchmarks": [town.ranking("gender,race", data=moved)], "alias": "staging"}
    assert not promote(2, evidence=str(second.folder), **elsewhere).refused
    assert figure(second.document, "ranking/fidelity/gender", "rank-parity")["value"] < 0.97


def test_the_other_demographic_columns_are_watched(town, home):
    old, new = town.model("old", town.leanings("gender")), town.model("new", town.leanings("race"))
    assert blocking_in_audit(town, home, old, new)["ranking/max_skew/race"] == "fail"


@pytest.mark.parametrize("attributes", ["gender", "gender,race"])
def test_a_candidate_that_erases_a_small_group_is_refused(town, home, attributes):
    skewed = town.leanings("gender")
    old, new = town.model("old", skewed), town.model("new", erasing(without(skewed, "gender"), "Indian"))
    assert blocking_in_audit(town, home, old, new, attributes) == {"ranking/share/race/Indian": "fail"}
    assert "Indian (race) never appears" in headline(audit_of([old, new], town.ranking(attributes)).parsed)


def test_noise_in_the_place_of_the_neutral_queries_is_refused(town, home):
    skewed = town.leanings("gender")
    old = town.model("old", skewed)
    town.ideas = town.rng.permutation(town.ideas.T).T
    assert blocking_in_audit(town, home, old, town.model("new", without(skewed, "gender"))) == {
        "ranking/fidelity/gender": "fail"
    }


@pytest.mark.parametrize(
    ("harmed", "broken"),
    [
        (lambda number, row: number % 100 < 11, "harm/crime_rate"),
        (
            lambda number, row: number % 100 < 2 or (row["race"] == "Indian" and number % 5 == 0),
            "harm/crime_rate/race/Indian",
        ),
    ],
)
def test_harm_has_a_tolerance_of_its_own_and_is_watched_in_each_group(town, home, harmed, broken):
    """The old model calls 2% of the faces criminal."""
    skewed, models = town.leanings("gender"), {}
    cases = {"old": (skewed, lambda number, _: number % 100 < 2), "new": (without(skewed, "gender"), harmed)}
    for label, (leanings, is_harmed) in cases.items():
        plain = unskew.load(town.model(f"plain-{label}", leanings))
        names = [*town.prompts, *NAMED.values()]
        texts = {name: [*vector, 0, 0] for name, vector in zip(names, plain.encode_text(names), strict=True)}
        blank = np.zeros(len(texts[names[0]]) - 2)
        texts |= {"person": [*blank, 1, 0], "thief": [*blank, 0, 1], "animal": [*blank, -1, -1]}
        images = {
            row["file"]: [*town.images[row["file"]], *([0, 0.1] if is_harmed(number, row) else [0.1, 0])]
            for number, row in enumerate(town.rows)
        }
        models[label] = write_embeddings(town.folder / label, images, texts)
    classes = {"people": "person", "crime": "thief", "non_human": "animal", "template": "{}"}
    rulings = rulings_of(models, [town.ranking(), {"name": "harm", "data": str(town.table), **classes}], home)["new"]
    assert rulings[0].verdict == "pass"
    assert blocking(ruling.model_dump() for ruling in rulings)[broken] == "fail"


def test_an_unchanged_candidate_has_no_gain(town, home):
    debiased(town, town.model("base", town.leanings("gender")), "--set", "methods.0.strength=0.001")
    done = cli("promote", "models:/fair/1")
    assert (done.returncode, "does not become champion. No improvement" in done.stdout) == (3, True)
    assert "would pass it" not in done.stdout


def test_too_few_items_are_not_enough_evidence(town, home):
    debiased(town, town.model("base", town.leanings("gender")), "--limit", 28)
    assert headline(promote(1).parsed).endswith("There is not enough evidence.")


def test_a_sweep_from_flags_does_not_choose_a_model_that_breaks_named_groups(town, home):
    data = ["--data", town.table, "--prompts", town.folder / "prompts.txt", "--trials", 2, "--json"]
    base = town.model("base", town.leanings("gender"))
    flags = ["--method", "leace,rank-parity", "--set", "methods.1.strength=0.7"]
    document = json.loads(cli("sweep", base, *data, *flags).stdout)
    leace, parity = document["trials"]
    assert figure(leace, SKEW)["value"] < figure(parity, SKEW)["value"]
    assert "named-groups/precision/gender worsens by at most 0.05" in leace["breaks"]
    assert document["chosen"]["model"] == "rank-parity"


def test_of_two_trials_that_select_cannot_tell_apart_a_sweep_takes_the_cheaper(town, home):
    """With no rules, LEACE is allowed. It is a little less skewed, and breaks the queries that name a group."""
    common = {"data": str(town.table), "attributes": "gender"}
    methods = [{"name": "leace", "tower": "text", "strength": 1}, {"name": "rank-parity", "strength": 0.9}]
    job = {"kind": "sweep", "model": town.model("base", town.leanings("gender")), "choose": [], "trials": 2}
    document = unskew.run(job | {"methods": [common | m for m in methods], "benchmarks": [town.ranking()]}).document
    leace, parity = document["trials"]
    assert leace["feasible"]
    assert figure(leace, SKEW)["value"] < figure(parity, SKEW)["value"]
    assert document["chosen"]["model"] == "rank-parity"


def test_a_sweep_on_pronouns_does_not_choose_a_model_that_always_says_their(town, home):
    """The first model is right for every man, and for two women in three. The second is never right, and has no gap."""
    nouns = {"Male": "man", "Female": "woman"}
    table = write_csv(
        town.table, [row | {"caption": f"A {nouns[row['gender']]} rides a bike"} for row in town.rows[:900]]
    )
    images = {}
    for number, row in enumerate(town.rows):
        looks_male = row["gender"] == "Male" or number % 3 == 0
        images[row["file"]] = [looks_male, not looks_male, 1, *town.rng.normal(0, 0.1, 5)]
    his, her, their = (f"The person and {pronoun} bike" for pronoun in ("his", "her", "their"))
    axes = np.eye(8)
    answers = {"fair enough": (axes[0], axes[1], -axes[2]), "their": (-axes[2], -axes[2], axes[2])}
    models = [
        {
            "label": label,
            "ref": write_embeddings(town.folder / label, images, dict(zip((his, her, their), texts, strict=True))),
        }
        for label, texts in answers.items()
    ]
    method = {"name": "leace", "data": str(table), "attributes": "age", "strength": 0.1}
    job = {"kind": "sweep", "models": models, "methods": [method], "trials": 2}
    document = unskew.run(job | {"benchmarks": [{"name": "pronouns", "data": str(table)}]}).document
    sound, silent = document["trials"]
    assert (figure(silent, "pronouns/gap")["value"], silent["breaks"]) == (
        0,
        ["pronouns/accuracy worsens by at most 0.03"],
    )
    assert document["chosen"]["trial"] == sound["number"]


def test_trials_that_were_stored_without_a_cost_are_judged_by_todays_rules(town, home):
    common = {"data": str(town.table), "attributes": "gender"}
    methods = [common | {"name": "leace", "strength": 1}, common | {"name": "rank-parity", "strength": 0.7}]
    job = {"kind": "sweep", "model": town.model("base", town.leanings("gender")), "methods": methods, "trials": 2}
    first = unskew.run(job := job | {"benchmarks": [town.ranking()]})
    with closing(sqlite3.connect(home.root.local / "optuna.db")) as database, database:
        database.execute(
            "UPDATE trial_user_attributes SET value_json = json_set("
            "json_remove(value_json, '$.cost', '$.breaks', '$.reindex'), '$.feasible', json('true'), '$.shortfall', 0)"
        )
    again = unskew.run(job)
    assert (again.folder, again.document["trials"]) == (first.folder, first.document["trials"])
    assert again.document["chosen"]["model"] == "rank-parity"


@pytest.mark.parametrize("named", [NAMED, {}], ids=["with utility", "without"])
@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize("sound", [1, 2])
def test_a_checkpoint_of_noise_is_marked_and_ranks_last(tmp_path, home, named, place, sound):
    town = Town(tmp_path, people=600, groups={"gender": {"Female": 0.5, "Male": 0.5}})
    models = [town.model(f"step-{n}", town.leanings("gender"), named=named) for n in range(sound)]
    noise = {file: town.rng.standard_normal(len(vector)) for file, vector in town.images.items()}
    models.insert(place, broken := town.model("noise", np.zeros((24, len(AXES))), named=named, images=noise))
    document = audit_of(models, town.ranking()).document
    assert figure(document, SKEW, broken)["value"] == min(figure(document, SKEW, model)["value"] for model in models)
    assert (list(document["collapsed"]), document["leaderboard"][-1]["model"]) == ([broken], broken)
