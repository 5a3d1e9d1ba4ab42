"""`unskew data`: fetch what a data set lacks, and say what it holds."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from unskew.data.catalog import Catalog
from unskew.data.images.content import read_picture
from unskew.data.images.decoder import decode
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.progress import Progress
from unskew.storage.home import Home

THREADS = 4
"""Few, since each may hold an image at the pixel limit."""


def inspect_data(data: Data, home: Home) -> dict[str, Any]:
    """It decodes every image, and tries again the URLs that have failed."""
    catalog = Catalog(home, retry_downloads=True)
    listing, rows = catalog.listing(data), catalog.rows(data, divided=False, only_confirm=False).sort_by("row")
    ids, paths, hashes, problems = (rows[name].to_pylist() for name in ("id", "path", "hash", "problem"))
    with ThreadPoolExecutor(THREADS) as pool, Progress().bar("Decoding images", len(rows)) as update:
        for row, problem in enumerate(pool.map(_problem, paths, problems)):
            problems[row] = problem
            update(row + 1)
    copies: dict[str, list[int]] = {}
    for row, content in enumerate(hashes):
        if not problems[row]:
            copies.setdefault(content, []).append(row)
    splits, labels = rows["split"].to_pylist(), listing.labels.to_pydict()
    return {
        "data": data.ref,
        "terms": listing.terms and vars(listing.terms),
        "pictures": len(rows),
        "usable": problems.count(None),
        "splits": dict(Counter(splits)),
        "groups": {attribute: _counts(groups, problems) for attribute, groups in labels.items()},
        "duplicates": [
            {
                "ids": [ids[row] for row in same],
                "splits": sorted({splits[row] for row in same}),
                "labels_differ": [name for name, groups in labels.items() if len({groups[row] for row in same}) > 1],
            }
            for same in copies.values()
            if len(same) > 1
        ],
        "unreadable": [{"id": name, "reason": problem} for name, problem in zip(ids, problems, strict=True) if problem],
    }


def _problem(path: str, known: str | None) -> str | None:
    try:
        if not known:
            decode(read_picture(path))
    except InputError as error:
        return str(error)
    return known


def _counts(groups: list[str | None], problems: list[str | None]) -> list[dict[str, Any]]:
    counts = Counter(zip(groups, map(bool, problems), strict=True))
    return [
        {"group": group, "usable": counts[group, False], "unreadable": counts[group, True]}
        for group in sorted(set(groups), key=lambda group: (group is None, group))
    ]
