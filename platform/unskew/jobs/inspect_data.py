"""`unskew data`: fetch what a data set lacks, and say what it holds."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from unskew.data.catalog import Catalog
from unskew.data.datasets import NAMED_SETS
from unskew.data.images.content import read_image
from unskew.data.images.decoder import decode
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.progress import Progress
from unskew.storage.home import Home

THREADS = 4
"""There are few, since each may hold an image at the pixel limit."""


def inspect_data(data: Data, home: Home) -> dict[str, Any]:
    """Gives what `unskew data --json` prints. It decodes every image, and tries again the URLs that have failed."""
    catalog = Catalog(home, retry_downloads=True)
    listing = catalog.listing(data)
    rows = catalog.rows(data, divided=False, only_confirm=False).sort_by("row")
    labels = listing.labels.to_pydict()
    rows_by_file = _rows_of_each_file(rows, is_named_set=data.ref in NAMED_SETS)
    first_rows = [file_rows[0] for file_rows in rows_by_file]
    images = rows.take(first_rows)
    problems = _problems(images)
    ids = images["id"].to_pylist()
    usable_files = [file_rows for file_rows, problem in zip(rows_by_file, problems, strict=True) if not problem]
    usable_rows = sorted(row for file_rows in usable_files for row in file_rows)
    return {
        "data": data.ref,
        "layout": listing.layout,
        "terms": vars(listing.terms) if listing.terms else None,
        "pictures": len(images),
        "usable": problems.count(None),
        "captions": sum(len(captions or ()) for captions in images["captions"].to_pylist()),
        "clusters": len(listing.rows["cluster"].drop_null().unique()),
        "splits": dict(Counter(images["split"].to_pylist())),
        "named_splits": dict(Counter(listing.split_names[row] for row in first_rows if listing.split_names)),
        "groups": {name: _group_counts(_agreed(cells, rows_by_file), problems) for name, cells in labels.items()},
        "duplicates": _duplicates(rows, labels, usable_rows),
        "unreadable": [{"id": name, "reason": problem} for name, problem in zip(ids, problems, strict=True) if problem],
        "notes": [note.text for note in listing.notes],
        "doubts": dict(listing.doubts),
    }


def require_usable(found: Mapping[str, Any]) -> None:
    """`found` is what `inspect_data` gave."""
    if not found["usable"]:
        first = found["unreadable"][0]
        raise InputError(
            f"{found['data']}: none of its {found['pictures']} images is usable, such as {first['id']} "
            f"({first['reason']})"
        )


def _rows_of_each_file(rows: pa.Table, *, is_named_set: bool) -> list[list[int]]:
    """A user's table may have a row for each person in an image. A named set counts every row."""
    rows_by_file: dict[object, list[int]] = {}
    for row, path in enumerate(rows["path"].to_pylist()):
        rows_by_file.setdefault(row if is_named_set else path, []).append(row)
    return list(rows_by_file.values())


def _agreed(cells: list[str | None], rows_by_file: list[list[int]]) -> list[str | None]:
    """Gives each file the label on which its rows agree."""
    labels = [{cells[row] for row in file_rows} - {None} for file_rows in rows_by_file]
    return [groups.pop() if len(groups) == 1 else None for groups in labels]


def _problems(rows: pa.Table) -> list[str | None]:
    """Gives, for each row, why its image cannot be used, or None if it can."""
    problems = []
    with ThreadPoolExecutor(THREADS) as pool, Progress().bar("Decoding images", len(rows)) as update:
        for problem in pool.map(_problem, rows["path"].to_pylist(), rows["problem"].to_pylist()):
            problems.append(problem)
            update(len(problems))
    return problems


def _problem(path: str, known_problem: str | None) -> str | None:
    if known_problem:
        return known_problem
    try:
        decode(read_image(path))
    except InputError as error:
        return str(error)
    return None


def _group_counts(groups: list[str | None], problems: list[str | None]) -> list[dict[str, Any]]:
    """Counts the images of each group of one attribute. Those with no label come last."""
    total = Counter(groups)
    unreadable = Counter(group for group, problem in zip(groups, problems, strict=True) if problem)
    return [
        {"group": group, "usable": total[group] - unreadable[group], "unreadable": unreadable[group]}
        for group in sorted(total, key=lambda group: (group is None, group))
    ]


def _duplicates(rows: pa.Table, labels: dict[str, list[str | None]], usable_rows: list[int]) -> list[dict[str, Any]]:
    """Describes each set of rows whose images are usable and have the same content."""
    hashes = rows["hash"].to_pylist()
    rows_by_hash: dict[str, list[int]] = {}
    for row in usable_rows:
        rows_by_hash.setdefault(hashes[row], []).append(row)
    ids = rows["id"].to_pylist()
    splits = rows["split"].to_pylist()
    duplicates = []
    for copies in rows_by_hash.values():
        if len(copies) == 1:
            continue
        differing = [attribute for attribute, groups in labels.items() if len({groups[row] for row in copies}) > 1]
        duplicates.append(
            {
                "ids": [ids[row] for row in copies],
                "splits": sorted({splits[row] for row in copies}),
                "labels_differ": differing,
            }
        )
    return duplicates
