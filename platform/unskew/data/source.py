"""What a job's `data:` says: a name or a path, and how to read it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from unskew.data.datasets import NAMED_SETS
from unskew.data.formats.detect import Reader
from unskew.data.formats.patterns import Pattern
from unskew.data.labels.regrouping import Regrouping, WrittenRegroupings, read_regroupings
from unskew.data.listing import Listing
from unskew.data.spelling import fold
from unskew.settings import Settings, context_of, existing, is_unset, name_or_path
from unskew.storage.paths import Place

ExistingPath = Annotated[str, BeforeValidator(existing)]


class Data(Settings):
    """A data set, and how to read it. A job may give just the text of `ref` instead of a mapping."""

    form: ClassVar[str] = "images"
    """What its items are. The subclasses in text/sources.py have the other forms."""

    ref: str
    """The name of a data set that `unskew list` shows, or the path of your own table, folder or glob."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Your table's name for each column that unskew expects under another, such as `{file: Photo, gender: Sex}`."""
    images: ExistingPath | None = None
    """The folder that a table's file names are relative to. Defaults to the folder of the table."""
    classes: ExistingPath | None = None
    """A text file that names the classes, where the labels are numbers or ids.

    Each line has a name, or an id and a name.
    """
    download: bool = True
    """Whether a named data set, or an image at a URL, may be downloaded if it is missing."""
    pattern: str | None = Field(None, exclude_if=is_unset)
    """Reads labels from the names of folders and files, such as `{topic}/{cluster}/{race}_{gender}.png`."""
    groups: dict[str, Regrouping] = Field(default_factory=dict, exclude_if=is_unset)
    """For each attribute, labels to rename or merge, or the numbers at which bins start.

    An example is `{gender: {F: Female}, age: [18, 65]}`.
    """

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | Data) else {"ref": value}

    @field_validator("ref", mode="before")
    @classmethod
    def _name_or_path(cls, value: str | Path, info: ValidationInfo) -> str:
        names = [name for name, named_set in NAMED_SETS.items() if named_set.form == cls.form]
        return name_or_path(value, info, names, "data set")

    @field_validator("columns", mode="before")
    @classmethod
    def _folded(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {fold(str(ours)): fold(str(theirs)) for ours, theirs in value.items()}
        return value

    @field_validator("pattern")
    @classmethod
    def _parsable(cls, value: str | None) -> str | None:
        if value is not None:
            Pattern.parse(value)
        return value

    @field_validator("groups", mode="before", json_schema_input_type=WrittenRegroupings)
    @classmethod
    def _in_one_form(cls, value: Any) -> dict[str, Regrouping]:
        return read_regroupings(value)

    @model_validator(mode="after")
    def _check_and_survey(self, info: ValidationInfo) -> "Data":
        if self.ref in NAMED_SETS and self._describes_layout:
            raise ValueError(f"{self.ref} has a fixed layout, and takes no columns, images, classes or pattern")
        if self.form != "images" and (self._describes_layout or self.groups):
            raise ValueError("text takes no columns, images, classes, pattern or groups")
        if survey := context_of(info).survey:
            survey.data.append(self)
        return self

    @model_serializer(mode="wrap")
    def _shortest(self, dump: SerializerFunctionWrapHandler) -> Any:
        """With every other setting at its default, it is written as its `ref` alone."""
        return self.ref if self.download and not self._describes_layout and not self.groups else dump(self)

    @property
    def _describes_layout(self) -> bool:
        return bool(self.columns or self.images or self.classes or self.pattern)

    def read(self, cache: Place) -> Listing:
        """Reads the user's files at `ref`. A named set is read by `datasets.read_named` instead."""
        reader = Reader(
            cache,
            columns=self.columns,
            images=Place(self.images) if self.images else None,
            classes=Place(self.classes) if self.classes else None,
            pattern=Pattern.parse(self.pattern) if self.pattern else None,
            groups=self.groups,
        )
        return reader.read(Place(self.ref))

    def __hash__(self) -> int:
        return hash(self.ref)

    def __str__(self) -> str:
        return self.ref
