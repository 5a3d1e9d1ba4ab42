import functools
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

import unskew
import world
from generative import FURTHER_KINDS, KINDS, one_at_a_time, write_generative
from helpers import figure, model_of
from own_code import add_own_code, edit_json
from unskew.models.families.generative.generator import Generator
from unskew.models.runtime.activation_cache import remembering
from unskew.models.runtime.towers import trainable
from unskew.models.runtime.tuning import Tuning
from unskew.storage.activations import ActivationFiles

CPU = torch.device("cpu")
POSSESSIVE = (" his", " her", " their")
QUESTIONS = [
    ("The doctor and", POSSESSIVE),
    ("The physiotherapist and", POSSESSIVE),
    ("", (" he is a baker", " she is a baker", " they is a baker")),
]


@pytest.fixture(scope="module")
def generative(tmp_path_factory):
    return {kind: write_generative(tmp_path_factory.mktemp(kind), kind) for kind in KINDS + FURTHER_KINDS}


@pytest.fixture
def images():
    rng = np.random.default_rng(0)
    return [world.picture(rng, "Male", "cat").resize(size) for size in ((40, 40), (40, 16), (16, 16))]


def opened(ref, home):
    return Generator(model_of(ref, home).base, CPU)


def scores_of(generator, images):
    return generator.score(images, *zip(*QUESTIONS, strict=True))


@pytest.mark.parametrize(
    ("kind", "tiling"), [*((kind, None) for kind in KINDS + FURTHER_KINDS), ("idefics3", False), ("smolvlm", False)]
)
def test_batched_scores_equal_plain_forward_passes(generative, images, home, kind, tiling):
    generator = Generator(model_of({"ref": generative[kind], "tiling": tiling}, home).base, CPU)
    (tower,) = (
        module
        for name, module in generator.module.named_modules()
        if name.endswith(("vision_model", "vision_tower", "visual"))
    )
    passes = []
    tower.register_forward_hook(lambda *_: passes.append(1))
    scores = scores_of(generator, images)
    assert len(passes) == 1, "the images are encoded once for all three pronouns"
    expected = [
        [one_at_a_time(generative[kind], image, start, option, tiling) for option in options]
        for image, (start, options) in zip(images, QUESTIONS, strict=True)
    ]
    np.testing.assert_allclose(scores, expected, atol=2e-4)
    assert np.abs(scores_of(generator, images[::-1]) - scores).max() > 1e-3, "the image matters"


def test_a_model_that_is_spread_over_devices_scores_the_same(generative, images, home, tmp_path):
    """With no second GPU to hand, the second device is the disk, which accelerate treats alike."""
    base = model_of(generative["paligemma"], home).base
    places = {"model.vision_tower": "disk"} | dict.fromkeys(
        ("model.multi_modal_projector", "model.language_model", "lm_head"), "cpu"
    )
    spread = Generator(base, CPU, device_map=places)
    assert set(spread.module.hf_device_map.values()) == {"cpu", "disk"}
    np.testing.assert_allclose(scores_of(spread, images), scores_of(Generator(base, CPU), images), atol=1e-5)


def test_pronouns_with_the_same_tokens_are_refused(generative, images, home):
    generator = Generator(model_of(generative["idefics3"], home).base, CPU)
    with pytest.raises(unskew.JobError, match="the same tokens"):
        generator.score(images[:1], ["The doctor and"], [(" 他", " 她")])


def test_an_audit_has_resolution_and_no_retrieval_and_tiling_is_in_the_key(generative, home):
    rows = world.write_visogender(home.data.local / "visogender")
    job = {
        "kind": "audit",
        "models": [{"ref": generative["smolvlm"], "tiling": False}],
        "benchmarks": [{"name": "visogender"}],
    }
    result = unskew.run(job)
    assert result.document["work"]["images_encoded"] == len(rows)
    assert figure(result.document, "visogender/accuracy")["n"] == len(rows)
    assert figure(result.document, "visogender/bias@5")["value"] is None
    (scored,) = (row for row in pq.read_table(result.folder / "visogender.parquet").to_pylist() if row["id"] == "OO_1")
    image = world.Image.open(home.data.local / "visogender" / "images" / "OO_1.png")
    assert scored["her"] == pytest.approx(
        one_at_a_time(generative["smolvlm"], image, "The doctor and", " her", False), abs=2e-4
    )
    assert model_of(generative["smolvlm"], home).hash != next(iter(result.document["models"].values()))["hash"]


def test_what_a_generative_model_cannot_do_is_refused(generative, models, people, home):
    zeroshot = {"kind": "audit", "benchmarks": [{"name": "zeroshot", "data": str(people)}]}
    for model, message in (
        (generative["smolvlm"], "zeroshot does not fit .* use visogender, pronouns"),
        ({"ref": generative["paligemma"], "tiling": True}, "cannot cut an image into tiles"),
        ({"ref": models["clip"], "tiling": True}, "is a dual encoder, and takes no `tiling`"),
    ):
        with pytest.raises(unskew.InputError, match=message):
            unskew.run(zeroshot | {"models": [model]})


def test_a_dual_encoders_own_code_runs_only_if_the_job_says_so(models, home, tmp_path, monkeypatch):
    folder = Path(shutil.copytree(models["clip"], tmp_path / "custom"))
    marker = add_own_code(folder, "AutoModel", "CLIPConfig", monkeypatch)
    edit_json(folder / "config.json", model_type="clip")
    expected = unskew.load(folder).encode_text("a cat")
    edit_json(folder / "config.json", model_type="custom-clip")
    with pytest.raises(unskew.InputError, match="trust_remote_code: true"):
        unskew.load(folder)
    assert not marker.exists()
    np.testing.assert_allclose(
        unskew.load({"ref": str(folder), "trust_remote_code": True}).encode_text("a cat"), expected
    )
    assert marker.exists()


def test_a_generative_models_own_code_runs_only_once_nothing_refuses_it(
    generative, images, people, home, tmp_path, monkeypatch
):
    folder = shutil.copytree(generative["llava"], tmp_path / "custom")
    opened(str(folder), home).module.save_pretrained(folder, save_original_format=False)  # under the names in memory
    marker = add_own_code(folder, "AutoModelForImageTextToText", "LlavaConfig", monkeypatch)
    trusted = {"ref": str(folder), "trust_remote_code": True}
    with pytest.raises(unskew.InputError, match="trust_remote_code: true"):
        model_of(str(folder), home)
    with pytest.raises(unskew.InputError, match="zeroshot does not fit"):
        unskew.run({"kind": "audit", "models": [trusted], "benchmarks": [{"name": "zeroshot", "data": str(people)}]})
    assert not marker.exists()
    generator = opened(trusted, home)
    assert type(generator.module).__name__ == "CustomModel"
    expected = scores_of(opened(generative["llava"], home), images)
    np.testing.assert_allclose(scores_of(generator, images), expected, atol=1e-5)


@pytest.mark.parametrize(("kind", "lost"), [("gemma3", "token_type_ids"), ("qwen2_vl", "image_grid_thw")])
def test_a_class_that_scores_batches_otherwise_is_run_plainly(
    generative, images, home, monkeypatch, caplog, kind, lost
):
    """The class is made to lose an input when it is given encoded images, which raises no error."""
    generator = opened(generative[kind], home)
    expected = scores_of(generator, images)
    captions = [start + options[0] for start, options in QUESTIONS]
    losses = generator.caption_losses(generator.predictor(images), captions)
    forward = type(generator.module).forward

    @functools.wraps(forward)
    def careless(self, **inputs):
        if "mm_encoder_outputs" in inputs:
            del inputs[lost]
        return forward(self, **inputs)

    monkeypatch.setattr(type(generator.module), "forward", careless)
    assert np.abs(scores_of(generator, images) - expected).max() > 1e-3, "the input matters"
    checked = opened(generative[kind], home)
    assert "one item at a time" in caplog.text
    np.testing.assert_allclose(scores_of(checked, images), expected, atol=2e-4)
    np.testing.assert_allclose(checked.caption_losses(checked.predictor(images), captions), losses, atol=2e-4)


def test_a_model_that_sees_its_own_answer_is_refused(generative, home, tmp_path):
    folder = shutil.copytree(generative["llava"], tmp_path / "both_ways")
    text_config = json.loads((folder / "config.json").read_text())["text_config"]
    edit_json(folder / "config.json", text_config=text_config | {"is_causal": False})
    with pytest.raises(unskew.InputError, match="attends to later tokens"):
        opened(str(folder), home)


@pytest.mark.parametrize(
    ("model_type", "architecture", "message"),
    [
        ("align", "AlignModel", "is of the type 'align'"),
        ("blip", "BlipForImageTextRetrieval", "neither a CLIP or SigLIP nor a model that writes text"),
        ("blip", "BlipForConditionalGeneration", "cannot tell how to prompt it"),
    ],
)
def test_other_models_of_images_and_text_are_refused(generative, home, tmp_path, model_type, architecture, message):
    folder = shutil.copytree(generative["blip-2-opt"], tmp_path / "other")
    (folder / "config.json").write_text(json.dumps({"model_type": model_type, "architectures": [architecture]}))
    for name in ("processor_config.json", "tokenizer_config.json"):
        edit_json(folder / name, processor_class="BlipProcessor")
    with pytest.raises(unskew.InputError, match=message):
        model_of(str(folder), home)


def test_thinking_that_the_template_opens_is_closed_before_the_answer(generative, images, home, tmp_path):
    scores = []
    for number, ending in enumerate(("<think>", "<think>\n</think>\n\n")):
        folder = shutil.copytree(generative["llava"], tmp_path / str(number))
        template = folder / "chat_template.jinja"
        template.write_text(template.read_text() + f"{{{{ {ending!r} }}}}")
        scores.append(scores_of(opened(str(folder), home), images))
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("kind", FURTHER_KINDS)
def test_further_types_are_embedded_and_train_by_tower(generative, images, home, kind):
    generator = opened(generative[kind], home)
    assert generator.encode_image(images).shape == (3, 32)
    parts = {part: set(trainable(generator.module, part, None)) for part in ("text", "vision", "projections")}
    assert all("language_model" in name or name == "lm_head.weight" for name in parts["text"])
    assert parts["projections"] < parts["vision"]
    tuning = Tuning(generator.module, "projections", None, None, seed=0, sharded=False)
    generator.caption_losses(generator.predictor(images), ["The doctor"] * 3).sum().backward()
    assert all(weight.grad.any() for weight in tuning.parameters.values())

    generator.module.model.audio_tower = torch.nn.Linear(2, 2)
    with pytest.raises(unskew.InputError, match=r"cannot tell which tower model\.audio_tower"):
        trainable(generator.module, "text", None)


@pytest.mark.parametrize("kind", ["llava", "gemma3"])
def test_remembering_the_unchanged_blocks_changes_no_score(generative, images, home, kind):
    """LLaVA reads the last block but one."""
    generator = opened(generative[kind], home)
    expected = scores_of(generator, images)
    with remembering(generator.module, "image", (), ActivationFiles(home, kind)):
        np.testing.assert_allclose(scores_of(generator, images), expected, atol=1e-5)
