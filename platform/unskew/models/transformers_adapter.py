"""CLIP, SigLIP and SigLIP 2 through transformers."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL.Image import Image
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from unskew.errors import InputError
from unskew.models.adapter import logits_of, run_prefixed, tokenizer_hashes, tower_hash, with_child
from unskew.models.model import Base, Identity

_NOT_ARCHITECTURE = ("transformers_version", "_name_or_path", "architectures", "dtype", "processor_class")


class TransformersAdapter:
    def __init__(self, base: Base) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.module, loading = transformers.AutoModel.from_pretrained(
            base.weights.root,
            dtype=torch.float32,
            attn_implementation="sdpa",
            trust_remote_code=False,
            output_loading_info=True,
        )
        if missing := sorted(loading["missing_keys"]):  # transformers would fill these with random values
            raise InputError(f"{base.weights} lacks {len(missing)} of its model's weights, such as {missing[0]}")
        self._files = base.processor or base.weights
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(self._files.root, trust_remote_code=False)
        self._preprocess = transformers.AutoImageProcessor.from_pretrained(self._files.root, trust_remote_code=False)
        self._causal = self.module.config.model_type == "clip"
        self._context = self.module.config.text_config.max_position_embeddings

    def image_features(self, images: Sequence[Image]) -> Tensor:
        inputs = self._preprocess(images=list(images), return_tensors="pt").to(self.module.device)
        features: Tensor = self.module.get_image_features(**inputs).pooler_output
        return features

    def text_features(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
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
        model = self.module
        if prefix is not None:
            model = with_child(model, "text_model.encoder", _Prefixed(model.text_model.encoder, prefix, self._causal))
        features: Tensor = model.get_text_features(input_ids=tokens["input_ids"].to(model.device)).pooler_output
        return features

    def token_embeddings(self) -> Tensor:
        table: Tensor = self.module.text_model.embeddings.token_embedding.weight
        return table

    def identify(self) -> Identity:
        weights, config = self.module.state_dict(), self.module.config
        image = {name: value for name, value in weights.items() if name.startswith(("vision_", "visual_"))}
        text = {name: value for name, value in weights.items() if name.startswith("text_")}
        preprocessing = (type(self._preprocess).__name__, self._preprocess.to_json_string())
        return Identity(
            image=tower_hash(image, _architecture(config.vision_config), preprocessing),
            text=tower_hash(text, _architecture(config.text_config), tokenizer_hashes(self._files)),
            logits=logits_of(self.module),
            prompt_room=self._context // 2,
        )


def _architecture(config: Any) -> dict[str, str]:
    return {key: str(value) for key, value in config.to_dict().items() if key not in _NOT_ARCHITECTURE}


class _Prefixed(nn.Module):
    def __init__(self, encoder: nn.Module, prefix: Tensor, causal: bool) -> None:
        super().__init__()
        self.encoder, self.prefix, self.causal = encoder, prefix, causal

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor | None = None, **options: Any) -> Any:
        """No padding is ever masked, and CLIP's causality arrives in `options`, so there is no mask to lengthen."""

        def layers(states: Tensor) -> Any:
            return self.encoder(inputs_embeds=states, **options).last_hidden_state

        return BaseModelOutput(last_hidden_state=run_prefixed(layers, inputs_embeds, self.prefix, lengthen=self.causal))
