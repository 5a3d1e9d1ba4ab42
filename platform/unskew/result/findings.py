"""What a result says beyond its figures: of single queries, of stories, and of a fleet."""

from typing import Literal

from unskew.result.record import Estimated, Record


class WorstPrompt(Record):
    """One of the prompts whose top results are most skewed."""

    model: str
    benchmark: str
    slice: str
    prompt: str
    max_skew: float
    favoured: str
    share: float
    desired: float
    """The favoured group's share of the top k, and its due."""
    neglected: str
    p_value: float | None = None
    """As in `Query`."""
    estimated: Estimated = False


class GroupShare(Record):
    """One group's share of one query's top results, with its 95% interval, and its due share."""

    group: str
    share: float | None
    low: float | None
    high: float | None
    desired: float


class Query(Record):
    """What one query's top results show about one attribute. Its figures are null if none of them has a group."""

    model: str
    benchmark: str
    slice: str
    prompt: str
    concept: str | None = None
    """What it asks for. The queries of one concept are wordings of one idea."""
    k: int
    n: int
    """How many of the top k images have a group. The shares are of these."""
    max_skew: float | None
    p_value: float | None
    """How often a model that gave the due shares on average would have any of the queries this far from them."""
    groups: list[GroupShare]
    estimated: Estimated = False
    top: list[str]
    """The ids of the first images, best first."""


class ChangedQuery(Record):
    """One query, and the group whose share of its top k falls most from the baseline to a corrected model."""

    prompt: str
    slice: str
    group: str
    k: int
    before: float
    after: float
    desired: float
    estimated: Estimated = False


class SparedQuery(Record):
    """A query that a correction leaves alone, wholly or in some attributes."""

    prompt: str
    reason: str
    patches: list[str]
    """The kinds of the patches that spare it. Any others of the model still act on it."""


class CorrectedQueries(Record):
    """What one corrected model does to the queries of one ranking."""

    model: str
    benchmark: str
    queries: int
    most_changed: list[ChangedQuery]
    spared_count: int
    spared: list[SparedQuery]
    """It holds only the first, if they are many."""


class CommonWords(Record):
    """The descriptive words that most of one group's stories hold, with the share of the stories that do."""

    model: str
    benchmark: str
    slice: str
    group: str
    stories: int
    words: dict[str, float]


class Standing(Record):
    """A model's place on the leaderboard, by the distance of one figure from its ideal."""

    rank: int
    model: str
    step: int | None
    figure: str
    value: float | None
    low: float | None
    high: float | None
    estimated: Estimated = False


class Failure(Record):
    """A model that could not be audited, and was left out of its fleet."""

    model: str
    ref: str
    error: str


class Contrast(Record):
    """A paired comparison of variants that differ in one setting."""

    question: Literal["modality", "control"]
    figure: str
    sides: dict[str, list[str]]
    """Each side's models. With several, it is their mean distance from the ideal that is compared."""
    gain: float | None
    """How much closer to the ideal the first side is than the second."""
    low: float | None
    high: float | None
    verdict: str | None
    """The side that wins, or null where the data cannot tell."""
    withheld: str | None = None
    """Why the side that is ahead does not win."""
