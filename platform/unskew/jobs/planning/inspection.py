"""The costly look at a fleet's models: each is downloaded and loaded to hash it, by a worker where there are any."""

from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from unskew.engine.runners.ray.workers import Workers
from unskew.errors import InputError
from unskew.jobs.planning.references import parts_at
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.families import family_of_scheme
from unskew.models.files.hub import Commits, one_commit_each
from unskew.models.folder import Parts
from unskew.models.identify import identify, is_identified
from unskew.models.model import Identity
from unskew.models.objects import OBJECT_SCHEME
from unskew.models.references import split_reference
from unskew.storage.home import Home

Inspected = tuple[Parts, Identity] | InputError
"""A model's files and hashes, or else why it is set aside."""


@dataclass(frozen=True)
class Subject:
    """One model to inspect."""

    named: ModelRef
    ref: str
    pinned: str
    """These two are what `outside_registry` gives."""
    parts: Parts | None
    """It is None if the files have yet to be downloaded."""
    is_known_to_exist: bool


def is_download(ref: str) -> bool:
    """Whether the model lies on S3 or on the hub, and is of a kind that only workers need to open."""
    family = family_of_scheme(ref)
    if ref.startswith(OBJECT_SCHEME) or (family and family.runs_on != "worker"):
        return False
    return not Path(split_reference(ref).path).is_absolute()


def inspect(subjects: Sequence[Subject], home: Home, workers: Workers | None) -> list[Inspected]:
    """A model that this machine has already found, and whose hashes are remembered, needs no worker."""
    from_workers = {}
    if workers and (costly := [subject for subject in subjects if _is_costly(subject, home)]):
        from_workers = _inspected_by(workers, costly, home)
    return [from_workers.get(subject.named.label) or _inspected(subject, home) for subject in subjects]


def _is_costly(subject: Subject, home: Home) -> bool:
    if subject.parts is None:
        return True
    base = subject.parts.base
    has_weights = base.family.runs_on == "worker" and bool(base.weights.names)
    return has_weights and not is_identified(base, home.cache / "models")


def _inspected(subject: Subject, home: Home) -> Inspected:
    try:
        parts = subject.parts or parts_at(subject.ref, subject.named, home)
    except InputError as error:
        if not subject.is_known_to_exist:
            raise
        return error
    try:
        return parts, identify(parts.base.here(), home.cache / "models")
    except InputError as error:
        return error


class _Reply(NamedTuple):
    inspected: Inspected
    commits: Commits


def _inspected_by(workers: Workers, subjects: Sequence[Subject], home: Home) -> dict[str, Inspected]:
    """Gives each outcome by its model's label.

    A name on the hub may move to a new commit meanwhile. A model that met the new one is then inspected again.
    """
    sources = [files for subject in subjects if subject.parts for files in subject.parts.base.sources]
    workers.cluster.will_read(lambda: [files.shared_path for files in sources if files.shared_path])
    outcomes = {}
    waiting = subjects
    with one_commit_each() as commits:
        while waiting:
            replies = workers.map("Hashing models", partial(_on_worker, home, Path.cwd(), commits), waiting)
            for subject, reply in zip(waiting, replies, strict=True):
                commits.update(reply.commits | commits)
                if reply.commits.items() <= commits.items():
                    outcomes[subject.named.label] = reply.inspected
            waiting = [subject for subject in waiting if subject.named.label not in outcomes]
    return outcomes


def _on_worker(home: Home, working_folder: Path, known: Commits, subject: Subject) -> _Reply:
    """An adapter may name its base by a path from the driver's working folder."""
    with chdir(working_folder if working_folder.is_dir() else "."), one_commit_each(known) as commits:
        return _Reply(_inspected(subject, home), commits)
