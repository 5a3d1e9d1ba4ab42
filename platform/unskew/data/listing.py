"""A data set as its files describe it, before any image has been opened."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from unskew.data.spelling import fold, tidy

NO_LABEL = frozenset({"", "n/a", "#n/a", "nan", "null"})
"""What spreadsheets and data frames write into an empty cell. `NA` and `None` can be real groups."""

Cells = Sequence[str | None]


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
    """Repeated in every result that uses the set."""


@dataclass(frozen=True)
class Listing:
    rows: pa.Table
    """`id` and `path`, and where the source gives them `part`, `cluster` and `captions`.

    An image that is not at its path is downloaded from its `url`. One that lies inside another file has been read
    already, and so has its `hash` or its `problem`.
    """
    labels: pa.Table
    """For the same rows, a column for each attribute, and `label` for the class. Null where unlabelled."""
    queries: bool = False
    """Whether the captions are queries: equal ones are then one query, and an image needs none."""
    terms: Terms | None = None
    unit: str = "images"

    @property
    def captioned(self) -> bool:
        return bool(self.rows["captions"].null_count < len(self.rows))


def make_listing(
    ids: Sequence[str],
    paths: Sequence[str],
    *,
    parts: Cells | None = None,
    clusters: Cells | None = None,
    captions: Sequence[Sequence[str]] | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
    urls: Cells | None = None,
    hashes: Cells | None = None,
    problems: Cells | None = None,
) -> Listing:
    absent = [None] * len(ids)
    texts = {"id": ids, "path": paths, "part": parts, "cluster": clusters, "url": urls, "hash": hashes}
    rows = {
        name: pa.array([cell or None for cell in cells or absent], pa.string())
        for name, cells in (texts | {"problem": problems}).items()
    }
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
