"""The base of everything that a job file can say."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from unskew.errors import InputError, suggest
from unskew.storage.files import expand_home
from unskew.storage.paths import S3, Place

Precision = Literal["float32", "bf16", "fp16"]
Split = Literal["fit", "select", "confirm", "all"]


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not yes or no")
    return value


def _listed(value: Any) -> Any:
    """`attributes: gender` means `[gender]`, and `gender, race` means both."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1)]
Number = Annotated[float, BeforeValidator(_not_a_flag)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
Keyword = Annotated[str, AfterValidator(str.lower)]
Identifier = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=64)]
"""Goes into figure names, folder names and MLflow keys."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            known = [own.alias or name for name, own in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}; {suggest(str(key), known)}")
        return given


class Named(Settings):
    """A benchmark or a method."""

    name: Keyword
    id: Identifier = ""
    """Its name in results. Defaults to `name`, numbered where that repeats."""

    def renamed(self, name: str) -> Self:
        return self.model_copy(update={"id": name})


S = TypeVar("S", bound=Settings)


def kind_of(given: Any, kinds: Mapping[str, type[S]], key: str = "name") -> type[S]:
    """The settings class that a mapping names."""
    if not isinstance(given, Mapping) or key not in given:
        raise ValueError(f"should be a mapping with a {key!r} key, one of {', '.join(kinds)}")
    name = str(given[key]).lower()
    if name not in kinds:
        raise ValueError(f"unknown {key} {name!r}; {suggest(name, kinds)}")
    return kinds[name]


def validate(kind: type[S], given: Any, where: str, folder: Place | None = None) -> S:
    """Settings from user input, whose relative paths start at `folder`, or a one-line error."""
    try:
        return kind.model_validate(given, context=folder)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"])
        if first["type"] == "value_error":
            key = key.removesuffix(".ref")  # most are written as plain text, with no such key
        message = first["msg"].removeprefix("Value error, ").replace("Field required", "this key is required")
        if first["type"] != "value_error" and isinstance(first["input"], str | int | float):
            message += f" (got {first['input']!r})"
        raise InputError(": ".join(part for part in (where, key, message) if part)) from None


class FromShell(str):
    """A value typed on the command line. If it is a relative path, it starts at the working folder."""


def anchor(text: str, info: ValidationInfo, like: Any = None) -> str:
    """A path that the user wrote, made absolute. `like` is the whole value, where `text` is only part of it."""
    path = text.strip().replace("\\", "/")
    if "://" in path and not Place(path).is_remote:
        raise ValueError("should be a local path or an s3:// URI")
    typed = isinstance(text if like is None else like, FromShell)
    folder = Path.cwd() if typed or info.context is None else info.context
    return str(Place(folder) / (path if path.startswith(S3) else str(expand_home(path))))


@dataclass(frozen=True)
class Survey:
    """What a job names on this machine alone, gathered as it is validated for a cluster."""

    shared: Sequence[str]
    """The folders that the cluster sees too."""
    paths: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    """Those of the paths that hold weights."""
    data: list[Settings] = field(default_factory=list)

    def reaches(self, path: str) -> bool:
        return Place(path).is_remote or any(Path(path).is_relative_to(folder) for folder in self.shared)


SURVEY: ContextVar[Survey | None] = ContextVar("survey", default=None)


@contextmanager
def surveying(shared: Sequence[str]) -> Iterator[Survey]:
    """Within it, a path that the cluster reaches is taken to exist."""
    token = SURVEY.set(survey := Survey(shared))
    try:
        yield survey
    finally:
        SURVEY.reset(token)


def exists(path: str, *, weights: bool = False) -> bool:
    survey = SURVEY.get()
    if survey and survey.reaches(path):
        return True
    if (found := bool(Place(path).expand())) and survey:
        (survey.models if weights else survey.paths).append(path)
    return found


def existing(given: Any, info: ValidationInfo) -> str:
    """The absolute form of a path or a glob at which something exists."""
    if not isinstance(given, str | Path) or not str(given).strip():
        raise ValueError("should be a path")
    if not exists(path := anchor(str(given), info, like=given)):
        raise ValueError(f"{path} does not exist")
    return path


def name_or_path(given: Any, info: ValidationInfo, names: Collection[str], what: str) -> str:
    """One of the built-in `names`, or else an existing path."""
    if not isinstance(given, str | Path) or not (text := str(given).strip()):
        raise ValueError(f"should be the name of a {what}, or a path")
    if text.casefold() in names:
        return text.casefold()
    if any(mark in text for mark in "/\\.*") or Place(anchor(text, info, like=given)).find():
        return existing(given, info)
    raise ValueError(f"unknown {what} {text!r}; {suggest(text, names)}")
