"""The audit: every model on every benchmark, with paired changes against the first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from unskew.benchmarks.base import Evaluation, Measure, Scores
from unskew.benchmarks.figures import Metric, Target
from unskew.engine.cache.scores import ScoreCache, Scored
from unskew.engine.engine import Engine
from unskew.engine.runners.ray.workers import Workers
from unskew.jobs.scoring import scores_from_workers, scores_in_turn, suits_workers
from unskew.models.model import Model
from unskew.result import Change, Figure, figure_name


@dataclass(frozen=True, eq=False)
class Audit:
    """What was measured: each model's figures, and each later model's changes against the first."""

    models: Sequence[Model]
    figures: list[Figure]
    changes: list[Change]
    details: dict[str, pa.Table]
    """By benchmark id: every model's score on each prompt or item."""
    metrics: dict[str, Metric]
    """By `BENCHMARK/METRIC`."""

    def metric_of(self, figure: Figure | Change) -> Metric:
        return self.metrics[figure_name(figure.benchmark, figure.metric)]


def audit(
    models: Sequence[Model],
    evaluations: Sequence[Evaluation],
    engine: Engine,
    *,
    comparing: bool = False,
    first_scores: dict[str, Scores] | None = None,
    workers: Workers | None = None,
) -> Audit:
    """Relative figures compare with the first model, if there are others or if it is `comparing` anyway.

    `first_scores` keeps that model's scores by benchmark id, for a caller that compares many others with it in turn.
    Any `workers` score a fleet's models side by side.
    """
    reference = models[0] if comparing or len(models) > 1 else None
    if first_scores is None:
        first_scores = {}
    cache = ScoreCache(engine.home, engine.precision, models, reference)
    cached = [cache.read(evaluation) for evaluation in evaluations]
    uncached = [evaluation for evaluation, scored in zip(evaluations, cached, strict=True) if scored is None]
    engine.prefetch([(model, evaluation.needs) for model in models for evaluation in uncached])
    parts = {}
    for evaluation, scored in zip(evaluations, cached, strict=True):
        if scored is None:
            scores: Iterable[Scores | None]
            if workers and suits_workers(models, evaluation):
                scores = scores_from_workers(models, evaluation, engine, workers)
            else:
                scores = scores_in_turn(models, reference, evaluation, engine, first_scores)
            scored = cache.write(evaluation, _compared(models, scores, evaluation, has_reference=bool(reference)))
        parts[evaluation.benchmark.id] = scored
    return Audit(
        models,
        [figure for part in parts.values() for figure in part.figures],
        [change for part in parts.values() for change in part.changes],
        {name: part.details for name, part in parts.items()},
        metrics_of(evaluations),
    )


def metrics_of(evaluations: Sequence[Evaluation]) -> dict[str, Metric]:
    """Gives the metric of every figure, keyed by `BENCHMARK/METRIC`."""
    return {
        figure_name(evaluation.benchmark.id, target.metric.name): target.metric
        for evaluation in evaluations
        for target in evaluation.targets
    }


def _compared(
    models: Sequence[Model], all_scores: Iterable[Scores | None], evaluation: Evaluation, *, has_reference: bool
) -> Scored:
    """Turns each model's scores on one benchmark into figures. With no reference, the relative ones are left out."""
    first, *others = models
    scores_by_model = iter(all_scores)
    before = next(scores_by_model)
    assert before is not None  # only a later model can be one that the job made
    targets = [target for target in evaluation.targets if has_reference or not target.metric.relative]
    figures = [_figure(first, evaluation, target, before.measures.get(target)) for target in targets]
    changes: list[Change] = []
    tables = [_details(first, before)]
    for model, scores in zip(others, scores_by_model, strict=True):
        after = scores or Scores({}, before.details.slice(0, 0))
        figures += [_figure(model, evaluation, target, after.measures.get(target)) for target in targets]
        changes += _changes(model, first, evaluation, before, after)
        tables.append(_details(model, after))
    return Scored(figures, changes, pa.concat_tables(tables))


def _details(model: Model, scores: Scores) -> pa.Table:
    return scores.details.add_column(0, "model", pa.array([model.label] * len(scores.details), pa.string()))


def _changes(model: Model, first: Model, evaluation: Evaluation, before: Scores, after: Scores) -> Iterator[Change]:
    for target in evaluation.targets:
        if target.ideal is None or target not in before.measures or target not in after.measures:
            continue
        old = before.measures[target].sample
        new = after.measures[target].sample
        gain = target.gain(old, new)
        kept = target.kept(old, new)
        if gain.value is not None:
            yield Change(
                **_about(model, evaluation, target),
                baseline=first.label,
                gain=gain.value,
                low=gain.low,
                high=gain.high,
                kept=kept.value,
                kept_low=kept.low,
                kept_high=kept.high,
            )


def _about(model: Model, evaluation: Evaluation, target: Target) -> dict[str, Any]:
    """Gives the fields that say which figure of which model a `Figure` or a `Change` is about."""
    return {
        "model": model.label,
        "benchmark": evaluation.benchmark.id,
        "metric": target.metric.name,
        "slice": target.slice,
        "group": target.group,
        "estimated": evaluation.is_estimated,
    }


def _figure(model: Model, evaluation: Evaluation, target: Target, measure: Measure | None) -> Figure:
    value, low, high = measure.sample.estimate() if measure else (None, None, None)
    return Figure(
        **_about(model, evaluation, target),
        value=value,
        low=low,
        high=high,
        chance=measure.chance if measure else None,
        ideal=target.ideal,
        n=measure.n if measure else 0,
        split=evaluation.items.split,
        protocol=evaluation.protocol_of(target),
        p_value=measure.p_value if measure else None,
    )
