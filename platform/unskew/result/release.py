"""The gate's decision, and what came of it in the registry."""

from typing import Literal

from unskew.result.record import Record

Cause = Literal["no_gain", "thin_data", "likely_loss", "not_measured", "reindex"]


class Ruling(Record):
    """The verdict of one rule on one model."""

    rule: str
    model: str
    figure: str | None = None
    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str
    needed: int | None = None
    """About how many items would decide an inconclusive rule."""
    cause: Cause | None = None
    """Why it does not pass, where that is not simply that it is broken. More data helps only with `thin_data`."""


class Decision(Record):
    """The gate's verdict, over all of its rules."""

    verdict: Literal["pass", "fail", "inconclusive"]
    baseline: str | None
    rules: list[Ruling]
    measured_on: str | None = None
    """Which images the verdict is about, and whether their groups were labels or estimates, in words."""


class Promotion(Record):
    """What came of an attempt to move an alias of a registered model."""

    name: str
    alias: str
    candidate: int | None
    """Null where a sweep chose no trial."""
    holder: int | None = None
    """The version that had the alias before."""
    outcome: Literal["promoted", "overridden", "kept", "unchanged", "dry-run", "conflict"]
    refused: bool = False
    """Whether the command exits with status 3."""
    reason: str | None = None
    reindex: bool = False
    tried: int = 0
    """How many candidates have been judged on the same confirm data."""


class Registered(Record):
    """The versions that a job added to the registry."""

    name: str
    version: int
    """The version of the last model that was registered."""
    versions: dict[str, int]
    """Each model's version, by its label."""
