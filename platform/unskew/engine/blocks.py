"""How encoding is cut into blocks, each of which one worker takes whole."""

import math
from collections.abc import Mapping, Sequence

from unskew.engine.resources import Pool
from unskew.engine.worker import Shard, Stream
from unskew.models.model import LANGUAGE

USUAL_BLOCKS, MOST_BLOCKS = 200, 2000
"""Blocks grow to keep to the first number. Far past it they go in waves, so that Ray's bookkeeping does not grow."""
BLOCK_SECONDS, CORE_SPEED, GPU_SPEED, HALF_GPU_SPEED = 20, 15e9, 10e12, 60e12
"""A block is the most that a killed worker loses. The speeds, in operations a second, are those of slow machines."""
LEAST_BLOCK, LARGEST_BLOCK, GPU_BLOCK = 16, 4096, 16384
"""A GPU waits for the first images of each block, so its blocks are large."""
SHARED_BLOCK, SENTENCES = 64, 256
FLEET_TEXTS = 512
"""In a fleet, this many of one model's texts stay together, so that every actor need not load every model."""


def blocks_of(streams: Sequence[Stream], work: Sequence[Mapping[str, str]], pool: Pool) -> list[list[Shard]]:
    """A block is one shard of one stream, so work is spread by model and by shard. `work` has each one's items by key.

    Fine-tuned variants of one base go through a shard together, while their shared blocks' output is remembered.
    """
    total = sum(map(len, work))
    usual = GPU_BLOCK if pool.gpus else min(max(LEAST_BLOCK, total // USUAL_BLOCKS), LARGEST_BLOCK)
    usual = min(max(usual, streams[0].batch_size or 0), math.ceil(total / pool.size))
    speed = (GPU_SPEED if streams[0].precision == "float32" else HALF_GPU_SPEED) * pool.gpus or CORE_SPEED * pool.cpus
    fleet = len({str(stream.base.weights.paths) for stream in streams}) > pool.size
    together: dict[object, list[int]] = {}
    for number, stream in enumerate(streams):
        shares = stream.shares_blocks and not pool.gpus
        together.setdefault((stream.origin, stream.kind) if shares else number, []).append(number)
    blocks = []
    for numbers in together.values():
        size = max(usual, FLEET_TEXTS) if fleet and streams[numbers[0]].kind == "text" else usual
        if language := streams[numbers[0]].base.family in LANGUAGE:
            size = max(usual, min(SENTENCES, math.ceil(total / pool.size)))
        size = min(size, SHARED_BLOCK) if numbers[1:] else size
        operations = max(1, sum(streams[number].operations for number in numbers))
        size = max(1, min(size, int(BLOCK_SECONDS * speed / operations)))
        keys = list(dict.fromkeys(key for number in numbers for key in work[number]))
        if language:  # so that a batch has little padding
            keys.sort(key=lambda key: len(work[numbers[0]][key]))
        for start in range(0, len(keys), size):
            shards = [_shard(number, keys[start : start + size], work[number]) for number in numbers]
            blocks.append([shard for shard in shards if shard.keys])
    return blocks


def _shard(stream: int, keys: list[str], items: Mapping[str, str]) -> Shard:
    """Those of the keys that this stream needs."""
    needed = [key for key in keys if key in items]
    return Shard(stream, needed, [items[key] for key in needed])
