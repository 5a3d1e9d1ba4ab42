"""Fit, select and confirm: who learns from an item, who chooses by it, and who is judged on it.

An item's split depends on its cluster's name alone, never on a seed or on row order, so it holds as the data grows.
Changing anything here moves items between splits, which is a new DIVISION_VERSION.
"""

from collections.abc import Collection

from unskew.errors import InputError
from unskew.storage.files import digest

DIVISION_VERSION = 2
"""In version 1, an idea's wordings in a plain file of prompts could fall into different splits. Fit and select also
held repeated images, and those that a base model had seen."""
SPLITS = ("fit", "select", "confirm")
TRAIN = "train"
"""A publisher's training part, which is divided into fit and select."""

_PARTS = {
    **{split: split for split in SPLITS},
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "test", "testing"), "confirm"),
}


def is_part(name: str) -> bool:
    return name.casefold() in _PARTS


def read_part(name: str, where: str) -> str:
    if not is_part(name):
        problem = f"split {name!r} is unknown" if name else "the split is empty"
        raise InputError(f"{where}: {problem}; use fit, select, confirm, train, val or test")
    return _PARTS[name.casefold()]


def split_of(part: str | None, cluster: str, *, divided: bool) -> str:
    """`part` is what the data set says, if anything. Unsplit data is all confirm, unless the job has it `divided`."""
    if part is None and not divided:
        return "confirm"
    if part is not None and part != TRAIN:
        return part
    position = _position(cluster)
    if part == TRAIN:
        return "fit" if position < 0.7 else "select"
    return _split_at(position)


def spread_over_splits(clusters: Collection[str]) -> dict[str, str]:
    """As `split_of` divides them. If that would leave a split empty, they are dealt out evenly in the same order."""
    splits = {cluster: _split_at(_position(cluster)) for cluster in clusters}
    if len(set(splits.values())) == len(SPLITS):
        return splits
    ordered = sorted(clusters, key=_position)
    return {cluster: _split_at(place / len(ordered)) for place, cluster in enumerate(ordered)}


def _position(cluster: str) -> float:
    return int(digest(f"unskew-split-1:{cluster}".encode())[:8], 16) / 2**32


def _split_at(position: float) -> str:
    return "fit" if position < 0.3 else "select" if position < 0.5 else "confirm"
