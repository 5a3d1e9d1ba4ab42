"""Chooses k, the depth to which a benchmark looks into a ranking."""

from unskew.benchmarks.base import Benchmark
from unskew.data.items import ImageSet
from unskew.errors import InputError
from unskew.metrics.ranking import cutoff

LEAST_SELECTION_K = 10


def checked_k(benchmark: Benchmark, k: int | None, pool_size: int, images: ImageSet) -> int:
    """The k for a ranking of `pool_size` of these images: the one that was set, or else a tenth of the pool."""
    try:
        return cutoff(k, pool_size)
    except InputError as error:
        raise InputError(f"{benchmark.id} on {images}: {error}") from None


def selection_k(k: int | None, select_size: int, confirm_size: int) -> int | None:
    """A k that was set keeps its share of the pool, so that trials look as deep into a ranking as the audit will."""
    if k is None:
        return None
    same_share = round(k * select_size / confirm_size)
    floor = min(k, LEAST_SELECTION_K, select_size // 4)
    return max(same_share, floor, 1)
