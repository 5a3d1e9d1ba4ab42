"""Images in folders, with no table. Their folders or their file names are their labels."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from unskew.data.formats import utkface_names
from unskew.data.formats.class_names import name_classes
from unskew.data.images import decoder
from unskew.data.listing import Labels, Listing, image_listing
from unskew.data.splits import is_part, read_part
from unskew.errors import InputError
from unskew.storage.paths import Address, Entry, Place

_UNREADABLE_SUFFIXES = (".heic", ".heif", ".jp2", ".jxl", ".svg", ".psd", ".dng", ".cr2", ".nef", ".arw")
"""These are images all the same, so they are listed, and then counted as rejected."""


def visible_files(root: Address, skip: tuple[str, ...] = ()) -> list[Entry]:
    """Lists the files at any depth, but for hidden ones, macOS's leftovers, and those under a name in `skip`."""
    skipped = (*skip, "__MACOSX")

    def is_hidden(entry: Entry) -> bool:
        names = entry.path.removeprefix(str(root)).split("/")
        return any(name.startswith(".") or name in skipped for name in names)

    return [entry for entry in Place(root).entries(deep=True) if not entry.is_folder and not is_hidden(entry)]


def images_among(files: Sequence[Entry]) -> list[Entry]:
    suffixes = (*decoder.SUFFIXES, *_UNREADABLE_SUFFIXES)
    return [file for file in files if file.place.suffix in suffixes]


def read_folder(root: Place, skip: tuple[str, ...] = ()) -> Listing:
    """As `read_folders`, for all the images that `visible_files` finds."""
    return read_folders(root, images_among(visible_files(root, skip)))


def read_folders(root: Place, images: Sequence[Entry], classes: Place | None = None) -> Listing:
    """Reads `CLASS/image`, `SPLIT/CLASS/image`, or UTKFace's names in any folders."""
    files = [PurePosixPath(image.path.removeprefix(str(root)).lstrip("/")) for image in images]
    names = [file.name for file in files]
    if utkface_names.are_most(names):
        return replace(_listing(root, files, utkface_names.labels_in(names)), terms=utkface_names.TERMS)

    files = [file for file in files if len(file.parts) > 1]
    if not files:
        raise InputError(
            f"{root} holds no folders of images; expected a folder per class, such as cat/1.jpg, or name a table"
        )
    if _has_split_folders(root, files):
        parts = [read_part(file.parts[0], root) for file in files]
        labels = [file.parts[1] for file in files]
    else:
        parts = None
        labels = [file.parts[0] for file in files]
    return _listing(root, files, {"label": name_classes(labels, classes)}, parts)


def _has_split_folders(root: Place, files: Sequence[PurePosixPath]) -> bool:
    """Either every image lies in `SPLIT/CLASS/`, or none does."""
    outside = [file for file in files if len(file.parts) < 3 or not is_part(file.parts[0])]
    if outside and len(outside) < len(files):
        raise InputError(f"{root} is laid out as SPLIT/CLASS/image, but for {outside[0]}; move it into such a folder")
    return not outside


def _listing(root: Place, files: Sequence[PurePosixPath], labels: Labels, parts: list[str] | None = None) -> Listing:
    names = [str(file) for file in files]
    ids = [unicodedata.normalize("NFC", name) for name in names]
    return image_listing(ids, [str(root / name) for name in names], parts=parts, labels=labels)
