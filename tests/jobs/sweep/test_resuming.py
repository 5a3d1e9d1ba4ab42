"""A local job that gets a real signal goes on from where it was, and ends as an undisturbed one does."""

import json
import subprocess
from signal import SIGINT, SIGKILL
from unittest import mock

import pyarrow.parquet as pq
import pytest
from mlflow import MlflowClient

import unskew
from crowd import benchmarks as crowd_benchmarks
from crowd import method, write_crowd
from disturbed import disturbed
from helpers import HANG_SECONDS, assert_same_figures, benchmarks, prompt_array
from unskew.jobs.planning.plan import Division, make_plan
from unskew.jobs.spec.reading import read_job
from unskew.jobs.sweep import resume

ENCODING_A_BLOCK = "unskew.engine.worker.EncoderWorker.encode_block"
A_STEP_OF_TRAINING = "unskew.compute.Schedule.rate"
SCORING_A_TRIAL = "unskew.jobs.sweep.trial.needs_new_index"


def cached_keys(home):
    shards = home.cache.local.glob("embeddings/*/*.parquet")
    return [(shard.parent, key) for shard in shards for key in pq.read_table(shard)["key"].to_pylist()]


def test_a_sweep_is_stopped_at_every_stage_and_ends_the_same(biased, people, home, tmp_path):
    trained = prompt_array(
        people, steps=20, check_every=5, prompt_length=2, adversary_weight=1, contrastive_weight=0.01
    )
    closed = {"name": "leace", "data": str(people), "attributes": ["gender"]}
    job = {"kind": "sweep", "model": biased, "methods": [trained, closed], "benchmarks": benchmarks(people)}
    job |= {"trials": 9, "choose": []}
    (file := tmp_path / "job.yaml").write_text(json.dumps(job))
    out = tmp_path / "out"

    def stop(signal, at, call, **constants):
        command = [*disturbed(constants, signal, at, call), "run", file, "--out", out]
        done = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)
        assert (done.returncode, "Traceback" in done.stderr) == ({SIGINT: 130, SIGKILL: -9}[signal], False), done.stderr
        assert not (out / "result.json").exists()

    stop(SIGINT, ENCODING_A_BLOCK, 4)
    assert len(cached_keys(home)) == 3 * 16, "Ctrl-C loses no finished block"
    stop(SIGKILL, ENCODING_A_BLOCK, 3, **{"unskew.engine.cache.embeddings.FLUSH_SECONDS": -1})
    assert len(cached_keys(home)) == 5 * 16
    stop(SIGKILL, A_STEP_OF_TRAINING, 13)
    stop(SIGKILL, SCORING_A_TRIAL, 7)
    resumed = unskew.run(job, out=out).document
    whole = unskew.run(job, home=tmp_path / "undisturbed").document

    assert resumed["provenance"]["runner"] == "local"
    assert len(cached_keys(home)) == len(set(cached_keys(home)))
    assert [trial["fit"].get("resumed_from") for trial in resumed["trials"][:1]] == [10]
    assert resumed["work"]["images_encoded"] == resumed["work"]["training_steps"] == 0
    for trial, expected in zip(resumed["trials"], whole["trials"], strict=True):
        assert (trial["method"], trial["settings"]) == (expected["method"], pytest.approx(expected["settings"]))
        assert_same_figures(trial["figures"], expected["figures"], 1e-5)
    assert len({trial["settings"].get("strength") for trial in whole["trials"]}) > 5, "so the sampler had its say"
    assert resumed["chosen"] == whole["chosen"]
    assert_same_figures(resumed["figures"], whole["figures"], 1e-5)
    runs = MlflowClient(resumed["provenance"]["mlflow"]["tracking_uri"]).search_runs(["1"])
    assert [run.info.status for run in runs] == ["FINISHED"] * (1 + 9)


def test_a_stored_sweep_of_the_first_division_costs_another_job_no_second_plan(home, tmp_path):
    model = write_crowd(tmp_path, {"fit": 200, "select": 200, "confirm": 200})
    job = {"kind": "sweep", "model": model, "methods": [method(tmp_path, "leace")]}
    job["benchmarks"] = crowd_benchmarks(tmp_path)[:2]
    stored_plan = make_plan(read_job(job), home, division=Division(version=1))
    stored_folder = resume.default_folder(stored_plan)
    resume.read_state(stored_folder, stored_plan).save(stored_folder)

    def plan_of(seed):
        with mock.patch.object(resume, "make_plan", wraps=make_plan) as planning:
            plan, folder = resume.plan_sweep(read_job(job | {"seed": seed}), home, None)
        return plan.catalog.division, folder == stored_folder, planning.call_count

    assert plan_of(seed=0) == (1, True, 1)
    assert plan_of(seed=1) == (2, False, 1)
