"""Each fault gives the undisturbed result, or a clear failure that a rerun completes."""

import json
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import transformers
from mlflow import MlflowClient

from cluster.laptop import assert_same_figures, local_figures, nodes_of
from cluster.stack import kill
from helpers import benchmarks, prompt_array, wait_for
from unskew import storage
from world import write_people

PICTURES, TEXTS = 640, 16
WORKERS = ("worker1", "worker2")


@pytest.fixture(scope="module")
def slow(on_s3, biased, tmp_path_factory):
    """An audit that takes long enough to be disturbed, and its figures."""
    root = tmp_path_factory.mktemp("slow")
    config = transformers.AutoConfig.from_pretrained(biased)
    config.vision_config.update({"patch_size": 1, "num_hidden_layers": 32})
    transformers.set_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(root / "model")
    transformers.AutoProcessor.from_pretrained(biased).save_pretrained(root / "model")
    people = write_people(root / "people", {"confirm": PICTURES})
    job = {"kind": "audit", "models": [{"ref": str(root / "model"), "label": "m"}], "benchmarks": benchmarks(people)}
    there = json.loads(json.dumps(job).replace(str(root), on_s3(root)))
    return there, local_figures(job, root / "laptop")


def shards(home):
    return (home / "cache/v1/embeddings").rglob("*.parquet")


def cached_keys(home):
    tables = (pq.read_table(pa.BufferReader(storage.read(str(shard)))) for shard in shards(home))
    return [key for table in tables for key in table["key"].to_pylist()]


def under_way(driver, home):
    """Waits until some of the work is in the cache, and checks that some is not."""
    wait_for(lambda: shards(home) or driver.process.poll() is not None, pause=0.2)
    assert 0 < len(cached_keys(home)) < PICTURES, driver.log


def assert_each_item_once(document, home, figures, before=0):
    assert_same_figures(document, figures)
    assert [(part["scored"], part["rejected"]) for part in document["coverage"]] == [(PICTURES, 0)] * 2
    assert len(keys := cached_keys(home)) == len(set(keys)) == PICTURES + TEXTS
    assert before + document["work"]["images_encoded"] + document["work"]["texts_encoded"] == PICTURES + TEXTS


def test_an_encoder_is_killed(run, stack, s3_home, slow):
    under_way(driver := run(slow[0]), s3_home)
    stack.running("worker1", "MapWorker")[0].kill()
    assert_each_item_once(driver.document(), s3_home, slow[1])
    assert "An encoder was lost" in driver.log


def test_a_worker_node_is_killed(run, stack, s3_home, slow):
    under_way(driver := run(slow[0]), s3_home)
    stack.servers["worker2"].stop()
    assert_each_item_once(driver.document(), s3_home, slow[1])
    assert "An encoder was lost" in driver.log


def test_the_driver_is_killed_and_the_job_run_again(run, s3_home, slow):
    under_way(driver := run(slow[0], "--out", s3_home / "run"), s3_home)
    kill(driver.process)
    before = len(cached_keys(s3_home))
    assert not (s3_home / "run/result.json").exists()
    assert_each_item_once(run(slow[0], "--out", s3_home / "run").document(), s3_home, slow[1], before)


def test_s3_is_stopped_for_long_and_then_briefly(run, stack, s3_home, slow):
    under_way(driver := run(slow[0]), s3_home)
    stack.servers["s3"].stop(gently=True)
    assert driver.status() == 1
    assert "once S3 allows it, run the job again" in driver.log.splitlines()[-1]

    stack.mend()
    before = len(cached_keys(s3_home))
    driver = run(slow[0])
    wait_for(lambda: "Encoding" in driver.log)
    for process in (paused := stack.servers["s3"].processes()):
        process.suspend()
    time.sleep(25)
    for process in paused:
        process.resume()
    assert_each_item_once(driver.document(), s3_home, slow[1], before)


def test_two_jobs_write_one_cache_and_a_truncated_shard_is_encoded_again(run, stack, s3_home, slow, tmp_path):
    job = slow[0] | {"resources": {"encoders": 1}}
    one, other = (driver.document() for driver in [run(job), run(job)])
    for document in (one, other):
        assert_same_figures(document, slow[1])
        assert document["work"]["images_encoded"] > 0
    assert nodes_of(one) != nodes_of(other)

    keys = [pq.read_table(pa.BufferReader(storage.read(str(shard))))["key"].to_pylist() for shard in shards(s3_home)]
    holding = [shard for shard, own in zip(shards(s3_home), keys, strict=True) if min(keys, key=len)[0] in own]
    for shard in holding:
        storage.write(str(shard), storage.read(str(shard))[:-100])
    again = run(job, XDG_CACHE_HOME=str(tmp_path)).document()
    assert_same_figures(again, slow[1])
    assert again["work"]["images_encoded"] + again["work"]["texts_encoded"] > 0
    assert not set(holding) & set(shards(s3_home))


def test_mlflow_is_down_at_the_end_and_nothing_is_registered_twice(run, stack, on_s3, s3_home, biased, people):
    method = {"name": "leace", "data": str(people), "attributes": ["gender"]}
    job = {"kind": "debias", "model": on_s3(biased), "methods": [method], "benchmarks": benchmarks(people)}
    job["register"] = "once"
    driver, client = run(job, "--out", s3_home / "run", MLFLOW_HTTP_REQUEST_MAX_RETRIES="2"), MlflowClient()
    wait_for(lambda: client.search_model_versions("name = 'once'") or driver.process.poll() is not None, pause=0.1)
    stack.servers["mlflow"].stop()
    assert driver.status() == 1
    assert "MLflow at http://localhost:5000" in driver.log.splitlines()[-1]
    assert not (s3_home / "run/result.json").exists()

    stack.mend()
    again = run(job, "--out", s3_home / "run").document()
    assert set(again["work"].values()) == {0}
    assert [int(own.version) for own in client.search_model_versions("name = 'once'")] == [1]


def test_a_sweep_waits_for_an_autoscaler_and_outlives_a_node(run, stack, on_s3, s3_home, biased, people):
    """The test plays the autoscaler."""
    for name in WORKERS:
        stack.servers[name].stop()
    methods = [prompt_array(people, steps=50, check_every=10, prompt_length=2)]
    job = {"kind": "sweep", "model": on_s3(biased), "methods": methods, "benchmarks": benchmarks(people), "trials": 2}
    starved = run(job, UNSKEW_AUTOSCALE="workers=2,cpus=1", UNSKEW_WAIT_SECONDS="5")
    assert starved.status() == 1
    assert "for 5 s the cluster has had no room for 1 x (1 CPU, 0 GPU)" in starved.log

    driver = run(job, UNSKEW_AUTOSCALE="workers=2,cpus=1")
    wait_for(lambda: "Joining Ray" in driver.log)
    stack.mend()
    wait_for(lambda: all(stack.running(name, "RayTrainWorker") for name in WORKERS) or driver.process.poll(), pause=0.5)
    wait_for(lambda: (s3_home / "cache/v1/training").rglob("step.txt") or driver.process.poll(), pause=0.5)
    stack.servers["worker1"].stop()
    assert [(trial["number"], trial["state"]) for trial in driver.document()["trials"]] == [(0, "done"), (1, "done")]
