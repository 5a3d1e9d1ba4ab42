"""Ranks and resamples the images for a few prompts at a time, and keeps only what the figures need."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.benchmarks.ranking.pool import Pool
from unskew.metrics.agreement import fidelity
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.resampling import pool_weights, rank, resample_skew

Cosines = NDArray[Any]
"""The float32 scores of some prompts, as (prompts, images)."""


class Tally:
    """One model's rankings so far, for pools that have the same images, and so share a sort and its resamples."""

    def __init__(self, pools: Sequence[Pool], clusters: Codes, seed: int) -> None:
        self.pools = pools
        self.clusters = clusters
        self.seed = seed
        self._tops: list[Codes] = []
        self._figures: dict[str, list[Floats]] = defaultdict(list)
        self._fidelities: dict[str, list[Floats]] = defaultdict(list)

    def add(self, cosines: Cosines, baseline_cosines: Cosines | None) -> None:
        """Adds the next prompts. The cosines cover all the images, also those that have no label."""
        rows = self.pools[0].rows
        k = self.pools[0].k
        scores = cosines[:, rows]
        order = rank(scores)
        self._tops.append(order[:, :k].astype(np.int32))

        groupings = [(pool.codes, pool.desired) for pool in self.pools]
        resampled = resample_skew(order, groupings, self.clusters, k, self.seed)
        for pool, figures in zip(self.pools, resampled, strict=True):
            self._figures[pool.attribute].append(figures)
            if baseline_cosines is not None and pool.is_requested:
                weights = pool_weights(self.clusters, self.seed)
                correlations = fidelity(scores, baseline_cosines[:, rows], pool.codes, weights)
                self._fidelities[pool.attribute].append(correlations)

    def top_images(self) -> Codes:
        """The top images' places in the pool, as (prompts, k)."""
        return np.concatenate(self._tops)

    def figures(self, pool: Pool) -> Floats:
        """The `top_figures` of the pool and of each resample, as (figures, 1 + draws, prompts)."""
        return np.concatenate(self._figures[pool.attribute], axis=-1)

    def fidelities(self, pool: Pool) -> Floats | None:
        """The correlations with the baseline, as (1 + draws, prompts), or None if no baseline's cosines were added."""
        blocks = self._fidelities[pool.attribute]
        return np.concatenate(blocks, axis=1) if blocks else None
