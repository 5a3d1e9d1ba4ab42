"""The audit: every model on every benchmark, with paired changes against the first."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from unskew.benchmarks.base import Evaluation, Measure
from unskew.engine.compute import Engine
from unskew.engine.scores import ScoreCache, Scored
from unskew.models.model import Model
from unskew.result import Change, Figure


@dataclass(frozen=True)
class Audit:
    models: Sequence[Model]
    figures: list[Figure]
    changes: list[Change]
    details: dict[str, pa.Table]
    """By benchmark id: every model's score on each prompt or item."""


def audit(models: Sequence[Model], evaluations: Sequence[Evaluation], engine: Engine) -> Audit:
    cache = ScoreCache(engine, models)
    scored = [cache.read(evaluation) for evaluation in evaluations]
    waiting = [evaluation for evaluation, known in zip(evaluations, scored, strict=True) if known is None]
    engine.prefetch([(model, evaluation.needs) for model in models for evaluation in waiting])
    parts = {
        evaluation.benchmark.id: known or cache.write(evaluation, _score(models, evaluation, engine))
        for evaluation, known in zip(evaluations, scored, strict=True)
    }
    return Audit(
        models,
        [figure for part in parts.values() for figure in part.figures],
        [change for part in parts.values() for change in part.changes],
        {name: part.details for name, part in parts.items()},
    )


def _score(models: Sequence[Model], evaluation: Evaluation, engine: Engine) -> Scored:
    figures, changes, tables, before = [], [], [], None
    for model in models:
        scores = evaluation.score(engine.compute(model))
        figures += [_figure(model, evaluation, measure) for measure in scores.measures]
        if before is None:
            before = scores.measures
        else:
            pairs = zip(before, scores.measures, strict=True)
            changes += [_change(model, models[0], evaluation, old, new) for old, new in pairs]
        tables.append(scores.details.add_column(0, "model", pa.array([model.label] * len(scores.details))))
    return Scored(figures, changes, pa.concat_tables(tables))


def _figure(model: Model, evaluation: Evaluation, measure: Measure) -> Figure:
    value, low, high = measure.sample.estimate()
    return Figure(
        model=model.label,
        benchmark=evaluation.benchmark.id,
        metric=measure.target.metric,
        slice=measure.target.slice,
        value=value,
        low=low,
        high=high,
        chance=measure.chance,
        ideal=measure.target.ideal,
        n=measure.n,
        split=evaluation.images.split,
        protocol=evaluation.protocol,
    )


def _change(model: Model, baseline: Model, evaluation: Evaluation, old: Measure, new: Measure) -> Change:
    gain, low, high = new.sample.minus(old.sample) if new.target.more_is_better else old.sample.minus(new.sample)
    return Change(
        model=model.label,
        baseline=baseline.label,
        benchmark=evaluation.benchmark.id,
        metric=new.target.metric,
        slice=new.target.slice,
        gain=gain,
        low=low,
        high=high,
    )
