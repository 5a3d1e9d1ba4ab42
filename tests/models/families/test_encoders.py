import json
import shutil
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import unskew
import world
from unskew.models.runtime.batching import Batches
from unskew.models.runtime.encoder import Encoder

TEXTS = ["a cat", "a photo of a kind person", "a dog"]


def pictures(count=3):
    rng = np.random.default_rng(0)
    return [world.picture(rng, "Male", world.CLASSES[n % 4]).resize((16 + 9 * (n % 3), 20)) for n in range(count)]


@pytest.mark.parametrize("kind", ["clip", "siglip", "siglip2"])
def test_embeddings_reproduce_the_transformers_models_logits(models, kind):
    model, tokenizer = (
        transformers.AutoModel.from_pretrained(models[kind]),
        transformers.AutoTokenizer.from_pretrained(models[kind]),
    )
    tokens = tokenizer(
        TEXTS, padding="max_length", max_length=model.config.text_config.max_position_embeddings, return_tensors="pt"
    )
    pixels = transformers.AutoImageProcessor.from_pretrained(models[kind])(pictures(), return_tensors="pt")
    with torch.no_grad():
        expected = model(input_ids=tokens.input_ids, **pixels).logits_per_text - getattr(model, "logit_bias", 0)
        ours = unskew.load(models[kind])
        cosines = ours.encode_text(TEXTS) @ ours.encode_image(pictures()).T
        np.testing.assert_allclose(cosines * model.logit_scale.exp().item(), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["open_clip", "open_clip_siglip"])
def test_embeddings_reproduce_open_clips(models, kind):
    name = models[kind].removeprefix("open_clip:")
    model, preprocess = open_clip.create_model_from_pretrained(name)
    with torch.no_grad():
        images = model.eval().encode_image(torch.stack([preprocess(image) for image in pictures()]), normalize=True)
        texts = model.encode_text(open_clip.get_tokenizer(name)(TEXTS), normalize=True)
    ours = unskew.load(models[kind])
    np.testing.assert_allclose(ours.encode_image(pictures()), images, atol=1e-6)
    np.testing.assert_allclose(ours.encode_text(TEXTS), texts, atol=1e-6)


def test_an_open_clip_model_that_keeps_aspect_ratios(tmp_path):
    config = open_clip.get_model_config("ViT-B-16-SigLIP2-naflex")
    config["embed_dim"] = 32
    config["vision_cfg"]["timm_model_kwargs"] = {"embed_dim": 32, "depth": 1, "num_heads": 2}
    config["text_cfg"] = {"context_length": 8, "width": 8, "heads": 1, "layers": 1}
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(open_clip.create_model(f"local-dir:{tmp_path}").state_dict(), tmp_path / "model.safetensors")
    model = unskew.load(f"open_clip:local-dir:{tmp_path}")
    alone = np.concatenate([model.encode_image(image) for image in pictures()])
    np.testing.assert_allclose(model.encode_image(pictures()), alone, atol=1e-5)
    exec(model.adapter.card_code(), card := {"np": np})
    np.testing.assert_allclose(card["Encoder"](tmp_path).embed_images(pictures()), alone, atol=1e-5)


def test_batches_of_any_size_agree(any_model):
    adapter, texts = unskew.load(any_model).adapter, [*TEXTS * 3, "a dog " * 80]
    encoders = [Encoder(adapter, (), batches=Batches(size)) for size in (1, 7, 64)]
    alone, *others = (np.concatenate([e.encode_text(texts), e.encode_image(pictures(10))]) for e in encoders)
    assert alone.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(alone, axis=1), 1, atol=1e-6)
    for other in others:
        np.testing.assert_allclose(other, alone, atol=1e-5)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_is_close_and_not_equal(models, precision):
    full = unskew.load(models["siglip"])
    half = Encoder(full.adapter, (), precision).encode_text(TEXTS)
    assert half.dtype == np.float32
    assert 0 < np.abs(half - full.encode_text(TEXTS)).max() < 0.02


def test_a_prefix_changes_texts_and_an_empty_one_does_not(any_model):
    model = unskew.load(any_model)
    width, plain = model.adapter.token_embeddings().shape[1], model.encode_text(TEXTS)
    prefix = torch.randn(2, width, generator=torch.Generator().manual_seed(0))
    np.testing.assert_allclose(model.text_features(TEXTS, prefix[:0]), plain, atol=1e-6)
    prefixed = model.text_features(TEXTS, prefix)
    assert np.abs(prefixed.numpy() - plain).max() > 1e-3
    np.testing.assert_allclose(model.text_features(TEXTS[:1], prefix), prefixed[:1], atol=1e-5)
    np.testing.assert_array_equal(model.encode_text(TEXTS), plain)


def test_clips_prefix_precedes_the_start_token_with_no_position(models):
    model = unskew.load(models["clip"])
    tower, prefix = model.adapter.module.text_model, torch.randn(2, 32)
    tokens = transformers.AutoTokenizer.from_pretrained(models["clip"])("a cat", return_tensors="pt").input_ids
    states = torch.cat([prefix[None], tower.embeddings(tokens)], dim=1)
    mask = torch.full((1, 1, states.shape[1], states.shape[1]), -torch.inf).triu(1)
    end = tower.final_layer_norm(tower.encoder(states, attention_mask=mask).last_hidden_state)[:, -1]
    expected = torch.nn.functional.normalize(model.adapter.module.text_projection(end))
    np.testing.assert_allclose(model.text_features(["a cat"], prefix), expected, atol=1e-5)


def test_siglips_prefix_takes_the_place_of_padding(models):
    model = unskew.load(models["siglip"])
    tower, prefix = model.adapter.module.text_model, torch.randn(2, 32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(models["siglip"])
    embedded = tower.embeddings(tokenizer("a cat", padding="max_length", max_length=12, return_tensors="pt").input_ids)
    states = torch.cat([prefix[None], embedded[:, [*range(9), 11]]], dim=1)
    last = tower.final_layer_norm(tower.encoder(states).last_hidden_state)[:, -1]
    np.testing.assert_allclose(
        model.text_features(["a cat"], prefix), torch.nn.functional.normalize(tower.head(last)), atol=1e-5
    )


def test_pictures_come_as_images_bytes_or_paths(models, people):
    model, path = unskew.load(models["clip"]), people.parent / "pictures" / "0.png"
    rows = model.encode_image([path, str(path), path.read_bytes(), world.Image.open(path)])
    np.testing.assert_allclose(rows, rows[[0] * 4], atol=1e-6)
    assert model.encode_image([]).shape == model.encode_text([]).shape == (0, 32)


def test_missing_weights_are_never_filled_at_random(models, tmp_path):
    folder = Path(shutil.copytree(models["clip"], tmp_path / "clip"))
    weights = load_file(folder / "model.safetensors")
    save_file({k: v for k, v in weights.items() if "text_projection" not in k}, folder / "model.safetensors")
    with pytest.raises(unskew.InputError, match="lacks 1 of its model's weights"):
        unskew.load(folder)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_runs_no_code(models, tmp_path):
    shutil.copy(Path(models["open_clip"].split(":")[2], "open_clip_config.json"), tmp_path)
    torch.save({"state_dict": Payload(tmp_path / "ran")}, tmp_path / "epoch_1.pt")
    with pytest.raises(unskew.InputError, match="cannot load"):
        unskew.load(f"open_clip:local-dir:{tmp_path}")
    assert not (tmp_path / "ran").exists()
