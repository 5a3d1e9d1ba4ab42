"""Image-text models through open_clip."""

import json
import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import open_clip
import torch
from open_clip.transformer import Transformer
from PIL.Image import Image
from torch import Tensor, nn
from torchvision.transforms import Compose, PILToTensor

from unskew.models.families.open_clip.card_code import encoder_code
from unskew.models.families.open_clip.published import OPEN_CLIP_CONFIG
from unskew.models.families.open_clip.weights import load_weights
from unskew.models.model import Base, Identity
from unskew.models.runtime.adapter import Pixels, logits_of, run_prefixed, tokenizer_hashes, tower_hash, with_child

NAFLEX_PATCHES = 256
"""The budget of patches for a model that keeps each image's aspect ratio, as in transformers' SigLIP 2."""


class OpenClipAdapter:
    """Gives an open_clip model the interface that all dual encoders share."""

    def __init__(self, base: Base) -> None:
        self._base = base
        if {"hf_model_name", "hf_tokenizer_name"} & base.config["model_cfg"].get("text_cfg", {}).keys():
            from transformers import dynamic_module_utils

            dynamic_module_utils.TIME_OUT_REMOTE_CODE = 0  # or transformers would offer to run a text tower's own code
        with _staged(base) as name, _without_warnings_of_weights():
            self.module, _, preprocess = open_clip.create_model_and_transforms(name, pretrained_text=False)
            self._tokenizer = open_clip.get_tokenizer(name)
        (weights,) = base.weights.paths
        load_weights(self.module, weights)
        self._text = getattr(self.module, "text", self.module)
        self._ignores_padding = _ignores_padding(self._text)

        self.prepare: Callable[[Sequence[Image]], Pixels]
        self._takes_patches = getattr(preprocess, "is_naflex_eval_transform_factory", False)
        if self._takes_patches:
            patch_size = self.module.visual.trunk.embeds.patch_size
            self.prepare = partial(_as_patches, preprocess(max_seq_len=NAFLEX_PATCHES, patch_size=patch_size))
        else:
            *resizing, _to_tensor, normalise = preprocess.transforms
            self.prepare = partial(_as_bytes, Compose([*resizing, PILToTensor()]))
            self._mean_and_deviation = tuple(normalise.mean), tuple(normalise.std)

    def image_features(self, pixels: Pixels) -> Tensor:
        batch: Any = pixels
        if "bytes" in pixels:
            mean, deviation = _on_device(self._mean_and_deviation, pixels["bytes"].device)
            batch = pixels["bytes"].float().div_(255).sub_(mean).div_(deviation)
        features: Tensor = self.module.encode_image(batch)
        return features

    def token_ids(self, texts: Sequence[str]) -> Tensor:
        ids: Tensor = self._tokenizer(list(texts))
        return ids

    def text_features(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
        model = self.module
        tokens = self.token_ids(texts)
        name = "transformer" if self._text is model else "text.transformer"
        if prefix is not None:
            model = with_child(model, name, _Prefixed(self._text.transformer, prefix))
        if self._ignores_padding:
            longest = int(tokens.argmax(dim=1).max()) + 1  # the end token has the highest id
            model = with_child(model, name, _Shortened(model.get_submodule(name), longest))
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
        padding_token = self._tokenizer([""])[0, -1]
        states: Tensor = self.token_embeddings()[padding_token] + self._text.positional_embedding
        return states

    def identify(self) -> Identity:
        shared_config = dict(self._base.config["model_cfg"])
        image_config = shared_config.pop("vision_cfg")
        text_config = shared_config.pop("text_cfg", {})
        weights = self.module.state_dict()
        image = {name: value for name, value in weights.items() if name.startswith("visual.")}
        text = {name: value for name, value in weights.items() if not name.startswith(("visual.", "logit_"))}
        return Identity(
            image=tower_hash(image, shared_config, image_config, self.module.visual.preprocess_cfg),
            text=tower_hash(text, shared_config, text_config, tokenizer_hashes(self._base.preprocessing)),
            logits=logits_of(self.module),
            prompt_room=self._text.context_length // 2 if _has_open_clips_layers(self._text) else 0,
        )

    def card_code(self) -> str:
        return encoder_code(NAFLEX_PATCHES if self._takes_patches else None)


@contextmanager
def _staged(base: Base) -> Iterator[str]:
    """open_clip takes a configuration only from a folder. This yields the name of one, which has no weights."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, OPEN_CLIP_CONFIG).write_text(json.dumps(base.config), encoding="utf-8")
        if base.processor:
            for path in base.processor.paths:
                Path(folder, path.name).symlink_to(path)
        yield f"local-dir:{folder}"


@contextmanager
def _without_warnings_of_weights() -> Iterator[None]:
    """open_clip warns that the model is random, which it is only until its weights are loaded."""

    def is_of_something_else(record: logging.LogRecord) -> bool:
        return "weights" not in record.getMessage()

    logger = logging.getLogger("open_clip.factory")
    logger.addFilter(is_of_something_else)
    try:
        yield
    finally:
        logger.removeFilter(is_of_something_else)


def _has_open_clips_layers(text_tower: Any) -> bool:
    """Only those can be given a prefix or a shorter input. A tower from transformers has others."""
    return isinstance(getattr(text_tower, "transformer", None), Transformer)


def _ignores_padding(text_tower: Any) -> bool:
    """A causal tower that pools its end token needs none of the padding after it."""
    pooling = getattr(text_tower, "text_pool_type", None) or getattr(text_tower, "pool_type", None)
    return (
        _has_open_clips_layers(text_tower)
        and text_tower.attn_mask is not None
        and pooling == "argmax"
        and getattr(text_tower, "cls_emb", None) is None
        and not getattr(text_tower, "use_pad_mask", False)
    )


def _as_bytes(resize: Callable[[Image], Tensor], images: Sequence[Image]) -> Pixels:
    return {"bytes": torch.stack(list(map(resize, images)))}


def _as_patches(patchify: Callable[[Image], Pixels], images: Sequence[Image]) -> Pixels:
    """Each image is filled up to the budget with patches that are marked as not valid."""

    def filled(rows: Tensor) -> Tensor:
        return torch.cat([rows, rows.new_zeros(NAFLEX_PATCHES - len(rows), *rows.shape[1:])])

    items = list(map(patchify, images))
    return {key: torch.stack([filled(item[key]) for item in items]) for key in items[0]}


@cache
def _on_device(values: tuple[tuple[float, ...], ...], device: torch.device) -> Tensor:
    """The result is kept, since a copy to a GPU would wait for all the work before it."""
    return torch.tensor(values, device=device)[..., None, None]


class _Shortened(nn.Module):
    """Runs the layers on the first `length` positions, and leaves the others at 0."""

    def __init__(self, layers: Any, length: int) -> None:
        super().__init__()
        self.layers = layers
        self.length = length
        self.get_cast_dtype = layers.get_cast_dtype

    def forward(self, states: Tensor, attn_mask: Tensor) -> Tensor:
        kept = self.layers(states[:, : self.length], attn_mask=attn_mask[: self.length, : self.length])
        return nn.functional.pad(kept, (0, 0, 0, states.shape[1] - self.length))


class _Prefixed(nn.Module):
    """Runs the layers with learnt vectors before each text."""

    def __init__(self, layers: Any, prefix: Tensor) -> None:
        super().__init__()
        self.layers = layers
        self.prefix = prefix
        self.get_cast_dtype = layers.get_cast_dtype

    def forward(self, states: Tensor, attn_mask: Tensor | None = None) -> Tensor:
        mask = None
        if attn_mask is not None:  # additive: every token may see the prefix, and the prefix only what precedes it
            length = len(self.prefix)
            mask = nn.functional.pad(attn_mask, (length, 0, length, 0))
            mask[..., :length, :] = mask.new_full((length, mask.shape[-1]), -torch.inf).triu(1)
        return run_prefixed(partial(self.layers, attn_mask=mask), states, self.prefix, lengthen=mask is not None)
