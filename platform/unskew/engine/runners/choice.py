"""Which runner a job gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from unskew.compute import Fitted
from unskew.engine.backlog import Backlog
from unskew.engine.devices import this_machine
from unskew.engine.resources import Node, Resources
from unskew.engine.runners.base import OnRows, OnStep, Runner, RunnerName, Search
from unskew.engine.runners.local import LocalRunner
from unskew.engine.runners.ray.cluster import Cluster, is_running, joined
from unskew.engine.runners.ray.runner import RayRunner
from unskew.engine.training_run import Training

START_SECONDS = 25
"""About how long it takes to start Ray and its first workers."""
LONG_SECONDS = 300
"""An estimate of how long one process must work on a small machine before Ray's workers would repay their start."""
CORE_SPEED = 40e9
GPU_SPEED = 20e12
"""Usual speeds, in operations a second."""
DECODE_SECONDS = 0.002
"""About how long one core takes to read and resize an image."""
CORES_PER_PROCESS = 8
"""One process gains little from more."""


def runner_for(resources: Resources, cluster: Cluster, training_operations: Callable[[], float]) -> Runner:
    """`training_operations` estimates all of the job's training. It is called once at most, if some has to be done."""
    local = LocalRunner(resources.gpus_per_encoder)
    if resources.runner == "local":
        return local
    ray = RayRunner(cluster, resources)
    if needs_ray(resources):
        return ray
    return AutoRunner(local, ray, training_operations, keeps_to_cpus=resources.gpus_per_encoder == 0)


def needs_ray(resources: Resources) -> bool:
    """Whether the job runs on Ray however little work it has."""
    if resources.runner == "auto":
        return joined() or is_running() or resources.asks_for_several is not None
    return resources.runner == "ray"


def repays_ray(machine: Node, operations: float, images: int = 0) -> bool:
    """Whether one process would take long over this work. The larger the machine, the sooner Ray pays."""
    speed = GPU_SPEED if machine.gpus else CORE_SPEED * min(machine.cpus, CORES_PER_PROCESS)
    seconds = operations / speed + images * DECODE_SECONDS
    processes = max(1, machine.gpus, machine.cpus / CORES_PER_PROCESS)
    return seconds > max(START_SECONDS, LONG_SECONDS / processes)


def encoding_repays_ray(machine: Node, backlogs: Sequence[Backlog]) -> bool:
    """Whether one process would take long to encode these items."""
    operations = sum(backlog.operations for backlog in backlogs)
    images = sum(len(backlog.items) for backlog in backlogs if backlog.unit == "images")
    return repays_ray(machine, operations, images)


@dataclass
class AutoRunner:
    """Works in this process until it meets a step that repays starting Ray, and on Ray from then on.

    It decides step by step, because only then is it known what the cache lacks.
    """

    current: Runner
    ray: Runner
    training_operations: Callable[[], float]
    keeps_to_cpus: bool = False
    """Whether encoding must stay off the GPUs."""

    @property
    def name(self) -> RunnerName:
        return self.current.name

    def require_room(self, fits: int) -> None:
        self.current.require_room(fits)

    def encode(self, backlogs: Sequence[Backlog], on_rows: OnRows) -> None:
        if self._is_local and self._encodes_for_long(backlogs):
            self._move_to_ray()
        self.current.encode(backlogs, on_rows)

    def train(self, training: Training, on_step: OnStep) -> Fitted:
        if self._is_local and self._trains_for_long:
            self._move_to_ray()
        return self.current.train(training, on_step)

    def search(self, search: Search) -> None:
        if self._is_local and search.trains and self._trains_for_long:
            self._move_to_ray()
        self.current.search(search)

    def close(self) -> None:
        self.current.close()

    @property
    def _is_local(self) -> bool:
        return self.current is not self.ray

    def _encodes_for_long(self, backlogs: Sequence[Backlog]) -> bool:
        machine = this_machine()
        if self.keeps_to_cpus:
            machine = Node(machine.cpus, 0)
        return encoding_repays_ray(machine, backlogs)

    @cached_property
    def _trains_for_long(self) -> bool:
        """The estimate covers the whole job, so it holds for every fit."""
        return repays_ray(this_machine(), self.training_operations())

    def _move_to_ray(self) -> None:
        self.current.close()
        self.current = self.ray
