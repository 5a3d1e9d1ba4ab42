"""A team's table that labels a whole large index. Only its first pages are resampled, and no file is looked for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow as pa

from unskew.data.answers.reading import Answers, answers_in
from unskew.data.answers.table_file import read_label_table
from unskew.data.demographics import plain_attributes
from unskew.data.index.opening import open_index
from unskew.data.pool_labels import GivenLabels
from unskew.data.search_pool import Rows, SearchPool
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place

LEAST_ROWS = 50_000
MOST_DEPTH = 1000
"""A smaller table, or a deeper ranking, is resampled whole."""
PLAIN_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
_COLUMNS_THAT_SHAPE_A_POOL = ("split", "splits", "cluster", "clusters", "query", "sample")


@dataclass(frozen=True, eq=False)
class LargeTable:
    pool: SearchPool
    """Its labelled images, as far as the index has them. A ranking of a data set leaves out the others too."""
    answers: Answers
    rows: Rows
    """Each answer's row in the pool, or -1."""
    notes: list[str]
    _labels: dict[tuple[str, ...], GivenLabels] = field(default_factory=dict)

    def labels(self, attributes: Sequence[str]) -> GivenLabels:
        key = tuple(attributes)
        if key not in self._labels:
            self._labels[key] = GivenLabels.of_joined(self.answers, attributes, self.rows, len(self.pool))
        return self._labels[key]


def large_table(
    ref: str, attributes: Sequence[str], index: str, folder: str | None, max_absent: float
) -> LargeTable | None:
    """Gives None for any table that is not plain in every way. The usual reader then takes it."""
    entry = Place(ref).find() if Place(ref).is_absolute and Place(ref).suffix in PLAIN_SUFFIXES else None
    if entry is None or entry.size < LEAST_ROWS:
        return None
    parts = plain_attributes(attributes)
    with suppress(InputError):
        return _read(entry, parts, index, open_index(index).key, folder, max_absent)
    return None


@lru_cache(maxsize=2)
def _read(
    file: Entry, attributes: tuple[str, ...], index_ref: str, index_key: str, folder: str | None, max_absent: float
) -> LargeTable | None:
    """It is read once, until the `file` or the `index_key` changes."""
    table = read_label_table(file.place)
    is_plain = table.columns.keys().isdisjoint(_COLUMNS_THAT_SHAPE_A_POOL)
    if len(table) < LEAST_ROWS or not is_plain or not table.columns.keys() >= set(attributes):
        return None
    answers = answers_in([table], attributes)
    has_label = np.array([[bool(group) for group in answers.groups[attribute]] for attribute in attributes])
    if (has_label != has_label[0]).any():  # each attribute would rank other images
        return None
    rows = open_index(index_ref).rows_of(pa.array(answers.ids, pa.string()))
    absent = int((rows < 0).sum())
    if absent > max_absent * len(rows):
        return None

    notes = list(answers.notes)
    if absent:
        notes.append(f"{absent} images of {file.path} have no vector in {index_ref}, and are left out.")
    if unlabelled := int((~has_label[0]).sum()):
        notes.append(f"{unlabelled} images have no {attributes[0]}, and are left out.")
    is_ranked = (rows >= 0) & has_label[0]
    ranked = np.unique(rows[is_ranked])
    pool = SearchPool.of_index(index_ref, folder or str(file.place.parent)).part(file.path, ranked)
    return LargeTable(pool, answers, np.where(is_ranked, np.searchsorted(ranked, rows), -1), notes)
