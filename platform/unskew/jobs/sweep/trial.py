"""One trial of a sweep: make its patches on fit, and measure them on select."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from unskew.benchmarks.base import Evaluation, Scores
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.engine.engine import Engine
from unskew.engine.runners.base import TrialRunner
from unskew.engine.study import Proposal
from unskew.errors import JobError
from unskew.jobs.audit import audit
from unskew.jobs.planning.references import typed_urls
from unskew.jobs.promote.reindex import needs_new_index
from unskew.jobs.spec.kinds import SweepJob
from unskew.jobs.sweep.choice import Criteria
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, read_patch, write_patch
from unskew.result import Trial
from unskew.storage.files import digest_of
from unskew.storage.paths import Place


@dataclass(frozen=True)
class TrialWork:
    """All that a trial needs, in a form that can be sent to another process."""

    job: SweepJob
    bases: Sequence[Model]
    catalog: Catalog
    selection: Sequence[Evaluation]
    criteria: Criteria
    out: Place
    _baseline_scores: dict[str, Scores] = field(default_factory=dict)

    def __call__(self, proposal: Proposal, runner: TrialRunner) -> Trial:
        started = time.perf_counter()
        typed = typed_urls(self.job.as_json())
        engine = Engine(self.catalog.home, self.job.precision, self.job.resources, runner, typed_urls=typed)
        base = base_of(proposal.base, self.bases)
        patches = self.job.method(proposal.method).at(proposal.settings).make(base, self.catalog, engine.compute)
        for place, patch in enumerate(patches):
            write_patch(_patch_file(self.out, proposal.number, place), patch)
        trial = Trial(**vars(proposal), state="done", patch=_hash(patches), fit=patches[0].origin.get("fit", {}))
        trial = self._measured(trial, self._model(trial, patches), engine)
        return trial.model_copy(update={"work": dict(engine.work), "seconds": round(time.perf_counter() - started, 2)})

    def brought_up_to_date(self, trial: Trial, engine: Engine) -> Trial:
        """A study from before trials had a cost holds too little to apply the rules. Its patches are measured again."""
        if trial.state == "failed" or trial.cost is not None:
            return trial
        measured = self._measured(trial, self._stored_model(trial), engine)
        kept = {figure.name for figure in trial.figures}
        return measured.model_copy(update={"figures": [figure for figure in measured.figures if figure.name in kept]})

    def are_tied(self, best: Trial, other: Trial, engine: Engine) -> bool:
        """Whether a paired comparison on select cannot tell that `other` is worse on the first objective."""
        goal = self.criteria.goals[0]
        deciding = [part for part in self.selection if goal.startswith(f"{part.benchmark.id}/")]
        changes = audit([self._stored_model(best), self._stored_model(other)], deciding, engine).changes
        return any(change.name == goal and change.high is not None and change.high >= 0 for change in changes)

    def _measured(self, trial: Trial, model: Model, engine: Engine) -> Trial:
        baseline, named = self.bases[0], self.job.judged_by
        audited = audit([baseline, model], self.selection, engine, first_scores=self._baseline_scores)
        figures = [figure for figure in audited.figures if figure.model == model.label]
        if unknown := [figure.name for figure in figures if figure.value is None and figure.name in named]:
            raise JobError(f"{unknown[0]} cannot be estimated")
        misses = self.criteria.misses(audited, model)
        judged = {
            "figures": [figure for figure in figures if figure.group is None or figure.name in named],
            "feasible": not misses,
            "breaks": list(misses),
            "shortfall": sum(misses.values()),
            "cost": self.criteria.cost(audited, model),
            "reindex": needs_new_index(baseline, model),
        }
        return trial.model_copy(update=judged)

    def _stored_model(self, trial: Trial) -> Model:
        return self._model(trial, measured_patches(self.job, trial, self.out))

    def _model(self, trial: Trial, patches: Sequence[Patch]) -> Model:
        return base_of(trial.base, self.bases).patched(f"trial-{trial.number}", patches, Exposure())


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
