"""One trial of a sweep: make a patch on fit, and measure it on select. It runs in a Tune worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unskew.benchmarks.base import Evaluation
from unskew.data.catalog import Catalog
from unskew.engine.cluster import Cluster
from unskew.engine.compute import Engine
from unskew.engine.resources import Pool
from unskew.engine.study import Proposal
from unskew.errors import JobError
from unskew.exposure import Exposure
from unskew.jobs.audit import audit
from unskew.jobs.spec import SweepJob
from unskew.models.model import Model
from unskew.models.patches import write_patch
from unskew.progress import Progress
from unskew.result import Figure, Trial


def patch_file(out: Path, number: int) -> Path:
    """Kept with the run, not in the cache, so that the chosen model is the very one that was measured."""
    return out / "trials" / f"{number}.safetensors"


@dataclass(frozen=True)
class TrialRunner:
    job: SweepJob
    base: Model
    catalog: Catalog
    selection: Sequence[Evaluation]
    untouched: Sequence[Figure]
    workers: Pool
    out: Path

    def __call__(self, proposal: Proposal) -> Trial:
        home, progress = self.catalog.home, Progress(quiet=True)
        engine = Engine(
            home, self.job.precision, self.job.resources, Cluster(home, None, progress), progress, self.workers
        )
        searched = next(method for method in self.job.methods if method.id == proposal.method)
        patch = searched.at(proposal.settings).prepare(self.catalog).make(engine.compute(self.base))
        write_patch(patch_file(self.out, proposal.number), patch)
        model = self.base.patched(f"trial-{proposal.number}", patch, Exposure())
        figures = audit([model], self.selection, engine, self.base).figures
        figures = [figure for figure in figures if figure.group is None or figure.name in self.job.judged_by]
        if unknown := [figure.name for figure in figures if figure.value is None and figure.name in self.job.judged_by]:
            raise JobError(f"{unknown[0]} cannot be estimated")
        return Trial(
            number=proposal.number,
            method=proposal.method,
            settings=proposal.settings,
            state="done",
            figures=figures,
            feasible=meets_rules(self.job, figures, self.untouched),
            patch=patch.hash,
            fit=patch.origin.get("fit", {}),
            work=dict(engine.work),
        )


def meets_rules(job: SweepJob, figures: Sequence[Figure], untouched: Sequence[Figure]) -> bool:
    new, old = ({figure.name: figure for figure in side} for side in (figures, untouched))
    return all(rule.is_met(new[rule.figure], old[rule.figure]) for rule in job.rules)
