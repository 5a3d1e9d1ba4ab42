"""Masked and causal language models in transformers' layout."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unskew.compute import Ability
from unskew.models.export.weights import save_pretrained
from unskew.models.families.auto_classes import CAUSAL, MASKED, SETTLED_TYPES, auto_class_of, require_permitted_code
from unskew.models.families.transformers_family import TransformersFamily
from unskew.models.family import Source, files_hash
from unskew.models.files.checkpoint import Pretrained, weight_count
from unskew.models.files.hub import Files
from unskew.models.files.names import CHAT_TEMPLATE, GENERATION_CONFIG, TOKENIZER_CONFIG, VOCABULARY_COMPANIONS
from unskew.models.loaded import LoadedModel, Placement
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.models.text_model import TextModel
from unskew.settings import Precision
from unskew.storage.reading import read_json

if TYPE_CHECKING:
    from unskew.models.families.language.model import LanguageModel

USUAL_TOKENS = 16
"""In a sentence. A token costs two operations for each weight."""
_ABILITIES = frozenset({Ability.EMBED_TEXTS, Ability.SCORE_SENTENCES, Ability.TRAIN})
_TOKENIZERS_WITH_COMPANIONS = ("BertweetTokenizer", "PhobertTokenizer")


class _LanguageFamily(TransformersFamily):
    def identify(self, base: Base) -> Identity:
        """It goes by the files, since the model may be too large to load here."""
        operations = {"text": 2 * USUAL_TOKENS * weight_count(base.weights)}
        return Identity(image="none", text=files_hash(base), operations=operations)

    def key_parts(self, precision: Precision) -> tuple[str, ...]:
        """Answers from half-precision weights differ from those that were cached for float32 weights under autocast."""
        return () if precision == "float32" else ("half weights",)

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

    def locate(self, source: Source) -> Base | None:
        pretrained = source.pretrained
        if pretrained is None or auto_class_of(pretrained, source) != MASKED:
            return None
        weights = pretrained.weights(source.trusted)
        tokenizer = pretrained.tokenizer(source.processor, source.trusted, optional=_companions(pretrained))
        require_permitted_code(pretrained, MASKED, source)
        return Base(self, weights, tokenizer, {"chats": False}, peft=pretrained.peft)


class CausalFamily(_LanguageFamily):
    name = "causal"
    description = "is a causal language model"
    abilities = _ABILITIES | {Ability.GENERATE}
    export_usage = "Load this folder with `transformers.AutoModelForCausalLM` and `AutoTokenizer`."

    def locate(self, source: Source) -> Base | None:
        pretrained = source.pretrained
        if pretrained is None or auto_class_of(pretrained, source) != CAUSAL:
            return None
        weights = pretrained.weights(source.trusted, optional=[GENERATION_CONFIG])
        optional = [CHAT_TEMPLATE, *_companions(pretrained)]
        tokenizer = pretrained.tokenizer(source.processor, source.trusted, optional=optional)
        require_permitted_code(pretrained, CAUSAL, source)
        return Base(self, weights, tokenizer, {"chats": _has_chat_template(tokenizer)}, peft=pretrained.peft)

    def abilities_of(self, config: Mapping[str, Any]) -> frozenset[Ability]:
        """Replying to a prompt takes a chat template."""
        return self.abilities if config.get("chats") else self.abilities - {Ability.GENERATE}

    def describe(self, base: Base) -> str:
        return self.description if base.config.get("chats") else f"{self.description} with no chat template"


def _companions(pretrained: Pretrained) -> tuple[str, ...]:
    """The usual tokenizers of the settled types read none of these files, so a stray one stays out of their hash."""
    is_settled = pretrained.model_type in SETTLED_TYPES
    if is_settled and pretrained.config.get("tokenizer_class") not in _TOKENIZERS_WITH_COMPANIONS:
        return ()
    return VOCABULARY_COMPANIONS


def _has_chat_template(tokenizer: Files) -> bool:
    if CHAT_TEMPLATE in tokenizer.names:
        return True
    if TOKENIZER_CONFIG not in tokenizer.names:
        return False
    return bool(read_json(tokenizer.root / TOKENIZER_CONFIG).get("chat_template"))


def _patched(base: Base, patches: Sequence[Patch], placement: Placement) -> "LanguageModel":
    from unskew.models.families.language.model import LanguageModel
    from unskew.models.patches.apply import apply_weight_patches

    model = LanguageModel(base, placement.device, placement.precision, exact=placement.exact)
    apply_weight_patches(model.module, patches)
    return model
