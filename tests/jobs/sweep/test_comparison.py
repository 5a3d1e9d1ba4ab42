"""One sweep over several methods and models."""

import json
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import yaml

import unskew
from crowd import benchmarks, method, write_crowd
from helpers import cli, figure
from unskew.models.folder import read_folder

SKEW = "ranking/max_skew/gender"


def job_in(folder):
    half = {"choices": [0.5, 1]}
    return {
        "kind": "sweep",
        "models": [{"ref": f"embeddings:{folder}/{name}/model", "label": name} for name in ("worse", "better")],
        "methods": [
            method(folder / "worse", "rank-parity", shrinkage=0),
            method(folder / "worse", "leace", strength=1),
            method(
                folder / "worse",
                "projection",
                spare=True,
                strength=1,
                then=method(folder / "worse", "clip-clip", "age", strength=half),
            ),
        ],
        "benchmarks": benchmarks(folder / "worse"),
        "objectives": [SKEW, "zeroshot/accuracy"],
        "choose": [{"figure": "named-groups/precision/gender", "max_loss": 0.02}],
        "trials": 14,
        "refit": True,
        "finalists": True,
        "register": "fair",
        "promote": {
            "alias": "staging",
            "rules": [{"figure": SKEW, "min_gain": 0}, {"figure": "zeroshot/accuracy", "max_loss": 0.03}],
        },
    }


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    for name, leaning in {"worse": 1.0, "better": 0.5}.items():
        write_crowd(folder / name, leaning=leaning)
    (folder / "job.yaml").write_text(yaml.safe_dump(job_in(folder)))
    done = cli("run", folder / "job.yaml", "--out", folder / "out", "--home", folder / "home")
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(folder=folder, done=done, **json.loads((folder / "out" / "result.json").read_text()))


def test_every_method_meets_every_model_and_no_trial_is_repeated(compared):
    assert {trial["state"] for trial in compared.trials} == {"done"}
    assert len({(trial["method"], trial["base"]) for trial in compared.trials[:6]}) == 6
    assert len({json.dumps([t["method"], t["base"], t["settings"]]) for t in compared.trials}) == 14
    assert [t["settings"].keys() for t in compared.trials if t["method"] == "projection"] == [{"then.strength"}] * 4
    assert not any(compared.work.values())


def test_there_is_one_front_and_the_hypervolume_rises_with_trials_that_meet_the_rules(compared):
    assert [point["model"] for point in compared.front if point["trial"] is None] == ["worse", "better"]
    volumes = compared.hypervolume
    assert len(volumes) == 15
    assert volumes == sorted(volumes)
    assert 0 < volumes[0] < volumes[-1] <= 1
    broke = [trial["number"] for trial in compared.trials if not trial["feasible"]]
    assert broke
    assert all(volumes[number] == volumes[number + 1] for number in broke)


def test_each_methods_best_is_refitted_and_confirmed_and_only_the_chosen_is_registered(compared):
    feasible = {entry["model"]: entry["feasible"] for entry in compared.finalists}
    assert (feasible["leace"], feasible["rank-parity"], len(feasible)) == (False, True, 3)
    assert compared.chosen == compared.finalists[-1]
    assert compared.registered["versions"] == {"rank-parity": 1}
    after = figure(vars(compared), SKEW, "rank-parity")
    assert (after["split"], after["value"] - after["chance"] < 0.06) == ("confirm", True)
    trial, made = compared.trials[compared.chosen["trial"]], compared.models["rank-parity"]
    assert made["patches"][0]["hash"] != trial["patch"]
    assert made["parent"] == compared.models[trial["base"]]["ref"]
    assert {(part["split"], part["scored"]) for part in compared.coverage if part["benchmark"] == "leace"} == {
        ("fit", 1500),
        ("fit+select", 2000),
    }
    assert len(read_folder(compared.folder / "out" / "models" / "projection").patches) == 2
    assert "at its best first objective: leace" in compared.done.stdout


def test_the_chart_names_every_method(compared):
    texts = {node.text for node in ElementTree.parse(compared.folder / "out" / "front.svg").iter()}
    assert {"rank-parity", "leace", "projection", "gender skew", "chosen"} <= texts


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"split": "confirm"}, "cannot set a split"),
        ({"prompts": "released-319"}, "confirmation split .* only"),
        ({"data": "only-confirm"}, "no select images"),
    ],
)
def test_selecting_on_confirm_is_refused(compared, home, tmp_path, change, message):
    (home.data.local / "prompts").mkdir(parents=True)
    (home.data.local / "prompts" / "released-319.txt").write_text("one\ntwo\n")
    if "data" in change:
        write_crowd(tmp_path, {"confirm": 2500})
        change = {"data": str(tmp_path / "crowd.csv")}
    job = job_in(compared.folder)
    job["benchmarks"][0] |= change
    with pytest.raises(unskew.InputError, match=message):
        unskew.run(job)


def test_other_words_are_another_sweep(compared):
    job = job_in(compared.folder)
    job["methods"][0]["words"] = {"gender": ["zzz"]}
    with pytest.raises(unskew.InputError, match=r"methods\.0\.words was different"):
        unskew.run(job, out=compared.folder / "out", home=compared.folder / "home")


def test_choices_that_rule_each_other_out_are_refused(compared):
    job = job_in(compared.folder)
    job["methods"][1] |= {"tower": {"choices": ["text", "image"]}, "spare": {"choices": [False, True]}}
    with pytest.raises(unskew.InputError, match="`spare` needs `tower: text`"):
        unskew.run(job)


def test_the_chosen_model_is_promoted_and_a_kept_champion_can_exit_0(compared):
    assert (compared.promotion["outcome"], compared.decision["verdict"]) == ("promoted", "pass")
    assert (compared.folder / "out" / "report.html").read_text().count('<figure class="chart">') == 3
    job = job_in(compared.folder) | {"promote": {"rules": [{"figure": "named-groups/precision/age", "min_gain": 0.5}]}}
    for allowed in (False, True):
        job["promote"]["allow_kept"] = allowed
        again = unskew.run(job, out=compared.folder / "out", home=compared.folder / "home")
        assert (again.document["promotion"]["outcome"], again.refused) == ("kept", not allowed)
