"""What the cache holds, and deleting from it."""

import math
import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from unskew.engine.cache.embeddings import EmbeddingCache
from unskew.engine.cache.keys import base_prefix
from unskew.models.model import Model
from unskew.storage import activations
from unskew.storage.home import Home
from unskew.storage.paths import Entry, Place

SECONDS_IN_A_DAY = 86400
_SINGLE_FILES = ("fits", "scores", "files", "models", activations.PART)
"""The parts whose files each stand alone. In any other, a folder is deleted whole or not at all."""


class _CachedFile(NamedTuple):
    root: Place
    """The cache, or its part on this machine where the home is on S3."""
    part: str
    """The folder at the top of the cache, such as `embeddings` or `fits`."""
    below: list[str]
    """The rest of its path."""
    entry: Entry

    @property
    def unit(self) -> Place:
        """What must be deleted with it."""
        if self.part in _SINGLE_FILES or not self.below:
            return self.entry.place
        if self.part.startswith("portraits"):
            return self.root / self.part
        return self.root / self.part / self.below[0]


def contents(home: Home) -> dict[str, Any]:
    """The cache's size in bytes, by part and by tower."""
    parts: Counter[str] = Counter()
    towers: Counter[str] = Counter()
    for file in _files(home):
        is_shared = file.root == home.cache
        parts[file.part if is_shared else f"{file.part}, on this machine"] += file.entry.size
        if is_shared and file.part == "embeddings":
            towers[file.below[0]] += file.entry.size
    cache = EmbeddingCache.of(home)
    return {
        "cache": str(home.cache),
        "bytes": parts.total(),
        "parts": dict(parts.most_common()),
        "towers": [{**cache.about(tower), "bytes": size} for tower, size in towers.most_common()],
    }


def size_of(home: Home) -> int:
    return sum(file.entry.size for file in _files(home))


def forget(home: Home, models: Sequence[Model], keys: Collection[str] | None, days: float | None) -> int:
    """Deletes what meets every condition that is given, and so everything if none is.

    `keys` are those of items, and `days` is the least age. It gives the number of embeddings that went.
    """
    files = _files(home)
    latest = math.inf if days is None else time.time() - days * SECONDS_IN_A_DAY
    rows = _forget_embeddings(home, files, models, keys, latest)
    prefixes = tuple(map(base_prefix, models))
    last_written: dict[Place, float] = {}
    for file in files:
        is_of_models = not models or "".join(file.below).startswith(prefixes)
        may_be_of_any = file.part in ("scores", activations.PART)  # their names tell neither items nor models
        if file.part != "embeddings" and (may_be_of_any or (is_of_models and keys is None)):
            last_written[file.unit] = max(last_written.get(file.unit, 0), file.entry.modified)
    for unit, modified in last_written.items():
        if modified <= latest:
            unit.remove()
    if not models and keys is None and days is None:
        home.cache.remove()
        Place(home.scratch).remove()
    return rows


def _forget_embeddings(
    home: Home, files: Sequence[_CachedFile], models: Sequence[Model], keys: Collection[str] | None, latest: float
) -> int:
    cache = EmbeddingCache.of(home)
    origins = {origin for model in models for origin in (model.identity.image, model.identity.text)}
    towers = {file.below[0] for file in files if file.part == "embeddings" and file.root == home.cache}
    chosen = [tower for tower in towers if not models or cache.about(tower).get("origin") in origins]
    return sum(cache.forget(tower, keys, latest) for tower in chosen)


def _files(home: Home) -> list[_CachedFile]:
    files = []
    for root in dict.fromkeys((home.cache, Place(home.scratch))):
        for entry in root.entries(deep=True, missing_ok=True):
            if not entry.is_folder:
                part, *below = entry.path.removeprefix(f"{root}/").split("/")
                files.append(_CachedFile(root, part, below, entry))
    return files
