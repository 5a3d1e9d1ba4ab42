"""A home can be moved or copied, can have any path, and says so when its disk is full."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

import mlflow.pyfunc
import numpy as np
import pytest
from sqlalchemy import event
from sqlalchemy.pool import Pool

import unskew
from crowd import benchmarks, method, write_crowd
from helpers import cli
from unskew.benchmarks.ranking.figures import MAX_SKEW
from unskew.engine.study import Space, Study
from unskew.jobs.sweep.resume import study_uri
from unskew.registry.client import tracking_uri
from unskew.registry.tracking import Run
from unskew.result import Trial
from unskew.storage.home import Home

SIZES = {"fit": 200, "select": 150, "confirm": 150}


def new_home(root, empty_mlflow=None):
    """Its data and its model lie inside it."""
    (root / "data").mkdir(parents=True)
    write_crowd(root / "data", SIZES)
    if empty_mlflow:
        shutil.copy(empty_mlflow, root)
    return root


def sweep(root, trials=1, **keys):
    data = root / "data"
    job = {"kind": "sweep", "model": f"embeddings:{data}/model", "methods": [method(data, "leace")], "choose": []}
    job |= {"benchmarks": benchmarks(data)[:2], "trials": trials, "register": "fair"} | keys
    return unskew.run({key: value for key, value in job.items() if value is not None}, home=root)


def promote(root, **keys):
    job = {"kind": "promote", "candidate": "models:/fair/1", "override": "a test", "reindex": True}
    return unskew.run(job | keys, home=root)


def served_by_mlflow(uri, **options):
    mlflow.set_tracking_uri(uri)
    try:
        model = mlflow.pyfunc.load_model("models:/fair@champion", **options)
        return model.predict({"text": ["trait0"]})["embedding"].tolist()
    finally:
        mlflow.set_tracking_uri(None)


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.fixture
def original(tmp_path, empty_mlflow):
    sweep(root := new_home(tmp_path / "original", empty_mlflow))
    return root


def test_a_moved_home_keeps_its_models_and_its_sweep(original, tmp_path):
    evidence = promote(original).folder.relative_to(original)
    expected = unskew.load("models:/fair@champion", home=original).encode_text("trait0")
    (first,) = original.glob("runs/sweep-*")
    trial = json.loads((first / "result.json").read_text())["trials"][0]
    moved = original.rename(tmp_path / "on the way")
    assert cli("cache", "--home", moved).returncode == 0
    np.testing.assert_allclose(served_by_mlflow(f"sqlite:///{moved}/mlflow.db"), expected, atol=1e-6)

    moved = moved.rename(tmp_path / "moved")
    np.testing.assert_array_equal(unskew.load("models:/fair@champion", home=moved).encode_text("trait0"), expected)
    resumed = sweep(moved, trials=2)
    assert (resumed.folder, resumed.document["trials"][0]) == (moved / "runs" / first.name, trial)
    assert promote(moved, alias="staging").document["promotion"]["outcome"] in ("promoted", "overridden")
    argued = promote(moved, alias="canary", evidence=str(moved / evidence)).document
    assert not [ruling for ruling in argued["decision"]["rules"] if "evidence" in ruling["rule"]]
    assert list(tmp_path.iterdir()) == [moved]


def test_a_copy_neither_writes_to_the_original_nor_needs_it(original, tmp_path):
    copy, before = shutil.copytree(original, tmp_path / "copy"), contents(original)
    sweep(copy, trials=2)
    assert str(original) not in json.dumps(promote(copy).document["job"])
    assert contents(original) == before
    shutil.rmtree(original)
    assert len(served_by_mlflow(f"sqlite:///{copy}/mlflow.db")) == 1


def test_a_copy_that_is_opened_before_its_artifacts_arrive_takes_them_up_later(original, tmp_path):
    copy = shutil.copytree(original, tmp_path / "copy", ignore=shutil.ignore_patterns("artifacts"))
    before = contents(original)
    expected = unskew.load("models:/fair/1", home=copy).encode_text("trait0")
    sweep(copy)
    assert contents(original) == before
    shutil.copytree(original / "artifacts", copy / "artifacts", dirs_exist_ok=True)
    shutil.rmtree(original)
    np.testing.assert_array_equal(unskew.load("models:/fair/1", home=copy).encode_text("trait0"), expected)


def test_a_moved_sweep_goes_on_with_choices_that_are_paths(tmp_path, empty_mlflow):
    def choosing(root, trials):
        tables = [str(root / "data" / name) for name in ("crowd.csv", "same.csv")]
        models = [f"embeddings:{root}/data/{name}" for name in ("model", "twin")]
        methods = [{"name": "leace", "attributes": "gender", "data": {"choices": tables}, "strength": 1}]
        found = sweep(root, trials, model=None, models=models, methods=methods, register=None).document["trials"]
        assert {(trial["base"], trial["settings"]["data"]) for trial in found} <= {
            (model, table) for model in models for table in tables
        }
        return [trial["seconds"] for trial in found if trial["state"] == "done"]

    root = new_home(tmp_path / "original", empty_mlflow)
    shutil.copy(root / "data/crowd.csv", root / "data/same.csv")
    shutil.copytree(root / "data/model", root / "data/twin")
    before = choosing(root, 2)
    after = choosing(moved := root.rename(tmp_path / "moved"), 3)
    assert (after[:2], len(after), len(list(moved.glob("runs/*")))) == (before, 3, 1)


def test_a_home_with_the_marks_of_a_url_in_its_path_holds_its_databases(tmp_path, tmp_path_factory):
    root = new_home(tmp_path / "a%20b?c=d #e@f 100%")
    sweep(root)
    uri = promote(root).document["provenance"]["mlflow"]["tracking_uri"]
    expected = unskew.load("models:/fair@champion", home=root).encode_text("trait0")
    # MLflow cannot load a model in place from a path with an escape such as %20, which it decodes twice.
    np.testing.assert_allclose(served_by_mlflow(uri, dst_path=tmp_path_factory.mktemp("model")), expected, atol=1e-6)
    assert list(tmp_path.iterdir()) == [root]
    assert {file.name for file in root.glob("*.db")} == {"mlflow.db", "optuna.db"}
    moved = Home.find(root.rename(tmp_path / "b?c=d #e@f 100%"))
    np.testing.assert_allclose(served_by_mlflow(tracking_uri(moved)), expected, atol=1e-6)


@pytest.mark.parametrize(("name", "renamed"), [("a%20b", False), ("a%20b", True), ("a?b", False), ("a?b", True)])
def test_databases_that_an_unescaped_uri_left_outside_are_taken_in(name, renamed, tmp_path, empty_mlflow, monkeypatch):
    root = new_home(tmp_path / name)
    stray = tmp_path / ("a b/mlflow.db" if "%" in name else "a")
    stray.parent.mkdir(exist_ok=True)
    shutil.copy(empty_mlflow, stray)
    with monkeypatch.context() as unescaped:
        unescaped.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{root}/mlflow.db")
        if "%" in name:  # with a `?` both would be one file, which Optuna refuses
            unescaped.setenv("UNSKEW_OPTUNA_URI", f"sqlite:///{root}/optuna.db")
        trials = sweep(root).document["trials"]
    root = root.rename(tmp_path / "plain") if renamed else root

    Home.find(root)
    stray.unlink()
    assert unskew.load("models:/fair/1", home=root).encode_text("trait0").shape == (1, 24)
    assert sweep(root, trials=2).document["trials"][:1] == trials


def test_a_new_home_does_not_take_the_registry_of_one_with_a_similar_path(tmp_path, empty_mlflow):
    sweep(new_home(tmp_path / "a b", empty_mlflow))
    Home.find(root := new_home(tmp_path / "a%20b"))
    assert not list(root.glob("*.db"))


@contextmanager
def full_disk():
    """No SQLite database can grow."""

    def limit(connection, *_):
        with closing(connection.cursor()) as cursor:
            cursor.execute("PRAGMA max_page_count = 1")

    event.listen(Pool, "checkout", limit)
    try:
        yield
    finally:
        event.remove(Pool, "checkout", limit)


def vacuum(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute("VACUUM")


def test_a_full_disk_is_named_for_mlflow(home):
    run = Run(home, "first", "audit", {})
    vacuum(home.root.local / "mlflow.db")
    message = rf"{tracking_uri(home)} \(database or disk is full\); free some space"
    with full_disk():
        with pytest.raises(unskew.JobError, match=message):
            Run(home, "second", "audit", {f"key{number}": "x" * 5000 for number in range(9)})
        with pytest.raises(unskew.JobError, match=message):
            run.log_trial(Trial(number=0, method="m", settings={}, state="failed", error="x" * 7000))


def test_a_full_disk_is_named_for_optuna(home):
    study = Study(study_uri(home), "test", {"m": Space({}, frozenset(), {})}, {"b/m": MAX_SKEW}, seed=0)
    proposal = study.ask()
    vacuum(home.root.local / "optuna.db")
    with full_disk(), pytest.raises(unskew.JobError, match=r"database \(database or disk is full\); free some space"):
        study.tell(proposal.failed("x" * 50_000))
