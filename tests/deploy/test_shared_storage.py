"""A home on S3, what travels with a job, and the upkeep of the cache. tests/cluster has the real servers."""

import json

import numpy as np
import pytest
import yaml

import unskew
from helpers import benchmarks, data_of, invoke, model_of
from unskew.data.catalog import Catalog
from unskew.deploy.bundle import make_bundle
from unskew.engine.blocks import blocks_of
from unskew.engine.engine import Engine
from unskew.engine.resources import Pool
from unskew.engine.worker import Stream
from unskew.errors import StorageError
from unskew.jobs.on_cluster import with_files_in_home
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_document, read_job
from unskew.storage.home import Home
from unskew.storage.paths import Place
from world import read_csv, write_csv, write_visogender


@pytest.fixture
def bucket(upload, home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "node"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home.root}/mlflow.db")
    write_visogender(tmp_path / "up/data/visogender")
    return Home.find(upload(tmp_path / "up"))


def test_a_home_and_named_data_on_s3_give_the_local_figures(bucket, home, biased, people, tmp_path):
    job = {"kind": "audit", "models": [biased], "benchmarks": [*benchmarks(people), {"name": "visogender"}]}
    there, here = unskew.run(job, home=str(bucket.root)), unskew.run(job, data_dir=tmp_path / "up/data")
    assert there.document["figures"] == here.document["figures"]
    assert unskew.Result(str(there.folder)).document == there.document
    assert str(there.folder).startswith(f"{bucket.root}/runs/audit-")


def test_a_truncated_shard_on_s3_is_removed_and_encoded_again(bucket, biased, tmp_path, monkeypatch):
    model, texts = model_of(biased, bucket), ["a cat", "a dog"]
    expected = Engine(bucket).compute(model).embed_texts(texts)
    (shard,) = (bucket.cache / "embeddings").glob("*.parquet", deep=True)
    Place(shard).write_bytes(Place(shard).read_bytes()[:-100])

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another-node"))
    engine = Engine(bucket)
    np.testing.assert_array_equal(engine.compute(model).embed_texts(texts), expected)
    assert engine.work["texts_encoded"] == 2
    assert not shard.exists()


def test_an_outage_rejects_no_image(bucket, upload, people, monkeypatch, web):
    catalog = Catalog(Home.find())
    catalog.listing(data := data_of(f"{upload(people.parent)}/people.csv"))
    monkeypatch.setattr("unskew.storage.s3.READ_ATTEMPTS", 0)
    monkeypatch.setenv("AWS_ENDPOINT_URL", web.url)  # which knows no HEAD
    with pytest.raises(StorageError, match="once S3 allows it"):
        catalog.images(data, "confirm", wants=[], limit=None, max_rejected=1)


@pytest.mark.parametrize(("operations", "most"), [(35e9, 8), (400e9, 1)])
def test_a_block_is_seconds_of_work_or_one_item_however_much_there_is(operations, most, biased, home):
    stream = Stream(model_of(biased, home).base, (), "image", "float32", None, "", operations)
    blocks = blocks_of([stream], [dict.fromkeys(map(str, range(count := int(2e15 / operations))), "")], Pool(2, 1, 0))
    sizes = [len(shard.keys) for (shard,) in blocks]
    assert sum(sizes) == count
    assert max(sizes) == most  # in 20 s at 15e9 operations a second


def job_file(folder, **keys):
    (folder / "job.yaml").write_text(yaml.safe_dump({"kind": "audit", "models": ["org/model"], **keys}))
    return str(folder / "job.yaml")


def test_a_job_carries_its_table_with_its_images_and_is_the_same_from_any_folder(bucket, people, tmp_path):
    moved = []
    for name in ("one", "two"):
        bundle = make_bundle(read_document(job_file(tmp_path, benchmarks=benchmarks(people))), [])
        bundle.write(tmp_path / name)
        moved.append(with_files_in_home(read_job(tmp_path / name / "job.yaml"), bucket))
    assert moved[0].as_json() == moved[1].as_json()
    assert str(people.parent) not in bundle.job_text
    there, here = (
        Catalog(bucket).rows(data, divided=False, only_confirm=False)
        for data in (moved[0].benchmarks[0].data, data_of(people))
    )
    assert (there["hash"], there["path"][0].as_py()[:5]) == (here["hash"], "s3://")


def test_what_the_cluster_cannot_reach_is_refused(biased, people, tmp_path):
    rows = read_csv(people)
    absolute = write_csv(tmp_path / "absolute.csv", [row | {"file": str(people.parent / row["file"])} for row in rows])
    (tmp_path / "large.txt").write_text("a kind person\n" * 60_000)
    ranking = benchmarks(people)[0]
    for keys, flags, words in [
        ({"models": [biased]}, [], "models are not sent"),
        ({"models": ["chat:m@http://localhost:8000/v1"]}, [], "which is this machine"),
        ({"benchmarks": [ranking | {"data": str(absolute)}]}, [], "by a path of this machine"),
        ({"benchmarks": [ranking | {"prompts": "large.txt"}]}, [], "at most 0.7 MB can be sent"),
        ({}, ["--home", "./here"], "cannot reach --home"),
        ({}, ["--schedule", "nightly"], "five cron fields"),
        ({}, ["--name", "x; rm"], "name"),
    ]:
        with pytest.raises(unskew.InputError, match=words):
            invoke("k8s", "render", job_file(tmp_path, **{"benchmarks": [ranking]} | keys), *flags)
    file = job_file(tmp_path, models=[biased], benchmarks=[ranking | {"data": str(absolute)}])
    assert invoke("k8s", "render", file, "--volume", f"a:{biased}", "--volume", f"b:{people.parent}").exit_code == 0


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ({}, "workers=2,cpus=4,gpus=0"),
        ({"models": [f"org/{number}" for number in range(5)]}, "workers=5,cpus=4,gpus=0"),
        ({"resources": {"encoders": 9}}, "workers=3,cpus=4,gpus=0"),
        ({"resources": {"encoders": 6, "gpus_per_encoder": 0.5}}, "workers=3,cpus=4,gpus=1"),
        ({"resources": {"train_workers": 4, "fsdp": True}}, "workers=4,cpus=4,gpus=1"),
    ],
)
def test_a_rendered_cluster_is_sized_from_the_job(keys, size, tmp_path):
    assert size in invoke("k8s", "render", job_file(tmp_path, benchmarks=[{"name": "weat"}], **keys)).stdout


@pytest.mark.parametrize("remote", [False, True])
def test_the_cache_is_shown_and_deleted_by_item_data_model_and_age(remote, bucket, home, models, people, tmp_path):
    home = bucket if remote else home
    job = {"kind": "audit", "models": [models["clip"], models["siglip"]], "benchmarks": benchmarks(people)}

    def cache(*flags):
        return json.loads(invoke("cache", "--home", home.root, "--json", *flags).stdout)

    def encode():
        engine = Engine(home)
        engine.prefetch(make_plan(read_job(job), home).requests)
        return engine.work

    def redone(*flags):
        deleted, work = cache("--delete", *flags)["deleted"]["embeddings"], encode()
        assert deleted == work["images_encoded"] + work["texts_encoded"]
        return work["images_encoded"], work["texts_encoded"]

    named = 3 * (2 + 3) + 12  # the queries that name each gender and age, and those that imply a gender
    encode()
    shown = cache()
    assert sorted((tower["model"], tower["kind"]) for tower in shown["towers"]) == sorted(
        (ref, kind) for ref in job["models"] for kind in ("images", "texts")
    )
    assert shown["parts"]["embeddings"] == sum(tower["bytes"] for tower in shown["towers"]) > 0
    assert "Embeddings" in invoke("cache", "--home", home.root).stdout
    assert redone("--item", people.parent / "pictures/140.png", "--item", "a photo of a cat.") == (2, 2)
    assert redone("--item", people.parent / "pictures/140.png", "--model", models["clip"]) == (1, 0)
    assert redone("--data", people) == (240, 0)
    assert redone("--model", models["clip"]) == (120, 16 + named)
    assert redone("--older-than", 1) == (0, 0)
    assert redone("--older-than", 0) == (240, 2 * (16 + named))
    assert cache("--delete", "--all")["bytes"] == 0
    for flags in (["--delete"], ["--model", "x"], ["--delete", "--all", "--item", "x"]):
        with pytest.raises(unskew.InputError, match="--delete goes with"):
            cache(*flags)
