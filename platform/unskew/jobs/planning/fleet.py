"""A job's `models`: each reference becomes the checkpoints that it stands for, and one that is broken is set aside."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from unskew.errors import InputError
from unskew.jobs.planning.references import ModelRef, find_parts, split_ref
from unskew.models.families.open_clip.locate import OPEN_CLIP_CONFIG, training_settings
from unskew.models.files.hub import one_commit_each
from unskew.models.folder import MANIFEST, Parts
from unskew.models.identify import identify
from unskew.models.locate import IMAGE_PROCESSOR_FILES
from unskew.models.model import Model
from unskew.registry.models import versions_of
from unskew.result import Failure
from unskew.storage.home import Home
from unskew.storage.paths import S3, Entry, Place

_CHECKPOINT = re.compile(r"checkpoint-[0-9]+")
_EPOCH = re.compile(r"epoch_[0-9]+\.pt")
_STEP = re.compile(r"(?:checkpoint|ckpt|epoch|step)[-_=]?([0-9]+)[^/]*$")


@dataclass
class Fleet:
    models: list[Model] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@one_commit_each()
def resolve(refs: Sequence[ModelRef], home: Home) -> Fleet:
    """Finds every model before it loads any, so that a misspelt name is reported at once.

    A name that leads nowhere is bad input. A checkpoint that exists and does not load is a failure, if others do load.
    """
    fleet, uses, found = Fleet(), Counter[str](), list[tuple[ModelRef, Parts, str]]()
    members = [(member, member is not given) for given in refs for member in _members(given, home, fleet.notes)]
    for member, _ in members:
        uses[member.label] += 1
        if uses[member.label] > 1:
            member = member.model_copy(update={"label": f"{member.label} ({uses[member.label]})"})
        try:
            _require_architecture(member)
            found.append((member, *find_parts(member, home)))
        except InputError as error:
            if not _path_of(member) and not any(expanded and own.ref == member.ref for own, expanded in members):
                raise
            fleet.failures.append(Failure(model=member.label, ref=member.ref, error=str(error)))
    for member, parts, pinned in found:
        try:
            identity, step = identify(parts.base, home.cache / "models"), _STEP.search(_path_of(member))
        except InputError as error:
            fleet.failures.append(Failure(model=member.label, ref=member.ref, error=str(error)))
        else:
            model = Model(
                member.label, pinned, parts.base, identity, parts.patches, parts.seen, step=step and int(step[1])
            )
            fleet.models.append(model)
    if not fleet.models:
        raise InputError(fleet.failures[0].error)
    if fleet.models[0].label != members[0][0].label:
        fleet.notes.append(new_baseline(fleet.models[0]))
    return fleet


def _require_architecture(member: ModelRef) -> None:
    if member.ref == _path_of(member) and (entry := Place(member.ref).find()) and entry.is_folder:
        inside = Place(member.ref).entries()
        if not {own.name for own in inside} & {"config.json", MANIFEST} and _epochs(member.ref, inside):
            raise InputError(f"{member.ref} holds open_clip checkpoints; write open_clip:ARCHITECTURE@{member.ref}")


def _epochs(folder: str, inside: Sequence[Entry]) -> list[str]:
    names = {own.name for own in inside}
    below = Place(f"{folder}/checkpoints").entries() if "checkpoints" in names and OPEN_CLIP_CONFIG not in names else []
    return [own.path for own in (*inside, *below) if _EPOCH.fullmatch(own.name)]


def new_baseline(model: Model) -> str:
    return f"The first model failed, so {model.label} is the baseline."


def only_member(given: ModelRef, home: Home) -> ModelRef:
    first, *others = _members(given, home, [])
    if others:
        raise InputError(f"{given.label} stands for {1 + len(others)} models; name one, such as {first.ref}")
    return first


def _path_of(given: ModelRef) -> str:
    path = split_ref(given.ref)[1]
    return path if path.startswith(("/", S3)) else ""


def _members(given: ModelRef, home: Home, notes: list[str]) -> list[ModelRef]:
    """`given` itself, unless it is a glob, a training run's folder, or a registered model with no version."""
    named = given.label != given.ref and not re.search(r"[/\\*]|^\.|^open_clip:|^embeddings:", given.label)
    if every := re.fullmatch(r"models:/([^/@]+)(?:/\*?)?", given.ref):
        refs = {number: f"models:/{every[1]}/{number}" for number in versions_of(every[1], home)}
        return [
            given.model_copy(update={"ref": r, "label": f"{given.label}/{n}" if named else r}) for n, r in refs.items()
        ]
    if not (path := _path_of(given)):
        return [given]
    scheme, root = split_ref(given.ref)[0], path
    while not Place(root).find():
        root = str(Place(root).parent)
    matches = [
        entry for entry in Place(path).expand() if entry.is_folder or scheme.startswith("open_clip:") or root == path
    ]
    found = [member for entry in matches for member in _checkpoints(given, scheme, entry, notes)]
    if not found:
        raise InputError(f"{given.label} matches no model; a checkpoint file is written as open_clip:ARCHITECTURE@FILE")
    if [member.ref for member in found] == [given.ref]:
        return [given if found == [given] else found[0]]
    start = given.label if named else root.rpartition("/")[2]
    return [member.model_copy(update={"label": start + _path_of(member)[len(root) :]}) for member in found]


def _checkpoints(given: ModelRef, scheme: str, entry: Entry, notes: list[str]) -> list[ModelRef]:
    def member(ref: str, processor: str | None = given.processor) -> ModelRef:
        return given.model_copy(update={"ref": ref, "processor": processor})

    def transformers_checkpoint(folder: str) -> ModelRef:
        """The Trainer saves the processor in a checkpoint only if it was given one. The run's folder may have it."""
        own, above = (_has_processor(place) for place in (folder, str(Place(folder).parent)))
        return member(folder, given.processor or (str(Place(folder).parent) if above and not own else None))

    if not entry.is_folder or scheme == "embeddings:":
        return [member(scheme + entry.path)]
    inside = entry.place.entries()
    names, steps = {own.name for own in inside}, [own for own in inside if _CHECKPOINT.fullmatch(own.name)]
    if not scheme and names & {"config.json", MANIFEST}:
        if steps:
            notes.append(f"{given.label} is a model itself; add /checkpoint-* to audit its {len(steps)} checkpoints.")
        return [transformers_checkpoint(entry.path) if _CHECKPOINT.fullmatch(entry.name) else member(entry.path)]
    if not scheme and steps:
        return [transformers_checkpoint(own.path) for own in steps if own.is_folder]
    epochs = _epochs(entry.path, inside)
    if not epochs or any(name.startswith("open_clip_") and name != OPEN_CLIP_CONFIG for name in names):
        return [member(scheme + entry.path)]
    if not scheme and OPEN_CLIP_CONFIG in names:
        scheme = "open_clip:local-dir:"
    if not scheme and ":" in (architecture := training_settings(epochs[0]).get("model", ":")):
        return [member(entry.path)]  # it fails alone, in `_require_architecture`
    return [member((scheme or f"open_clip:{architecture}@") + path) for path in epochs]


def _has_processor(folder: str) -> bool:
    return any(Place(f"{folder}/{name}").find() for name in IMAGE_PROCESSOR_FILES)
