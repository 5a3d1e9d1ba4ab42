"""The one place where a job's kind picks the functions that plan and run it."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from unskew.engine.runners.ray.cluster import Cluster
from unskew.engine.runners.ray.workers import Workers
from unskew.jobs.audit import audit
from unskew.jobs.debias import debias
from unskew.jobs.on_cluster import workers_paths
from unskew.jobs.pictures import require_images_to_show
from unskew.jobs.planning.plan import Plan, make_plan
from unskew.jobs.promote.contest import plan_promotion
from unskew.jobs.promote.gate import monitor
from unskew.jobs.promote.promotion import promote
from unskew.jobs.session import Session, locked, open_session
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.kinds import AuditJob, DebiasJob, PromoteJob
from unskew.jobs.spec.model_ref import typed_urls
from unskew.jobs.spec.sweep import SweepJob
from unskew.jobs.sweep.resume import plan_sweep, read_state, study_uri
from unskew.report.finished_run import Result
from unskew.storage.home import Home
from unskew.storage.paths import Place

RAY_LOG = "ray.log"


class Kind(NamedTuple):
    """The functions of one kind of job. Each takes a job of that kind."""

    plan: Callable[[Any, Home], Plan]
    """Plans the job and runs nothing, for `unskew check`."""
    run: Callable[[Any, Home, Place | None], Result]
    """Plans and runs the job, in the folder that it is given or else in one of the home."""


def unique_name(now: datetime) -> str:
    """Names a run's folder after the time at which it starts."""
    return f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


def _run_audit(job: AuditJob, home: Home, out: Place | None) -> Result:
    """Its cluster comes before its plan, since workers inspect the models of a fleet."""
    folder = _folder_of(job, home, out)
    with closing(Cluster(home, folder / RAY_LOG)) as cluster:
        workers = Workers.of(cluster, job.resources)
        with locked(folder) if workers else nullcontext():  # Ray's log may begin here
            plan = make_plan(job, home, workers=workers)
        with _session_on(cluster, job, plan, home, folder) as session:
            session.encode()
            audited = audit(session.plan.models, session.plan.evaluations, session.engine, workers=workers)
            document = session.document(audited)
            if job.rules:
                document = document.model_copy(update={"decision": monitor(job.rules, document)})
            return session.publish(document, audited)


def _run_debias(job: DebiasJob, home: Home, out: Place | None) -> Result:
    with _session(job, make_plan(job, home), home, out) as session:
        return debias(job, session)


def _run_sweep(job: SweepJob, home: Home, out: Place | None) -> Result:
    from unskew.jobs.sweep.search import sweep  # which imports Optuna

    study_uri(home)  # a home on S3 needs the study's database named, and that is said before any work
    plan, folder = plan_sweep(job, home, out)
    state = read_state(folder, plan)
    with _session(job, plan, home, folder, resume=state.mlflow_run) as session:
        return sweep(job, session, state)


def _plan_promotion(job: PromoteJob, home: Home) -> Plan:
    return plan_promotion(job, home).plan


def _run_promotion(job: PromoteJob, home: Home, out: Place | None) -> Result:
    contest = plan_promotion(job, home)
    with _session(job, contest.plan, home, out) as session:
        return promote(contest, session)


def _folder_of(job: Job, home: Home, out: Place | None) -> Place:
    return out or home.runs / f"{job.kind}-{unique_name(datetime.now())}"


def _session(
    job: Job, plan: Plan, home: Home, out: Place | None, resume: str | None = None
) -> AbstractContextManager[Session]:
    folder = _folder_of(job, home, out)
    return _session_on(Cluster(home, folder / RAY_LOG), job, plan, home, folder, resume)


def _session_on(
    cluster: Cluster, job: Job, plan: Plan, home: Home, folder: Place, resume: str | None = None
) -> AbstractContextManager[Session]:
    """`job` is as the user wrote it. The plan's may have taken in a stored audit, whose endpoints must get no key."""
    require_images_to_show(plan)
    for failure in plan.failures:
        cluster.progress.say(f"Leaving out {failure.model!r}, which does not load")
    cluster.will_read(partial(workers_paths, plan, folder))
    return open_session(plan, home, folder, cluster, typed_urls=typed_urls(job.as_json()), resume=resume)


KINDS = {
    "audit": Kind(make_plan, _run_audit),
    "debias": Kind(make_plan, _run_debias),
    "sweep": Kind(make_plan, _run_sweep),
    "promote": Kind(_plan_promotion, _run_promotion),
}
