"""A base's tower hashes, worked out once and then remembered by hub commit or by file size and time."""

from contextlib import suppress

from unskew.models.model import ENCODING_VERSION, Base, Identity
from unskew.storage.hashing import digest_of
from unskew.storage.paths import Place
from unskew.storage.reading import read_json
from unskew.storage.writing import write_json

NOTE_VERSION = 2
"""It rises when `Identity` changes, or when a base that was accepted must be looked at again."""


def identify(base: Base, memory: Place) -> Identity:
    """Asks the base's family only if the base is new or has changed."""
    note = _note_of(base, memory)
    identity = _read_note(note)
    if identity is None:
        identity = base.family.identify(base.here())
        write_json(note, identity.model_dump())
    return identity


def is_identified(base: Base, memory: Place) -> bool:
    return _read_note(_note_of(base, memory)) is not None


def _note_of(base: Base, memory: Place) -> Place:
    family = base.family
    stamps = [files.stamp() for files in base.sources]
    key = digest_of(family.name, stamps, base.config, NOTE_VERSION, ENCODING_VERSION, *family.plugin_version)
    return memory / f"{key}.json"


def _read_note(note: Place) -> Identity | None:
    with suppress(ValueError):  # it is missing or damaged
        return Identity.model_validate(read_json(note))
    return None
