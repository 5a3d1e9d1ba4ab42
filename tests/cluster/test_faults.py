"""Faults while encoding. Each gives the undisturbed result, or a clear failure that a rerun completes."""

import json
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import transformers

from cluster.drivers import HASTY
from cluster.laptop import on_a_laptop
from cluster.stack import kill
from helpers import assert_same_figures, benchmarks
from unskew.storage.paths import Place
from world import write_people

IMAGES, TEXTS = 1280, 16
LOST = "An encoder was lost"


@pytest.fixture
def slow(on_s3, biased, tmp_path):
    """An audit that takes long enough to be disturbed again and again, and its figures."""
    root = tmp_path / "slow"
    config = transformers.AutoConfig.from_pretrained(biased)
    config.vision_config.update({"patch_size": 1, "num_hidden_layers": 32})
    transformers.set_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(root / "model")
    transformers.AutoProcessor.from_pretrained(biased).save_pretrained(root / "model")
    people = write_people(root / "people", {"confirm": IMAGES})
    job = {"kind": "audit", "models": [{"ref": str(root / "model"), "label": "m"}], "benchmarks": benchmarks(people)}
    there = json.loads(json.dumps(job).replace(str(root), on_s3(root)))
    return there, on_a_laptop(job, tmp_path / "laptop").document["figures"]


def shards(home):
    return (home / "cache/v1/embeddings").glob("*.parquet", deep=True)


def cached_keys(home):
    tables = (pq.read_table(pa.BufferReader(Place(shard).read_bytes())) for shard in shards(home))
    return [key for table in tables for key in table["key"].to_pylist()]


def truncate_a_shard(home):
    """Gives the number of items that it held."""
    content = Place(shard := str(shards(home)[0])).read_bytes()
    Place(shard).write_bytes(content[: len(content) // 2])
    return pq.read_metadata(pa.BufferReader(content)).num_rows


def wait_for_progress(driver, home):
    before = set(shards(home))
    driver.wait_for(lambda: set(shards(home)) - before)


def a_busy_encoder(stack):
    """Its node and its process. An encoder imports a tokenizer only once it has been given work."""
    for node in ("worker1", "worker2"):
        for process in stack.running(node, "MapWorker"):
            if any("tokenizers" in mapped.path for mapped in process.memory_maps()):
                return node, process
    return None


def test_an_audit_outlives_an_encoder_its_driver_two_outages_a_damaged_shard_and_a_node(jobs, stack, slow):
    job, expected = slow
    out = jobs.home / "run"

    driver = jobs.start(job, "--out", out)
    wait_for_progress(driver, jobs.home)
    _, encoder = driver.wait_for(lambda: a_busy_encoder(stack))
    encoder.kill()
    driver.wait_for(lambda: LOST in driver.log)
    wait_for_progress(driver, jobs.home)
    kill(driver.process)
    assert not (out / "result.json").exists()

    driver = jobs.start(job, "--out", out)  # which waits for the dead driver's lease
    wait_for_progress(driver, jobs.home)
    stack.servers["s3"].stop(gently=True)
    assert driver.status() == 1
    assert "once S3 allows it, run the job again" in driver.log.splitlines()[-1]

    stack.mend()
    before = len(cached_keys(jobs.home)) - truncate_a_shard(jobs.home)
    assert before < IMAGES
    driver = jobs.start(job, "--out", out)
    wait_for_progress(driver, jobs.home)
    node, encoder = driver.wait_for(lambda: a_busy_encoder(stack))
    encoder.suspend()  # so that the job cannot finish before it loses this node
    for process in (paused := stack.servers["s3"].processes()):
        process.suspend()
    time.sleep(2 * HASTY["unskew.storage.s3.REQUEST_SECONDS"])
    for process in paused:
        process.resume()
    stack.servers[node].stop()
    document = driver.document()

    assert LOST in driver.log
    assert_same_figures(document["figures"], expected, 1e-3)
    assert [(part["scored"], part["rejected"]) for part in document["coverage"]] == [(IMAGES, 0)] * 2
    keys = cached_keys(jobs.home)
    assert len(keys) == len(set(keys)) == IMAGES + TEXTS, "each item was kept once"
    assert before + document["work"]["images_encoded"] + document["work"]["texts_encoded"] == IMAGES + TEXTS


def test_two_jobs_write_one_cache(jobs, on_s3, biased, people, tmp_path):
    job = {"kind": "audit", "models": [{"ref": biased, "label": "m"}], "benchmarks": benchmarks(people)}
    there = job | {"models": [{"ref": on_s3(biased), "label": "m"}], "resources": {"encoders": 1}}
    drivers = [jobs.start(there), jobs.start(there)]
    expected = on_a_laptop(job, tmp_path / "laptop").document["figures"]
    for document in (driver.document() for driver in drivers):
        assert_same_figures(document["figures"], expected, 1e-3)
        assert document["work"]["images_encoded"] > 0
