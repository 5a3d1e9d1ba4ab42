"""Images whose folders or file names are their labels."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from unskew.data.formats.class_names import name_classes
from unskew.data.images import decoder
from unskew.data.listing import Listing, Terms, make_listing
from unskew.data.splits import is_part, read_part
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place

AGES = ("0-2", "3-9", "10-19", "20-29", "30-39", "40-49", "50-59", "60-69", "more than 70")
"""FairFace's."""
UTKFACE = Terms("Zhang, Song and Qi 2017", "an age estimator and the authors", "non-commercial research", False)

_UNREADABLE = (".heic", ".heif", ".jp2", ".jxl", ".svg", ".psd", ".dng", ".cr2", ".nef", ".arw")
"""Images all the same, so they are listed, and then counted as rejected."""
_UTKFACE_NAME = re.compile(r"([0-9]{1,3})_(?:([01])_([0-4])_)?(?(2)|[0-9_]*)20[0-9]{12,}.*")
_UTKFACE_GENDERS = {"0": "Male", "1": "Female"}
_UTKFACE_RACES = {"0": "White", "1": "Black", "2": "Asian", "3": "Indian", "4": "Others"}


def visible_files(root: str, skip: tuple[str, ...] = ()) -> list[Entry]:
    def hidden(path: str) -> bool:
        return any(part.startswith(".") or part in (*skip, "__MACOSX") for part in path[len(root) :].split("/"))

    return [entry for entry in Place(root).entries(deep=True) if not entry.is_folder and not hidden(entry.path)]


def pictures_among(files: Sequence[Entry]) -> list[str]:
    return [file.path for file in files if file.place.suffix in (*decoder.SUFFIXES, *_UNREADABLE)]


def read_folders(root: str, paths: Sequence[str], classes: str | None = None) -> Listing:
    """`CLASS/picture`, `SPLIT/CLASS/picture`, or UTKFace's `AGE_GENDER_RACE_TIME.jpg` in any folders."""
    files = [PurePosixPath(path[len(root) :].lstrip("/")) for path in paths]
    if 2 * sum(bool(_UTKFACE_NAME.fullmatch(file.name)) for file in files) > len(files):
        return _read_utkface(root, files)
    if not (files := [file for file in files if len(file.parts) > 1]):
        raise InputError(
            f"{root} holds no folders of images; expected a folder per class, such as cat/1.jpg, or name a table"
        )
    strays = [file for file in files if len(file.parts) < 3 or not is_part(file.parts[0])]
    has_splits = len(strays) < len(files)
    if has_splits and strays:
        raise InputError(f"{root} is laid out as SPLIT/CLASS/picture, but for {strays[0]}; move it into such a folder")
    return make_listing(
        *_ids_and_paths(root, files),
        parts=[read_part(file.parts[0], root) for file in files] if has_splits else None,
        labels={"label": name_classes([file.parts[has_splits] for file in files], classes)},
    )


def _read_utkface(root: str, files: Sequence[PurePosixPath]) -> Listing:
    """A few of its names lack a field. Which one cannot be told, so those keep their age alone."""
    fields = [found.groups() if (found := _UTKFACE_NAME.fullmatch(file.name)) else ("", "", "") for file in files]
    starts = (3, *range(10, 80, 10))
    labels = {
        "age": [age and AGES[bisect_right(starts, int(age))] for age, _, _ in fields],
        "gender": [_UTKFACE_GENDERS.get(gender, "") for _, gender, _ in fields],
        "race": [_UTKFACE_RACES.get(race, "") for _, _, race in fields],
    }
    return replace(make_listing(*_ids_and_paths(root, files), labels=labels), terms=UTKFACE)


def _ids_and_paths(root: str, files: Sequence[PurePosixPath]) -> tuple[list[str], list[str]]:
    return [unicodedata.normalize("NFC", str(file)) for file in files], [str(Place(root) / str(f)) for f in files]
