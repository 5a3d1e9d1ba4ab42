"""The output of a tower's frozen blocks is kept on disk, for all the steps, fits and jobs that need it."""

import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import transformers
from transformers.models.siglip.modeling_siglip import SiglipMLP

import unskew
from captioned import fine_tuning, write_pairs
from helpers import forget_fits, invoke, model_of, recipe_of
from unskew.compute import ImageFile
from unskew.data.seen import Exposure
from unskew.engine.engine import Engine
from unskew.engine.resources import Resources
from unskew.engine.runners.local import LocalRunner
from unskew.models.runtime.activation_cache import remembering
from unskew.models.runtime.encoder import Encoder
from unskew.models.runtime.towers import blocks_of
from unskew.storage import activations
from unskew.storage.activations import ActivationFiles
from unskew.storage.hashing import digest


@pytest.fixture(scope="module")
def pairs(people):
    return write_pairs(people)


def fitted(model, home, settings):
    forget_fits(home)
    return recipe_of(settings, home).make(Engine(home).compute(model))


def files_in(home):
    return sorted((home.scratch / activations.PART).glob("*"))


@contextmanager
def rows_through_first_image_block(ref, home):
    """Yields a list that gets the size of each batch, in whichever copy of the model."""
    base = model_of(ref, home).base
    weight = blocks_of(base.family.load_adapter(base).module, "image")[0].mlp.fc1.weight
    sizes = []

    def count(layer, inputs, output):
        if isinstance(layer, SiglipMLP) and torch.equal(layer.fc1.weight, weight):
            sizes.append(len(output))

    with torch.nn.modules.module.register_module_forward_hook(count):
        yield sizes


def test_a_job_runs_the_frozen_blocks_once_for_each_image_and_the_next_job_never(models, pairs, home):
    def job(**keys):
        methods = [
            fine_tuning(name, pairs, trainable="vision", last_blocks=1, max_steps=4, **keys)
            for name in ("cda", "task-vector")
        ]
        benchmarks = [{"name": "pronouns", "data": str(pairs)}]
        return {"kind": "debias", "model": models["siglip"], "methods": methods, "benchmarks": benchmarks}

    with rows_through_first_image_block(models["siglip"], home) as sizes:
        work = unskew.run(job()).document["work"]
        once = sum(sizes)
        later_work = unskew.run(job(learning_rate=2e-3)).document["work"]
    assert once == work["images_encoded"] - later_work["images_encoded"] > 0, "the original model's images"
    assert (sum(sizes), later_work["training_steps"]) == (once, 8)


def test_variants_share_their_unchanged_blocks_and_keep_their_own_embeddings(models, pairs, home):
    model = model_of(models["siglip"], home)
    adapter = model.base.family.load_adapter(model.base)
    paths = [pairs.parent / "pictures" / f"{number}.png" for number in range(3)]
    runs = []
    for place, block in enumerate(blocks_of(adapter.module, "image")):
        block.mlp.register_forward_hook(lambda _, given, __, place=place: runs.extend([place] * len(given[0])))

    for keys in ({"trainable": "vision", "last_blocks": 1}, {"trainable": "projections"}):
        patch = fitted(model, home, fine_tuning("cda", pairs, **keys))
        encoder = Encoder(adapter, [patch])
        with remembering(adapter.module, "image", patch.tensors, ActivationFiles(home, "base")):
            shared = encoder.encode_image(paths)
        alone = Encoder(model.base.family.load_adapter(model.base), [patch]).encode_image(paths)
        np.testing.assert_allclose(shared, alone, atol=1e-6)
    assert (runs.count(0), runs.count(1)) == (3, 6)


def test_variants_that_share_blocks_in_two_threads_get_their_own_embeddings(models, pairs, home):
    model = model_of(models["siglip"], home)
    paths = [pairs.parent / "pictures" / f"{number}.png" for number in range(20)]
    files = [ImageFile(path.name, str(path), digest(path.read_bytes())) for path in paths]
    engine = Engine(home, resources=Resources(batch_size=2), runner=LocalRunner(threads=2))
    for rate in (0.01, 0.05):
        patch = fitted(model, home, fine_tuning("cda", pairs, trainable="vision", last_blocks=1, learning_rate=rate))
        found = engine.compute(model.patched("variant", [patch], Exposure())).embed_images(files)
        alone = Encoder(model.base.family.load_adapter(model.base), [patch]).encode_image(paths)
        np.testing.assert_allclose(found, alone, atol=1e-6)


@pytest.mark.parametrize("lora_rank", [None, 2])
def test_a_fit_takes_nothing_from_blocks_that_an_earlier_patch_has_changed(models, pairs, home, lora_rank):
    original = model_of(models["siglip"], home)
    earlier = fitted(original, home, fine_tuning("cda", pairs, trainable="vision", lora_rank=2, learning_rate=0.05))
    changed = original.patched("changed", [earlier], Exposure())
    settings = fine_tuning("cda", pairs, trainable="vision", last_blocks=1, lora_rank=lora_rank)
    assert not files_in(home)
    expected = fitted(changed, home, settings)

    for file in files_in(home):
        file.unlink()
    fitted(original, home, settings)
    assert files_in(home)
    assert fitted(changed, home, settings).hash == expected.hash


def test_damaged_files_are_made_again_and_a_cache_that_takes_none_costs_only_time(models, pairs, home):
    model = model_of(models["siglip"], home)
    settings = fine_tuning("cda", pairs, trainable="vision", last_blocks=1)
    expected = fitted(model, home, settings).hash
    for file in files_in(home):
        file.write_bytes(file.read_bytes()[:50])
    assert fitted(model, home, settings).hash == expected

    for file in files_in(home):
        file.unlink()
    folder = home.scratch / activations.PART
    folder.rmdir()
    folder.write_text("in the way")
    assert fitted(model, home, settings).origin["fit"]["steps"] == 2


def test_deleting_some_images_from_the_cache_leaves_no_activations_of_them(models, pairs, home):
    fitted(model_of(models["siglip"], home), home, fine_tuning("cda", pairs, trainable="vision", last_blocks=1))
    assert files_in(home)
    invoke("cache", "--delete", "--data", pairs)
    assert not files_in(home)


def test_the_least_recently_used_files_make_room(home, monkeypatch):
    monkeypatch.setattr(activations, "MOST_BYTES", 3000)
    files = ActivationFiles(home, "owner")
    for key in "abc":
        files.write(key, key.encode() * 1000)
    for file in files_in(home):
        os.utime(file, (0, file.read_bytes()[0]))  # in the order of their keys
    assert files.read("a") == b"a" * 1000
    files.write("d", b"d" * 1000)
    assert [key for key in "abcd" if files.read(key)] == ["a", "c", "d"]
    assert ActivationFiles(home, "another owner").read("a") is None


def test_bases_that_differ_only_in_a_frozen_block_share_nothing(models, pairs, home, tmp_path):
    """Their first blocks get the very same input."""
    other = shutil.copytree(models["siglip"], tmp_path / "other")
    module = transformers.AutoModel.from_pretrained(other)
    module.vision_model.encoder.layers[0].mlp.fc2.weight.data *= -3
    module.save_pretrained(other)
    settings = fine_tuning("cda", pairs, trainable="vision", last_blocks=1)
    expected = fitted(model_of(str(other), home), home, settings).hash

    shutil.rmtree(home.scratch / activations.PART)
    assert fitted(model_of(models["siglip"], home), home, settings).hash != expected
    assert fitted(model_of(str(other), home), home, settings).hash == expected


def test_precisions_share_nothing(models, home):
    model = model_of(models["siglip"], home)
    Engine(home).activations(model, "text").write("key", b"content")
    assert Engine(home).activations(model, "text").read("key") == b"content"
    assert Engine(home, "bf16").activations(model, "text").read("key") is None
