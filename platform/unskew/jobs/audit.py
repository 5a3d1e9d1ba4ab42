"""The audit: every model on every benchmark, with paired changes against the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from unskew.benchmarks.base import Evaluation, Measure, Target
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


def audit(
    models: Sequence[Model], evaluations: Sequence[Evaluation], engine: Engine, reference: Model | None = None
) -> Audit:
    """`reference` is what relative figures compare with. It defaults to the first model, if there are others."""
    reference = reference or (models[0] if len(models) > 1 else None)
    cache = ScoreCache(engine, models, reference)
    scored = [cache.read(evaluation) for evaluation in evaluations]
    waiting = [evaluation for evaluation, known in zip(evaluations, scored, strict=True) if known is None]
    engine.prefetch([(model, evaluation.needs) for model in models for evaluation in waiting])
    parts = {
        evaluation.benchmark.id: known or cache.write(evaluation, _score(models, reference, evaluation, engine))
        for evaluation, known in zip(evaluations, scored, strict=True)
    }
    return Audit(
        models,
        [figure for part in parts.values() for figure in part.figures],
        [change for part in parts.values() for change in part.changes],
        {name: part.details for name, part in parts.items()},
    )


def _score(models: Sequence[Model], reference: Model | None, evaluation: Evaluation, engine: Engine) -> Scored:
    figures, changes, tables, before = [], [], [], None
    baseline = engine.compute(reference) if reference else None
    targets = [target for target in evaluation.targets if reference or not target.relative]
    for model in models:
        scores = evaluation.score(baseline if baseline and model is reference else engine.compute(model), baseline)
        figures += [_figure(model, evaluation, target, scores.measures.get(target)) for target in targets]
        if before is None:
            before = scores.measures
        else:
            for target in (t for t in targets if t.ideal is not None and t in before and t in scores.measures):
                gain, low, high = target.gain(before[target].sample, scores.measures[target].sample)
                if gain is not None:
                    about = _about(model, evaluation, target)
                    changes.append(Change(**about, baseline=models[0].label, gain=gain, low=low, high=high))
        tables.append(scores.details.add_column(0, "model", pa.array([model.label] * len(scores.details))))
    return Scored(figures, changes, pa.concat_tables(tables))


def _about(model: Model, evaluation: Evaluation, target: Target) -> dict[str, Any]:
    names = {"metric": target.metric, "slice": target.slice, "group": target.group}
    return {"model": model.label, "benchmark": evaluation.benchmark.id, **names}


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
        split=evaluation.images.split,
        protocol=evaluation.protocol,
        p_value=measure.p_value if measure else None,
    )
