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
    """Measures one or more models, and compares each with the first."""

    always_compares: ClassVar[bool] = False
    leaves_out_failed_models: ClassVar[bool] = True

    models: Models
    """The models to measure.

    The first is the baseline. One reference may stand for many checkpoints, as a glob does.
    """
    rules: Rules | None = None
    """Rules to monitor the models by. The job exits with status 3 unless all of them pass."""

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
    """Compares a registered candidate with the current champion, and gives it the alias if it passes the rules."""

    candidate: Annotated[str, AfterValidator(lambda ref: parse_reference(ref.strip())[0])]
    """The registered version to judge, as `models:/NAME/VERSION` or `models:/NAME@ALIAS`."""
    benchmarks: Benchmarks | None = None  # type: ignore[assignment]
    """The benchmarks that the candidate and the current champion are measured on.

    Defaults to those of the first run in `evidence`, or else of the audit that the candidate was registered with.
    """
    evidence: Annotated[tuple[ExistingPath, ...], BeforeValidator(one_or_many)] = ()
    """Finished runs that the case for the release rests on.

    The candidate is refused if their data or settings differ from those that it is judged on.
    """
    dry_run: bool = False
    """Whether only to give the verdict, and leave the alias where it is."""
    override: Reason | None = None
    """A reason to promote the candidate even if it does not pass, in up to 500 characters. The history records it."""
    trust_remote_code: bool = False
    """Whether Python code that comes with the candidate or the current champion may run."""
    index: IndexPath | None = Field(None, exclude_if=is_unset)
    """The path of the image index that both models search. Defaults to the one that the candidate was audited on."""
    labels: LabelsRef | None = Field(None, exclude_if=is_unset)
    """A table of labels from `unskew label`, on which every `ranking` benchmark is then scored."""

    @property
    def gate(self) -> Gate:
        return self

    @model_validator(mode="after")
    def _held_out(self) -> Self:
        for benchmark in self.benchmarks or ():
            if benchmark.split in ("fit", "select"):
                raise ValueError(
                    f"{benchmark.id} is on a split that a candidate may have learnt from; a promotion needs the "
                    "confirmation split (`confirm`)"
                )
        return self


class DebiasJob(ModelMakingJob):
    """Corrects one model with each method, and compares every corrected model with the original."""

    model: ModelRef
    """The model to correct. It is the baseline."""
    methods: Annotated[tuple[Fixed, ...], *NUMBERED]
    """The corrections to make. Each entry gives one corrected model."""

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
            raise ValueError(f"{repeated[0]!r} is the id of a control that is added automatically; choose another")
        return self


JOBS: dict[str, type[Job]] = {"audit": AuditJob, "debias": DebiasJob, "sweep": SweepJob, "promote": PromoteJob}
