"""The kinds of job: what a job file can say, and what each kind learns from, selects on and is judged by."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from unskew.data.label_settings import LabelsRef
from unskew.data.source import ExistingPath
from unskew.jobs.spec.job import (
    NUMBERED,
    Benchmarks,
    Fixed,
    Gate,
    Job,
    ModelMakingJob,
    Models,
    Reason,
    Rules,
    one_or_many,
    require_distinct_labels,
)
from unskew.jobs.spec.model_ref import IndexPath, ModelRef
from unskew.jobs.spec.rules import Rule
from unskew.jobs.spec.sweep import SweepJob
from unskew.jobs.spec.variant import Variant
from unskew.registry.names import parse_reference
from unskew.settings import is_unset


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
    evidence: Annotated[tuple[ExistingPath, ...], BeforeValidator(one_or_many)] = ()
    """Finished runs that the release was argued on. They must be on the data and protocol that it is judged on."""
    dry_run: bool = False
    override: Reason | None = None
    """The reason to promote whatever the verdict."""
    trust_remote_code: bool = False
    """Whether Python code that comes with the candidate or the champion may run."""
    index: IndexPath | None = Field(None, exclude_if=is_unset)
    """The image vectors of both models. Defaults to those that the candidate was audited on."""
    labels: LabelsRef | None = Field(None, exclude_if=is_unset)
    """A table from `unskew label`, on which every ranking is judged."""

    @property
    def gate(self) -> Gate:
        return self

    @model_validator(mode="after")
    def _held_out(self) -> Self:
        for benchmark in self.benchmarks or ():
            if benchmark.split in ("fit", "select"):
                raise ValueError(
                    f"{benchmark.id} is on a split that a candidate may have learnt from; a promotion needs confirm"
                )
        return self


class DebiasJob(ModelMakingJob):
    """Makes a variant of one model with each method, and audits them beside it."""

    model: ModelRef
    methods: Annotated[tuple[Fixed, ...], *NUMBERED]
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
        require_distinct_labels([self.model], ids)
        if repeated := [name for name in ids if ids.count(name) > 1]:
            raise ValueError(f"{repeated[0]!r} is the id of a control that runs by itself; choose another")
        return self


JOBS: dict[str, type[Job]] = {"audit": AuditJob, "debias": DebiasJob, "sweep": SweepJob, "promote": PromoteJob}
