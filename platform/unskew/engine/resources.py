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
"""A tiny part of a CPU.

Asking for it keeps work off a head node, which offers no CPU, and tells an autoscaler that a worker is wanted.
"""
MOST_DECODERS = 24

_AUTOSCALE = re.compile(r"workers=(?P<workers>[0-9]{1,5}),cpus=(?P<cpus>[0-9]+)(?:,gpus=(?P<gpus>[0-9]+))?")


class Resources(Settings):
    """Where a job's work runs. By default, a job on Ray uses the whole cluster."""

    runner: Literal["auto", "local", "ray"] = "auto"
    """`local` works in the job's own process, and `ray` on Ray.

    `auto` takes Ray for a cluster, for several workers or for long work, and otherwise works locally.
    """
    encoders: Count | None = None
    """How many workers encode images and texts.

    On Ray it defaults to as many as fill the GPUs, or else the CPU cores.
    """
    gpus_per_encoder: Number | None = Field(None, ge=0)
    """How many GPUs each encoder takes. Defaults to 1 where there are GPUs.

    A fraction puts several encoders on one GPU, and 0 keeps encoding on the CPUs. More than 1 spreads the layers of a
    generative or a language model over that many.
    """
    batch_size: Count | None = None
    """How many items are encoded at once.

    Defaults to what keeps the device busy, and is halved if a GPU's memory runs out.
    """
    train_workers: Count = 1
    """How many workers train one model. Each takes a GPU where there are any.

    They share one global batch, so their number does not change the result.
    """
    fsdp: bool = False
    """Whether fine-tuning shards the model, its gradients and its optimiser over the GPUs of two or more workers."""
    concurrent_trials: Count | None = None
    """How many of a sweep's trials Ray runs at once.

    Defaults to as many as fit, or to 1 if all the methods are closed-form.
    """
    requests_at_once: Count = Field(4, le=256)
    """How many requests to a chat endpoint may be open at once."""
    max_requests: Count = 5000
    """The most requests that one run sends to chat endpoints, retries included."""
    request_seconds: Number = Field(120, gt=0)
    """How many seconds to wait for a chat endpoint before a request times out."""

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
    """The CPUs and GPUs that one machine offers."""

    cpus: int
    gpus: int

    def gpu_slots(self, gpus_per_worker: float) -> int:
        """For how many workers its GPUs have room. A fraction cannot span two GPUs."""
        if gpus_per_worker > 1:
            return int(self.gpus // gpus_per_worker)
        workers_per_gpu = int(1 / gpus_per_worker + 1e-9)
        return self.gpus * workers_per_gpu


@dataclass(frozen=True)
class Pool:
    """A pool is `size` workers, each of which has `cpus` and `gpus`."""

    size: int
    cpus: int
    gpus: float
    trials: int = 0
    """How many of a sweep's trials run at once. Their drivers hold a sliver each, and may all be on one node."""
    mark: int = 0
    """Bytes of memory that each training worker reserves, only so that a trial's reservations can be told by them."""

    @property
    def reserved(self) -> float:
        """The CPUs that a worker asks Ray for. It leaves room for the trials' drivers."""
        return max(0, round(self.cpus - SLIVER * self.trials, 4))

    @property
    def decoders(self) -> int:
        """Beside a GPU, a worker's spare cores decode its images."""
        if not self.gpus:
            return 0
        spare_cores = max(self.cpus - 1, 0)
        return min(spare_cores, MOST_DECODERS)

    def room(self, nodes: Sequence[Node]) -> int:
        """For how many of its workers these nodes have room."""
        total = 0
        for node in nodes:
            by_cpus = node.cpus // self.cpus if self.cpus else self.size
            by_gpus = node.gpu_slots(self.gpus) if self.gpus else self.size
            total += min(by_cpus, by_gpus)
        return total


def autoscaled() -> list[Node] | None:
    """The workers that UNSKEW_AUTOSCALE says the cluster can grow to. Ray itself tells only of those that are up."""
    text = os.environ.get("UNSKEW_AUTOSCALE")
    if not text:
        return None
    match = _AUTOSCALE.fullmatch(text.replace(" ", ""))
    if not match:
        raise InputError(f"UNSKEW_AUTOSCALE should be such as workers=8,cpus=4,gpus=1, not {text!r}")
    node = Node(int(match["cpus"]), int(match["gpus"] or 0))
    return [node] * int(match["workers"])


def plan_encoders(nodes: Sequence[Node], wanted: Resources) -> Pool:
    """Fills the nodes with encoders. They read their files themselves, so reserving every CPU starves no reader.

    On a small machine each gets one core, which beats one process with several threads. On a large one they get
    more, so that copies of the model do not fill its memory.
    """
    gpus_each = wanted.gpus_per_encoder
    if gpus_each is None:
        gpus_each = 1 if any(node.gpus for node in nodes) else 0
    if gpus_each:
        most = sum(node.gpu_slots(gpus_each) for node in nodes)
        return _largest_workers(nodes, wanted.encoders or max(most, 1), gpus_each, "encoders")
    fewest_cpus = min((node.cpus for node in nodes if node.cpus), default=0)
    cores_each = max(1, fewest_cpus // 4)
    most = sum(node.cpus // cores_each for node in nodes)
    return _largest_workers(nodes, wanted.encoders or max(most, 1), 0, "encoders")


def plan_training(nodes: Sequence[Node], wanted: Resources, runs: int = 1) -> tuple[Pool, int]:
    """Returns the workers of one training run, and how many of `runs` go at once. All of those fit side by side."""
    gpus = sum(node.gpus for node in nodes)
    cpus = sum(node.cpus for node in nodes)
    workers = wanted.train_workers
    if wanted.fsdp and (not gpus or workers < 2):
        raise InputError(f"fsdp needs two train_workers or more on GPUs, and has {workers} with {gpus} GPUs")
    most_workers = gpus or min(cpus, max(2, cpus // 4))
    at_once = wanted.concurrent_trials or most_workers // workers
    at_once = max(1, min(at_once, runs))
    all_workers = _largest_workers(nodes, workers * at_once, 1 if gpus else 0, "training workers")
    return Pool(workers, all_workers.cpus, all_workers.gpus), at_once


def _largest_workers(nodes: Sequence[Node], size: int, gpus_each: float, what: str) -> Pool:
    """Gives each of `size` workers as many CPUs as fit. On a GPU, a worker can do with none reserved."""
    most_cpus = max((node.cpus for node in nodes), default=0)
    least_cpus = 0 if gpus_each else 1
    for cpus in reversed(range(least_cpus, most_cpus + 1)):
        pool = Pool(size, cpus, gpus_each)
        if pool.room(nodes) >= size:
            return pool

    if gpus_each:
        needed = f"{size * gpus_each:g} GPUs"
        available = sum(node.gpus for node in nodes)
    else:
        needed = f"{size:g} CPUs"
        available = sum(node.cpus for node in nodes)
    if gpus_each > 1:
        needed += f", each with its {gpus_each:g} on one node"
    raise InputError(
        f"{size} {what} need {needed}, and the cluster has {available}; lower `resources`, or if it autoscales, "
        "say how far in UNSKEW_AUTOSCALE"
    )
