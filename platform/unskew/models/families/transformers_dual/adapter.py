"""CLIP, SigLIP and SigLIP 2 through transformers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import transformers
from PIL.Image import Image
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from unskew.errors import InputError
from unskew.models.families.transformers_dual.card_code import encoder_code
from unskew.models.files.hub import file_hash
from unskew.models.model import Base, Identity
from unskew.models.runtime.adapter import (
    Pixels,
    logits_of,
    run_prefixed,
    tokenizer_hashes,
    tower_hash,
    with_child,
)
from unskew.models.runtime.pretrained import load_preprocessing, load_pretrained

_NOT_ARCHITECTURE = ("transformers_version", "_name_or_path", "architectures", "dtype", "processor_class")
_NORMALISING_LAST = ("CLIPImageProcessor", "SiglipImageProcessor")
"""These processors normalise last, so that step can be left to the device, and only bytes travel to it."""


class TransformersAdapter:
    def __init__(self, base: Base) -> None:
        self.module = load_pretrained(transformers.AutoModel, base, dtype=torch.float32, attn_implementation="sdpa")
        self._code = [file_hash(path) for path in base.weights.paths if path.suffix == ".py"]
        self._preprocessing = base.preprocessing
        self._has_own_code = base.trusted
        self._tokenizer = load_preprocessing(transformers.AutoTokenizer, base)
        self._preprocess = load_preprocessing(transformers.AutoImageProcessor, base)
        if not isinstance(self.module, transformers.CLIPModel | transformers.SiglipModel | transformers.Siglip2Model):
            raise InputError(f"{base.weights}: its class must derive from CLIP's, SigLIP's or SigLIP 2's")
        self._causal = isinstance(self.module, transformers.CLIPModel)
        if not self._causal and not self._has_own_code:
            _finish_only_last_position(self.module.text_model.encoder.layers[-1])
        self._context = self.module.config.text_config.max_position_embeddings
        self._normalises_on_device = (
            type(self._preprocess).__name__ in _NORMALISING_LAST and not self._preprocess.do_pad
        )
        self.prepare: Callable[[Sequence[Image]], Pixels] = partial(
            _prepare, self._preprocess, self._normalises_on_device
        )

    def image_features(self, pixels: Pixels) -> Tensor:
        if self._normalises_on_device:
            settings = self._preprocess
            normalised = settings.rescale_and_normalize(
                pixels["pixel_values"],
                settings.do_rescale,
                settings.rescale_factor,
                settings.do_normalize,
                settings.image_mean,
                settings.image_std,
            )
            pixels = {"pixel_values": normalised}
        features: Tensor = self.module.get_image_features(**pixels).pooler_output
        return features

    def token_ids(self, texts: Sequence[str]) -> Tensor:
        """CLIP is causal, so padding after its end token changes nothing and is cut short.

        SigLIP was trained on lower-case text at full length with no mask, and fails on anything else.
        """
        tokens = self._tokenizer(
            list(texts) if self._causal else [text.lower() for text in texts],
            padding="longest" if self._causal else "max_length",
            padding_side="right",
            truncation=True,
            max_length=self._context,
            return_tensors="pt",
        )
        ids: Tensor = tokens["input_ids"]
        return ids

    def text_features(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
        model = self.module
        if prefix is not None:
            model = with_child(model, "text_model.encoder", _Prefixed(model.text_model.encoder, prefix, self._causal))
        features: Tensor = model.get_text_features(input_ids=self.token_ids(texts).to(model.device)).pooler_output
        return features

    def token_embeddings(self) -> Tensor:
        table: Tensor = self.module.text_model.embeddings.token_embedding.weight
        return table

    def position_embeddings(self) -> Tensor:
        table: Tensor = self.module.text_model.embeddings.position_embedding.weight
        return table

    def padding_states(self) -> Tensor | None:
        if self._causal:
            return None
        ids = torch.full((1, self._context), self._tokenizer.pad_token_id, device=self.module.device)
        states: Tensor = self.module.text_model.embeddings(input_ids=ids)[0]
        return states

    def identify(self) -> Identity:
        weights = self.module.state_dict()
        config = self.module.config
        image = {name: value for name, value in weights.items() if name.startswith(("vision_", "visual_"))}
        text = {name: value for name, value in weights.items() if name.startswith("text_")}
        if self._code:  # custom code may use any weight in either tower
            image = text = weights
        preprocessing = (type(self._preprocess).__name__, self._preprocess.to_json_string())
        return Identity(
            image=tower_hash(image, _architecture(config.vision_config), preprocessing, *self._code),
            text=tower_hash(
                text, _architecture(config.text_config), tokenizer_hashes(self._preprocessing), *self._code
            ),
            logits=logits_of(self.module),
            prompt_room=self._context // 2,
        )

    def card_code(self) -> str:
        return encoder_code(self._context, is_causal=self._causal, has_own_code=self._has_own_code)


def _prepare(preprocess: Any, as_bytes: bool, images: Sequence[Image]) -> Pixels:
    later = {"do_rescale": False, "do_normalize": False} if as_bytes else {}
    return dict(preprocess(images=list(images), return_tensors="pt", **later))


def _finish_only_last_position(block: Any) -> None:
    """SigLIP pools a text's last position, so its last block can leave three quarters of its work undone.

    What these two layers give for that position is broadcast to the others, which nothing reads.
    """
    for layer in (block.self_attn.out_proj, block.mlp):
        layer.register_forward_pre_hook(_last_position)


def _last_position(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0][:, -1:]


def _architecture(config: Any) -> dict[str, str]:
    return {key: str(value) for key, value in config.to_dict().items() if key not in _NOT_ARCHITECTURE}


class _Prefixed(nn.Module):
    """A text tower's layers, with learnt vectors put before their input."""

    def __init__(self, encoder: nn.Module, prefix: Tensor, causal: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self.prefix = prefix
        self.causal = causal

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor | None = None, **options: Any) -> Any:
        """No padding is ever masked, and CLIP's causality arrives in `options`, so there is no mask to lengthen."""

        def layers(states: Tensor) -> Any:
            return self.encoder(inputs_embeds=states, **options).last_hidden_state

        return BaseModelOutput(last_hidden_state=run_prefixed(layers, inputs_embeds, self.prefix, lengthen=self.causal))
