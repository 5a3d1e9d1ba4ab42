"""Finds the files that a job names on this machine alone, and which of them are small enough to go to a cluster."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unskew.data.formats.folders import visible_files
from unskew.data.http_download import is_url
from unskew.data.images.beside import with_images_found
from unskew.data.index.opening import index_files
from unskew.data.source import Data
from unskew.jobs.spec.job import Job
from unskew.models.references import split_reference
from unskew.result_file import RESULT_FILE
from unskew.settings import Survey, validate
from unskew.storage.paths import Place

FILES = "files"
"""The copies lie in a folder of this name, beside the job file."""
MOST_BYTES = 50_000_000


def shared_folders(named: Sequence[str] = ()) -> list[str]:
    """Gives the folders that every node mounts at the same path: those named here, and those in UNSKEW_SHARED."""
    folders = [*named, *os.environ.get("UNSKEW_SHARED", "").split(os.pathsep)]
    return list(dict.fromkeys(os.path.abspath(folder) for folder in folders if folder))  # noqa: PTH100


def survey_of(job: Job, shared: Sequence[str] = ()) -> Survey:
    """Validates the job again, to find the paths that it names outside S3 and the `shared` folders."""
    survey = Survey(shared)
    validate(type(job), job.as_json(), "", survey=survey)
    return survey


@dataclass(frozen=True)
class LocalFiles:
    """A job's small local files, and the job as it reads once they have been copied."""

    document: dict[str, Any]
    """The job as JSON, in which the path of each copied file starts at FILES."""
    files: dict[str, Path]
    """The files by their names within FILES. They lie as they did, so that a table still finds its images."""
    left_behind: dict[str, str]
    """The reason for each local path that cannot be copied."""

    @classmethod
    def of(cls, job: Job, shared: Sequence[str], most_bytes: int = MOST_BYTES) -> "LocalFiles":
        """Takes the job's paths in turn, as long as their files come to at most `most_bytes` in all."""
        survey = survey_of(job, shared)
        left_behind = dict.fromkeys(survey.models, "models are not sent with a job")
        taken_paths = []
        taken_sizes: dict[str, int] = {}
        for path in dict.fromkeys(survey.paths):
            if path in left_behind:
                continue
            try:
                sizes = taken_sizes | _sizes(path, survey, most_bytes)
            except _NotCopiedError as error:
                left_behind[path] = str(error)
                continue
            if sum(sizes.values()) > most_bytes:
                left_behind[path] = (
                    f"at most {most_bytes / 1e6:g} MB can be sent with a job, and this would exceed that"
                )
            else:
                taken_paths.append(path)
                taken_sizes = sizes

        root = _root([*taken_paths, *taken_sizes])
        moves = {path: f"./{FILES}/{os.path.relpath(path, root)}" for path in taken_paths}
        files = {os.path.relpath(file, root): Path(file) for file in sorted(taken_sizes)}
        return cls(_moved(_as_written(job), moves), files, left_behind)

    def copy_to(self, folder: Path) -> None:
        """Fills `folder/FILES`, so that `document` can be read from `folder`."""
        for name, file in self.files.items():
            copy = folder / FILES / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


class _NotCopiedError(Exception):
    """A table's copy would not find its images. The message gives the reason."""


def _sizes(path: str, survey: Survey, most_bytes: int) -> dict[str, int]:
    """Gives the size of each file at `path`. If that is a table, the images that it lists are included."""
    if path in survey.indexes:
        return {entry.path: entry.size for entry in index_files(path)}
    entries = Place(f"{path}/{RESULT_FILE}").expand() or Place(path).expand()  # of a run, nothing else is read
    sizes = {}
    for entry in entries:
        files = visible_files(entry.path) if entry.is_folder else [entry]
        sizes.update({file.path: file.size for file in files})
    if sum(sizes.values()) > most_bytes:
        return sizes
    tables = [data for data in survey.data if type(data) is Data and data.ref == path]
    for table in dict.fromkeys(tables):  # benchmarks often share one
        sizes |= _image_sizes(table, survey)
    return sizes


def _image_sizes(table: Data, survey: Survey) -> dict[str, int]:
    """Gives the size of each image that must be copied with a table, and of the other files that are read with it."""
    with tempfile.TemporaryDirectory() as scratch:
        listing = table.read(Place(scratch))
    if not (table.images and survey.reaches(table.images)):
        listing = with_images_found(listing)
    rows = listing.rows
    sizes = {entry.path: entry.size for file in listing.other_files if (entry := Place(file).find())}
    for name, file in zip(rows["id"].to_pylist(), rows["path"].to_pylist(), strict=True):
        is_on_a_disk = file.startswith("/")
        is_listed_by_full_path = name.startswith("/")
        is_found_from_any_folder = bool(table.images) or is_listed_by_full_path
        if not is_on_a_disk or (is_found_from_any_folder and survey.reaches(file)):
            continue
        if is_listed_by_full_path:
            raise _NotCopiedError(f"it lists {name} by a path of this machine")
        if entry := Place(file).find():
            listed = os.path.normpath(name).rpartition("../")[2]
            if not (is_url(name) or file.endswith(listed) or file.rpartition(".")[0].endswith(listed)):
                raise _NotCopiedError(f"it lists {name}, which is spelt {file}, and S3 would not find it")
            sizes[file] = entry.size
    return sizes


def _root(paths: Iterable[str]) -> str:
    """Gives the parent of the deepest folder that holds them all, since that folder's name may be a shard's split."""
    folders = [str(Place(path).parent) for path in paths]
    return str(Place(os.path.commonpath(folders or ["/"])).parent)


def _as_written(job: Job) -> dict[str, Any]:
    """Leaves out the keys that the user left out, since a promotion inherits those from an earlier run."""
    written = {type(job).model_fields[name].alias or name for name in job.model_fields_set}
    return {key: value for key, value in job.as_json().items() if key in written}


def _moved(value: Any, moves: dict[str, str]) -> Any:
    """Replaces each path in a JSON value that `moves` has. A model's label stays as it was."""
    if isinstance(value, dict):
        return {key: inner if key == "label" else _moved(inner, moves) for key, inner in value.items()}
    if isinstance(value, list):
        return [_moved(inner, moves) for inner in value]
    if isinstance(value, str):
        reference = split_reference(value)
        if reference.path in moves:
            return reference.scheme + moves[reference.path]
    return value
