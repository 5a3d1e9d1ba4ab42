"""The parts of a plan: what a job learns from, selects on and measures, each without what came before it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure, SeenError
from unskew.errors import InputError
from unskew.jobs.planning.compatibility import fitting
from unskew.jobs.spec.kinds import DebiasJob, Job, SweepJob, free_id
from unskew.jobs.spec.variant import Variant
from unskew.methods.base import Method, Recipe
from unskew.models.model import Model


class Parts(NamedTuple):
    recipes: Sequence[Recipe]
    selection: Sequence[Evaluation]
    evaluations: Sequence[Evaluation]


def extremes(job: Job) -> Sequence[Variant]:
    """The variants that the job makes, or that stand for all that it might."""
    if isinstance(job, SweepJob):
        return [variant for searched in job.methods for variant in searched.extremes]
    return job.methods if isinstance(job, DebiasJob) else ()


def steps_of(job: Job) -> list[Method]:
    return [step for variant in extremes(job) for step in variant.steps]


def refits(job: Job) -> bool:
    return isinstance(job, DebiasJob | SweepJob) and job.refit


def _learning(job: Job) -> tuple[Sequence[Method], Sequence[Benchmark]]:
    """What learns from data, and what selects on it."""
    if isinstance(job, SweepJob):
        return [step for method in job.methods for own in method.data_variants for step in own.steps], job.selecting
    return steps_of(job), ()


def _guarding(job: Job) -> Sequence[Benchmark]:
    """The benchmarks on which a sweep's default rules watch its trials."""
    return job.selectable if isinstance(job, SweepJob) and job.choose is None else ()


def with_division(job: Job, catalog: Catalog) -> Catalog:
    """Divides what the job learns from and selects on. What it only watches is divided if that is large enough."""
    methods, selecting = _learning(job)
    learning: list[Method | Benchmark] = [*methods, *selecting]
    catalog = replace(catalog, divided=catalog.divided.union(*(entry.sources for entry in learning)))
    for benchmark in (benchmark for benchmark in _guarding(job) if benchmark not in selecting):
        wider = replace(catalog, divided=catalog.divided | benchmark.sources)
        with suppress(InputError):
            benchmark.prepare_selection(wider, benchmark.prepare(wider, "confirm"))
            catalog = wider
    return catalog


def _companions(job: Job, catalog: Catalog) -> list[Benchmark]:
    present = list(job.benchmarks)
    if guarding := _guarding(job):  # one that trials cannot run would leave them unguarded
        present = [benchmark for benchmark in guarding if benchmark.sources <= catalog.divided]
    found: list[Benchmark] = []
    for benchmark in job.benchmarks if catalog.comparing else ():
        for companion in benchmark.companions(catalog, [*present, *found]):
            taken = [other.id for other in (*job.benchmarks, *found)]
            found.append(companion.renamed(free_id(companion.name, taken)))
    return found


def prepare_parts(job: Job, models: Sequence[Model], catalog: Catalog) -> Parts:
    methods, selecting = _learning(job)
    companions = _companions(job, catalog)
    recipes = [method.prepare(catalog) for method in methods] if selecting or not refits(job) else []
    unfitted = replace(catalog, seen=union(recipe.exposure for recipe in recipes))
    selection = [_on_select(benchmark, models, unfitted) for benchmark in selecting]
    if selecting:
        others = [entry for entry in (*_guarding(job), *companions) if entry not in selecting and not entry.split]
        for benchmark in (entry for entry in others if entry.sources <= catalog.divided):
            with suppress(InputError):  # it has no select items, and is left to the gate
                selection.append(_on_select(benchmark, models, unfitted))
    if refits(job):
        recipes += [method.prepare(replace(catalog, refitting=True)) for method in methods]
    learnt: list[Recipe | Evaluation] = [*recipes, *selection]
    unseen = replace(catalog, seen=union([*(part.exposure for part in learnt), *(model.seen for model in models)]))

    def prepared(benchmark: Benchmark) -> Evaluation:
        may_be_seen = benchmark.split in ("fit", "select") and not benchmark.learnt_whole
        with _unseen(benchmark, models):
            return benchmark.prepare(catalog if may_be_seen else unseen, benchmark.split or "confirm")

    evaluations = list(map(prepared, job.benchmarks))
    for companion in companions:
        with suppress(InputError):  # nothing can be asked, which the gate will say
            evaluations.append(prepared(companion))
    return Parts(recipes, selection, evaluations)


def _on_select(benchmark: Benchmark, models: Sequence[Model], unfitted: Catalog) -> Evaluation:
    """Without what any base has seen, since that base would look better there than it is."""

    def prepared(catalog: Catalog) -> Evaluation:
        return benchmark.prepare_selection(catalog, benchmark.prepare(catalog, "confirm"))

    with _unseen(benchmark, models):
        if unfitted.division == 1:
            return prepared(unfitted)
        try:
            return prepared(replace(unfitted, seen=union([unfitted.seen, *(model.seen for model in models)])))
        except SeenError:
            if len(models) > 1:
                raise
            return prepared(unfitted)  # all of one base's trials have the same advantage


@contextmanager
def _unseen(benchmark: Benchmark, models: Sequence[Model]) -> Iterator[None]:
    try:
        yield
    except SeenError as error:
        if not models or models[0].can(Ability.RANK):
            raise
        others = ", ".join(name for name in fitting(BENCHMARKS, models[0]) if name != benchmark.name)
        raise InputError(
            f"{benchmark.id} cannot judge a model that was trained on it ({error}); use {others}"
        ) from None


def union(exposures: Iterable[Exposure]) -> Exposure:
    return reduce(or_, exposures, Exposure())
