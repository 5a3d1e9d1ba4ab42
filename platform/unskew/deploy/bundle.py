"""A job that was read here for a cluster, with the small local files that go along."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from unskew.errors import InputError
from unskew.jobs.local_files import MOST_BYTES, LocalFiles
from unskew.jobs.pictures import require_local_page
from unskew.jobs.promote.contest import with_default_benchmarks
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.kinds import PromoteJob
from unskew.jobs.spec.model_ref import typed_urls
from unskew.jobs.spec.reading import JobDocument
from unskew.report.finished_run import Result
from unskew.settings import Survey
from unskew.storage.paths import place_of

JOB_FILE = "job.yaml"
_THIS_MACHINE = re.compile(r"localhost\.?|127\.[0-9.]+|::1")


@dataclass(frozen=True)
class Bundle:
    """All that a cluster needs from this machine to run a job."""

    job: Job
    local: LocalFiles

    @property
    def job_text(self) -> str:
        """The content of JOB_FILE."""
        return yaml.safe_dump(self.local.document, sort_keys=False, allow_unicode=True)

    def write(self, folder: Path) -> None:
        """Fills a folder in which `unskew run JOB_FILE` runs the job."""
        folder.mkdir(exist_ok=True)
        (folder / JOB_FILE).write_text(self.job_text, encoding="utf-8")
        self.local.copy_to(folder)


def make_bundle(document: JobDocument, shared: Sequence[str], most_bytes: int = MOST_BYTES) -> Bundle:
    """Refuses a job that names anything which the cluster cannot reach, and which cannot go along.

    What lies on S3 or in a `shared` folder is for the cluster to find, so this machine needs no access to it.
    """
    survey = Survey(shared)
    job = document.validated(survey)
    require_ray(job)
    require_local_page(job, None, on_cluster=True)
    if isinstance(job, PromoteJob):
        job = _with_benchmarks_of_evidence(job, survey)
    _require_reachable_endpoints(job)
    local = LocalFiles.of(job, shared, most_bytes)
    for path, why in local.left_behind.items():
        raise InputError(f"the cluster cannot reach {path}: {why}; put it on S3, or on a volume that every node mounts")
    return Bundle(job, local)


def asks_for_local_runner(document: JobDocument, shared: Sequence[str]) -> bool:
    """The job may be meant for a cluster, so it is read without looking for the files that a cluster would find."""
    return document.validated(Survey(shared)).resources.runner == "local"


def require_ray(job: Job) -> None:
    """Refuses to give a cluster a job whose runner is `local`, which would do all its work on the head."""
    if job.resources.runner == "local":
        raise InputError("the job's runner is `local`, and it is being sent to a cluster; ask for one or the other")


def reachable(places: Mapping[str, str | None], shared: Sequence[str]) -> dict[str, str]:
    """Makes the value of each flag that is set absolute, and refuses one that the cluster cannot reach."""
    paths = {flag: str(place_of(typed, flag)) for flag, typed in places.items() if typed}
    for flag, path in paths.items():
        if not Survey(shared).reaches(path):
            raise InputError(
                f"the cluster cannot reach {flag} {path}; name a place on S3, or on a volume that every node mounts"
            )
    return paths


def _with_benchmarks_of_evidence(job: PromoteJob, survey: Survey) -> PromoteJob:
    """The benchmarks of a run on this machine may name more of its files, which must go along too."""
    if not job.evidence or survey.reaches(job.evidence[0]):
        return job
    whole = with_default_benchmarks(job, Result(job.evidence[0]).parsed, survey)
    if typed_urls(whole.as_json()) != typed_urls(job.as_json()):
        return job  # or a reader that only the evidence names would reach the cluster as one that the user typed
    return whole


def _require_reachable_endpoints(job: Job) -> None:
    for url in sorted(typed_urls(job.as_json())):
        if _THIS_MACHINE.fullmatch(urlsplit(url).hostname or ""):
            raise InputError(f"the cluster cannot reach {url}, which is this machine; name its address")
