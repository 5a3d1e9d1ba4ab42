"""The account of what was scored, rejected and left out."""

import operator
from collections.abc import Mapping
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


class Fingerprint(Record):
    """Hashes of what one slice's figures rest on, each apart, so that a report can say in what two runs differ."""

    slice: str | None
    items: str
    texts: str
    labels: str | None = None
    protocol: str | None = None
    """Where the figures' own protocol also covers other slices, this hashes what shapes this slice alone."""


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
    fingerprints: list[Fingerprint] = Field(default_factory=list, exclude_if=operator.not_)

    def fingerprint_of(self, slice: str | None) -> Fingerprint | None:
        return next((fingerprint for fingerprint in self.fingerprints if fingerprint.slice == slice), None)

    def left_out_as(self, why: str) -> str:
        """Words one key of `left_out` for this benchmark's kind of item."""
        return LEFT_OUT[why].replace("images", self.unit)


def setting_for_slice(key: str, setting: Any, attribute: str | None) -> Any:
    """`k` and `desired` may be given by attribute. One that the job did not ask for has the first one's k."""
    if not isinstance(setting, Mapping):
        return setting
    if key == "k":
        first_depth = next(iter(setting.values()), None)
        return setting.get(attribute, first_depth)
    if key == "desired":
        return _as_fractions(setting.get(attribute, "pool"))
    return setting


def _as_fractions(desired: str | Mapping[str, float]) -> str | dict[str, float]:
    """The same shares may be written as fractions or as percentages."""
    if isinstance(desired, str):
        return desired
    total = sum(desired.values())
    return {group: round(share / total, 6) for group, share in desired.items()}
