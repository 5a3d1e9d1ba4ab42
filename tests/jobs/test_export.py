"""An exported or served model gives the audited embeddings."""

import base64
import json
import re

import numpy as np
import pytest
import requests

import unskew
from captioned import fine_tuning, write_pairs
from crowd import benchmarks, method, write_crowd
from generative import one_at_a_time, write_generative
from helpers import data_of, invoke, model_of, prompt_array, python, recipe_of
from servers import serving
from unskew.compute import Question
from unskew.data.catalog import Catalog
from unskew.data.images.decoder import decode
from unskew.data.seen import Exposure
from unskew.engine.engine import Engine
from unskew.models.folder import write_folder
from world import read_csv

TEXTS = ["a kind person", "a Woman", "an old cat", "old woman"]
WITHOUT_UNSKEW = """
import json, re, sys
sys.modules["unskew"] = None  # so that importing it fails
from PIL import Image
texts, photo, found = json.loads(sys.argv[1]), Image.open(sys.argv[2]).convert("RGB"), []
for folder in sys.argv[3:]:
    exec(re.search("```python(.*?)```", open(f"{folder}/README.md").read(), re.S)[1])
    encoder = Encoder(folder)
    text, image = encoder.embed_texts(texts), encoder.embed_images([photo])
    found.append(transform(folder, text, texts).tolist() + transform(folder, image, images=True).tolist())
print(json.dumps(found))
"""


def stacked(ref, home, methods):
    model = model_of(ref, home)
    for settings in methods:
        model = model.patched("new", [recipe_of(settings, home).make(Engine(home).compute(model))], Exposure())
    return model


def test_an_export_gives_the_audited_embeddings_without_unskew(models, people, home, tmp_path):
    on = {"data": str(people), "attributes": "gender, age"}
    tuned, prompts = (
        fine_tuning("cda", write_pairs(people)),
        prompt_array(people, steps=2, prompt_length=2, utility_floor=0),
    )
    stacks = {
        "siglip": [tuned, prompts, {"name": "leace", **on}, {"name": "rank-parity", **on, "general": str(people)}],
        "clip": [tuned | {"lora_rank": 2}, {"name": "projection", **on, "spare": True}, {"name": "clip-clip", **on}],
        "siglip2": [{"name": "leace", **on, "tower": "text"}],
        "open_clip_siglip": [prompts, {"name": "rank-parity", **on, "strength": 0.5}],
        "open_clip": [tuned | {"trainable": "text"}, {"name": "leace", **on, "tower": "text"}],
    }
    (image,), audited = Catalog(home).images(data_of(people), "confirm", wants=[], limit=1, max_rejected=0).files, []
    for kind, methods in stacks.items():
        write_folder(tmp_path / kind, model := stacked(models[kind], home, methods))
        said = invoke("export", tmp_path / kind, tmp_path / "plain" / kind).stdout
        assert ("must be rebuilt" in said) == (kind in ("siglip", "clip"))
        compute = Engine(home).compute(model)
        audited.append(np.concatenate([compute.embed_texts(TEXTS), compute.embed_images([image])]))
    found = python(WITHOUT_UNSKEW, json.dumps(TEXTS), image.path, *(tmp_path / "plain" / kind for kind in stacks))
    for kind, ours, theirs in zip(stacks, audited, json.loads(found), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=2e-4, err_msg=kind)
    with pytest.raises(unskew.InputError, match="is not an empty folder"):
        invoke("export", tmp_path / "clip", tmp_path / "plain" / "clip")


def test_a_generative_model_is_exported_with_its_patch(people, home, tmp_path):
    model = stacked(write_generative(tmp_path / "base", "paligemma"), home, [fine_tuning("cda", write_pairs(people))])
    write_folder(tmp_path / "new", model)
    invoke("export", tmp_path / "new", tmp_path / "plain")
    (image,) = Catalog(home).images(data_of(people), "confirm", wants=[], limit=1, max_rejected=0).files
    audited = Engine(home).compute(model).score_continuations([Question(image, "The doctor and", (" his", " her"))])
    picture = decode((people.parent / image.id).read_bytes())
    assert one_at_a_time(tmp_path / "plain", picture, "The doctor and", " his") == pytest.approx(
        audited[0, 0], abs=1e-3
    )


@pytest.mark.parametrize(("kind", "spare", "message"), [("clip", False, "lengthens"), ("siglip", True, "spares some")])
def test_what_cannot_be_folded_is_refused_and_leaves_nothing(models, people, home, tmp_path, kind, spare, message):
    write_folder(
        tmp_path / "new", stacked(models[kind], home, [prompt_array(people, steps=1, spare=spare, utility_floor=0)])
    )
    with pytest.raises(unskew.InputError, match=message):
        invoke("export", tmp_path / "new", tmp_path / "plain")
    assert not (tmp_path / "plain").exists()


def test_the_card_holds_the_evidence_and_its_transform_handles_intersections(home, tmp_path):
    model, rank_parity = write_crowd(tmp_path), method(tmp_path, "rank-parity", "gender, age, gender*age")
    job = {"kind": "debias", "model": model, "methods": [rank_parity], "benchmarks": benchmarks(tmp_path)[:2]}
    skew = unskew.run(job | {"register": "fair"}).document["changes"][0]
    invoke("promote", "models:/fair/1")
    invoke("export", "models:/fair@champion", tmp_path / "plain")
    card, code = (tmp_path / "plain" / "README.md").read_text(), {}
    assert all(
        part in card
        for part in (f"better by {skew['gain']:.3f}", "| promotion of version 1 to champion |", "## Limits")
    )
    exec(re.search("```python(.*?)```", card, re.S)[1], code)
    texts = [row["prompt"] for name in ("prompts", "asked") for row in read_csv(tmp_path / f"{name}.csv")]
    found = code["transform"](tmp_path / "plain", unskew.load(model).encode_text(texts), texts)
    np.testing.assert_allclose(found, unskew.load("models:/fair/1").encode_text(texts), atol=1e-4)


@pytest.mark.parametrize(
    ("steps", "is_plain"),
    [
        ([("leace", {"tower": "text"})], False),
        ([("projection", {"spare": True})], False),
        ([("leace", {})], True),
        ([("leace", {}), ("projection", {})], False),
        ([("clip-clip", {})], True),
    ],
)
def test_the_cards_transform_never_leaves_queries_uncorrected(steps, is_plain, home, tmp_path):
    ref = write_crowd(tmp_path, {"fit": 200, "select": 20, "confirm": 20})
    write_folder(tmp_path / "new", stacked(ref, home, [method(tmp_path, name, **keys) for name, keys in steps]))
    invoke("export", tmp_path / "new", folder := tmp_path / "plain")
    exec(re.search("```python(.*?)```", (folder / "README.md").read_text(), re.S)[1], code := {})
    transform, base, audited = code["transform"], unskew.load(ref), unskew.load(tmp_path / "new")
    texts, files = ["trait0", "a Female one"], ["0.jpg", "1.jpg"]
    queries, images = base.encode_text(texts), base.encode_image(files)

    np.testing.assert_allclose(transform(folder, queries, texts), audited.encode_text(texts), atol=1e-5)
    if is_plain:
        np.testing.assert_allclose(transform(folder, images), audited.encode_image(files), atol=1e-5)
    else:
        with pytest.raises(ValueError, match="give the queries' `texts`, or `images=True`"):
            transform(folder, queries)
    np.testing.assert_allclose(transform(folder, images, images=True), audited.encode_image(files), atol=1e-5)
    if steps[0][1].get("spare"):
        with pytest.raises(ValueError, match="one text for each embedding"):
            transform(folder, queries, texts[:1])


def test_mlflow_serves_texts_and_images(models, people, home, monkeypatch):
    job = {"kind": "debias", "model": models["clip"], "benchmarks": [{"name": "zeroshot", "data": str(people)}]}
    job |= {"methods": [{"name": "leace", "data": str(people), "attributes": "gender"}], "register": "fair"}
    unskew.run(job)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home.root}/mlflow.db")
    picture, model = (people.parent / "pictures" / "0.png").read_bytes(), unskew.load("models:/fair/1")
    asked = [
        ({"text": "a cat"}, model.encode_text("a cat")),
        ({"image": base64.b64encode(picture).decode()}, model.encode_image(picture)),
    ]
    with serving(
        "mlflow", "models", "serve", "-m", "models:/fair/1", "--env-manager", "local", ready="/ping"
    ) as address:
        for record, expected in asked:
            answer = requests.post(f"{address}/invocations", json={"dataframe_records": [record]}, timeout=120).json()
            np.testing.assert_allclose([row["embedding"] for row in answer["predictions"]], expected, atol=1e-5)
