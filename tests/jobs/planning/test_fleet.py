"""References that stand for many checkpoints."""

import json
import shutil
from contextvars import Context
from pathlib import Path
from unittest import mock

import open_clip
import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import load_file, save_file

import unskew
from helpers import benchmarks, figure, invoke, model_of
from unskew.engine.runners.local import LocalRunner
from unskew.jobs.planning.fleet import resolve
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.family import Source
from unskew.models.references import locate
from unskew.settings import validate
from unskew.storage.paths import Place
from world import write_run

SKEW = "ranking/max_skew/gender"


@pytest.fixture
def run(biased, tmp_path):
    return write_run(tmp_path / "run", biased, [0, 90, 1000])


def fleet_of(ref, home):
    return resolve([validate(ModelRef, ref, "")], home)


@pytest.mark.parametrize("pattern", ["", "/checkpoint-*", "/checkpoint-{0,90,1000}"])
@pytest.mark.parametrize("remote", [False, True], ids=["disk", "s3"])
def test_a_trainers_folder_or_a_glob_gives_its_checkpoints_in_order(run, biased, home, pattern, remote, request):
    root = request.getfixturevalue("upload")(run) if remote else str(run)
    models = fleet_of(root + pattern, home).models
    name = root.rpartition("/")[2]
    assert [(model.label, model.step) for model in models] == [(f"{name}/checkpoint-{n}", n) for n in (0, 90, 1000)]
    assert models[0].hash == model_of(biased, home).hash != models[1].hash


def test_an_open_clip_run_gives_its_epochs_as_they_were_trained(models, home, tmp_path):
    source = Path(models["open_clip"].split(":")[2])
    (tmp_path / "Small.json").write_text(
        json.dumps(json.loads((source / "open_clip_config.json").read_text())["model_cfg"])
    )
    open_clip.add_model_config(tmp_path / "Small.json")
    (folder := tmp_path / "run" / "checkpoints").mkdir(parents=True)
    for epoch in (2, 10, "latest"):
        torch.save({"state_dict": load_file(source / "open_clip_model.safetensors")}, folder / f"epoch_{epoch}.pt")
    with pytest.raises(unskew.InputError, match="write open_clip:ARCHITECTURE@"):
        fleet_of(str(folder.parent), home)
    assert [model.step for model in fleet_of(f"open_clip:Small@{folder}", home).models] == [2, 10]

    (folder.parent / "params.txt").write_text("model: Small\nforce_quick_gelu: True\nimage_mean: [0.5]\npretrained: \n")
    first, _ = fleet_of(str(folder.parent), home).models
    assert (first.label, first.base.config["model_cfg"]["quick_gelu"]) == ("run/checkpoints/epoch_2.pt", True)
    assert first.base.config["preprocess_cfg"]["mean"] == [0.5] * 3

    (other := tmp_path / "run2" / "checkpoints").mkdir(parents=True)
    (other / "epoch_1.pt").touch()
    (other.parent / "params.txt").write_text("model: hf-hub:org/name\n")
    both = fleet_of(f"{tmp_path}/run*", home)
    assert (len(both.models), "write open_clip:ARCHITECTURE@" in both.failures[0].error) == (2, True)


def test_a_run_started_from_a_tag_has_its_preprocessing_and_not_its_activation(tmp_path):
    (tmp_path / "params.txt").write_text("model: ViT-B-32\npretrained: openai\nforce_quick_gelu: False\n")
    (tmp_path / "epoch_1.pt").touch()
    config = locate(Source(f"open_clip:ViT-B-32@{tmp_path}/epoch_1.pt", memory=tmp_path / "memory")).base.config
    assert (config["model_cfg"].get("quick_gelu"), round(config["preprocess_cfg"]["mean"][0], 3)) == (None, 0.481)


def test_a_job_that_changes_one_model_takes_no_fleet(run, home):
    with pytest.raises(unskew.InputError, match="stands for 3 models"):
        unskew.load(run)


def test_the_leaderboard_has_paired_changes_and_bias_against_step(run, people, home, tmp_path):
    job = {"kind": "audit", "models": [str(run)], "benchmarks": benchmarks(people)}
    (file := tmp_path / "job.yaml").write_text(json.dumps(job))
    shown = invoke("run", file, "--out", tmp_path / "out").stdout
    assert all(title in shown for title in ("Leaderboard", "groups that get least", f"{SKEW} against training step"))
    document = unskew.Result(tmp_path / "out").document
    skews = {step: figure(document, SKEW, f"run/checkpoint-{step}")["value"] for step in (0, 90, 1000)}
    assert [(row["rank"], row["step"]) for row in document["leaderboard"]] == list(
        enumerate(sorted(skews, key=skews.get), 1)
    )
    assert figure(document, SKEW, "run/checkpoint-1000", "changes")["gain"] == pytest.approx(skews[0] - skews[1000])


def cut_short(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:5000])


def diverged(folder):
    weights = load_file(folder / "model.safetensors")
    save_file(weights | {"text_model.head.bias": torch.full((32,), torch.nan)}, folder / "model.safetensors")


def all_nan(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: value * torch.nan for name, value in weights.items()}, folder / "model.safetensors")


@pytest.mark.parametrize("damage", [cut_short, diverged, all_nan, lambda folder: (folder / "config.json").unlink()])
def test_a_broken_checkpoint_is_reported_and_the_others_finish(run, people, home, tmp_path, damage):
    damage(run / "checkpoint-0")
    job = {"kind": "audit", "models": [str(run)], "benchmarks": benchmarks(people)}
    (file := tmp_path / "job.yaml").write_text(json.dumps(job))
    with pytest.raises(unskew.JobError, match="1 of the models failed, such as run/checkpoint-0"):
        invoke("run", file, "--out", tmp_path / "out")
    document = unskew.Result(tmp_path / "out").document
    assert (document["status"], list(document["models"])) == ("partial", ["run/checkpoint-90", "run/checkpoint-1000"])
    assert [failure["model"] for failure in document["failures"]] == ["run/checkpoint-0"]
    assert "run/checkpoint-90 is the baseline" in " ".join(document["notes"])


def test_a_folder_that_is_a_model_itself_says_that_it_has_checkpoints(run, biased, home):
    shutil.copytree(biased, run, dirs_exist_ok=True)
    fleet = fleet_of(str(run), home)
    assert (len(fleet.models), "add /checkpoint-*" in fleet.notes[0]) == (1, True)


def test_a_hub_name_that_moves_while_workers_look_keeps_its_first_commit(biased, home, tmp_path, monkeypatch):
    """Each worker has a context of its own, as a process would."""
    old, new = (shutil.copytree(biased, tmp_path / (digit * 40)) for digit in "12")
    heads = iter([old.name, new.name])

    def download(repo, name, commit):
        file = tmp_path / (commit or next(heads)) / name
        return file if file.exists() else None

    def in_new_contexts(title, work, items):
        return [Context().run(work, item) for item in items]

    monkeypatch.setattr("unskew.models.files.hub._download", download)
    refs = [validate(ModelRef, {"ref": "org/model", "label": label}, "") for label in "ab"]
    fleet = resolve(refs, home, mock.Mock(map=in_new_contexts))
    assert [model.base.weights.commit for model in fleet.models] == [old.name, old.name]
    assert next(heads, None) is None


def test_with_workers_a_fleet_on_s3_is_located_without_its_weights_and_hashed_once(run, home, upload, monkeypatch):
    refs, copied = [validate(ModelRef, upload(run), "")], []
    copy_to = Place.copy_to

    def recording(source, target):
        copied.append(source.name)
        copy_to(source, target)

    def in_turn(title, work, items):
        assert "model.safetensors" not in copied
        return list(map(work, items))

    monkeypatch.setattr(Place, "copy_to", recording)
    hashes = [model.hash for model in resolve(refs, home, mock.Mock(map=in_turn)).models]
    assert copied.count("model.safetensors") == 3
    assert hashes == [model.hash for model in fleet_of(str(run), home).models]

    copied.clear()
    idle = mock.Mock()
    assert [model.hash for model in resolve(refs, home, idle).models] == hashes
    assert (idle.map.called, "model.safetensors" in copied) == (False, False)


@pytest.mark.parametrize("status", [None, 429, 503])
def test_an_outage_of_the_hub_sets_no_adapter_aside(run, home, status, monkeypatch):
    (adapter := run / "checkpoint-2000").mkdir()
    (adapter / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": "org/base"}))
    (adapter / "adapter_model.safetensors").touch()
    failure = LocalEntryNotFoundError("no answer")
    failure.__cause__ = OSError("no answer")
    failure.__cause__.response = mock.Mock(status_code=status)
    monkeypatch.setattr("huggingface_hub.is_offline_mode", lambda: False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", mock.Mock(side_effect=failure))
    with pytest.raises(unskew.InputError, match="cannot get model org/base"):
        fleet_of(str(run), home)


def test_a_fleet_too_large_for_one_round_gives_the_same_result(run, people, home, tmp_path, monkeypatch):
    copy = shutil.copytree(people.parent, tmp_path / "people") / people.name
    (copy.parent / "pictures" / "140.png").write_bytes(b"no image")
    job = {"kind": "audit", "models": [str(run)], "benchmarks": benchmarks(copy)}
    at_once = unskew.run(job).document
    monkeypatch.setattr("unskew.engine.requests.ROUND_IMAGES", 250)
    with mock.patch.object(LocalRunner, "encode", autospec=True, side_effect=LocalRunner.encode) as encode:
        in_rounds = unskew.run(job, home=tmp_path / "other").document
    assert encode.call_count == 2
    assert all(in_rounds[key] == at_once[key] for key in ("figures", "work", "coverage"))
