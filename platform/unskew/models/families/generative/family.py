"""Vision-language models that write text about images, in transformers' layout."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.export.weights import save_pretrained
from unskew.models.families.transformers_family import TransformersFamily
from unskew.models.family import Source, files_hash
from unskew.models.files.checkpoint import Pretrained
from unskew.models.files.names import CHAT_TEMPLATE
from unskew.models.loaded import LoadedModel, Placement
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.settings import Precision

if TYPE_CHECKING:
    from unskew.models.families.generative.generator import Generator

_MODEL_TYPES = ("paligemma", "idefics3", "smolvlm", "blip-2")
_CHAT_FILES = (CHAT_TEMPLATE, "chat_template.json", "video_preprocessor_config.json")


class GenerativeFamily(TransformersFamily):
    name = "generative"
    description = "writes text about images"
    abilities = frozenset({Ability.EMBED_IMAGES, Ability.SCORE_CONTINUATIONS, Ability.TRAIN})
    settings = ("tiling", "instruction")
    export_usage = "Load this folder with `transformers.AutoModelForImageTextToText` and `AutoProcessor`."

    def locate(self, source: Source) -> Base | None:
        pretrained = Pretrained.find(source.ref)
        if pretrained is None:
            return None
        if pretrained.model_type not in _MODEL_TYPES:
            if not pretrained.remote_class("AutoModelForImageTextToText"):
                return None
            pretrained.require_trust(source.trusted)
        weights = pretrained.weights(source.trusted)
        processor = pretrained.processor(source.processor, source.trusted, optional=_CHAT_FILES)
        return Base(self, weights, processor, peft=pretrained.peft)

    def identify(self, base: Base) -> Identity:
        """It goes by the files, since the model may be too large to load here."""
        from unskew.models.families.generative.generator import operations_per_picture

        operations = {"image": operations_per_picture(base)}
        whole = files_hash(base)
        return Identity(image=whole, text=whole, operations=operations)

    def load(self, base: Base, placement: Placement) -> LoadedModel:
        from unskew.models.families.generative.loaded import LoadedGenerator

        return LoadedGenerator(base, placement)

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> NoReturn:
        raise InputError(f"{base} writes text, and has no embeddings to give")

    def open_for_training(self, base: Base, patches: Sequence[Patch], precision: Precision) -> "Generator":
        return _patched(base, patches, Placement(on_gpu=True, precision=precision, fine_tuned=True))

    def export(self, base: Base, patches: Sequence[Patch], folder: Path) -> None:
        save_pretrained(_patched(base, patches, Placement()).module, base, folder)


def _patched(base: Base, patches: Sequence[Patch], placement: Placement) -> "Generator":
    from unskew.models.families.generative.generator import Generator
    from unskew.models.patches.apply import wear

    generator = Generator(base, placement.device, placement.precision, exact=placement.exact)
    wear(generator.module, patches)
    return generator
