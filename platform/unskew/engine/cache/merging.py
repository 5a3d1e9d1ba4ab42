"""Which of a tower's shards to merge, so that their number grows only with the logarithm of the number of runs."""

from collections.abc import Iterator, Sequence

from unskew.storage.paths import Entry

SMALL_BYTES = 1 << 20
"""Only a series with a shard smaller than this is merged, so a large job's shards are not written twice."""
MOST_BYTES = 128 << 20
"""A merge happens in memory."""
LEAST_SHARDS = 4


def to_merge(shards: Sequence[Entry]) -> list[list[Entry]]:
    """Gives series of neighbours, so that merging keeps the order of the rows. `shards` has the oldest first."""
    return [
        series
        for series in _series(shards)
        if len(series) >= LEAST_SHARDS and min(shard.size for shard in series) < SMALL_BYTES
    ]


def _series(shards: Sequence[Entry]) -> Iterator[list[Entry]]:
    """A shard joins the newer ones once they match its size. So a row is rewritten only as its shard doubles."""
    series: list[Entry] = []
    total = 0
    for shard in reversed(shards):
        if series and (shard.size > max(total, SMALL_BYTES) or total + shard.size > MOST_BYTES):
            yield series[::-1]
            series = []
            total = 0
        series.append(shard)
        total += shard.size
    yield series[::-1]
