"""The small local files that go with a job to a cluster."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from unskew.data.formats.detect import read_own
from unskew.data.formats.folders import visible_files
from unskew.data.images.content import file_of
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.kinds import Job
from unskew.jobs.sweep.resume import SWEEP_FILE
from unskew.models.references import split_reference
from unskew.result_file import RESULT_FILE
from unskew.settings import Survey, surveying, validate
from unskew.storage.files import digest, digest_of, made_once
from unskew.storage.home import Home
from unskew.storage.paths import Place

JOB_FILE, FILES = "job.yaml", "files"
MOST_BYTES = 50_000_000


def shared_folders(given: Sequence[str] = ()) -> list[str]:
    """Those that every node sees at the same path."""
    named = [*given, *os.environ.get("UNSKEW_SHARED", "").split(os.pathsep)]
    return list(dict.fromkeys(os.path.abspath(folder) for folder in named if folder))  # noqa: PTH100


def surveyed(job: Job, shared: Sequence[str] = ()) -> Survey:
    with surveying(shared) as survey:
        validate(type(job), job.as_json(), "")
    return survey


@dataclass(frozen=True)
class Luggage:
    document: dict[str, Any]
    """The job, with each carried path starting at FILES."""
    files: dict[str, Path]
    """By name within FILES. They lie as they did, so that a table still finds its images."""
    left: dict[str, str]
    """The local paths that cannot go along, with reasons."""

    @classmethod
    def of(cls, job: Job, shared: Sequence[str], most_bytes: int = MOST_BYTES) -> "Luggage":
        survey = surveyed(job, shared)
        left, taken = dict.fromkeys(survey.models, "models are not carried along"), dict[str, dict[str, int]]()
        for path in (path for path in survey.paths if path not in left):
            try:
                own = _sizes(path, survey, most_bytes)
                if sum({k: v for sizes in (*taken.values(), own) for k, v in sizes.items()}.values()) > most_bytes:
                    raise _StaysError(f"a job can carry {most_bytes / 1e6:g} MB, and this takes it past that")
                taken[path] = own
            except _StaysError as why:
                left[path] = str(why)
        files = sorted({file for own in taken.values() for file in own})
        # One folder further up, since a shard's folder may name its split.
        root = str(Place(os.path.commonpath([str(Place(path).parent) for path in (*taken, *files)] or ["/"])).parent)
        given = {type(job).model_fields[name].alias or name for name in job.model_fields_set}
        document = {key: value for key, value in job.as_json().items() if key in given}
        moves = {path: f"./{FILES}/{os.path.relpath(path, root)}" for path in taken}
        return cls(_moved(document, moves), {os.path.relpath(file, root): Path(file) for file in files}, left)

    def require_whole(self) -> "Luggage":
        if near := re.search(r"chat:[^\s]*@https?://(localhost|127\.[0-9.]+|\[::1\])", self.job_text):
            raise InputError(f"the cluster cannot reach {near[0]}, which is this machine; name its address")
        for path, why in self.left.items():
            raise InputError(
                f"the cluster cannot reach {path}: {why}; put it on S3, or on a volume that every node mounts"
            )
        return self

    @property
    def job_text(self) -> str:
        return yaml.safe_dump(self.document, sort_keys=False, allow_unicode=True)

    def unpack(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / JOB_FILE).write_text(self.job_text, encoding="utf-8")
        for name, file in self.files.items():
            (copy := folder / FILES / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def carried_home(job: Job, home: Home) -> Job:
    """The same job, on copies of its small files that every node can read.

    They are named by their content, so a sweep that is submitted again is the same sweep. They are not in the cache,
    since a promotion may need the data that its candidate was audited on.
    """
    luggage = Luggage.of(job, shared_folders([str(own) for own in (home.root, home.data) if not own.is_remote]))
    if not luggage.files:
        return job
    folder = (
        home.root / "carried" / digest_of({name: digest(file.read_bytes()) for name, file in luggage.files.items()})
    )
    made_once(folder, luggage.unpack)
    return validate(type(job), luggage.document, "", folder)


def workers_paths(plan: Plan, out: Place) -> list[str]:
    """What other nodes will read: models, an image of each set, and for a sweep's trials all that the job names."""
    bases = [own for model in plan.models for own in model.base.sources]
    paths = [str(own.paths[0]) for own in bases if own.names and not (own.commit or own.origins)]
    paths += [own.origins[0].path for own in bases if own.origins]
    for part in (*plan.learnt_from, *plan.evaluations):
        paths += [file_of(image.path) for image in (*part.needs.images[:1], *part.needs.images[-1:])]
    if plan.job.trial_count:
        paths += [*surveyed(plan.job).paths, str(out / SWEEP_FILE)]
    return list(dict.fromkeys(paths))


class _StaysError(Exception):
    pass


def _sizes(path: str, survey: Survey, most_bytes: int) -> dict[str, int]:
    """Of the files at `path`, and of the images beside it that it lists."""
    found = Place(f"{path}/{RESULT_FILE}").expand() or Place(path).expand()  # of a run, nothing else is read
    sizes = {f.path: f.size for own in found for f in (visible_files(own.path) if own.is_folder else [own])}
    tables = [data for data in survey.data if type(data) is Data and data.ref == path]
    for data in tables if sum(sizes.values()) <= most_bytes else ():
        with tempfile.TemporaryDirectory() as scratch:
            rows = read_own(data, Place(scratch)).rows
        for name, file in zip(rows["id"].to_pylist(), rows["path"].to_pylist(), strict=True):
            if not file.startswith("/") or (survey.reaches(file) and (data.images or name.startswith("/"))):
                continue
            if name.startswith("/"):
                raise _StaysError(f"it lists {name} by a path of this machine")
            if entry := Place(file).find():
                if not file.endswith(os.path.normpath(name).rpartition("../")[2]):
                    raise _StaysError(f"it lists {name}, which is spelt {file}, and S3 would not find it")
                sizes[file] = entry.size
    return sizes


def _moved(value: Any, moves: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: own if key == "label" else _moved(own, moves) for key, own in value.items()}
    if isinstance(value, list):
        return [_moved(own, moves) for own in value]
    if isinstance(value, str) and (parts := split_reference(value))[1] in moves:
        return parts[0] + moves[parts[1]]
    return value
