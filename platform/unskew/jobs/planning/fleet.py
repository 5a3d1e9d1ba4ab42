"""A job's `models`: each reference becomes the checkpoints that it stands for, and one that is broken is set aside."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unskew.engine.runners.ray.workers import Workers
from unskew.errors import InputError
from unskew.jobs.planning.inspection import Subject, inspect, subject_of
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.families import family_of_scheme
from unskew.models.family import Checkpoint
from unskew.models.files.checkpoint import TRAINER_CHECKPOINT
from unskew.models.files.hub import HubOutageError, one_commit_each
from unskew.models.folder import Parts
from unskew.models.model import Identity, Model, StoredIndex
from unskew.models.references import CHECKPOINT_FILE_ADVICE, checkpoints_at, split_reference
from unskew.registry.models import versions_of
from unskew.result import Failure
from unskew.storage.home import Home
from unskew.storage.paths import Entry, Place

_STEP = re.compile(r"(?:checkpoint|ckpt|epoch|step)[-_=]?([0-9]+)[^/]*$")
_EVERY_VERSION = re.compile(r"models:/([^/@]+)(?:/\*?)?")


@dataclass
class Fleet:
    models: list[Model] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def set_aside(self, named: ModelRef, error: object) -> None:
        self.failures.append(Failure(model=named.label, ref=named.ref, error=str(error)))


class _Member(NamedTuple):
    """One model that a reference stands for."""

    named: ModelRef
    is_known_to_exist: bool
    """Whether it was seen on a disk or in the registry. If not, a failure to find it is a mistake in the job."""
    problem: str | None = None


@one_commit_each()
def resolve(refs: Sequence[ModelRef], home: Home, workers: Workers | None = None) -> Fleet:
    """Finds every model before it loads any, so that a misspelt name is reported at once.

    A name that leads nowhere is bad input. A checkpoint that exists and does not load is a failure, if others do load.
    If there are several models, any `workers` download and load them.
    """
    fleet = Fleet()
    members = _with_distinct_labels([member for named in refs for member in _members(named, home, fleet.notes)])
    if len(members) == 1:
        workers = None
    subjects = []
    for member in members:
        try:
            if member.problem:
                raise InputError(member.problem)
            subjects.append(subject_of(member.named, home, has_workers=workers is not None))
        except InputError as error:
            if not member.is_known_to_exist or isinstance(error, HubOutageError):
                raise
            fleet.set_aside(member.named, error)
    for subject, inspected in zip(subjects, inspect(subjects, home, workers), strict=True):
        if isinstance(inspected, InputError):
            fleet.set_aside(subject.named, inspected)
        else:
            fleet.models.append(_model_of(subject, *inspected))
    if not fleet.models:
        raise InputError(fleet.failures[0].error)
    if fleet.models[0].label != members[0].named.label:
        fleet.notes.append(new_baseline(fleet.models[0]))
    return fleet


def only_member(named: ModelRef, home: Home) -> ModelRef:
    """The one model that a reference stands for, where a job takes no more."""
    first, *others = _members(named, home, [])
    if others:
        raise InputError(f"{named.label} stands for {1 + len(others)} models; name one, such as {first.named.ref}")
    if first.problem:
        raise InputError(first.problem)
    return first.named


def new_baseline(model: Model) -> str:
    return f"The first model failed, so {model.label} is the baseline."


def _model_of(subject: Subject, parts: Parts, identity: Identity) -> Model:
    named = subject.named
    index = StoredIndex.at(named.index) if named.index else None
    return Model(
        named.label, subject.pinned, parts.base, identity, parts.patches, parts.seen, step=_step_of(named), index=index
    )


def _members(named: ModelRef, home: Home, notes: list[str]) -> list[_Member]:
    """A reference stands for itself, unless it is a glob, a training run, or a registered model with no version."""
    if every_version := _EVERY_VERSION.fullmatch(named.ref):
        return _versions(named, every_version[1], home)
    if _path_of(named.ref):
        return _checkpoints(named, notes)
    return [_Member(named, is_known_to_exist=False)]


def _versions(named: ModelRef, name: str, home: Home) -> list[_Member]:
    members = []
    for number in versions_of(name, home):
        ref = f"models:/{name}/{number}"
        label = f"{named.label}/{number}" if _has_chosen_label(named) else ref
        members.append(_Member(named.model_copy(update={"ref": ref, "label": label}), is_known_to_exist=True))
    return members


def _checkpoints(named: ModelRef, notes: list[str]) -> list[_Member]:
    """Each is labelled by its path below the deepest folder of the reference that exists."""
    scheme = split_reference(named.ref).scheme
    pattern = root = Place(_path_of(named.ref))
    while not root.exists():
        root = root.parent
    family = family_of_scheme(named.ref)
    takes_files = root == pattern or (family is not None and family.takes_files)

    checkpoints: list[Checkpoint] = []
    for entry in pattern.expand():
        if entry.is_folder or takes_files:
            found = checkpoints_at(scheme, entry)
            checkpoints += found
            if [checkpoint.ref for checkpoint in found] == [entry.path] and (steps := _steps_inside(entry)):
                notes.append(f"{named.label} is a model itself; add /checkpoint-* to audit its {steps} checkpoints.")
    if not checkpoints:
        raise InputError(f"{named.label} matches no model; {CHECKPOINT_FILE_ADVICE}")

    is_itself = [checkpoint.ref for checkpoint in checkpoints] == [named.ref]
    start = named.label if _has_chosen_label(named) else root.name
    members = []
    for checkpoint in checkpoints:
        label = named.label if is_itself else start + _path_of(checkpoint.ref).removeprefix(str(root))
        update = {"ref": checkpoint.ref, "label": label, "processor": named.processor or checkpoint.processor}
        members.append(_Member(named.model_copy(update=update), is_known_to_exist=True, problem=checkpoint.problem))
    return members


def _with_distinct_labels(members: Sequence[_Member]) -> list[_Member]:
    uses: Counter[str] = Counter()
    distinct = []
    for member in members:
        label = member.named.label
        uses[label] += 1
        if uses[label] > 1:
            member = member._replace(named=member.named.model_copy(update={"label": f"{label} ({uses[label]})"}))
        distinct.append(member)
    return distinct


def _has_chosen_label(named: ModelRef) -> bool:
    """By default the label is the reference as it was typed, which may since have been made absolute."""
    looks_like_reference = re.search(r"[/\\*]|^\.", named.label) or family_of_scheme(named.label)
    return named.label != named.ref and not looks_like_reference


def _path_of(ref: str) -> str:
    """The path in a reference, or nothing if it has none."""
    path = split_reference(ref).path
    return path if Place(path).is_absolute else ""


def _step_of(named: ModelRef) -> int | None:
    step = _STEP.search(_path_of(named.ref))
    return int(step[1]) if step else None


def _steps_inside(entry: Entry) -> int:
    if not entry.is_folder:
        return 0
    return sum(bool(TRAINER_CHECKPOINT.fullmatch(inner.name)) for inner in entry.place.entries())
