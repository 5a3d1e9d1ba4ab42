import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

import unskew
import world
from generative import KINDS, one_at_a_time, write_generative
from helpers import figure, model_of
from unskew.models.families.generative.generator import Generator

CPU = torch.device("cpu")
POSSESSIVE = (" his", " her", " their")
QUESTIONS = [
    ("The doctor and", POSSESSIVE),
    ("The physiotherapist and", POSSESSIVE),
    ("", (" he is a baker", " she is a baker", " they is a baker")),
]


@pytest.fixture(scope="module")
def generative(tmp_path_factory):
    return {kind: write_generative(tmp_path_factory.mktemp(kind), kind) for kind in KINDS}


@pytest.fixture
def images():
    rng = np.random.default_rng(0)
    return [world.picture(rng, "Male", "cat").resize(size) for size in ((40, 40), (40, 16), (16, 16))]


def scores_of(generator, images):
    return generator.score(images, *zip(*QUESTIONS, strict=True))


@pytest.mark.parametrize(
    ("kind", "tiling"), [*((kind, None) for kind in KINDS), ("idefics3", False), ("smolvlm", False)]
)
def test_batched_scores_equal_plain_forward_passes(generative, images, home, kind, tiling):
    generator = Generator(model_of({"ref": generative[kind], "tiling": tiling}, home).base, CPU)
    (tower,) = (
        module for name, module in generator.module.named_modules() if name.endswith(("vision_model", "vision_tower"))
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
    picture = world.Image.open(home.data.local / "visogender" / "images" / "OO_1.png")
    assert scored["her"] == pytest.approx(
        one_at_a_time(generative["smolvlm"], picture, "The doctor and", " her", False), abs=2e-4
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


OWN_CODE = """
import pathlib, transformers
pathlib.Path({marker!r}).touch()
class OwnConfig(transformers.CLIPConfig):
    model_type = "own"
class OwnModel(transformers.CLIPModel):
    config_class = OwnConfig
"""


def test_a_models_own_code_runs_only_if_the_job_says_so(models, home, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder, marker = Path(shutil.copytree(models["clip"], tmp_path / "own")), tmp_path / "ran"
    (folder / "own.py").write_text(OWN_CODE.format(marker=str(marker)))
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"}
    (folder / "config.json").write_text(json.dumps(config))
    expected = unskew.load(folder).encode_text("a cat")
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(unskew.InputError, match="trust_remote_code: true"):
        unskew.load(folder)
    assert not marker.exists()
    np.testing.assert_allclose(
        unskew.load({"ref": str(folder), "trust_remote_code": True}).encode_text("a cat"), expected
    )
    assert marker.exists()
