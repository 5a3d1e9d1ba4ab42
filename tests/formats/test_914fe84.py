"""What commit 914fe84 stored still opens whole. `write_914fe84.py` wrote the files, and what they should give."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pytest

import unskew
from helpers import figure, invoke
from unskew.result import figure_name

STORED = Path(__file__).with_name("914fe84")
PLACEHOLDER = "@ROOT@"
SKEW = "ranking/max_skew/gender"
ESTIMATE = ("value", "ideal", "n", "split")
CHANCE_AND_INTERVAL = ("chance", "low", "high")
"""These have since come to allow for near-duplicate images and repeated wordings, so they can differ."""


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A copy of the stored files, with their paths filled in and their databases rebuilt."""
    copy = shutil.copytree(STORED, tmp_path / "stored")
    for file in [*copy.rglob("*.json"), *copy.rglob("*.sql")]:
        file.write_bytes(file.read_bytes().replace(PLACEHOLDER.encode(), bytes(copy)))
    for dump in copy.rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".db"))) as database:
            database.executescript(dump.read_text())
    monkeypatch.setenv("UNSKEW_HOME", str(copy / "home"))
    return copy


@pytest.fixture
def expected(root):
    return read(root / "expected.json")


def read(file):
    return json.loads(file.read_text())


def only_keys_of(stored, current):
    """Drops the keys that a later release added, at any depth."""
    if isinstance(stored, dict):
        return {key: only_keys_of(value, current[key]) for key, value in stored.items()}
    if isinstance(stored, list):
        return [only_keys_of(*pair) for pair in zip(stored, current, strict=True)]
    return current


def assert_measured_alike(stored, label, current, current_label, keys):
    """Every figure that one model has in a stored result has the same `keys` in a current one."""
    rows = [row for row in stored["figures"] if row["model"] == label]
    assert rows
    for row in rows:
        name = figure_name(row["benchmark"], row["metric"], row["slice"], row["group"])
        again = figure(current, name, current_label)
        assert {key: again[key] for key in keys} == pytest.approx({key: row[key] for key in keys}, abs=1e-5), name


def test_a_result_opens_and_is_reported(root):
    stored = read(root / "debiased" / "result.json")
    result = unskew.Result(root / "debiased")
    assert only_keys_of(stored, result.parsed.as_json()) == stored
    assert only_keys_of(stored["figures"], result.figures.to_pylist()) == stored["figures"]
    assert only_keys_of(stored["changes"], result.changes.to_pylist()) == stored["changes"]

    shown = invoke("report", result.folder, "--html", root / "report.html")
    skew = f"{figure(stored, SKEW, 'whole')['value']:.3f}"
    assert skew in shown.stdout
    assert skew in (root / "report.html").read_text()


def test_a_model_folder_gives_the_same_embeddings_and_figures(root, expected):
    clip = expected["clip"]
    folder = root / "clip" / "run" / "models" / "patched"
    model = unskew.load(folder)
    texts = model.encode_text(clip["texts"])
    images = model.encode_image(root / "clip" / file for file in clip["images"])
    np.testing.assert_allclose(np.concatenate([texts, images]), clip["embeddings"], atol=1e-5)

    stored = read(root / "clip" / "run" / "result.json")
    assert [patch["kind"] for patch in stored["models"]["patched"]["patches"]] == ["prompt-tokens", "affine"]
    models = [stored["job"]["model"], {"ref": str(folder), "label": "patched"}]
    current = unskew.run({"kind": "audit", "models": models, "benchmarks": stored["job"]["benchmarks"]}).document
    for key in ("hash", "image_tower", "text_tower", "seen", "patches"):
        assert current["models"]["patched"][key] == stored["models"]["patched"][key], key
    assert_measured_alike(stored, "patched", current, "patched", ESTIMATE)


def test_an_export_says_the_same_of_the_same_model(root):
    invoke("export", root / "clip" / "run" / "models" / "leace", root / "again")
    stored = read(root / "clip" / "export" / "export.json")
    assert stored["transforms"]
    assert only_keys_of(stored, read(root / "again" / "export.json")) == stored


def test_a_registry_keeps_its_history_and_its_versions_and_rolls_back(root, expected):
    registry = expected["registry"]
    events = json.loads(invoke("history", "fair", "--json").stdout)["events"]
    assert [event["state"] for event in events] == ["moved", "moved", "refused"]
    assert only_keys_of(registry["history"], events) == registry["history"]

    def embeddings_of_champion():
        return unskew.load("models:/fair@champion").encode_text(registry["texts"])

    np.testing.assert_allclose(embeddings_of_champion(), registry["versions"]["2"], atol=1e-6)
    assert "went back from version 2 to version 1" in invoke("rollback", "fair").stdout
    np.testing.assert_allclose(embeddings_of_champion(), registry["versions"]["1"], atol=1e-6)
    (package,) = (path.parents[1] for path in root.glob("home/artifacts/models/*/artifacts/data/half"))
    served = mlflow.pyfunc.load_model(str(package)).predict({"text": registry["texts"]})
    np.testing.assert_allclose(served["embedding"].tolist(), registry["versions"]["1"], atol=1e-6)

    assert invoke("rollback", "fair").exit_code == 0
    base = unskew.load(expected["sweep"]["job"]["model"])
    np.testing.assert_array_equal(embeddings_of_champion(), base.encode_text(registry["texts"]))


def test_a_registered_candidate_is_judged_on_the_items_that_its_own_run_measured(root):
    current = unskew.run({"kind": "promote", "candidate": "models:/fair/2", "alias": "staging"}).document
    assert current["promotion"]["outcome"] == "promoted"
    stored = read(root / "debiased" / "result.json")
    assert_measured_alike(stored, "whole", current, "models:/fair/2", ESTIMATE + CHANCE_AND_INTERVAL)


def test_a_stopped_sweep_is_found_and_goes_on_without_redoing_a_trial(root, expected):
    sweep = expected["sweep"]
    (folder,) = (root / "home" / "runs").iterdir()
    state = read(folder / "sweep.json")
    patches = {file: file.stat().st_mtime_ns for file in (folder / "trials").iterdir()}

    result = unskew.run(sweep["job"])
    assert result.folder == folder
    assert result.document["provenance"]["mlflow"]["run_id"] == state["mlflow_run"]
    trials = result.document["trials"]
    assert [(trial["number"], trial["state"]) for trial in trials] == [(number, "done") for number in range(6)]
    assert len(patches) == len(sweep["finished"]) == 3
    assert patches == {file: file.stat().st_mtime_ns for file in patches}
    for stored, trial in zip(sweep["finished"], trials, strict=False):
        for key in ("method", "settings", "patch", "seconds"):
            assert trial[key] == stored[key], key
        label = f"trial-{stored['number']}"
        assert_measured_alike(stored, label, trial, label, ESTIMATE)
    assert only_keys_of(sweep["running"], trials[3]) == sweep["running"]
    assert result.document["chosen"]
