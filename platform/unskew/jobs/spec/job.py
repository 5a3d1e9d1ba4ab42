"""What all kinds of job share, and the questions that the planner asks of each."""

import operator
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializeAsAny,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark
from unskew.benchmarks.ranking import Ranking
from unskew.data.label_settings import GivenDescriptions
from unskew.engine.resources import Resources
from unskew.errors import without_secrets
from unskew.jobs.spec.model_ref import ModelRef
from unskew.jobs.spec.rules import Rule
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import Variant
from unskew.methods.base import Method
from unskew.methods.closed_form import ClosedFormMethod
from unskew.registry.history import LONGEST_REASON
from unskew.registry.names import alias_name, model_name
from unskew.settings import Keyword, Named, Precision, Settings, kind_of

Entry = TypeVar("Entry", Benchmark, Variant, SearchedMethod)


def free_id(name: str, taken: Sequence[str]) -> str:
    """Gives the name itself, or else the first of `NAME-2`, `NAME-3` and so on that is not taken."""
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def _with_ids(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    """An entry that has no id gets its name, with a number if another entry has that."""
    taken: list[str] = [entry.id for entry in entries if entry.id]
    if repeated := [name for name in taken if taken.count(name) > 1]:
        raise ValueError(f"the id {repeated[0]!r} is used twice")
    renamed = []
    for entry in entries:
        entry_id = entry.id
        if not entry_id:
            entry_id = free_id(entry.name, taken)
            taken.append(entry_id)
        renamed.append(entry.renamed(entry_id))
    return tuple(renamed)


def _one_of(kinds: Mapping[str, type[Named]]) -> BeforeValidator:
    """Validates a mapping as the class that its `name` picks."""

    def parse(entry: Any, info: ValidationInfo) -> Named:
        return kind_of(entry, kinds).model_validate(entry, context=info.context)

    return BeforeValidator(parse)


def one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | Mapping) else value


NUMBERED = (Field(min_length=1), AfterValidator(_with_ids))
Benchmarks = Annotated[tuple[Annotated[SerializeAsAny[Benchmark], _one_of(BENCHMARKS)], ...], *NUMBERED]
Fixed = Annotated[Variant, PlainValidator(Variant.parse), PlainSerializer(Variant.as_json)]
Searched = Annotated[SearchedMethod, PlainValidator(SearchedMethod.parse), PlainSerializer(SearchedMethod.as_json)]
Models = Annotated[tuple[ModelRef, ...], BeforeValidator(one_or_many), Field(min_length=1)]
RegisteredName = Annotated[str, AfterValidator(model_name)]
Alias = Annotated[str, AfterValidator(alias_name)]
Reason = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_REASON),
    AfterValidator(without_secrets),
]
Rules = Annotated[tuple[Rule, ...], Field(min_length=1)]


class Gate(Settings):
    """The conditions that a model must meet to be given an alias. A sweep takes these under `promote`."""

    alias: Alias = "champion"
    """The alias that moves to the candidate if it passes. Each alias has its own champion and its own history."""
    rules: Rules | None = None
    """The rules that the candidate must pass. One of them must be on utility or on fidelity.

    They replace the default policy, which asks for a significant improvement in bias and no loss beyond any figure's
    tolerance.
    """
    after: Alias | None = None
    """An alias that the candidate must already have, such as `staging`."""
    allow_kept: bool = False
    """Whether to exit with status 0, and not 3, when the candidate is refused and the current champion is kept."""
    reindex: bool = False
    """Whether the alias may move to a model that embeds images differently. You must then rebuild your image index."""


class Job(Settings):
    """What every kind of job has.

    The planner and the engine never ask for a job's kind. They read the properties below, which a kind overrides where
    it learns, selects or judges.
    """

    always_compares: ClassVar[bool] = True
    """Whether it compares with a baseline even if it names one model."""
    leaves_out_failed_models: ClassVar[bool] = False
    """Whether it goes on when one of several models cannot be used."""

    format: Literal[1] = 1
    """The version of the job file's layout."""
    kind: Keyword
    """Which kind of job this is."""
    benchmarks: Benchmarks
    """The benchmarks that every model is measured on."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed for samples, intervals, training and a sweep's search. It never moves an item to another split."""
    precision: Precision = "float32"
    """The number format that models run in.

    `bf16` and `fp16` take 16 bits. They are faster on a GPU, and shift scores a little.
    """
    resources: Resources = Resources()
    """Where the work runs, and on how many workers."""
    pictures: bool = Field(False, exclude_if=operator.not_)
    """Whether to also write `pictures.html`, a page with each query's top images. It stays on this machine."""

    def as_json(self) -> dict[str, Any]:
        """Gives a job file that says the same from any folder. A stored sweep's identity is a hash of it."""
        return self.model_dump(mode="json", by_alias=True)

    # Its models.

    @property
    def named_models(self) -> Sequence[ModelRef]:
        """The first is the baseline. A promotion names none, since it finds its models in the registry."""
        return ()

    @property
    def takes_fleet(self) -> bool:
        """Whether a reference may stand for several models, as a glob or a training run does."""
        return False

    # What it learns from.

    @property
    def fixed_methods(self) -> Sequence[Variant]:
        """It makes one model with each of these."""
        return ()

    @property
    def searched_methods(self) -> Sequence[SearchedMethod]:
        """Its trials draw their settings from these."""
        return ()

    @property
    def extremes(self) -> list[Variant]:
        """The variants that it makes, or that stand for all that its trials might."""
        return [*self.fixed_methods, *(variant for method in self.searched_methods for variant in method.extremes)]

    @property
    def learning_methods(self) -> list[Method]:
        """Between them, these learn from every item that any of its models can."""
        variants = list(self.fixed_methods)
        for method in self.searched_methods:
            variants += method.data_variants
        return [step for variant in variants for step in variant.steps]

    @property
    def refits(self) -> bool:
        """Whether the models that it writes learn from select as well as fit."""
        return False

    # What it selects on.

    @property
    def trial_count(self) -> int:
        return 0

    @property
    def confirms_each_method(self) -> bool:
        """Whether a model of every method is measured on confirm, and not only one that was chosen."""
        return True

    @property
    def judged_by(self) -> tuple[str, ...]:
        """The names of the figures that its trials must have."""
        return ()

    @property
    def selecting(self) -> list[Benchmark]:
        """The benchmarks that its trials must run."""
        return []

    @property
    def guarding(self) -> list[Benchmark]:
        """The benchmarks on which the default rules watch its trials, as far as they have select items."""
        return []

    # What judges its result.

    @property
    def gate(self) -> Gate | None:
        """The gate through which it offers a model for an alias."""
        return None

    @property
    def verdict_rules(self) -> Sequence[Rule]:
        """The rules that the user gave for its figures on confirm. A gate that has none uses the default policy."""
        if self.gate and self.gate.rules:
            return self.gate.rules
        return ()


class ModelMakingJob(Job):
    refit: bool = False
    """Whether the models that are saved learn from the selection split (`select`) as well as the fitting split (`fit`).

    A sweep then fits its chosen settings again, before it measures them.
    """
    register_as: RegisteredName | None = Field(None, alias="register")
    """The name under which to register the result in MLflow.

    Each corrected model of `debias`, or the one that a sweep chooses, becomes a version. Without it, nothing is
    registered.
    """

    @property
    def refits(self) -> bool:
        return self.refit

    @model_validator(mode="after")
    def _rankings_share_descriptions(self) -> Self:
        """A ranking on estimated labels takes a method's descriptions for the attributes that it does not describe."""
        described: GivenDescriptions = {}
        for step in self.learning_methods:
            if isinstance(step, ClosedFormMethod):
                described = step.descriptions | described
        benchmarks = [
            benchmark.described_by(described) if isinstance(benchmark, Ranking) else benchmark
            for benchmark in self.benchmarks
        ]
        return self.model_copy(update={"benchmarks": tuple(benchmarks)}) if described else self


def require_distinct_labels(models: Sequence[ModelRef], ids: Sequence[str]) -> None:
    if shared := [model.label for model in models if model.label in ids]:
        raise ValueError(f"{shared[0]!r} is both a model's label and a method's id; give one of them another name")
