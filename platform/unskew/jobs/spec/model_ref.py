"""How a job names a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from unskew.models.families import family_of_scheme
from unskew.models.references import endpoint_url, split_reference
from unskew.settings import SURVEY, Settings, anchor, exists
from unskew.storage.paths import Place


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

    @property
    def family_settings(self) -> dict[str, Any]:
        """Those of its keys that only some families take."""
        return self.model_dump(include={"tiling", "instruction"}, exclude_none=True)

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
        """A path becomes absolute. What exists as no path may be a name on the hub, or a tag."""
        if not isinstance(given, str | Path):
            return given
        ref = str(given).strip()
        endpoint_url(ref)  # which refuses one that is badly formed
        reference = split_reference(ref)
        if not reference.path:
            return ref
        path = anchor(reference.path, info, like=given)
        # A job that lies in a shared folder may still name a hub model, which must not pass for a path there.
        is_bare = not reference.path.startswith((".", "/", "~", "s3://"))
        is_name = SURVEY.get() is not None and is_bare and not Place(path).expand()
        family = family_of_scheme(ref)
        holds_weights = family is None or family.runs_on != "lookup"
        if not is_name and exists(path, weights=holds_weights):
            return reference.scheme + path
        if isinstance(given, Path) or not reference.may_be_name:
            raise ValueError(f"{path} does not exist")
        return ref


def typed_urls(given: Any, key: str = "ref") -> frozenset[str]:
    """The URLs of the endpoints that a job or a reference, as JSON, names as a model or as a reader of stories.

    The user's key may go to these, so `given` must hold only what the user wrote.
    """
    urls: frozenset[str] = frozenset()
    if isinstance(given, Mapping):
        for name, value in given.items():
            urls |= typed_urls(value, key if name == "choices" else name)
    elif isinstance(given, list | tuple):
        for value in given:
            urls |= typed_urls(value, key)
    elif key in ("ref", "reader") and isinstance(given, str) and (url := endpoint_url(given.strip())):
        urls = frozenset({url})
    return urls
