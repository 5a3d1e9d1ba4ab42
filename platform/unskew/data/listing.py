"""A data set as its files describe it, before it is split and before any image has been opened."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa

from unskew.data.spelling import fold, tidy
from unskew.errors import InputError
from unskew.storage.hashing import digest_of

EMPTY_CELLS = frozenset({"", "n/a", "#n/a", "nan", "null"})
"""What spreadsheets and data frames write into an empty cell. `NA` and `None` can be real groups."""

Cells = Sequence[str | None]
Labels = Mapping[str, Sequence[str]]
_TEXT_LISTS = pa.list_(pa.string())


@dataclass(frozen=True)
class Terms:
    """Where a public data set comes from, and what may be done with it."""

    source: str
    labellers: str
    licence: str
    commercial: bool = True
    training: bool = True
    """Whether a model may be fitted or selected on it."""
    caveat: str | None = None
    """It is repeated in every result that uses the set."""


class Note(NamedTuple):
    """Something that was read otherwise than it is written, or was left out."""

    text: str
    attribute: str | None = None
    """If it concerns one attribute, only a job that uses that repeats it."""


@dataclass(frozen=True)
class Listing:
    """All the items of a data set, in the source's order. `image_listing` and `text_listing` make one."""

    rows: pa.Table
    """Every listing has the columns `id`, `hash`, `part` and `cluster`. A cell is null where the source is silent.

    Images also have `path`, `url`, `problem` and `captions`. Text also has `texts`.
    """
    labels: pa.Table
    """For the same rows, a column for each attribute, and `label` for the class. A cell is null where unlabelled."""
    queries: bool = False
    """Whether the images' captions are queries. Equal ones are then one query, and an image needs none."""
    terms: Terms | None = None
    unit: str = "images"
    """What a report calls the items."""
    is_log: bool = False
    """Whether its rows are a search's results, each with its query and its rank, and so no pool of images."""
    is_from_label: bool = False
    """Whether it is a table of `unskew label`, most of whose rows are there because some model ranked them high."""
    unanswered: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By attribute, the ids of the images with a cell that is not filled in. They may yet have a group."""
    layout: str = "a named set"
    """How its files were read, in a few words."""
    source: str = ""
    """The first of the user's tables, or their folder."""
    other_files: Sequence[str] = ()
    """The files that were read beside those that the user named."""
    split_names: Sequence[str] = ()
    """What the user's data calls each row's split, such as `restval`."""
    notes: Sequence[Note] = ()
    doubts: Mapping[str, str] = field(default_factory=dict)
    """By attribute, why it cannot be measured until the user says what its labels mean."""
    one_hot_columns: frozenset[str] = frozenset()
    """The columns that together make another attribute."""
    advice_on_missing: str | None = None
    """Where the images may be, if they are not where the data says."""

    def noting(self, notes: Sequence[str]) -> "Listing":
        return replace(self, notes=[*self.notes, *map(Note, notes)])

    @property
    def is_text(self) -> bool:
        return "texts" in self.rows.column_names

    @property
    def captioned(self) -> bool:
        """Whether it lists images, and the source gives captions."""
        return not self.is_text and bool(self.rows["captions"].null_count < len(self.rows))


def as_log_advice(table: object) -> str:
    return (
        f"{table} is a log of search results, and ranking its images afresh would say nothing of that search; run: "
        f"unskew audit results:{table} --data CATALOGUE, where CATALOGUE lists all the images, with their labels"
    )


def image_listing(
    ids: Sequence[str],
    paths: Sequence[str],
    *,
    parts: Cells | None = None,
    clusters: Cells | None = None,
    captions: Sequence[Sequence[str]] | None = None,
    labels: Labels | None = None,
    urls: Cells | None = None,
    hashes: Cells | None = None,
    problems: Cells | None = None,
) -> Listing:
    """Lists images. One that is not at its path is downloaded from its URL, when it is first needed.

    An image that lies inside another file has been read already, and so has its hash or its problem.
    """
    count = len(ids)
    rows = {
        "id": _column(ids, count),
        "path": _column(paths, count),
        "part": _column(parts, count),
        "cluster": _column(clusters, count),
        "url": _column(urls, count),
        "hash": _column(hashes, count),
        "problem": _column(problems, count),
        "captions": pa.array(captions, _TEXT_LISTS) if captions else pa.nulls(count, _TEXT_LISTS),
    }
    return Listing(pa.table(rows), label_table(labels))


def text_listing(
    items: Sequence[Sequence[str]],
    unit: str,
    where: object,
    *,
    parts: Cells | None = None,
    clusters: Cells | None = None,
    labels: Labels | None = None,
) -> Listing:
    """Lists items that each consist of one or more texts. The hash of an item's texts is also its id."""
    if not items:
        raise InputError(f"{where} holds no {unit}")
    hashes = pa.array([digest_of(list(item)) for item in items], pa.string())
    rows = {
        "id": hashes,
        "part": _column(parts, len(items)),
        "cluster": _column(clusters, len(items)),
        "hash": hashes,
        "texts": pa.array(items, _TEXT_LISTS),
    }
    return Listing(pa.table(rows), label_table(labels), unit=unit)


def _column(cells: Cells | None, count: int) -> pa.Array:
    """An empty cell is null, and so is every cell of a column that the source lacks."""
    if not cells:
        return pa.nulls(count, pa.string())
    return pa.array([cell or None for cell in cells], pa.string())


def label_table(labels: Labels | None) -> pa.Table:
    return pa.table({attribute: _in_one_spelling(cells) for attribute, cells in (labels or {}).items()})


def _in_one_spelling(cells: Sequence[str]) -> pa.Array:
    """`Male`, `male` and `Male ` are one group, which goes by its commonest spelling."""
    counts = Counter(cells)
    commonest: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        if fold(spelling) not in EMPTY_CELLS:
            commonest.setdefault(fold(spelling), tidy(spelling))
    groups = {spelling: commonest.get(fold(spelling)) for spelling in counts}
    return pa.array([groups[cell] for cell in cells], pa.string())
