"""Images in folders, with no table. Their labels are in files beside them, or in the names of folders or files."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from unskew.data.formats import img2dataset, utkface_names
from unskew.data.formats.sidecars import read_sidecars, sidecars_of
from unskew.data.formats.tables import ID, PATH, URL, Table, table_of_records
from unskew.data.images import decoder
from unskew.data.splits import is_part, splits_in_names
from unskew.errors import InputError
from unskew.storage.paths import Address, Entry, Place

_UNREADABLE_SUFFIXES = (".heic", ".heif", ".jp2", ".jxl", ".svg", ".psd", ".dng", ".cr2", ".nef", ".arw")
"""These are images all the same, so they are listed, and then counted as rejected."""
_SHARD = re.compile(r"0[0-9]{3,}|(shard|part|batch|chunk|images?|imgs?)[ _-]?[0-9]+", re.IGNORECASE)
_PLAIN = "a folder of images"
_WITH_SIDECARS = "images with their labels in files beside them"

Folders = Sequence[Sequence[str]]
"""For each image, the names of the folders that lead to it."""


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


def name_within(root: Place, path: Address) -> str:
    return unicodedata.normalize("NFC", str(path).removeprefix(str(root)).lstrip("/"))


def list_images(root: Place, files: Sequence[Entry]) -> Table:
    """Gives a row for each image among `files`, with what the files beside it say."""
    images = images_among(files)
    if not images:
        raise InputError(f"{root} holds no images, shards or table of images")
    names = [name_within(root, image.path) for image in images]
    locations = {ID: names, PATH: [image.path for image in images], URL: [""] * len(images)}
    plain = Table(root, locations, names, "image", layout=_PLAIN)
    sidecars = sidecars_of(images, files)
    is_img2dataset = img2dataset.has_shard_files(images, files)
    count = sum(map(bool, sidecars))
    if 2 * count < len(images) and spans_folders(images) and not is_img2dataset:
        note = f"{root}: only {count} images have files beside them, so those are not read."
        return replace(plain, notes=(note,)) if count else plain

    records = read_sidecars(sidecars)
    if not any(map(img2dataset.is_record, records)):
        rows = img2dataset.records_in_tables(images, files)
        records = [row | record for row, record in zip(rows, records, strict=True)]
    layout = _WITH_SIDECARS
    if is_img2dataset or any(map(img2dataset.is_record, records)):
        layout = img2dataset.LAYOUT
        records = [img2dataset.without_bookkeeping(record) for record in records]
    elif not any(records):
        return plain
    located = [_located(record, name, image) for record, name, image in zip(records, names, images, strict=True)]
    table = table_of_records(root, zip(names, located, strict=True), "image")
    other_files = tuple(str(file) for beside in sidecars for file in beside)
    return replace(table.with_text_as_caption(), layout=layout, other_files=other_files)


def spans_folders(images: Sequence[Entry]) -> bool:
    return len({image.path.rpartition("/")[0] for image in images}) > 1


def with_labels_from_names(table: Table) -> Table:
    """Reads `CLASS/image`, `SPLIT/CLASS/image`, `SPLIT/image`, or UTKFace's names in any folders."""
    file_names = [name.rpartition("/")[2] for name in table.columns[ID]]
    if utkface_names.are_most(file_names):
        labelled = table.with_columns(utkface_names.labels_in(file_names) | table.columns)
        return replace(labelled, layout="UTKFace's file names", terms=utkface_names.TERMS)

    if table.layout == _PLAIN:
        table = _without_loose_images(table)
    may_have_classes = "label" not in table.columns and table.layout != img2dataset.LAYOUT
    table, folders = with_split_folders(table, has_classes=may_have_classes)
    classes = [names[0] if names else "" for names in folders]
    are_shards = table.layout == _WITH_SIDECARS and all(map(_SHARD.fullmatch, set(classes)))
    if not may_have_classes or are_shards or not any(classes):
        return table
    layout = "a folder per class" if table.layout == _PLAIN else f"a folder per class, of {table.layout}"
    return replace(table.with_columns({"label": classes}), layout=layout)


def with_split_folders(table: Table, *, has_classes: bool) -> tuple[Table, Folders]:
    """Reads the top folders as splits, if they are named so. It also gives each image's folders below those.

    If the folders below may be classes, either every image lies in one, or none does.
    """
    folders = _without_wrappers([name.split("/")[:-1] for name in table.columns[ID]])
    tops = {names[0] if names else "" for names in folders}
    words = splits_in_names(tops)
    are_splits = all(words.values()) and (len(set(words.values())) > 1 or all(map(is_part, tops)))
    depths = {len(names) > 1 for names in folders}
    if are_splits and (len(depths) == 1 or not has_classes):
        below = [names[1:] for names in folders]
        is_only_named_train = set(words.values()) == {"train"} and not (has_classes and any(below))
        if not is_only_named_train:
            table = table.with_split([words[names[0]] for names in folders])
        return table, below

    inside = [len(names) > 1 and is_part(names[0]) for names in folders]
    if any(inside) and has_classes:
        stray = table.columns[ID][inside.index(False)]
        raise InputError(f"{table.path} is laid out as SPLIT/CLASS/image, but for {stray}; move it into such a folder")
    return table, folders


def _located(record: dict[str, Any], name: str, image: Entry) -> dict[str, Any]:
    return record | {ID: name, PATH: image.path, URL: ""}


def _without_loose_images(table: Table) -> Table:
    """An image at the top, such as a cover, is in no class."""
    names = table.columns[ID]
    in_folders = [row for row, name in enumerate(names) if "/" in name]
    if not in_folders:
        raise InputError(
            f"{table.path} holds no folders of images; expected a folder per class, such as cat/1.jpg. Or name a "
            "table, or give a `pattern` (--pattern) for labels in the files' names"
        )
    if len(in_folders) == len(names):
        return table
    loose = [name for name in names if "/" not in name]
    note = f"{table.path}: left out {len(loose)} images that are in no folder, such as {loose[0]}."
    return replace(table.keeping(in_folders), notes=(*table.notes, note))


def _without_wrappers(folders: Folders) -> Folders:
    """Goes past a folder that holds all the others, as unpacking an archive leaves one."""
    while all(len(names) > 1 and names[0] == folders[0][0] for names in folders) and not is_part(folders[0][0]):
        folders = [names[1:] for names in folders]
    return folders
