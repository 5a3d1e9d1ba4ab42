"""A user's table of queries that each name a group."""

from collections.abc import Sequence
from typing import NamedTuple

from unskew.data.formats.csv_tables import read_table
from unskew.data.spelling import fold, tidy
from unskew.errors import InputError
from unskew.storage.paths import Address, Place


class Query(NamedTuple):
    attribute: str
    group: str
    text: str


def read_queries(path: Address, attributes: Sequence[str]) -> list[Query]:
    """Reads the columns `prompt`, `group` and `attribute`. The last may be missing if the job has one attribute."""
    table = read_table(Place(path), ["prompt"])
    if len(attributes) == 1 and "attribute" not in table.columns:
        attribute_cells = [attributes[0]] * len(table)
    else:
        attribute_cells = table.column("attribute")
    rows = zip(attribute_cells, table.column("group"), table.column("prompt"), strict=True)
    queries = []
    for row, (attribute, group, text) in enumerate(rows):
        if not (attribute and group and text):
            raise InputError(f"{table.where(row)}: each row needs its prompt, attribute and group")
        queries.append(Query(fold(attribute), fold(group), tidy(text)))
    return queries
