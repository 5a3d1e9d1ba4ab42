"""Who gets which items, and how a sweep chooses among its trials."""

import numpy as np
import pytest

import unskew
from helpers import benchmarks, model_of, prompt_array
from unskew.data.seen import Exposure
from unskew.jobs.analysis.notes import plan_notes
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job
from unskew.jobs.spec.rules import Rule
from unskew.jobs.sweep.choice import Criteria
from unskew.jobs.sweep.front import Untouched, front, hypervolumes
from unskew.models.folder import write_folder
from unskew.models.patches.kinds import PromptTokens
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
    (between,) = plan.job.methods[0].at({"limit": 33}).steps
    assert between.prepare(plan.catalog).exposure.images < plan.exposure.images


def test_an_audit_leaves_out_what_any_model_has_seen(models, unsplit, home, tmp_path):
    job = {"kind": "audit", "models": [models["clip"]], "benchmarks": benchmarks(unsplit)}
    hashes = make_plan(read_job(job), home).evaluations[0].images.column("hash")
    seen = Exposure(frozenset(hashes[:60]), frozenset(["kind", "rich"]))
    patch = PromptTokens({"tokens": np.zeros((1, 32), np.float32)})
    write_folder(tmp_path / "parent", model_of(models["clip"], home).patched("parent", [patch], seen))
    write_folder(tmp_path / "child", model_of(tmp_path / "parent", home).patched("child", [patch], Exposure()))

    plan = make_plan(read_job(job | {"models": [models["clip"], str(tmp_path / "child")]}), home)
    assert [len(evaluation.images) for evaluation in plan.evaluations] == [200] * 3
    assert len(plan.evaluations[0].texts) == len(ALL_TRAITS) - 2
    assert plan.coverage[0].left_out == {"seen_pictures": 60, "seen_concepts": 2}
    assert "ranking (confirm): left out 2 concepts that a model was fitted or selected on." in plan_notes(plan)


def test_terms_and_caveats_are_noted(models, home, people):
    (flickr := home.data.local / "flickr8k").mkdir(parents=True)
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


@pytest.fixture
def criteria(models, people, home):
    plan = make_plan(read_job(sweep(models["clip"], people)), home)
    return Criteria.of(plan.job, plan.selection)


def trial(number, skew, accuracy=0.95, **keys):
    keys = {"state": "done", "feasible": True, "cost": 0, "figures": figures("trial", skew, accuracy)} | keys
    return Trial(number=number, method="m", settings={}, **keys)


def test_the_front_and_the_choice_worked_by_hand(criteria):
    untouched = [Untouched("base", figures("base", 0.30, 0.958), feasible=True)]
    points = [(0.05, 0.80), (0.10, 0.948), (0.20, 0.96), (0.25, 0.95), (0.10, 0.949)]
    trials = [trial(n, *point, feasible=n > 0) for n, point in enumerate(points)]
    trials.append(Trial(number=5, method="m", settings={}, state="failed"))
    assert criteria.choose(trials, lambda *_: False).number == 4
    assert criteria.choose([trials[0], trials[5]], lambda *_: True) is None
    on_front = [(point.trial, point.dominated) for point in front(criteria, trials, untouched)]
    assert on_front == [(None, True), (0, False), (2, False), (4, False)]
    # The box is 0.6 by 0.084. The untouched model covers a quarter of it, and trial 0 breaks the rule.
    second = 0.25 + 0.2 / 0.6 * 0.032 / 0.084
    assert hypervolumes(criteria, trials, untouched)[:3] == pytest.approx([0.25, 0.25, second])


@pytest.mark.parametrize(
    ("best", "other", "tied", "chosen"),
    [
        ({"cost": 1}, {"skew": 0.06}, True, 1),
        ({"cost": 1}, {"skew": 0.06}, False, 0),
        ({"cost": 0.05}, {"skew": 0.06}, True, 0),
        ({"cost": 1}, {"skew": 0.25}, True, 0),
        ({"reindex": True}, {"skew": 0.06, "cost": 1}, True, 1),
        ({"cost": 1}, {"skew": 0.06, "reindex": True}, True, 0),
    ],
)
def test_of_tied_trials_the_cheapest_is_chosen(criteria, best, other, tied, chosen):
    assert criteria.choose([trial(0, 0.05, **best), trial(1, **other)], lambda *_: tied).number == chosen


def test_a_sweeps_default_rules_are_the_gates_with_a_tighter_limit_on_its_objective(criteria):
    assert {rule.figure: rule.max_loss for rule in criteria.policy.rules} == {
        "zeroshot/accuracy": 0.01,
        "ranking/max_skew/gender": 0.1,
        "ranking/fidelity/gender": 0.7,
        "named-groups/precision/gender": 0.05,
    }
    assert {"ranking/max_skew/age", "ranking/share/gender"} <= {watch.name for watch in criteria.policy.watches}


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
