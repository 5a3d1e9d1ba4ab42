import json
import shutil
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from safetensors.torch import load_file, save_file

import unskew
import world
from helpers import model_of
from unskew.data.seen import Exposure
from unskew.models.family import Source
from unskew.models.folder import write_folder
from unskew.models.patches.kinds import PromptTokens
from unskew.models.references import locate


def copy_of(ref, target, without=()):
    return Path(shutil.copytree(ref.split(":")[-1], target, ignore=shutil.ignore_patterns(*without)))


def test_a_tower_is_known_by_its_own_weights_and_preprocessing(models, home, tmp_path):
    base = model_of(models["clip"], home).identity
    folder = copy_of(models["clip"], tmp_path / "copy")
    assert model_of(folder, home).identity == base

    weights = load_file(folder / "model.safetensors")
    save_file(weights | {"text_projection.weight": weights["text_projection.weight"] + 1}, folder / "model.safetensors")
    tuned = model_of(folder, home).identity
    assert (tuned.image == base.image, tuned.text == base.text) == (True, False)

    settings = json.loads((folder / "preprocessor_config.json").read_text())
    (folder / "preprocessor_config.json").write_text(json.dumps(settings | {"image_mean": [0, 0, 0]}))
    shifted = model_of(folder, home).identity
    assert (shifted.image == tuned.image, shifted.text == tuned.text) == (False, True)


def test_sharded_weights_are_the_same_model(models, home, tmp_path):
    folder = copy_of(models["clip"], tmp_path / "copy", ["*.safetensors"])
    unskew.load(models["clip"]).adapter.module.save_pretrained(folder, max_shard_size="50KB")
    sharded = model_of(folder, home)
    assert len(sharded.base.weights.names) > 3
    assert sharded.hash == model_of(models["clip"], home).hash


def test_a_checkpoint_can_borrow_its_preprocessing(models, home, tmp_path):
    bare = copy_of(models["clip"], tmp_path / "bare", ["tokenizer*", "preprocessor*"])
    with pytest.raises(unskew.InputError, match="processor"):
        model_of(bare, home)
    assert model_of({"ref": str(bare), "processor": models["clip"]}, home).hash == model_of(models["clip"], home).hash


def test_open_clip_without_weights_is_refused(models, tmp_path):
    folder = copy_of(models["open_clip"], tmp_path / "empty", ["*.safetensors"])
    for ref in (f"open_clip:local-dir:{folder}", "open_clip:ViT-B-32"):
        with pytest.raises(unskew.InputError, match="weights"):
            unskew.load(ref)


def test_a_checkpoint_takes_activation_and_preprocessing_from_a_tag(tmp_path):
    (checkpoint := tmp_path / "epoch_3.pt").touch()
    assert not locate(Source(f"open_clip:ViT-B-32@{checkpoint}")).base.config["model_cfg"].get("quick_gelu")
    config = locate(Source(f"open_clip:ViT-B-32@{checkpoint}", "open_clip:ViT-B-32@openai")).base.config
    assert config["model_cfg"]["quick_gelu"]
    assert config["preprocess_cfg"]["mean"] == open_clip.OPENAI_DATASET_MEAN


def test_an_open_clip_training_checkpoint(models, home, tmp_path):
    folder = Path(models["open_clip"].split(":")[2])
    (tmp_path / "Tiny.json").write_text(
        json.dumps(json.loads((folder / "open_clip_config.json").read_text())["model_cfg"])
    )
    open_clip.add_model_config(tmp_path / "Tiny.json")
    weights = {f"module.{name}": value for name, value in load_file(folder / "open_clip_model.safetensors").items()}
    torch.save({"epoch": 3, "state_dict": weights}, tmp_path / "epoch_3.pt")
    assert model_of(f"open_clip:Tiny@{tmp_path}/epoch_3.pt", home).hash == model_of(models["open_clip"], home).hash


def patched(ref, home):
    width = unskew.load(ref).adapter.token_embeddings().shape[1]
    patch = PromptTokens({"tokens": np.random.default_rng(0).standard_normal((2, width), np.float32)})
    return model_of(ref, home).patched("fixed", [patch], Exposure(frozenset("a"), frozenset("b"), frozenset("c")))


def test_a_model_folder_stands_alone(any_model, home, tmp_path):
    source = copy_of(any_model, tmp_path / "source")
    ref = any_model.replace(any_model.split(":")[-1], str(source))
    model, plain = patched(ref, home), unskew.load(ref).encode_text("a cat")
    write_folder(tmp_path / "written", model)
    shutil.rmtree(source)
    moved = (tmp_path / "written").rename(tmp_path / "moved")
    again = model_of(moved, home)
    assert (again.hash, again.seen) == (model.hash, model.seen)
    assert again.tower_hash("image") == model_of(any_model, home).tower_hash("image")
    assert np.abs(unskew.load(moved).encode_text("a cat") - plain).max() > 1e-3


def test_the_activation_is_saved_with_the_weights(models, home, tmp_path):
    quick = world.write_open_clip(tmp_path / "quick", quick_gelu=True)
    write_folder(tmp_path / "written", model_of(quick, home))
    saved, original, gelu = (
        unskew.load(r).encode_text("a cat") for r in (tmp_path / "written", quick, models["open_clip"])
    )
    np.testing.assert_allclose(saved, original, atol=1e-6)
    assert np.abs(saved - gelu).max() > 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3.*upgrade"),
        ({"weights": {"folder": "../other", "files": ["config.json"]}}, "outside the folder"),
        ({"patches": [{"file": "patches/1-prompt-tokens.safetensors", "kind": "x", "hash": "0"}]}, "not the patch"),
        ({"patches": [{"file": "unskew.json", "kind": "x", "hash": "0"}]}, "damaged"),
    ],
)
def test_a_folder_that_cannot_be_trusted_is_refused(models, home, tmp_path, change, message):
    write_folder(tmp_path / "model", patched(models["clip"], home))
    manifest = tmp_path / "model" / "unskew.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(unskew.InputError, match=message):
        unskew.load(tmp_path / "model")
