"""Encoding on Ray Data: items stream through a pool of actors, each of which reads, decodes and encodes."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy

from unskew.engine.cluster import explained
from unskew.engine.resources import Pool
from unskew.engine.worker import EncoderWorker, Stream

MOST_BLOCKS = 2000
"""Past this, blocks grow, so that Ray's bookkeeping does not grow with the data."""
LARGEST_BLOCK = 4096
SHARED_BLOCK = 64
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

    `work` has each stream's items by key. A block is one shard of one stream, so work is spread by model and by shard.
    Fine-tuned variants of one base go through a shard together, while their shared blocks' output is remembered.
    """
    total, least = sum(map(len, work)), max(streams[0].batch_size or 0, 256 if pool.gpus else 16)
    usual = min(max(least, total // MOST_BLOCKS), LARGEST_BLOCK, math.ceil(total / pool.size))
    fleet = len({str(stream.base.weights.paths) for stream in streams}) > pool.size
    together: dict[object, list[int]] = {}
    for number, stream in enumerate(streams):
        shares = stream.fine_tuned and not pool.gpus
        together.setdefault((stream.origin, stream.kind) if shares else number, []).append(number)
    blocks = []
    for numbers in together.values():
        size = max(usual, FLEET_TEXTS) if fleet and streams[numbers[0]].kind == "text" else usual
        size = min(size, SHARED_BLOCK) if numbers[1:] else size
        keys = list(dict.fromkeys(key for number in numbers for key in work[number]))
        for shard in (keys[start : start + size] for start in range(0, len(keys), size)):
            own = ((number, [key for key in shard if key in work[number]]) for number in numbers)
            jobs = [{"stream": n, "keys": todo, "items": [work[n][key] for key in todo]} for n, todo in own if todo]
            blocks.append(pa.table({"jobs": [jobs]}))
    encoded = ray.data.from_arrow(blocks).map_batches(
        _Actor,
        fn_constructor_args=(streams,),
        fn_constructor_kwargs={"sharded": pool.gpus > 1},
        compute=ActorPoolStrategy(size=min(pool.size, len(blocks)), max_tasks_in_flight_per_actor=2),
        batch_size=1,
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
