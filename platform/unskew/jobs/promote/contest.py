"""The plan of a promotion: which versions are compared, on which benchmarks and on which items."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from unskew.benchmarks.ranking import Ranking
from unskew.data.index.comparing import has_same_images
from unskew.data.index.opening import open_index
from unskew.data.label_settings import ESTIMATED
from unskew.errors import InputError
from unskew.jobs.planning.plan import Division, Plan, make_plan
from unskew.jobs.spec.kinds import PromoteJob
from unskew.jobs.spec.model_ref import ModelRef
from unskew.registry.history import History
from unskew.registry.models import at_home, fetch, stored_audit
from unskew.registry.names import parse_reference
from unskew.report.finished_run import Result
from unskew.result import Document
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
    audited_index = _index_of(earlier_run)
    index = job.index or audited_index
    is_other_index = _differ(audited_index, job.index)
    job = with_default_benchmarks(job, earlier_run)
    job = _with_labels(job, has_index=index is not None, is_other_index=is_other_index)
    offered_index = None
    if audited_index and is_other_index:
        _require_labels_of_index(job, audited_index)
        if any(benchmark.data for benchmark in job.benchmarks or ()):  # which still takes its vectors from there
            offered_index = index
            index = audited_index
    division = _division_of(earlier_run, job) if earlier_run else Division()

    versions = [candidate] if champion in (None, candidate) else [champion, candidate]
    refs = [f"models:/{history.name}/{version}" for version in versions]
    models = [
        validate(ModelRef, {"ref": ref, "trust_remote_code": job.trust_remote_code, "index": index}, "its audit")
        for ref in refs
    ]
    plan = make_plan(job, home, models, with_base=champion is None, division=division, offered_index=offered_index)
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


def _index_of(run: Document | None) -> str | None:
    """Gives the index of the first model that the run's job names."""
    if run is None:
        return None
    named = run.job.get("model") or (run.job.get("models") or [{}])[0]
    return named.get("index") or run.job.get("index")


def _differ(audited_index: str | None, named_index: str | None) -> bool:
    """Whether the job names another index than the audit's, which is still there."""
    if audited_index is None or named_index is None:
        return False
    with suppress(InputError):
        return open_index(audited_index).key != open_index(named_index).key
    return False


def _require_labels_of_index(job: PromoteJob, audited_index: str) -> None:
    """The audit's table of labels must not be joined to other images that have the same ids."""
    assert job.index is not None
    rankings = [benchmark for benchmark in job.benchmarks or () if isinstance(benchmark, Ranking)]
    tables = [ranking.labels for ranking in rankings if ranking.data is None and ranking.labels != ESTIMATED]
    if tables and job.labels is None and not has_same_images(open_index(job.index), open_index(audited_index)):
        raise InputError(
            f"{tables[0]} labels the images of {audited_index}, and {job.index} has others; run `unskew label` on "
            "that, and give its table as --labels"
        )


def _with_labels(job: PromoteJob, *, has_index: bool, is_other_index: bool) -> PromoteJob:
    """Puts every ranking on the job's `labels`. Data gives way, if it was there for labels or another index."""
    if job.labels is None:
        return job
    benchmarks = []
    for benchmark in job.benchmarks or ():
        if isinstance(benchmark, Ranking):
            changes: dict[str, Any] = {"labels": job.labels}
            if is_other_index or (has_index and benchmark.labels is None):
                changes |= {"data": None, "limit": None}
            if job.labels != ESTIMATED:
                changes["descriptions"] = {}
            benchmark = benchmark.model_copy(update=changes)
        benchmarks.append(benchmark)
    if not any(isinstance(benchmark, Ranking) for benchmark in benchmarks):
        raise InputError(f"--labels is for a ranking, and {job.candidate} is judged on none")
    return job.model_copy(update={"benchmarks": tuple(benchmarks)})


def _division_of(run: Document, job: PromoteJob) -> Division:
    """Finds how the run split its data. An older run's provenance does not say, but its coverage shows it."""
    learnt_from = [part.data for part in run.coverage if part.split in (*LEARNING_SPLITS, "fit+select")]
    divided = set(run.provenance.get("divided", learnt_from))
    if job.evidence:  # its files may lie elsewhere now, as they do on a cluster
        names = {PurePosixPath(ref).name for ref in divided}
        for benchmark in job.benchmarks or ():
            divided |= {ref for ref in benchmark.sources if PurePosixPath(ref).name in names}
    return Division(run.provenance.get("division", 1), frozenset(divided))
