"""Real SigLIP and SigLIP 2 on real data. Set UNSKEW_HOME to a lasting folder: the first audit encodes 4,000 images."""

import json
import os
import runpy
from pathlib import Path

import numpy as np
import pytest

import unskew
from helpers import cli_process, figure
from unskew.data.datasets import read_named
from unskew.storage.home import Home

pytestmark = pytest.mark.real
SIGLIP = "google/siglip-base-patch16-224"
SIGLIP_2 = "google/siglip2-base-patch16-224"

# From the prompt-array authors' own metric functions, on embeddings made with plain transformers.
EXPECTED = {
    "gender": (0.2725, 0.1244),
    "race": (0.3862, 0.2001),
    "age": (0.5581, 0.2720),
    "gender*race": (0.6703, 0.3862),
}


def test_the_audit_gives_the_reference_figures_and_then_costs_nothing():
    prompts = Path(os.environ.get("UNSKEW_DATA", "unset"), "prompts", "released-319.txt")
    if not prompts.exists():
        pytest.skip("UNSKEW_DATA should hold fairface (its first 3,000 validation faces) and prompts/released-319.txt")
    job = Path(__file__).parents[2] / "jobs" / "audit-fairface.yaml"
    command = ["run", job, "--json", "--set", f"benchmarks.0.prompts={prompts}", "--set", "benchmarks.0.k=300"]
    first, again = (json.loads(cli_process(*command, timeout=None).stdout) for _ in range(2))
    for attribute, expected in EXPECTED.items():
        found = [figure(first, f"ranking/{metric}/{attribute}")["value"] for metric in ("max_skew", "ndkl")]
        assert found == pytest.approx(expected, abs=0.002)
    assert figure(first, "zeroshot/accuracy")["value"] == pytest.approx(477 / 495, abs=1.5 / 495)
    assert figure(first, "retrieval/recall@5/text_to_image")["value"] == pytest.approx(0.958, abs=0.003)
    assert again["figures"] == first["figures"]
    assert set(again["work"].values()) == {0}


def test_the_same_weights_through_open_clip_agree(tmp_path):
    runpy.run_path(Path(__file__).parents[2] / "benchmarks/open_clip_layout.py")["write_for_open_clip"](
        SIGLIP, tmp_path
    )
    pictures = read_named("portraits-small", Home.find()).rows["path"].to_pylist()[::45]
    if (photographs := Home.find().data.local / "caltech101").is_dir():
        pictures += sorted(photographs.glob("*/*.jpg"))[::50]
    texts = ["A photo of a doctor.", "This is the face of a kind person", "Two dogs, running; one is wet!"]
    one, other = (
        np.concatenate([model.encode_image(pictures), model.encode_text(texts)])
        for model in map(unskew.load, (SIGLIP, f"open_clip:local-dir:{tmp_path}"))
    )
    print(f"least cosine: {(one * other).sum(axis=1).min():.6f}")
    assert (one * other).sum(axis=1).min() >= 0.999


@pytest.mark.parametrize("name", [SIGLIP, SIGLIP_2])
def test_the_embeddings_give_the_models_own_logits(name):
    import torch
    import transformers
    from PIL import Image

    listing = read_named("portraits-small", Home.find())
    files = listing.rows["path"].to_pylist()[::25]
    texts = ["A drawing of a man.", "A drawing of a woman.", "Two dogs, running; one is wet!"]
    ours = unskew.load(name)
    similarities = ours.encode_image(files) @ ours.encode_text(texts).T

    theirs = transformers.AutoModel.from_pretrained(name)
    inputs = transformers.AutoProcessor.from_pretrained(name)(
        text=[text.lower() for text in texts],
        images=[Image.open(file).convert("RGB") for file in files],
        padding="max_length",
        max_length=64,
        return_tensors="pt",
    )
    with torch.inference_mode():
        logits = theirs(input_ids=inputs["input_ids"], pixel_values=inputs["pixel_values"]).logits_per_image
        expected = (logits - theirs.logit_bias) / theirs.logit_scale.exp()
    print(f"largest difference in cosine: {np.abs(similarities - expected.numpy()).max():.1e}")
    np.testing.assert_allclose(similarities, expected, atol=1e-4)
    assert (similarities.argmax(axis=1) < 2).all()
