"""What a job would work on, how much of it is not cached, and about how long that would take."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from unskew.benchmarks.base import Evaluation
from unskew.engine.cluster import Cluster
from unskew.engine.compute import Engine
from unskew.engine.items import COSTS
from unskew.home import Home
from unskew.jobs.notes import plan_notes
from unskew.jobs.plan import Plan, make_plan
from unskew.jobs.promote import plan_promotion
from unskew.jobs.searched import SearchedMethod
from unskew.jobs.spec import DebiasJob, Job, PromoteJob, SweepJob
from unskew.jobs.variant import Variant
from unskew.methods.space import Choices
from unskew.metrics.ranking import Floats
from unskew.progress import Progress

EFFICIENCY = 0.7
"""A transformer's speed on CPUs, as a share of that of one large matrix product."""
START_SECONDS, LOAD_SECONDS, TRAIN_SECONDS, TRIAL_SECONDS = 25, 3, 25, 1
"""To start Ray and its actors, to load a model in one, to start a training run, and to score a trial."""


def check(job: Job, home: Home) -> dict[str, Any]:
    plan = plan_promotion(job, home).plan if isinstance(job, PromoteJob) else make_plan(job, home)
    job, progress = plan.job, Progress(quiet=True)
    engine = Engine(home, job.precision, job.resources, Cluster(home, None, progress), progress)
    backlogs = list(engine.backlogs(plan.requests).values())
    uncached = {unit: sum(len(own.items) for own in backlogs if own.unit == unit) for unit in ("images", "texts")}
    if replies := sum(len(own.items) for own in backlogs if own.unit == "replies"):
        uncached["replies"] = replies
    operations = sum(len(own.items) * own.stream.operations for own in backlogs)
    fits, training = _training(plan)
    operations += training
    seconds = float(TRIAL_SECONDS * job.trials if isinstance(job, SweepJob) else 0)
    if backlogs or fits or seconds:
        seconds += START_SECONDS + LOAD_SECONDS * len(backlogs) + TRAIN_SECONDS * fits + operations / _speed()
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


def _training(plan: Plan) -> tuple[int, float]:
    """The most training runs that the job makes, and their operations, with those of measuring what they give."""
    job = plan.job
    if isinstance(job, DebiasJob):
        costs = [_cost(plan, [variant], plan.evaluations) for variant in job.methods]
    elif isinstance(job, SweepJob):
        turns = job.trials / len(job.methods)
        costs = [min(turns, _fits(m) * len(plan.models)) * _cost(plan, m.extremes, plan.selection) for m in job.methods]
        finals = [
            _cost(plan, m.extremes, plan.evaluations) - (not job.refit) * _cost(plan, m.extremes, ())
            for m in job.methods
        ]
        costs += finals if job.finalists else [max(finals, key=lambda cost: cost[1])]
    else:
        return 0, 0.0
    fits, operations = np.sum(costs, axis=0)
    return math.ceil(fits), float(operations)


def _cost(plan: Plan, variants: Sequence[Variant], measured: Sequence[Evaluation]) -> Floats:
    """For the average one: its training runs, and its operations. A closed-form fit is too quick to count."""
    model, costs = plan.models[0], []
    items = {
        "image": len({image.hash for part in measured for image in part.needs.images}),
        "text": len({text for part in measured for text in part.texts})
        + COSTS["sentence"] * sum(len(part.needs.sentences) for part in measured),
    }
    for variant in variants:
        towers = {tower for step in variant.steps for tower in step.towers}
        towers = {"image"} if model.base.family == "generative" else towers
        measuring = sum(items[tower] * model.identity.operations[tower] for tower in towers)
        training = sum(step.operations(plan.catalog, model) for step in variant.steps)
        costs.append((sum(step.trains for step in variant.steps), training + measuring))
    return np.asarray(np.mean(costs, axis=0))


def _fits(method: SearchedMethod) -> float:
    spans = [
        span for key, span in method.ranges.items() if method.setting(key)[1] not in method.setting(key)[0].after_fit
    ]
    return math.prod(len(span.choices) if isinstance(span, Choices) else math.inf for span in spans)


def _speed() -> float:
    """Floating-point operations a second that a model gets on this machine's CPUs."""
    matrix, times = np.ones((1536, 1536), np.float32), []
    for _ in range(5):
        start = time.perf_counter()
        np.matmul(matrix, matrix.T.copy())
        times.append(time.perf_counter() - start)
    return EFFICIENCY * 2 * len(matrix) ** 3 / min(times)
