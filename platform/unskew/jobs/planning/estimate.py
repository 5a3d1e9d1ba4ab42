"""How much training a job does at most, worked out from its plan."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unskew.benchmarks.base import Evaluation
from unskew.compute import Ability
from unskew.engine.requests import COSTS
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.kinds import DebiasJob, SweepJob
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import Variant
from unskew.methods.search_space import Choices
from unskew.metrics.ranking import Floats


class TrainingWork(NamedTuple):
    fits: int
    operations: float
    """The floating-point operations of the fits, and of measuring the models that they give."""


def training_work(plan: Plan) -> TrainingWork:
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
        return TrainingWork(0, 0.0)
    fits, operations = np.sum(costs, axis=0)
    return TrainingWork(math.ceil(fits), float(operations))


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
        towers = {"image"} if model.can(Ability.SCORE_CONTINUATIONS) else towers
        measuring = sum(items[tower] * model.identity.operations[tower] for tower in towers)
        training = sum(step.operations(plan.catalog, model) for step in variant.steps)
        costs.append((sum(step.trains for step in variant.steps), training + measuring))
    return np.asarray(np.mean(costs, axis=0))


def _fits(method: SearchedMethod) -> float:
    spans = [
        span for key, span in method.ranges.items() if method.setting(key)[1] not in method.setting(key)[0].after_fit
    ]
    return math.prod(len(span.choices) if isinstance(span, Choices) else math.inf for span in spans)
