"""How the quickstart ends. The command itself runs in tests/on_ray, and with real weights in tests/real."""

import pytest

import unskew
from helpers import benchmarks, figure
from newcomer import ROOT
from unskew.cli.quickstart import findings
from unskew.jobs.api import QUICKSTART

SKEW = "ranking/max_skew/gender"


@pytest.fixture
def sweep(biased, people, home):
    return {
        "kind": "sweep",
        "model": biased,
        "methods": [{"name": "rank-parity", "data": str(people), "attributes": ["gender"], "strength": 1}],
        "benchmarks": benchmarks(people),
        "choose": [{"figure": "zeroshot/accuracy", "max_loss": 1}],
        "trials": 1,
        "register": "fair",
        "promote": {"allow_kept": True},
    }


def test_the_packaged_job_is_the_one_in_the_repository():
    assert QUICKSTART.read_text() == (ROOT / "jobs/quickstart.yaml").read_text()


def test_the_findings_are_those_of_the_result(sweep, biased):
    result = unskew.run(sweep)
    audit, correction = findings(result.parsed).split("The correction:")
    original = figure(result.document, SKEW, biased)
    assert f"is {original['value']:.3f}, and a random order's would be {original['chance']:.3f}" in audit
    assert "significantly above chance" in audit
    corrected = figure(result.document, SKEW, "rank-parity")
    assert f"to {corrected['value']:.3f}, which is a significant improvement" in correction


def test_no_correction_is_told_of_if_none_was_chosen(sweep):
    told = findings(unskew.run(sweep | {"choose": [{"figure": SKEW, "min_gain": 5}]}).parsed)
    assert "The audit:" in told
    assert "The correction:" not in told
    assert "too few" not in told
