"""Jobs on a real Ray that has two logical GPUs."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import transformers
from safetensors.torch import load_file, save_file

import unskew
from captioned import assert_same_change, fine_tuning, write_pairs
from generative import write_generative
from helpers import Direct, benchmarks, data_of, figure, in_process, model_of, prompt_array, recipe_of, wait_for, warm
from unskew.data.catalog import Catalog
from unskew.methods import METHODS
from unskew.models.folder import read_folder
from world import write_run, write_visogender

pytestmark = pytest.mark.usefixtures("two_gpus")


def test_two_gpus_encode_disjoint_shards_and_a_bad_picture_is_counted(biased, people, home, tmp_path):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    broken = copy.parent / "pictures" / "140.png"
    broken.write_bytes(broken.read_bytes()[:200])
    job = {"kind": "audit", "models": [biased], "benchmarks": benchmarks(copy)}
    document = unskew.run(job).document

    encoders = document["provenance"]["encoders"]
    assert sorted(name.split("/")[-1] for name in encoders) == ["gpu:0", "gpu:1"]
    keys = [
        key for shard in home.cache.glob("embeddings/*/*.parquet") for key in pq.read_table(shard)["key"].to_pylist()
    ]
    assert sum(encoders.values()) == len(keys) == len(set(keys)) == 120 + 12 + 4
    assert (document["work"]["images_encoded"], document["work"]["texts_encoded"]) == (119, 16)
    coverage = document["coverage"][0]
    assert [(g["group"], g["scored"], g["rejected"]) for g in coverage["groups"]] == [
        ("Female", 60, 0),
        ("Male", 59, 1),
    ]
    assert coverage["rejections"][0]["id"] == "pictures/140.png"
    assert "truncated" in coverage["rejections"][0]["reason"].lower()

    shutil.rmtree(home.cache)
    warm(job, home)
    for plain, on_ray in zip(unskew.run(job).document["figures"], document["figures"], strict=True):
        assert plain == pytest.approx(on_ray, abs=1e-3)
    with pytest.raises(unskew.JobError, match="1 of 120 pictures cannot be used"):
        unskew.run(job | {"benchmarks": [benchmarks(copy)[0] | {"max_rejected": 0}]})


def test_an_actors_own_error_reaches_the_user(biased, people, home, tmp_path):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    Catalog(home).rows(data_of(copy), divided=False, only_confirm=True)
    before = (file := copy.parent / "pictures/140.png").stat()
    file.write_bytes(file.read_bytes()[::-1])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(unskew.JobError, match=r"140\.png has changed since it was listed"):
        unskew.run({"kind": "audit", "models": [biased], "benchmarks": benchmarks(copy)})


def test_eight_checkpoints_encode_each_image_once_though_a_ninth_fails_in_its_actor(biased, people, home, tmp_path):
    run = write_run(tmp_path / "run", biased, range(0, 900, 100))
    weights = load_file(file := run / "checkpoint-400" / "model.safetensors")
    row = transformers.AutoTokenizer.from_pretrained(biased)("lazy").input_ids[0]
    weights["text_model.embeddings.token_embedding.weight"][row] = np.nan  # it loads, and fails on one word
    save_file(weights, file)
    document = unskew.run({"kind": "audit", "models": [str(run)], "benchmarks": benchmarks(people)}).document

    assert (document["work"]["images_encoded"], document["work"]["texts_encoded"]) == (120, 8 * 16)
    towers = [{model[f"{tower}_tower"] for model in document["models"].values()} for tower in ("image", "text")]
    assert list(map(len, towers)) == [1, 8]
    assert len(document["provenance"]["encoders"]) == 2
    assert [(row["model"], "NaN" in row["error"]) for row in document["failures"]] == [("run/checkpoint-400", True)]


def test_a_generative_model_gets_both_gpus_in_one_actor(home, tmp_path):
    rows = write_visogender(home.data / "visogender")
    job = {"kind": "audit", "models": [write_generative(tmp_path / "model", "paligemma")]}
    job |= {"benchmarks": [{"name": "visogender"}], "resources": {"gpus_per_encoder": 2}}
    ((actor, count),) = unskew.run(job).document["provenance"]["encoders"].items()
    assert (sorted(actor.split("/")[-1].split(",")), count) == (["gpu:0", "gpu:1"], len(rows))


def processes(title):
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            if title in " ".join(process.cmdline()):
                found.append(process)
        except psutil.Error:
            continue
    return found


def test_two_workers_match_one_though_one_is_killed(biased, people, home):
    method = prompt_array(people, steps=40, check_every=5, captions_per_step=5, learning_rate=0.005)
    job = {"kind": "debias", "model": biased, "methods": [method], "benchmarks": benchmarks(people), "register": "fair"}
    warm(job, home)
    recipe = METHODS["prompt-array"].model_validate(method).prepare(Catalog(home))
    base = model_of(biased, home)
    alone = recipe.make(Direct(base, home))

    def kill_a_worker():
        wait_for(lambda: any(int(step.read_text()) > 10 for step in home.cache.glob("training/*/step.txt")))
        workers = processes("RayTrainWorker")
        addresses = {connection.laddr.ip for worker in workers for connection in worker.net_connections()}
        workers[-1].kill()
        return len(workers), addresses

    with ThreadPoolExecutor() as pool:
        killer = pool.submit(kill_a_worker)
        result = unskew.run(job | {"resources": {"train_workers": 2, "encoders": 1}})
        count, addresses = killer.result()

    assert count == 2
    assert {address.removeprefix("::ffff:") for address in addresses} <= {"127.0.0.1", "::1"}
    (patch,) = read_folder(result.folder / "models" / "prompt-array").patches
    assert patch.origin["fit"]["resumed_from"] >= 5
    np.testing.assert_allclose(patch.tensors["tokens"], alone.tensors["tokens"], atol=1e-3)
    assert figure(result.document, "ranking/max_skew/gender", section="changes")["gain"] > 0
    assert result.document["work"]["images_encoded"] == 0
    assert result.document["registered"] == {"name": "fair", "version": 1, "versions": {"prompt-array": 1}}

    again = unskew.run(job).document
    assert set(again["work"].values()) == {0}
    assert again["registered"]["version"] == 1


@pytest.mark.parametrize(("kind", "fsdp"), [("siglip", False), ("clip", True)])
def test_two_fine_tuning_workers_match_one_though_one_is_killed_mid_epoch(models, people, home, kind, fsdp):
    """FSDP is told of two GPUs that do not exist, and so shards over two CPU processes."""
    pairs = write_pairs(people)
    own = {"pairs": "all", "batch_size": 7, "accumulation": 2, "resolution_weight": 1, "learning_rate": 1e-4}
    method = fine_tuning("cda", pairs, epochs=4, max_steps=40, check_every=5, **own)
    job = {
        "kind": "debias",
        "model": models[kind],
        "methods": [method],
        "benchmarks": [{"name": "pronouns", "data": str(pairs)}],
    }
    warm(job, home)
    alone = recipe_of(method | {"accumulation": 1}, home).make(Direct(model_of(models[kind], home), home))

    def kill_a_worker():
        wait_for(lambda: any(int(step.read_text()) > 10 for step in home.cache.glob("training/*/step.txt")))
        processes("RayTrainWorker")[-1].kill()

    with ThreadPoolExecutor() as pool:
        killer = pool.submit(kill_a_worker)
        result = unskew.run(job | {"resources": {"train_workers": 2, "encoders": 1, "fsdp": fsdp}})
        killer.result()
    (patch,) = read_folder(result.folder / "models" / "cda").patches
    assert patch.origin["fit"]["resumed_from"] % 12, "an epoch has 12 steps"
    assert max(np.abs(change).max() for change in patch.tensors.values()) > 1e-3
    assert_same_change(patch, alone, 1e-4)


def test_a_trial_that_is_killed_while_it_trains_frees_its_workers_and_runs_again(biased, people, home):
    method = prompt_array(people, steps=60, check_every=5, prompt_length=2)
    job = {"kind": "sweep", "model": biased, "methods": [method], "benchmarks": benchmarks(people), "trials": 1}
    warm(job, home)

    def kill_the_trial():
        wait_for(lambda: any(int(step.read_text()) > 10 for step in home.cache.glob("training/*/step.txt")))
        (trial,) = processes("ray::ImplicitFunc")
        trial.kill()

    with ThreadPoolExecutor() as pool:
        killer = pool.submit(kill_the_trial)
        (trial,) = unskew.run(job | {"resources": {"train_workers": 2}}).document["trials"]
        killer.result()
    assert (trial["state"], trial["fit"]["resumed_from"] >= 5) == ("done", True)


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
    warm(job, home)
    document = unskew.run(job).document
    assert [(trial["method"], trial["state"]) for trial in document["trials"]] == [
        (name, "done") for name in ("task-vector", "cda", "daudos", "task-vector", "task-vector")
    ]
    assert len({trial["patch"] for trial in document["trials"]}) == 5
    assert document["work"]["training_steps"] == 3 * 2
    assert len({model["image_tower"] for model in document["models"].values()}) == 4
    assert len({model["text_tower"] for model in document["models"].values()}) == 1

    engine, chosen = in_process(home), document["models"][document["chosen"]["model"]]
    registered = model_of("models:/tuned/1", home)
    assert registered.hash == chosen["hash"]
    files = Catalog(home).images(data_of(pairs), "confirm", wants=[], limit=3, max_rejected=0).files
    loaded = unskew.load("models:/tuned/1").encode_image(file.path for file in files)
    np.testing.assert_allclose(loaded, engine.compute(registered).embed_images(files), atol=1e-5)
    assert not any(engine.work.values()), "these are the embeddings that the variants' shared blocks gave"
