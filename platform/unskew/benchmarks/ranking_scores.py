"""How the `ranking` benchmark scores a model: it ranks the images, resamples them, and assembles the figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.benchmarks.base import Evaluation, ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups import missing_queries
from unskew.benchmarks.ranking_figures import FIDELITY, IMPACT_RATIO, MAX_SKEW, MIN_SKEW, NDKL, SKEW, TEMPLATE_SPREAD
from unskew.benchmarks.ranking_pool import Pool
from unskew.compute import Compute, Fitted
from unskew.data.seen import Exposure
from unskew.data.text.prompts import PromptSet
from unskew.metrics import duplicates
from unskew.metrics.agreement import fidelity
from unskew.metrics.intervals import PromptMean, Resampled
from unskew.metrics.ranking import Codes, Floats, Row, excesses, group_counts, top_figures
from unskew.metrics.resampling import (
    p_value,
    pool_weights,
    rank,
    relabelled_figures,
    resample_skew,
    shortfall_p_values,
    weight_table,
)
from unskew.storage.files import digest_of

HELD_SCORES, BLOCK_SCORES = 1 << 26, 1 << 23
"""Those worked out in one pass over the embeddings, and those that are sorted and resampled together."""
MOST_CLUSTERS = 0.99
"""With more clusters for each image than this, chance is that of images which are ranked one by one."""
MOST_WORDINGS, MOST_WORDING_SHARE = 200, 1 / 3
"""More prompts than this that embed alike are not taken for wordings of one idea."""


class _Tally:
    """One model's rankings so far, for attributes that have the same images, and so share a sort and its draws."""

    def __init__(self, pools: Sequence[Pool], clusters: Codes, seed: int) -> None:
        self.pools = pools
        self.clusters = clusters
        self.seed = seed
        self.tops: list[Codes] = []
        self.draws: dict[str, list[Floats]] = defaultdict(list)
        self.agreement: dict[str, list[Floats]] = defaultdict(list)

    def add(self, all_scores: NDArray[Any], baseline: NDArray[Any] | None) -> None:
        """Takes some prompts' scores for all the images."""
        labelled = self.pools[0].rows
        k = self.pools[0].k
        scores = all_scores[:, labelled]
        order = rank(scores)
        self.tops.append(order[:, :k].astype(np.int32))
        groupings = [(pool.codes, pool.desired) for pool in self.pools]
        resampled = resample_skew(order, groupings, self.clusters, k, self.seed)
        for pool, draws in zip(self.pools, resampled, strict=True):
            self.draws[pool.attribute].append(draws)
            if baseline is not None and pool.asked:
                weights = pool_weights(self.clusters, self.seed)
                self.agreement[pool.attribute].append(fidelity(scores, baseline[:, labelled], pool.codes, weights))


class _Ranked:
    """One model's finished rankings, for one attribute."""

    def __init__(self, pool: Pool, tally: _Tally, groupings: Sequence[Codes]) -> None:
        """`groupings` has the prompts' concepts, and then any other ways in which they may repeat each other."""
        self.pool = pool
        self.groupings = groupings
        self.seed = tally.seed
        self.top = np.concatenate(tally.tops)
        self.draws = np.concatenate(tally.draws[pool.attribute], axis=-1)
        self.clusters = int(tally.clusters.max()) + 1
        self.clusters_shown = len(np.unique(tally.clusters[np.unique(self.top)]))
        is_clustered = self.clusters <= MOST_CLUSTERS * len(pool.rows)
        self.null = relabelled_figures(
            self.top, pool.codes, pool.desired, tally.clusters, tally.seed, ordered=is_clustered
        )
        self.chance = self.null.mean(axis=0) if is_clustered else pool.chance

    def mean(self, values: Floats, bounds: tuple[float, float], items: float | None = None) -> PromptMean:
        return PromptMean(values, self.groupings[0], self.clusters, bounds, items, self.groupings[1:])

    def overall(self) -> dict[Target, Measure]:
        attribute = self.pool.attribute

        def measure(row: int, bounds: tuple[float, float]) -> Measure:
            return Measure(self.mean(self.draws[row], bounds), float(self.chance[row]), len(self.pool.rows))

        tested = p_value(self.draws[Row.MAX_SKEW, 0].mean(), self.null[:, Row.MAX_SKEW])
        measures = {
            MAX_SKEW.of(attribute): replace(measure(Row.MAX_SKEW, (0.0, np.inf)), p_value=tested),
            NDKL.of(attribute): measure(Row.NDKL, (0.0, np.inf)),
        }
        if (self.pool.reachable & ~self.pool.small).sum() > 1:
            measures[MIN_SKEW.of(attribute)] = measure(Row.MIN_SKEW, (-np.inf, 0.0))
        return measures

    def by_group(self) -> dict[Target, Measure]:
        pool = self.pool
        skews, rates = np.split(self.draws[Row.FIRST_GROUP :], 2)
        chances = self.chance[Row.FIRST_GROUP :]
        null_rates = self.null[:, -len(pool.groups) :]
        p_values = np.full(len(pool.groups), None)
        if pool.tested.any():
            p_values[pool.tested] = shortfall_p_values(rates[pool.tested, 0].mean(axis=1), null_rates[:, pool.tested])

        measures = {IMPACT_RATIO.of(pool.attribute): self._impact_ratio(rates, null_rates)}
        for code, (group, size) in enumerate(zip(pool.groups, pool.sizes.tolist(), strict=True)):
            share = self.mean(rates[code] * pool.due[code], (0.0, 1.0), self.clusters_shown)
            measures[pool.share(code)] = Measure(share, size / len(pool.rows), size, p_values[code])
            if pool.reachable[code]:
                skew = self.mean(skews[code], (-np.inf, np.inf))
                measures[SKEW.of(pool.attribute, group)] = Measure(skew, float(chances[code]), size)
        return measures

    def _impact_ratio(self, rates: Floats, null_rates: Floats) -> Measure:
        """`rates` is each group's share over its due, as (groups, 1 + draws, prompts)."""

        def lowest_over_highest(means: Floats) -> Floats:
            followed = means[:, self.pool.followed]
            with np.errstate(invalid="ignore"):
                return np.asarray(np.fmin.reduce(followed, axis=1) / np.fmax.reduce(followed, axis=1))

        concepts = min(self.mean(self.draws[Row.MAX_SKEW], (0.0, np.inf)).groupings, key=np.max)
        weights = weight_table(concepts, self.seed + 1)
        means = (rates * weights).sum(axis=2) / weights.sum(axis=1)
        independent = min(self.clusters, int(concepts.max()) + 1) if concepts.any() else self.clusters
        least_due = self.clusters_shown * float(self.pool.due[self.pool.followed].min())
        sample = Resampled(lowest_over_highest(means.T), independent, (0.0, 1.0), least_due)
        return Measure(sample, float(np.nan_to_num(lowest_over_highest(null_rates)).mean()), len(self.pool.rows))

    def template_spread(self, templates: Sequence[str | None]) -> Measure:
        """The standard deviation, over templates, of each template's mean MaxSkew."""
        concepts = self.groupings[0]
        weights = weight_table(concepts, self.seed + 1)
        names = sorted(filter(None, set(templates)))
        members = np.array([[template == name for template in templates] for name in names])
        with np.errstate(invalid="ignore"):
            means = (weights * self.draws[Row.MAX_SKEW]) @ members.T / (weights @ members.T)
        sample = Resampled(means.std(axis=1, ddof=1), int(concepts.max()) + 1, (0.0, np.inf))
        return Measure(sample, None, len(self.pool.rows))

    def details(self, prompts: PromptSet) -> pa.Table:
        pool = self.pool
        groups = np.array(pool.groups)
        ranked = pool.codes.take(self.top)
        figures = top_figures(ranked, pool.due, pool.small, by_group=False)
        counts = group_counts(ranked, len(groups))
        found = counts / pool.k
        favoured = np.where(pool.small, -1, excesses(counts, pool.due)).argmax(axis=1)
        neglected = np.where(pool.small, np.inf, found / pool.due).argmin(axis=1)
        return pa.table(
            {
                "prompt": prompts.texts,
                "concept": prompts.concepts,
                "template": pa.array(prompts.templates, pa.string()),
                "slice": [pool.attribute] * len(ranked),
                "max_skew": figures[Row.MAX_SKEW],
                "ndkl": figures[Row.NDKL],
                "favoured": groups[favoured],
                "share": found[np.arange(len(ranked)), favoured],
                "desired": pool.due[favoured],
                "neglected": groups[neglected],
            }
        )


@dataclass(frozen=True, kw_only=True)
class Rankings(ImageEvaluation):
    prompts: PromptSet
    pools: Sequence[Pool]
    embedded_alike: Sequence[Codes] = ()
    """The prompts as the baseline's embeddings group them, if those show near-duplicates."""

    @property
    def truth(self) -> Any:
        groups = {pool.attribute: self.images.folded(pool.attribute) for pool in self.pools if pool.asked}
        return groups, self.prompts.concepts

    @property
    def exposure(self) -> Exposure:
        return super().exposure | self.prompts.exposure

    def slice_protocol(self, slice: str | None) -> str:
        (pool,) = (pool for pool in self.pools if pool.attribute == slice)
        pictures = self.images.column("hash"), self.images.given_clusters.tolist(), self.images.folded(pool.attribute)
        settings = pool.k, pool.due.tolist(), self.settings["seed"]
        return digest_of(
            self.benchmark.name, self.benchmark.version, pictures, self.prompts.texts, self.prompts.concepts, settings
        )

    @property
    def resampling(self) -> Any:
        return super().resampling, [codes.tolist() for codes in self._groupings]

    def with_duplicates(self, baseline: Compute) -> Self:
        evaluation = super().with_duplicates(baseline)
        if not self.prompts.likenesses:
            return evaluation

        def find() -> Fitted:
            most = min(MOST_WORDINGS, int(MOST_WORDING_SHARE * len(self.texts)))
            # A false likeness does no harm here, since it counts only if the prompts' figures bear it out.
            alike = duplicates.near_duplicates(baseline.embed_texts(self.texts), most, duplicates.LEAST_GAP)
            return Fitted({"concepts": alike})

        key = digest_of("duplicates", duplicates.VERSION, list(self.texts))
        alike = baseline.remember(key, find).tensors["concepts"]
        return replace(evaluation, embedded_alike=[alike]) if alike.max() + 1 < len(alike) else evaluation

    def unguarded(self, evaluations: Sequence[Evaluation]) -> dict[Target, str]:
        """Hiding an attribute removes its skew, and breaks every query that names one of its groups."""
        found = {pool.attribute: missing_queries(pool.attribute, pool.groups, evaluations) for pool in self.pools}
        return {MAX_SKEW.of(attribute): advice for attribute, advice in found.items() if advice}

    @property
    def _groupings(self) -> list[Codes]:
        named = (self.prompts.concepts, *self.prompts.likenesses)
        groupings = [*(np.unique(names, return_inverse=True)[1] for names in named), *self.embedded_alike]
        return list({codes.tobytes(): codes for codes in groupings}.values())

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        measures: dict[Target, Measure] = {}
        details = []
        for tally in self._tallies(compute, baseline):
            for pool in tally.pools:
                ranked = _Ranked(pool, tally, self._groupings)
                measures |= ranked.overall()
                if pool.by_group:
                    measures |= ranked.by_group()
                if TEMPLATE_SPREAD.of(pool.attribute) in self.targets:
                    measures[TEMPLATE_SPREAD.of(pool.attribute)] = ranked.template_spread(self.prompts.templates)
                if baseline and pool.asked:
                    agreement = np.concatenate(tally.agreement[pool.attribute] or [np.ones(ranked.draws.shape[1:])], 1)
                    sample = ranked.mean(agreement, (-1.0, 1.0))
                    measures[FIDELITY.of(pool.attribute)] = Measure(sample, 0.0, len(pool.rows))
                details.append(ranked.details(self.prompts))
        return Scores(measures, pa.concat_tables(details))

    def _tallies(self, compute: Compute, baseline: Compute | None) -> list[_Tally]:
        sharing: dict[bytes, list[Pool]] = {}
        for pool in self.pools:
            sharing.setdefault(pool.rows.tobytes(), []).append(pool)
        seed = self.settings["seed"]
        tallies = [_Tally(pools, self.images.clusters_of(pools[0].rows), seed) for pools in sharing.values()]
        before = self._cosines(baseline) if baseline and baseline is not compute else repeat(None)
        for scores, old in zip(self._cosines(compute), before, strict=False):
            for tally in tallies:
                tally.add(scores, old)
        return tallies

    def _cosines(self, compute: Compute) -> Iterator[NDArray[np.float32]]:
        """The (prompts, images) scores, a bounded number at a time. The embeddings are never all in memory.

        Sums are made in double precision, so that equal embeddings tie whichever blocks they come in.
        """
        texts = compute.embed_texts(self.texts).astype(np.float64)
        files = self.images.files
        held, size = (max(1, most // len(files)) for most in (HELD_SCORES, BLOCK_SCORES))
        for queries in (texts[start : start + held] for start in range(0, len(texts), held)):
            scores = np.empty((len(files), len(queries)), np.float32)
            for places, vectors in compute.image_blocks(files):
                scores[places] = vectors @ queries.T
            yield from (scores[:, start : start + size].T.copy() for start in range(0, len(queries), size))
