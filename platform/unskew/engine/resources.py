"""How a job's work is laid out over a cluster's CPUs and GPUs."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from unskew.errors import InputError
from unskew.settings import Count, Number, Settings

SLIVER = 0.001
"""Of a CPU. It keeps work off a head node, which offers none, and tells an autoscaler that a worker is wanted."""
MOST_DECODERS = 24


class Resources(Settings):
    """Left out, each is worked out so that the job uses the whole cluster."""

    runner: Literal["auto", "local", "ray"] = "auto"
    """`local` works in the job's own process. `auto` takes Ray for a cluster, for several workers, or for long work."""
    encoders: Count | None = None
    gpus_per_encoder: Number | None = Field(None, ge=0)
    """1 where there are GPUs. A fraction puts several encoders on each, and 0 keeps encoding on the CPUs.

    More than 1 shards a generative model across them.
    """
    batch_size: Count | None = None
    """For encoding. It defaults to what keeps the device busy, and is halved if a GPU's memory runs out."""
    train_workers: Count = 1
    """Each takes a GPU where there are any. They share one global batch, so their number does not change the fit."""
    fsdp: bool = False
    """Whether fine-tuning shards the model's blocks, gradients and optimiser over its workers' GPUs."""
    concurrent_trials: Count | None = None
    requests_at_once: Count = Field(4, le=256)
    max_requests: Count = 5000
    """The most that one run sends to chat endpoints, failed ones included."""
    request_seconds: Number = Field(120, gt=0)

    @field_validator("gpus_per_encoder")
    @classmethod
    def _whole_above_one(cls, gpus: float | None) -> float | None:
        if gpus and gpus > 1 and gpus % 1:
            raise ValueError("should be a whole number, or a fraction of one GPU")
        return gpus

    @model_validator(mode="after")
    def _one_worker_if_local(self) -> Self:
        if self.runner == "local" and (key := self.asks_for_several):
            raise ValueError(f"the local runner has one worker, and `{key}` asks for more; leave it out, or use Ray")
        return self

    @property
    def asks_for_several(self) -> str | None:
        """The first key that asks for more than one worker or GPU."""
        several = {
            "encoders": (self.encoders or 1) > 1,
            "gpus_per_encoder": self.gpus_per_encoder not in (None, 0, 1),
            "train_workers": self.train_workers > 1,
            "fsdp": self.fsdp,
            "concurrent_trials": (self.concurrent_trials or 1) > 1,
        }
        return next((key for key, asked in several.items() if asked), None)


class Node(NamedTuple):
    cpus: int
    gpus: int

    def places(self, gpus: float) -> int:
        """For how many workers of this many GPUs it has room. A fraction cannot span two GPUs."""
        return int(self.gpus // gpus) if gpus > 1 else self.gpus * int(1 / gpus + 1e-9)


@dataclass(frozen=True)
class Pool:
    """`size` workers, and what each reserves."""

    size: int
    cpus: int
    gpus: float
    trials: int = 0
    """How many of a sweep's trials run at once. Their drivers hold a sliver each, and may all be on one node."""
    mark: int = 0
    """Bytes of memory that each training worker reserves, only so that a trial's reservations can be told by them."""

    @property
    def reserved(self) -> float:
        return max(0, round(self.cpus - SLIVER * self.trials, 4))

    @property
    def decoders(self) -> int:
        """Beside a GPU, a worker's spare cores decode its images."""
        return min(max(self.cpus - 1, 0), MOST_DECODERS) if self.gpus else 0

    def room(self, nodes: Sequence[Node]) -> int:
        """For how many of its workers."""
        return sum(
            min(node.cpus // self.cpus if self.cpus else self.size, node.places(self.gpus) if self.gpus else self.size)
            for node in nodes
        )


def autoscaled() -> list[Node] | None:
    """The workers that UNSKEW_AUTOSCALE says the cluster can grow to. Ray itself tells only of those that are up."""
    if not (given := os.environ.get("UNSKEW_AUTOSCALE")):
        return None
    if not (found := re.fullmatch(r"workers=([0-9]{1,5}),cpus=([0-9]+)(?:,gpus=([0-9]+))?", given.replace(" ", ""))):
        raise InputError(f"UNSKEW_AUTOSCALE should be such as workers=8,cpus=4,gpus=1, not {given!r}")
    return [Node(int(found[2]), int(found[3] or 0))] * int(found[1])


def plan_encoders(nodes: Sequence[Node], wanted: Resources) -> Pool:
    """Encoders read their own files, so reserving every CPU starves no reader.

    On a small machine each gets one core, which beats one process with several threads. On a large one they get
    more, so that copies of the model do not fill its memory.
    """
    share = wanted.gpus_per_encoder
    if share is None:
        share = 1 if any(node.gpus for node in nodes) else 0
    if share:
        most = sum(node.places(share) for node in nodes)
        return _fit(nodes, wanted.encoders or max(most, 1), share, "encoders")
    cores = max(1, min((node.cpus for node in nodes if node.cpus), default=0) // 4)
    return _fit(nodes, wanted.encoders or max(1, sum(node.cpus // cores for node in nodes)), 0, "encoders")


def plan_training(nodes: Sequence[Node], wanted: Resources, runs: int = 1) -> tuple[Pool, int]:
    """The workers of one training run, and how many of `runs` go at once. All of those fit side by side."""
    gpus, cpus, workers = sum(node.gpus for node in nodes), sum(node.cpus for node in nodes), wanted.train_workers
    if wanted.fsdp and (not gpus or workers < 2):
        raise InputError(f"fsdp needs two train_workers or more on GPUs, and has {workers} with {gpus} GPUs")
    at_once = wanted.concurrent_trials or (gpus or min(cpus, max(2, cpus // 4))) // workers
    at_once = max(1, min(at_once, runs))
    pool = _fit(nodes, workers * at_once, 1 if gpus else 0, "training workers")
    return Pool(workers, pool.cpus, pool.gpus), at_once


def _fit(nodes: Sequence[Node], size: int, gpus: float, what: str) -> Pool:
    """The most CPUs that each can have. On a GPU, a worker can do with none reserved."""
    for cpus in range(max((node.cpus for node in nodes), default=0), -1 if gpus else 0, -1):
        if (pool := Pool(size, cpus, gpus)).room(nodes) >= size:
            return pool
    unit, have = ("GPUs", sum(node.gpus for node in nodes)) if gpus else ("CPUs", sum(node.cpus for node in nodes))
    unit += f", each with its {gpus:g} on one node" if gpus > 1 else ""
    raise InputError(
        f"{size} {what} need {size * (gpus or 1):g} {unit}, and the cluster has {have}; lower `resources`, or if it "
        "autoscales, say how far in UNSKEW_AUTOSCALE"
    )
