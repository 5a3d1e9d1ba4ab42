"""The settings by which a ranking or a method gets its groups from somewhere other than its data's columns."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, ValidationInfo

from unskew.data.items import Attribute
from unskew.errors import suggest
from unskew.metrics.resampling import MOST_GROUPS
from unskew.settings import as_list, name_or_path

ESTIMATED = "estimated"


def _labels_ref(value: Any, info: ValidationInfo) -> str:
    return name_or_path(value, info, [ESTIMATED], "table of labels")


def _distinct(groups: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    if len({group.casefold() for group in groups}) < len(groups):
        raise ValueError("two groups have the same name")
    if len({frozenset(texts) for texts in groups.values()}) < len(groups):
        raise ValueError("two groups have the same texts")
    return groups


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Texts = Annotated[tuple[_Text, ...], BeforeValidator(as_list), Field(min_length=1)]
_Groups = Annotated[dict[_Text, _Texts], Field(min_length=2, max_length=MOST_GROUPS), AfterValidator(_distinct)]

LabelsRef = Annotated[str, BeforeValidator(_labels_ref)]
GivenDescriptions = dict[Attribute, _Groups]
"""By attribute and group, texts that describe an image of that group."""


def require_described(descriptions: GivenDescriptions, attributes: Sequence[str], labels: str | None) -> None:
    """Refuses descriptions that nothing would read."""
    if descriptions and labels != ESTIMATED:
        raise ValueError(f"`descriptions` are for `labels: {ESTIMATED}`")
    if unknown := sorted(descriptions.keys() - set(attributes)):
        raise ValueError(f"descriptions: {unknown[0]!r} is not among the attributes; {suggest(unknown[0], attributes)}")
