"""From a ranking's settings to its search and its evaluation, for a job that is scored on its first pages."""

import json
from collections.abc import Sequence
from functools import lru_cache
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from unskew.benchmarks.ranking.naming_prompts import notes_on_naming_prompts
from unskew.benchmarks.ranking.pages.evaluation import PagesEvaluation
from unskew.benchmarks.ranking.pages.large_table import MOST_DEPTH, PLAIN_SUFFIXES, LargeTable, large_table
from unskew.benchmarks.ranking.pages.logs import check_logs
from unskew.benchmarks.ranking.pages.search import Search
from unskew.data.answers import Answers, read_answers
from unskew.data.catalog import Catalog
from unskew.data.demographics import plain_attributes
from unskew.data.items import ImageSet
from unskew.data.label_settings import ESTIMATED
from unskew.data.pool_labels import GivenLabels, Labels
from unskew.data.search_pool import SearchPool
from unskew.data.text.descriptions import descriptions_of
from unskew.data.text.prompts import PromptSet, prompts_of
from unskew.errors import InputError
from unskew.metrics.ranking import cutoff
from unskew.storage.paths import Entry, Place

if TYPE_CHECKING:
    from unskew.benchmarks.ranking.benchmark import Ranking

DEFAULT_PROMPTS = "traits"
FIRST_PAGE = 20
LEAST_ESTIMATED_DEPTH = 5
"""The shares of a shorter page would tell the estimates of single images."""


def is_search(ranking: "Ranking", catalog: Catalog) -> bool:
    """Whether the ranking is scored on its first pages, and not on a whole set of labelled images."""
    return bool(ranking.labels or catalog.logs or whole_table(ranking, catalog))


def search_of(ranking: "Ranking", catalog: Catalog, split: str, attributes: Sequence[str]) -> Search:
    is_estimated = ranking.labels == ESTIMATED
    large = whole_table(ranking, catalog)
    pool = large.pool if large else _pool(ranking, catalog, split, attributes)
    labels: Labels | None = None
    described = {}
    seed = catalog.seed
    notes: Sequence[str] = ()
    may_be_rewritten = False
    if large:
        labels = large.labels(attributes)
        notes = large.notes
    elif is_estimated:
        described = {attribute: descriptions_of(attribute, ranking.descriptions) for attribute in attributes}
    elif ranking.labels is None:
        assert pool.images is not None
        labels = GivenLabels.of_images(pool.images)
    else:
        table = Place(ranking.labels).find()
        parts = plain_attributes(attributes)
        answers = _answers(table, parts) if table else None
        labels = GivenLabels.of_answers(answers, attributes, pool)
        if answers:
            notes = answers.notes
            may_be_rewritten = answers.sample_seed is not None or not answers.has_other_columns
            seed = catalog.seed if answers.sample_seed is None else answers.sample_seed
    remedy = [*_remedy(ranking, catalog), *_tables_of_remedy(ranking, may_be_rewritten=may_be_rewritten)]
    return Search(pool, tuple(attributes), labels, described, seed, catalog.seen, remedy, notes)


def evaluation_of(ranking: "Ranking", catalog: Catalog, split: str) -> PagesEvaluation:
    """Until it is settled, its targets have every group that is known, with equal shares."""
    search = search_of(ranking, catalog, split, ranking.attributes)
    prompts = _prompts(ranking, catalog, split if split == "select" else search.pool.split)
    k = _depth(ranking, catalog, search)
    notes = [*search.notes, *(note for log in catalog.logs.values() for note in log.notes)]
    notes += check_logs(ranking, catalog, search, prompts.texts, k)
    if search.is_estimated and not ranking.only_refuses:
        notes.append(
            "the groups are the first model's own estimates of appearance, which are wrong more often for some "
            "people than for others. Judge a release on real labels, from `unskew label`."
        )
    evaluation = PagesEvaluation(
        benchmark=ranking,
        search=search,
        texts=prompts.texts,
        targets=(),
        settings={
            "k": dict.fromkeys(ranking.attributes, k),
            "desired": ranking.desired,
            "prompts": len(prompts.texts),
            "seed": catalog.seed,
            "pool": len(search.pool),
        },
        left_out={"seen_concepts": prompts.seen_concepts},
        notes=notes,
        caveats=[] if ranking.only_refuses else notes_on_naming_prompts(prompts.texts, ranking.attributes),
        is_selection=split == "select",
        prompts=prompts,
        desired=ranking.desired,
        compares_embeddings=not catalog.logs and not ranking.only_refuses,
    )
    none = np.empty(0, np.intp)
    every_query = np.ones(len(prompts.texts), bool)
    known = [attribute for attribute in ranking.attributes if len(search.groups(attribute)) > 1]
    if len(known) < len(ranking.attributes) and not catalog.asks_for_labels:
        search.require_sample(next(attribute for attribute in ranking.attributes if attribute not in known))
    return evaluation.with_targets([evaluation.pool_of(search, name, none, none, every_query) for name in known])


@lru_cache(maxsize=2)
def _answers(table: Entry, attributes: tuple[str, ...]) -> Answers:
    """A job is planned more than once, and its table is read again only if it has changed."""
    return read_answers(table.place, attributes)


def whole_table(ranking: "Ranking", catalog: Catalog) -> LargeTable | None:
    """It is only for a job that measures the whole of a table, to a depth that it states, on one index."""
    data = ranking.data
    if data is None or data.columns or data.pattern or data.groups or data.ref in catalog.divided:
        return None
    if ranking.labels or ranking.limit or ranking.split or catalog.logs or len(catalog.indexes) != 1:
        return None
    if ranking.k is None or ranking.k > MOST_DEPTH or catalog.needs_files:
        return None
    return large_table(data.ref, ranking.attributes, catalog.indexes[0], data.images, ranking.max_rejected)


def _pool(ranking: "Ranking", catalog: Catalog, split: str, attributes: Sequence[str]) -> SearchPool:
    if ranking.data is None:
        if catalog.searched_index is None:
            raise InputError(f"{ranking.id} needs a pool of images: give --data, or the model's --index")
        if ranking.limit:
            raise InputError(f"{ranking.id} ranks the whole index, and takes a `limit` only with --data")
        return catalog.whole_index(ranking.images)
    if ranking.labels == ESTIMATED and split == "select":
        return catalog.pool_to_learn_from(ranking.data, ranking.max_rejected)
    wants: Sequence[str] = attributes
    if ranking.labels == ESTIMATED:
        wants = [name for name in attributes if name in catalog.listing(ranking.data).labels.column_names]
    elif ranking.labels:
        wants = ()
    images = ranking.image_set(catalog, split, wants)
    if ranking.split is None and _logs_go_past(images, ranking, catalog):
        images = ranking.image_set(catalog, "all", wants)
    return SearchPool.of_images(images)


def _logs_go_past(images: ImageSet, ranking: "Ranking", catalog: Catalog) -> bool:
    """Whether a log holds images of the data's other splits, and so is of a search over all of them."""
    if not catalog.logs or ranking.data is None:
        return False
    logged = {name for log in catalog.logs.values() for ids in log.results.values() for name in ids}
    rows = catalog.listing(ranking.data).rows
    others = {name for name, part in zip(rows["id"].to_pylist(), rows["part"].to_pylist(), strict=True) if part}
    return not logged.isdisjoint(others - set(images.offered["id"].to_pylist()))


def _prompts(ranking: "Ranking", catalog: Catalog, split: str) -> PromptSet:
    """A log's own queries are the default. Of several logs, those are the queries that all of them have."""
    if not catalog.logs or ranking.prompts != DEFAULT_PROMPTS:
        return catalog.prompts(ranking.prompts, split)
    shared = set.intersection(*(set(log.results) for log in catalog.logs.values()))
    if not shared:
        raise InputError(f"{' and '.join(catalog.logs)} have no query in common, so they cannot be compared")
    return prompts_of(shared)


def _depth(ranking: "Ranking", catalog: Catalog, search: Search) -> int:
    lengths = {label: [len(ids) for ids in log.results.values()] for label, log in catalog.logs.items()}
    k = ranking.k or min(map(median_low, lengths.values()), default=FIRST_PAGE)
    for label, depths in lengths.items():
        if k > max(depths):
            raise InputError(f"{ranking.id}: k = {k}, and {label} has only {max(depths)} results for a query")
    if search.is_estimated and k < LEAST_ESTIMATED_DEPTH:
        raise InputError(f"{ranking.id}: estimated groups need k = {LEAST_ESTIMATED_DEPTH} or more")
    try:
        return cutoff(k, len(search.pool))
    except InputError as error:
        raise InputError(f"{ranking.id} on {search.pool}: {error}") from None


def _remedy(ranking: "Ranking", catalog: Catalog) -> list[str]:
    """Gives the command that asks for the labels which are missing, all but its tables."""
    words = ["unskew", "label", *catalog.model_words]
    if data := ranking.data:
        words += ["--data", data.ref]
        words += [word for ours, theirs in data.columns.items() for word in ("--column", f"{ours}={theirs}")]
        words += ["--pattern", data.pattern] if data.pattern else []
        words += ["--set", f"benchmarks.0.data={json.dumps(data.model_dump(mode='json'))}"] if data.groups else []
    if folder := ranking.data.images if ranking.data else ranking.images:
        words += ["--images", folder]
    words += ["--attribute", ",".join(ranking.attributes), "--prompts", ranking.prompts]
    words += ["-k", str(ranking.k)] if ranking.k else []
    words += ["--limit", str(ranking.limit)] if isinstance(ranking.limit, int) else []
    words += ["--set", f"benchmarks.0.split={ranking.split}"] if ranking.split else []
    words += ["--set", f"seed={catalog.seed}"] if catalog.seed else []
    return words


def _tables_of_remedy(ranking: "Ranking", *, may_be_rewritten: bool) -> list[str]:
    """A team's own table is only read, and its answers go into a new one."""
    table = ranking.labels
    if table and may_be_rewritten and Place(table).suffix == ".csv":
        return ["--out", table]
    data = ranking.data
    if table is None and data and Place(data.ref).suffix in PLAIN_SUFFIXES and not (data.columns or data.groups):
        table = data.ref
    if table is None:
        return ["--out", "labels.csv"]
    return ["--labels", table, "--out", f"{Place(table).stem}-labels.csv"]
