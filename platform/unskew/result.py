"""The result document that every job writes."""

import math
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from unskew.errors import InputError
from unskew.storage.files import place_of, read_json, require_format, write_json
from unskew.storage.paths import Address, Place

if TYPE_CHECKING:
    import pyarrow as pa

RESULT_FORMAT = 1
RESULT_FILE = "result.json"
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
    model: str
    benchmark: str
    metric: str
    slice: str | None
    group: str | None = None

    @property
    def name(self) -> str:
        return figure_name(self.benchmark, self.metric, self.slice, self.group)


class Figure(_AboutFigure):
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
        """From the ideal. A figure that could not be estimated is as far as can be."""
        return math.inf if self.value is None or self.ideal is None else abs(self.value - self.ideal)

    @property
    def excess(self) -> float:
        """How much further from the ideal it is than chance."""
        if self.chance is None or self.ideal is None:
            return self.distance
        return self.distance - abs(self.chance - self.ideal)


class Change(_AboutFigure):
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
    model: str
    ref: str
    error: str


class GroupCoverage(Record):
    attribute: str
    group: str | None
    """Null for the rows that have no label for this attribute, and are left out of its figures."""
    scored: int
    rejected: int


class Rejection(Record):
    id: str
    reason: str


class Coverage(Record):
    """What one benchmark scored. `scored` and `rejected` add up to `input`."""

    benchmark: str
    """Or, on the fit split, the id of a method."""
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
        return LEFT_OUT[why].replace("images", self.unit)


class Trial(Record):
    number: int
    method: str
    settings: dict[str, Any]
    """The values that the search picked."""
    base: str | None = None
    """The label of the model that it changed, where the sweep has several."""
    state: Literal["done", "failed"]
    error: str | None = None
    figures: list[Figure] = []
    """On the select split."""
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
    model: str
    trial: int | None
    """Null for an untouched model, which is listed even where a trial dominates it."""
    objectives: dict[str, float | None]
    dominated: bool
    feasible: bool


class Chosen(Record):
    trial: int
    model: str
    settings: dict[str, Any]
    rule: str
    folder: str
    """Relative to the run's folder."""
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
    verdict: Literal["pass", "fail", "inconclusive"]
    baseline: str | None
    rules: list[Ruling]


class Promotion(Record):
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
    name: str
    version: int
    """That of the last model registered."""
    versions: dict[str, int]
    """By model label."""


class Document(Record):
    format: int = RESULT_FORMAT
    kind: str
    status: str = "done"
    """Or `partial`, where some of an audit's models failed."""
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
    """By `BENCHMARK/METRIC`."""
    worst_prompts: list[WorstPrompt] = []
    common_words: list[CommonWords] = []
    collapsed: dict[str, str] = {}
    """By label, the models whose representations have collapsed, and how that shows."""
    leaderboard: list[Standing] | None = None
    failures: list[Failure] | None = None
    trials: list[Trial] | None = None
    front: list[FrontPoint] | None = None
    hypervolume: list[float] | None = None
    """After no trial, one trial and so on."""
    chosen: Chosen | None = None
    finalists: list[Chosen] | None = None
    contrasts: list[Contrast] | None = None
    registered: Registered | None = None
    decision: Decision | None = None
    promotion: Promotion | None = None

    def meaning(self, name: str) -> Meaning:
        """That of the figure with this name."""
        benchmark, metric, *_ = name.split("/")
        return self.meanings.get(figure_name(benchmark, metric)) or Meaning()

    def is_detailed(self, figure: Figure) -> bool:
        """Whether the figure is about one group or one occupation."""
        return figure.group is not None or self.meaning(figure.name).detailed

    def as_json(self) -> dict[str, Any]:
        """Without the sections that this job did not produce."""
        absent = {name for name in type(self).model_fields if name not in self.model_fields_set}
        return self.model_dump(mode="json", exclude=absent - {"format", "status"})


class Result:
    """A finished run: `Result(folder)` opens one."""

    def __init__(self, folder: Address) -> None:
        self.place = place_of(folder, "a run")
        self.folder: Any = self.place if self.place.is_remote else self.place.local
        """The run's folder: a `pathlib.Path`, unless it lies on S3."""
        """A `Path`, or for a run on S3 an object whose `str` is the URI."""
        self.document = read_json(self.place / RESULT_FILE)
        """The content of `result.json`."""
        require_format(self.document.get("format"), RESULT_FORMAT, self.place / RESULT_FILE)

    @property
    def refused(self) -> bool:
        """Whether the gate turned it down, as exit status 3 says."""
        if promotion := self.document.get("promotion"):
            return bool(promotion["refused"])
        return bool(self.document.get("decision", {"verdict": "pass"})["verdict"] != "pass")

    @property
    def parsed(self) -> Document:
        """Internal."""
        document = parse_document(self.document, file := self.place / RESULT_FILE)
        if unmatched := {figure.model for figure in document.figures} ^ document.models.keys():
            raise InputError(f"{file} is damaged at figures: they and its models disagree on {min(unmatched)!r}")
        return document

    @property
    def figures(self) -> "pa.Table":
        return self._table("figures", Figure)

    @property
    def changes(self) -> "pa.Table":
        return self._table("changes", Change)

    def _table(self, section: str, row: type[Record]) -> "pa.Table":
        import pyarrow as pa

        types: dict[Any, Any] = {int: pa.int64(), float: pa.float64(), float | None: pa.float64()}
        schema = pa.schema({name: types.get(field.annotation, pa.string()) for name, field in row.model_fields.items()})
        return pa.Table.from_pylist(self.document[section], schema)

    def __repr__(self) -> str:
        return f"Result({str(self.folder)!r})"


def parse_document(content: dict[str, Any], where: Address) -> Document:
    require_format(content.get("format"), RESULT_FORMAT, where)
    try:
        return Document.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{where} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def write_result(folder: Address, document: Document) -> Result:
    write_json(Place(folder) / RESULT_FILE, document.as_json())
    return Result(folder)
