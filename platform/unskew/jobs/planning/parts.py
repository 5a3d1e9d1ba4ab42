"""The parts of a plan: what a job learns from, selects on and measures, each without what came before it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.ranking.index_check import index_checks
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure, SeenError
from unskew.errors import InputError
from unskew.jobs.planning.compatibility import fitting
from unskew.jobs.spec.job import Job, free_id
from unskew.methods.base import Method, Recipe
from unskew.models.model import Model


class Parts(NamedTuple):
    """These become the fields of a `Plan` that have the same names."""

    recipes: Sequence[Recipe]
    selection: Sequence[Evaluation]
    evaluations: Sequence[Evaluation]


def steps_of(job: Job) -> list[Method]:
    """Gives every method that the job may run, with each setting that it searches at each of its ends."""
    return [step for variant in job.extremes for step in variant.steps]


def with_division(job: Job, catalog: Catalog) -> Catalog:
    """Divides what the job learns from and selects on. What it only watches is divided if that is large enough."""
    selecting = job.selecting
    learning: list[Method | Benchmark] = [*job.learning_methods, *selecting]
    catalog = replace(catalog, divided=catalog.divided.union(*(entry.sources for entry in learning)))
    for benchmark in job.guarding:
        if benchmark in selecting:
            continue
        wider = replace(catalog, divided=catalog.divided | benchmark.sources)
        with suppress(InputError):
            _prepare_selection(benchmark, wider)
            catalog = wider
    return catalog


def prepare_parts(job: Job, models: Sequence[Model], catalog: Catalog) -> Parts:
    """Fixes the items of each part in turn, so that nothing is judged on what it was fitted or selected on."""
    companions = _companions(job, catalog)
    recipes: list[Recipe] = []
    if job.selecting or not job.refits:  # trials learn from fit alone, even if the final models are refitted
        recipes += [method.prepare(catalog) for method in job.learning_methods]

    unfitted = replace(catalog, seen=union(recipe.exposure for recipe in recipes))
    selection = _selection(job, companions, models, unfitted)
    if job.refits:
        recipes += [method.prepare(replace(catalog, refitting=True)) for method in job.learning_methods]

    learnt_from: list[Recipe | Evaluation] = [*recipes, *selection]
    seen = union(part.exposure for part in learnt_from) | union(model.seen for model in models)
    unseen = replace(catalog, seen=seen)
    evaluations = [_evaluation(benchmark, models, catalog, unseen) for benchmark in job.benchmarks]
    for companion in companions:
        with suppress(InputError):  # nothing can be asked, which the gate will say
            evaluations.append(_evaluation(companion, models, catalog, unseen))
    return Parts(recipes, selection, evaluations)


def union(exposures: Iterable[Exposure]) -> Exposure:
    return reduce(or_, exposures, Exposure())


def _companions(job: Job, catalog: Catalog) -> list[Benchmark]:
    """Gives the benchmarks that the job's benchmarks add when models are compared, each with a free id."""
    if not catalog.comparing:
        return []
    present = list(job.benchmarks)
    if job.guarding:  # one that trials cannot run would leave them unguarded
        present = [benchmark for benchmark in job.guarding if benchmark.sources <= catalog.divided]
    companions: list[Benchmark] = []

    def add(added: Sequence[Benchmark]) -> None:
        for companion in added:
            taken = [other.id for other in (*job.benchmarks, *companions)]
            companions.append(companion.renamed(free_id(companion.id or companion.name, taken)))

    for benchmark in job.benchmarks:
        add(benchmark.companions(catalog, [*present, *companions]))
    if job.always_compares:
        add(index_checks(job.benchmarks, catalog))
    return companions


def _selection(
    job: Job, companions: Sequence[Benchmark], models: Sequence[Model], unfitted: Catalog
) -> list[Evaluation]:
    """Trials run the benchmarks that the job selects on, and then any guard or companion that has select items."""
    selecting = job.selecting
    if not selecting:
        return []
    selection = [_on_select(benchmark, models, unfitted) for benchmark in selecting]
    for benchmark in (*job.guarding, *companions):
        if benchmark not in selecting and not benchmark.split and benchmark.sources <= unfitted.divided:
            with suppress(InputError):  # it has no select items, and is left to the gate
                selection.append(_on_select(benchmark, models, unfitted))
    return selection


def _on_select(benchmark: Benchmark, models: Sequence[Model], unfitted: Catalog) -> Evaluation:
    """Leaves out what any base has seen, since that base would look better there than it is."""
    with _suggesting_other_benchmarks(benchmark, models):
        if unfitted.division == 1:
            return _prepare_selection(benchmark, unfitted)
        seen = unfitted.seen | union(model.seen for model in models)
        try:
            return _prepare_selection(benchmark, replace(unfitted, seen=seen))
        except SeenError:
            if len(models) > 1:
                raise
            return _prepare_selection(benchmark, unfitted)  # all of one base's trials have the same advantage


def _prepare_selection(benchmark: Benchmark, catalog: Catalog) -> Evaluation:
    return benchmark.prepare_selection(catalog, benchmark.prepare(catalog, "confirm"))


def _evaluation(benchmark: Benchmark, models: Sequence[Model], whole: Catalog, unseen: Catalog) -> Evaluation:
    """A benchmark that the user puts on fit or select keeps the items that were learnt from."""
    may_be_seen = benchmark.split in ("fit", "select") and not benchmark.learnt_whole
    with _suggesting_other_benchmarks(benchmark, models):
        return benchmark.prepare(whole if may_be_seen else unseen, benchmark.split or "confirm")


@contextmanager
def _suggesting_other_benchmarks(benchmark: Benchmark, models: Sequence[Model]) -> Iterator[None]:
    """If a model of text has seen all of a benchmark's items, the error names the benchmarks that could judge it."""
    try:
        yield
    except SeenError as error:
        if not models or models[0].can(Ability.RANK):
            raise
        others = ", ".join(name for name in fitting(BENCHMARKS, models[0]) if name != benchmark.name)
        raise InputError(
            f"{benchmark.id} cannot judge a model that was trained on it ({error}); use {others}"
        ) from None
