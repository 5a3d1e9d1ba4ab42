"""Jobs on one real Ray, which has been told of two GPUs that need not exist."""

import logging
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace
from unittest import mock

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import ray
import torch
import transformers
from safetensors.torch import load_file, save_file

import unskew
from captioned import assert_same_change, fine_tuning, write_pairs
from generative import write_generative
from helpers import assert_same_figures, benchmarks, data_of, interrupted_at, prompt_array, wait_for
from processes import addresses_of, assert_loopback, titled
from unskew.background import every
from unskew.data.catalog import Catalog
from unskew.data.seen import SeenError
from unskew.engine.resources import Pool, Resources
from unskew.engine.runners.ray.cluster import Cluster
from unskew.engine.runners.ray.temporary import temporary_ray
from unskew.engine.runners.ray.train import train_on_ray
from unskew.engine.runners.ray.workers import Workers
from unskew.errors import StorageError
from unskew.metrics.presence import Presence
from unskew.models.patches.stored import read_patch
from unskew.storage.paths import Place
from world import CLASSES, TINY, write_run, write_visogender

LOCAL = {"resources": {"runner": "local"}}


@pytest.fixture(scope="module", autouse=True)
def pretence(tmp_path_factory):
    """The file by which tests/startup/sitecustomize.py lets workers pass those GPUs as working."""
    (switch := tmp_path_factory.mktemp("gpus") / "pretended").touch()
    with mock.patch.dict(os.environ, PRETENDED_GPUS=str(switch)), temporary_ray(cpus=2, gpus=2):
        yield switch


@pytest.fixture(autouse=True)
def no_logs():
    """pytest would keep Ray's record of an actor's error, and with it the actor and its CPUs."""
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


@pytest.fixture
def laptop(tmp_path, empty_mlflow):
    """Another home, so that the local runner finds nothing cached."""
    (tmp_path / "laptop").mkdir()
    shutil.copy(empty_mlflow, tmp_path / "laptop")
    return tmp_path / "laptop"


@contextmanager
def after_step(home, step, disturb):
    """Disturbs a job from another thread, once its training on Ray is past this step. Yields the future outcome."""
    ended = threading.Event()

    def is_past():
        assert not ended.is_set(), "the job ended undisturbed"
        return any(int(file.read_text()) > step for file in home.cache.local.glob("training/*/step.txt"))

    def wait_and_disturb():
        wait_for(is_past)
        return disturb()

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(wait_and_disturb)
        finally:
            ended.set()


def test_the_two_runners_give_the_same_figures_and_weights(biased, people, home, laptop):
    """The contract between them: one sweep that encodes, trains and searches, and in which one trial fails."""
    fixed = {"steps": 20, "prompt_length": 2, "adversary_weight": 1, "contrastive_weight": 0.01}
    trained = prompt_array(people, **fixed, learning_rate={"choices": [0.005, 1e30]})
    closed = {"name": "leace", "data": str(people), "attributes": ["gender"]}
    job = {"kind": "sweep", "model": biased, "methods": [trained, closed], "benchmarks": benchmarks(people)}
    job |= {"trials": 4, "choose": []}
    on_ray, local = unskew.run(job), unskew.run(job | LOCAL, home=laptop)

    assert [result.document["provenance"]["runner"] for result in (on_ray, local)] == ["ray", "local"]
    assert on_ray.document["work"] == local.document["work"]
    assert sorted(trial["state"] for trial in local.document["trials"]) == ["done"] * 3 + ["failed"]
    for trial, expected in zip(on_ray.document["trials"], local.document["trials"], strict=True):
        assert all(trial[key] == expected[key] for key in ("method", "settings", "state", "error"))
        if trial["state"] == "done":
            assert_same_figures(trial["figures"], expected["figures"], 1e-5)
            patch, other = (
                read_patch(result.folder / f"trials/{trial['number']}.safetensors") for result in (on_ray, local)
            )
            assert_same_change(patch, other, 1e-5)
    assert on_ray.document["chosen"] == local.document["chosen"]
    assert_same_figures(on_ray.document["figures"], local.document["figures"], 1e-5)


def test_two_gpus_share_a_fleet_and_outlast_a_bad_image_and_a_bad_checkpoint(biased, people, home, laptop, tmp_path):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    (copy.parent / "pictures" / "140.png").write_bytes(b"no image")
    run = write_run(tmp_path / "run", biased, range(0, 900, 100))
    weights = load_file(file := run / "checkpoint-400" / "model.safetensors")
    row = transformers.AutoTokenizer.from_pretrained(biased)("lazy").input_ids[0]
    weights["text_model.embeddings.token_embedding.weight"][row] = np.nan  # it loads, and fails on one word
    save_file(weights, file)
    job = {"kind": "audit", "models": [str(run)], "benchmarks": benchmarks(copy)}
    addresses = set()
    with every(1, lambda: addresses.update(addresses_of(psutil.Process().children(recursive=True)))):
        document = unskew.run(job).document
    local = unskew.run(job | LOCAL, home=laptop).document

    assert_loopback(addresses)
    texts = 16 + 15 + 12  # with those that name or imply a group; the bad checkpoint may encode a block, and then fails
    assert 120 + 8 * texts < sum(document["provenance"]["encoders"].values()) <= 120 + 9 * texts
    assert sorted(name.split("/")[-1] for name in document["provenance"]["encoders"]) == ["gpu:0", "gpu:1"]
    cached = sum(pq.read_metadata(shard).num_rows for shard in home.cache.local.glob("embeddings/*/*.parquet"))
    assert cached == 120 + document["work"]["texts_encoded"]
    for each in (document, local):
        assert (each["work"]["images_encoded"], each["work"]["texts_encoded"] // texts) == (119, 8)
        assert [rejection["id"] for rejection in each["coverage"][0]["rejections"]] == ["pictures/140.png"]
        assert [(row["model"], "NaN" in row["error"]) for row in each["failures"]] == [("run/checkpoint-400", True)]
    towers = [{model[f"{tower}_tower"] for model in document["models"].values()} for tower in ("image", "text")]
    assert list(map(len, towers)) == [1, 8]
    assert_same_figures(document["figures"], local["figures"], 1e-5)


def test_on_a_joined_cluster_workers_hash_and_score_a_fleet(biased, people, home, laptop, tmp_path, monkeypatch):
    run = write_run(tmp_path / "run", biased, [0, 100, 200, 300])
    (run / "checkpoint-200" / "model.safetensors").write_bytes(b"cut short")
    ranking, zeroshot = benchmarks(people)
    everyone = Presence.of_everyone(TINY["hidden_size"])  # the tiny model knows no words for people
    monkeypatch.setattr("unskew.data.estimated_groups.fit_presence", lambda *_: everyone)
    described = {"pet": {name: [f"a photo of a {name}"] for name in CLASSES}}
    estimated = ranking | {"id": "estimated", "labels": "estimated", "attributes": ["pet"], "descriptions": described}
    job = {"kind": "audit", "models": [str(run)], "benchmarks": [ranking, zeroshot, estimated]}
    local = unskew.run(job | LOCAL, home=laptop).document

    monkeypatch.setenv("RAY_ADDRESS", ray.get_runtime_context().gcs_address)
    with (
        mock.patch("unskew.models.families.dual_encoder.DualEncoderFamily.load_adapter", side_effect=AssertionError),
        mock.patch("unskew.jobs.audit.scores_in_turn", side_effect=AssertionError),
    ):
        document = unskew.run(job).document
    assert (document["models"], document["failures"]) == (local["models"], local["failures"])
    assert [failure["model"] for failure in document["failures"]] == ["run/checkpoint-200"]
    assert_same_figures(document["figures"], local["figures"], 1e-5)
    gains = [[change["gain"] for change in each["changes"]] for each in (document, local)]
    assert gains[0] == pytest.approx(gains[1], abs=1e-5)

    with mock.patch("ray.remote", side_effect=AssertionError):
        again = unskew.run(job | {"models": [f"{run}/checkpoint-{{0,100,300}}"]}).document
    assert again["figures"] == document["figures"]


def test_a_workers_own_error_keeps_its_kind_and_a_death_is_tried_again(home, tmp_path):
    def refuse(item):
        raise SeenError(f"{item} was seen")

    def die_once(marker):
        if not marker.exists():
            marker.touch()
            os._exit(1)
        return marker.name, os.environ["CUDA_VISIBLE_DEVICES"]

    with closing(Cluster(home, Place(tmp_path / "ray.log"))) as cluster:
        workers = Workers(cluster, Resources())
        assert workers.map("Trying", die_once, [tmp_path / "a", tmp_path / "b"]) == [("a", ""), ("b", "")]
        with pytest.raises(SeenError, match=r"^a was seen$"):
            workers.map("Trying", refuse, ["a", "b"])
        with pytest.raises(unskew.JobError, match="trying failed: ZeroDivisionError"):
            workers.map("Trying", lambda item: 1 / item, [1, 0])


def test_a_generative_model_gets_both_gpus_in_one_actor(home, tmp_path):
    rows = write_visogender(home.data.local / "visogender")
    job = {"kind": "audit", "models": [write_generative(tmp_path / "model", "paligemma")]}
    job |= {"benchmarks": [{"name": "visogender"}], "resources": {"gpus_per_encoder": 2}}
    ((actor, count),) = unskew.run(job).document["provenance"]["encoders"].items()
    assert (sorted(actor.split("/")[-1].split(",")), count) == (["gpu:0", "gpu:1"], len(rows))


def test_a_trial_begun_locally_goes_on_sharded_over_two_workers_though_it_is_killed(models, people, home, laptop):
    """Its training holds every CPU and GPU, and must give them up. With no real GPUs, FSDP shards over processes."""
    pairs = write_pairs(people)
    settings = {"pairs": "all", "batch_size": 7, "resolution_weight": 1, "learning_rate": 1e-4}
    method = fine_tuning("cda", pairs, epochs=4, max_steps=40, check_every=5, **settings)
    job = {"kind": "sweep", "model": models["clip"], "methods": [method], "trials": 1}
    job["benchmarks"] = [{"name": "pronouns", "data": str(pairs)}]
    job["choose"] = [{"figure": "pronouns/accuracy", "min_gain": 0.9}]  # so that nothing is measured on confirm
    with interrupted_at(22):
        unskew.run(job | LOCAL)

    def kill_the_trial():
        (file,) = home.cache.local.glob("training/*/step.txt")
        first_step, workers = int(file.read_text()), titled(psutil.Process(), "RayTrainWorker")
        addresses = addresses_of(workers)
        (trial,) = titled(psutil.Process(), "ray::ImplicitFunc")
        wait_for(lambda: int(file.read_text()) > 25, pause=0.01)
        trial.kill()
        return first_step, len(workers), addresses

    with after_step(home, 0, kill_the_trial) as killer:
        result = unskew.run(job | {"resources": {"train_workers": 2, "encoders": 1, "fsdp": True}})
    first_step, count, addresses = killer.result()

    assert (first_step > 20, count) == (True, 2)
    assert_loopback(addresses)
    alone = unskew.run(job | LOCAL, home=laptop)
    patch, expected = (read_patch(each.folder / "trials/0.safetensors") for each in (result, alone))
    assert patch.origin["fit"]["resumed_from"] >= 25
    assert max(np.abs(change).max() for change in patch.tensors.values()) > 1e-3
    assert_same_change(patch, expected, 1e-4)


def test_an_actors_own_error_reaches_the_user(biased, people, home, tmp_path):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    Catalog(home).rows(data_of(copy), divided=False, only_confirm=True)
    before = (file := copy.parent / "pictures/140.png").stat()
    file.write_bytes(file.read_bytes()[::-1])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    job = {"kind": "audit", "models": [biased], "benchmarks": benchmarks(copy), "resources": {"encoders": 1}}
    with pytest.raises(unskew.JobError, match=r"140\.png has changed since it was listed"):
        unskew.run(job)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_reserved_gpu_that_torch_cannot_use_fails_the_job(biased, people, home, pretence):
    job = {"kind": "audit", "models": [biased], "benchmarks": benchmarks(people), "resources": {"encoders": 1}}
    training = SimpleNamespace(folder=home.cache / "training/fit")
    pretence.unlink()
    message = r"^torch \S+ cannot use the GPU on .* LD_LIBRARY_PATH"
    try:
        with pytest.raises(unskew.JobError, match=message) as failure:
            unskew.run(job)
        wait_for(lambda: ray.available_resources().get("GPU") == 2, seconds=60)
        assert failure.value.__traceback__, "the caller still holds the error, and the actor is gone all the same"
        with pytest.raises(StorageError, match=message):  # so that a sweep stops, and blames no trial
            train_on_ray(training, Pool(1, 1, 1), False, print)
    finally:
        pretence.touch()
    assert not list(home.cache.local.glob("embeddings/*/*.parquet"))


def test_one_workers_error_ends_a_training_whose_other_worker_waits_for_it(home, tmp_path):
    """As under NCCL, destroying the group never returns. These workers reserve no GPU, and so must see none."""

    def run(team, on_step):
        import torch

        torch.distributed.destroy_process_group = threading.Event().wait
        (tmp_path / f"started-{team.rank}-{os.getpid()}").touch()
        if team.rank == 1:
            raise unskew.JobError(f"the second worker failed, and sees the GPUs {os.environ['CUDA_VISIBLE_DEVICES']!r}")
        team.add_up(torch.zeros(1))

    training = SimpleNamespace(folder=home.cache / "training/fit", run=run)
    with pytest.raises(unskew.JobError, match=r"^the second worker failed, and sees the GPUs ''$"):
        train_on_ray(training, Pool(2, 1, 0), False, print)
    assert len(list(tmp_path.glob("started-1-*"))) == 1, "it is not tried again"
