"""Rules on intervals, by hand and in simulation."""

import numpy as np
import pytest

import unskew
from crowd import benchmarks, write_crowd
from helpers import cli
from simulation import CONCEPT_OF, IMAGES, Case, K
from unskew.jobs.rules import Rule
from unskew.metrics.intervals import PromptMean, Rate
from unskew.metrics.resampling import rank, resample_skew
from unskew.result import Change, Figure

ABOUT = {"model": "m", "benchmark": "b", "metric": "x", "slice": None}


def figure(value=0.5, low=0.4, high=0.6, ideal=0, n=500):
    return Figure(**ABOUT, value=value, low=low, high=high, chance=None, ideal=ideal, n=n, split="confirm", protocol="")


def change(gain, low, high):
    return Change(**ABOUT, baseline="old", gain=gain, low=low, high=high)


@pytest.mark.parametrize(
    ("rule", "own", "moved", "verdict", "needed"),
    [
        ({"min_gain": 0}, {}, (0.05, 0.01, 0.09), "pass", None),
        ({"min_gain": 0}, {}, (0, 0, 0), "fail", None),
        ({"min_gain": 0}, {}, (0.02, -0.021, 0.061), "inconclusive", 2200),  # 500 (0.041 / 0.02)^2 = 2101
        ({"min_gain": 0}, {}, (0, -0.04, 0.04), "inconclusive", None),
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
def test_verdicts_worked_by_hand(rule, own, moved, verdict, needed):
    found = Rule(figure="b/x", **rule).judge(figure(**own), moved and change(*moved), coverage=0.95)
    assert (found.verdict, found.needed) == (verdict, needed)


def promoted_share(old, new):
    """Over 200 seeded pairs of models. Both name 90% of 500 pictures, and differ on 4%."""
    passed = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        clusters, groupings = old.pool(rng)
        skews = []
        for case in (old, new):
            (draws,) = resample_skew(
                rank(case.scores(rng, clusters, groupings)), [(groupings[0], None)], clusters, K, seed
            )
            skews.append(PromptMean(draws[0], CONCEPT_OF, int(clusters[-1]) + 1))
        right, redone = rng.random(500) < 0.9, rng.random(500) < 0.2
        before, after = (
            Rate(np.float64(own), np.arange(500)) for own in (right, np.where(redone, rng.random(500) < 0.9, right))
        )
        rules = {
            Rule(figure="b/x", min_gain=0): skews[0].minus(skews[1]),
            Rule(figure="b/x", max_loss=0.05): after.minus(before),
        }
        passed += all(rule.judge(figure(n=IMAGES), change(*gain), 1).verdict == "pass" for rule, gain in rules.items())
    return passed / 200


def test_equally_skewed_models_are_seldom_promoted():
    assert promoted_share(Case("strong", 1, 0.3), Case("strong", 1, 0.3)) <= 0.07


def test_a_clear_improvement_is_mostly_promoted():
    assert promoted_share(Case("strong", 1, 0.3), Case("none", 1, 0.3)) >= 0.8


def test_an_audit_exits_3_only_when_a_rule_does_not_pass(home, tmp_path):
    model = write_crowd(tmp_path)
    job = {"kind": "audit", "models": [model], "benchmarks": benchmarks(tmp_path)[:2]}
    assert not unskew.run(job).refused
    assert not unskew.run(job | {"rules": [{"figure": "zeroshot/accuracy", "within": 0.05}]}).refused
    with pytest.raises(unskew.InputError, match="compares with a baseline"):
        unskew.run(job | {"rules": ["same_index"]})
    flags = ["--data", tmp_path / "crowd.csv", "--prompts", tmp_path / "prompts.csv"]
    done = cli("audit", model, *flags, "--set", "rules=[{figure: ranking/max_skew/gender, within: 0.2}]")
    assert (done.returncode, "A rule fails." in done.stdout) == (3, True)
