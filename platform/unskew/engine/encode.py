"""Encoding on Ray Data: items stream through a pool of actors, each of which reads, decodes and encodes."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy

from unskew.engine.cluster import explained, joined
from unskew.engine.resources import Pool
from unskew.engine.worker import EncoderWorker, Stream
from unskew.models.model import LANGUAGE

MOST_BLOCKS = 2000
"""Past this, blocks grow, and then go in waves, so that Ray's bookkeeping does not grow with the data."""
BLOCK_SECONDS, CORE_SPEED, GPU_SPEED = 20, 30e9, 20e12
"""A block is the most that a killed worker loses. The speeds, in operations a second, are those of slow machines."""
LARGEST_BLOCK = 4096
SHARED_BLOCK, SENTENCES = 64, 256
FLEET_TEXTS = 512
"""In a fleet, this many of one model's texts stay together, so that every actor need not load every model."""


class _Actor(EncoderWorker):
    def __call__(self, blocks: pa.Table) -> pa.Table:
        rows = pa.concat_tables(self.encode(j["stream"], j["keys"], j["items"]) for j in blocks["jobs"][0].as_py())
        device = ",".join(f"gpu:{number}" for number in ray.get_gpu_ids()) or "cpu"
        name = f"{ray.get_runtime_context().get_node_id()[:8]}/{os.getpid()}/{device}"
        return rows.append_column("encoder", pa.array([name] * len(rows), pa.string()))


def encode_on_ray(streams: Sequence[Stream], work: Sequence[Mapping[str, str]], pool: Pool) -> Iterator[pa.Table]:
    """Blocks of cache rows, in any order. Only paths and embeddings travel, so memory does not grow with the data.

    `work` has each stream's items by key.
    """
    blocks = blocks_of(streams, work, pool)
    for start in range(0, len(blocks), 2 * MOST_BLOCKS):
        yield from _wave(blocks[start : start + 2 * MOST_BLOCKS], streams, pool)


def blocks_of(streams: Sequence[Stream], work: Sequence[Mapping[str, str]], pool: Pool) -> list[pa.Table]:
    """A block is one shard of one stream, so work is spread by model and by shard.

    Fine-tuned variants of one base go through a shard together, while their shared blocks' output is remembered.
    """
    total, least = sum(map(len, work)), max(streams[0].batch_size or 0, 256 if pool.gpus else 16)
    usual = min(max(least, total // MOST_BLOCKS), LARGEST_BLOCK, math.ceil(total / pool.size))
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
        affordable = BLOCK_SECONDS * (GPU_SPEED * pool.gpus or CORE_SPEED * pool.cpus)
        size = max(1, min(size, int(affordable / max(1, sum(streams[number].operations for number in numbers)))))
        keys = list(dict.fromkeys(key for number in numbers for key in work[number]))
        if language:  # so that a batch has little padding
            keys.sort(key=lambda key: len(work[numbers[0]][key]))
        for shard in (keys[start : start + size] for start in range(0, len(keys), size)):
            own = ((number, [key for key in shard if key in work[number]]) for number in numbers)
            jobs = [{"stream": n, "keys": todo, "items": [work[n][key] for key in todo]} for n, todo in own if todo]
            blocks.append(pa.table({"jobs": [jobs]}))
    return blocks


def _wave(blocks: list[pa.Table], streams: Sequence[Stream], pool: Pool) -> Iterator[pa.Table]:
    """Ray would restart a dead actor, and keep its blocks waiting for a node that may never return. Here it fails."""
    source = ray.data.from_arrow(blocks)
    context = source.context
    context.enable_progress_bars = False
    context.raise_original_map_exception = True  # or an actor's own error would not reach the driver
    context.op_resource_reservation_enabled = False  # or actors that wait for a node would slow the others
    # The first actor to start would take a small job's every block. But on a cluster, the last may be long in coming.
    context.wait_for_min_actors_s = 0 if joined() else 600
    encoded = source.map_batches(
        _Actor,
        fn_constructor_args=(streams,),
        fn_constructor_kwargs={"sharded": pool.gpus > 1},
        compute=ActorPoolStrategy(size=min(pool.size, len(blocks)), max_tasks_in_flight_per_actor=2),
        batch_size=1,
        batch_format="pyarrow",
        num_cpus=pool.reserved,
        num_gpus=pool.gpus,
        max_restarts=0,
    )
    try:
        yield from encoded.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    except Exception as error:
        raise explained(error, "encoding") from error
