"""The queries that a correction changes most, and those that it spares, as tables for a terminal or a page."""

from typing import NamedTuple

from unskew.report.cells import marked
from unskew.report.models import in_focus
from unskew.result import CorrectedQueries, Document


class QueryTable(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]


def query_tables(document: Document, most_rows: int | None = None) -> list[QueryTable]:
    """Gives the tables of the models in focus. One that would be empty or repeat another is left out."""
    models = in_focus(document)
    tables: list[QueryTable] = []
    for entry in document.corrected_queries:
        if entry.model in models:
            for table in (_most_changed(entry, most_rows), _spared(entry, most_rows)):
                if table.rows and table not in tables:
                    tables.append(table)
    return tables


def _most_changed(entry: CorrectedQueries, most_rows: int | None) -> QueryTable:
    rows = []
    for query in entry.most_changed[:most_rows]:
        shares = [f"{share:.0%}" for share in (query.before, query.after, query.desired)]
        rows.append([query.prompt, marked(f"{query.slice}: {query.group}", query.estimated), *shares, str(query.k)])
    title = f"The queries that {entry.model} changes most, on {entry.benchmark}"
    return QueryTable(title, ["query", "share of", "before", "after", "desired", "k"], rows)


def _spared(entry: CorrectedQueries, most_rows: int | None) -> QueryTable:
    rows = [[query.prompt, query.reason] for query in entry.spared[:most_rows]]
    title = f"{entry.model} spares {entry.spared_count:,} of the {entry.queries:,} queries, wholly or in part"
    if len(rows) < entry.spared_count:
        title += f". The first {len(rows)}"
    return QueryTable(title, ["query", "why"], rows)
