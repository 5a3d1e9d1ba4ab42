"""Model references. Each is resolved once, here, to files and hashes: no lower layer sees a name or an alias."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from unskew.errors import InputError
from unskew.models.families.chat.endpoint import endpoint_of
from unskew.models.files.hub import Files
from unskew.models.files.s3 import mirrored
from unskew.models.folder import MANIFEST, Parts, read_folder
from unskew.models.locate import locate
from unskew.registry.models import fetch
from unskew.settings import SURVEY, Settings, anchor, exists
from unskew.storage.files import made_once, read_json
from unskew.storage.home import Home
from unskew.storage.paths import S3, Entry, Place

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
    """Whether a generative model also sees each image as tiles. Defaults to what its processor says."""
    instruction: str | None = None
    """What a generative model is asked about each image."""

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
        if ref.startswith("chat:"):
            endpoint_of(ref)
        if not rest:
            return ref
        path, survey = anchor(rest, info, like=given), SURVEY.get()
        # A job that lies in a shared folder may still name a hub model, which must not pass for a path there.
        named = survey and not rest.startswith((".", "/", "~", S3)) and not Place(path).expand()
        if not named and exists(path, weights=scheme != "embeddings:"):
            return f"{scheme}{path}"
        is_tag = scheme.endswith("@") and "/" not in rest and not rest.endswith(_CHECKPOINTS)
        if not is_tag and (scheme or isinstance(given, Path) or ref.startswith((".", "/", "~", S3)) or "*" in ref):
            raise ValueError(f"{path} does not exist")
        return ref


def split_ref(ref: str) -> tuple[str, str]:
    """A reference's scheme, and the rest if that may be a path."""
    if ref.startswith(("models:", "chat:", "open_clip:hf-hub:")):
        return ref, ""
    if scheme := next((s for s in ("embeddings:", "open_clip:local-dir:") if ref.startswith(s)), ""):
        return scheme, ref.removeprefix(scheme)
    if ref.startswith("open_clip:"):
        architecture, at, weights = ref.partition("@")
        return architecture + at, weights
    return "", ref


def typed_urls(given: Any, key: str = "ref") -> frozenset[str]:
    """The URLs of the endpoints that a job or a reference, as JSON, names as a model or as a reader of stories.

    The user's key may go to these, so `given` must hold only what the user wrote.
    """
    if isinstance(given, Mapping):
        found = [typed_urls(value, key if name == "choices" else name) for name, value in given.items()]
    elif isinstance(given, list | tuple):
        found = [typed_urls(value, key) for value in given]
    elif key in ("ref", "reader") and isinstance(given, str) and given.strip().startswith("chat:"):
        return frozenset({endpoint_of(given.strip())["url"]})
    else:
        found = []
    return frozenset().union(*found)


def find_parts(given: ModelRef, home: Home) -> tuple[Parts, str]:
    """The model's files, and its reference with any alias replaced by the version that it names."""

    origins: dict[Path, Entry] = {}

    def local(ref: str, *, weights: bool = True) -> str:
        scheme, path = split_ref(ref)
        return scheme + mirrored(path, home.scratch / "mirrors", origins, weights=weights)

    def traced(files: Files) -> Files:
        known = all(path in origins for path in files.paths)
        return replace(files, origins=tuple(origins[path] for path in files.paths)) if known else files

    if not given.ref.startswith("models:"):
        processor, pinned = given.processor and local(given.processor, weights=False), given.ref
        parts = locate(local(given.ref), processor, home.scratch / "models", trusted=given.trust_remote_code)
    elif given.processor:
        raise InputError(f"{given.ref} takes no processor, since its preprocessing is already fixed")
    else:
        folder, pinned = fetch(given.ref, home)
        if (shared := home.cache / "registry" / folder.name).is_remote and any(
            (folder / own).is_dir() for own in ("base", "processor")
        ):
            made_once(shared, partial(shutil.copytree, folder, dirs_exist_ok=True))  # so that other nodes can read it
            folder = Path(local(str(shared)))
        parts = read_folder(folder)
    asked = given.model_dump(include={"tiling", "instruction"}, exclude_none=True)
    if asked and parts.base.family != "generative":
        raise InputError(f"{given.label}: `{min(asked)}` is a setting of generative models, and this is none")
    base = replace(parts.base, config=parts.base.config | asked, trusted=given.trust_remote_code)
    base = replace(base, weights=traced(base.weights), processor=base.processor and traced(base.processor))
    return parts._replace(base=base), pinned


def is_stored(given: ModelRef, home: Home) -> bool:
    """Whether it is stored embeddings, or was made from them. It downloads no base, and loads none."""
    with suppress(InputError):
        folder = str(fetch(given.ref, home)[0]) if given.ref.startswith("models:") else given.ref
        if folder.startswith(("/", S3)):
            return read_json(f"{folder}/{MANIFEST}").get("family") == "embeddings"
    return given.ref.startswith("embeddings:")
