"""Work that is done once for each model of a fleet, on a joined cluster's workers and not on its head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from unskew.engine.devices import hide_gpus
from unskew.engine.resources import Resources, plan_encoders
from unskew.engine.runners.ray.cluster import Cluster, joined
from unskew.engine.runners.ray.failures import as_job_error
from unskew.errors import InputError, JobError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Workers:
    cluster: Cluster
    resources: Resources

    @classmethod
    def of(cls, cluster: Cluster, resources: Resources) -> "Workers | None":
        """Gives None unless the job joins a cluster. On one machine, another process would only have to start."""
        if resources.runner == "local" or not joined():
            return None
        return cls(cluster, resources)

    def map(self, title: str, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Gives each item's outcome, in order. Ray runs `work` again if its process or node dies.

        Each task takes an encoder's CPUs, so that a node holds no more models at once than it does while encoding.
        After an error, the other tasks end with the job: `ray.cancel` can abort the driver if its task is just ending.
        """
        pool = plan_encoders(self.cluster.start(), self.resources)
        import ray

        task = ray.remote(num_cpus=max(1, pool.cpus))(_run)
        outcomes: list[Outcome] = []
        with self.cluster.using(pool, 1), self.cluster.progress.bar(title, len(items)) as update:
            shared_work = ray.put(work)
            futures = [task.remote(shared_work, item) for item in items]
            for future in futures:
                outcomes.append(_awaited(future, title.lower()))
                update(len(outcomes))
        return outcomes


@dataclass(frozen=True)
class _Raised:
    """One of unskew's own errors. It travels as a value, so that it arrives with its class and message."""

    error: InputError | JobError


def _awaited(future: Any, activity: str) -> Any:
    import ray

    try:
        outcome = ray.get(future)
    except ray.exceptions.RayError as error:
        raise as_job_error(error, activity) from error
    if isinstance(outcome, _Raised):
        raise outcome.error
    return outcome


def _run(work: Callable[[Item], Outcome], item: Item) -> Outcome | _Raised:
    hide_gpus()
    try:
        return work(item)
    except (InputError, JobError) as error:
        return _Raised(error)
