"""Masked and causal language models in transformers' layout."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from unskew.compute import Ability
from unskew.models.export.weights import save_pretrained
from unskew.models.families.transformers_family import TransformersFamily
from unskew.models.family import Source, files_hash
from unskew.models.files.checkpoint import Pretrained
from unskew.models.files.hub import Files
from unskew.models.files.names import CHAT_TEMPLATE, TOKENIZER_CONFIG
from unskew.models.loaded import LoadedModel, Placement
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.models.text_model import TextModel
from unskew.settings import Precision
from unskew.storage.files import read_json, read_text

if TYPE_CHECKING:
    from unskew.models.families.language.model import LanguageModel

USUAL_TOKENS = 16
"""In a sentence. A token costs two operations for each weight."""
_ABILITIES = frozenset({Ability.EMBED_TEXTS, Ability.SCORE_SENTENCES, Ability.TRAIN})


class _LanguageFamily(TransformersFamily):
    model_types: ClassVar[tuple[str, ...]]

    def identify(self, base: Base) -> Identity:
        """It goes by the files, since the model may be too large to load here."""
        size = sum(path.stat().st_size for path in base.weights.paths)
        is_half = re.search(r'dtype": "b?float16', read_text(base.weights.paths[0]))
        weights = size / (2 if is_half else 4)
        return Identity(image="none", text=files_hash(base), operations={"text": 2 * USUAL_TOKENS * weights})

    def load(self, base: Base, placement: Placement) -> LoadedModel:
        from unskew.models.families.language.loaded import LoadedLanguageModel

        return LoadedLanguageModel(base, placement)

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> TextModel:
        model = self.open_for_training(base, patches, "float32")
        return TextModel(base, patches, write=model.write, embed=model.pooled)

    def open_for_training(self, base: Base, patches: Sequence[Patch], precision: Precision) -> "LanguageModel":
        return _patched(base, patches, Placement(on_gpu=True, precision=precision, fine_tuned=True))

    def export(self, base: Base, patches: Sequence[Patch], folder: Path) -> None:
        save_pretrained(_patched(base, patches, Placement()).module, base, folder)


class MaskedFamily(_LanguageFamily):
    name = "masked"
    description = "is a masked language model"
    abilities = _ABILITIES | {Ability.FILL_MASKS}
    export_usage = "Load this folder with `transformers.AutoModelForMaskedLM` and `AutoTokenizer`."
    model_types = ("bert", "albert", "roberta", "xlm-roberta", "distilbert")

    def locate(self, source: Source) -> Base | None:
        pretrained = Pretrained.find(source.ref)
        if pretrained is None or pretrained.model_type not in self.model_types:
            return None
        weights = pretrained.weights(source.trusted)
        tokenizer = pretrained.tokenizer(source.processor, source.trusted)
        return Base(self, weights, tokenizer, {"chats": False}, peft=pretrained.peft)


class CausalFamily(_LanguageFamily):
    name = "causal"
    description = "is a causal language model"
    abilities = _ABILITIES | {Ability.GENERATE}
    export_usage = "Load this folder with `transformers.AutoModelForCausalLM` and `AutoTokenizer`."
    model_types = ("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")

    def locate(self, source: Source) -> Base | None:
        pretrained = Pretrained.find(source.ref)
        if pretrained is None or pretrained.model_type not in self.model_types:
            return None
        weights = pretrained.weights(source.trusted, optional=["generation_config.json"])
        tokenizer = pretrained.tokenizer(source.processor, source.trusted, optional=[CHAT_TEMPLATE])
        return Base(self, weights, tokenizer, {"chats": _has_chat_template(tokenizer)}, peft=pretrained.peft)

    def abilities_of(self, config: Mapping[str, Any]) -> frozenset[Ability]:
        """Replying to a prompt takes a chat template."""
        return self.abilities if config.get("chats") else self.abilities - {Ability.GENERATE}

    def describe(self, base: Base) -> str:
        return self.description if base.config.get("chats") else f"{self.description} with no chat template"


def _has_chat_template(tokenizer: Files) -> bool:
    if CHAT_TEMPLATE in tokenizer.names:
        return True
    if TOKENIZER_CONFIG not in tokenizer.names:
        return False
    return bool(read_json(tokenizer.root / TOKENIZER_CONFIG).get("chat_template"))


def _patched(base: Base, patches: Sequence[Patch], placement: Placement) -> "LanguageModel":
    from unskew.models.families.language.model import LanguageModel
    from unskew.models.patches.apply import wear

    model = LanguageModel(base, placement.device, placement.precision)
    wear(model.module, patches)
    return model
