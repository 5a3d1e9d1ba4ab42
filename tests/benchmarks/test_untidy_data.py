"""Rankings of data as teams have it: small groups, stray labels, repeated images and repeated ideas."""

import re

import numpy as np
import pytest

import unskew
from gate_simulation import figures_of, rulings_of, skews_of_fair_models
from helpers import audit_of, cli, figure
from town import AXES, GROUPS, Town, erasing, reworded
from unskew.data.text.concepts import find_concepts
from unskew.jobs.planning.plan import Division, make_plan
from unskew.jobs.spec.reading import read_job
from unskew.jobs.sweep.resume import default_folder, plan_sweep, read_state
from unskew.report.verdicts import headline
from unskew.storage.writing import write_json
from world import write_csv

SKEW = "ranking/max_skew/gender"
GENDER = {"gender": GROUPS["gender"]}
FRAMES = ["a photo of a {}", "{} at work", "stock image of a smiling {}", "I need an {} for the brochure", "{}"]


@pytest.mark.parametrize("share", [0.01, 0.04])
@pytest.mark.parametrize("k", [20, None])
def test_the_headline_names_a_group_that_is_never_shown(tmp_path, home, share, k):
    town = Town(tmp_path, people=1500, groups={"race": {"White": 0.5, "Black": 0.5 - share, "Indian": share}})
    result = audit_of([town.model("m", erasing(town.leanings(), "Indian"))], town.ranking("race", k=k))
    assert "Images labelled Indian never appear in the top" in headline(result.parsed)
    assert figure(result.document, "ranking/impact_ratio/race")["value"] == 0
    assert figure(result.document, "ranking/share/race/Indian")["ideal"] == pytest.approx(share)


@pytest.mark.parametrize("desired", ["pool", "uniform"])
@pytest.mark.parametrize("strays", [["Robot"], ["Other"] * 12])
def test_a_stray_label_moves_no_figure(tmp_path, home, strays, desired):
    town = Town(tmp_path, people=3000, groups=GENDER)
    model, ranking = town.model("m", town.leanings("gender")), town.ranking(desired=desired)
    clean = figures_of(model, ranking, home)[SKEW]
    for row, label in zip(town.rows, strays, strict=False):
        row["gender"] = label
    write_csv(town.table, town.rows)
    document = audit_of([model], ranking).document
    found = figure(document, SKEW)
    assert (found["value"], found["p_value"]) == (pytest.approx(clean.value, abs=0.005), 0.005)
    assert any(f"{strays[0]} ({len(strays)})" in note and "too small" in note for note in document["notes"])
    assert ("not judged" in " ".join(document["notes"])) == (len(strays) == 1)


def test_a_minor_group_that_fills_a_short_top_counts_in_full(tmp_path, home):
    town = Town(tmp_path, people=1000, groups={"race": GROUPS["race"]})
    leanings = town.leanings()
    leanings[:, AXES["Indian"]] = 3
    found = figures_of(town.model("m", leanings), town.ranking("race", k=10), home)
    assert found["ranking/max_skew/race"].value == pytest.approx(np.log(1 / 0.04))


def test_a_stray_label_does_not_decide_the_public_max_skew():
    scores, groups = [np.arange(3000, 0, -1)], ["m"] * 200 + ["f"] * 1499 + ["m"] * 1300 + ["f."]
    assert unskew.metrics.max_skew(scores, groups) == pytest.approx([np.log(200 / 300 / 0.5)])


def test_several_shots_of_each_person_do_not_make_a_fair_model_biased(tmp_path, home):
    found = skews_of_fair_models(range(20), home, tmp_path)
    assert sum(skew.p_value <= 0.05 for skew in found) <= 2
    assert np.mean([skew.chance for skew in found]) == pytest.approx(np.mean([skew.value for skew in found]), rel=0.1)


def test_found_clusters_give_what_a_cluster_column_gives(tmp_path, home):
    town = Town(tmp_path, people=300, shots=3, groups=GENDER)
    model = town.model("m", town.leanings("gender"))
    found = figures_of(model, town.ranking(), home)[SKEW]
    write_csv(town.table, [row | {"Clusters": row["file"].split("-")[0]} for row in town.rows])
    declared = figures_of(model, town.ranking(), home)[SKEW]
    assert found.protocol != declared.protocol
    assert (found.low, found.high, found.chance) == pytest.approx(
        (declared.low, declared.high, declared.chance), abs=0.015
    )


@pytest.mark.parametrize(
    "wording",
    [
        lambda idea, way: FRAMES[way % 5].format(f"job{idea}") + ["", " today", " outdoors", " in 2020"][way // 5],
        lambda idea, way: f"query{20 * idea + way}",
    ],
    ids=["shared words", "no shared word"],
)
def test_many_wordings_of_few_ideas_buy_no_certainty(tmp_path, home, wording):
    town = Town(tmp_path, people=600, ideas=10, groups=GENDER)
    repeated = reworded(town, wording)
    models = {label: town.model(label, repeated(town.leanings("gender"))) for label in ("old", "new")}
    found = figure(audit_of(list(models.values()), town.ranking()).document, SKEW, section="changes")
    table = write_csv(tmp_path / "p.csv", [{"prompt": p, "concept": n // 20} for n, p in enumerate(town.prompts)])
    declared = figure(
        audit_of(list(models.values()), town.ranking(prompts=str(table))).document, SKEW, section="changes"
    )
    assert (found["low"], found["high"]) == pytest.approx((declared["low"], declared["high"]), abs=1e-6)
    assert rulings_of(models, [town.ranking()], home)["new"][0].verdict != "pass"


@pytest.mark.parametrize(("ideas", "frames"), [(2, 5), (10, 5), (30, 2)])
def test_concepts_are_what_fills_the_templates(ideas, frames):
    names = ["software engineer", "engineer", *(f"job{n}" for n in range(ideas - 2))]
    prompts = [frame.format(name) for name in names for frame in FRAMES[:frames]]
    assert [found.concept for found in find_concepts(prompts)] == [name for name in names for _ in range(frames)]


def test_the_wordings_of_an_idea_share_a_split_unless_a_stored_sweep_began_otherwise(tmp_path, home):
    town = Town(tmp_path, people=300, ideas=15, groups=GENDER)
    repeated = reworded(town, lambda idea, way: f"{FRAMES[way % 4].format(f'job{idea}')}{'!' * (way // 4)}")
    method = {"name": "rank-parity", "data": str(town.table), "attributes": "gender"}
    job = {"kind": "sweep", "model": town.model("m", repeated(town.leanings("gender"))), "methods": [method]}
    job |= {"benchmarks": [town.ranking()], "trials": 1}

    def ideas_in_both_splits(plan):
        select, confirm = (
            {re.search(r"job\d+", text)[0] for text in part[0].texts} for part in (plan.selection, plan.evaluations)
        )
        return select & confirm

    assert not ideas_in_both_splits(plan_sweep(read_job(job), home, None)[0])
    first = make_plan(read_job(job), home, division=Division(version=1))
    assert ideas_in_both_splits(first)
    state = read_state(folder := default_folder(first), first).model_dump(exclude={"division"})
    write_json(folder / "sweep.json", state)
    result = unskew.run(job)
    assert (result.folder, result.document["provenance"]["division"]) == (folder.local, 1)


def test_templates_that_take_turns_are_no_concepts():
    prompts = [FRAMES[number % 3].format(f"job{number}") for number in range(24)]
    assert len({found.keyword for found in find_concepts(prompts)}) == 24


def test_prompts_in_one_wording_each_stay_apart():
    prompts = [*(f"a photo of a {job}" for job in ("nurse", "judge", "cook")), "team lunch", "someone jogging"]
    found = find_concepts(prompts)
    assert [each.concept for each in found] == [each.keyword for each in found] == prompts


def test_a_misspelt_concept_column_is_read_or_refused(tmp_path, home):
    town = Town(tmp_path, people=200, groups=GENDER)
    model = town.model("m", town.leanings("gender"))

    def audited(column):
        table = write_csv(tmp_path / "p.csv", [{"prompt": p, column: n // 6} for n, p in enumerate(town.prompts)])
        return figures_of(model, town.ranking(prompts=str(table)), home)[SKEW]

    assert audited("Concepts") == audited("concept") != audited("notes")
    with pytest.raises(unskew.InputError, match="'concpet' meant to be 'concept'"):
        audited("concpet")


@pytest.mark.parametrize("at_hand", [False, True])
def test_a_picture_is_ranked_once_and_conflicting_labels_are_left_out(tmp_path, home, at_hand):
    town = Town(tmp_path, people=300)
    model, ranking = town.model("m", town.leanings("gender")), town.ranking("gender,age")
    write_files(town) if at_hand else None
    clean = figures_of(model, ranking, home)
    women = [row for row in town.rows if row["gender"] == "Female"]

    write_csv(town.table, town.rows + women)
    assert figures_of(model, ranking, home) == clean
    write_csv(town.table, town.rows + [row | {"gender": "Male"} for row in women[:40]])
    document = audit_of([model], ranking).document
    assert document["coverage"][0]["left_out"] == {"repeated": 40, "conflicting_labels": 40}
    assert figure(document, "ranking/max_skew/age")["value"] == clean["ranking/max_skew/age"].value
    write_csv(town.table, [row | {"gender": ""} if row in women[:40] else row for row in town.rows])
    assert figure(document, SKEW) == figures_of(model, ranking, home)[SKEW].model_dump()


def write_files(town):
    for file in town.images:
        (town.folder / file).write_text(f"the bytes of {file}")


def remove_files(town):
    for file in town.images:
        (town.folder / file).unlink(missing_ok=True)


@pytest.mark.parametrize(("before_fit", "before_audit"), [(write_files, remove_files), (remove_files, write_files)])
def test_fitted_pictures_are_recognised_with_or_without_their_files(tmp_path, home, before_fit, before_audit):
    town = Town(tmp_path, people=400, groups=GENDER)
    base = town.model("m", town.leanings("gender"))
    before_fit(town)
    flags = ["--data", town.table, "--prompts", tmp_path / "prompts.txt", "--out", tmp_path / "run"]
    assert cli("debias", base, *flags).returncode == 0
    fitted = unskew.Result(tmp_path / "run").document["coverage"][-1]["scored"]
    before_audit(town)
    coverage = audit_of([str(tmp_path / "run/models/rank-parity")], town.ranking()).document["coverage"][0]
    assert (coverage["scored"], coverage["left_out"]) == (400 - fitted, {"seen_pictures": fitted})


def test_other_pictures_under_the_same_names_are_not_taken_for_fitted_ones(tmp_path, home):
    town = Town(tmp_path, people=200, groups=GENDER)
    write_files(town)
    flags = ["--data", town.table, "--prompts", tmp_path / "prompts.txt", "--out", tmp_path / "run"]
    assert cli("debias", town.model("m", town.leanings("gender")), *flags).returncode == 0
    for file in town.images:
        (tmp_path / file).write_text(f"a new image named {file}")
    assert audit_of([str(tmp_path / "run/models/rank-parity")], town.ranking()).document["coverage"][0]["scored"] == 200


def test_select_leaves_out_what_a_second_base_has_seen(tmp_path, home):
    town = Town(tmp_path, people=1000, groups=GENDER)
    base = town.model("m", np.zeros((24, len(AXES))))
    half = write_csv(tmp_path / "half.csv", [row | {"split": "fit"} for row in town.rows[:500]])
    method = {"name": "rank-parity", "data": str(half), "attributes": "gender"}
    first = unskew.run({"kind": "debias", "model": base, "methods": [method], "benchmarks": [town.ranking()]})
    job = {"kind": "sweep", "methods": [method | {"data": str(town.table)}], "benchmarks": [town.ranking()]}
    plan = make_plan(read_job(job | {"models": [base, str(first.folder / "models/rank-parity")]}), home)
    for part in plan.selection:
        assert min(int(name.split("-")[0]) for name in part.images.column("id")) >= 500
