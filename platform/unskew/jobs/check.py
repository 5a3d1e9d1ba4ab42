"""What a job would work on, how much of it is not cached, and about how long that would take."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from unskew.engine.cluster import Cluster
from unskew.engine.compute import Engine
from unskew.home import Home
from unskew.jobs.plan import Plan, make_plan
from unskew.jobs.searched import SearchedMethod
from unskew.jobs.spec import DebiasJob, Job, SweepJob
from unskew.jobs.variant import Variant
from unskew.methods.space import Choices
from unskew.metrics.ranking import Floats
from unskew.progress import Progress

EFFICIENCY = 0.7
"""A transformer's speed on CPUs, as a share of that of one large matrix product."""
START_SECONDS, LOAD_SECONDS, TRAIN_SECONDS = 25, 3, 25
"""To start Ray and its actors, to load a model in one, and to start a training run."""


def check(job: Job, home: Home) -> dict[str, Any]:
    plan, progress = make_plan(job, home), Progress(quiet=True)
    engine = Engine(home, job.precision, job.resources, Cluster(home, None, progress), progress)
    backlogs = list(engine.backlogs(plan.requests).values())
    uncached = {unit: sum(len(own.items) for own in backlogs if own.unit == unit) for unit in ("images", "texts")}
    operations = sum(len(own.items) * own.operations.get(own.unit[:-1], 0) for own in backlogs)
    fits, texts = _training(plan)
    operations += texts * plan.models[0].identity.operations.get("text", 0)
    seconds = 0.0
    if backlogs or fits:
        seconds = START_SECONDS + LOAD_SECONDS * len(backlogs) + TRAIN_SECONDS * fits + operations / _speed()
    return {
        "kind": job.kind,
        "models": {model.label: model.describe() for model in plan.models},
        "failures": [failure.model_dump() for failure in plan.failures],
        "splits": {data.ref: plan.catalog.sizes(data) for data in list(plan.catalog.listings)},
        "coverage": [coverage.model_dump() for coverage in plan.coverage],
        "uncached": uncached | {"fits": fits},
        "seconds": round(seconds),
        "notes": plan.notes,
    }


def _training(plan: Plan) -> tuple[int, float]:
    """The most fits that the job makes, and their cost in texts encoded, with that of measuring what they give."""
    job = plan.job
    selecting, measuring = (
        len({t for part in parts for t in part.texts}) for parts in (plan.selection, plan.evaluations)
    )
    if isinstance(job, DebiasJob):
        costs = [_cost([variant], measuring) for variant in job.methods]
    elif isinstance(job, SweepJob):
        turns = job.trials / len(job.methods)
        costs = [min(turns, _fits(m) * len(plan.models)) * _cost(m.extremes, selecting) for m in job.methods]
        finals = [_cost(m.extremes, measuring) - (not job.refit) * _cost(m.extremes, 0) for m in job.methods]
        costs += finals if job.finalists else [max(finals, key=lambda cost: cost[1])]
    else:
        return 0, 0.0
    fits, texts = np.sum(costs, axis=0)
    return math.ceil(fits), float(texts)


def _cost(variants: Sequence[Variant], measuring: int) -> Floats:
    """For the average one: its training runs, and its cost in texts. A closed-form fit is too quick to count."""
    runs = [sum(step.trains for step in variant.steps) for variant in variants]
    texts = [sum(step.text_passes for step in variant.steps) for variant in variants]
    return np.array([np.mean(runs), np.mean(texts) + measuring * any(runs)])


def _fits(method: SearchedMethod) -> float:
    return math.prod(len(span.choices) if isinstance(span, Choices) else math.inf for span in method.ranges.values())


def _speed() -> float:
    """Floating-point operations a second that a model gets on this machine's CPUs."""
    matrix, times = np.ones((1536, 1536), np.float32), []
    for _ in range(5):
        start = time.perf_counter()
        np.matmul(matrix, matrix.T.copy())
        times.append(time.perf_counter() - start)
    return EFFICIENCY * 2 * len(matrix) ** 3 / min(times)
