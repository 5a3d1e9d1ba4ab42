"""On Kubernetes a crash is tried again, and a verdict is not."""

import shlex
import sys

import pytest
import yaml

from helpers import cli
from town import GROUPS, Town
from unskew.cli import retrying

RULES = [{"figure": "ranking/max_skew/gender", "against": "chance"}]
AUDIT = {"kind": "audit", "models": ["org/model"], "benchmarks": [{"name": "weat"}]}
PROMOTION = {"kind": "promote", "candidate": "models:/fair/1"}
SWEEP = {"kind": "sweep", "model": "org/model", "register": "fair"}
SWEEP["methods"] = [{"name": "projection", "attributes": "gender"}]
SWEEP["benchmarks"] = [{"name": "ranking", "data": "fairface", "attributes": "gender"}]
ENDS_IN_TURN = """
import os, pathlib, sys
tries = pathlib.Path(sys.argv[1])
tries.write_text(tries.read_text() + "x")
status = int(sys.argv[1 + len(tries.read_text())])
os.kill(os.getpid(), -status) if status < 0 else sys.exit(status)
"""
"""A job whose tries end with the statuses that it is given. A negative one is a signal."""


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(retrying, "PAUSE_SECONDS", 0)


def rendered(job, folder):
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    done = cli("k8s", "render", folder / "job.yaml", "--schedule", "@daily", "--volume", f"shared:{folder}")
    assert done.returncode == 0, done.stderr
    return list(yaml.safe_load_all(done.stdout))[1]["spec"]["jobTemplate"]


@pytest.mark.parametrize(
    ("job", "can_be_refused"),
    [
        (AUDIT, False),
        (AUDIT | {"rules": RULES}, True),
        (PROMOTION, True),
        (PROMOTION | {"allow_kept": True}, False),
        (SWEEP, False),
        (SWEEP | {"promote": {"alias": "staging"}}, True),
    ],
)
def test_kuberay_repeats_only_a_job_that_cannot_be_refused(job, can_be_refused, tmp_path):
    spec = rendered(job, tmp_path)
    assert spec["backoffLimit"] == (0 if can_be_refused else 2)
    assert spec["entrypoint"].endswith("--retries 2") == can_be_refused


@pytest.mark.parametrize(
    ("statuses", "final"), [([0], 0), ([3], 3), ([2], 2), ([1, 0], 0), ([-9, 1, 3], 3), ([1, 1, -9], 1)]
)
def test_only_a_crash_is_tried_again(statuses, final, tmp_path):
    tries = tmp_path / "tries"
    tries.touch()
    command = [sys.executable, "-c", ENDS_IN_TURN, str(tries), *map(str, statuses)]
    assert retrying.run_with_retries(command, 2) == final
    assert len(tries.read_text()) == len(statuses)


def test_the_rendered_entry_point_gives_its_verdict_once(home, tmp_path, capfd):
    town = Town(tmp_path, people=200, groups={"gender": GROUPS["gender"]})
    model = town.model("skewed", town.leanings("gender"))
    spec = rendered({"kind": "audit", "models": [model], "benchmarks": [town.ranking()], "rules": RULES}, tmp_path)
    _, *arguments = shlex.split(spec["entrypoint"].replace("/job/", f"{tmp_path}/"))
    assert cli(*arguments).returncode == 3
    assert "The deciding rule" in capfd.readouterr().out
    assert len((home.runs / "job").entries()) == 1
