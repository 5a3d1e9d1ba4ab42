"""One trial of a sweep: make its patches on fit, and measure them on select."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from unskew.benchmarks.base import Evaluation
from unskew.data.catalog import Catalog
from unskew.engine.compute import Engine
from unskew.engine.runners.base import TrialRunner
from unskew.engine.study import Proposal
from unskew.errors import JobError
from unskew.exposure import Exposure
from unskew.files import digest_of
from unskew.jobs.audit import audit
from unskew.jobs.front import shortfall
from unskew.jobs.spec import SweepJob
from unskew.models.model import Model
from unskew.models.patches import Patch, read_patch, write_patch
from unskew.places import Place
from unskew.result import Figure, Trial


@dataclass(frozen=True)
class TrialWork:
    """All that a trial needs, in a form that can be sent to another process."""

    job: SweepJob
    bases: Sequence[Model]
    catalog: Catalog
    selection: Sequence[Evaluation]
    baseline: Sequence[Figure]
    """The first base's, untouched."""
    out: Place

    def __call__(self, proposal: Proposal, runner: TrialRunner) -> Trial:
        started = time.perf_counter()
        engine = Engine(self.catalog.home, self.job.precision, self.job.resources, runner)
        base = base_of(proposal.base, self.bases)
        patches = self.job.method(proposal.method).at(proposal.settings).make(base, self.catalog, engine.compute)
        for place, patch in enumerate(patches):
            write_patch(_patch_file(self.out, proposal.number, place), patch)
        model = base.patched(f"trial-{proposal.number}", patches, Exposure())
        figures = audit([model], self.selection, engine, self.bases[0]).figures
        figures = [figure for figure in figures if figure.group is None or figure.name in self.job.judged_by]
        if unknown := [figure.name for figure in figures if figure.value is None and figure.name in self.job.judged_by]:
            raise JobError(f"{unknown[0]} cannot be estimated")
        short = shortfall(
            self.job, figures, self.baseline, model.tower_hash("image") == self.bases[0].tower_hash("image")
        )
        return Trial(
            **vars(proposal),
            state="done",
            figures=figures,
            feasible=not short,
            shortfall=short,
            patch=_hash(patches),
            fit=patches[0].origin.get("fit", {}),
            work=dict(engine.work),
            seconds=round(time.perf_counter() - started, 2),
        )


def base_of(label: str | None, bases: Sequence[Model]) -> Model:
    return next(model for model in bases if label in (None, model.label))


def measured_patches(job: SweepJob, trial: Trial, out: Place) -> list[Patch]:
    """They are kept with the run, not in the cache, so that the chosen model is the very one that was measured."""
    files = [_patch_file(out, trial.number, place) for place in range(len(job.method(trial.method).example.steps))]
    if _hash(patches := list(map(read_patch, files))) != trial.patch:
        raise JobError(f"{files[0]} is not the patch that trial {trial.number} measured; choose another --out")
    return patches


def _patch_file(out: Place, number: int, place: int) -> Place:
    return out / "trials" / f"{number}{'.then' * place}.safetensors"


def _hash(patches: Sequence[Patch]) -> str:
    return patches[0].hash if len(patches) == 1 else digest_of([patch.hash for patch in patches])
