"""What a job would work on, how much of it is not cached, and about how long that would take."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from unskew.engine.backlog import Backlog
from unskew.engine.engine import Engine
from unskew.engine.resources import Node, Resources
from unskew.engine.runners.choice import START_SECONDS, encoding_repays_ray, needs_ray, repays_ray
from unskew.jobs.analysis.notes import plan_notes
from unskew.jobs.dispatch import KINDS
from unskew.jobs.planning.estimate import TrainingWork, training_work
from unskew.jobs.spec.kinds import Job
from unskew.storage.home import Home

EFFICIENCY = 0.7
"""A transformer's speed on CPUs, as a share of that of one large matrix product."""
LOAD_SECONDS, TRAIN_SECONDS, TRIAL_SECONDS = 3, 25, 1
"""To load a model, to start a run of Ray Train, and to score a trial."""


def check(job: Job, home: Home) -> dict[str, Any]:
    plan = KINDS[job.kind].plan(job, home)
    job = plan.job
    backlogs = list(Engine(home, job.precision, job.resources).backlogs(plan.requests).values())
    uncached = {unit: _count(backlogs, unit) for unit in ("images", "texts")}
    if replies := _count(backlogs, "replies"):
        uncached["replies"] = replies
    training = training_work(plan)
    fits = training.fits
    operations = training.operations + sum(backlog.operations for backlog in backlogs)
    seconds = float(TRIAL_SECONDS * job.trial_count)
    if backlogs or fits or seconds:
        computing = operations / _speed()
        seconds += LOAD_SECONDS * (len(backlogs) + fits) + computing
        if _likely_on_ray(job.resources, backlogs, training):
            seconds += START_SECONDS + TRAIN_SECONDS * fits
    return {
        "kind": job.kind,
        "models": {model.label: model.describe() for model in plan.models},
        "failures": [failure.model_dump() for failure in plan.failures],
        "splits": {data.ref: plan.catalog.sizes(data) for data in list(plan.catalog.listings)},
        "coverage": [coverage.model_dump() for coverage in plan.coverage],
        "uncached": uncached | {"fits": fits},
        "seconds": round(seconds),
        "notes": plan_notes(plan),
    }


def _count(backlogs: Sequence[Backlog], unit: str) -> int:
    return sum(len(backlog.items) for backlog in backlogs if backlog.unit == unit)


def _likely_on_ray(resources: Resources, backlogs: Sequence[Backlog], training: TrainingWork) -> bool:
    """The estimate is for this machine's CPUs, so it needs no torch to look for GPUs."""
    import joblib

    if needs_ray(resources):
        return True
    if resources.runner == "local":
        return False
    machine = Node(joblib.cpu_count(), 0)
    trains_for_long = training.fits > 0 and repays_ray(machine, training.operations)
    return trains_for_long or encoding_repays_ray(machine, backlogs)


def _speed() -> float:
    """Floating-point operations a second that a model gets on this machine's CPUs."""
    matrix, times = np.ones((1536, 1536), np.float32), []
    for _ in range(5):
        start = time.perf_counter()
        np.matmul(matrix, matrix.T.copy())
        times.append(time.perf_counter() - start)
    return EFFICIENCY * 2 * len(matrix) ** 3 / min(times)
