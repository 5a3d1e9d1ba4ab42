"""`unskew data`: fetch what a data set lacks, and say what it holds."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from unskew.data.catalog import Catalog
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
    problems = _problems(rows)
    ids = rows["id"].to_pylist()
    return {
        "data": data.ref,
        "terms": vars(listing.terms) if listing.terms else None,
        "pictures": len(rows),
        "usable": problems.count(None),
        "splits": dict(Counter(rows["split"].to_pylist())),
        "groups": {attribute: _group_counts(groups, problems) for attribute, groups in labels.items()},
        "duplicates": _duplicates(rows, labels, problems),
        "unreadable": [{"id": name, "reason": problem} for name, problem in zip(ids, problems, strict=True) if problem],
    }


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


def _duplicates(
    rows: pa.Table, labels: dict[str, list[str | None]], problems: list[str | None]
) -> list[dict[str, Any]]:
    """Describes each set of usable images whose files have the same content."""
    rows_by_hash: dict[str, list[int]] = {}
    for row, content_hash in enumerate(rows["hash"].to_pylist()):
        if not problems[row]:
            rows_by_hash.setdefault(content_hash, []).append(row)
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
