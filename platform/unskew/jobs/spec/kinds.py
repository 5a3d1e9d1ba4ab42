"""The kinds of job: what a job file can say, and what each kind learns from, selects on and is judged by."""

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
from unskew.data.source import ExistingPath
from unskew.engine.resources import Resources
from unskew.errors import suggest, without_secrets
from unskew.jobs.spec.model_ref import ModelRef
from unskew.jobs.spec.rules import Rule
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import Variant
from unskew.methods.base import Method
from unskew.registry.history import LONGEST_REASON
from unskew.registry.names import alias_name, model_name, parse_reference
from unskew.settings import Count, Keyword, Named, Names, Precision, Settings, kind_of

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


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | Mapping) else value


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
    kind: Keyword
    benchmarks: Benchmarks
    seed: int = Field(0, ge=0, lt=2**32)
    precision: Precision = "float32"
    resources: Resources = Resources()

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

    @property
    def fails_on_refusal(self) -> bool:
        """Whether all that it does is to ask a gate, whose refusal gives an exit status other than 0."""
        return False


class AuditJob(Job):
    """Measures models, and compares each with the first."""

    always_compares: ClassVar[bool] = False
    leaves_out_failed_models: ClassVar[bool] = True

    models: Models
    """The first is the baseline."""
    rules: Rules | None = None

    @property
    def named_models(self) -> Sequence[ModelRef]:
        return self.models

    @property
    def takes_fleet(self) -> bool:
        return True

    @property
    def verdict_rules(self) -> Sequence[Rule]:
        return self.rules or ()


class PromoteJob(Job, Gate):
    """Compares a registered candidate with the current champion, and moves the alias if the gate agrees."""

    candidate: Annotated[str, AfterValidator(lambda ref: parse_reference(ref.strip())[0])]
    benchmarks: Benchmarks | None = None  # type: ignore[assignment]
    """Defaults to those of the first `evidence`, or else of the audit that the candidate was registered with."""
    evidence: Annotated[tuple[ExistingPath, ...], BeforeValidator(_one_or_many)] = ()
    """Finished runs that the release was argued on. They must be on the data and protocol that it is judged on."""
    dry_run: bool = False
    override: Reason | None = None
    """The reason to promote whatever the verdict."""
    trust_remote_code: bool = False
    """Whether Python code that comes with the candidate or the champion may run."""

    @property
    def gate(self) -> Gate:
        return self

    @property
    def fails_on_refusal(self) -> bool:
        return not self.allow_kept

    @model_validator(mode="after")
    def _held_out(self) -> Self:
        for benchmark in self.benchmarks or ():
            if benchmark.split in ("fit", "select"):
                raise ValueError(
                    f"{benchmark.id} is on a split that a candidate may have learnt from; a promotion needs confirm"
                )
        return self


class _ModelMakingJob(Job):
    refit: bool = False
    """Whether the models that it writes learn from select as well as fit."""
    register_as: RegisteredName | None = Field(None, alias="register")

    @property
    def refits(self) -> bool:
        return self.refit


def _require_distinct_labels(models: Sequence[ModelRef], ids: Sequence[str]) -> None:
    if shared := [model.label for model in models if model.label in ids]:
        raise ValueError(f"{shared[0]!r} labels the model and a method; give one of them another name")


class DebiasJob(_ModelMakingJob):
    """Makes a variant of one model with each method, and audits them beside it."""

    model: ModelRef
    methods: Annotated[tuple[Fixed, ...], *_NUMBERED]
    """Each makes one variant of the model."""

    @property
    def named_models(self) -> Sequence[ModelRef]:
        return [self.model]

    @property
    def fixed_methods(self) -> Sequence[Variant]:
        return self.methods

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ids = [variant.id for method in self.methods for variant in (method, *method.companions)]
        _require_distinct_labels([self.model], ids)
        if repeated := [name for name in ids if ids.count(name) > 1]:
            raise ValueError(f"{repeated[0]!r} is the id of a control that runs by itself; choose another")
        return self


class SweepJob(_ModelMakingJob):
    """Tries many settings on select, chooses one trial, and measures that on confirm."""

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
    def named_models(self) -> Sequence[ModelRef]:
        if self.model:
            return [self.model]
        return self.models or ()

    @property
    def takes_fleet(self) -> bool:
        return self.models is not None

    @property
    def searched_methods(self) -> Sequence[SearchedMethod]:
        return self.methods

    @property
    def trial_count(self) -> int:
        return self.trials

    @property
    def confirms_each_method(self) -> bool:
        return self.finalists

    @property
    def gate(self) -> Gate | None:
        return self.promote

    @property
    def selectable(self) -> list[Benchmark]:
        """The benchmarks that trials could run."""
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
        ruled = [rule.figure for rule in self.choose or () if rule.on_figure]
        return tuple(dict.fromkeys((*self.goals, *ruled)))

    @property
    def selecting(self) -> list[Benchmark]:
        """The benchmarks that trials must run. The default rules add any others that have select items."""
        named = {_benchmark_id(figure) for figure in self.judged_by}
        named |= {benchmark.id for benchmark in self.guarding if benchmark.roles == {"bias", "utility"}}
        return [benchmark for benchmark in self.benchmarks if benchmark.id in named]

    @property
    def guarding(self) -> list[Benchmark]:
        return self.selectable if self.choose is None else []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.model is None) == (self.models is None):
            raise ValueError("a sweep needs `model`, or several `models`, and not both")
        _require_distinct_labels(self.named_models, [method.id for method in self.methods])
        if self.promote and not self.register_as:
            raise ValueError("`promote` needs `register`, since an alias belongs to a registered model")
        if any(rule.min_n or rule.min_coverage is not None for rule in self.choose or ()):
            raise ValueError(
                "`choose` reads point estimates, and takes no min_n or min_coverage; put them under `promote`"
            )
        self._require_figures_on_select()
        return self

    def _require_figures_on_select(self) -> None:
        if not self.goals:
            raise ValueError("none of these benchmarks has a select split; add one that has, such as ranking")
        ids = [*BENCHMARKS, *(benchmark.id for benchmark in self.benchmarks)]
        for figure in self.judged_by:
            if _benchmark_id(figure) not in ids:
                known = [benchmark.headlines[0].name(benchmark.id) for benchmark in self.benchmarks]
                raise ValueError(f"no benchmark gives the figure {figure!r}; {suggest(figure, known)}")
        for benchmark in self.selecting:
            if not benchmark.selectable:
                raise ValueError(f"{benchmark.id} is for confirm only, so no objective or rule may name it")
            if benchmark.split:
                raise ValueError(
                    f"{benchmark.id} cannot set a split: trials run it on select, and the chosen model on confirm"
                )
        if not self.objectives and not any("bias" in benchmark.roles for benchmark in self.selectable):
            raise ValueError("no benchmark of bias here has a select split; add one, such as ranking or crows-pairs")


def _benchmark_id(figure: str) -> str:
    return figure.partition("/")[0]


JOBS: dict[str, type[Job]] = {"audit": AuditJob, "debias": DebiasJob, "sweep": SweepJob, "promote": PromoteJob}
