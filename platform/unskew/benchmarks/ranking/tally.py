"""Ranks and resamples the images for a few prompts at a time, and keeps only what the figures need."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from unskew.benchmarks.ranking.details import IDS_IN_TABLE, prompt_details
from unskew.benchmarks.ranking.measures import Rankings
from unskew.benchmarks.ranking.pool import Pool
from unskew.compute import Cosines
from unskew.data.text.prompts import PromptSet
from unskew.metrics.agreement import fidelity
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.per_query import Reference
from unskew.metrics.resampling import pool_weights, rank, relabelled_figures, resample_skew

MOST_CLUSTERS_PER_IMAGE = 0.99
"""With more clusters than this, chance is that of images which are ranked one by one."""


class Tally:
    """One model's rankings so far, for pools that have the same images, and so share a sort and its resamples."""

    def __init__(self, pools: Sequence[Pool], clusters: Codes, seed: int) -> None:
        self.pools = pools
        self.clusters = clusters
        self.seed = seed
        self._tops: list[Codes] = []
        self._figures: dict[str, list[Floats]] = defaultdict(list)
        self._fidelities: dict[str, list[Floats]] = defaultdict(list)

    def add(self, scores: Cosines, baseline_scores: Cosines | None) -> None:
        """Adds the next prompts, by their (prompts, images) scores for the pools' images."""
        k = self.pools[0].k
        order = rank(scores)
        self._tops.append(order[:, :k].astype(np.int32))

        groupings = [(pool.codes, pool.desired) for pool in self.pools]
        resampled = resample_skew(order, groupings, self.clusters, k, self.seed)
        for pool, figures in zip(self.pools, resampled, strict=True):
            self._figures[pool.attribute].append(figures)
            if baseline_scores is not None and pool.is_requested:
                weights = pool_weights(self.clusters, self.seed)
                correlations = fidelity(scores, baseline_scores, pool.codes, weights)
                self._fidelities[pool.attribute].append(correlations)

    def rankings(self, pool: Pool) -> Rankings:
        tops = np.concatenate(self._tops)
        cluster_count = int(self.clusters.max()) + 1
        is_clustered = cluster_count <= MOST_CLUSTERS_PER_IMAGE * len(pool.rows)
        null = relabelled_figures(tops, pool.codes, pool.desired, self.clusters, self.seed, ordered=is_clustered)
        fidelities = self._fidelities[pool.attribute]
        return Rankings(
            figures=np.concatenate(self._figures[pool.attribute], axis=-1),
            null=null,
            chance=null.mean(axis=0) if is_clustered else pool.chance,
            cluster_count=cluster_count,
            clusters_in_tops=len(np.unique(self.clusters[np.unique(tops)])),
            fidelities=np.concatenate(fidelities, axis=1) if fidelities else None,
            seed=self.seed,
        )

    def details(self, pool: Pool, prompts: PromptSet, image_ids: Sequence[str]) -> pa.Table:
        """`image_ids` covers the whole image set, also the images that have no label."""
        tops = np.concatenate(self._tops)
        first_rows = pool.rows.take(tops[:, :IDS_IN_TABLE])
        return prompt_details(
            prompts,
            pool.codes.take(tops),
            attribute=pool.attribute,
            groups=pool.groups,
            due=pool.due,
            small=pool.small,
            top_ids=np.array(image_ids, dtype=object).take(first_rows).tolist(),
            top_clusters=self.clusters.take(tops),
            reference=Reference(pool.sizes, is_sample=False, is_due=pool.desired is None),
        )
