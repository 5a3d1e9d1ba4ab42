"""Encoding on Ray Data: items stream through a pool of actors, each of which reads, decodes and encodes."""

import math
import os
from collections.abc import Iterator, Sequence

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy

from unskew.engine.cluster import explained
from unskew.engine.resources import Pool
from unskew.engine.worker import EncoderWorker, Stream

MOST_BLOCKS = 2000
"""Past this, blocks grow, so that Ray's bookkeeping does not grow with the data."""
LARGEST_BLOCK = 4096


class _Actor(EncoderWorker):
    def __call__(self, items: pa.Table) -> pa.Table:
        rows = super().__call__(items)
        device = ",".join(f"gpu:{number}" for number in ray.get_gpu_ids()) or "cpu"
        name = f"{ray.get_runtime_context().get_node_id()[:8]}/{os.getpid()}/{device}"
        return rows.append_column("encoder", pa.array([name] * len(rows), pa.string()))


def encode_on_ray(streams: Sequence[Stream], items: pa.Table, pool: Pool) -> Iterator[pa.Table]:
    """Blocks of cache rows, in any order. Only paths and embeddings travel, so memory does not grow with the data."""
    least = max(streams[0].batch_size or 0, 256 if pool.gpus else 16)
    size = min(max(least, len(items) // MOST_BLOCKS), LARGEST_BLOCK)
    size = min(size, math.ceil(len(items) / pool.size))
    blocks = [items.slice(start, size) for start in range(0, len(items), size)]
    encoded = ray.data.from_arrow(blocks).map_batches(
        _Actor,
        fn_constructor_args=(streams,),
        compute=ActorPoolStrategy(size=min(pool.size, len(blocks)), max_tasks_in_flight_per_actor=2),
        batch_size=size,
        batch_format="pyarrow",
        num_cpus=pool.cpus,
        num_gpus=pool.gpus,
    )
    encoded.context.enable_progress_bars = False
    encoded.context.wait_for_min_actors_s = 600  # or the first actor to start would take a small job's every block
    try:
        yield from encoded.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    except Exception as error:
        raise explained(error, "encoding") from error
