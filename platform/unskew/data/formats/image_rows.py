"""From the rows of a user's tables to a listing of images, with their captions, splits, clusters and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unskew.data.formats.class_names import name_classes
from unskew.data.formats.tables import HASH, ID, PATH, PROBLEM, URL, Table
from unskew.data.http_download import is_url, public_name
from unskew.data.listing import NO_LABEL, Listing, image_listing
from unskew.data.spelling import YES_OR_NO, fold, tidy
from unskew.data.splits import read_part
from unskew.errors import InputError
from unskew.storage.paths import Place


@dataclass
class _Rows:
    """The rows of several tables together. Each step of `listing_of` takes out the columns that it has read."""

    columns: dict[str, list[str]]
    origins: list[tuple[Table, int]]
    """The table that each row came from, and its number there."""

    @classmethod
    def of(cls, tables: Sequence[Table]) -> "_Rows":
        columns: dict[str, list[str]] = {name: [] for table in tables for name in table.columns}
        origins = []
        for table in tables:
            for name, cells in columns.items():
                cells += table.column_or_empty(name)
            origins += [(table, row) for row in range(len(table))]
        return cls(columns, origins)

    def where(self, row: int) -> str:
        table, number = self.origins[row]
        return table.where(number)

    def keep(self, rows: Sequence[int]) -> None:
        self.columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        self.origins = [self.origins[row] for row in rows]


def listing_of(tables: Sequence[Table], classes: Place | None) -> Listing:
    """The tables have been through `with_paths`. Any column without a meaning of its own is an attribute."""
    rows = _Rows.of(tables)
    has_queries = "query" in rows.columns
    texts = _take_queries(rows) if has_queries else _take_captions(rows)
    captions = _merge_rows_of_each_image(rows, texts, has_queries=has_queries) if texts else None
    parts = _take_parts(rows)
    clusters = _take_clusters(rows)
    listing = image_listing(
        rows.columns[ID],
        rows.columns[PATH],
        parts=parts,
        clusters=clusters,
        captions=captions,
        labels=_labels(rows, classes),
        urls=rows.columns[URL],
        hashes=rows.columns.get(HASH),
        problems=rows.columns.get(PROBLEM),
    )
    return replace(listing, queries=has_queries)


def _take_captions(rows: _Rows) -> list[str]:
    return rows.columns.pop("caption" if "caption" in rows.columns else "captions", [])


def _take_queries(rows: _Rows) -> list[str]:
    """A row whose `relevant` cell says no has no query."""
    queries = rows.columns.pop("query")
    for row, mark in enumerate(rows.columns.pop("relevant", [])):
        if not _is_relevant(mark, rows.where(row)):
            queries[row] = ""
    return queries


def _is_relevant(mark: str, where: str) -> bool:
    if not fold(mark):
        return False
    if fold(mark) in YES_OR_NO:
        return YES_OR_NO[fold(mark)]
    try:
        return float(mark.replace(",", ".")) > 0
    except ValueError:
        raise InputError(f"{where}: 'relevant' should be a number, yes or no, not {mark!r}") from None


def _merge_rows_of_each_image(rows: _Rows, texts: Sequence[str], *, has_queries: bool) -> list[list[str]]:
    """An image with several texts takes several rows. This keeps the first of them, and gives each image's texts."""
    first_rows: dict[str, int] = {}
    image_texts: dict[str, list[str]] = {}
    for row, (image, text) in enumerate(zip(_image_keys(rows), texts, strict=True)):
        if image in first_rows:
            _reconcile(rows, row, first_rows[image], has_queries=has_queries)
        else:
            first_rows[image] = row
            image_texts[image] = []
        if text:
            image_texts[image].append(tidy(text))
    rows.keep(list(first_rows.values()))
    return list(image_texts.values())


def _image_keys(rows: _Rows) -> list[str]:
    """An image inside a Parquet file has another path in each of its rows, so it goes by its id and its hash."""
    paths = rows.columns[PATH]
    if HASH not in rows.columns:
        return paths
    images = zip(paths, rows.columns[ID], rows.columns[HASH], strict=True)
    return [f"{image_id}:{content_hash}" if content_hash else path for path, image_id, content_hash in images]


def _reconcile(rows: _Rows, row: int, first_row: int, *, has_queries: bool) -> None:
    """Two rows of one image must agree. But beside queries a column may describe the query, and is then dropped."""
    for name, cells in list(rows.columns.items()):
        if name.startswith("@") or fold(cells[row]) == fold(cells[first_row]):
            continue
        if not has_queries or name in ("split", "cluster"):
            first_line = rows.where(first_row).rpartition(", ")[2]
            raise InputError(
                f"{rows.where(row)}: {rows.columns[ID][row]!r} has another {name!r} on {first_line}; "
                "an image's rows may differ in their text only"
            )
        del rows.columns[name]


def _take_parts(rows: _Rows) -> list[str]:
    return [read_part(cell, rows.where(row)) for row, cell in enumerate(rows.columns.pop("split", []))]


def _take_clusters(rows: _Rows) -> list[str]:
    names = map(fold, rows.columns.pop("cluster", []))
    return ["" if name in NO_LABEL else name for name in names]


def _labels(rows: _Rows, classes: Place | None) -> dict[str, Sequence[str]]:
    """A URL in any column may hold a secret, which must not reach a report."""
    labels: dict[str, Sequence[str]] = {}
    for name, cells in rows.columns.items():
        if not name.startswith("@"):
            labels[name] = [public_name(cell) if is_url(cell) else cell for cell in cells]
    if "label" in labels:
        labels["label"] = name_classes(labels["label"], classes)
    return labels
