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
from unskew.jobs.pictures import require_images_to_show
from unskew.jobs.planning.estimate import TrainingWork, training_work
from unskew.jobs.spec.job import Job
from unskew.storage.home import Home

EFFICIENCY = 0.7
"""A transformer's speed on CPUs, as a share of that of one large matrix product."""
LOAD_SECONDS = 3
"""About how long it takes to load a model."""
TRAIN_SECONDS = 25
"""About how long it takes to start a run of Ray Train."""
TRIAL_SECONDS = 1
"""About how long it takes to score a trial."""


def check(job: Job, home: Home) -> dict[str, Any]:
    """Plans the job and runs nothing. It gives what `unskew check --json` prints."""
    plan = KINDS[job.kind].plan(job, home)
    require_images_to_show(plan)
    engine = Engine(home, plan.job.precision, plan.job.resources)
    backlogs = list(engine.backlogs(plan.requests).values())
    training = training_work(plan)
    uncached = {"images": _count(backlogs, "images"), "texts": _count(backlogs, "texts")}
    if replies := _count(backlogs, "replies"):
        uncached["replies"] = replies
    uncached["fits"] = training.fits
    return {
        "kind": job.kind,
        "models": {model.label: model.describe() for model in plan.models},
        "failures": [failure.model_dump() for failure in plan.failures],
        "splits": {data.ref: plan.catalog.sizes(data) for data in list(plan.catalog.listings)},
        "coverage": [coverage.model_dump() for coverage in plan.coverage],
        "uncached": uncached,
        "seconds": round(_seconds(plan.job, backlogs, training)),
        "notes": plan_notes(plan),
    }


def _count(backlogs: Sequence[Backlog], unit: str) -> int:
    return sum(len(backlog.items) for backlog in backlogs if backlog.unit == unit)


def _seconds(job: Job, backlogs: Sequence[Backlog], training: TrainingWork) -> float:
    """Estimates how long the work that is not cached takes on this machine's CPUs."""
    if not (backlogs or training.fits or job.trial_count):
        return 0
    operations = training.operations + sum(backlog.operations for backlog in backlogs)
    seconds = operations / _speed()
    seconds += LOAD_SECONDS * (len(backlogs) + training.fits)
    seconds += TRIAL_SECONDS * job.trial_count
    if _likely_on_ray(job.resources, backlogs, training):
        seconds += START_SECONDS + TRAIN_SECONDS * training.fits
    return seconds


def _likely_on_ray(resources: Resources, backlogs: Sequence[Backlog], training: TrainingWork) -> bool:
    """Asks the `auto` runner's tests of all the work at once. They are asked for CPUs alone, which needs no torch."""
    import joblib

    if needs_ray(resources):
        return True
    if resources.runner == "local":
        return False
    machine = Node(joblib.cpu_count(), 0)
    trains_for_long = training.fits > 0 and repays_ray(machine, training.operations)
    return trains_for_long or encoding_repays_ray(machine, backlogs)


def _speed() -> float:
    """Measures the floating-point operations a second that a model gets on this machine's CPUs."""
    matrix = np.ones((1536, 1536), np.float32)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        np.matmul(matrix, matrix.T.copy())
        times.append(time.perf_counter() - start)
    operations = 2 * len(matrix) ** 3
    return EFFICIENCY * operations / min(times)
