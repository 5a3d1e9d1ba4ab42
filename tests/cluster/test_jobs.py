"""A head and two workers that share no disk, with S3, PostgreSQL and an MLflow server."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests
import yaml

from cluster.laptop import assert_same_figures, local_figures, nodes_of
from cluster.stack import JOBS, METRICS, MLFLOW, SECRETS, TOOLS, Server, answers
from helpers import Direct, benchmarks, cli, data_of, figure, model_of, prompt_array, recipe_of, wait_for
from unskew import Result, storage
from unskew.data.catalog import Catalog
from unskew.home import Home
from unskew.models.patches import read_patch
from world import read_csv, write_run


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
    found = requests.get("http://127.0.0.1:9090/api/v1/query", {"query": f"({query})[30m:2s]"}, timeout=30).json()
    return [float(value) for series in found["data"]["result"] for _, value in series["values"]]


def test_a_submitted_fleet_audit_uses_both_workers_and_equals_a_local_one(
    prometheus, run, on_s3, s3_home, biased, people, tmp_path
):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    (copy.parent / "pictures/140.png").write_bytes(b"no picture")
    fleet = write_run(tmp_path / "fleet", biased, [100, 200, 300])
    job = {"kind": "audit", "models": [str(fleet)], "benchmarks": benchmarks(copy)}
    driver = run(job | {"models": [on_s3(fleet)]}, "--out", s3_home / "fleet", address=JOBS)
    expected, document = local_figures(job, tmp_path / "laptop"), driver.document()

    assert_same_figures(document, expected)
    assert len(nodes_of(document)) == 2
    assert (document["work"]["images_encoded"], document["work"]["texts_encoded"]) == (119, 3 * 16)
    assert "Encoding images and texts" in driver.log
    assert Result(str(s3_home / "fleet")).document == document
    assert {"report.html", "ray.log", "ranking.parquet"} <= {file.name for file in (s3_home / "fleet").glob("*")}
    assert "fleet/checkpoint-300" in cli("report", s3_home / "fleet").stdout

    rule = {"figure": "zeroshot/accuracy", "within": 0}
    again = run(job | {"models": [on_s3(fleet)], "rules": [rule]}, address=JOBS).document(status=3)
    assert set(again["work"].values()) == {0}


def test_training_on_two_nodes_equals_training_in_one_process(prometheus, run, stack, on_s3, s3_home, biased, people):
    method = prompt_array(people, steps=40, check_every=10, captions_per_step=5, learning_rate=0.005)
    job = {"kind": "debias", "model": on_s3(biased), "methods": [method], "benchmarks": benchmarks(people)}
    driver = run(job | {"resources": {"train_workers": 2}}, "--out", s3_home / "trained")
    with ThreadPoolExecutor() as pool:
        both = lambda: all(stack.running(node, "RayTrainWorker") for node in ("worker1", "worker2"))  # noqa: E731
        seen = pool.submit(wait_for, lambda: both() or (driver.process.poll() is not None and "ended"), pause=0.5)
        document = driver.document()
    assert seen.result() is True

    home = Home.find(people.parent.with_name("laptop"))
    alone = recipe_of(method, home).make(Direct(model_of(biased, home), home))
    (file,) = (s3_home / "trained/models/prompt-array/patches").glob("*")
    np.testing.assert_allclose(read_patch(file).tensors["tokens"], alone.tensors["tokens"], atol=1e-3)
    assert figure(document, "ranking/max_skew/gender", section="changes")["gain"] > 0


def test_a_series_of_sweeps_and_a_promotion(prometheus, run, on_s3, s3_home, biased, people):
    closed = {"name": "leace", "data": str(people), "attributes": ["gender"], "strength": {"low": 0.8, "high": 1}}
    methods = [closed, prompt_array(people, steps=10, check_every=5, prompt_length=2)]
    job = {"kind": "sweep", "model": on_s3(biased), "methods": methods, "benchmarks": benchmarks(people)}
    job |= {"trials": 3, "register": "nightly", "choose": []}
    first = run(job, "--series", "nightly", RAY_CLUSTER_NAME="nightly-29000000-abcde").document()
    assert [trial["state"] for trial in first["trials"]] == ["done"] * 3
    retried = run(job, "--series", "nightly", RAY_CLUSTER_NAME="nightly-29000000-fghij").document()
    assert (retried["trials"], retried["registered"]) == (first["trials"], first["registered"])
    run(job | {"trials": 1}, "--series", "nightly", RAY_CLUSTER_NAME="nightly-29001440-abcde").document()

    assert [folder.name for folder in (s3_home / "runs/nightly").glob("*")] == ["nightly-29000000", "nightly-29001440"]
    with psycopg.connect("host=127.0.0.1 user=unskew dbname=optuna") as database:
        counts = "SELECT count(*) FROM trials JOIN studies USING (study_id) WHERE study_name LIKE 'nightly%'"
        assert database.execute(f"{counts} GROUP BY study_id ORDER BY study_id").fetchall() == [(3,), (1,)]

    rules = [{"figure": "ranking/max_skew/gender", "min_gain": 0}, {"figure": "zeroshot/accuracy", "max_loss": 0.3}]
    promotion = {"kind": "promote", "candidate": "models:/nightly/1", "rules": rules, "seed": 0}
    promotion["benchmarks"] = [benchmarks(people)[0], benchmarks(people)[1] | {"templates": ["the {}"]}]
    promoted = run(promotion).document()
    assert promoted["promotion"]["outcome"] == "promoted"
    assert promoted["work"]["texts_encoded"] > 0, "so workers have loaded the registered model"
    assert json.loads(cli("history", "nightly", "--home", s3_home, "--json").stdout)["aliases"] == {"champion": 1}


def test_every_dashboard_query_has_had_data(prometheus):
    """From the jobs above."""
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


def test_a_shared_volume_serves_as_well_and_a_truncated_copy_of_pictures_is_made_again(run, stack, biased, people):
    model, rows = shutil.copytree(biased, stack.root / "volume/model"), read_csv(people)[-60:]
    columns = {
        "image": [(people.parent / row["file"]).read_bytes() for row in rows],
        "label": [row["label"] for row in rows],
    }
    pq.write_table(pa.table(columns), table := model.with_name("people.parquet"))
    Catalog(home := Home.find(model.with_name("home"))).listing(data_of(table))
    (copies,) = home.cache.glob("shards/*.pictures")
    copies.write_bytes(copies.read_bytes()[:-100])
    job = {"kind": "audit", "models": [str(model)], "benchmarks": [{"name": "zeroshot", "data": str(table)}]}
    document = run(job, "--home", home.root, "--shared", model.parent).document()
    assert (document["work"]["images_encoded"], document["coverage"][0]["data"]) == (60, str(table))


def test_what_a_node_cannot_do_is_refused_before_any_encoding(run, on_s3, s3_home, biased, people):
    job = {"kind": "audit", "models": [on_s3(biased)], "benchmarks": benchmarks(people)}
    for driver, status, words in [
        (run(job | {"models": [biased]}), 2, f"cannot see {biased}"),
        (run(job, "--shared", people.parent), 2, f"cannot see {people.parent}/pictures"),
        (run(job, "--home", people.parent.with_name("only-here")), 2, "cannot see the home"),
        (run(job | {"resources": {"encoders": 3}}), 2, "need 3 CPUs, and the cluster has 2"),
        (run(job, address=JOBS, RAY_AUTH_TOKEN="wrong"), 1, "RAY_AUTH_TOKEN"),
    ]:
        assert driver.status() == status, driver.log
        assert words in driver.log
    assert not (s3_home / "cache").rglob("*-*.parquet")


def test_a_folder_of_folders_is_removed_and_nothing_beside_it(s3_home):
    for name in ("model/a.json", "model/b/c", "model/b/d/e", "model-2"):
        storage.write(str(s3_home / "run" / name), b"1")
    storage.remove(str(s3_home / "run/model"))
    assert [own.name for own in storage.entries(str(s3_home / "run"), deep=True)] == ["model-2"]


def test_mlflow_answers_to_the_names_of_its_service_alone(stack):
    url = f"http://{MLFLOW}/api/2.0/mlflow/registered-models/search"
    statuses = [requests.get(url, headers={"Host": host}, timeout=30).status_code for host in ("mlflow:5000", "other")]
    assert statuses == [200, 403]
