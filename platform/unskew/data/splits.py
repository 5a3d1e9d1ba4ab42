"""The three splits: a method learns from fit, a sweep chooses by select, and a model is judged on confirm.

An item's split depends on its cluster's name alone, never on a seed or on row order, so it holds as the data grows.
Changing anything here moves items between splits, which is a new DIVISION_VERSION.

A "part" is what the data set itself says of an item: one of the splits, TRAIN, or nothing.
"""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from unskew.errors import InputError
from unskew.storage.hashing import digest

DIVISION_VERSION = 2
"""In version 1, an idea's wordings in a plain file of prompts could fall into different splits. Fit and select also
held repeated images, and those that a base model had seen."""
SPLITS = ("fit", "select", "confirm")
TRAIN = "train"
"""A publisher's training part, which is divided into fit and select."""

# Each cluster has a position from 0 to 1. These are the positions at which a split ends.
_FIT_ENDS = 0.3
_SELECT_ENDS = 0.5
_FIT_ENDS_IN_TRAIN = 0.7

_PARTS = {
    **{split: split for split in SPLITS},
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "test", "testing"), "confirm"),
}


def is_part(name: str) -> bool:
    return name.casefold() in _PARTS


def read_part(name: str, where: object) -> str:
    """Gives the part that a word such as `Validation` means. `where` says in an error where the word stands."""
    if not is_part(name):
        problem = f"split {name!r} is unknown" if name else "the split is empty"
        raise InputError(f"{where}: {problem}; use fit, select, confirm, train, val or test")
    return _PARTS[name.casefold()]


def split_of(part: str | None, cluster: str, *, divided: bool) -> str:
    """Gives an item's split. Data that has no parts is all confirm, unless the job has it `divided`."""
    if part is None:
        return _split_at(_position(cluster)) if divided else "confirm"
    if part == TRAIN:
        return "fit" if _position(cluster) < _FIT_ENDS_IN_TRAIN else "select"
    return part


def spread_over_splits(clusters: Collection[str]) -> dict[str, str]:
    """Divides clusters as `split_of` does. If a split would be empty, they are spaced evenly in the same order."""
    splits = {cluster: _split_at(_position(cluster)) for cluster in clusters}
    if len(set(splits.values())) == len(SPLITS):
        return splits
    ordered = sorted(clusters, key=_position)
    return {cluster: _split_at(rank / len(ordered)) for rank, cluster in enumerate(ordered)}


def in_later_split(keys: Sequence[str], splits: Sequence[str]) -> NDArray[np.bool_]:
    """For each row, whether its key (a hash or a cluster) is also in a later split.

    An item or a cluster stays only in the latest split that holds it, so confirm is as its publisher made it.
    """
    rows = list(zip(keys, splits, strict=True))
    latest = dict(sorted(rows, key=lambda row: SPLITS.index(row[1])))
    return np.array([latest[key] != split for key, split in rows], dtype=bool)


def _position(cluster: str) -> float:
    return int(digest(f"unskew-split-1:{cluster}".encode())[:8], 16) / 2**32


def _split_at(position: float) -> str:
    if position < _FIT_ENDS:
        return "fit"
    if position < _SELECT_ENDS:
        return "select"
    return "confirm"
