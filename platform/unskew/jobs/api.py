"""The entry points that Python and the command line share."""

import os
import re
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from unskew.engine.runners.ray.cluster import joined
from unskew.errors import InputError
from unskew.jobs.dispatch import KINDS, unique_name
from unskew.jobs.in_memory.mapping import Replacer
from unskew.jobs.in_memory.objects import JobObjects, remember_origin
from unskew.jobs.on_cluster import with_files_in_home
from unskew.jobs.pictures import require_local_page, require_ranking
from unskew.jobs.planning.fleet import only_member
from unskew.jobs.planning.references import find_parts
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.model_ref import ModelRef, typed_urls
from unskew.jobs.spec.reading import read_job
from unskew.registry.client import tracking_uri
from unskew.report.finished_run import Result
from unskew.settings import validate
from unskew.storage.home import Home
from unskew.storage.paths import Place, place_of

QUICKSTART = Path(__file__).with_name("quickstart.yaml")


def run(
    job: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    home: str | Path | None = None,
    data_dir: str | Path | None = None,
) -> Result:
    """Runs a job file, or a mapping with the same keys.

    A mapping may also hold tables, lists of prompts, an index as `(ids, vectors)`, and objects that are models.

    Raises InputError if the job cannot be used as given, and JobError if it fails on the way. An audit in which only
    some models fail returns a result whose status is `partial`. One that the gate turns down has `refused` set.
    """
    found_home = Home.find(home, data_dir)
    with closing(JobObjects(found_home)) as objects:
        source = Replacer(found_home, objects).job(job) if isinstance(job, Mapping) else job
        return run_job(objects.kept_in_process(read_job(source)), found_home, out)


def load(ref: str | Path | Mapping[str, str], *, home: str | Path | None = None) -> Any:
    """Loads a model, on a GPU if there is one.

    A dual encoder has `encode_text`, `encode_image` and `rerank`. A model of text has `encode_text` and `generate`.
    """
    found_home = Home.find(home)
    named = validate(ModelRef, ref, "model")
    parts, pinned = find_parts(only_member(named, found_home), found_home)
    loaded = parts.base.family.open(parts.base, parts.patches, typed_urls(named.model_dump()))
    remember_origin(loaded, named.model_copy(update={"ref": pinned}), parts)
    return loaded


def next_in_series(series: str, home: Home) -> Place:
    """Gives the folder of one run of a recurring job. Under KubeRay it has the RayJob's name, so a retry resumes it."""
    if not re.fullmatch(r"\w[\w.-]*", series):
        raise InputError(f"{series!r} cannot name a series; use letters, digits and . _ -")
    # A RayCronJob adds a time or five random consonants and digits to its name, and each try's cluster five more.
    cluster_name = rf"(?P<ray_job>{re.escape(series)}-(\d{{8}}|[^\Waeiouy]{{5}}))-\w{{5}}"
    if cluster := re.fullmatch(cluster_name, os.environ.get("RAY_CLUSTER_NAME", "")):
        return home.runs / series / cluster["ray_job"]
    return home.runs / series / unique_name(datetime.now(UTC))


def run_job(job: Job, home: Home, out: str | Path | None = None) -> Result:
    """Runs a job that has been read. `out` is the run's folder, which by default is in the home."""
    folder = place_of(out, "the run's folder") if out else None
    on_cluster = joined() and job.resources.runner != "local"
    require_ranking(job)
    require_local_page(job, folder or home.runs, on_cluster=on_cluster)
    tracking_uri(home)  # a home on S3 needs its databases named, and that is said before any work
    if on_cluster:
        job = with_files_in_home(job, home)
    return KINDS[job.kind].run(job, home, folder)
