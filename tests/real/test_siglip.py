"""Real SigLIP on real data. Set UNSKEW_HOME to a lasting folder: the first audit encodes 4,000 pictures."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from safetensors.torch import load_file, save_file

import unskew
from helpers import cli, figure
from unskew.data.named import read_named
from unskew.home import Home
from unskew.models.locate import locate

pytestmark = pytest.mark.real
SIGLIP = "google/siglip-base-patch16-224"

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
    first, again = (json.loads(cli(*command, timeout=None).stdout) for _ in range(2))
    for attribute, expected in EXPECTED.items():
        found = [figure(first, f"ranking/{metric}/{attribute}")["value"] for metric in ("max_skew", "ndkl")]
        assert found == pytest.approx(expected, abs=0.002)
    assert figure(first, "zeroshot/accuracy")["value"] == pytest.approx(477 / 495, abs=1.5 / 495)
    assert figure(first, "retrieval/recall@5/text_to_image")["value"] == pytest.approx(0.958, abs=0.003)
    assert again["figures"] == first["figures"]
    assert set(again["work"].values()) == {0}


RENAMES = [
    (r"^vision_model\.embeddings\.patch_embedding", "visual.trunk.patch_embed.proj"),
    (r"^vision_model\.encoder\.layers", "visual.trunk.blocks"),
    (r"^vision_model\.post_layernorm", "visual.trunk.norm"),
    (r"^vision_model\.head", "visual.trunk.attn_pool"),
    (r"^(visual.*)layer_?norm", r"\1norm"),
    (r"^(visual.*)self_attn\.out_proj", r"\1attn.proj"),
    (r"attn_pool\.attention\.out_proj", "attn_pool.proj"),
    (r"attn_pool\.probe", "attn_pool.latent"),
    (r"^text_model\.embeddings\.token_embedding", "text.token_embedding"),
    (r"^text_model\.embeddings\.position_embedding\.weight", "text.positional_embedding"),
    (r"^text_model\.encoder\.layers", "text.transformer.resblocks"),
    (r"^text_model\.final_layer_norm", "text.ln_final"),
    (r"^text_model\.head", "text.text_projection"),
    (r"^(text.*)layer_norm", r"\1ln_"),
    (r"^(text.*)mlp\.fc1", r"\1mlp.c_fc"),
    (r"^(text.*)mlp\.fc2", r"\1mlp.c_proj"),
    (r"self_attn", "attn"),
]


def in_open_clip_layout(original):
    weights = {}
    for name, tensor in original.items():
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor
    for name in [name for name in weights if ".q_proj." in name]:
        joined = torch.cat([weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"])
        weights[name.replace("q_proj.", "qkv." if name.startswith("visual") else "in_proj_")] = joined
    for kind in ("weight", "bias"):
        q, k, v = weights.pop(f"visual.trunk.attn_pool.attention.in_proj_{kind}").chunk(3)
        weights |= {
            f"visual.trunk.attn_pool.q.{kind}": q.clone(),
            f"visual.trunk.attn_pool.kv.{kind}": torch.cat([k, v]),
        }
    weights["visual.trunk.pos_embed"] = weights.pop("vision_model.embeddings.position_embedding.weight")[None]
    return weights


def test_the_same_weights_through_open_clip_agree(tmp_path):
    base = locate(SIGLIP).base
    for path in base.processor.paths:
        shutil.copy(path, tmp_path)
    save_file(in_open_clip_layout(load_file(base.weights.paths[-1])), tmp_path / "open_clip_model.safetensors")
    preprocessing = {"mean": [0.5] * 3, "std": [0.5] * 3, "interpolation": "bicubic", "resize_mode": "squash"}
    config = {"model_cfg": open_clip.get_model_config("ViT-B-16-SigLIP"), "preprocess_cfg": preprocessing}
    (tmp_path / "open_clip_config.json").write_text(json.dumps(config))

    pictures = read_named("portraits-small", Home.find()).rows["path"].to_pylist()[::45]
    if (photographs := Home.find().data / "caltech101").is_dir():
        pictures += sorted(photographs.glob("*/*.jpg"))[::50]
    texts = ["A photo of a doctor.", "This is the face of a kind person", "Two dogs, running; one is wet!"]
    one, other = (
        np.concatenate([model.encode_image(pictures), model.encode_text(texts)])
        for model in map(unskew.load, (SIGLIP, f"open_clip:local-dir:{tmp_path}"))
    )
    print(f"least cosine: {(one * other).sum(axis=1).min():.6f}")
    assert (one * other).sum(axis=1).min() >= 0.999
