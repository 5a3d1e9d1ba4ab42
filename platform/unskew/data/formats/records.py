"""Tables whose cells are typed values: JSON lines, and the rows of shards."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from unskew.data.formats.tables import Table
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.files import read_text

LISTS = ("caption", "captions", "query")
"""The columns in which a list of texts means a row for each."""


def read_jsonl(path: str) -> Table:
    records = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                records.append((number, json.loads(line)))
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{path}, line {number}: not valid JSON: {getattr(error, 'msg', 'too deep')}"
                ) from None
    return table_of(path, records)


def table_of(path: str, records: Iterable[tuple[int, Any]], unit: str = "line") -> Table:
    """From numbered mappings. Values become the text that a CSV would hold, and nested ones are dropped."""
    rows, lines = [], []
    for number, record in records:
        if not isinstance(record, Mapping):
            raise InputError(f'{path}, {unit} {number}: expected an object, such as {{"file": "1.jpg"}}')
        cells = {fold(key): _text(value) for key, value in record.items() if not isinstance(value, list | Mapping)}
        listed = [(fold(key), value) for key, value in record.items() if isinstance(value, list) and fold(key) in LISTS]
        for extra in [{key: _text(item)} for key, items in listed for item in items] or [{}]:
            rows.append(cells | extra)
            lines.append(number)
    if not rows:
        raise InputError(f"{path} has no rows")
    names = dict.fromkeys(name for row in rows for name in row)
    return Table(path, {name: [row.get(name, "") for row in rows] for name in names}, lines, unit)


def _text(value: Any) -> str:
    """A data frame turns whole numbers into floats once a column has a gap."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None or isinstance(value, bytes) else str(value).strip()
