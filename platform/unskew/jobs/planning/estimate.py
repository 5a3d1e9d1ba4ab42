"""How much training a job does at most, worked out from its plan."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from unskew.benchmarks.base import Evaluation
from unskew.compute import Ability
from unskew.engine.requests import COSTS
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import Variant
from unskew.methods.search_space import Choices


class TrainingWork(NamedTuple):
    fits: int
    """The number of training runs. A closed-form fit is too quick to count."""
    operations: float
    """The floating-point operations of the fits, and of measuring the models that they give."""


class _Cost(NamedTuple):
    """The work that is expected for some models. Its number of fits is an average, so it need not be whole."""

    fits: float
    operations: float


def training_work(plan: Plan) -> TrainingWork:
    job = plan.job
    trials = [_trials_cost(plan, method) for method in job.searched_methods]
    final_models = [_mean_cost(plan, [variant], plan.evaluations) for variant in job.fixed_methods]
    final_models += [_finalist_cost(plan, method) for method in job.searched_methods]
    if not job.confirms_each_method:
        final_models = [max(final_models, key=lambda cost: cost.operations)]
    costs = [*trials, *final_models]
    fits = sum(cost.fits for cost in costs)
    operations = sum(cost.operations for cost in costs)
    return TrainingWork(math.ceil(fits), float(operations))


def _trials_cost(plan: Plan, method: SearchedMethod) -> _Cost:
    """The methods share the trials equally. Trials that differ only in how a fit is applied share that fit."""
    share = plan.job.trial_count / len(plan.job.searched_methods)
    trials = min(share, _distinct_fits(method) * len(plan.models))
    each = _mean_cost(plan, method.extremes, plan.selection)
    return _Cost(trials * each.fits, trials * each.operations)


def _finalist_cost(plan: Plan, method: SearchedMethod) -> _Cost:
    """Unless it is refitted, a finalist has its trial's patches, and is only measured."""
    whole = _mean_cost(plan, method.extremes, plan.evaluations)
    if plan.job.refits:
        return whole
    training = _mean_cost(plan, method.extremes, ())
    return _Cost(0, whole.operations - training.operations)


def _mean_cost(plan: Plan, variants: Sequence[Variant], measured: Sequence[Evaluation]) -> _Cost:
    """Gives the average cost of making one of the variants, and of encoding what `measured` asks of it."""
    model = plan.models[0]
    inputs = _inputs_by_tower(measured)
    fits = []
    operations = []
    for variant in variants:
        towers = {tower for step in variant.steps for tower in step.towers}
        if model.can(Ability.SCORE_CONTINUATIONS):
            towers = {"image"}
        measuring = sum(inputs[tower] * model.identity.operations[tower] for tower in towers)
        training = sum(step.operations(plan.catalog, model) for step in variant.steps)
        fits.append(sum(step.trains for step in variant.steps))
        operations.append(training + measuring)
    return _Cost(fmean(fits), fmean(operations))


def _inputs_by_tower(measured: Sequence[Evaluation]) -> dict[str, float]:
    """A sentence that is scored counts as several texts."""
    images = {image.hash for evaluation in measured for image in evaluation.needs.images}
    texts = {text for evaluation in measured for text in evaluation.texts}
    sentences = sum(len(evaluation.needs.sentences) for evaluation in measured)
    return {"image": len(images), "text": len(texts) + COSTS["sentence"] * sentences}


def _distinct_fits(method: SearchedMethod) -> float:
    """Counts the combinations of the settings that shape a fit. A continuous range makes that infinite."""
    count = 1.0
    for key, span in method.ranges.items():
        step, name = method.setting(key)
        if name not in step.after_fit:
            count *= len(span.choices) if isinstance(span, Choices) else math.inf
    return count
