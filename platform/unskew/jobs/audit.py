"""The audit: every model on every benchmark, with paired changes against the first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from unskew.benchmarks.base import Evaluation, LabelsMissingError, Measure, Scores
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Compute
from unskew.engine.cache.scores import ScoreCache, Scored
from unskew.engine.engine import Engine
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
) -> Audit:
    """Relative figures compare with the first model, if there are others or if it is `comparing` anyway.

    `first_scores` keeps that model's scores by benchmark id, for a caller that compares many others with it in turn.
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
            scored = cache.write(evaluation, _score(models, reference, evaluation, engine, first_scores))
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


def _score(
    models: Sequence[Model],
    reference: Model | None,
    evaluation: Evaluation,
    engine: Engine,
    first_scores: dict[str, Scores],
) -> Scored:
    """Scores every model on one benchmark. With no `reference`, the relative figures are left out."""
    first = models[0]
    name = evaluation.benchmark.id
    baseline = engine.compute(first) if reference else None
    if name not in first_scores:
        first_scores[name] = evaluation.score(baseline or engine.compute(first), baseline)
    before = first_scores[name]
    targets = [target for target in evaluation.targets if reference or not target.metric.relative]
    figures: list[Figure] = []
    changes: list[Change] = []
    tables = []
    for model in models:
        scores = before if model is first else _scores_of(model, evaluation, engine, baseline, before)
        figures += [_figure(model, evaluation, target, scores.measures.get(target)) for target in targets]
        if model is not first:
            changes += _changes(model, first, evaluation, before, scores)
        tables.append(scores.details.add_column(0, "model", pa.array([model.label] * len(scores.details), pa.string())))
    return Scored(figures, changes, pa.concat_tables(tables))


def _scores_of(
    model: Model, evaluation: Evaluation, engine: Engine, baseline: Compute | None, before: Scores
) -> Scores:
    """Nobody can have labelled the first pages of a model that this job made, so it may go without figures."""
    try:
        return evaluation.score(engine.compute(model), baseline)
    except LabelsMissingError:
        if model.parent is None:
            raise
        return Scores({}, before.details.slice(0, 0))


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
