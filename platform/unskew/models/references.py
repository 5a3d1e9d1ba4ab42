"""From a model reference to the family that it belongs to, the checkpoints that it stands for, and their files."""

from pathlib import Path

from unskew.errors import InputError
from unskew.models.families import all_families, family_of_scheme
from unskew.models.family import Checkpoint, Family, Reference, Source
from unskew.models.files.hub import one_commit_each
from unskew.models.files.names import CONFIG
from unskew.models.files.s3 import Mirror
from unskew.models.folder import MANIFEST, Parts, read_folder
from unskew.models.objects import lent_object
from unskew.storage.paths import Entry

CHECKPOINT_FILE_ADVICE = "a checkpoint file is written as open_clip:ARCHITECTURE@FILE"
REGISTRY_SCHEME = "models:"
"""It starts the reference to a registered model, which the registry resolves to a model folder."""


def split_reference(ref: str) -> Reference:
    if ref.startswith(REGISTRY_SCHEME):
        return Reference(ref, "")
    if family := family_of_scheme(ref):
        return family.split(ref)
    return Reference.of("", ref)


def endpoint_url(ref: str) -> str | None:
    """The URL of the endpoint that a reference names, if it names one. It refuses one that is badly formed."""
    family = family_of_scheme(ref)
    return family.url_of(ref) if family else None


def checkpoints_at(scheme: str, entry: Entry) -> list[Checkpoint]:
    """The models that a file or a folder stands for, such as each checkpoint of a training run."""
    itself = [Checkpoint(scheme + entry.path)]
    if not entry.is_folder or (not scheme and (entry.place / MANIFEST).is_file()):
        return itself
    for family in _candidates(scheme):
        checkpoints = family.checkpoints(scheme, entry)
        if checkpoints is not None:
            return checkpoints
    return itself


def mirrored(ref: str, mirror: Mirror, *, weights: bool = True) -> str:
    """The same reference, to a local copy if it lies on S3."""
    reference = split_reference(ref)
    family = family_of_scheme(ref)
    companions = family.companion_files if family else ()
    return reference.scheme + mirror.local(reference.path, companions, weights=weights)


@one_commit_each()
def locate(source: Source) -> Parts:
    """Finds a model's files. It loads no weights."""
    if Path(source.ref).is_absolute() and Path(source.ref, MANIFEST).is_file():
        source.refuse_processor()
        return read_folder(Path(source.ref))
    for family in _candidates(source.ref):
        if base := family.locate(source):
            lent = lent_object(source.ref)
            return Parts(base, seen=lent.seen) if lent else Parts(base)
    raise InputError(_unknown(source))


def _candidates(ref: str) -> list[Family]:
    """The families that may know a reference, in the order in which they are asked."""
    if family := family_of_scheme(ref):
        return [family]
    return [family for family in all_families() if not family.needs_scheme]


def _unknown(source: Source) -> str:
    ref = source.ref
    if family := family_of_scheme(ref):
        return f"{ref} is not a model of the family {family.name}"
    if pretrained := source.pretrained:
        return (
            f"{ref} is of the type {pretrained.config.get('model_type')!r}; unskew loads CLIP, SigLIP and open_clip, "
            "generative vision-language models, and masked and causal language models"
        )
    return f"found no {CONFIG} in {ref}; check the model's name"
