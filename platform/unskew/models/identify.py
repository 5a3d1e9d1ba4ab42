"""A base's tower hashes, worked out once and then remembered by hub commit or by file size and time."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from unskew.models.files.hub import Files
from unskew.models.model import ADAPTER_VERSION, LANGUAGE, Base, Identity
from unskew.storage.files import digest_of, read_json, read_text, signature, write_json
from unskew.storage.paths import Place

TOKENS = 16
"""In a usual sentence. A token costs two operations for each weight."""


def identify(base: Base, memory: Place) -> Identity:
    """Loads a dual encoder that is new or has changed, which also proves that it runs before any cluster starts."""
    sources = [files for files in (base.weights, base.processor) if files]
    known = base.family, list(map(_stamp, sources)), base.config, ADAPTER_VERSION, list(Identity.model_fields)
    note = memory / f"{digest_of(*known)}.json"
    with suppress(ValueError):
        return Identity.model_validate(read_json(note))
    if base.family == "embeddings":
        image, text = map(file_hash, base.weights.paths)
        identity = Identity(image=image, text=text)
    elif base.family in LANGUAGE or base.family == "chat":
        whole = digest_of([{path.name: file_hash(path) for path in files.paths} for files in sources], base.config)
        weights = sum(path.stat().st_size for path in base.weights.paths)
        halves = base.family != "chat" and re.search(r'dtype": "b?float16', read_text(base.weights.paths[0]))
        identity = Identity(image="none", text=whole, operations={"text": TOKENS * weights / (1 if halves else 2)})
    elif base.family == "generative":  # by its files, since it may be too large to load here
        from unskew.models.families.generative.generator import operations_per_picture

        operations = {"image": operations_per_picture(base)}
        whole = digest_of([{path.name: file_hash(path) for path in files.paths} for files in sources], base.config)
        identity = Identity(image=whole, text=whole, operations=operations)
    else:
        from unskew.models.runtime.adapter import loading
        from unskew.models.runtime.encoder import count_operations, load_adapter

        adapter = load_adapter(base)
        with loading(base):  # a run that diverged has NaN in its logit scale too
            identity = adapter.identify().model_copy(update={"operations": count_operations(adapter)})
    write_json(note, identity.model_dump())
    return identity


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _stamp(files: Files) -> object:
    if files.repo:
        return files.repo, files.commit, files.names
    return files.origins or [(str(path), signature(path)) for path in files.paths]
