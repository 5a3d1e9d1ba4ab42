"""How encoding is cut into blocks, each of which one worker takes whole."""

import math
from collections.abc import Mapping, Sequence

from unskew.compute import Ability
from unskew.engine.resources import Pool
from unskew.engine.worker import Shard, Stream

USUAL_BLOCKS = 200
"""Blocks grow to keep to this number."""
MOST_BLOCKS = 2000
"""Past this number they go in waves, so that Ray's bookkeeping does not grow."""
BLOCK_SECONDS = 20
"""A block is the most that a killed worker loses. Those of a fleet are longer."""
CORE_SPEED = 15e9
GPU_SPEED = 10e12
HALF_PRECISION_GPU_SPEED = 60e12
"""These are in operations a second, and are those of slow machines."""
LEAST_BLOCK = 16
LARGEST_BLOCK = 4096
GPU_BLOCK = 16384
"""A GPU waits for the first images of each block, so its blocks are large."""
SHARED_BLOCK = 64
"""The most items for variants that share activations, which must all stay in the cache until each has had them."""
SENTENCE_BLOCK = 256
FLEET_SECONDS = 300
FLEET_BLOCK = 65536
"""In a fleet, this much of one model's work stays together, so that not every worker fetches and loads it."""
BLOCKS_PER_WORKER = 4
"""A fleet is still cut into this many for each worker, so that they all end at about the same time."""


def blocks_of(streams: Sequence[Stream], work: Sequence[Mapping[str, str]], pool: Pool) -> list[list[Shard]]:
    """A block is one shard of one stream, so work is spread by model and by shard. `work` has each one's items by key.

    Fine-tuned variants of one base go through a shard together, while their shared blocks' output is remembered.
    """
    blocks = []
    for group in _groups(streams, pool):
        size = _block_size([streams[number] for number in group], streams, sum(map(len, work)), pool)
        keys = list(dict.fromkeys(key for number in group for key in work[number]))
        if _takes_sentences(streams[group[0]]):  # so that a batch has little padding
            items = work[group[0]]
            keys.sort(key=lambda key: len(items[key]))
        for start in range(0, len(keys), size):
            shards = [_shard(number, keys[start : start + size], work[number]) for number in group]
            blocks.append([shard for shard in shards if shard.keys])
    return blocks


def joined_by_model(blocks: list[list[Shard]], streams: Sequence[Stream], pool: Pool) -> list[list[Shard]]:
    """Where several workers share several models, it joins neighbouring blocks that need the same weights."""
    files = list(map(_files_of, streams))
    if pool.size == 1 or len(set(files)) == 1:
        return blocks

    def operations_of(block: list[Shard]) -> float:
        return sum(len(shard.keys) * max(1, streams[shard.stream].operations) for shard in block)

    fair_share = sum(map(operations_of, blocks)) / (BLOCKS_PER_WORKER * pool.size)
    most_operations = min(fair_share, FLEET_SECONDS * _speed(pool, streams[0]))
    joined: list[list[Shard]] = []
    for block in blocks:
        if joined and files[joined[-1][-1].stream] == files[block[0].stream]:
            both = joined[-1] + block
            if operations_of(both) <= most_operations and sum(len(shard.keys) for shard in both) <= FLEET_BLOCK:
                joined[-1] = both
                continue
        joined.append(block)
    return joined


def _files_of(stream: Stream) -> str:
    return str([files.paths for files in stream.base.sources])


def _groups(streams: Sequence[Stream], pool: Pool) -> list[list[int]]:
    """The numbers of the streams that go through each shard together."""
    groups: dict[object, list[int]] = {}
    for number, stream in enumerate(streams):
        shares_activations = stream.shares_blocks and not pool.gpus
        key = (stream.origin, stream.kind) if shares_activations else number
        groups.setdefault(key, []).append(number)
    return list(groups.values())


def _block_size(group: Sequence[Stream], streams: Sequence[Stream], total: int, pool: Pool) -> int:
    """The number of items in a block of one group. `total` counts the items of all the streams."""
    each_workers_share = math.ceil(total / pool.size)
    size = GPU_BLOCK if pool.gpus else min(max(LEAST_BLOCK, total // USUAL_BLOCKS), LARGEST_BLOCK)
    size = max(size, streams[0].batch_size or 0)
    size = min(size, each_workers_share)

    if _takes_sentences(group[0]):
        size = max(size, min(SENTENCE_BLOCK, each_workers_share))
    if len(group) > 1:
        size = min(size, SHARED_BLOCK)

    operations = max(1, sum(stream.operations for stream in group))
    within_time = int(BLOCK_SECONDS * _speed(pool, streams[0]) / operations)
    return max(1, min(size, within_time))


def _speed(pool: Pool, stream: Stream) -> float:
    if not pool.gpus:
        return CORE_SPEED * pool.cpus
    return pool.gpus * (GPU_SPEED if stream.precision == "float32" else HALF_PRECISION_GPU_SPEED)


def _takes_sentences(stream: Stream) -> bool:
    return Ability.SCORE_SENTENCES in stream.base.abilities


def _shard(stream: int, keys: list[str], items: Mapping[str, str]) -> Shard:
    """Those of the keys that this stream needs."""
    needed = [key for key in keys if key in items]
    return Shard(stream, needed, [items[key] for key in needed])
