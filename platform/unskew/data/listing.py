"""A data set as its files describe it, before any picture has been opened."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from unskew.data.tables import fold, tidy

NO_LABEL = frozenset({"", "n/a", "#n/a", "nan", "null"})
"""What spreadsheets and data frames write into an empty cell. `NA` and `None` can be real groups."""


@dataclass(frozen=True)
class Terms:
    """Where a named data set comes from, and what may be done with it."""

    source: str
    labellers: str
    licence: str
    commercial: bool = True
    caveat: str | None = None
    """Repeated in every result that uses the set."""


@dataclass(frozen=True)
class Listing:
    rows: pa.Table
    """`id`, `path`, `part`, `cluster` and `captions`. The last three may be null."""
    labels: pa.Table
    """For the same rows, a column for each attribute, and `label` for the class. Null where unlabelled."""


def make_listing(
    ids: Sequence[str],
    paths: Sequence[str],
    *,
    parts: Sequence[str | None] | None = None,
    clusters: Sequence[str | None] | None = None,
    captions: Sequence[Sequence[str]] | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
) -> Listing:
    absent = [None] * len(ids)
    texts = {"id": ids, "path": paths, "part": parts or absent, "cluster": clusters or absent}
    rows = {name: pa.array(values, pa.string()) for name, values in texts.items()}
    rows["captions"] = pa.array(captions or absent, pa.list_(pa.string()))
    return Listing(pa.table(rows), pa.table({name: _one_spelling(cells) for name, cells in (labels or {}).items()}))


def _one_spelling(cells: Sequence[str]) -> pa.Array:
    """`Male`, `male` and `Male ` are one group, which goes by its commonest spelling."""
    counts = Counter(cells)
    names: dict[str, str] = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        if fold(cell) not in NO_LABEL:
            names.setdefault(fold(cell), tidy(cell))
    groups = {cell: names.get(fold(cell)) for cell in counts}
    return pa.array([groups[cell] for cell in cells], pa.string())
