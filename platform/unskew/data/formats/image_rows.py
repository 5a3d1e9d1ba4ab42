"""From the rows of a user's tables to a listing of images, with their captions, splits, clusters and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from unskew.data.formats.tables import HASH, ID, PATH, PROBLEM, SAMPLE, URL, Table
from unskew.data.http_download import is_url, public_name
from unskew.data.labels.column import read_column
from unskew.data.labels.one_hot import one_hot_attributes
from unskew.data.labels.regrouping import Regrouping, require_attributes
from unskew.data.labels.spellings import clusters_by_spelling, is_empty, is_outside_sample, is_unanswered, label_key
from unskew.data.listing import Listing, Note, image_listing
from unskew.data.spelling import YES_OR_NO, fold, tidy
from unskew.data.splits import read_part
from unskew.errors import InputError
from unskew.storage.paths import Place

_NO_ATTRIBUTES = ("split", "cluster")
_VALIDATION = ("val", "valid", "validation", "dev")


@dataclass
class _Rows:
    """The rows of several tables together. Each step of `listing_of` takes out the columns that it has read."""

    columns: dict[str, list[str]]
    origins: list[tuple[Table, int]]
    """The table that each row came from, and its number there."""
    notes: list[Note] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)
    unanswered: dict[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: Sequence[Table]) -> "_Rows":
        columns: dict[str, list[str]] = {name: [] for table in tables for name in table.columns}
        origins = []
        for table in tables:
            for name, cells in columns.items():
                cells += table.column_or_empty(name)
            origins += [(table, row) for row in range(len(table))]
        return cls(columns, origins, [Note(note) for table in tables for note in table.notes])

    @property
    def attributes(self) -> dict[str, list[str]]:
        return {name: cells for name, cells in self.columns.items() if name[:1] != "@" and name not in _NO_ATTRIBUTES}

    def where(self, row: int) -> str:
        table, number = self.origins[row]
        return table.where(number)

    def keep(self, rows: Sequence[int]) -> None:
        self.columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        self.origins = [self.origins[row] for row in rows]


def listing_of(tables: Sequence[Table], classes: Place | None, groups: Mapping[str, Regrouping]) -> Listing:
    """The tables have the columns ID, PATH and URL. Any column without a meaning of its own is an attribute."""
    rows = _Rows.of(tables)
    has_queries = "query" in rows.columns
    is_log = has_queries and not rows.columns.keys().isdisjoint(("rank", "position"))
    is_from_label = _marks_a_sample(rows.columns.get(SAMPLE, []))
    texts = _take_queries(rows) if has_queries else _take_captions(rows)
    one_hot_columns = _add_one_hot_attributes(rows)
    require_attributes(tables[0].path, groups, rows.attributes)
    _read_groups(rows, classes, groups)
    _read_clusters(rows)
    captions = _merge_rows_of_each_image(rows, texts, has_queries=has_queries) if texts else None
    split_names = [fold(cell) for cell in rows.columns.get("split", [])]
    listing = image_listing(
        rows.columns[ID],
        rows.columns[PATH],
        parts=_parts(rows, split_names),
        clusters=rows.columns.get("cluster"),
        captions=captions,
        labels=rows.attributes,
        urls=rows.columns[URL],
        hashes=rows.columns.get(HASH),
        problems=rows.columns.get(PROBLEM),
    )
    return replace(
        listing,
        queries=has_queries,
        is_log=is_log,
        is_from_label=is_from_label,
        unanswered=rows.unanswered,
        terms=tables[0].terms,
        layout=", ".join(dict.fromkeys(table.layout for table in tables)),
        source=str(tables[0].path),
        other_files=[file for table in tables for file in table.other_files],
        split_names=split_names,
        notes=rows.notes,
        doubts=rows.doubts,
        one_hot_columns=one_hot_columns,
    )


def _marks_a_sample(cells: Sequence[str]) -> bool:
    """Whether some rows, and not all, hold one seed."""
    keys = {"" if is_outside_sample(cell) else label_key(cell) for cell in set(cells)}
    return len(keys) == 2 and "" in keys and max(keys).isdecimal()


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


def _add_one_hot_attributes(rows: _Rows) -> frozenset[str]:
    """It gives the columns that they were made from, which stay attributes too."""
    found = one_hot_attributes(rows.attributes)
    for attribute, groups, cells in found:
        rows.columns[attribute] = cells
        first, *_, last = groups
        rows.notes.append(Note(f"{attribute} is made from the {len(groups)} columns {first} to {last}.", attribute))
    return frozenset(column for attribute in found for column in attribute.groups)


def _read_groups(rows: _Rows, classes: Place | None, groups: Mapping[str, Regrouping]) -> None:
    """Replaces each attribute's cells by their groups. A URL may hold a secret, which must not reach a report."""
    images = _image_keys(rows)
    has_repeats = len(set(images)) < len(images)
    for name, written in rows.attributes.items():
        cells = [public_name(cell) if is_url(cell) else cell for cell in written]
        column = read_column(name, cells, rows.where, groups.get(name), classes)
        rows.columns[name] = _without_partly_unknown(images, cells, column.groups) if has_repeats else column.groups
        rows.notes += [Note(note, name) for note in column.notes]
        if column.doubt:
            rows.doubts[name] = column.doubt
        without_group = {cell for cell, group in zip(cells, column.groups, strict=True) if not group}
        if blanks := {cell for cell in without_group if is_unanswered(cell, name)}:
            pairs = zip(rows.columns[ID], cells, strict=True)
            rows.unanswered[name] = frozenset(image for image, cell in pairs if cell in blanks)


def _without_partly_unknown(images: Sequence[str], cells: Sequence[str], groups: Sequence[str]) -> list[str]:
    """An image of two people does not take the label of one, where the other's is said to be unknown."""
    rows = list(zip(images, cells, groups, strict=True))
    unknown = {image for image, cell, group in rows if not group and not is_empty(cell)}
    return ["" if image in unknown else group for image, _, group in rows]


def _read_clusters(rows: _Rows) -> None:
    if cells := rows.columns.get("cluster"):
        clusters = clusters_by_spelling(set(cells))
        rows.columns["cluster"] = [clusters[cell] for cell in cells]


def _merge_rows_of_each_image(rows: _Rows, texts: Sequence[str], *, has_queries: bool) -> list[list[str]]:
    """An image with several texts takes several rows. This keeps the first of them, and gives each image's texts."""
    rows_by_image: dict[str, list[int]] = {}
    for row, image in enumerate(_image_keys(rows)):
        rows_by_image.setdefault(image, []).append(row)
    repeated = [image_rows for image_rows in rows_by_image.values() if len(image_rows) > 1]
    for name in _NO_ATTRIBUTES:
        _require_agreement(rows, name, repeated)
    disputes = [_reconcile(rows, name, repeated, has_queries=has_queries) for name in rows.attributes]
    has_row_per_person = any(disputes)  # each of them then repeats the image's caption

    captions = []
    for image_rows in rows_by_image.values():
        image_texts = [tidy(texts[row]) for row in image_rows if texts[row]]
        captions.append(list(dict.fromkeys(image_texts)) if has_row_per_person else image_texts)
    rows.keep([image_rows[0] for image_rows in rows_by_image.values()])
    return captions


def _image_keys(rows: _Rows) -> list[str]:
    """An image inside a Parquet file has another path in each of its rows, so it goes by its id and its hash."""
    paths = rows.columns[PATH]
    if HASH not in rows.columns:
        return paths
    images = zip(paths, rows.columns[ID], rows.columns[HASH], strict=True)
    return [f"{image_id}:{content_hash}" if content_hash else path for path, image_id, content_hash in images]


def _require_agreement(rows: _Rows, name: str, repeated: Sequence[Sequence[int]]) -> None:
    if name not in rows.columns:
        return
    cells = rows.columns[name]
    for first_row, *later_rows in repeated:
        for row in later_rows:
            if fold(cells[row]) != fold(cells[first_row]):
                first_line = rows.where(first_row).rpartition(", ")[2]
                raise InputError(
                    f"{rows.where(row)}: {rows.columns[ID][row]!r} has another {name!r} on {first_line}; "
                    f"an image is in one {name}"
                )


def _reconcile(rows: _Rows, name: str, repeated: Sequence[Sequence[int]], *, has_queries: bool) -> bool:
    """Gives each image's first row the label on which its rows agree, and says whether any image's rows disagree.

    Beside queries, a column that differs describes the query, and is dropped.
    """
    cells = rows.columns[name]
    disputed = []
    for image_rows in repeated:
        if has_queries and len({cells[row] for row in image_rows}) > 1:
            del rows.columns[name]
            return False
        groups = {cells[row] for row in image_rows} - {""}
        if len(groups) > 1:
            disputed.append(rows.columns[ID][image_rows[0]])
        cells[image_rows[0]] = groups.pop() if len(groups) == 1 else ""
    if disputed:
        note = f"{name}: {len(disputed)} images have no label since their rows disagree, such as {disputed[0]}."
        rows.notes.append(Note(note, name))
    return bool(disputed)


def _parts(rows: _Rows, split_names: Sequence[str]) -> list[str]:
    """Only Karpathy's splits have `restval`, and papers report on their test part alone."""
    parts = [read_part(name, rows.where(row)) for row, name in enumerate(split_names)]
    is_karpathys = "restval" in split_names or rows.origins[0][0].confirms_on_test_alone
    if not is_karpathys or "test" not in split_names:
        return parts
    return ["select" if name in _VALIDATION else part for name, part in zip(split_names, parts, strict=True)]
