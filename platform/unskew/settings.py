"""The base class of everything that a job file can say, and how user input and its paths are validated."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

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
from unskew.storage.paths import Place, expand_home
from unskew.storage.s3 import S3

Precision = Literal["float32", "bf16", "fp16"]
Split = Literal["fit", "select", "confirm", "all"]


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not yes or no")
    return value


def _listed(value: Any) -> Any:
    """`attributes: gender` means `[gender]`, and `gender, race` means both."""
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",")]


Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1)]
Number = Annotated[float, BeforeValidator(_not_a_flag)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
Keyword = Annotated[str, AfterValidator(str.lower)]
Identifier = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=64)]
"""An identifier goes into figure names, folder names and MLflow keys, so it has only what is safe in all three."""


def as_list(value: Any) -> Any:
    """Takes one text for a list of one. It is not split at commas, which such a text may hold."""
    return [value] if isinstance(value, str) else value


def is_unset(value: Any) -> bool:
    """Marks a setting to leave out of a job's JSON. A stored sweep is found by that, so it must gain no new key."""
    return value is None or value == {}


class Settings(BaseModel):
    """Settings are frozen, and refuse a key that they do not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, content: Any) -> Any:
        if isinstance(content, Mapping):
            known = [declared.alias or name for name, declared in cls.model_fields.items()]
            for key in content:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}; {suggest(str(key), known)}")
        return content


class Named(Settings):
    """The settings of a benchmark or a method, whose class a job picks by `name`."""

    name: Keyword
    """Which benchmark or method this is."""
    id: Identifier = ""
    """Its name in results. Defaults to `name`, with a number added where that repeats."""

    def renamed(self, name: str) -> Self:
        return self.model_copy(update={"id": name})


S = TypeVar("S", bound=Settings)


class FromShell(str):
    """A value typed on the command line. If it is a relative path, it starts at the working folder."""


@dataclass(frozen=True)
class Survey:
    """Gathers what a job names on this machine alone, while the job is validated for a cluster.

    A path that the cluster reaches is taken to exist, so this machine needs no access to it.
    """

    shared: Sequence[str]
    """The folders that every node mounts."""
    paths: list[str] = field(default_factory=list)
    """The local paths that hold no weights. A path is listed each time that it is validated."""
    models: list[str] = field(default_factory=list)
    """The local paths that hold weights."""
    indexes: list[str] = field(default_factory=list)
    """Those of the `paths` that are indexes, which may be read with files beside them."""
    data: list[Settings] = field(default_factory=list)
    """The settings of every data set, local or not."""

    def reaches(self, path: str) -> bool:
        """Whether the cluster can read the path."""
        return Place(path).is_remote or any(Path(path).is_relative_to(folder) for folder in self.shared)


class Context(NamedTuple):
    """What the validators of paths need to know. They get it as pydantic's validation context.

    A validator that validates other settings must pass it on.
    """

    folder: Place | None = None
    """Relative paths start here, or else at the working folder."""
    survey: Survey | None = None
    """It is set if the job is meant for a cluster."""


def context_of(info: ValidationInfo) -> Context:
    """Settings that are built in Python have no context, and get the default one."""
    return info.context or Context()


def kind_of(content: Any, kinds: Mapping[str, type[S]], key: str = "name") -> type[S]:
    """Gives the settings class that a mapping names under `key`."""
    if not isinstance(content, Mapping) or key not in content:
        raise ValueError(f"should be a mapping with a {key!r} key, one of {', '.join(kinds)}")
    name = str(content[key]).lower()
    if name not in kinds:
        raise ValueError(f"unknown {key} {name!r}; {suggest(name, kinds)}")
    return kinds[name]


def validate(kind: type[S], content: Any, where: str, folder: Place | None = None, survey: Survey | None = None) -> S:
    """Makes settings from user input, or raises a one-line InputError that starts with `where`.

    `folder` and `survey` are those of `Context`.
    """
    try:
        return kind.model_validate(content, context=Context(folder, survey))
    except ValidationError as error:
        raise InputError(_first_problem(error, where)) from None


def _first_problem(error: ValidationError, where: str) -> str:
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"])
    message = first["msg"].removeprefix("Value error, ").replace("Field required", "this key is required")
    if first["type"] == "value_error":
        key = key.removesuffix(".ref")  # most references are written as plain text, with no such key
    elif isinstance(first["input"], str | int | float):
        message += f" (got {first['input']!r})"
    return ": ".join(part for part in (where, key, message) if part)


def absolute_path(text: str, info: ValidationInfo, part_of: Any) -> str:
    """Makes a path that the user wrote absolute. `part_of` is the value that `text` was taken from."""
    path = text.strip().replace("\\", "/")
    if "://" in path and not Place(path).is_remote:
        raise ValueError("should be a local path or an s3:// URI")
    folder = context_of(info).folder
    if folder is None or isinstance(part_of, FromShell):
        folder = Place(Path.cwd())
    if not path.startswith(S3):
        path = str(expand_home(path))
    return str(folder / path)


def exists(path: str, info: ValidationInfo, *, weights: bool = False) -> bool:
    """Whether anything is at an absolute path or glob. A local path that exists is added to the survey, if any."""
    survey = context_of(info).survey
    if survey and survey.reaches(path):
        return True
    if not Place(path).expand():
        return False
    if survey:
        local_paths = survey.models if weights else survey.paths
        local_paths.append(path)
    return True


def existing(value: Any, info: ValidationInfo) -> str:
    """Gives the absolute form of a path or a glob, and refuses one at which nothing exists."""
    if not _is_text(value):
        raise ValueError("should be a path")
    path = absolute_path(str(value), info, part_of=value)
    if not exists(path, info):
        raise ValueError(f"{path} does not exist")
    return path


def name_or_path(value: Any, info: ValidationInfo, names: Collection[str], what: str) -> str:
    """Accepts one of the built-in `names`, or else a path that exists. `what` is the word for it in an error."""
    if not _is_text(value):
        raise ValueError(f"should be the name of a {what}, or a path")
    text = str(value).strip()
    if text.casefold() in names:
        return text.casefold()
    looks_like_path = any(mark in text for mark in "/\\.*")
    if looks_like_path or Place(absolute_path(text, info, part_of=value)).exists():
        return existing(value, info)
    raise ValueError(f"unknown {what} {text!r}; {suggest(text, names)}")


def _is_text(value: Any) -> bool:
    return isinstance(value, str | Path) and bool(str(value).strip())
