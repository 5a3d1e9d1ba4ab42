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
    family = base.family
    stamps = [files.stamp() for files in base.sources]
    key = digest_of(family.name, stamps, base.config, NOTE_VERSION, ENCODING_VERSION, *family.plugin_version)
    note = memory / f"{key}.json"
    with suppress(ValueError):  # it is missing or damaged
        return Identity.model_validate(read_json(note))
    identity = family.identify(base)
    write_json(note, identity.model_dump())
    return identity
