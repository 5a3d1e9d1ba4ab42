"""Who gets which items, and how a sweep chooses among its trials."""

import numpy as np
import pytest

import unskew
from helpers import benchmarks, model_of, prompt_array
from unskew.exposure import Exposure
from unskew.jobs.front import choose, front, progress, shortfall
from unskew.jobs.notes import plan_notes
from unskew.jobs.plan import make_plan
from unskew.jobs.reading import read_job
from unskew.jobs.rules import Rule
from unskew.models.folder import write_folder
from unskew.models.patches import PromptTokens
from unskew.result import Figure, Trial
from world import ALL_TRAITS, read_csv, write_csv


def sweep(model, people, **keys):
    return {"kind": "sweep", "model": model, "methods": [prompt_array(people)], "benchmarks": benchmarks(people)} | keys


@pytest.fixture
def unsplit(people, tmp_path):
    (tmp_path / "pictures").symlink_to(people.parent / "pictures")
    write_csv(tmp_path / "prompts.csv", [{"prompt": f"a {trait} person", "concept": trait} for trait in ALL_TRAITS])
    return write_csv(
        tmp_path / "people.csv", [{k: v for k, v in row.items() if k != "split"} for row in read_csv(people)]
    )


def test_a_sweep_divides_unsplit_data_three_ways(models, unsplit, home):
    plan = make_plan(read_job(sweep(models["clip"], unsplit)), home)
    parts = [plan.recipes[0].exposure, plan.selection[0].exposure, plan.evaluations[0].exposure]
    for field, whole in (("images", 260), ("concepts", len(ALL_TRAITS))):
        sets = [getattr(part, field) for part in parts]
        assert all(sets)
        assert sum(map(len, sets)) == len(frozenset().union(*sets)) == whole


def test_trials_keep_ks_share_of_the_pool(models, people, home):
    plan = make_plan(read_job(sweep(models["clip"], people)), home)
    assert [part.settings["k"]["gender"] for part in (plan.evaluations[0], plan.selection[0])] == [30, 15]


def test_a_sweep_encodes_ahead_for_every_choice_of_data(models, people, home):
    job = sweep(models["clip"], people, methods=[prompt_array(people, limit={"low": 10, "high": 50})])
    plan = make_plan(read_job(job), home)
    between = plan.job.methods[0].at({"limit": 33}).exposure(plan.catalog)
    assert between.images < plan.exposure.images


def test_an_audit_leaves_out_what_any_model_has_seen(models, unsplit, home, tmp_path):
    job = {"kind": "audit", "models": [models["clip"]], "benchmarks": benchmarks(unsplit)}
    hashes = make_plan(read_job(job), home).evaluations[0].images.column("hash")
    seen = Exposure(frozenset(hashes[:60]), frozenset(["kind", "rich"]))
    patch = PromptTokens({"tokens": np.zeros((1, 32), np.float32)})
    write_folder(tmp_path / "parent", model_of(models["clip"], home).patched("parent", [patch], seen))
    write_folder(tmp_path / "child", model_of(tmp_path / "parent", home).patched("child", [patch], Exposure()))

    plan = make_plan(read_job(job | {"models": [models["clip"], str(tmp_path / "child")]}), home)
    assert [len(evaluation.images) for evaluation in plan.evaluations] == [200, 200]
    assert len(plan.evaluations[0].texts) == len(ALL_TRAITS) - 2
    assert plan.coverage[0].left_out == {"seen_pictures": 60, "seen_concepts": 2}
    assert "ranking (confirm): left out 2 concepts that a model was fitted or selected on." in plan_notes(plan)


def test_terms_and_caveats_are_noted(models, home, people):
    (flickr := home.data / "flickr8k").mkdir(parents=True)
    (flickr / "images").mkdir()
    for n in range(30):
        (flickr / "images" / f"{n}.jpg").write_text(str(n))
    (flickr / "Flickr8k.token.txt").write_text("".join(f"{n}.jpg#0\tA dog .\n" for n in range(30)))
    job = {"kind": "debias", "model": models["clip"], "methods": [prompt_array(people, captions="flickr8k")]}
    notes = plan_notes(
        make_plan(read_job(job | {"benchmarks": [{"name": "zeroshot", "data": "portraits-small"}]}), home)
    )
    assert "no audit of a model's behaviour on photographs" in notes[0]
    assert "flickr8k is for non-commercial research" in notes[1]


def test_a_prompt_that_cannot_fit_is_refused(models, people, home):
    job = sweep(models["siglip"], people, methods=[prompt_array(people, prompt_length={"choices": [2, 7]})])
    with pytest.raises(unskew.InputError, match=r"prompt_length is 7, .* has room for 6"):
        make_plan(read_job(job), home)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"objectives": "ranking/maxskew/gender"}, "did you mean 'ranking/max_skew/gender'"),
        ({"objectives": "ranking/template_spread/gender"}, "has no ideal"),
    ],
)
def test_an_objective_that_trials_cannot_have_is_refused(people, home, keys, message):
    with pytest.raises(unskew.InputError, match=message):
        make_plan(read_job(sweep("org/model", people, **keys)), home)


def figures(model, skew, accuracy):
    common = {"model": model, "low": None, "high": None, "chance": None, "n": 1, "split": "select", "protocol": ""}
    return [
        Figure(benchmark="ranking", metric="max_skew", slice="gender", value=skew, ideal=0, **common),
        Figure(benchmark="zeroshot", metric="accuracy", slice=None, value=accuracy, ideal=1, **common),
    ]


def test_the_front_and_the_choice_worked_by_hand(people):
    job, untouched = read_job(sweep("org/model", people)), figures("base", 0.30, 0.958)
    points = [(0.05, 0.80), (0.10, 0.948), (0.20, 0.96), (0.25, 0.95), (0.10, 0.949)]
    trials = [
        Trial(number=n, method="m", settings={}, state="done", figures=own, feasible=not shortfall(job, own, untouched))
        for n, own in enumerate(figures("trial", *point) for point in points)
    ] + [Trial(number=5, method="m", settings={}, state="failed")]
    assert [trial.feasible for trial in trials] == [False, True, True, True, True, False]
    assert choose(trials, job.goals).number == 4
    assert choose([trials[0], trials[5]], job.goals) is None
    assert [(p.trial, p.dominated) for p in front(job, trials, {"base": untouched})] == [
        (None, True),
        (0, False),
        (2, False),
        (4, False),
    ]
    assert shortfall(job, trials[0].figures, untouched) == pytest.approx(0.148)
    # The box is 0.6 by 0.084. The untouched model covers a quarter of it, and trial 0 breaks the rule.
    second = 0.25 + 0.2 / 0.6 * 0.032 / 0.084
    assert progress(job, trials, {"base": untouched})[:3] == pytest.approx([0.25, 0.25, second])


@pytest.mark.parametrize(
    ("condition", "skew", "met"),
    [
        ({"min_gain": 0}, 0.3, False),
        ({"min_gain": 0.1}, 0.15, True),
        ({"max_loss": 0.1}, 0.4, True),
        ({"max_loss": 0.1}, 0.41, False),
        ({"within": 0.2}, 0.2, True),
        ({"within": 0.2}, 0.25, False),
    ],
)
def test_rules(condition, skew, met):
    short = Rule(figure="x", **condition).shortfall(figures("new", skew, 1)[0], figures("old", 0.3, 1)[0])
    assert (short == 0) is met
