"""A head and two workers that share no disk, with S3, PostgreSQL and an MLflow server.

An audit, a fit and a sweep each run once, as a fixture, while Prometheus looks on.
"""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests
import yaml
from mlflow import MlflowClient

from cluster.drivers import Jobs
from cluster.laptop import on_a_laptop
from cluster.stack import JOBS, METRICS, MLFLOW, SECRETS, TOOLS, Server, answers
from helpers import assert_same_figures, benchmarks, cli, data_of, figure, prompt_array
from unskew import Result
from unskew.data.catalog import Catalog
from unskew.models.patches.stored import read_patch
from unskew.storage.home import Home
from unskew.storage.paths import Place
from world import read_csv, write_run

WORKERS = ("worker1", "worker2")
SKEW = "ranking/max_skew/gender"


@pytest.fixture(scope="module")
def prometheus(whole_stack):
    scrape = {"job_name": "ray", "scrape_interval": "2s", "static_configs": [{"targets": [METRICS]}]}
    scrape["authorization"] = {"credentials": SECRETS["RAY_AUTH_TOKEN"]}
    (whole_stack.root / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [scrape]}))
    command = [TOOLS / "prometheus", "--web.listen-address=127.0.0.1:9090"]
    server = Server(whole_stack.root / "prometheus.log", command, lambda: answers("http://127.0.0.1:9090/-/ready"))
    yield server.start()
    server.stop()


def history(query):
    """Every value that a query has had."""
    found = requests.get("http://127.0.0.1:9090/api/v1/query", {"query": f"({query})[2h:2s]"}, timeout=30).json()
    return [float(value) for series in found["data"]["result"] for _, value in series["values"]]


def all_train(stack):
    return all(stack.running(node, "RayTrainWorker") for node in WORKERS)


@pytest.fixture(scope="module")
def audited(prometheus, whole_stack, on_s3, biased, people, tmp_path_factory):
    """A fleet audit through the Jobs API, with one bad image, and a rule that fails."""
    folder = tmp_path_factory.mktemp("audited")
    copy = shutil.copytree(people.parent, folder / "people") / people.name
    (copy.parent / "pictures/140.png").write_bytes(b"no image")
    fleet = write_run(folder / "fleet", biased, [100, 200, 300])
    job = {"kind": "audit", "models": [str(fleet)], "benchmarks": benchmarks(copy)}
    there = job | {"models": [on_s3(fleet)], "rules": [{"figure": "zeroshot/accuracy", "within": 0}]}
    with Jobs(whole_stack, folder) as jobs:
        heads_disk = whole_stack.root / "disk"
        held_before = set(heads_disk.rglob("*"))
        driver = jobs.start(there, "--out", jobs.home / "fleet", address=JOBS)
        expected = on_a_laptop(job, folder / "laptop").document
        document = driver.document(3)
        copied = set(heads_disk.rglob("*")) - held_before
        out, run = jobs.home / "fleet", on_s3(fleet)
        return SimpleNamespace(document=document, log=driver.log, expected=expected, out=out, copied=copied, run=run)


def test_the_head_copies_no_checkpoint_and_only_the_baselines_embeddings(audited):
    assert not [path for path in audited.copied if "mirrors" in path.parts]
    assert 1 <= len({path.parent for path in audited.copied if path.match("embeddings/*/*.parquet")}) <= 2
    assert audited.document["models"]["fleet/checkpoint-300"]["base"] == f"{audited.run}/checkpoint-300"


def test_a_submitted_fleet_audit_uses_both_workers_and_equals_a_local_one(audited):
    document = audited.document
    assert_same_figures(document["figures"], audited.expected["figures"], 1e-3)
    assert len({name.partition("/")[0] for name in document["provenance"]["encoders"]}) == 2
    assert (document["work"]["images_encoded"], document["work"]["texts_encoded"]) == (119, 3 * (16 + 15 + 12))
    assert "Encoding images and texts" in audited.log
    assert Result(str(audited.out)).document == document
    assert {"report.html", "ray.log", "ranking.parquet"} <= {file.name for file in audited.out.glob("*")}
    assert "fleet/checkpoint-300" in cli("report", audited.out).stdout


@pytest.fixture(scope="module")
def trained(prometheus, whole_stack, on_s3, biased, people, tmp_path_factory):
    """A fit on two nodes, which loses a worker. MLflow goes down once the model is registered, and the job is rerun."""
    folder, client = tmp_path_factory.mktemp("trained"), MlflowClient()
    method = prompt_array(people, steps=100, check_every=2, captions_per_step=5, learning_rate=0.005)
    job = {"kind": "debias", "model": biased, "methods": [method], "benchmarks": benchmarks(people)}
    there = job | {"model": on_s3(biased), "register": "once", "resources": {"train_workers": 2}}
    with Jobs(whole_stack, folder) as jobs:
        out = jobs.home / "trained"
        first = jobs.start(there, "--out", out, MLFLOW_HTTP_REQUEST_MAX_RETRIES="1")
        first.wait_for(lambda: all_train(whole_stack))
        worker = whole_stack.running("worker2", "RayTrainWorker")[0]
        first.wait_for(lambda: (jobs.home / "cache/v1/training").glob("checkpoint.safetensors", deep=True))
        worker.kill()
        first.wait_for(lambda: (out / "models").exists())
        first.wait_for(lambda: client.search_model_versions("name = 'once'"))
        whole_stack.servers["mlflow"].stop()
        failure = SimpleNamespace(status=first.status(), log=first.log, finished=(out / "result.json").exists())

        whole_stack.mend()
        again = jobs.start(there, "--out", out)
        alone = on_a_laptop(job, folder / "laptop")
        return SimpleNamespace(failure=failure, document=again.document(), alone=alone, out=out, home=jobs.home)


def test_training_on_two_nodes_outlives_a_worker_and_equals_training_in_one_process(trained):
    (file,), (other,) = ((out / "models/prompt-array/patches").glob("*") for out in (trained.out, trained.alone.folder))
    np.testing.assert_allclose(read_patch(file).tensors["tokens"], read_patch(other).tensors["tokens"], atol=1e-3)
    assert 0 < read_patch(file).origin["fit"]["resumed_from"] < 100
    assert figure(trained.document, SKEW, section="changes")["gain"] > 0


def test_mlflow_is_down_at_the_end_and_nothing_is_registered_twice(trained):
    assert (trained.failure.status, trained.failure.finished) == (1, False)
    assert "MLflow at http://localhost:5000" in trained.failure.log.splitlines()[-1]
    assert set(trained.document["work"].values()) == {0}
    assert [int(found.version) for found in MlflowClient().search_model_versions("name = 'once'")] == [1]


@pytest.fixture(scope="module")
def swept(prometheus, whole_stack, on_s3, biased, people, tmp_path_factory):
    """A nightly sweep on a cluster that has no workers yet, and later loses one. This plays the autoscaler."""
    shared = Place(on_s3(people.parent))
    data, prompts = str(shared / people.name), str(shared / "prompts.csv")
    ranking, zeroshot = (benchmark | {"data": data} for benchmark in benchmarks(people))
    trains = prompt_array(people, data=data, captions=data, prompts=prompts, steps=50, check_every=10, prompt_length=2)
    closed = {"name": "leace", "data": data, "attributes": ["gender"], "strength": {"low": 0.8, "high": 1}}
    job = {"kind": "sweep", "model": on_s3(biased), "methods": [trains, closed]}
    job["benchmarks"] = [ranking | {"prompts": prompts}, zeroshot]
    job |= {"trials": 3, "register": "nightly", "choose": []}
    settings = {"UNSKEW_AUTOSCALE": "workers=2,cpus=1", "RAY_CLUSTER_NAME": "nightly-29000000-abcde"}
    with Jobs(whole_stack, tmp_path_factory.mktemp("swept")) as jobs:
        for name in WORKERS:
            whole_stack.servers[name].stop()
        starved = jobs.start(job, "--series", "nightly", UNSKEW_WAIT_SECONDS="2", **settings)
        starved.status()

        driver = jobs.start(job, "--series", "nightly", **settings)
        driver.wait_for(lambda: "Joining Ray" in driver.log)
        whole_stack.mend()
        driver.wait_for(lambda: all_train(whole_stack))
        driver.wait_for(lambda: (jobs.home / "cache/v1/training").glob("step.txt", deep=True))
        whole_stack.servers["worker1"].stop()
        return SimpleNamespace(starved=starved, document=driver.document(), job=job, home=jobs.home)


def test_a_sweep_waits_for_an_autoscaler_and_outlives_a_node(swept):
    assert swept.starved.status() == 1
    assert "for 2 s the cluster has had no room for 1 x (1 CPU, 0 GPU)" in swept.starved.log
    assert [(trial["number"], trial["state"]) for trial in swept.document["trials"]] == [(n, "done") for n in range(3)]


def test_a_retry_in_a_series_goes_on_with_its_study_and_the_next_night_has_its_own(swept, tmp_path, monkeypatch):
    def run(job, cluster):
        (file := tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
        monkeypatch.setenv("RAY_CLUSTER_NAME", cluster)
        done = cli("run", file, "--home", swept.home, "--series", "nightly", "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    retried = run(swept.job, "nightly-29000000-fghij")
    assert (retried["trials"], retried["registered"]) == (swept.document["trials"], swept.document["registered"])
    run(swept.job | {"trials": 1, "register": None}, "nightly-29001440-abcde")

    folders = [folder.name for folder in (swept.home / "runs/nightly").glob("*")]
    assert folders == ["nightly-29000000", "nightly-29001440"]
    with psycopg.connect("host=127.0.0.1 user=unskew dbname=optuna") as database:
        counts = "SELECT count(*) FROM trials JOIN studies USING (study_id) WHERE study_name LIKE 'nightly%'"
        assert database.execute(f"{counts} GROUP BY study_id ORDER BY study_id").fetchall() == [(3,), (1,)]


def test_workers_load_a_registered_model_to_judge_it(swept, jobs, people):
    rules = [{"figure": SKEW, "min_gain": 0}, {"figure": "zeroshot/accuracy", "max_loss": 0.3}]
    promotion = {"kind": "promote", "candidate": "models:/nightly/1", "rules": rules, "seed": 0}
    promotion["benchmarks"] = [benchmarks(people)[0], benchmarks(people)[1] | {"templates": ["the {}"]}]
    promoted = jobs.start(promotion, "--home", swept.home).document()
    assert promoted["promotion"]["outcome"] == "promoted"
    assert (promoted["provenance"]["runner"], promoted["work"]["texts_encoded"] > 0) == ("ray", True)
    assert json.loads(cli("history", "nightly", "--home", swept.home, "--json").stdout)["aliases"] == {"champion": 1}


@pytest.mark.usefixtures("audited", "trained", "swept")
def test_every_dashboard_query_has_had_data():
    boards = [json.loads(file.read_text()) for file in Path(__file__).parents[2].glob("dashboards/*.json")]
    queries = {panel["title"]: panel["targets"][0]["expr"] for board in boards for panel in board["panels"]}
    assert len(queries) == 8
    for title, query in queries.items():
        assert history(query.replace("$run", ".*")), title
    for variable in (board["templating"]["list"][1]["query"] for board in boards):
        assert history(re.fullmatch(r"label_values\((\w+), run\)", variable)[1])
    assert max(history(queries["Images per second"].replace("$run", ".*"))) > 0
    assert max(history(queries["Items encoded"].replace("$run", "trained"))) >= 120
    assert 3 in history('sum(ray_unskew_trials{run="nightly-29000000"})')


def test_a_shared_volume_serves_as_well_and_a_truncated_copy_of_pictures_is_made_again(jobs, stack, biased, people):
    model, rows = shutil.copytree(biased, stack.root / "volume/model"), read_csv(people)[-60:]
    columns = {
        "image": [(people.parent / row["file"]).read_bytes() for row in rows],
        "label": [row["label"] for row in rows],
    }
    pq.write_table(pa.table(columns), table := model.with_name("people.parquet"))
    Catalog(home := Home.find(model.with_name("home"))).listing(data_of(table))
    (copies,) = home.cache.local.glob("shards/*.pictures")
    copies.write_bytes(copies.read_bytes()[:-100])
    job = {"kind": "audit", "models": [str(model)], "benchmarks": [{"name": "zeroshot", "data": str(table)}]}
    document = jobs.start(job, "--home", home.root.local, "--shared", model.parent).document()
    assert (document["work"]["images_encoded"], document["coverage"][0]["data"]) == (60, str(table))


def test_what_a_node_cannot_do_is_refused_before_any_encoding(jobs, on_s3, biased, people, tmp_path):
    run = write_run(tmp_path / "run", biased, [1, 2])
    job = {"kind": "audit", "models": [on_s3(biased)], "benchmarks": benchmarks(people)}
    for driver, status, words in [
        (jobs.start(job | {"models": [biased]}), 2, f"cannot see {biased}"),
        (jobs.start(job | {"models": [str(run)]}), 2, f"cannot see {run}/checkpoint-1"),
        (jobs.start(job, "--shared", people.parent), 2, f"cannot see {people.parent}/pictures"),
        (jobs.start(job, "--home", people.parent.with_name("only-here")), 2, "cannot see the home"),
        (jobs.start(job | {"resources": {"encoders": 3}}), 2, "need 3 CPUs, and the cluster has 2"),
        (jobs.start(job, address=JOBS, RAY_AUTH_TOKEN="wrong"), 1, "RAY_AUTH_TOKEN"),
    ]:
        assert driver.status() == status, driver.log
        assert words in driver.log
    assert not (jobs.home / "cache").glob("*-*.parquet", deep=True)


def test_a_folder_of_folders_is_removed_and_nothing_beside_it(jobs):
    for name in ("model/a.json", "model/b/c", "model/b/d/e", "model-2"):
        (jobs.home / "run" / name).write_bytes(b"1")
    (jobs.home / "run/model").remove()
    assert [entry.name for entry in (jobs.home / "run").entries(deep=True)] == ["model-2"]


def test_mlflow_answers_to_the_names_of_its_service_alone(stack):
    url = f"http://{MLFLOW}/api/2.0/mlflow/registered-models/search"
    statuses = [requests.get(url, headers={"Host": host}, timeout=30).status_code for host in ("mlflow:5000", "other")]
    assert statuses == [200, 403]
