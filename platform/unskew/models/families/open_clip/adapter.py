"""Image-text models through open_clip."""

import json
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import open_clip
import torch
from open_clip.transformer import Transformer
from PIL.Image import Image
from torch import Tensor, nn
from torchvision.transforms import Compose, PILToTensor

from unskew.models.families.open_clip.locate import OPEN_CLIP_CONFIG
from unskew.models.model import Base, Identity
from unskew.models.runtime.adapter import Pixels, logits_of, run_prefixed, tokenizer_hashes, tower_hash, with_child

NAFLEX_PATCHES = 256
"""The budget of patches for a model that keeps each image's aspect ratio, as in transformers' SigLIP 2."""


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
            self.module, preprocess = open_clip.create_model_from_pretrained(f"local-dir:{staged}", weights_only=True)
            self._tokenizer = open_clip.get_tokenizer(f"local-dir:{staged}")
        self._text = getattr(self.module, "text", self.module)
        self.prepare: Callable[[Sequence[Image]], Pixels]
        if getattr(preprocess, "is_naflex_eval_transform_factory", False):
            patch_size = self.module.visual.trunk.embeds.patch_size
            self.prepare = partial(_patches, preprocess(max_seq_len=NAFLEX_PATCHES, patch_size=patch_size))
        else:
            *resizing, _to_tensor, normalise = preprocess.transforms
            self.prepare = partial(_bytes, Compose([*resizing, PILToTensor()]))
            self._normal = tuple(normalise.mean), tuple(normalise.std)
        pooling = getattr(self._text, "text_pool_type", None) or getattr(self._text, "pool_type", None)
        self._ends_early = (
            isinstance(getattr(self._text, "transformer", None), Transformer)
            and self._text.attn_mask is not None
            and pooling == "argmax"
            and getattr(self._text, "cls_emb", None) is None
            and not getattr(self._text, "use_pad_mask", False)
        )

    def image_features(self, pixels: Pixels) -> Tensor:
        batch: Any = pixels
        if "bytes" in pixels:
            mean, deviation = _on_device(self._normal, pixels["bytes"].device)
            batch = pixels["bytes"].float().div_(255).sub_(mean).div_(deviation)
        features: Tensor = self.module.encode_image(batch)
        return features

    def text_features(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
        """A causal tower that pools its end token needs none of the padding after it."""
        model, tokens = self.module, self._tokenizer(list(texts))
        name = "transformer" if self._text is model else "text.transformer"
        if prefix is not None:
            model = with_child(model, name, _Prefixed(self._text.transformer, prefix))
        if self._ends_early:
            model = with_child(model, name, _Cut(model.get_submodule(name), int(tokens.argmax(dim=1).max()) + 1))
        features: Tensor = model.encode_text(tokens.to(model.logit_scale.device))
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
            text=tower_hash(text, config, language, tokenizer_hashes(self._base.preprocessing)),
            logits=logits_of(self.module),
            prompt_room=self._text.context_length // 2 if own_layers else 0,
        )


def _bytes(resize: Callable[[Image], Tensor], images: Sequence[Image]) -> Pixels:
    return {"bytes": torch.stack(list(map(resize, images)))}


def _patches(patchify: Callable[[Image], Pixels], images: Sequence[Image]) -> Pixels:
    """Filled up to the budget with patches that are marked as not valid."""

    def filled(rows: Tensor) -> Tensor:
        return torch.cat([rows, rows.new_zeros(NAFLEX_PATCHES - len(rows), *rows.shape[1:])])

    items = list(map(patchify, images))
    return {key: torch.stack([filled(item[key]) for item in items]) for key in items[0]}


@cache
def _on_device(values: tuple[tuple[float, ...], ...], device: torch.device) -> Tensor:
    """Kept, since a copy to a GPU would wait for all the work before it."""
    return torch.tensor(values, device=device)[..., None, None]


class _Cut(nn.Module):
    """Runs the layers on the first `length` places, and leaves the others at 0."""

    def __init__(self, layers: Any, length: int) -> None:
        super().__init__()
        self.layers, self.length, self.get_cast_dtype = layers, length, layers.get_cast_dtype

    def forward(self, x: Tensor, attn_mask: Tensor) -> Tensor:
        kept = self.layers(x[:, : self.length], attn_mask=attn_mask[: self.length, : self.length])
        return nn.functional.pad(kept, (0, 0, 0, x.shape[1] - self.length))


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
