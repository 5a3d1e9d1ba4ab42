"""The costly look at a fleet's models: each is downloaded and loaded to hash it, by a worker where there are any."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from unskew.engine.runners.ray.workers import Workers
from unskew.errors import InputError
from unskew.jobs.planning.references import outline_at, outside_registry, parts_at, runs_on_workers
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.files.hub import Commits, one_commit_each
from unskew.models.folder import Parts
from unskew.models.identify import identify, is_identified
from unskew.models.model import Identity
from unskew.models.references import split_reference
from unskew.storage.home import Home
from unskew.storage.paths import Place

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
    """It is None for a model on the hub that is left to a worker, since locating it downloads it."""


def subject_of(named: ModelRef, home: Home, *, has_workers: bool) -> Subject:
    ref, pinned = outside_registry(named, home)
    if not has_workers:
        return Subject(named, ref, pinned, parts_at(ref, named, home))
    is_on_hub = runs_on_workers(ref) and not Place(split_reference(ref).path).is_absolute
    return Subject(named, ref, pinned, None if is_on_hub else outline_at(ref, named, home))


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
    """A name that leads nowhere on the hub is a mistake in the job, and so is raised."""
    parts = subject.parts or parts_at(subject.ref, subject.named, home)
    try:
        return parts, identify(parts.base, home.cache / "models")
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
            replies = workers.map("Hashing models", partial(_on_worker, home, commits), waiting)
            for subject, reply in zip(waiting, replies, strict=True):
                commits.update(reply.commits | commits)
                if reply.commits.items() <= commits.items():
                    outcomes[subject.named.label] = reply.inspected
            waiting = [subject for subject in waiting if subject.named.label not in outcomes]
    return outcomes


def _on_worker(home: Home, known: Commits, subject: Subject) -> _Reply:
    with one_commit_each(known) as commits:
        return _Reply(_inspected(subject, home), commits)
