"""Encoding on Ray Data: items stream through a pool of actors, each of which reads, decodes and encodes."""

import gc
import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy

from unskew.engine.backlog import Backlog
from unskew.engine.blocks import MOST_BLOCKS, blocks_of, joined_by_model
from unskew.engine.devices import hide_gpus, working_gpus
from unskew.engine.resources import Pool
from unskew.engine.runners.base import OnRows
from unskew.engine.runners.ray.cluster import joined
from unskew.engine.runners.ray.failures import LostWorkerError, as_job_error
from unskew.engine.worker import EncoderWorker, Shard, Stream
from unskew.errors import JobError

FRUITLESS_TRIES = 3
"""Encoding outlives any number of lost workers, unless this many are lost with nothing encoded in between."""


class _Actor(EncoderWorker):
    """Encodes one block in each call, and adds its name to the rows as `node/process/device`."""

    def __init__(self, streams: Sequence[Stream], pool: Pool) -> None:
        super().__init__(streams, on_gpu=pool.gpus > 0, sharded=pool.gpus > 1, decoders=pool.decoders)
        self._gpus = math.ceil(pool.gpus)
        if not self._gpus:
            hide_gpus()

    @cached_property
    def _name(self) -> str:
        """It proves that the GPUs work. An error in the constructor would reach the driver only as a dead actor."""
        device = working_gpus(self._gpus) if self._gpus else "cpu"
        return f"{ray.get_runtime_context().get_node_id()[:8]}/{os.getpid()}/{device}"

    def __call__(self, blocks: pa.Table) -> pa.Table:
        name = self._name
        rows = self.encode_block([Shard(**shard) for shard in blocks["shards"][0].as_py()])
        return rows.append_column("encoder", pa.array([name] * len(rows), pa.string()))


def encode_on_ray(backlogs: Sequence[Backlog], pool: Pool, on_rows: OnRows, say: Callable[[str], None]) -> None:
    """Encodes the backlogs on a pool of actors.

    Only paths and embeddings travel, so memory does not grow with the data. After a lost worker, the pool starts again
    on what the backlogs still hold.
    """
    fruitless = 0
    while any(backlog.items for backlog in backlogs):
        try:
            for rows in _encoded_rows(backlogs, pool, after_loss=fruitless > 0):
                fruitless = 0
                for encoder in rows["encoder"].unique().to_pylist():
                    on_rows(rows.filter(rows["encoder"].to_numpy() == encoder), encoder)
            return
        except JobError as error:
            failure = type(error)(str(error))
        # An actor keeps its GPU while anything refers to it, as the error's frames and Ray's own cycles do.
        gc.collect()
        fruitless += 1
        if not isinstance(failure, LostWorkerError) or fruitless == FRUITLESS_TRIES:
            raise failure
        say("An encoder was lost; continuing with the remaining work")


def _encoded_rows(backlogs: Sequence[Backlog], pool: Pool, *, after_loss: bool) -> Iterator[pa.Table]:
    """After a loss, blocks stay short, so that some end before the next one."""
    streams = [backlog.stream for backlog in backlogs]
    blocks = blocks_of(streams, [backlog.items for backlog in backlogs], pool)
    if not after_loss:
        blocks = joined_by_model(blocks, streams, pool)
    wave_size = 2 * MOST_BLOCKS
    for start in range(0, len(blocks), wave_size):
        yield from _encode_wave(blocks[start : start + wave_size], streams, pool)


def _encode_wave(blocks: list[list[Shard]], streams: Sequence[Stream], pool: Pool) -> Iterator[pa.Table]:
    """Runs these blocks as one Ray data set, which fails if an actor dies.

    By default Ray would restart the actor, and keep its blocks waiting for a node that may never return.
    """
    source = ray.data.from_arrow([_as_table(block) for block in blocks])
    context = source.context
    context.enable_progress_bars = False
    context.raise_original_map_exception = True  # or an error raised in an actor would not reach the driver
    context.op_resource_reservation_enabled = False  # or actors that wait for a node would slow the others
    # The first actor to start would take a small job's every block. But on a cluster, the last may be long in coming.
    context.wait_for_min_actors_s = 0 if joined() else 600
    encoded = source.map_batches(
        _Actor,
        fn_constructor_args=(streams, pool),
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
        raise as_job_error(error, "encoding") from error


def _as_table(block: list[Shard]) -> pa.Table:
    """The table has a single row, so that one actor gets the whole block in one call."""
    shards = [shard._asdict() for shard in block]
    return pa.table({"shards": [shards]})
