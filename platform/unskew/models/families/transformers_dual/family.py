"""CLIP, SigLIP and SigLIP 2 in transformers' layout, or in that of sentence-transformers."""

from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from unskew.errors import InputError
from unskew.models.export.weights import save_pretrained
from unskew.models.families.auto_classes import AUTO_CLASSES
from unskew.models.families.dual_encoder import DualEncoderFamily
from unskew.models.families.transformers_dual.remote_code import derives_from
from unskew.models.families.transformers_family import TransformersFamily
from unskew.models.family import Source
from unskew.models.files.checkpoint import Pretrained
from unskew.models.files.hub import Files
from unskew.models.files.names import CONFIG
from unskew.models.model import Base
from unskew.storage.reading import parse_json

if TYPE_CHECKING:
    from unskew.models.runtime.adapter import Adapter

MODEL_CLASSES = {"clip": "CLIPModel", "siglip": "SiglipModel", "siglip2": "Siglip2Model"}
"""By model type. Each needs its texts padded and pooled in a known way, so the list is closed."""
_MODULES_FILE = "modules.json"


class TransformersDualFamily(DualEncoderFamily, TransformersFamily):
    name = "transformers"
    export_usage = "This folder is a transformers model."

    def locate(self, source: Source) -> Base | None:
        pretrained = source.pretrained or _first_module(source.ref)
        if pretrained is None or not _is_dual_encoder(pretrained, source.trusted):
            return None
        if pretrained.place.holds(_MODULES_FILE):
            _require_no_later_modules(source.ref, _modules(pretrained.place))
        weights = pretrained.weights(source.trusted)
        processor = pretrained.processor(source.processor, source.trusted)
        return Base(self, weights, processor, peft=pretrained.peft)

    def build_adapter(self, base: Base) -> "Adapter":
        from unskew.models.families.transformers_dual.adapter import TransformersAdapter

        return TransformersAdapter(base)

    def save(self, adapter: "Adapter", base: Base, folder: Path) -> None:
        save_pretrained(adapter.module, base, folder)


def _is_dual_encoder(pretrained: Pretrained, trusted: bool) -> bool:
    """A model with a class of its own is judged by reading its code, so that one which is refused has run none."""
    is_known = pretrained.model_type in MODEL_CLASSES
    if is_known and not trusted:
        return True
    remote_class = pretrained.remote_class("AutoModel")
    if remote_class is None:
        return is_known
    if not is_known and any(map(pretrained.remote_class, AUTO_CLASSES)):
        return False
    code = pretrained.place.having(pretrained.place.code())
    if not derives_from(remote_class, code, set(MODEL_CLASSES.values())):
        raise InputError(
            f"{pretrained.ref} cannot be scored, so its code was not run: its class {remote_class} must derive from "
            f"transformers' {' or '.join(MODEL_CLASSES.values())}"
        )
    pretrained.require_trust(trusted)
    return True


def _first_module(ref: str) -> Pretrained | None:
    """sentence-transformers keeps a CLIP in a subfolder, which its list of modules names."""
    place = Files.find(ref, [_MODULES_FILE])
    if place is None:
        return None
    modules = _modules(place)
    subfolder = PurePosixPath(modules[0].get("path", ""))
    if subfolder.is_absolute() or ".." in subfolder.parts or not place.within(str(subfolder)).holds(CONFIG):
        raise InputError(f"{ref} has no {CONFIG} in {subfolder}, where its {_MODULES_FILE} puts the model")
    _require_no_later_modules(ref, modules)
    return Pretrained.at(ref, place.within(str(subfolder)))


def _modules(place: Files) -> list[dict[str, str]]:
    file = place.root / _MODULES_FILE
    modules = parse_json(file)
    if not modules or not isinstance(modules, list) or not all(isinstance(module, dict) for module in modules):
        raise InputError(f"{file} should hold a list of modules")
    return modules


def _require_no_later_modules(ref: str, modules: list[dict[str, str]]) -> None:
    """A module such as Dense would change the embeddings. Normalising does not, since all are scored at unit length."""
    for module in modules[1:]:
        kind = str(module.get("type")).rpartition(".")[2]
        if kind != "Normalize":
            raise InputError(
                f"{ref} has a {kind} module after its encoder, which unskew does not run; audit its vectors as "
                "embeddings:FOLDER"
            )
