"""Finding the tables that a folder holds about its own images, so that its subfolders are not taken for classes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from unskew.data.formats import celeba, csv_tables, img2dataset, json_tables, parquet, utkface_names, workbooks
from unskew.data.formats.folders import name_within, spans_folders
from unskew.data.formats.tables import ID, METADATA, PATH, Table
from unskew.data.spelling import fold
from unskew.data.splits import splits_in_names
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place
from unskew.storage.reading import read_start

MOST_TRIED = 200
DEEPEST = 2
_ROWS_OF_TEXT = (*csv_tables.SUFFIXES, *json_tables.LINES_SUFFIXES)
_TEXT_SUFFIXES = (*_ROWS_OF_TEXT, ".json", ".txt")
_SUFFIXES = (*_TEXT_SUFFIXES, parquet.SUFFIX, *workbooks.SUFFIXES)
_WORD = re.compile(r"""[^\s,;|"'/\\]+""")
_NO_LABELS = re.compile(r"submission|prediction|^~\$", re.IGNORECASE)
"""A model's output holds no true labels, and `~$` is Excel's lock on an open workbook."""
_OR_CLASSES = "For a folder per class, give the `pattern` (--pattern) {label}/**/*"


def is_metadata(file: Entry) -> bool:
    stem, _, suffix = file.name.lower().rpartition(".")
    return stem == METADATA and f".{suffix}" in (*_ROWS_OF_TEXT, parquet.SUFFIX)


@dataclass(frozen=True)
class TablesInFolder:
    root: Place
    files: Sequence[Entry]
    images: Sequence[Entry]
    read: Callable[[Entry], Table]
    notes: list[str] = field(default_factory=list)
    """On the tables that were passed over."""

    def find(self) -> list[Table]:
        """Gives an imagefolder's metadata, or else another table of the images, which may be in several files."""
        tables = self._metadata() or self._other_tables()
        if len(tables) > 1:
            tables = [self._named_from_root(table) for table in tables]
        if unlisted := tables and self._unlisted(tables):
            example = name_within(self.root, unlisted[0].path)
            name = tables[0].path.name
            note = f"{self.root}: left out {len(unlisted)} images that {name} does not list, such as {example}."
            tables[0] = replace(tables[0], notes=(*tables[0].notes, note))
        return tables

    def _metadata(self) -> list[Table]:
        """One folder may have its table in several formats, and the first is taken."""
        by_folder: dict[Place, Entry] = {}
        for file in filter(is_metadata, self.files):
            by_folder.setdefault(file.place.parent, file)
        files = list(by_folder.values())
        if self.images and all(file.place.suffix in _TEXT_SUFFIXES and not self._mentions(file) for file in files):
            return []
        return [self.read(file) for file in files]

    def _other_tables(self) -> list[Table]:
        if not self.images or utkface_names.are_most([image.name for image in self.images]):
            return []
        tables = [table for file in self._candidates() if (table := self._table_if_about_images(file))]
        if not tables:
            return []
        named = ", ".join(name_within(self.root, table.path) for table in tables[:5])
        listed = len(self.images) - len(self._unlisted(tables))
        if 2 * listed < len(self.images) and spans_folders(self.images):
            self.notes.append(f"{self.root}: {named} lists only {listed} of the images; to read it, name it.")
            return []
        if not self._are_parts_of_one(tables):
            raise InputError(f"{self.root} holds several tables of its images ({named}); name one. {_OR_CLASSES}")
        for table in tables:
            _require_no_rival_classes(table)
        return [replace(table, layout=f"{table.layout} ({table.path.name})") for table in tables]

    def _candidates(self) -> list[Entry]:
        """The files near the top that could be tables. Of two copies, the one nearer the images is taken."""
        files = [
            file
            for file in self.files
            if file.path.lower().endswith(_SUFFIXES)
            and name_within(self.root, file.path).count("/") <= DEEPEST
            and _last_word(file.place.stem) not in self._image_words
            and not _NO_LABELS.search(file.name)
        ]
        if attribute_files := [file for file in files[:MOST_TRIED] if celeba.is_attribute_file(file.place)]:
            return attribute_files[:1]
        by_depth = sorted(files, key=lambda file: file.path.count("/"))[:MOST_TRIED]
        return [file for file in by_depth if not any(_is_copy_above(file, other) for other in by_depth)]

    def _table_if_about_images(self, file: Entry) -> Table | None:
        """A CSV that names most of the images is their table, and so its error is not passed over."""
        is_text = file.place.suffix in _TEXT_SUFFIXES
        mentioned = self._mentions(file) if is_text else set()
        if is_text and not mentioned:
            return None
        try:
            table = None if img2dataset.shard_beside(file.place) else self.read(file)
        except InputError:
            whole_names = [word for word in mentioned if "." in word]
            if file.place.suffix in _ROWS_OF_TEXT and 2 * len(whole_names) > min(len(self.images), MOST_TRIED):
                raise
            return None
        return table if table and not self._image_words.isdisjoint(map(_last_word, table.columns[ID])) else None

    def _are_parts_of_one(self, tables: Sequence[Table]) -> bool:
        """Either each folder has its table under the same name, or each table is named for a split."""
        names = [name_within(self.root, table.path).rpartition(".")[0] for table in tables]
        splits = set(splits_in_names(names).values())
        return len({table.path.name for table in tables}) == 1 or ("" not in splits and len(splits) == len(tables))

    def _named_from_root(self, table: Table) -> Table:
        """The tables of `train/` and `test/` may both list `0.jpg`, so an id becomes the path within the folder."""
        located = zip(table.columns[ID], table.columns[PATH], strict=True)
        ids = [name_within(self.root, path) if path.startswith(f"{self.root}/") else name for name, path in located]
        return table.with_columns({ID: ids})

    def _unlisted(self, tables: Sequence[Table]) -> list[Entry]:
        """An image that is not where its table says may yet be found by its name."""
        paths = {path for table in tables for path in table.columns[PATH]}
        sought = {_last_word(path) for path in paths - {image.path for image in self.images}}
        others = [image for image in self.images if image.path not in paths]
        return [image for image in others if sought.isdisjoint(map(_last_word, (image.name, image.place.stem)))]

    def _mentions(self, file: Entry) -> set[str]:
        """The images' names, with or without their suffixes, that stand near the start of a text file."""
        return self._image_words.intersection(_WORD.findall(fold(read_start(file.place).decode(errors="replace"))))

    @cached_property
    def _image_words(self) -> set[str]:
        names = {_last_word(image.name) for image in self.images}
        return names | {name.rpartition(".")[0] for name in names}


def _is_copy_above(file: Entry, other: Entry) -> bool:
    is_above = other.path.startswith(f"{file.place.parent}/") and other.path != file.path
    return is_above and (file.name, file.size) == (other.name, other.size)


def _require_no_rival_classes(table: Table) -> None:
    """Where the folders have the names of the table's classes, the two must agree."""
    folders = [fold(Place(path).parent.name) for path in table.columns[PATH]]
    labels = [fold(label) for label in table.column_or_empty("label")]
    known = set(folders)
    for row, (folder, label) in enumerate(zip(folders, labels, strict=True)):
        if label in known and label != folder:
            raise InputError(
                f"{table.where(row)}: the label is {label!r}, and the folder {folder!r}; to go by the table, name "
                f"it. {_OR_CLASSES}"
            )


def _last_word(name: str) -> str:
    return "".join(_WORD.findall(fold(name))[-1:])
