"""The family of any object with `encode_text` and `encode_image` that is given to `unskew.run`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.family import Family, Reference, Source
from unskew.models.files.hub import Files
from unskew.models.loaded import LoadedModel, Placement
from unskew.models.model import Base, Identity
from unskew.models.objects import OBJECT_SCHEME, LentObject, lent_object
from unskew.models.patches.kinds import Patch


class PythonObjectFamily(Family):
    """A base has no files, and its `config` holds only a reference. So the object is never pickled or stored."""

    name = "object"
    description = "is a Python object that was given to `unskew.run`"
    abilities = frozenset({Ability.EMBED_IMAGES, Ability.EMBED_TEXTS, Ability.RANK})
    scheme = OBJECT_SCHEME
    needs_scheme = True
    export_usage = "This folder holds no weights, since the model was a Python object. Scale embeddings to length 1."

    def split(self, ref: str) -> Reference:
        return Reference(ref, "")

    def locate(self, source: Source) -> Base:
        source.refuse_processor()
        lent = _still_lent(source.ref)
        config = {
            "ref": source.ref,
            "encodes_images": callable(getattr(lent.encoder, "encode_image", None)),
            "has_index": lent.has_index,
        }
        return Base(self, Files(Path("/")), config=config)

    def abilities_of(self, config: Mapping[str, Any]) -> frozenset[Ability]:
        if config["encodes_images"]:
            return self.abilities
        if config["has_index"]:
            return frozenset({Ability.EMBED_TEXTS, Ability.RANK})
        return frozenset({Ability.EMBED_TEXTS})

    def describe(self, base: Base) -> str:
        if Ability.RANK in base.abilities:
            return "is a Python object"
        return "has neither an `encode_image` nor an `index`"

    def origin(self, base: Base) -> str:
        return f"a Python object of the class {_class_name(base.config['ref'])}"

    def identify(self, base: Base) -> Identity:
        return Identity(image=base.config["ref"], text=base.config["ref"])

    def load(self, base: Base, placement: Placement) -> LoadedModel:
        from unskew.models.families.python_object.loaded import LoadedObject

        return LoadedObject(_still_lent(base.config["ref"]))

    def export(self, base: Base, patches: Sequence[Patch], folder: Path) -> int | None:
        """There are no weights to write, and no patch can be inside a tower."""
        return None


def _class_name(ref: str) -> str:
    return ref.removeprefix(OBJECT_SCHEME).partition("#")[0]


def _still_lent(ref: str) -> LentObject:
    lent = lent_object(ref)
    if lent is None:
        raise InputError(
            f"the model needs a Python object of the class {_class_name(ref)}, which only its own job had; give the "
            "object to unskew.run again, or get a correction of it as ONNX with `unskew export`"
        )
    return lent
