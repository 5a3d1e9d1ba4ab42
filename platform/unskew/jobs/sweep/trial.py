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
from unskew.jobs.promote.reindex import needs_new_index
from unskew.jobs.spec.model_ref import typed_urls
from unskew.jobs.spec.sweep import SweepJob
from unskew.jobs.sweep.choice import Criteria
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch
from unskew.models.patches.stored import read_patch, write_patch
from unskew.result import Trial
from unskew.storage.hashing import digest_of
from unskew.storage.paths import Place


@dataclass(frozen=True)
class TrialWork:
    """All that a trial needs, in a form that can be sent to another process. Calling it runs one trial."""

    job: SweepJob
    bases: Sequence[Model]
    """The models that the job names. The first is the baseline."""
    catalog: Catalog
    selection: Sequence[Evaluation]
    """They hold no Compute, which belongs to one process."""
    criteria: Criteria
    out: Place
    _baseline_scores: dict[str, Scores] = field(default_factory=dict)
    _best_scores: dict[int, dict[str, Scores]] = field(default_factory=dict)
    """By trial number, the scores of the trials that others were tested for a tie with."""

    def __call__(self, proposal: Proposal, runner: TrialRunner) -> Trial:
        started = time.perf_counter()
        urls = typed_urls(self.job.as_json())
        engine = Engine(self.catalog.home, self.job.precision, self.job.resources, runner, typed_urls=urls)
        variant = self.job.method(proposal.method).at(proposal.settings)
        patches = variant.make(base_of(proposal.base, self.bases), self.catalog, engine.compute)
        for position, patch in enumerate(patches):
            write_patch(_patch_file(self.out, proposal.number, position), patch)

        trial = Trial(**vars(proposal), state="done", patch=_hash(patches), fit=patches[0].origin.get("fit", {}))
        trial = self._measured(trial, self._model(trial, patches), engine)
        seconds = round(time.perf_counter() - started, 2)
        return trial.model_copy(update={"work": dict(engine.work), "seconds": seconds})

    def brought_up_to_date(self, trial: Trial, engine: Engine) -> Trial:
        """A record from before trials had a cost holds too little for the rules, so its patches are measured again."""
        if trial.state == "failed" or trial.cost is not None:
            return trial
        measured = self._measured(trial, self._stored_model(trial), engine)
        stored_names = {figure.name for figure in trial.figures}
        figures = [figure for figure in measured.figures if figure.name in stored_names]
        return measured.model_copy(update={"figures": figures})

    def are_tied(self, best: Trial, other: Trial, engine: Engine) -> bool:
        """Whether a paired comparison on select cannot tell that `other` is worse on the first objective."""
        goal = self.criteria.goals[0]
        deciding = [evaluation for evaluation in self.selection if goal.startswith(f"{evaluation.benchmark.id}/")]
        models = [self._stored_model(best), self._stored_model(other)]
        audited = audit(
            models, self._read_by(engine, deciding), engine, first_scores=self._best_scores.setdefault(best.number, {})
        )
        return any(change.name == goal and change.high is not None and change.high >= 0 for change in audited.changes)

    def _measured(self, trial: Trial, model: Model, engine: Engine) -> Trial:
        """The record keeps no figure of a single group, unless the job names it."""
        baseline = self.bases[0]
        named = self.job.judged_by
        selection = self._read_by(engine, self.selection)
        audited = audit([baseline, model], selection, engine, first_scores=self._baseline_scores)
        figures = [figure for figure in audited.figures if figure.model == model.label]
        for figure in figures:
            if figure.value is None and figure.name in named:
                raise JobError(f"{figure.name} cannot be estimated")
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

    def _read_by(self, engine: Engine, evaluations: Sequence[Evaluation]) -> list[Evaluation]:
        untouched = engine.compute(self.bases[0]).bare()
        return [evaluation.read_by(untouched) for evaluation in evaluations]

    def _stored_model(self, trial: Trial) -> Model:
        return self._model(trial, measured_patches(self.job, trial, self.out))

    def _model(self, trial: Trial, patches: Sequence[Patch]) -> Model:
        return base_of(trial.base, self.bases).patched(f"trial-{trial.number}", patches, Exposure())


def base_of(label: str | None, bases: Sequence[Model]) -> Model:
    """Finds a trial's base. In a sweep of one model, trials have no label for it."""
    return next(model for model in bases if label in (None, model.label))


def measured_patches(job: SweepJob, trial: Trial, out: Place) -> list[Patch]:
    """Patches are kept with the run, not in the cache, so that the chosen model is the very one that was measured."""
    steps = job.method(trial.method).example.steps
    files = [_patch_file(out, trial.number, position) for position in range(len(steps))]
    patches = [read_patch(file) for file in files]
    if _hash(patches) != trial.patch:
        raise JobError(f"{files[0]} is not the patch that trial {trial.number} measured; choose another --out")
    return patches


def _patch_file(out: Place, number: int, position: int) -> Place:
    """The patches of a stacked method are `3.safetensors`, `3.then.safetensors` and so on."""
    return out / "trials" / f"{number}{'.then' * position}.safetensors"


def _hash(patches: Sequence[Patch]) -> str:
    return patches[0].hash if len(patches) == 1 else digest_of([patch.hash for patch in patches])
