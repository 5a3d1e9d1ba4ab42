"""Turns one model's rankings of one pool into measures, each with its chance level."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unskew.benchmarks.base import Measure
from unskew.benchmarks.figures import Target
from unskew.benchmarks.ranking.figures import IMPACT_RATIO, MAX_SKEW, MIN_SKEW, NDKL, SKEW
from unskew.benchmarks.ranking.pool import Pool
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.intervals import PromptMean, Resampled
from unskew.metrics.ranking import Row
from unskew.metrics.resampling import p_value, shortfall_p_values, weight_table


class Rankings(NamedTuple):
    """What one model's rankings of one pool come to."""

    figures: Floats
    """The `top_figures` as they were observed and in each resample, as (figures, 1 + draws, prompts)."""
    null: Floats
    """The mean figures of the same top images under random labels, as (relabellings, figures)."""
    chance: Floats
    cluster_count: int
    """How many independent clusters were resampled."""
    clusters_in_tops: int
    fidelities: Floats | None
    """The correlations with the baseline, as (1 + draws, prompts). The baseline itself has None."""
    seed: int


class RankedPool:
    """One model's finished rankings of one pool."""

    def __init__(self, pool: Pool, rankings: Rankings, prompt_groupings: Sequence[Codes]) -> None:
        """`prompt_groupings` has the prompts' concepts, and then any other ways in which they may repeat each other."""
        self._pool = pool
        self._concepts, *self._other_groupings = prompt_groupings
        self._prompt_seed = rankings.seed + 1  # Prompts are resampled independently of the images.
        self._figures = rankings.figures
        self._null = rankings.null
        self._chance = rankings.chance
        self._cluster_count = rankings.cluster_count
        self._clusters_in_tops = rankings.clusters_in_tops
        self._fidelities = rankings.fidelities

    def overall(self) -> dict[Target, Measure]:
        """MaxSkew and NDKL, and MinSkew if two groups or more can be judged in one top k."""
        pool = self._pool
        max_skew = self._overall_measure(Row.MAX_SKEW, bounds=(0.0, np.inf), square_root_scale=True)
        observed = self._figures[Row.MAX_SKEW, 0].mean()
        measures = {
            MAX_SKEW.of(pool.attribute): replace(max_skew, p_value=p_value(observed, self._null[:, Row.MAX_SKEW])),
            NDKL.of(pool.attribute): self._overall_measure(Row.NDKL, bounds=(0.0, np.inf), square_root_scale=True),
        }
        if (pool.expected_in_top & ~pool.small).sum() > 1:
            measures[MIN_SKEW.of(pool.attribute)] = self._overall_measure(Row.MIN_SKEW, bounds=(-np.inf, 0.0))
        return measures

    def _overall_measure(self, row: Row, bounds: tuple[float, float], square_root_scale: bool = False) -> Measure:
        sample = replace(self._prompt_mean(self._figures[row], bounds), square_root_scale=square_root_scale)
        return Measure(sample, chance=float(self._chance[row]), n=len(self._pool.rows))

    def by_group(self) -> dict[Target, Measure]:
        """Each group's share and skew, and the impact ratio. A group's "rate" is its share over its due share."""
        pool = self._pool
        skews, rates = np.split(self._figures[Row.FIRST_GROUP :], 2)
        chance_skews = self._chance[Row.FIRST_GROUP :]
        null_rates = self._null[:, -len(pool.groups) :]
        p_values = np.full(len(pool.groups), None)
        if pool.tested.any():
            observed_rates = rates[pool.tested, 0].mean(axis=1)
            p_values[pool.tested] = shortfall_p_values(observed_rates, null_rates[:, pool.tested])

        measures = {IMPACT_RATIO.of(pool.attribute): self._impact_ratio(rates, null_rates)}
        for code, group in enumerate(pool.groups):
            size = int(pool.sizes[code])
            share = self._prompt_mean(rates[code] * pool.due[code], bounds=(0.0, 1.0), items=self._clusters_in_tops)
            chance_share = size / len(pool.codes)
            measures[pool.share_target(code)] = Measure(share, chance=chance_share, n=size, p_value=p_values[code])
            if pool.expected_in_top[code]:
                skew = self._prompt_mean(skews[code], bounds=(-np.inf, np.inf))
                measures[SKEW.of(pool.attribute, group)] = Measure(skew, chance=float(chance_skews[code]), n=size)
        return measures

    def _impact_ratio(self, rates: Floats, null_rates: Floats) -> Measure:
        """`rates` is (groups, 1 + draws, prompts), and `null_rates` is (relabellings, groups)."""
        pool = self._pool
        supported_groupings = self._prompt_mean(self._figures[Row.MAX_SKEW], bounds=(0.0, np.inf)).groupings
        coarsest = min(supported_groupings, key=np.max)
        weights = weight_table(coarsest, self._prompt_seed)
        mean_rates = (rates * weights).sum(axis=2) / weights.sum(axis=1)

        independent_count = self._cluster_count
        concept_count = int(coarsest.max()) + 1
        if concept_count > 1:
            independent_count = min(independent_count, concept_count)
        least_due_count = self._clusters_in_tops * float(pool.due[pool.judged_on_share].min())
        ratios = self._lowest_over_highest(mean_rates.T)
        sample = Resampled(ratios, independent_count, bounds=(0.0, 1.0), items=least_due_count)
        chance = float(np.nan_to_num(self._lowest_over_highest(null_rates)).mean())
        return Measure(sample, chance=chance, n=len(pool.rows))

    def _lowest_over_highest(self, rates: Floats) -> Floats:
        """The impact ratio of each row of (draws, groups). It ignores a group that a resample has lost."""
        judged = rates[:, self._pool.judged_on_share]
        with np.errstate(invalid="ignore"):
            return np.asarray(np.fmin.reduce(judged, axis=1) / np.fmax.reduce(judged, axis=1))

    def template_spread(self, templates: Sequence[str | None]) -> Measure:
        """The standard deviation, over templates, of each template's mean MaxSkew."""
        weights = weight_table(self._concepts, self._prompt_seed)
        names = sorted({template for template in templates if template})
        uses_template = np.array(names, dtype=object)[:, None] == np.array(templates, dtype=object)
        with np.errstate(invalid="ignore"):
            means = (weights * self._figures[Row.MAX_SKEW]) @ uses_template.T / (weights @ uses_template.T)
        concept_count = int(self._concepts.max()) + 1
        sample = Resampled(means.std(axis=1, ddof=1), concept_count, bounds=(0.0, np.inf))
        return Measure(sample, chance=None, n=len(self._pool.rows))

    def fidelity(self) -> Measure:
        """The correlation with the baseline's rankings within each group, which is 1 for the baseline itself."""
        correlations = self._fidelities
        if correlations is None:
            correlations = np.ones(self._figures.shape[1:])
        return Measure(self._prompt_mean(correlations, bounds=(-1.0, 1.0)), chance=0.0, n=len(self._pool.rows))

    def _prompt_mean(self, values: Floats, bounds: tuple[float, float], items: float | None = None) -> PromptMean:
        return PromptMean(values, self._concepts, self._cluster_count, bounds, items, self._other_groupings)
