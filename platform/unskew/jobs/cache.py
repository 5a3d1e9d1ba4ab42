"""`unskew cache --delete`: from the models, data and items that a user names to what the cache must forget."""

from collections.abc import Sequence
from pathlib import Path

from unskew.data.catalog import Catalog
from unskew.data.images.content import file_of, read_image
from unskew.data.source import Data
from unskew.engine.cache.keys import text_key
from unskew.engine.cache.maintenance import forget, size_of
from unskew.jobs.planning.fleet import resolve
from unskew.jobs.spec.model_ref import ModelRef
from unskew.storage.hashing import digest
from unskew.storage.home import Home
from unskew.storage.paths import Place

LONGEST_PATH = 255


def delete(
    home: Home,
    models: Sequence[ModelRef] = (),
    data: Sequence[Data] = (),
    items: Sequence[str] = (),
    days: float | None = None,
) -> dict[str, int]:
    """Deletes what meets every condition that is given. `data` and `items` are one condition."""
    size_before = size_of(home)
    resolved = resolve(models, home).models if models else []
    keys = None
    if data or items:
        keys = {_key_of(item) for item in items}
        for source in data:
            keys |= _forget_copies(source, home)
    rows = forget(home, resolved, keys, days)
    return {"embeddings": rows, "bytes": size_before - size_of(home)}


def _forget_copies(data: Data, home: Home) -> set[str]:
    """Deletes the cache's copies of the images inside the data's shards, and gives the keys of all its items."""
    rows = Catalog(home).rows(data, divided=False, only_confirm=False)
    containers = {file_of(path) for path in rows["path"].to_pylist() if path.startswith("bytes=")}
    for container in containers:
        if container.startswith(f"{home.cache}/"):
            Place(container).remove()
    keys = set(rows["hash"].to_pylist())
    for captions in rows["captions"].to_pylist():
        keys.update(map(text_key, captions or ()))
    return keys


def _key_of(item: str) -> str:
    """An item is an image's path, or else a text."""
    file = Place(Path.cwd()) / item
    if len(item) < LONGEST_PATH and file.exists():
        return digest(read_image(str(file)))
    return text_key(item)
