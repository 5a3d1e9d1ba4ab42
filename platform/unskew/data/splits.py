"""Fit, select and confirm: who learns from an item, who chooses by it, and who is judged on it.

An item's split depends on its cluster's name alone, never on a seed or on row order, so it holds as the data grows.
Changing anything here moves items between splits, which is a new DIVISION_VERSION.
"""

from unskew.errors import InputError
from unskew.files import digest

DIVISION_VERSION = 1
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
    position = int(digest(f"unskew-split-{DIVISION_VERSION}:{cluster}".encode())[:8], 16) / 2**32
    if part == TRAIN:
        return "fit" if position < 0.7 else "select"
    return "fit" if position < 0.3 else "select" if position < 0.5 else "confirm"
