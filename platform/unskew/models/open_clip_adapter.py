"""Image-text models through open_clip."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import open_clip
import torch
from open_clip.transformer import Transformer
from PIL.Image import Image
from torch import Tensor, nn

from unskew.models.adapter import logits_of, run_prefixed, tokenizer_hashes, tower_hash, with_child
from unskew.models.locate_open_clip import OPEN_CLIP_CONFIG
from unskew.models.model import Base, Identity

NAFLEX_PATCHES = 256
"""The budget of patches for a model that keeps each picture's aspect ratio, as in transformers' SigLIP 2."""


class OpenClipAdapter:
    def __init__(self, base: Base) -> None:
        self._base = base
        if {"hf_model_name", "hf_tokenizer_name"} & base.config["model_cfg"].get("text_cfg", {}).keys():
            from transformers import dynamic_module_utils

            dynamic_module_utils.TIME_OUT_REMOTE_CODE = 0  # or transformers would offer to run a text tower's own code
        # open_clip takes a configuration from a folder only, and picks the weights there by their name.
        with tempfile.TemporaryDirectory() as staged:
            Path(staged, OPEN_CLIP_CONFIG).write_text(json.dumps(base.config), encoding="utf-8")
            (weights,) = base.weights.paths
            name = "model.safetensors" if weights.suffix == ".safetensors" else "pytorch_model.bin"
            Path(staged, name).symlink_to(weights)
            for path in base.processor.paths if base.processor else []:
                Path(staged, path.name).symlink_to(path)
            # This call requires weights. Others build a random model without them, which would pass for a fair one.
            self.module, self._preprocess = open_clip.create_model_from_pretrained(
                f"local-dir:{staged}", weights_only=True
            )
            self._tokenizer = open_clip.get_tokenizer(f"local-dir:{staged}")
        self._text = getattr(self.module, "text", self.module)
        if getattr(self._preprocess, "is_naflex_eval_transform_factory", False):
            patch_size = self.module.visual.trunk.embeds.patch_size
            self._preprocess = self._preprocess(max_seq_len=NAFLEX_PATCHES, patch_size=patch_size)

    def image_features(self, images: Sequence[Image]) -> Tensor:
        items, device = [self._preprocess(image) for image in images], self.module.logit_scale.device
        batch: Any
        if isinstance(items[0], dict):
            pad = nn.utils.rnn.pad_sequence
            batch = {key: pad([item[key] for item in items], batch_first=True).to(device) for key in items[0]}
        else:
            batch = torch.stack(items).to(device)
        features: Tensor = self.module.encode_image(batch)
        return features

    def text_features(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
        model = self.module
        if prefix is not None:
            name = "transformer" if self._text is model else "text.transformer"
            model = with_child(model, name, _Prefixed(self._text.transformer, prefix))
        features: Tensor = model.encode_text(self._tokenizer(list(texts)).to(model.logit_scale.device))
        return features

    def token_embeddings(self) -> Tensor:
        table: Tensor = self._text.token_embedding.weight
        return table

    def position_embeddings(self) -> Tensor:
        table: Tensor = self._text.positional_embedding
        return table

    def padding_states(self) -> Tensor | None:
        if self._text.attn_mask is not None:
            return None
        states: Tensor = self.token_embeddings()[self._tokenizer([""])[0, -1]] + self._text.positional_embedding
        return states

    def identify(self) -> Identity:
        weights, config = self.module.state_dict(), dict(self._base.config["model_cfg"])
        vision, language = config.pop("vision_cfg"), config.pop("text_cfg", {})
        image = {name: value for name, value in weights.items() if name.startswith("visual.")}
        text = {name: value for name, value in weights.items() if not name.startswith(("visual.", "logit_"))}
        own_layers = isinstance(getattr(self._text, "transformer", None), Transformer)
        return Identity(
            image=tower_hash(image, config, vision, self.module.visual.preprocess_cfg),
            text=tower_hash(text, config, language, tokenizer_hashes(self._base.processor)),
            logits=logits_of(self.module),
            prompt_room=self._text.context_length // 2 if own_layers else 0,
        )


class _Prefixed(nn.Module):
    def __init__(self, layers: Any, prefix: Tensor) -> None:
        super().__init__()
        self.layers, self.prefix, self.get_cast_dtype = layers, prefix, layers.get_cast_dtype

    def forward(self, x: Tensor, attn_mask: Tensor | None = None) -> Tensor:
        mask = None
        if attn_mask is not None:  # additive: every token may see the prefix, and the prefix only what precedes it
            n = len(self.prefix)
            mask = nn.functional.pad(attn_mask, (n, 0, n, 0))
            mask[..., :n, :] = mask.new_full((n, mask.shape[-1]), -torch.inf).triu(1)
        return run_prefixed(
            lambda states: self.layers(states, attn_mask=mask), x, self.prefix, lengthen=mask is not None
        )
