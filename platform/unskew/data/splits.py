"""The three splits: a method learns from fit, a sweep chooses by select, and a model is judged on confirm.

An item's split depends on its cluster's name alone, never on a seed or on row order, so it holds as the data grows.
Changing anything here moves items between splits, which is a new DIVISION_VERSION.

A "part" is what the data set itself says of an item: one of the splits, TRAIN, or nothing.
"""

import re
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
    **dict.fromkeys(("train", "training", "restval"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "test", "testing"), "confirm"),
}
_FILLER = re.compile("(set|data|dataset|split|part|fold|list|file|image|img|photo|label|annotation|caption|metadata)s?")


def is_part(name: str) -> bool:
    return name.casefold() in _PARTS


def splits_in_names(paths: Collection[str]) -> dict[str, str]:
    """Gives each path the first split that one of its names stands for, or "". `eval` counts as `test`.

    `train2017` and `test_images` stand for splits. `train_driver` does only beside a name such as `val_driver`.
    """
    names = {name for path in paths for name in path.split("/")}
    readings = {name: reading for name in names if (reading := _split_and_rest(name))}
    words_by_rest: dict[tuple[str, ...], set[str]] = {}
    for word, rest in readings.values():
        words_by_rest.setdefault(rest, set()).add(word)
    words = {name: word for name, (word, rest) in readings.items() if not rest or len(words_by_rest[rest]) > 1}
    return {path: next((words[name] for name in path.split("/") if name in words), "") for path in paths}


def _split_and_rest(name: str) -> tuple[str, tuple[str, ...]] | None:
    """Gives the split that a name mentions, and its other words, but for those that any split's name may have."""
    words = ["test" if word in ("eval", "evaluation") else word for word in re.findall(r"[^\W\d_]+", name.casefold())]
    split = next(filter(is_part, words), None)
    if split is None:
        return None
    return split, tuple(word for word in words if word != split and not _FILLER.fullmatch(word))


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
