"""The entry points that Python and the command line share."""

import os
import re
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from unskew.engine.runners.ray.cluster import joined
from unskew.errors import InputError
from unskew.jobs.audit import audit
from unskew.jobs.bundle import carried_home
from unskew.jobs.debias import debias
from unskew.jobs.planning.fleet import only_member
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.planning.references import find_parts
from unskew.jobs.promote.contest import plan_promotion
from unskew.jobs.promote.gate import monitor
from unskew.jobs.promote.promotion import promote
from unskew.jobs.session import open_session
from unskew.jobs.spec.kinds import AuditJob, DebiasJob, Job, PromoteJob, SweepJob
from unskew.jobs.spec.model_ref import ModelRef, typed_urls
from unskew.jobs.spec.reading import read_job
from unskew.jobs.sweep.resume import plan_sweep, read_state, study_uri
from unskew.progress import Progress
from unskew.registry.client import tracking_uri
from unskew.result_file import Result
from unskew.settings import validate
from unskew.storage.files import place_of
from unskew.storage.home import Home
from unskew.storage.paths import Place

QUICKSTART = Path(__file__).with_name("quickstart.yaml")


def run(
    job: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    home: str | Path | None = None,
    data_dir: str | Path | None = None,
) -> Result:
    """Runs a job file, or a mapping with the same keys.

    Raises InputError if the job cannot be used as given, and JobError if it fails on the way. An audit in which only
    some models fail returns a result whose status is `partial`. One that the gate turns down has `refused` set.
    """
    return run_job(read_job(job), Home.find(home, data_dir), out)


def load(ref: str | Path | Mapping[str, str], *, home: str | Path | None = None) -> Any:
    """A dual encoder, with `encode_text` and `encode_image`, or a model of text, with `encode_text` and `generate`.

    It uses a GPU if there is one.
    """
    found = Home.find(home)
    given = validate(ModelRef, ref, "model")
    parts, _ = find_parts(only_member(given, found), found)
    return parts.base.family.open(parts.base, parts.patches, typed_urls(given.model_dump()))


def next_in_series(series: str, home: Home) -> Place:
    """The folder of one run of a recurring job. Under KubeRay it has the RayJob's name, so that a retry resumes it."""
    if not re.fullmatch(r"\w[\w.-]*", series):
        raise InputError(f"{series!r} cannot name a series; use letters, digits and . _ -")
    # A RayCronJob adds a time or five random consonants and digits to its name, and each try's cluster five more.
    ray_job = re.fullmatch(
        rf"({re.escape(series)}-(\d{{8}}|[^\Waeiouy]{{5}}))-\w{{5}}", os.environ.get("RAY_CLUSTER_NAME", "")
    )
    own = ray_job[1] if ray_job else f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    return home.runs / series / own


def run_job(job: Job, home: Home, out: str | Path | None = None) -> Result:
    progress, folder = Progress(), place_of(out, "the run's folder") if out else None
    tracking_uri(home)  # a home on S3 needs its databases named, and that is said before any work
    if isinstance(job, SweepJob):
        study_uri(home)
    if joined() and job.resources.runner != "local":
        job = carried_home(job, home)
    typed = typed_urls(job.as_json())  # before a promotion's job takes in the benchmarks of a stored audit
    if isinstance(job, SweepJob):
        from unskew.jobs.sweep.search import sweep

        plan, folder = plan_sweep(job, home, folder)
        state = read_state(folder, plan)
        with open_session(plan, home, folder, progress, typed, state.mlflow_run) as session:
            return sweep(job, session, state)

    contest = plan_promotion(job, home) if isinstance(job, PromoteJob) else None
    plan = contest.plan if contest else make_plan(job, home)
    for failure in plan.failures:
        progress.say(f"Leaving out {failure.model!r}, which does not load")
    folder = folder or home.runs / f"{job.kind}-{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    with open_session(plan, home, folder, progress, typed) as session:
        if isinstance(job, DebiasJob):
            return debias(job, session)
        if contest:
            return promote(contest, session)
        session.encode()
        document = session.document(audited := audit(session.plan.models, session.plan.evaluations, session.engine))
        if isinstance(job, AuditJob) and job.rules:
            document = document.model_copy(update={"decision": monitor(job.rules, document)})
        return session.publish(document, audited)
