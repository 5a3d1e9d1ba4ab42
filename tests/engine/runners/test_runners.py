"""Which runner a job gets, and the local one. tests/on_ray holds it to the same results as Ray's."""

import json
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image, ImageFile

import unskew
from captioned import fine_tuning, write_pairs
from helpers import (
    HANG_SECONDS,
    assert_same_figures,
    benchmarks,
    cli,
    data_of,
    model_of,
    prompt_array,
    python,
    recipe_of,
)
from unskew.compute import Fitted, Needs
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.engine.resources import Node, Pool, Resources
from unskew.engine.runners import choice
from unskew.engine.runners.local import LocalRunner
from unskew.engine.runners.ray.cluster import Cluster
from unskew.errors import StorageError
from unskew.jobs import check
from unskew.jobs.spec import reading
from unskew.jobs.sweep.trial import TrialWork
from unskew.models.runtime.precision import exact_float32

IMAGE = 35e9


class AskedForRay(BaseException):
    pass


@pytest.fixture
def runner_of(home, monkeypatch):
    """The runner that a job takes. One that asks for Ray is stopped there."""

    def refuse(_):
        raise AskedForRay

    def run(job):
        try:
            return unskew.run(job).document["provenance"]["runner"]
        except AskedForRay:
            return "ray"

    monkeypatch.setattr(Cluster, "start", refuse)
    return run


@pytest.fixture
def address(web):
    """The HOST:PORT of a server that is no cluster."""
    return web.url.removeprefix("http://")


@pytest.fixture
def audit(biased, people):
    return {"kind": "audit", "models": [biased], "benchmarks": benchmarks(people)}


@pytest.fixture
def sweep(biased, people):
    leace = {"name": "leace", "data": str(people), "attributes": ["gender"]}
    return {"kind": "sweep", "model": biased, "methods": [leace], "benchmarks": benchmarks(people), "trials": 2}


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({}, "local"),
        ({"encoders": 1, "gpus_per_encoder": 0, "concurrent_trials": 1}, "local"),
        ({"runner": "ray"}, "ray"),
        ({"encoders": 2}, "ray"),
        ({"gpus_per_encoder": 0.5}, "ray"),
        ({"gpus_per_encoder": 2}, "ray"),
        ({"train_workers": 2}, "ray"),
        ({"concurrent_trials": 2}, "ray"),
    ],
)
def test_several_workers_take_ray(runner_of, audit, resources, expected):
    assert runner_of(audit | {"resources": resources}) == expected


def test_a_named_cluster_takes_ray_unless_the_job_says_local(runner_of, audit, address, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", address)
    assert runner_of(audit) == "ray"
    assert runner_of(audit | {"resources": {"runner": "local"}}) == "local"


def test_the_flag_goes_before_the_job_file_and_the_environment(audit, home, address, tmp_path, monkeypatch):
    (file := tmp_path / "job.yaml").write_text(json.dumps(audit | {"resources": {"runner": "ray"}}))
    monkeypatch.setenv("RAY_ADDRESS", f"http://{address}")
    assert json.loads(cli("run", file, "--runner", "Local", "--json").stdout)["provenance"]["runner"] == "local"


@pytest.mark.parametrize("local", [["--runner", "local"], ["--set", "resources.runner=local"]])
@pytest.mark.parametrize("scheme", ["", "http://"])
def test_a_local_job_is_not_sent_to_a_cluster(audit, home, tmp_path, local, scheme, address):
    (file := tmp_path / "job.yaml").write_text(json.dumps(audit))
    done = cli("run", file, *local, "--address", scheme + address)
    assert (done.returncode, "ask for one or the other" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("machine", "images", "expected"),
    [
        (Node(2, 0), 60, False),
        (Node(2, 0), 1000, True),
        (Node(64, 0), 60, False),
        (Node(64, 0), 500, True),
        (Node(16, 1), 1000, False),
        (Node(16, 1), 100_000, True),
        (Node(96, 8), 10_000, True),
    ],
)
def test_ray_pays_sooner_on_a_larger_machine(machine, images, expected):
    assert choice.repays_ray(machine, images * IMAGE, images) == expected


def test_only_work_that_the_cache_lacks_counts_as_long(runner_of, audit, sweep, people, monkeypatch):
    trained = sweep | {"methods": [prompt_array(people, steps=2, prompt_length=2, utility_floor=0)]}
    debias = {key: value for key, value in trained.items() if key != "trials"} | {"kind": "debias"}
    assert [runner_of(job) for job in (sweep, debias)] == ["local"] * 2

    monkeypatch.setattr(choice, "repays_ray", lambda machine, operations, images=0: operations > 0)
    longer = debias | {"methods": [prompt_array(people, steps=3)]}
    every_split = audit | {"benchmarks": [{"name": "zeroshot", "data": str(people), "templates": ["the {}"]}]}
    assert [runner_of(job) for job in (audit, sweep | {"trials": 3}, debias)] == ["local"] * 3
    assert [runner_of(job) for job in (every_split, longer, trained)] == ["ray"] * 3


def test_an_address_that_is_typed_counts_though_the_environment_has_it_too(audit, home, address, tmp_path, monkeypatch):
    (file := tmp_path / "job.yaml").write_text(json.dumps(audit))
    monkeypatch.setenv("RAY_ADDRESS", address)
    done = cli("run", file, "--runner", "local", "--address", address)
    assert (done.returncode, "ask for one or the other" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("names_cluster", "flags"),
    [(False, []), (True, ["--runner", "local"]), (True, ["--set", "resources.runner=local"])],
)
def test_a_shared_folder_is_refused_without_a_cluster(
    audit, home, tmp_path, monkeypatch, address, names_cluster, flags
):
    (file := tmp_path / "job.yaml").write_text(json.dumps(audit))
    monkeypatch.setenv("RAY_ADDRESS", address if names_cluster else "")
    monkeypatch.setenv("UNSKEW_SHARED", "")
    done = cli("run", file, "--shared", tmp_path, *flags)
    assert (done.returncode, done.stderr.startswith("error: --shared is for")) == (2, True)


def test_a_job_for_a_cluster_is_read_once(runner_of, audit, address, tmp_path, monkeypatch):
    (file := tmp_path / "job.yaml").write_text(json.dumps(audit))
    monkeypatch.setenv("RAY_ADDRESS", "")
    monkeypatch.setenv("UNSKEW_SHARED", "")
    with mock.patch.object(reading, "read_text", wraps=reading.read_text) as reads, pytest.raises(AskedForRay):
        cli("run", file, "--address", address, "--shared", tmp_path)
    assert reads.call_count == 1
    assert os.environ["UNSKEW_SHARED"] == str(tmp_path)


def test_check_expects_ray_where_auto_would_take_it(runner_of, audit, home, monkeypatch):
    def seconds(runner):
        return check.check(reading.read_job(audit | {"resources": {"runner": runner}}), home)["seconds"]

    assert seconds("auto") < choice.START_SECONDS
    monkeypatch.setattr(choice, "DECODE_SECONDS", 10)
    assert runner_of(audit) == "ray"
    assert seconds("local") < choice.START_SECONDS <= seconds("auto")


def test_training_is_estimated_once_for_all_fits():
    local, ray = mock.Mock(), mock.Mock()
    estimate = mock.Mock(return_value=1.0)
    runner = choice.AutoRunner(local, ray, estimate)
    for _ in range(3):
        runner.train(None, None)
    assert (estimate.call_count, local.train.call_count, ray.train.call_count) == (1, 3, 0)


def test_nothing_is_estimated_after_the_move_to_ray():
    local, ray = mock.Mock(), mock.Mock()
    estimate = mock.Mock(return_value=1.0)
    runner = choice.AutoRunner(local, ray, estimate)
    runner.encode([mock.Mock(operations=1e20, unit="texts")], None)
    with mock.patch.object(choice, "this_machine", wraps=choice.this_machine) as machine:
        runner.encode([], None)
        runner.train(None, None)
        runner.search(mock.Mock(trains=True))
    assert (estimate.call_count, machine.call_count, local.close.call_count) == (0, 0, 1)
    assert [call[0] for call in ray.method_calls] == ["encode", "encode", "train", "search"]


SMALL_JOBS = """
import json, sys, unskew
for job in json.loads(sys.argv[1]):
    document = unskew.run(job).document
    print(document["provenance"]["runner"], document["work"]["images_encoded"], document["work"]["texts_encoded"])
assert "ray" not in sys.modules
"""


def test_new_prompts_and_closed_form_jobs_do_not_even_import_ray(sweep, audit, people, home, tmp_path):
    unskew.run(sweep | {"seed": 1})
    (prompts := tmp_path / "new.txt").write_text("".join(f"{'very ' * n}kind\n" for n in range(20)))
    ranking = benchmarks(people)[0] | {"prompts": str(prompts)}
    debias = {key: value for key, value in sweep.items() if key != "trials"} | {"kind": "debias"}
    printed = python(SMALL_JOBS, json.dumps([audit | {"benchmarks": [ranking]}, debias, sweep]))
    assert printed.splitlines() == ["local 0 20", "local 0 0", "local 0 0"]


def test_a_local_encoder_holds_one_small_block_at_a_time(biased, people, home):
    files = Catalog(home).images(data_of(people), "all", wants=[], limit=None, max_rejected=0).files
    (backlog,) = Engine(home).backlogs([(model_of(biased, home), Needs(files))]).values()
    sizes, names = [], set()

    def on_rows(rows, encoder):
        sizes.append(len(rows))
        names.add(encoder)

    LocalRunner(gpus_per_encoder=0).encode([backlog], on_rows)
    assert (sum(sizes), max(sizes), names) == (260, 16, {f"local/{os.getpid()}/cpu"})


@contextmanager
def a_careless_caller():
    with (
        mock.patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", True),
        mock.patch.object(Image, "MAX_IMAGE_PIXELS", 10),
        torch.autocast("cpu"),
        torch.inference_mode(),
    ):
        torch.set_default_dtype(torch.float64)
        torch.set_float32_matmul_precision("medium")
        try:
            yield
            assert (torch.get_default_dtype(), torch.get_float32_matmul_precision()) == (torch.float64, "medium")
            assert (torch.is_grad_enabled(), ImageFile.LOAD_TRUNCATED_IMAGES) == (False, True)
        finally:
            torch.set_default_dtype(torch.float32)
            torch.set_float32_matmul_precision("highest")


def test_the_callers_settings_of_torch_and_pillow_change_no_result(models, people, home, tmp_path):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    broken = copy.parent / "pictures" / "140.png"
    broken.write_bytes(broken.read_bytes()[:200])
    method = fine_tuning("cda", write_pairs(people), resolution_weight=1, learning_rate=1e-3)
    job = {"kind": "debias", "model": models["clip"], "methods": [method], "benchmarks": benchmarks(copy)}
    with a_careless_caller():
        careless = unskew.run(job).document
    usual = unskew.run(job, home=tmp_path / "usual").document

    assert careless["coverage"] == usual["coverage"]
    assert careless["models"] == usual["models"], "the patch's hash is among them"
    assert_same_figures(careless["figures"], usual["figures"], 0)


def test_products_are_exact_whichever_of_torchs_settings_allowed_less():
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    try:
        with exact_float32():
            assert (torch.get_float32_matmul_precision(), products.allow_tf32) == ("highest", False)
        assert products.fp32_precision == "tf32"
    finally:
        products.fp32_precision = before


@pytest.mark.parametrize("everywhere", ["none", "tf32"])
def test_tf32_is_off_in_the_backward_pass_too(models, people, home, monkeypatch, everywhere):
    """cuDNN allows it for convolutions by default, and a caller can allow it everywhere."""
    allowed = set()
    backward = torch.autograd.backward

    def watched(*arguments, **options):
        allowed.update([torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision])
        return backward(*arguments, **options)

    monkeypatch.setattr(torch.autograd, "backward", watched)
    recipe = recipe_of(fine_tuning("cda", write_pairs(people), max_steps=1), home)
    with torch.backends.flags(fp32_precision=everywhere):
        patch = recipe.make(Engine(home).compute(model_of(models["siglip"], home)))
        assert torch.backends.cudnn.conv.fp32_precision == "tf32"
    assert allowed == {"ieee"}
    assert patch.origin["fit"]["device"] == ("cuda" if torch.cuda.is_available() else "cpu")


def test_two_that_need_one_fit_at_once_make_it_once(biased, home):
    model, started, fits = model_of(biased, home), threading.Event(), []

    def fit():
        fits.append(1)
        started.set()
        time.sleep(0.3)
        return Fitted({"value": np.ones(1)})

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(Engine(home).remember, model, "key", fit)
        assert started.wait(HANG_SECONDS)
        second = Engine(home).remember(model, "key", fit)
    assert (len(fits), first.result().tensors["value"], second.tensors["value"]) == (1, 1, 1)


def test_an_encoder_of_a_pool_without_gpus_sees_none(monkeypatch):
    from unskew.engine.runners.ray.encode import _Actor

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    _Actor([], Pool(1, 1, 0.5))
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "0,1"
    _Actor([], Pool(1, 1, 0))
    assert os.environ["CUDA_VISIBLE_DEVICES"] == ""


def test_the_caller_keeps_its_own_number_of_threads(biased, home):
    before = torch.get_num_threads()
    Engine(home, runner=LocalRunner(threads=before + 1)).compute(model_of(biased, home)).embed_texts(["a cat"])
    assert torch.get_num_threads() == before


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_gpu_that_is_asked_for_and_absent_is_refused(audit, home):
    with pytest.raises(unskew.InputError, match="asks for a GPU, and torch finds none"):
        unskew.run(audit | {"resources": {"gpus_per_encoder": 1}})


@pytest.mark.parametrize("key", ["encoders", "gpus_per_encoder", "train_workers", "concurrent_trials"])
def test_the_local_runner_is_refused_several_workers(key):
    with pytest.raises(ValueError, match=f"one worker, and `{key}` asks for more"):
        Resources(runner="local", **{key: 2})


def test_a_bad_image_is_counted_and_too_many_fail_the_job(audit, people, home, tmp_path):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    broken = copy.parent / "pictures" / "140.png"
    broken.write_bytes(broken.read_bytes()[:200])
    document = unskew.run(audit | {"benchmarks": benchmarks(copy)}).document

    assert (document["work"]["images_encoded"], document["work"]["texts_encoded"]) == (119, 16)
    assert sum(document["provenance"]["encoders"].values()) == 120 + 16
    coverage = document["coverage"][0]
    counts = [(group["group"], group["scored"], group["rejected"]) for group in coverage["groups"]]
    assert counts == [("Female", 60, 0), ("Male", 59, 1)]
    assert coverage["rejections"][0]["id"] == "pictures/140.png"
    assert "truncated" in coverage["rejections"][0]["reason"].lower()
    with pytest.raises(unskew.JobError, match="1 of 120 images cannot be used"):
        unskew.run(audit | {"benchmarks": [benchmarks(copy)[0] | {"max_rejected": 0}]})


def test_an_outage_stops_a_search_and_any_other_error_fails_one_trial(sweep, home, monkeypatch):
    errors, run_trial = [ZeroDivisionError("by zero"), StorageError("the store is down")], TrialWork.__call__

    def faulty(*arguments):
        if errors:
            raise errors.pop(0)
        return run_trial(*arguments)

    monkeypatch.setattr(TrialWork, "__call__", faulty)
    with pytest.raises(StorageError, match="the store is down"):
        unskew.run(sweep)
    trials = unskew.run(sweep).document["trials"]
    assert [trial["state"] for trial in trials] == ["failed", "done"]
    assert trials[0]["error"] == "it failed: ZeroDivisionError: by zero"


def test_a_search_stops_when_a_trial_has_broken_the_gpu(sweep, home):
    """Torch then raises the same error on every later call."""
    broken = RuntimeError("CUDA error: device-side assert triggered")
    unskew.run(sweep | {"seed": 1})
    with (
        mock.patch.object(TrialWork, "__call__", side_effect=broken),
        mock.patch.multiple(torch.cuda, is_initialized=lambda: True, synchronize=mock.Mock(side_effect=broken)),
        pytest.raises(unskew.JobError, match="left the GPU unusable"),
    ):
        unskew.run(sweep)
    assert [trial["state"] for trial in unskew.run(sweep).document["trials"]] == ["failed", "done"]
