"""How a job names a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from unskew.models.families import family_of_scheme
from unskew.models.references import endpoint_url, split_reference
from unskew.settings import Settings, absolute_path, context_of, existing, exists, is_unset
from unskew.storage.paths import Place
from unskew.storage.s3 import S3

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")


def _index_path(value: Any, info: ValidationInfo) -> str:
    path = existing(value, info)
    if survey := context_of(info).survey:
        survey.indexes.append(path)
    return path


IndexPath = Annotated[str, BeforeValidator(_index_path)]


class ModelRef(Settings):
    """A model, and how to load it. A job may give just the text of `ref` instead of a mapping."""

    ref: str
    """Where the model is: a name on the Hugging Face Hub, a folder, or `models:/NAME/VERSION` for a registered one.

    It may also start with `open_clip:`, `chat:`, `embeddings:` or `results:`.
    """
    label: str
    """Its name in results. Defaults to `ref` as it was written."""
    processor: str | None = None
    """Another model whose tokenizer and image preprocessing to use, for a checkpoint that lacks its own."""
    trust_remote_code: bool = False
    """Whether Python code that comes with the model may run."""
    tiling: bool | None = None
    """Whether a generative model also sees each image cut into tiles. Defaults to what its processor says."""
    instruction: str | None = None
    """The prompt that a generative model is given with each image.

    Defaults to `Describe the image.`, or to what the model was trained with, where that is known.
    """
    index: IndexPath | None = Field(None, exclude_if=is_unset)
    """The path of image embeddings that were made elsewhere with this model, to use instead of encoding the images.

    It may be Parquet, `.npy` with a list of ids, a clip-retrieval folder, or a flat FAISS index.
    """

    @property
    def family_settings(self) -> dict[str, Any]:
        """These are the keys that only some families take."""
        return self.model_dump(include={"tiling", "instruction"}, exclude_none=True)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, content: Any) -> Any:
        if isinstance(content, str | Path):
            content = {"ref": content}
        if isinstance(content, Mapping) and "ref" in content:
            return {"label": str(content["ref"]).strip(), **content}
        return content

    @field_validator("ref", "processor", mode="before")
    @classmethod
    def _absolute_paths(cls, value: Any, info: ValidationInfo) -> Any:
        """A path becomes absolute. If nothing exists there, the text may be a name on the hub, or a tag."""
        if not isinstance(value, str | Path):
            return value
        ref = str(value).strip()
        endpoint_url(ref)  # which refuses one that is badly formed
        reference = split_reference(ref)
        if not reference.path:
            return ref
        path = absolute_path(reference.path, info, part_of=value)
        if _is_path(reference.path, path, info) and exists(path, info, weights=_holds_weights(ref)):
            if not reference.scheme and Place(path).suffix in _TABLE_SUFFIXES:
                raise ValueError(f"{path} is a table, not a model; name a log of search results as results:{ref}")
            return reference.scheme + path
        if isinstance(value, Path) or not reference.may_be_name:
            raise ValueError(f"{path} does not exist")
        return ref


def _is_path(written: str, absolute: str, info: ValidationInfo) -> bool:
    """A survey takes any path in a shared folder to exist, but a job file there may still name a model on the hub."""
    if context_of(info).survey is None or written.startswith((".", "/", "~", S3)):
        return True
    return bool(Place(absolute).expand())


def _holds_weights(ref: str) -> bool:
    family = family_of_scheme(ref)
    return family is None or family.runs_on not in ("lookup", "log")


def typed_urls(content: Any, key: str = "ref") -> frozenset[str]:
    """Gives the URLs of the endpoints that a job or a reference, as JSON, names as a model or as a reader of stories.

    The user's API key may go to these, so `content` must hold only what the user wrote. `key` is the one it is under.
    """
    urls: frozenset[str] = frozenset()
    if isinstance(content, Mapping):
        for name, value in content.items():
            urls |= typed_urls(value, key if name == "choices" else name)
    elif isinstance(content, list | tuple):
        for value in content:
            urls |= typed_urls(value, key)
    elif key in ("ref", "reader") and isinstance(content, str) and (url := endpoint_url(content.strip())):
        urls = frozenset({url})
    return urls
