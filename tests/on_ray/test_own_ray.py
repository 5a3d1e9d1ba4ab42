"""Jobs that start a Ray of their own. It stays on loopback, keeps off the terminal, and leaves nothing behind."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import psutil
import pytest

import crowd
import unskew
from helpers import UNSKEW, assert_same_figures, wait_for
from language import write_language, write_text_data
from newcomer import MAKE, make, shell_in
from processes import addresses_of, assert_loopback, is_alive, titled


@pytest.fixture
def long_tmpdir(tmp_path, monkeypatch):
    """As under Slurm. It is too long to hold a socket."""
    (folder := tmp_path / ("t" * 90)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def left_in(tmpdir):
    """Torch keeps one folder there, whatever the job."""
    links = [link for link in Path("/tmp").glob("unskew-*") if link.is_symlink() and link.readlink().parent == tmpdir]
    return [path for path in (*tmpdir.iterdir(), *links) if not path.name.startswith("torchinductor")]


def test_a_closed_form_sweep_gives_the_local_figures_and_leaves_its_caller_as_it_was(home, tmp_path, long_tmpdir):
    """It has enough trials for the sampler to learn from the earlier ones. The first two are run locally."""
    methods = [crowd.method(tmp_path, name, strength={"low": 0.1, "high": 1}) for name in ("leace", "rank-parity")]
    job = {"kind": "sweep", "model": crowd.write_crowd(tmp_path), "methods": methods, "trials": 10}
    job["benchmarks"] = crowd.benchmarks(tmp_path)[:2]
    local = unskew.run(job, out=tmp_path / "local").document
    stopping = [False, False, KeyboardInterrupt]
    with mock.patch("unskew.jobs.sweep.trial.needs_new_index", side_effect=stopping), pytest.raises(KeyboardInterrupt):
        unskew.run(job, out=tmp_path / "ray")
    environment, children = dict(os.environ), psutil.Process().children(recursive=True)
    on_ray = unskew.run(job | {"resources": {"runner": "ray"}}, out=tmp_path / "ray").document

    assert dict(os.environ) == environment
    assert list(filter(is_alive, psutil.Process().children(recursive=True))) == children
    assert left_in(long_tmpdir) == []
    assert [document["provenance"]["runner"] for document in (local, on_ray)] == ["local", "ray"]
    assert [trial["settings"] for trial in on_ray["trials"]] == [trial["settings"] for trial in local["trials"]]
    assert_same_figures(on_ray["figures"], local["figures"], 1e-5)


def test_a_killed_sweep_leaves_nothing_and_ends_locally_with_nothing_redone(home, tmp_path, long_tmpdir):
    """With a model of text alone, which the other tests do not give to Ray."""
    write_text_data(home.data.local)
    method = {"name": "bias-vector", "epochs": 60, "batch_size": 60, "seeds": 1, "with_control": False}
    job = {"kind": "sweep", "model": write_language(tmp_path / "bert", "bert"), "trials": 1, "choose": []}
    job |= {"methods": [method | {"check_every": 5}], "resources": {"encoders": 1}}
    job |= {"benchmarks": [{"name": "crows-pairs"}], "objectives": ["crows-pairs/stereotype_score"]}
    (file := tmp_path / "job.yaml").write_text(json.dumps(job))
    command = [*UNSKEW, "run", str(file), "--runner", "ray", "--out", str(tmp_path / "out")]
    driver = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        wait_for(lambda: titled(driver, "RayTrainWorker") or driver.poll() is not None)
        (worker,) = titled(driver, "RayTrainWorker")
        wait_for(lambda: any(home.cache.local.glob("training/*/checkpoint.safetensors")), pause=0.005)
        worker.suspend()  # so that it neither finishes nor exits by itself
        assert worker.nice() == driver.nice()
        started = driver.children(recursive=True)
        addresses = addresses_of([driver, *started])
        titled(driver, "janitor.py")[0].terminate()  # as a scheduler would
        assert left_in(long_tmpdir), "or the check below could not fail"
    finally:
        driver.kill()
    said = driver.communicate()[1]
    wait_for(lambda: not any(map(is_alive, started)), seconds=30)

    assert left_in(long_tmpdir) == []
    assert_loopback(addresses)
    assert all(line.startswith(("Starting Ray", "Trial", "Encoding")) for line in said.splitlines()), said
    assert "Ray instance" in (tmp_path / "out" / "ray.log").read_text()

    resumed = unskew.run(job, out=tmp_path / "out").document
    whole = unskew.run(job, home=tmp_path / "undisturbed", data_dir=home.data.local).document
    assert resumed["provenance"]["runner"] == "local"
    assert 0 < resumed["work"]["training_steps"] == 60 - resumed["trials"][0]["fit"]["resumed_from"] < 60
    for trial, expected in zip(resumed["trials"], whole["trials"], strict=True):
        assert_same_figures(trial["figures"], expected["figures"], 1e-5)


def test_the_quickstart_goes_through_ray_data_train_and_tune(tmp_path, monkeypatch):
    printed = shell_in(tmp_path, monkeypatch)(make(MAKE[0]))
    assert "What this run shows" in printed
    assert Path(printed.split()[-1]).is_file()
    (result,) = map(unskew.Result, tmp_path.glob(".unskew/runs/*"))
    assert [trial["state"] for trial in result.document["trials"]] == ["done"] * 8
    provenance = result.document["provenance"]
    assert provenance["runner"] == "ray"
    assert provenance["encoders"]
    assert not any(name.startswith("local/") for name in provenance["encoders"])
    assert "Started training worker group" in (result.folder / "ray.log").read_text()
