"""A log of what a search returned: a table with a row for each query, rank and image."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from unskew.data.formats import csv_tables, json_tables, parquet, workbooks
from unskew.data.formats.file_column import FILE_COLUMNS, image_ids
from unskew.data.formats.table_files import read_rows
from unskew.data.formats.tables import Table
from unskew.data.spelling import tidy, visible
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import parse_json

RANK_COLUMNS = ("rank", "position")
ID_COLUMNS = (*FILE_COLUMNS, "id")
"""The first of these that a log has names its images. A bare `id` comes last, since it may number the rows."""
_RANK = re.compile(r"(?P<whole>[0-9]{1,9})(\.0*|,00?)?")
_NEEDED = "a log has the columns query, rank, and id or file"


@dataclass(frozen=True)
class SearchLog:
    """What a search returned for each query."""

    results: dict[str, list[str]]
    """Each query's images by id, best first. The queries are in alphabetical order."""
    notes: tuple[str, ...] = ()


class _Hit(NamedTuple):
    rank: int
    row: int


def read_log(path: Place) -> SearchLog:
    """The rows may be in any order. Every query's ranks must count up without a gap, all from 0 or all from 1."""
    table = _read_table(path)
    query_column = _column_among(table, ["query"])
    rank_column = _column_among(table, RANK_COLUMNS)
    id_column = _column_among(table, ID_COLUMNS)
    hits = _hits_by_query(table, query_column, rank_column, id_column)
    for query, query_hits in hits.items():
        _require_distinct_ranks(table, query, query_hits)
        _require_no_gap(table, query, query_hits)
    _require_one_start(table, {query: query_hits[0] for query, query_hits in hits.items()})

    ids = image_ids(table, id_column)
    results = {query: [ids[hit.row] for hit in query_hits] for query, query_hits in hits.items()}
    notes = [
        *table.notes,
        *_notes_on_choice(table, RANK_COLUMNS, "ranks"),
        *_notes_on_choice(table, ID_COLUMNS, "images"),
        *_notes_on_repeated_images(path, results),
    ]
    return SearchLog(results, tuple(notes))


def _read_table(path: Place) -> Table:
    """A header is found by its column of ranks. Those hold only numbers, so no query can pass for one."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the one file that holds the log")
    if path.suffix in (*csv_tables.SUFFIXES, ".txt", *workbooks.SUFFIXES):
        return read_rows(path, RANK_COLUMNS)
    if path.suffix in json_tables.LINES_SUFFIXES:
        return json_tables.read_json_lines(path)
    if path.suffix == parquet.SUFFIX:
        return parquet.read_plain_columns(path)
    if path.suffix != ".json":
        raise InputError(f"{path} should be a CSV, TSV, JSONL, JSON or Parquet table, or a workbook; {_NEEDED}")
    document = parse_json(path)
    if not isinstance(document, list):
        raise InputError(f"{path} should hold a list with an object for each result; {_NEEDED}")
    return json_tables.read_json_list(path, document)


def _column_among(table: Table, names: Sequence[str]) -> str:
    for name in names:
        if name in table.columns:
            return name
    raise InputError(f"{table.path} has no column {names[0]!r}, only {', '.join(table.columns)}; {_NEEDED}")


def _hits_by_query(table: Table, query_column: str, rank_column: str, id_column: str) -> dict[str, list[_Hit]]:
    """Checks each row by itself, and sorts the queries and their hits."""
    queries = {cell: tidy(visible(cell)) for cell in set(table.columns[query_column])}
    rows = zip(table.columns[query_column], table.columns[rank_column], table.columns[id_column], strict=True)
    hits: dict[str, list[_Hit]] = {}
    for row, (query_cell, rank_cell, id_cell) in enumerate(rows):
        query = queries[query_cell]
        if not query:
            raise InputError(f"{table.where(row)}: the query is empty; write it in every row, or remove the row")
        if not rank_cell:
            raise InputError(f"{table.where(row)}: a result of {query!r} has no rank; fill it in, or remove the row")
        rank = _RANK.fullmatch(visible(rank_cell))
        if rank is None:
            raise InputError(
                f"{table.where(row)}: a rank of {query!r} is {rank_cell!r}; ranks are whole numbers, from 0 or from 1"
            )
        if not id_cell:
            raise InputError(
                f"{table.where(row)}: {query!r} has no image at rank {rank['whole']}; fill in {id_column!r}"
            )
        hits.setdefault(query, []).append(_Hit(int(rank["whole"]), row))
    return {query: sorted(hits[query]) for query in sorted(hits)}


def _require_distinct_ranks(table: Table, query: str, hits: Sequence[_Hit]) -> None:
    """A second list of the same query repeats the ranks from the first on. Any other repeat is a tie or a slip."""
    uses = Counter(hit.rank for hit in hits)
    repeated = [rank for rank, count in uses.items() if count > 1]
    if not repeated:
        return
    first, second, *_ = (hit for hit in hits if hit.rank == repeated[0])
    problem = (
        f"{table.where(second.row)}: {query!r} has rank {first.rank} again, as on {table.unit} {table.lines[first.row]}"
    )
    if repeated[:2] == list(uses)[:2]:
        raise InputError(f"{problem}; the query seems to be logged twice, so keep one of its lists")
    raise InputError(f"{problem}; give each of its results a rank of its own")


def _require_no_gap(table: Table, query: str, hits: Sequence[_Hit]) -> None:
    """A result that is left out could be of any group, and would move all the later ones up."""
    for expected_rank, hit in enumerate(hits, hits[0].rank):
        if hit.rank != expected_rank:
            raise InputError(
                f"{table.where(hit.row)}: {query!r} goes from rank {expected_rank - 1} to {hit.rank}; "
                "add the missing results, or end its list before the gap"
            )


def _require_one_start(table: Table, first_hits: Mapping[str, _Hit]) -> None:
    earliest = min(first_hits, key=lambda query: first_hits[query].rank)
    start = first_hits[earliest].rank
    for query, hit in first_hits.items():
        problem = f"{table.where(hit.row)}: {query!r} starts at rank {hit.rank}"
        if hit.rank > 1:
            raise InputError(f"{problem}; add its first results, from rank {min(start, 1)}")
        if hit.rank > start:
            raise InputError(
                f"{problem}, and {earliest!r} at 0; add its first result, or count every list from one rank"
            )


def _notes_on_choice(table: Table, names: Sequence[str], what: str) -> list[str]:
    present = [name for name in names if name in table.columns]
    if len(present) == 1:
        return []
    return [f"{table.path}: the {what} are read from the column {present[0]!r}, and not from {present[1]!r}."]


def _notes_on_repeated_images(path: Place, results: Mapping[str, list[str]]) -> list[str]:
    queries = [query for query, ids in results.items() if len(set(ids)) < len(ids)]
    if not queries:
        return []
    return [f"{path}: {len(queries)} of the queries, such as {queries[0]!r}, list an image more than once."]
