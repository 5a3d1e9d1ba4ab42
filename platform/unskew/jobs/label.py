"""`unskew label`: the few images of a search that need a label, as a table and a page on which to fill it in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from unskew.benchmarks.ranking import Ranking
from unskew.benchmarks.ranking.pages.evaluation import PagesEvaluation, SearchEvaluation
from unskew.benchmarks.ranking.pages.guard import usual_groups
from unskew.benchmarks.ranking.pages.search import Search
from unskew.data.answers import write_requests
from unskew.data.demographics import plain_attributes
from unskew.data.label_settings import ESTIMATED
from unskew.data.pool_labels import UNANSWERED
from unskew.data.search_pool import Rows
from unskew.engine.engine import Engine
from unskew.errors import InputError
from unskew.jobs.planning.indexes import check_indexes
from unskew.jobs.planning.plan import Plan, make_plan
from unskew.jobs.spec.job import Job
from unskew.progress import Progress
from unskew.report.labelling import write_page
from unskew.storage.home import Home
from unskew.storage.paths import Place

SAMPLE = 400
"""A random sample of so many people gives each share to within five points, at 95% confidence."""
ENOUGH_PEOPLE = 300
MOST_SAMPLE = 2000
"""A sample that turns out to show fewer people than enough is extended, up to this size."""


def label(job: Job, home: Home, out: Place, least_sample: int = 0) -> dict[str, Any]:
    """Adds to `out` the images that have no row there yet. It gives what `unskew label --json` prints."""
    if out.suffix != ".csv" or out.is_remote:
        raise InputError(f"--out {out} should be a .csv file on this machine")
    plan = make_plan(_reading(job, out), home, asks_for_labels=True)
    if plan.failures:
        raise InputError(plan.failures[0].error)
    engine = Engine(home, job.precision, job.resources, progress=Progress())
    notes = check_indexes(plan.models, plan.all_parts, engine)
    plan = plan.rejecting(engine.prefetch(plan.requests))

    [search] = (part.search for part in plan.evaluations if isinstance(part, PagesEvaluation))
    on_pages, for_guards = _rows_on_pages(plan, engine)
    sample = search.shuffled[: max(_sample_size(search), least_sample)]
    wanted = np.unique(np.concatenate([on_pages, for_guards, sample]))
    unanswered = _unanswered(search, wanted)
    attributes = plain_attributes(search.attributes)

    # In the order of their ids, a labeller could guess. In that of the sample, they could tell where it ends.
    new_rows = np.random.default_rng(job.seed).permutation(unanswered)
    ids = search.pool.ids(new_rows)
    earlier = [out] if out.exists() else []
    sheet = write_requests(out, ids, attributes, set(search.pool.ids(sample)), search.sample_seed, earlier)
    files = search.pool.files(wanted)
    page = out.with_suffix(".html")
    sources = {file.id: file.path for file in files if file.path}
    choices = {name: _choices(search, name) for name in attributes}
    write_page(page, sheet, sources, choices, out.name, index=search.pool.name)
    if not sources:
        notes.append("The page shows ids, and no images. Name their folder with --images.")
    return {
        "table": str(out),
        "page": str(page),
        "pool": len(search.pool),
        "needed": len(wanted),
        "unanswered": len(unanswered),
        "first_pages": len(on_pages),
        "guards": len(for_guards),
        "sample": len(sample),
        "margin": _margin(search, len(sample)),
        "notes": notes,
    }


def _reading(job: Job, out: Place) -> Job:
    """Gives the job with its ranking alone, on the answers in `out`. Those of its `labels` are copied there first."""
    rankings = [benchmark for benchmark in job.benchmarks if isinstance(benchmark, Ranking)]
    if len(rankings) != 1 or rankings[0].labels == ESTIMATED:
        raise InputError("`unskew label` asks for the real labels of one ranking; leave out --benchmark and --labels")
    [ranking] = rankings
    if ranking.labels and ranking.labels != str(out):
        earlier = [Place(ranking.labels), *([out] if out.exists() else [])]
        write_requests(out, [], plain_attributes(ranking.attributes), (), job.seed, earlier)
    return job.model_copy(update={"benchmarks": (ranking.model_copy(update={"labels": str(out)}),)})


def _rows_on_pages(plan: Plan, engine: Engine) -> tuple[Rows, Rows]:
    """Gives the images on every model's first pages, and the others that only the gate's guards need."""
    first_pages = []
    guards = [np.empty(0, np.intp)]
    for evaluation in plan.evaluations:
        assert isinstance(evaluation, SearchEvaluation)
        pages = [evaluation.pages(engine.compute(model)).ravel() for model in plan.models]
        if isinstance(evaluation, PagesEvaluation):
            first_pages += pages
        else:
            guards += pages
    on_pages = np.setdiff1d(np.concatenate(first_pages), [-1])
    return on_pages, np.setdiff1d(np.concatenate(guards), [-1, *on_pages])


def _share_of_people(search: Search) -> float:
    """It is 1 until the first sample has been answered."""
    samples = [search.sample(attribute) for attribute in search.attributes]
    shares = [(len(sample.rows) + 1) / (sample.size + 1) for sample in samples if sample.size >= SAMPLE]
    return min(shares, default=1.0)


def _sample_size(search: Search) -> int:
    """A sample that has enough people stays as it is, so that asking again asks for nothing more."""
    samples = [search.sample(attribute) for attribute in search.attributes]
    if all(sample.size >= SAMPLE and len(sample.rows) >= ENOUGH_PEOPLE for sample in samples):
        size = min(MOST_SAMPLE, *(sample.size for sample in samples))
    else:
        size = min(math.ceil(SAMPLE / _share_of_people(search)), MOST_SAMPLE)
    return min(size, len(search.pool))


def _margin(search: Search, size: int) -> float:
    """Gives the widest 95% margin of a share, from a sample of this size."""
    unsampled = 1 - size / len(search.pool)
    return round(1.96 * math.sqrt(0.25 * unsampled / (size * _share_of_people(search))), 3)


def _unanswered(search: Search, rows: Rows) -> Rows:
    assert search.labels is not None
    codes = [search.labels.codes(attribute, rows) for attribute in search.attributes]
    return rows[np.flatnonzero((np.array(codes) == UNANSWERED).any(axis=0))]


def _choices(search: Search, name: str) -> Sequence[str]:
    """The usual groups, unless the table has others."""
    known: list[str] = []
    for attribute in search.attributes:
        if name in (parts := attribute.split("*")):
            known += [group.split("*")[parts.index(name)] for group in search.groups(attribute)]
    usual = usual_groups(name)
    if {group.casefold() for group in known} <= {group.casefold() for group in usual}:
        return usual
    return list(dict.fromkeys(known))
