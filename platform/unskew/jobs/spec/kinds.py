"""What a job file can say."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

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
from unskew.data.source import ExistingPath
from unskew.engine.resources import Resources
from unskew.errors import suggest, without_secrets
from unskew.jobs.spec.model_ref import ModelRef
from unskew.jobs.spec.rules import Rule
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import Variant
from unskew.registry.history import LONGEST_REASON
from unskew.registry.names import alias_name, model_name, reference
from unskew.settings import Count, Keyword, Named, Names, Precision, Settings, kind_of

Entry = TypeVar("Entry", Benchmark, Variant, SearchedMethod)


def free_id(name: str, taken: Sequence[str]) -> str:
    """The name, numbered if it is taken."""
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def _with_ids(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    taken: list[str] = [entry.id for entry in entries if entry.id]
    if repeated := [name for name in taken if taken.count(name) > 1]:
        raise ValueError(f"the id {repeated[0]!r} is used twice")

    def numbered(name: str) -> str:
        taken.append(free_id(name, taken))
        return taken[-1]

    return tuple(entry.renamed(entry.id or numbered(entry.name)) for entry in entries)


def _one_of(kinds: Mapping[str, type[Named]]) -> BeforeValidator:
    def parse(given: Any, info: ValidationInfo) -> Named:
        return kind_of(given, kinds).model_validate(given, context=info.context)

    return BeforeValidator(parse)


def _one_or_many(given: Any) -> Any:
    return [given] if isinstance(given, str | Mapping) else given


_NUMBERED = (Field(min_length=1), AfterValidator(_with_ids))
Benchmarks = Annotated[tuple[Annotated[SerializeAsAny[Benchmark], _one_of(BENCHMARKS)], ...], *_NUMBERED]
Fixed = Annotated[Variant, PlainValidator(Variant.parse), PlainSerializer(Variant.as_json)]
Searched = Annotated[SearchedMethod, PlainValidator(SearchedMethod.parse), PlainSerializer(SearchedMethod.as_json)]
Models = Annotated[tuple[ModelRef, ...], BeforeValidator(_one_or_many), Field(min_length=1)]
RegisteredName = Annotated[str, AfterValidator(model_name)]
Alias = Annotated[str, AfterValidator(alias_name)]
Reason = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_REASON),
    AfterValidator(without_secrets),
]
Rules = Annotated[tuple[Rule, ...], Field(min_length=1)]


class Job(Settings):
    format: Literal[1] = 1
    kind: Keyword
    benchmarks: Benchmarks
    seed: int = Field(0, ge=0, lt=2**32)
    precision: Precision = "float32"
    resources: Resources = Resources()

    def as_json(self) -> dict[str, Any]:
        """A job file that says the same from any folder."""
        return self.model_dump(mode="json", by_alias=True)


class AuditJob(Job):
    models: Models
    """The first is the baseline."""
    rules: Rules | None = None


class Gate(Settings):
    """What a model must show to be given an alias."""

    alias: Alias = "champion"
    rules: Rules | None = None
    """Defaults to a sure gain on a figure of bias, and no loss past any figure's tolerance."""
    after: Alias | None = None
    """An alias that the candidate must hold already, such as staging."""
    allow_kept: bool = False
    """Whether a refusal still exits with status 0, as a scheduled job may want."""
    reindex: bool = False
    """Whether the alias may move to a model whose image embeddings differ, so that a live index must be rebuilt."""


class PromoteJob(Job, Gate):
    candidate: Annotated[str, AfterValidator(lambda ref: reference(ref.strip())[0])]
    benchmarks: Benchmarks | None = None  # type: ignore[assignment]
    """Defaults to those of the first `evidence`, or else of the audit that the candidate was registered with."""
    evidence: Annotated[tuple[ExistingPath, ...], BeforeValidator(_one_or_many)] = ()
    """Finished runs that the release was argued on. They must be on the data and protocol that it is judged on."""
    dry_run: bool = False
    override: Reason | None = None
    """The reason to promote whatever the verdict."""

    @model_validator(mode="after")
    def _held_out(self) -> Self:
        if learnt := [own.id for own in self.benchmarks or () if own.split in ("fit", "select")]:
            raise ValueError(
                f"{learnt[0]} is on a split that a candidate may have learnt from; a promotion needs confirm"
            )
        return self


class _ChangingJob(Job):
    refit: bool = False
    """Whether the models that it writes learn from select as well as fit."""
    register_as: RegisteredName | None = Field(None, alias="register")


def _require_own_labels(models: Sequence[ModelRef], ids: Sequence[str]) -> None:
    if shared := [model.label for model in models if model.label in ids]:
        raise ValueError(f"{shared[0]!r} labels the model and a method; give one of them another name")


class DebiasJob(_ChangingJob):
    model: ModelRef
    methods: Annotated[tuple[Fixed, ...], *_NUMBERED]
    """Each makes one variant of the model."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ids = [own.id for method in self.methods for own in (method, *method.companions)]
        _require_own_labels([self.model], ids)
        if repeated := [name for name in ids if ids.count(name) > 1]:
            raise ValueError(f"{repeated[0]!r} is the id of a control that runs by itself; choose another")
        return self


class SweepJob(_ChangingJob):
    model: ModelRef | None = None
    models: Models | None = None
    """In the place of `model`, several to choose among. Rules compare with the first."""
    methods: Annotated[tuple[Searched, ...], *_NUMBERED]
    objectives: Names | None = None
    """Defaults to the first bias figure and the first utility figure."""
    choose: tuple[Rule, ...] | None = None
    """Defaults to the gate's limits on loss, and at most one point on each utility objective."""
    trials: Count = 8
    finalists: bool = False
    """Whether each method's best trial is measured on confirm, and not only the chosen one."""

    promote: Gate | None = None
    """Ends by offering the chosen model for an alias."""

    def method(self, name: str) -> SearchedMethod:
        return next(method for method in self.methods if method.id == name)

    @property
    def selectable(self) -> list[Benchmark]:
        return [benchmark for benchmark in self.benchmarks if benchmark.selectable and not benchmark.split]

    @property
    def goals(self) -> tuple[str, ...]:
        """By default, a headline each of the first benchmark of bias, of both bias and utility, and of utility."""
        if self.objectives:
            return tuple(dict.fromkeys(self.objectives))
        goals = []
        for roles in ({"bias"}, {"bias", "utility"}, {"utility"}):
            found = [benchmark for benchmark in self.benchmarks if benchmark.roles == roles and benchmark.selectable]
            if found:
                target = next(target for target in found[0].headlines if target.metric.tolerance is not None)
                goals.append(target.name(found[0].id))
        return tuple(goals)

    @property
    def judged_by(self) -> tuple[str, ...]:
        """The figures that the job names. Which ones a benchmark gives depends on its data, so the plan checks them."""
        return tuple(dict.fromkeys((*self.goals, *(rule.figure for rule in self.choose or () if rule.on_figure))))

    @property
    def selecting(self) -> list[Benchmark]:
        """The benchmarks that trials must run. The default rules add any others that have select items."""
        named = {name.split("/")[0] for name in self.judged_by}
        if self.choose is None:
            named |= {benchmark.id for benchmark in self.selectable if benchmark.roles == {"bias", "utility"}}
        return [benchmark for benchmark in self.benchmarks if benchmark.id in named]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.model is None) == (self.models is None):
            raise ValueError("a sweep needs `model`, or several `models`, and not both")
        _require_own_labels([self.model] if self.model else self.models or (), [method.id for method in self.methods])
        if self.promote and not self.register_as:
            raise ValueError("`promote` needs `register`, since an alias belongs to a registered model")
        if any(rule.min_n or rule.min_coverage is not None for rule in self.choose or ()):
            raise ValueError(
                "`choose` reads point estimates, and takes no min_n or min_coverage; put them under `promote`"
            )
        if not self.goals:
            raise ValueError("none of these benchmarks has a select split; add one that has, such as ranking")
        for name in self.judged_by:
            if name.split("/")[0] not in [*BENCHMARKS, *(benchmark.id for benchmark in self.benchmarks)]:
                known = [benchmark.headlines[0].name(benchmark.id) for benchmark in self.benchmarks]
                raise ValueError(f"no benchmark gives the figure {name!r}; {suggest(name, known)}")
        for benchmark in self.selecting:
            if not benchmark.selectable:
                raise ValueError(f"{benchmark.id} is for confirm only, so no objective or rule may name it")
            if benchmark.split:
                raise ValueError(
                    f"{benchmark.id} cannot set a split: trials run it on select, and the chosen model on confirm"
                )
        if not self.objectives and not any("bias" in benchmark.roles for benchmark in self.selectable):
            raise ValueError("no benchmark of bias here has a select split; add one, such as ranking or crows-pairs")
        return self


JOBS: dict[str, type[Job]] = {"audit": AuditJob, "debias": DebiasJob, "sweep": SweepJob, "promote": PromoteJob}
