"""A job, read here and run on a cluster."""

import json
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unskew.engine.runners.ray.submit import submit
from unskew.errors import InputError
from unskew.jobs.bundle import JOB_FILE, MOST_BYTES, Luggage
from unskew.jobs.promote.contest import completed
from unskew.jobs.spec.kinds import Job, PromoteJob
from unskew.jobs.spec.model_ref import typed_urls
from unskew.jobs.spec.reading import read_job
from unskew.progress import Progress
from unskew.result_file import Result
from unskew.settings import Survey, surveying
from unskew.storage.files import place_of


def packed(
    source: str, changes: Sequence[str], shared: Sequence[str], most_bytes: int = MOST_BYTES
) -> tuple[Job, Luggage]:
    """What lies on S3 or in a `shared` folder is for the cluster to find, so this machine needs no access to it."""
    with surveying(shared):
        job = read_job(source, changes)
        require_ray(job)
        if isinstance(job, PromoteJob) and job.evidence and not Survey(shared).reaches(job.evidence[0]):
            whole = completed(job, Result(job.evidence[0]).parsed)  # its benchmarks may name files of this machine
            # A reader that only the evidence names must not reach the cluster as one that the user typed.
            job = whole if typed_urls(whole.as_json()) == typed_urls(job.as_json()) else job
    return job, Luggage.of(job, shared, most_bytes).require_whole()


def require_ray(job: Job) -> None:
    """For a job that is given to a cluster. Locally, it would do all its work on the head."""
    if job.resources.runner == "local":
        raise InputError("the job's runner is `local`, and it is being sent to a cluster; ask for one or the other")


def reachable(places: Mapping[str, str | None], shared: Sequence[str]) -> dict[str, str]:
    """Those that are given, by flag."""
    found = {flag: str(place_of(given, flag)) for flag, given in places.items() if given}
    for flag, path in found.items():
        if not Survey(shared).reaches(path):
            raise InputError(
                f"the cluster cannot reach {flag} {path}; name a place on S3, or on a volume that every node mounts"
            )
    return found


def submit_job(luggage: Luggage, address: str, flags: Sequence[str]) -> tuple[int, dict[str, Any] | None]:
    """Its exit status, and the result document if `--json` made it print one."""
    with tempfile.TemporaryDirectory() as folder:
        luggage.unpack(Path(folder))
        status, log = submit(address, shlex.join(["unskew", "run", JOB_FILE, *flags]), Path(folder), Progress().say)
    start = f"\n{log}".rfind('\n{\n  "format"')
    return status, json.JSONDecoder().raw_decode(log, start)[0] if start >= 0 else None
