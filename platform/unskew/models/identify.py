"""A base's tower hashes, worked out once and then remembered by hub commit or by file size and time."""

import hashlib
from contextlib import suppress
from pathlib import Path

from unskew.files import digest_of, read_json, signature, write_json
from unskew.models.model import ADAPTER_VERSION, Base, Identity
from unskew.models.sources import Files


def identify(base: Base, memory: Path) -> Identity:
    """Loads a base that is new or has changed, which also proves that it loads before any cluster starts."""
    stamps = [_stamp(files) for files in (base.weights, base.processor) if files]
    note = memory / f"{digest_of(base.family, stamps, base.config, ADAPTER_VERSION)}.json"
    with suppress(ValueError):
        return Identity.model_validate(read_json(note))
    if base.family == "embeddings":
        image, text = map(file_hash, base.weights.paths)
        identity = Identity(image=image, text=text)
    else:
        from unskew.models.encoder import load_adapter

        identity = load_adapter(base).identify()
    write_json(note, identity.model_dump())
    return identity


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _stamp(files: Files) -> object:
    if files.repo:
        return files.repo, files.commit, files.names
    return [(str(path), signature(path)) for path in files.paths]
