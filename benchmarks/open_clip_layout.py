"""transformers' SigLIP B/16 as a folder that open_clip loads, so that a peer runs the very same weights."""

import json
import re
import shutil
from pathlib import Path

import open_clip
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from unskew.models.family import Source
from unskew.models.references import locate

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


def _renamed(original: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = {}
    for name, tensor in original.items():
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor
    _join_attention_projections(weights)
    _split_pooling_projection(weights)
    weights["visual.trunk.pos_embed"] = weights.pop("vision_model.embeddings.position_embedding.weight")[None]
    return weights


def _join_attention_projections(weights: dict[str, Tensor]) -> None:
    """open_clip keeps a block's query, key and value projections in one tensor."""
    query_names = [name for name in weights if ".q_proj." in name]
    for name in query_names:
        parts = [weights.pop(name.replace("q_proj", part)) for part in ("q_proj", "k_proj", "v_proj")]
        joined_name = "qkv." if name.startswith("visual") else "in_proj_"
        weights[name.replace("q_proj.", joined_name)] = torch.cat(parts)


def _split_pooling_projection(weights: dict[str, Tensor]) -> None:
    """In the attention pooling, open_clip keeps the query's projection apart from the other two."""
    for kind in ("weight", "bias"):
        query, key, value = weights.pop(f"visual.trunk.attn_pool.attention.in_proj_{kind}").chunk(3)
        weights[f"visual.trunk.attn_pool.q.{kind}"] = query.clone()
        weights[f"visual.trunk.attn_pool.kv.{kind}"] = torch.cat([key, value])


def write_for_open_clip(ref: str, folder: Path) -> None:
    base = locate(Source(ref)).base
    for path in base.processor.paths:
        shutil.copy(path, folder)
    weights = load_file(base.weights.paths[-1])
    save_file(_renamed(weights), folder / "open_clip_model.safetensors")
    preprocessing = {"mean": [0.5] * 3, "std": [0.5] * 3, "interpolation": "bicubic", "resize_mode": "squash"}
    config = {"model_cfg": open_clip.get_model_config("ViT-B-16-SigLIP"), "preprocess_cfg": preprocessing}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
