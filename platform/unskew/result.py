"""The result document that every job writes. Its fields are a stored format, which result_file.py reads and writes."""

import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

RESULT_FORMAT = 1
LEFT_OUT = {
    "in_later_split": "images whose content or cluster a later split also holds",
    "seen_pictures": "images that a model was fitted or selected on, or of the same cluster",
    "seen_concepts": "concepts that a model was fitted or selected on",
    "no_gender": "images that have no single gender, by their label or their captions' words",
    "past_limit": "images past the limit",
    "repeated": "rows that repeat an image",
    "conflicting_labels": "labels of images whose rows disagree",
}
Role = Literal["bias", "utility", "guard", "description"]
"""A guard shows that a model has not collapsed, and says nothing of how good it is."""


class Record(BaseModel):
    """Part of a stored document. Keys that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False, defer_build=True)


def figure_name(*parts: str | None) -> str:
    """`BENCHMARK/METRIC[/SLICE[/GROUP]]`."""
    return "/".join(part for part in parts if part is not None)


class Meaning(Record):
    """What the figures of one metric mean. `unskew.benchmarks.figures.Metric` explains the fields."""

    role: Role = "description"
    words: str = ""
    unit: str = ""
    sentence: str = ""
    finding: str = ""
    tolerance: float | None = None
    relative: bool = False
    detailed: bool = False
    proportional: bool = False
    over_chance: bool = False
    chart: Literal["groups", "occupations"] | None = None


class _AboutFigure(Record):
    """Says which figure of which model a record is about."""

    model: str
    benchmark: str
    metric: str
    slice: str | None
    group: str | None = None

    @property
    def name(self) -> str:
        return figure_name(self.benchmark, self.metric, self.slice, self.group)


class Figure(_AboutFigure):
    """One measured value, with its 95% interval. Two figures can be compared only if their `protocol` is equal."""

    value: float | None
    low: float | None
    high: float | None
    chance: float | None
    ideal: float | None
    n: int
    split: str
    protocol: str
    p_value: float | None = None
    """How often a model that saw no groups would be this far above chance, where that was tested."""

    @property
    def distance(self) -> float:
        """Its distance from the ideal, which is infinite for a figure that could not be estimated."""
        return math.inf if self.value is None or self.ideal is None else abs(self.value - self.ideal)

    @property
    def excess(self) -> float:
        """How much further from the ideal it is than chance."""
        if self.chance is None or self.ideal is None:
            return self.distance
        return self.distance - abs(self.chance - self.ideal)


class Change(_AboutFigure):
    """A paired comparison of one figure with the baseline's, with its 95% interval."""

    baseline: str
    gain: float
    """The fall in distance from the ideal, so more is always better."""
    low: float | None
    high: float | None
    kept: float | None = None
    """For a group's share: the new one, over the lesser of the baseline's and the due one."""
    kept_low: float | None = None
    kept_high: float | None = None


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


class Failure(Record):
    """A model that could not be audited, and was left out of its fleet."""

    model: str
    ref: str
    error: str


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

    def left_out_as(self, why: str) -> str:
        """Words one key of `left_out` for this benchmark's kind of item."""
        return LEFT_OUT[why].replace("images", self.unit)


class Trial(Record):
    """One method with one choice of settings, as a sweep fitted and measured it."""

    number: int
    method: str
    settings: dict[str, Any]
    """The values that the search picked."""
    base: str | None = None
    """The label of the model that it changed, where the sweep has several."""
    state: Literal["done", "failed"]
    error: str | None = None
    figures: list[Figure] = []
    """They are measured on the select split."""
    feasible: bool = False
    """Whether it meets every rule of the sweep."""
    breaks: list[str] = []
    """The rules that it does not meet."""
    shortfall: float = 0
    """By how much it misses them, in all."""
    cost: float | None = None
    """Its losses of utility, each as a multiple of what is tolerable, summed."""
    reindex: bool = False
    """Whether an index of the baseline's image embeddings would have to be rebuilt."""
    patch: str | None = None
    """The hash of the patches that were measured."""
    fit: dict[str, Any] = {}
    work: dict[str, int] = {}
    seconds: float | None = None


class FrontPoint(Record):
    """A trial on a sweep's Pareto front, or an untouched model beside it."""

    model: str
    trial: int | None
    """Null for an untouched model, which is listed even where a trial dominates it."""
    objectives: dict[str, float | None]
    dominated: bool
    feasible: bool


class Chosen(Record):
    """A trial that a sweep picked, and then measured on the confirm split."""

    trial: int
    model: str
    settings: dict[str, Any]
    rule: str
    folder: str
    """The model's folder, relative to the run's."""
    feasible: bool = True
    refitted: bool = False
    """Whether the trial's settings were fitted again, on fit and select together."""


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


class Document(Record):
    """All of `result.json`. The first of its `models` is the baseline."""

    format: int = RESULT_FORMAT
    kind: str
    status: str = "done"
    """It is `partial` where some of an audit's models failed."""
    figures: list[Figure]
    changes: list[Change]
    work: dict[str, int]
    models: dict[str, dict[str, Any]] = Field(min_length=1)
    coverage: list[Coverage]
    notes: list[str]
    job: dict[str, Any]
    provenance: dict[str, Any]
    headlines: list[str] = []
    """The figures that stand for the benchmarks."""
    meanings: dict[str, Meaning] = {}
    """What each metric means, by `BENCHMARK/METRIC`."""
    worst_prompts: list[WorstPrompt] = []
    common_words: list[CommonWords] = []
    collapsed: dict[str, str] = {}
    """By label, the models whose representations have collapsed, and how that shows."""
    leaderboard: list[Standing] | None = None
    failures: list[Failure] | None = None
    trials: list[Trial] | None = None
    front: list[FrontPoint] | None = None
    hypervolume: list[float] | None = None
    """The front's hypervolume after no trial, after one trial, and so on."""
    chosen: Chosen | None = None
    finalists: list[Chosen] | None = None
    contrasts: list[Contrast] | None = None
    registered: Registered | None = None
    decision: Decision | None = None
    promotion: Promotion | None = None

    @property
    def baseline(self) -> str:
        """The label of the model with which the others are compared."""
        return next(iter(self.models))

    def figures_of(self, model: str) -> dict[str, Figure]:
        """One model's figures, by name."""
        return {figure.name: figure for figure in self.figures if figure.model == model}

    def changes_of(self, model: str) -> dict[str, Change]:
        """One model's changes from the baseline, by the figure's name."""
        return {change.name: change for change in self.changes if change.model == model}

    def meaning(self, name: str) -> Meaning:
        """What the figure with this name means. One that the document does not explain only describes."""
        benchmark, metric, *_ = name.split("/")
        return self.meanings.get(figure_name(benchmark, metric)) or Meaning()

    def is_detailed(self, figure: Figure) -> bool:
        """Whether the figure is about one group or one occupation."""
        return figure.group is not None or self.meaning(figure.name).detailed

    def as_json(self) -> dict[str, Any]:
        """The document as it is stored, which leaves out the sections that its job did not produce."""
        absent = {name for name in type(self).model_fields if name not in self.model_fields_set}
        return self.model_dump(mode="json", exclude=absent - {"format", "status"})
