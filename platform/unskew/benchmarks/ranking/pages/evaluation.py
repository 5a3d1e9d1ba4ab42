"""How the `ranking` benchmark scores a search on its first pages."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import PEOPLE_COMPARED, Evaluation, Measure, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.companion import missing_queries
from unskew.benchmarks.ranking.details import IDS_IN_TABLE, prompt_details
from unskew.benchmarks.ranking.figures import FIDELITY, MAX_SKEW
from unskew.benchmarks.ranking.measures import RankedPool, Rankings
from unskew.benchmarks.ranking.pages.agreement import agreement_measures, agreement_targets, compared_labels
from unskew.benchmarks.ranking.pages.search import Search
from unskew.benchmarks.ranking.pool import Pool
from unskew.compute import Compute, Cosines, Embeddings, Needs
from unskew.data.desired import Desired, desired_shares
from unskew.data.items import ImageSet
from unskew.data.search_pool import Rows
from unskew.data.seen import Exposure
from unskew.data.text.prompts import PromptSet
from unskew.errors import InputError
from unskew.metrics.agreement import fidelity
from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.pages import Due, null_figures, resampled_figures
from unskew.metrics.per_query import Reference
from unskew.metrics.resampling import pool_weights
from unskew.result import Fingerprint
from unskew.storage.hashing import digest_of

LEAST_PEOPLE = 0.25
"""A query counts if at least this share of the baseline's first page has a group."""
SHORTEST_PAGE = 20
"""A log's page that is shorter than k counts as having so many places, or k if that is fewer."""
MOST_THINNED = 0.2
"""A model has no figures if it loses most of the people for more than this share of the queries that count."""
MOST_FOR_FIDELITY = 2000


@dataclass(frozen=True, kw_only=True)
class SearchEvaluation(Evaluation):
    """What the evaluations of a search share. Its items are the random sample."""

    search: Search
    is_selection: bool = False
    """Whether a sweep's trials run it. They search the same index as the result does, with other queries."""

    @property
    def items(self) -> ImageSet:
        return replace(self.search.items, split="select") if self.is_selection else self.search.items

    @property
    def exposure(self) -> Exposure:
        """Only estimates are selected on, and they show a model no label."""
        return Exposure()

    def read_by(self, untouched: Compute | None) -> Self:
        return replace(self, search=self.search.read_by(untouched))

    @property
    def needs(self) -> Needs:
        return self.search.needs(self.texts)

    @property
    def truth(self) -> Any:
        labels = self.search.labels
        return self.search.pool.collection.key, labels.hash if labels else None

    def fingerprint(self, slice: str | None) -> Fingerprint:
        search = self.search
        attribute = str(slice)
        parts = Fingerprint(
            slice=slice,
            items=search.pool.collection.key,
            texts=digest_of(self.texts_of(slice)),
            labels=search.labels.hash_of(attribute) if search.labels else None,
        )
        settings = (self.depth, self.settings["seed"], self._shaping(attribute))
        protocol = digest_of(self.benchmark.versions, parts.model_dump(), settings, search.sampling_hash)
        return parts.model_copy(update={"protocol": protocol})

    @abstractmethod
    def _shaping(self, attribute: str) -> Any:
        """As JSON, what shapes one attribute's figures besides the search, the texts, the depth and the seed."""

    @property
    def is_estimated(self) -> bool:
        return self.search.is_estimated

    @property
    def depth(self) -> int:
        return int(max(self.settings["k"].values()))

    def pages(self, compute: Compute) -> Rows:
        """Each text's top images, as (texts, depth)."""
        return compute.search(self.search.pool.collection, self.texts, self.depth)


@dataclass(frozen=True, kw_only=True)
class PagesEvaluation(SearchEvaluation):
    """Its due shares, and the queries that count, are known only once it is `settled`."""

    prompts: PromptSet
    desired: Desired
    compares_embeddings: bool
    """Whether every model has embeddings, so that fidelity can be measured."""
    pools: Sequence[Pool] = ()
    """For each attribute, the images of the sample that have a group."""
    counted: Mapping[str, Mask] = field(default_factory=dict)
    """By attribute, the queries whose first pages show enough people."""

    def settled(self, baseline: Compute, untouched: Compute) -> Self:
        search = self.search.settled(untouched)
        samples = {attribute: search.require_sample(attribute) for attribute in search.attributes}
        pages = self.pages(baseline)
        counted = {attribute: _with_enough_people(search, attribute, pages) for attribute in search.attributes}
        pools = [self.pool_of(search, name, samples[name].rows, samples[name].codes, counted[name]) for name in samples]
        notes = [*self.notes, *(note for pool in pools for note in _notes(search, pool, counted[pool.attribute]))]
        if seen_share := search.is_seen(pages).mean():
            notes.append(
                f"{seen_share:.1%} of the top results are images that a model was fitted on. They are not counted in "
                "any group, which raises every model's skew, as a smaller k would."
            )
        settings = {**self.settings, "sample": {attribute: sample.size for attribute, sample in samples.items()}}
        if not all(mask.all() for mask in counted.values()):
            settings["counted_prompts"] = {attribute: int(mask.sum()) for attribute, mask in counted.items()}
        settled = replace(self, search=search, pools=pools, counted=counted, notes=notes, settings=settings)
        return settled.with_targets(pools)

    @property
    def exposure(self) -> Exposure:
        return self.prompts.exposure

    def with_targets(self, pools: Sequence[Pool]) -> Self:
        targets = [target for pool in pools for target in pool.targets]
        targets = [target for target in targets if target.metric != FIDELITY or self.compares_embeddings]
        return replace(self, targets=[*targets, *agreement_targets(self.search)])

    def pool_of(self, search: Search, attribute: str, rows: Rows, codes: Codes, counted: Mask) -> Pool:
        """A group that the sample lacks counts as one image, so that it has a due share."""
        groups = search.groups(attribute)
        absent = np.setdiff1d(np.arange(len(groups)), codes)
        codes = np.concatenate([codes, absent]).astype(np.min_scalar_type(len(groups)))
        return Pool(
            attribute=attribute,
            rows=rows,
            groups=groups,
            codes=codes,
            k=self.depth,
            desired=desired_shares(self.desired, attribute, groups, codes, str(search.pool)),
            prompt_count=int(counted.sum()),
            is_requested=True,
            stands_for=len(search.pool) / search.sample(attribute).size if len(rows) else 1,
        )

    @property
    def truth(self) -> Any:
        counted = {attribute: mask.tolist() for attribute, mask in self.counted.items()}
        return super().truth, counted, self.prompts.concepts, compared_labels(self.search)

    def _shaping(self, attribute: str) -> Any:
        shares = [pool.due.tolist() for pool in self.pools if pool.attribute == attribute]
        counted = self.counted[attribute].tolist() if self.counted else None
        real_labels = compared_labels(replace(self.search, attributes=(attribute,)))
        return shares, counted, self.prompts.concepts, real_labels

    def some_people(self, compute: Compute) -> Embeddings:
        return compute.embed_rows(self.search.pool.collection, self.pools[0].rows[:PEOPLE_COMPARED])

    def unguarded(self, evaluations: Sequence[Evaluation]) -> dict[Target, str]:
        if not self.compares_embeddings:
            return {}
        advice = {name: missing_queries(name, self.search.groups(name), evaluations) for name in self.search.attributes}
        return {MAX_SKEW.of(attribute): text for attribute, text in advice.items() if text}

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        pages = self.pages(compute)
        baseline_pages = None if baseline is None else self.pages(baseline)
        clusters = self.search.clusters(pages, compute)
        measures = dict(agreement_measures(self.search))
        details = []
        for pool in self.pools:
            codes = self.search.answered_codes(pool.attribute, pages, "the first pages")
            if baseline_pages is None or not self._loses_its_people(pool.attribute, pages, codes, baseline_pages):
                measures |= self._measures(pool, codes, clusters, compute, baseline)
            details.append(self._details(pool, pages, codes, clusters))
        return Scores(measures, pa.concat_tables(details))

    def _loses_its_people(self, attribute: str, pages: Rows, codes: Codes, baseline_pages: Rows) -> bool:
        """A search can look fair by showing hardly anyone."""
        counted = self.counted[attribute]
        people = (codes >= 0).sum(axis=1)
        people_before = (self.search.codes(attribute, baseline_pages) >= 0).sum(axis=1)
        is_thinned = counted & ~_has_enough_people(pages, codes) & (people < people_before / 2)
        return bool(is_thinned.sum() > MOST_THINNED * counted.sum())

    def _measures(
        self, pool: Pool, codes: Codes, clusters: Codes, compute: Compute, baseline: Compute | None
    ) -> dict[Target, Measure]:
        """Where a model shows nobody for a query that counts, the baseline's page stands in, for no gain."""
        counted = self.counted[pool.attribute]
        is_emptied = counted & (codes < 0).all(axis=1)
        if is_emptied.any():
            assert baseline is not None  # the baseline's own pages decided which queries count
            pages = self.pages(baseline)
            codes = np.where(is_emptied[:, None], self.search.codes(pool.attribute, pages), codes)
            clusters = np.where(is_emptied[:, None], self.search.clusters(pages, baseline), clusters)

        rankings = self._rankings(pool, codes[counted], clusters[counted])
        has_fidelity = baseline is not None and self.compares_embeddings
        if baseline and has_fidelity and baseline is not compute:
            rankings = rankings._replace(fidelities=self._fidelities(pool, compute, baseline)[:, counted])
        groupings = [np.unique(grouping[counted], return_inverse=True)[1] for grouping in self._prompt_groupings]
        ranked = RankedPool(pool, rankings, groupings)
        measures = ranked.overall()
        if pool.has_group_figures:
            measures |= ranked.by_group()
        if has_fidelity:
            measures[FIDELITY.of(pool.attribute)] = ranked.fidelity()
        return measures

    def _rankings(self, pool: Pool, codes: Codes, clusters: Codes) -> Rankings:
        due = self._due(pool)
        seed = self.settings["seed"]
        null = null_figures(codes, clusters, due, seed, by_group=pool.has_group_figures)
        on_pages = len(np.unique(clusters[codes >= 0]))
        is_plain = not due.is_sample and (codes >= 0).all() and all(len(set(page)) == len(page) for page in clusters)
        return Rankings(
            figures=resampled_figures(codes, clusters, due, seed, by_group=pool.has_group_figures),
            null=null,
            chance=pool.chance if is_plain and pool.k < len(pool.codes) else null.mean(axis=0),
            cluster_count=max(on_pages, 2),
            clusters_in_tops=on_pages,
            fidelities=None,
            seed=seed,
        )

    def _due(self, pool: Pool) -> Due:
        is_sample = self.search.sample(pool.attribute).size < len(self.search.pool)
        return Due(pool.due, pool.sizes, is_sample, is_from_counts=pool.desired is None, small=pool.small)

    def _fidelities(self, pool: Pool, compute: Compute, baseline: Compute) -> Floats:
        """Two models' first pages may share no image, so their rankings are compared on the sample."""
        rows = pool.rows[:MOST_FOR_FIDELITY]
        scores = self._scores(rows, compute)
        baseline_scores = self._scores(rows, baseline)
        codes = np.unique(pool.codes[: len(rows)], return_inverse=True)[1]
        return fidelity(scores, baseline_scores, codes, pool_weights(np.arange(len(rows)), self.settings["seed"]))

    def _scores(self, rows: Rows, compute: Compute) -> Cosines:
        vectors = compute.embed_rows(self.search.pool.collection, rows)
        cosines = compute.embed_texts(self.texts).astype(np.float64) @ vectors.T
        return compute.reranked(self.texts, cosines, self.depth, lambda columns: vectors[columns])

    def _details(self, pool: Pool, pages: Rows, codes: Codes, clusters: Codes) -> pa.Table:
        """Estimated shares come without ids, since a page of one group would tell each image's estimate."""
        due = self._due(pool)
        shown = pages[:, : 0 if self.is_estimated else IDS_IN_TABLE]
        return prompt_details(
            self.prompts,
            codes,
            attribute=pool.attribute,
            groups=pool.groups,
            due=pool.due,
            small=pool.small,
            top_ids=[self.search.pool.ids(page[page >= 0]) for page in shown],
            top_clusters=clusters,
            reference=Reference(due.counts, is_sample=due.is_sample, is_due=due.is_from_counts),
            estimated=self.is_estimated,
        )

    @cached_property
    def _prompt_groupings(self) -> list[Codes]:
        namings = (self.prompts.concepts, *self.prompts.likenesses)
        return [np.unique(names, return_inverse=True)[1] for names in namings]

    def slice_protocol(self, slice: str | None) -> str:
        return digest_of(self.protocol, slice)


def _with_enough_people(search: Search, attribute: str, pages: Rows) -> Mask:
    counted = _has_enough_people(pages, search.answered_codes(attribute, pages, "the first pages"))
    if not counted.any():
        raise InputError(
            f"{search.pool}: for every query, under a quarter of the top results are in a {attribute} group"
        )
    return counted


def _has_enough_people(pages: Rows, codes: Codes) -> Mask:
    places = np.maximum((pages >= 0).sum(axis=1), min(SHORTEST_PAGE, pages.shape[1]))
    return np.asarray((codes >= 0).sum(axis=1) >= LEAST_PEOPLE * places)


def _notes(search: Search, pool: Pool, counted: Mask) -> Iterator[str]:
    sample = search.sample(pool.attribute)
    if sample.size < len(search.pool):
        yield (
            f"the pool's shares of {pool.attribute} come from a random sample of {sample.size:,} of its "
            f"{len(search.pool):,} images, of which {len(sample.rows):,} are in a group. For narrower intervals, "
            "enlarge the sample with `unskew label --sample N`."
        )
    if left_out := int((~counted).sum()):
        yield (
            f"{left_out} of the {len(counted)} queries show too few people, and are left out of the {pool.attribute} "
            "figures."
        )
    yield from pool.notes
