"""The plan of a promotion: which versions are compared, on which benchmarks and on which items."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from unskew.errors import InputError
from unskew.jobs.planning.plan import Division, Plan, make_plan
from unskew.jobs.spec.kinds import PromoteJob
from unskew.jobs.spec.model_ref import ModelRef
from unskew.registry.history import History
from unskew.registry.models import at_home, fetch, stored_audit
from unskew.registry.names import parse_reference
from unskew.result import Document
from unskew.result_file import Result
from unskew.settings import Survey, validate
from unskew.storage.home import Home

LEARNING_SPLITS = ("fit", "select")
"""A candidate may have learnt from these, so a promotion measures nothing on them."""


@dataclass(frozen=True)
class Contest:
    """A candidate against the current champion. Aliases are resolved once, so that a later move changes neither."""

    job: PromoteJob
    plan: Plan
    history: History
    candidate: int
    champion: int | None
    """The version that has the job's alias. If none has, the candidate is compared with its own base."""


def plan_promotion(job: PromoteJob, home: Home) -> Contest:
    folder, pinned = fetch(job.candidate, home)
    parts = parse_reference(pinned)
    candidate = int(parts["version"])
    history = History(parts["name"], home)
    champion = history.aliases().get(job.alias)

    earlier_run = read_evidence(job)[0] if job.evidence else stored_audit(folder)
    if earlier_run:
        earlier_run = at_home(earlier_run, home)
    job = with_default_benchmarks(job, earlier_run)
    division = _division_of(earlier_run, job) if earlier_run else Division()

    versions = [candidate] if champion in (None, candidate) else [champion, candidate]
    refs = [f"models:/{history.name}/{version}" for version in versions]
    models = [ModelRef(ref=ref, label=ref, trust_remote_code=job.trust_remote_code) for ref in refs]
    plan = make_plan(job, home, models, with_base=champion is None, division=division)
    return Contest(job, plan, history, candidate, champion)


def read_evidence(job: PromoteJob) -> list[Document]:
    return [Result(run).parsed for run in job.evidence]


def with_default_benchmarks(job: PromoteJob, earlier_run: Document | None, survey: Survey | None = None) -> PromoteJob:
    """A job that has no benchmarks takes those of `earlier_run`: its evidence, or else the candidate's own audit."""
    if job.benchmarks:
        return job
    if earlier_run is None:
        raise InputError(f"{job.candidate} was registered without an audit; give `benchmarks` in a job file")
    inherited = {key: earlier_run.job[key] for key in ("seed", "precision") if key not in job.model_fields_set}
    inherited["benchmarks"] = [
        benchmark for benchmark in earlier_run.job["benchmarks"] if benchmark.get("split") not in LEARNING_SPLITS
    ]
    return validate(PromoteJob, job.as_json() | inherited, f"the benchmarks of {job.candidate}'s audit", survey=survey)


def _division_of(run: Document, job: PromoteJob) -> Division:
    """Finds how the run split its data. An older run's provenance does not say, but its coverage shows it."""
    learnt_from = [part.data for part in run.coverage if part.split in (*LEARNING_SPLITS, "fit+select")]
    divided = set(run.provenance.get("divided", learnt_from))
    if job.evidence:  # its files may lie elsewhere now, as they do on a cluster
        names = {PurePosixPath(ref).name for ref in divided}
        for benchmark in job.benchmarks or ():
            divided |= {ref for ref in benchmark.sources if PurePosixPath(ref).name in names}
    return Division(run.provenance.get("division", 1), frozenset(divided))
