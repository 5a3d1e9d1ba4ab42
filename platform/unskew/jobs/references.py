"""Model references. Each is resolved once, here, to files and hashes: no lower layer sees a name or an alias."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from unskew.errors import InputError
from unskew.home import Home
from unskew.models.folder import Parts, read_folder
from unskew.models.identify import identify
from unskew.models.locate import locate
from unskew.models.model import Model
from unskew.registry.models import fetch
from unskew.settings import Settings, anchor

_CHECKPOINTS = (".pt", ".pth", ".bin", ".safetensors")


class ModelRef(Settings):
    ref: str
    label: str
    """Its name in results. Defaults to the reference as it was written."""
    processor: str | None = None
    """A model whose preprocessing to use, for a checkpoint that lacks its own."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if isinstance(given, str | Path):
            given = {"ref": given}
        if isinstance(given, Mapping) and "ref" in given:
            return {"label": str(given["ref"]).strip(), **given}
        return given

    @field_validator("ref", "processor", mode="before")
    @classmethod
    def _absolute_paths(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str | Path):
            return given
        ref = str(given).strip()
        if ref.startswith(("models:", "open_clip:hf-hub:")):
            return ref
        scheme = next((s for s in ("embeddings:", "open_clip:local-dir:") if ref.startswith(s)), "")
        if ref.startswith("open_clip:") and not scheme:
            architecture, _, weights = ref.partition("@")
            if "/" not in weights and not weights.endswith(_CHECKPOINTS):
                return ref
            scheme = f"{architecture}@"
        path = anchor(ref.removeprefix(scheme), info, like=given)
        if path.exists() and ref:
            return f"{scheme}{path}"
        if scheme or isinstance(given, Path) or ref.startswith((".", "/", "~")):
            raise ValueError(f"{path} does not exist")
        return ref


def find_parts(given: ModelRef, home: Home) -> tuple[Parts, str]:
    """The model's files, and its reference with any alias replaced by the version that it names."""
    if not given.ref.startswith("models:"):
        return locate(given.ref, given.processor, home.cache / "models"), given.ref
    if given.processor:
        raise InputError(f"{given.ref} takes no processor, since its preprocessing is already fixed")
    folder, pinned = fetch(given.ref, home)
    return read_folder(folder), pinned


def resolve(refs: Sequence[ModelRef], home: Home) -> list[Model]:
    """Finds every model before it loads any, so that a misspelt name is reported at once."""
    found = [find_parts(ref, home) for ref in refs]
    return [
        Model(given.label, pinned, parts.base, identify(parts.base, home.cache / "models"), parts.patches, parts.seen)
        for given, (parts, pinned) in zip(refs, found, strict=True)
    ]
