"""Vision-language models that write text about images, in transformers' layout."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.export.weights import save_pretrained
from unskew.models.families.auto_classes import IMAGE_TEXT, auto_class_of, require_permitted_code
from unskew.models.families.transformers_family import TransformersFamily
from unskew.models.family import Source, files_hash
from unskew.models.files.checkpoint import weight_count
from unskew.models.files.names import GENERATIVE_PROCESSOR_FILES
from unskew.models.loaded import LoadedModel, Placement
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.settings import Precision

if TYPE_CHECKING:
    from unskew.models.families.generative.generator import Generator

USUAL_TOKENS = 600
"""For an image and its prompt. A token costs two operations for each weight."""


class GenerativeFamily(TransformersFamily):
    name = "generative"
    description = "writes text about images"
    abilities = frozenset({Ability.EMBED_IMAGES, Ability.SCORE_CONTINUATIONS, Ability.TRAIN})
    settings = ("tiling", "instruction")
    export_usage = "Load this folder with `transformers.AutoModelForImageTextToText` and `AutoProcessor`."

    def locate(self, source: Source) -> Base | None:
        pretrained = source.pretrained
        if pretrained is None or auto_class_of(pretrained, source) != IMAGE_TEXT:
            return None
        weights = pretrained.weights(source.trusted)
        processor = pretrained.processor(source.processor, source.trusted, optional=GENERATIVE_PROCESSOR_FILES)
        require_permitted_code(pretrained, IMAGE_TEXT, source)
        return Base(self, weights, processor, peft=pretrained.peft)

    def identify(self, base: Base) -> Identity:
        """It goes by the files, since the model may be too large to load here."""
        operations = {"image": self._operations_per_image(base)}
        whole = files_hash(base)
        return Identity(image=whole, text=whole, operations=operations)

    def _operations_per_image(self, base: Base) -> float:
        """A model's own code is not run for an estimate, since the job may yet be refused."""
        if self.needs_trust(base):
            return 2 * USUAL_TOKENS * weight_count(base.weights)
        from unskew.models.families.generative.cost import operations_per_image

        return operations_per_image(base)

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
    from unskew.models.patches.apply import apply_weight_patches

    generator = Generator(base, placement.device, placement.precision, exact=placement.exact)
    apply_weight_patches(generator.module, patches)
    return generator
