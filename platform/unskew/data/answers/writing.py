"""Adding the images that need a label to a table, which keeps all that it and the earlier tables hold."""

import csv
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from unskew.data.answers.reading import Answers, answers_in
from unskew.data.answers.table_file import FILE, read_label_table, read_whole_csv, seed_of, spelt_id
from unskew.data.formats.spreadsheet_text import as_text, without_formula
from unskew.data.formats.tables import SAMPLE, Table, column_name
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.paths import Place, storage_errors
from unskew.storage.writing import atomic

_ID_POSITION = 0


class Request(NamedTuple):
    """An image that lacks an answer."""

    id: str
    row: int
    """Its first row among the sheet's rows."""
    attributes: list[str]
    """Those that are not answered yet."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[list[str]]
    """The cells as they are written, with the apostrophes that keep them text in a spreadsheet. The id comes first."""
    columns: dict[str, int]
    """Each attribute's position in the header."""
    requests: list[Request]
    """The images that were asked for and lack an answer, in the order of the rows. Other rows may have gaps too."""


def write_requests(
    out: Place,
    ids: Sequence[str],
    attributes: Sequence[str],
    sample: Collection[str],
    seed: int,
    earlier: Sequence[Place],
) -> Sheet:
    """Writes the rows of `out` and of `earlier`, and then a row for each id that they lack.

    A table has one random sample, so a sample with another seed takes the marks from the earlier one.
    """
    tables = _own_table(out, attributes)
    is_the_teams = any(SAMPLE not in table.columns for table in tables)
    tables += [read_label_table(path) for path in dict.fromkeys(earlier) if path != out]
    answers = answers_in(tables, attributes)

    earlier_names = [name for table in tables for name in table.columns]
    header = list(dict.fromkeys([FILE, *earlier_names, *map(column_name, attributes), SAMPLE]))
    rows = _merged_rows(tables, header)
    known = set(answers.ids)
    wanted = dict.fromkeys(map(spelt_id, [*ids, *sorted(sample)]))
    new_ids = [image for image in wanted if image not in known]
    rows += [[image] + [""] * (len(header) - 1) for image in new_ids]
    _mark_sample(rows, header.index(SAMPLE), set(map(spelt_id, sample)), seed if sample else answers.sample_seed)

    sheet = Sheet(
        header=list(map(without_formula, header)),
        rows=[[as_text(image), *map(without_formula, cells)] for image, *cells in rows],
        columns={attribute: header.index(column_name(attribute)) for attribute in attributes},
        requests=_requests(rows, answers, wanted),
    )
    if is_the_teams:
        _keep_a_copy(out)
    _write(out, sheet)
    return sheet


def _own_table(out: Place, attributes: Sequence[str]) -> list[Table]:
    """Gives the table that is at `out` already, if there is one. Any other file there is refused."""
    if out.suffix != ".csv":
        raise InputError(f"the table of labels is written as CSV, so {out} should end in .csv")
    entry = out.find()
    if entry is None or (entry.size == 0 and not entry.is_folder):
        return []
    advice = "It was not changed; fix it, or give another --out"
    try:
        table = read_whole_csv(out)
    except InputError as error:
        raise InputError(f"{error}. {advice}") from None
    if table.columns.keys().isdisjoint([SAMPLE, *map(column_name, attributes)]):
        raise InputError(f"{out} is not a table of labels, since it has no column {' or '.join(attributes)}. {advice}")
    return [table]


def _merged_rows(tables: Sequence[Table], header: Sequence[str]) -> list[list[str]]:
    """A row fills the gaps in an earlier table's row for its image. If any cell differs, it stays a row of its own."""
    merged: list[list[str]] = []
    for table in tables:
        rows_by_id: dict[str, list[list[str]]] = {}
        for row in merged:
            rows_by_id.setdefault(row[_ID_POSITION], []).append(row)
        for cells in zip(*map(table.column_or_empty, header), strict=True):
            match = next((row for row in rows_by_id.get(cells[_ID_POSITION], ()) if _agree(header, row, cells)), None)
            if match is None:
                merged.append(list(cells))
            else:
                match[:] = [kept or added for kept, added in zip(match, cells, strict=True)]
    return merged


def _agree(header: Sequence[str], row: Sequence[str], other_row: Sequence[str]) -> bool:
    return all(
        name == SAMPLE or not one or not other or fold(without_formula(one)) == fold(without_formula(other))
        for name, one, other in zip(header, row, other_row, strict=True)
    )


def _mark_sample(rows: Sequence[list[str]], position: int, sample: Collection[str], seed: int | None) -> None:
    mark = "" if seed is None else as_text(str(seed))
    for row in rows:
        was_marked = bool(row[position]) and seed_of(row[position]) == seed
        row[position] = mark if was_marked or row[_ID_POSITION] in sample else ""


def _requests(rows: Sequence[Sequence[str]], answers: Answers, wanted: Collection[str]) -> list[Request]:
    unanswered = {image: list(answers.groups) for image in wanted}
    for position, image in enumerate(answers.ids):
        if image in unanswered:
            unanswered[image] = [name for name, groups in answers.groups.items() if groups[position] is None]
    requests = []
    for number, row in enumerate(rows):
        if attributes := unanswered.pop(row[_ID_POSITION], None):
            requests.append(Request(row[_ID_POSITION], number, attributes))
    return requests


def _keep_a_copy(out: Place) -> None:
    """Writing a table again changes its headings and separator, and takes any secrets from its URLs."""
    copies = (out.parent / f"{out.name}.original{number or ''}" for number in count())
    copy = next(copy for copy in copies if not copy.exists())
    with storage_errors(copy, "write"), atomic(copy) as draft:
        draft.write_bytes(out.read_bytes())


def _write(out: Place, sheet: Sheet) -> None:
    """Excel reads accents as UTF-8 only after a byte order mark."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(sheet.header)
    writer.writerows(sheet.rows)
    text = buffer.getvalue()
    with storage_errors(out, "write"), atomic(out) as draft:
        draft.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))
