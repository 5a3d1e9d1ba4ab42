"""Model references. Each is resolved once, here, to files and hashes: no lower layer sees a name or an alias."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from unskew import storage
from unskew.errors import InputError
from unskew.files import read_json
from unskew.home import Home
from unskew.models.folder import MANIFEST, Parts, read_folder
from unskew.models.locate import locate
from unskew.models.mirror import mirrored
from unskew.registry.models import fetch
from unskew.settings import Settings, anchor

_CHECKPOINTS = (".pt", ".pth", ".bin", ".safetensors")


class ModelRef(Settings):
    ref: str
    label: str
    """Its name in results. Defaults to the reference as it was written."""
    processor: str | None = None
    """A model whose preprocessing to use, for a checkpoint that lacks its own."""
    trust_remote_code: bool = False
    """Whether Python code that comes with the model may run."""
    tiling: bool | None = None
    """Whether a generative model also sees each picture as tiles. Defaults to what its processor says."""
    instruction: str | None = None
    """What a generative model is asked about each picture."""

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
        scheme, rest = split_ref(ref := str(given).strip())
        if not rest:
            return ref
        if storage.expand(path := anchor(rest, info, like=given)):
            return f"{scheme}{path}"
        is_tag = scheme.endswith("@") and "/" not in rest and not rest.endswith(_CHECKPOINTS)
        if not is_tag and (
            scheme or isinstance(given, Path) or ref.startswith((".", "/", "~", storage.S3)) or "*" in ref
        ):
            raise ValueError(f"{path} does not exist")
        return ref


def split_ref(ref: str) -> tuple[str, str]:
    """A reference's scheme, and the rest if that may be a path."""
    if ref.startswith(("models:", "open_clip:hf-hub:")):
        return ref, ""
    if scheme := next((s for s in ("embeddings:", "open_clip:local-dir:") if ref.startswith(s)), ""):
        return scheme, ref.removeprefix(scheme)
    if ref.startswith("open_clip:"):
        architecture, at, weights = ref.partition("@")
        return architecture + at, weights
    return "", ref


def find_parts(given: ModelRef, home: Home) -> tuple[Parts, str]:
    """The model's files, and its reference with any alias replaced by the version that it names."""

    def local(ref: str, *, weights: bool = True) -> str:
        scheme, path = split_ref(ref)
        return scheme + mirrored(path, home.cache / "mirrors", weights=weights)

    if not given.ref.startswith("models:"):
        processor, pinned = given.processor and local(given.processor, weights=False), given.ref
        parts = locate(local(given.ref), processor, home.cache / "models", trusted=given.trust_remote_code)
    elif given.processor:
        raise InputError(f"{given.ref} takes no processor, since its preprocessing is already fixed")
    else:
        folder, pinned = fetch(given.ref, home)
        parts = read_folder(folder)
    asked = given.model_dump(include={"tiling", "instruction"}, exclude_none=True)
    if asked and parts.base.family != "generative":
        raise InputError(f"{given.label}: `{min(asked)}` is a setting of generative models, and this is none")
    base = replace(parts.base, config=parts.base.config | asked, trusted=given.trust_remote_code)
    return parts._replace(base=base), pinned


def is_stored(given: ModelRef, home: Home) -> bool:
    """Whether it is stored embeddings, or was made from them. It downloads no base, and loads none."""
    with suppress(InputError):
        folder = fetch(given.ref, home)[0] if given.ref.startswith("models:") else Path(given.ref)
        if folder.is_absolute():
            return read_json(folder / MANIFEST).get("family") == "embeddings"
    return given.ref.startswith("embeddings:")
