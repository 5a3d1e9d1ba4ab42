"""`unskew cache`: what the cache holds, and deleting from it."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unskew.data.catalog import Catalog
from unskew.data.images.content import file_of, read_picture
from unskew.data.source import Data
from unskew.engine.cache.embeddings import EmbeddingCache
from unskew.engine.engine import origin_of
from unskew.engine.items import text_key
from unskew.jobs.planning.fleet import resolve
from unskew.jobs.planning.references import ModelRef
from unskew.storage.files import digest
from unskew.storage.home import Home
from unskew.storage.paths import Entry, Place

_SINGLE_FILES = ("fits", "scores", "files", "models", "charts")
"""The parts whose files stand alone. In any other, what belongs together has a folder, and goes together."""


def contents(home: Home) -> dict[str, Any]:
    parts, towers = Counter[str](), Counter[str]()
    for root, (part, *below), entry in _files(home):
        parts[part if root == home.cache else f"{part}, on this machine"] += entry.size
        if root == home.cache and part == "embeddings":
            towers[below[0]] += entry.size
    cache = EmbeddingCache.of(home)
    return {
        "cache": str(home.cache),
        "bytes": parts.total(),
        "parts": dict(parts.most_common()),
        "towers": [{**cache.about(tower), "bytes": size} for tower, size in towers.most_common()],
    }


def delete(
    home: Home,
    models: Sequence[ModelRef] = (),
    data: Sequence[Data] = (),
    items: Sequence[str] = (),
    days: float | None = None,
) -> dict[str, int]:
    """What meets every condition that is given, and so everything if none is. `data` and `items` are one condition."""
    cache, before = EmbeddingCache.of(home), contents(home)["bytes"]
    fleet = resolve(models, home).models if models else []
    origins = {own for model in fleet for own in (model.identity.image, model.identity.text)}
    keys = {key for own in data for key in _forgotten(own, home)} | {_key_of(item) for item in items}
    newest: dict[str, float] = {}
    rows, latest = 0, time.time() - days * 86400 if days is not None else float("inf")
    for root, (part, *below), entry in _files(home):
        if part == "embeddings":
            ours = root == home.cache and (not fleet or cache.about(below[0]).get("origin") in origins)
            if ours and entry.name.endswith(".parquet") and entry.modified <= latest:
                rows += cache.forget(below[0], entry.name, keys if data or items else None)
            continue
        fitted = not fleet or "".join(below).startswith(tuple(map(origin_of, fleet)))
        if part == "scores" or (fitted and not (data or items)):  # scores name their items and models
            alone = part in _SINGLE_FILES or not below
            whole = entry.path if alone else str(root / part / ("" if part.startswith("portraits") else below[0]))
            newest[whole] = max(newest.get(whole, 0), entry.modified)
    for path in (path for path, modified in newest.items() if modified <= latest):
        Place(path).remove()
    if not (fleet or data or items or days is not None):
        home.cache.remove()
        Place(home.scratch).remove()
    return {"embeddings": rows, "bytes": before - contents(home)["bytes"]}


def _files(home: Home) -> list[tuple[Place, list[str], Entry]]:
    return [
        (root, entry.path[len(str(root)) + 1 :].split("/"), entry)
        for root in dict.fromkeys((home.cache, Place(home.scratch)))
        for entry in Place(root).entries(deep=True, missing_ok=True)
        if not entry.is_folder
    ]


def _forgotten(data: Data, home: Home) -> set[str]:
    """Gives its items' keys."""
    rows = Catalog(home).rows(data, divided=False, only_confirm=False)
    for file in {file_of(path) for path in rows["path"].to_pylist() if path.startswith("bytes=")}:
        if file.startswith(f"{home.cache}/"):  # copies of the images that a Parquet file or an archive holds
            Place(file).remove()
    return {*rows["hash"].to_pylist(), *(text_key(text) for own in rows["captions"].to_pylist() for text in own or ())}


def _key_of(item: str) -> str:
    path = str(Place(Path.cwd()) / item)
    return digest(read_picture(path)) if len(item) < 255 and Place(path).find() else text_key(item)
