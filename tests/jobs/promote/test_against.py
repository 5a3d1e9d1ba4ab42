"""Rules against chance and against an earlier run: by hand, in whole jobs, and in simulation."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

import unskew
from drift_simulation import SKEW, simulate
from helpers import cli
from town import GROUPS, Town
from unskew.deploy.bundle import make_bundle
from unskew.jobs.planning.default_policy import Policy
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.promote.against import compare
from unskew.jobs.promote.gate import judge, monitor
from unskew.jobs.spec.reading import read_document, read_job
from unskew.jobs.spec.rules import Rule
from unskew.result import Coverage, Document, Figure, Meaning
from unskew.result_file import write_result

STORED = Path(__file__).parents[2] / "formats/914fe84"


def figure(value, low, high, **fields):
    about = {"model": "m", "benchmark": "ranking", "metric": "max_skew", "slice": "gender", "split": "confirm"}
    usual = {"chance": 0.2, "ideal": 0, "n": 500, "protocol": "tonight"}
    return Figure(value=value, low=low, high=high, **about | usual | fields)


def result(*figures, settings=None, **sections):
    counts = {"input": 500, "scored": 500, "rejected": 0, "groups": [], "rejections": [], "left_out": {}}
    coverage = Coverage(benchmark="ranking", data="d", split="confirm", settings=settings or {}, **counts)
    models = {found.model: {} for found in figures}
    empty = {"changes": [], "work": {}, "notes": [], "job": {}, "provenance": {}}
    return Document(kind="audit", figures=list(figures), models=models, coverage=[coverage], **empty, **sections)


def stored(folder, *figures, **sections):
    figures = figures or [figure(0.3, 0.26, 0.36, protocol="then")]
    write_result(folder, result(*figures, **sections))
    return str(folder)


def rulings(rule, document):
    """An audit's ruling, and then a gate's."""
    return monitor([rule], document).rules[0], judge(Policy((rule,)), document, "m", "champion")[0]


@pytest.mark.parametrize(
    ("limit", "measured", "in_an_audit", "in_a_gate"),
    [
        ({}, (0.25, 0.19, 0.31), "pass", "pass"),
        ({}, (0.25, 0.21, 0.31), "fail", "fail"),
        ({}, (0.0, 0.0, 0.0), "pass", "pass"),
        ({}, (0.25, None, None), "inconclusive", "inconclusive"),
        ({}, (None, None, None), "fail", "fail"),
        ({"max_loss": 0.1}, (0.25, 0.21, 0.30), "pass", "pass"),
        ({"max_loss": 0.1}, (0.25, 0.21, 0.32), "pass", "inconclusive"),
        ({"max_loss": 0.1}, (0.35, 0.15, 0.55), "pass", "inconclusive"),
        ({"max_loss": 0.1}, (0.35, 0.25, 0.45), "inconclusive", "inconclusive"),
        ({"max_loss": 0.1}, (0.35, 0.31, 0.45), "fail", "fail"),
        ({"min_gain": 0}, (0.1, 0.05, 0.19), "pass", "pass"),
        ({"min_gain": 0}, (0.15, 0.05, 0.25), "inconclusive", "inconclusive"),
        ({"min_gain": 0}, (0.25, 0.15, 0.35), "fail", "fail"),
        ({"within": 0.1}, (0.22, 0.12, 0.29), "pass", "pass"),
        ({"within": 0.1}, (0.22, 0.08, 0.29), "pass", "inconclusive"),
        ({"within": 0.1}, (0.05, 0.01, 0.09), "fail", "fail"),
    ],
)
def test_verdicts_against_a_chance_of_two_tenths(limit, measured, in_an_audit, in_a_gate):
    found = rulings(Rule(figure=SKEW, against="Chance", **limit), result(figure(*measured)))
    assert [ruling.verdict for ruling in found] == [in_an_audit, in_a_gate]


@pytest.mark.parametrize(
    ("limit", "then", "now", "ideal", "gain"),
    [
        ({}, (0.3, 0.27, 0.36), (0.5, 0.42, 0.54), 0, (-0.2, -0.25, -0.1)),  # 3, 4, 5 below, and 6, 8, 10 above
        ({}, (0.7, 0.64, 0.73), (0.5, 0.46, 0.58), 1, (-0.2, -0.25, -0.1)),
        ({}, (0.3, 0.27, 0.33), (0.7, 0.66, 0.74), 0.5, (0, -0.05, 0.05)),
        ({"within": 0.1}, (0.3, 0.27, 0.33), (0.7, 0.66, 0.74), 0.5, (-0.4, -0.45, -0.35)),
    ],
)
def test_two_runs_margins_add_in_squares(limit, then, now, ideal, gain, tmp_path):
    rule = Rule(figure=SKEW, against=stored(tmp_path, figure(*then, ideal=ideal, protocol="then")), **limit)
    tonight = figure(*now, ideal=ideal)
    assert compare(rule, tonight, result(tonight)).gain == pytest.approx(gain)


def test_a_figure_that_is_ranked_over_chance_may_rise_with_chance(tmp_path):
    tonight = figure(0.5, 0.46, 0.56, chance=0.4)
    rule = Rule(figure=SKEW, against=stored(tmp_path))
    meanings = {"ranking/max_skew": Meaning(over_chance=True)}
    assert monitor([rule], result(tonight)).verdict == "fail"
    assert monitor([rule], result(tonight, meanings=meanings)).verdict == "pass"


def test_only_the_very_same_figure_is_proven_to_lose_nothing(tmp_path):
    rule = Rule(figure=SKEW, against=stored(tmp_path), max_loss=0)
    for protocol, verdict in [("then", "pass"), ("tonight", "inconclusive")]:
        assert rulings(rule, result(figure(0.3, 0.26, 0.36, protocol=protocol)))[1].verdict == verdict


def test_the_risk_of_a_false_alarm_is_shared_among_the_rules():
    rule = Rule(figure=SKEW, against="chance")
    tonight = result(figure(0.31, 0.21, 0.41))
    assert [monitor([rule] * count, tonight).verdict for count in (1, 3)] == ["fail", "pass"]


def test_the_earlier_model_has_the_same_label_or_is_the_first(tmp_path):
    run = stored(tmp_path, figure(0.1, 0.09, 0.11, model="first"), figure(0.5, 0.49, 0.51))
    tonight = result(figure(0.45, 0.4, 0.5), figure(0.45, 0.4, 0.5, model="new"))
    found = monitor([Rule(figure=SKEW, against=run)], tonight).rules
    assert [(ruling.model, ruling.verdict) for ruling in found] == [("m", "pass"), ("new", "fail")]
    assert "0.100 for first" in found[1].reason


@pytest.mark.parametrize(
    ("settings", "fields", "said"),
    [
        ({"k": {"gender": 10}}, {}, "`k` is 10 here and was 20 there"),
        ({"desired": "uniform"}, {}, "`desired` is uniform here"),
        ({}, {"estimated": True}, "this run's groups are estimated"),
        ({"k": {"gender": 20, "age": 5}, "prompts": 7, "desired": {"gender": {"f": 0.4, "m": 0.6}}}, {}, None),
    ],
)
def test_a_figure_that_means_something_else_is_not_compared(settings, fields, said, tmp_path):
    then = {"k": {"gender": 20}, "desired": {"gender": {"f": 40, "m": 60}}, "prompts": 50}
    rule = Rule(figure=SKEW, against=stored(tmp_path, settings=then))
    for ruling in rulings(rule, result(figure(0.3, 0.2, 0.4, **fields), settings=then | settings)):
        assert ruling.verdict == ("inconclusive" if said else "pass")
        assert (said or "unchanged") in ruling.reason


def test_a_figure_without_a_chance_level_does_not_pass():
    decision = monitor([Rule(figure=SKEW, against="chance")], result(figure(0, 0, 0, chance=None)))
    assert (decision.verdict, "has no chance level" in decision.rules[0].reason) == ("inconclusive", True)


def test_a_rule_without_against_is_stored_as_before():
    assert "against" not in Rule(figure=SKEW, max_loss=0.1).model_dump(mode="json")


@pytest.mark.parametrize(("limit", "shortfall"), [({}, 0.15), ({"max_loss": 0.2}, 0), ({"within": 0.1}, 0.05)])
def test_a_sweep_reads_chance_on_point_estimates(limit, shortfall):
    rule = Rule(figure=SKEW, against="chance", **limit)
    assert rule.shortfall(figure(0.35, 0, 1), figure(0.9, 0, 1)) == pytest.approx(shortfall)


def test_a_series_means_its_latest_whole_run(tmp_path):
    for age, (name, status) in enumerate([("b-partial", "partial"), ("a-latest", "done"), ("c-older", "done")]):
        os.utime(Path(stored(tmp_path / name, status=status), "result.json"), (0, 1000 - age))
    (tmp_path / "d-crashed").mkdir()
    for written in (tmp_path, tmp_path / "a-latest", tmp_path / "a-latest/result.json"):
        assert Rule(figure=SKEW, against=written).against == str(tmp_path / "a-latest")


def test_the_earlier_run_may_be_on_s3_or_a_copy_of_its_result(tmp_path, upload):
    run = stored(tmp_path / "nightly/monday")
    copy = shutil.copy(f"{run}/result.json", tmp_path / "launch.json")
    for against in (upload(tmp_path / "nightly"), copy):
        assert Rule(figure=SKEW, against=against).earlier_run.figures[0].value == 0.3


@pytest.fixture
def town(tmp_path):
    return Town(tmp_path / "town", people=400, ideas=30, groups={"gender": GROUPS["gender"]})


def nightly(town, lean, *rules):
    model = town.model(f"leaning-{lean}", lean * town.leanings("gender"))
    return {"kind": "audit", "models": [model], "benchmarks": [town.ranking(k=20)], "rules": list(rules)}


def test_a_series_starts_by_itself_and_alarms_only_on_drift(town, home, tmp_path):
    file = tmp_path / "nightly.yaml"
    rule = {"figure": SKEW, "against": "home/runs/nightly", "max_loss": 0.1}
    for lean, status, said in [(0.2, 0, "first run of nightly"), (0.21, 0, "Every rule passes"), (2, 3, "skew fails")]:
        file.write_text(yaml.safe_dump(nightly(town, lean, rule)))
        done = cli("run", file, "--series", "nightly")
        assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done.stderr


def test_a_run_may_be_compared_with_the_one_that_it_replaces(town, home, tmp_path):
    job = nightly(town, 1, {"figure": SKEW, "against": "chance"})
    assert unskew.run(job, out=tmp_path / "run").refused
    again = unskew.run(job | {"rules": [{"figure": SKEW, "against": tmp_path / "run"}]}, out=tmp_path / "run")
    assert not again.refused
    assert "the very same figure" in again.document["decision"]["rules"][0]["reason"]


def test_a_result_of_the_last_release_is_an_earlier_run(home):
    ranking = {"name": "ranking", "data": str(STORED / "crowd/crowd.csv"), "attributes": "gender", "k": 20}
    ranking["prompts"] = str(STORED / "crowd/prompts.txt")
    job = {"kind": "audit", "models": [f"embeddings:{STORED}/crowd/model"], "benchmarks": [ranking]}
    run = unskew.run(job | {"rules": [{"figure": SKEW, "against": str(STORED / "debiased")}]})
    assert not run.refused
    assert "against 0.622" in run.document["decision"]["rules"][0]["reason"]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"against": "chanse"}, "there is no finished run at .*chanse; write chance"),
        ({"against": 0.5}, "should be chance, or the path"),
        ({"against": "damaged"}, "damaged/result.json"),
        ({"against": "run", "figure": "ranking/ndkl/gender"}, "has no figure 'ranking/ndkl/gender'"),
        ({"against": "run"}, "`k` is 20 here and was 50 there"),
        ({"against": "chance", "figure": "same_index"}, "takes no `against`"),
        ({"against": "chance", "within": 1, "max_loss": 1}, "exactly one"),
    ],
)
def test_a_bad_rule_is_refused_before_any_work(rule, said, town, home, tmp_path, monkeypatch):
    stored(tmp_path / "run", settings={"k": {"gender": 50}})
    Path(stored(tmp_path / "damaged"), "result.json").write_text('{"format": 1, "kind": "au')
    monkeypatch.chdir(tmp_path)
    with pytest.raises(unskew.InputError, match=said):
        unskew.run(nightly(town, 0, {"figure": SKEW} | rule))
    assert not home.runs.exists()


def test_a_sweep_chooses_against_chance_alone_and_its_gate_needs_more(town, home, tmp_path):
    job = nightly(town, 1)
    job = {"kind": "sweep", "model": job["models"][0], "benchmarks": job["benchmarks"], "register": "fair"}
    job["methods"] = [{"name": "leace", "data": str(town.table), "attributes": "gender"}]
    assert make_plan(read_job(job | {"choose": [{"figure": SKEW, "against": "chance"}]}), home).selection
    with pytest.raises(unskew.InputError, match="`choose` takes only `against: chance`"):
        make_plan(read_job(job | {"choose": [{"figure": SKEW, "against": stored(tmp_path / "run")}]}), home)
    gate = {"rules": [{"figure": "ranking/fidelity/gender", "against": "chance"}]}
    with pytest.raises(unskew.InputError, match="needs a rule on utility"):
        make_plan(read_job(job | {"promote": gate}), home)


def test_of_a_series_only_the_latest_result_goes_to_a_cluster(tmp_path):
    run = Path(stored(tmp_path / "nightly/monday"))
    (run / "report.html").write_text("It stays here.")
    job = {"kind": "audit", "models": ["org/model"], "benchmarks": [{"name": "weat"}]}
    places = [str(run.parent), "chance", "/mnt/shared/runs/nightly"]
    job["rules"] = [{"figure": SKEW, "against": place} for place in places]
    bundle = make_bundle(read_document(job), ["/mnt/shared"])
    assert list(bundle.local.files.values()) == [run / "result.json"]

    bundle.write(tmp_path / "pod")
    carried, *others = read_job(tmp_path / "pod/job.yaml").rules
    assert carried.against.startswith(str(tmp_path / "pod"))
    assert carried.earlier_run.as_json() == json.loads((run / "result.json").read_text())
    assert [rule.against for rule in others] == places[1:]
    with pytest.raises(unskew.InputError, match="nightly does not exist"):
        make_bundle(read_document(job), [])


def test_a_nightly_audit_in_simulation(home, tmp_path):
    """`python tests/drift_simulation.py 100` gives the rates. These few nights catch a rule that has gone far wrong."""
    alarms = simulate(4, home, tmp_path)
    assert alarms["fair", None] + alarms["steady", None] <= 1
    assert alarms["fair", 0.1] + alarms["steady", 0.1] == 0
    assert alarms["tripled", None] == alarms["tripled", 0.1] == 4
