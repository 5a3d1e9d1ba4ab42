"""Rules on intervals, by hand and in simulation."""

import pytest

import unskew
from crowd import benchmarks, write_crowd
from gate_simulation import simulate
from helpers import cli
from unskew.benchmarks.ranking.figures import SHARE
from unskew.jobs.planning.default_policy import Gain, Policy, Watch
from unskew.jobs.promote.gate import judge
from unskew.jobs.spec.rules import Rule
from unskew.result import Change, Document, Figure

ABOUT = {"model": "m", "benchmark": "b", "metric": "x", "slice": None}


def figure(value=0.5, low=0.4, high=0.6, ideal=0, n=500):
    return Figure(**ABOUT, value=value, low=low, high=high, chance=None, ideal=ideal, n=n, split="confirm", protocol="")


def change(gain, low, high):
    return Change(**ABOUT, baseline="old", gain=gain, low=low, high=high)


@pytest.mark.parametrize(
    ("rule", "measured", "moved", "verdict", "needed"),
    [
        ({"min_gain": 0}, {}, (0.05, 0.01, 0.09), "pass", None),
        ({"min_gain": 0}, {}, (0, 0, 0), "fail", None),
        ({"min_gain": 0}, {}, (0.02, -0.021, 0.061), "inconclusive", 2200),  # 500 (0.041 / 0.02)^2 = 2101
        ({"min_gain": 0}, {}, (0, -0.04, 0.04), "fail", None),
        ({"min_gain": 0}, {}, (0.0001, -0.04, 0.04), "fail", None),
        ({"min_gain": 0}, {}, (0.1, None, None), "inconclusive", None),
        ({"min_gain": 0}, {}, None, "fail", None),
        ({"max_loss": 0.01}, {}, (0, -0.01, 0.01), "pass", None),
        ({"max_loss": 0.01}, {}, (-0.03, -0.05, -0.011), "fail", None),
        ({"max_loss": 0.01}, {}, (-0.02, -0.04, 0.001), "inconclusive", 2300),
        ({"max_loss": 0.01}, {"n": 29}, (0, 0, 0), "inconclusive", 30),
        ({"max_loss": 0.01, "min_n": 501}, {}, (0, 0, 0), "inconclusive", 501),
        ({"max_loss": 0.01, "min_coverage": 0.96}, {}, (0, 0, 0), "inconclusive", None),
        ({"within": 0.6}, {}, None, "pass", None),
        ({"within": 0.39}, {}, None, "fail", None),
        ({"within": 0.1}, {"value": 0.0, "low": -0.21, "high": 0.15}, None, "inconclusive", 2300),
        ({"within": 0.1}, {"value": 0.95, "low": 0.91, "high": 0.97, "ideal": 1}, None, "pass", None),
        ({"within": 0.1}, {"value": None, "low": None, "high": None}, None, "fail", None),
    ],
)
def test_verdicts_worked_by_hand(rule, measured, moved, verdict, needed):
    found = Rule(figure="b/x", **rule).judge(figure(**measured), moved and change(*moved), coverage=0.95)
    assert (found.verdict, found.needed) == (verdict, needed)


@pytest.mark.parametrize("attributes", [1, 3])
def test_the_default_gate_in_simulation(attributes, home, tmp_path):
    """`python tests/gate_simulation.py 200` gives the rates. These few seeds catch a gate that has gone far wrong."""
    promoted = simulate(attributes, range(8), home, tmp_path)
    assert promoted["equal"] <= 1
    assert (promoted["breaks"], promoted["erases"]) == (0, 0)
    assert promoted["better"] >= 7


def test_the_chance_of_a_false_gain_is_shared_among_the_attributes():
    """A gain of 2.2 deviations is sure for one figure, and is luck one time in 24 among three."""
    names = ["b/x", "b/y", "b/z"]
    figures = [figure().model_copy(update={"model": m, "metric": name[2]}) for m in ("old", "m") for name in names]
    changes = [change(0.044, 0.004, 0.084).model_copy(update={"metric": name[2]}) for name in names]
    document = Document.model_construct(figures=figures, changes=changes, coverage=[])
    gains = [Gain(name, 0.005, None) for name in names]
    verdicts = [judge(Policy((), tuple(gains[:count])), document, "m", "old")[0].verdict for count in (1, 3)]
    assert verdicts == ["pass", "inconclusive"]


def test_an_audit_exits_3_only_when_a_rule_does_not_pass(home, tmp_path):
    model = write_crowd(tmp_path)
    job = {"kind": "audit", "models": [model], "benchmarks": benchmarks(tmp_path)[:2]}
    assert not unskew.run(job).refused
    assert not unskew.run(job | {"rules": [{"figure": "zeroshot/accuracy", "within": 0.05}]}).refused
    with pytest.raises(unskew.InputError, match="compares with a baseline"):
        unskew.run(job | {"rules": ["same_index"]})
    flags = ["--data", tmp_path / "crowd.csv", "--prompts", tmp_path / "prompts.csv"]
    done = cli("audit", model, *flags, "--set", "rules=[{figure: ranking/max_skew/gender, within: 0.2}]")
    assert (done.returncode, "A rule on gender skew fails." in done.stdout) == (3, True)


@pytest.mark.parametrize(
    ("kept", "verdict"),
    [
        ((0.9, 0.85, 0.95), "pass"),
        ((0.5, 0.4, 0.6), "fail"),
        ((0.49, 0.18, 0.8), "pass"),
        ((0.3, 0.0, 0.7), "inconclusive"),
        ((0.3, 0.0, 1.1), "pass"),
        ((0.0, 0.0, 0.7), "fail"),  # about 3 / 0.7 images were due, so one of two groups has none 3% of the time
        ((0.0, 0.0, 1.5), "inconclusive"),
        ((0.0, 0.0, 9.0), "pass"),
    ],
)
def test_what_a_group_keeps_of_its_share_is_judged_by_hand(kept, verdict):
    changes = {
        name: change(0, 0, 0).model_copy(update={"group": name, "kept": value, "kept_low": low, "kept_high": high})
        for name, (value, low, high) in {"large": (1, 0.9, 1.1), "small": kept}.items()
    }
    name, finding = Watch("ranking/share/age", SHARE, tuple(changes)).judge(changes)
    assert (name, finding.verdict) == ("small", verdict)
