"""Does a lookup slow down as small runs fill the cache, and how fast does one process write to it?"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.material import Bench
from benchmarks.timing import Finding, alternate, ratios, require, timed
from unskew.compute import gathered
from unskew.engine.cache.embeddings import EmbeddingCache, vector_rows
from unskew.storage.hashing import digest_of
from unskew.storage.paths import Place

FEW_RUNS = 100
MANY_RUNS = 10_000
RUN_ITEMS = 20
WIDTH = 768
LOOKUPS = 50
BLOCKS = 25
BLOCK_ITEMS = 4096
TOWER = "tower"


def run(bench: Bench) -> Iterator[Finding]:
    contenders = {}
    for runs in (FEW_RUNS, MANY_RUNS):
        folder = bench.made(f"cache-of-{runs}", partial(_fill, runs=runs))
        yield Finding(f"Shards after {runs:,} runs", [len(list(folder.glob("*/*.parquet")))], "")
        contenders[f"{runs:,}"] = timed(partial(_look_up, folder, runs))
    seconds = alternate(contenders, bench.repeats)
    for runs, values in seconds.items():
        yield Finding(f"A lookup after {runs} runs", [1000 * value / LOOKUPS for value in values], "ms")
    few, many = seconds.values()
    yield Finding("The second against the first", ratios(many, few), "times as long", most=2)
    writing = [timed(partial(_write_many, bench.fresh("cache-written")))() for _ in range(bench.repeats)]
    yield Finding("Writing", [BLOCKS * BLOCK_ITEMS / seconds for seconds in writing], "vectors/s")


def _write_many(folder: Path) -> None:
    vectors = np.random.default_rng(0).standard_normal((BLOCK_ITEMS, WIDTH), np.float32)
    with EmbeddingCache(Place(folder)).writer() as write:
        for block in range(BLOCKS):
            write(TOWER, vector_rows([f"{block:016}{item:016}" for item in range(BLOCK_ITEMS)], vectors))


def _keys(number: int) -> list[str]:
    return [digest_of(number, item) for item in range(RUN_ITEMS)]


def _fill(folder: Path, runs: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(runs):
        vectors = rng.standard_normal((RUN_ITEMS, WIDTH), np.float32)
        vectors[:, 0] = number
        with EmbeddingCache(Place(folder)).writer() as write:
            write(TOWER, vector_rows(_keys(number), vectors))


def _look_up(folder: Path, runs: int) -> None:
    """As a job does, each asks which of its items are new, and then reads those of one earlier run."""
    for place in range(LOOKUPS):
        number = math.floor(place * runs / LOOKUPS)
        keys = _keys(number)
        cache = EmbeddingCache(Place(folder))
        require(list(cache.known(TOWER, keys + _keys(runs))) == keys, "the cache knows the earlier items alone")
        vectors = gathered(cache.blocks(TOWER, keys), RUN_ITEMS)
        require(bool(np.all(vectors[:, 0] == number)), "it gives that run's vectors")
