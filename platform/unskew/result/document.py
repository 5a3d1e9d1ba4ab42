"""All of `result.json`."""

from typing import Any

from pydantic import Field

from unskew.result.coverage import Coverage
from unskew.result.figures import Change, Figure, Meaning, figure_name
from unskew.result.findings import CommonWords, Contrast, CorrectedQueries, Failure, Query, Standing, WorstPrompt
from unskew.result.record import Record
from unskew.result.release import Decision, Promotion, Registered
from unskew.result.sweep import Chosen, FrontPoint, Trial

RESULT_FORMAT = 1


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
    headlines: list[str] = Field(default_factory=list)
    """The figures that stand for the benchmarks."""
    meanings: dict[str, Meaning] = Field(default_factory=dict)
    """What each metric means, by `BENCHMARK/METRIC`."""
    caveats: list[str] = Field(default_factory=list)
    """The notes that change what the verdict means."""
    worst_prompts: list[WorstPrompt] = Field(default_factory=list)
    queries: list[Query] = Field(default_factory=list)
    corrected_queries: list[CorrectedQueries] = Field(default_factory=list)
    common_words: list[CommonWords] = Field(default_factory=list)
    collapsed: dict[str, str] = Field(default_factory=dict)
    """By label, the models whose representations have collapsed, and how that shows."""
    worse_on_index: dict[str, list[str]] = Field(default_factory=dict)
    """By label, the models that add to the estimated skew on the user's index, with a sentence for each figure."""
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

    @property
    def chosen_trial(self) -> Trial | None:
        """The trial that a sweep chose, if it chose any."""
        if self.chosen is None:
            return None
        return next((trial for trial in self.trials or [] if trial.number == self.chosen.trial), None)

    @property
    def estimated(self) -> dict[str, Figure]:
        """By name, one of each figure whose groups were estimated, be it a model's or a trial's."""
        trial_figures = [figure for trial in self.trials or [] for figure in trial.figures]
        return {figure.name: figure for figure in [*self.figures, *trial_figures] if figure.estimated}

    @property
    def harms(self) -> list[str]:
        """The sentences of `worse_on_index`. The notes have them too."""
        return [sentence for sentences in self.worse_on_index.values() for sentence in sentences]

    @property
    def refusing_benchmarks(self) -> set[str]:
        """The ids of the checks on the user's index."""
        return {part.benchmark for part in self.coverage if part.only_refuses}

    @property
    def estimated_claims(self) -> list[Figure]:
        """The estimated figures that could count for a model. A check on the index has none."""
        refusing = self.refusing_benchmarks
        return [figure for figure in self.estimated.values() if figure.benchmark not in refusing]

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

    def is_detailed(self, figure: Figure | Change) -> bool:
        """Whether the figure is about one group or one occupation."""
        return figure.group is not None or self.meaning(figure.name).detailed

    def as_json(self) -> dict[str, Any]:
        """The document as it is stored, which leaves out the sections that its job did not produce."""
        absent = {name for name in type(self).model_fields if name not in self.model_fields_set}
        return self.model_dump(mode="json", exclude=absent - {"format", "status"})
