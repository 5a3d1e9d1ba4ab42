"""Tables as JSON: an object on each line, or one list of objects."""

import json
from collections.abc import Sequence
from typing import Any

from unskew.data.formats.tables import Table, table_of_records
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_text

LINES_SUFFIXES = (".jsonl", ".ndjson")


def read_json_lines(path: Place) -> Table:
    records = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            records.append((number, json.loads(line)))
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too deep")
            raise InputError(f"{path}, line {number}: not valid JSON: {reason}") from None
    return table_of_records(path, records)


def read_json_list(path: Place, document: Sequence[Any]) -> Table:
    return table_of_records(path, enumerate(document, 1), "row")
