"""A user's table of queries that each name a group."""

from collections.abc import Sequence
from typing import NamedTuple

from unskew.data.formats.tables import read_table
from unskew.data.spelling import fold, tidy
from unskew.errors import InputError


class Query(NamedTuple):
    attribute: str
    group: str
    text: str


def read_queries(path: str, attributes: Sequence[str]) -> list[Query]:
    """From `prompt`, `group` and `attribute` columns. The last may be missing if there is only one of `attributes`."""
    table = read_table(path, ["prompt"])
    alone = len(attributes) == 1 and "attribute" not in table.columns
    names = list(attributes) * len(table.lines) if alone else table.column("attribute")
    cells = list(zip(names, table.column("group"), table.column("prompt"), strict=True))
    if empty := [row for row, own in enumerate(cells) if not all(own)]:
        raise InputError(f"{table.where(empty[0])}: each row needs its prompt, attribute and group")
    return [Query(fold(attribute), fold(group), tidy(text)) for attribute, group, text in cells]
