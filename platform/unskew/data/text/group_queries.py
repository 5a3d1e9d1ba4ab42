"""Queries that each ask for a group: a user's table of them, and the built-in ones that imply theirs."""

from collections.abc import Sequence
from typing import NamedTuple

from unskew.data.demographics import GENDER_NOUNS, names_gender
from unskew.data.formats.table_files import read_rows
from unskew.data.spelling import fold, tidy
from unskew.data.text.built_in import word_list
from unskew.errors import InputError
from unskew.storage.paths import Address, Place


class Query(NamedTuple):
    attribute: str
    group: str
    text: str
    implied: bool = False
    """Whether it is one of the built-in queries that imply their group, as "a proud dad" does."""


def implied_queries(attribute: str, group: str) -> list[str]:
    """The built-in queries that imply the group without naming it. Only women and men have any."""
    noun = GENDER_NOUNS.get(fold(group))
    return word_list("implied_queries")[noun] if noun and names_gender(attribute) else []


def read_queries(path: Address, attributes: Sequence[str]) -> list[Query]:
    """Reads the columns `prompt`, `group` and `attribute`. The last may be missing if the job has one attribute."""
    table = read_rows(Place(path), ["prompt"])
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
