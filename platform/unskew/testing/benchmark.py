"""What every benchmark must do."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark, Evaluation, Measure
from unskew.benchmarks.figures import Target
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.metrics.intervals import Estimate
from unskew.settings import kind_of, validate
from unskew.testing.workspace import ModelName, require, resolved, temporary_home


def check_benchmark(
    settings: Mapping[str, Any], model: ModelName, *, data_dir: str | Path | None = None, every_figure: bool = True
) -> dict[str, Estimate]:
    """Runs one entry of a job's `benchmarks` on a model, and gives its figures by name.

    Without `every_figure`, the model may be too poor for some figures to be estimated.
    """
    benchmark = validate(kind_of(settings, BENCHMARKS), {"id": settings["name"], **settings}, "benchmark")
    with temporary_home(data_dir) as home:
        evaluation = benchmark.prepare(Catalog(home), "confirm")
        _check_declarations(benchmark, evaluation)
        again = benchmark.prepare(Catalog(home), "confirm")
        require(again.protocol == evaluation.protocol, "the same settings and data give another protocol")

        engine = Engine(home)
        tested = resolved(model, home)
        engine.prefetch([(tested, evaluation.needs)])
        work = dict(engine.work)
        compute = engine.compute(tested)
        measures = evaluation.score(compute, compute).measures
        require(_encoded(engine.work) == _encoded(work), "it asks for something that `needs` does not list")
        repeated = again.score(compute, compute).measures

    require(set(measures) <= set(evaluation.targets), "it measures a figure that `targets` does not list")
    estimates = {target.name(benchmark.id): _checked(target, measure) for target, measure in measures.items()}
    repeated_estimates = {target.name(benchmark.id): measure.sample.estimate() for target, measure in repeated.items()}
    require(repeated_estimates == estimates, "scoring the same model twice gives other figures")
    if every_figure:
        require(set(measures) == set(evaluation.targets), "it leaves out a figure that `targets` lists")
        headline = estimates[benchmark.headlines[0].name(benchmark.id)]
        require(headline.low is not None, "its headline has no interval")
    return estimates


def _check_declarations(benchmark: Benchmark, evaluation: Evaluation) -> None:
    """The gate, a sweep and the report know a figure only by what its metric declares."""
    targets = evaluation.targets
    require(set(benchmark.headlines) <= set(targets), "a headline is not among its targets")
    require({target.metric for target in targets} <= set(benchmark.metrics), "`metrics` lacks a target's metric")
    require(len({target.name(benchmark.id) for target in targets}) == len(targets), "two figures have one name")
    has_tolerance = any(target.metric.tolerance for target in benchmark.headlines)
    require(has_tolerance, "no headline has a tolerance, so the default rules would ignore it")
    for target in targets:
        require(target.metric.tolerance or not target.watched, f"{target.metric.name} is watched, with no tolerance")
    for metric in benchmark.metrics:
        require(metric.words and metric.unit, f"{metric.name} lacks its words or its unit")
        has_value = re.search(r"\$(value|percent|ratio)", metric.sentence)
        require(has_value, f"the sentence of {metric.name} has no $value, $percent or $ratio")


def _checked(target: Target, measure: Measure) -> Estimate:
    estimate = measure.sample.estimate()
    value, low, high = estimate
    name = target.metric.name
    if value is not None and low is not None and high is not None:
        require(low <= value <= high, f"{name} lies outside its interval")
    if value is not None and target.ideal is not None:
        require(target.gain(measure.sample, measure.sample).value == 0, f"a model gains on itself in {name}")
    return estimate


def _encoded(work: Mapping[str, int]) -> dict[str, int]:
    """A benchmark may train as it scores, which cannot be listed ahead."""
    return {counter: count for counter, count in work.items() if counter != "training_steps"}
