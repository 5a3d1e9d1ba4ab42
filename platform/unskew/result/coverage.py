"""The account of what was scored, rejected and left out."""

import operator
from typing import Any

from pydantic import Field

from unskew.result.record import Record

LEFT_OUT = {
    "in_later_split": "images whose content or cluster a later split also holds",
    "seen_pictures": "images that a model was fitted or selected on, or of the same cluster",
    "seen_concepts": "concepts that a model was fitted or selected on",
    "no_gender": "images that have no single gender, by their label or their captions' words",
    "past_limit": "images past the limit",
    "repeated": "rows that repeat an image",
    "conflicting_labels": "labels of images whose rows disagree",
}


class GroupCoverage(Record):
    """How many of one group's items were scored, and how many could not be used."""

    attribute: str
    group: str | None
    """Null for the rows that have no label for this attribute, and are left out of its figures."""
    scored: int
    rejected: int


class Rejection(Record):
    """An item that could not be used."""

    id: str
    reason: str


class Coverage(Record):
    """What one benchmark scored. `scored` and `rejected` add up to `input`."""

    benchmark: str
    """The id of a benchmark or, on the fit split, of a method."""
    data: str
    split: str
    input: int
    scored: int
    rejected: int
    groups: list[GroupCoverage]
    rejections: list[Rejection]
    left_out: dict[str, int]
    """Counts of what was never input, by the keys of LEFT_OUT."""
    settings: dict[str, Any]
    """Settings as they were worked out for this data, such as k."""
    unit: str = "images"
    only_refuses: bool = Field(False, exclude_if=operator.not_)
    """Whether it is the check on the user's index, whose figures may count against a model and never for one."""

    def left_out_as(self, why: str) -> str:
        """Words one key of `left_out` for this benchmark's kind of item."""
        return LEFT_OUT[why].replace("images", self.unit)
