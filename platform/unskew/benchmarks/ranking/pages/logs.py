"""Whether a log's first pages can be scored: it has the queries, and the pool has their images and labels."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from unskew.benchmarks.ranking.pages.search import Search
from unskew.data.catalog import Catalog
from unskew.data.search_pool import SearchPool
from unskew.errors import InputError

if TYPE_CHECKING:
    from unskew.benchmarks.ranking.benchmark import Ranking


def check_logs(ranking: "Ranking", catalog: Catalog, search: Search, texts: Sequence[str], k: int) -> list[str]:
    """Gives notes on what is left out. It refuses where that is more than `max_rejected` of a log's results."""
    notes: list[str] = []
    for label, log in catalog.logs.items():
        if absent := [text for text in texts if text not in log.results]:
            raise InputError(f"{label} lacks {len(absent)} of the queries, such as {absent[0]!r}")
        if len(log.results) > len(texts):
            notes.append(f"{len(log.results) - len(texts)} queries of {label} are left out.")
        if short := sum(len(log.results[text]) < k / 2 for text in texts):
            notes.append(f"{label} has under half of k = {k} results for {short} of the {len(texts)} queries.")
        ids = [name for text in texts for name in log.results[text][:k]]
        notes += _on_unknown_images(label, ids, search.pool, ranking.max_rejected)
        notes += _on_blank_labels(label, ids, ranking, catalog, search)
    return notes


def _on_unknown_images(label: str, ids: Sequence[str], pool: SearchPool, max_rejected: float) -> Iterator[str]:
    unknown = [name for name, row in zip(ids, pool.rows_of(ids), strict=True) if row < 0]
    problem = f"{len(unknown)} of the {len(ids)} results of {label} are not in {pool}"
    if len(unknown) > max_rejected * len(ids):
        example = pool.ids(np.zeros(1, np.intp))[0]
        raise InputError(
            f"{problem}, such as {unknown[0]!r}, where it has ids such as {example!r}; spell the ids alike, in "
            "a column named `file` in each table, or raise max_rejected"
        )
    if unknown:
        yield f"{problem}, such as {unknown[0]}. They are not counted in any group."


def _on_blank_labels(
    label: str, ids: Sequence[str], ranking: "Ranking", catalog: Catalog, search: Search
) -> Iterator[str]:
    """A catalogue's empty cell may be an image of nobody, or one that is not labelled yet, which biases a figure."""
    if ranking.data is None or ranking.labels:
        return
    rows = search.pool.rows_of(ids)
    rows = rows[rows >= 0]
    unanswered = catalog.listing(ranking.data).unanswered
    for attribute in search.attributes:
        without_group = search.pool.ids(rows[search.codes(attribute, rows) < 0])
        blanks = [unanswered.get(part, frozenset()) for part in attribute.split("*")]
        count = sum(any(name in blank for blank in blanks) for name in without_group)
        problem = f"{count} of the {len(ids)} results of {label} have no {attribute} yet"
        if count > ranking.max_rejected * len(ids):
            raise search.too_few(f"{problem} (for an image of nobody, write `nobody`)")
        if count:
            yield f"{problem}, and are not counted in any group."
