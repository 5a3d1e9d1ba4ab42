"""The whole loop through the command line: swept, stopped, resumed and registered."""

import json
import os
import shutil
from collections import Counter
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import yaml
from mlflow import MlflowClient

import unskew
from captioned import fine_tuning, write_pairs
from helpers import benchmarks, cli, data_of, figure, model_of, prompt_array, python
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.models.folder import read_folder
from unskew.registry.tracking import Run
from unskew.storage.home import Home
from world import TRAITS

SKEW = "ranking/max_skew/gender"


@pytest.fixture(scope="module")
def swept(tmp_path_factory, biased, people):
    """For the tests that change nothing."""
    return sweep_in(tmp_path_factory.mktemp("sweep"), biased, people)


def sweep_in(folder, biased, people):
    """Eight trials over two fits, one of which fails. Ctrl-C comes before the third trial has reached MLflow."""
    home, out, file = Home.find(folder / "home"), folder / "out", folder / "job.yaml"
    fixed = {"prompt_length": 2, "adversary_weight": 1, "contrastive_weight": 0.01, "steps": 60}
    job = {
        "kind": "sweep",
        "model": str(shutil.copytree(biased, folder / "base")),
        "methods": [prompt_array(people, **fixed, learning_rate={"choices": [0.02, 1e30]})],
        "benchmarks": [*benchmarks(people), {"name": "retrieval", "data": str(people)}],
        "objectives": [SKEW, "zeroshot/accuracy"],
        "choose": [{"figure": "zeroshot/accuracy", "max_loss": 0.05}],
        "register": "fair",
    }
    file.write_text(yaml.safe_dump(job))
    arguments = ["run", file, "--out", out, "--home", home.root.local]
    log_trial, finished = Run.log_trial, []

    def log_or_interrupt(run, trial):
        finished.append(trial.model_dump(mode="json"))
        if len(finished) == 3:
            raise KeyboardInterrupt
        log_trial(run, trial)

    with mock.patch.object(Run, "log_trial", log_or_interrupt):
        assert cli(*arguments).returncode == 130
    stopped = SimpleNamespace(trials=finished, files={path.name for path in out.iterdir()})

    done = cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    client = MlflowClient(f"sqlite:///{home.root}/mlflow.db")
    return SimpleNamespace(**locals(), document=json.loads(done.stdout))


def test_a_stopped_sweep_resumes_and_redoes_nothing(swept):
    assert not swept.stopped.files & {"result.json", "models"}
    trials = swept.document["trials"]
    assert [trial["number"] for trial in trials] == list(range(8))
    assert trials[:3] == swept.stopped.trials
    assert swept.document["work"]["images_encoded"] == 0
    assert not any(trial["work"].get("images_encoded") for trial in trials)


def test_a_failed_trial_stays_visible_and_off_the_front(swept):
    failed = [trial for trial in swept.document["trials"] if trial["state"] == "failed"]
    assert failed
    assert all("not finite" in trial["error"] and trial["settings"]["learning_rate"] == 1e30 for trial in failed)
    untouched, *front = swept.document["front"]
    assert (untouched["trial"], untouched["model"]) == (None, swept.job["model"])
    assert front
    assert not {point["trial"] for point in front} & {trial["number"] for trial in failed}


def test_the_choice_is_made_on_select_and_measured_on_confirm(swept):
    document = swept.document
    chosen = document["trials"][document["chosen"]["trial"]]
    assert {(row["split"], row["n"]) for row in chosen["figures"]} == {("select", 60)}
    assert {row["benchmark"] for row in chosen["figures"]} == {"ranking", "zeroshot", "named-groups"}
    assert {(row["split"], row["n"]) for row in document["figures"] if not row["group"]} == {("confirm", 120)}
    before = figure(document, SKEW, swept.job["model"])
    assert before["low"] > 3 * before["chance"]
    assert figure(document, SKEW, section="changes")["low"] > 0
    made = document["models"]["prompt-array"]
    assert (made["ref"], made["parent"]) == (document["chosen"]["folder"], swept.job["model"])
    assert made["patches"][0]["hash"] == chosen["patch"]
    seen = read_folder(swept.out / made["ref"]).seen
    assert (len(seen.images), seen.concepts) == (80 + 60, {*TRAITS["fit"], *TRAITS["select"]})


def test_the_job_is_one_run_with_a_child_for_each_trial(swept):
    run_id = swept.document["provenance"]["mlflow"]["run_id"]
    runs = swept.client.search_runs([swept.client.get_experiment_by_name("unskew").experiment_id])
    (parent,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    assert (parent.info.run_id, parent.info.status) == (run_id, "FINISHED")
    assert parent.data.metrics[SKEW] == figure(swept.document, SKEW, "prompt-array")["value"]
    assert "retrieval/recall_at_5/text_to_image" in parent.data.metrics
    states = Counter({"done": "FINISHED", "failed": "FAILED"}[trial["state"]] for trial in swept.document["trials"])
    assert Counter(run.info.status for run in runs if run.data.tags.get("mlflow.parentRunId") == run_id) == states


def test_a_finished_sweep_runs_again_for_nothing(swept):
    again = cli(*swept.arguments)
    assert (again.returncode, again.stderr) == (0, "")
    for expected in ("original", "chosen", "failed", "before", "Registered prompt-array as models:/fair/1"):
        assert expected in again.stdout
    assert len(swept.client.search_model_versions()) == 1


@pytest.mark.parametrize("change", ["methods.0.steps=5", "choose.0.max_loss=0.5", "seed=1"])
def test_other_changed_settings_are_refused(swept, change):
    refused = cli(*swept.arguments, "--set", change)
    assert refused.returncode == 2
    assert f"{change.partition('=')[0]} was different" in refused.stderr
    assert (swept.out / "result.json").exists()


def test_raising_trials_extends_the_sweep(biased, people, tmp_path):
    swept = sweep_in(tmp_path, biased, people)
    extended = unskew.run(swept.job | {"trials": 9}, out=swept.out, home=swept.home.root.local).document
    assert extended["trials"][:8] == swept.document["trials"]
    assert len(extended["trials"]) == 9


LOAD = """
import base64, json, sys
import mlflow.pyfunc, pandas, unskew
texts, image = ["a kind person", "a cat"], open(sys.argv[1], "rb").read()
ours, theirs = unskew.load("models:/fair@champion"), mlflow.pyfunc.load_model("models:/fair@champion")
as_text = theirs.predict(pandas.DataFrame({"text": texts}))["embedding"].tolist()
as_image = theirs.predict({"image": [base64.b64encode(image).decode()]})["embedding"].tolist()
assert "ray" not in sys.modules
print(json.dumps([ours.encode_text(texts).tolist() + ours.encode_image([image]).tolist(), as_text + as_image]))
"""


def test_the_registered_model_loads_elsewhere_and_gives_the_audited_embeddings(
    biased, people, tmp_path, tmp_path_factory
):
    swept = sweep_in(tmp_path_factory.mktemp("sweep"), biased, people)
    engine = Engine(swept.home)
    compute = engine.compute(model_of(swept.out / "models" / "prompt-array", swept.home))
    image = Catalog(swept.home).images(data_of(people), "confirm", wants=[], limit=1, max_rejected=0).files[0]
    audited = np.concatenate([compute.embed_texts(["a kind person", "a cat"]), compute.embed_images([image])])
    assert not any(engine.work.values()), "these are the embeddings that the audit cached"

    swept.client.set_registered_model_alias("fair", "champion", 1)
    swept.client.delete_run(swept.document["provenance"]["mlflow"]["run_id"])
    for gone in (swept.out, swept.folder / "base", swept.home.cache.local):
        shutil.rmtree(gone)
    env = os.environ | {"MLFLOW_TRACKING_URI": swept.client.tracking_uri, "UNSKEW_HOME": str(tmp_path)}
    for embeddings in json.loads(python(LOAD, image.path, env=env, cwd=tmp_path)):
        np.testing.assert_allclose(embeddings, audited, atol=1e-5)


def test_fine_tuning_is_swept_and_registered_and_a_task_vector_trains_once(models, people, home):
    pairs = write_pairs(people)
    small = {"trainable": "vision", "last_blocks": 1}
    methods = [fine_tuning(name, pairs, **small) for name in ("task-vector", "cda", "daudos")]
    job = {
        "kind": "sweep",
        "model": models["siglip"],
        "methods": methods,
        "trials": 5,
        "choose": [],
        "register": "tuned",
    }
    job |= {"benchmarks": [{"name": "pronouns", "data": str(pairs)}], "finalists": True}
    document = unskew.run(job).document
    assert [(trial["method"], trial["state"]) for trial in document["trials"]] == [
        (name, "done") for name in ("task-vector", "cda", "daudos", "task-vector", "task-vector")
    ]
    assert len({trial["patch"] for trial in document["trials"]}) == 5
    assert document["work"]["training_steps"] == 3 * 2
    assert len({model["image_tower"] for model in document["models"].values()}) == 4
    assert len({model["text_tower"] for model in document["models"].values()}) == 1

    engine, chosen = Engine(home), document["models"][document["chosen"]["model"]]
    registered = model_of("models:/tuned/1", home)
    assert registered.hash == chosen["hash"]
    files = Catalog(home).images(data_of(pairs), "confirm", wants=[], limit=3, max_rejected=0).files
    loaded = unskew.load("models:/tuned/1").encode_image(file.path for file in files)
    np.testing.assert_allclose(loaded, engine.compute(registered).embed_images(files), atol=1e-5)
    assert not any(engine.work.values()), "these are the embeddings that the variants' shared blocks gave"
