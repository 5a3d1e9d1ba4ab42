"""Every model's scores on one benchmark: in this process, or side by side on a cluster's workers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from unskew.benchmarks.base import Evaluation, LabelsMissingError, Measure, Scores
from unskew.compute import Ability
from unskew.engine.engine import Engine
from unskew.engine.runners.ray.workers import Workers
from unskew.models.model import Model
from unskew.settings import Precision
from unskew.storage.home import Home

MODELS_AT_ONCE = 32
"""The driver holds the resamples of this many models, which are a few megabytes each."""


def scores_in_turn(
    models: Sequence[Model],
    reference: Model | None,
    evaluation: Evaluation,
    engine: Engine,
    first_scores: dict[str, Scores],
) -> Iterator[Scores | None]:
    """Nobody can have labelled the first pages of a model that this job made, so it may get None."""
    first, *others = models
    name = evaluation.benchmark.id
    baseline = engine.compute(first) if reference else None
    if name not in first_scores:
        first_scores[name] = evaluation.score(baseline or engine.compute(first), baseline)
    yield first_scores[name]
    for model in others:
        try:
            yield evaluation.score(engine.compute(model), baseline)
        except LabelsMissingError:
            if model.parent is None:
                raise
            yield None


def suits_workers(models: Sequence[Model], evaluation: Evaluation) -> bool:
    """Whether scoring reads only the cache. An index, a log or an endpoint's key may be on the driver alone."""
    are_encoded = all(model.runs_on == "worker" and model.can(Ability.RANK) and not model.index for model in models)
    return len(models) > 1 and are_encoded and bool(evaluation.needs.images)


def scores_from_workers(
    models: Sequence[Model], evaluation: Evaluation, engine: Engine, workers: Workers
) -> Iterator[Scores]:
    """The first model is the reference. Only scores come back, so no embedding is copied to this machine."""
    scorer = _Scorer(evaluation.read_by(None), models[0], engine.home, engine.precision)
    for start in range(0, len(models), MODELS_AT_ONCE):
        for reply in workers.map(f"Scoring {evaluation.benchmark.id}", scorer, models[start : start + MODELS_AT_ONCE]):
            engine.work.update(reply.work)
            measures = zip(evaluation.targets, reply.measures, strict=True)
            yield Scores({target: measure for target, measure in measures if measure}, reply.details)


class _Reply(NamedTuple):
    measures: list[Measure | None]
    """In the order of the targets. A copy of a target that holds a function would not equal the original."""
    details: pa.Table
    work: Counter[str]


@dataclass(frozen=True)
class _Scorer:
    """Scores one model, in a worker."""

    evaluation: Evaluation
    reference: Model
    home: Home
    precision: Precision

    def __call__(self, model: Model) -> _Reply:
        engine = Engine(self.home, self.precision)
        baseline = engine.compute(self.reference)
        compute = baseline if model.label == self.reference.label else engine.compute(model)
        scores = self.evaluation.read_by(baseline.bare()).score(compute, baseline)
        return _Reply([scores.measures.get(target) for target in self.evaluation.targets], scores.details, engine.work)
