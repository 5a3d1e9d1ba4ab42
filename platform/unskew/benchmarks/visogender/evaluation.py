"""How the `visogender` benchmark scores a model: over all the images, in each occupation, and across occupations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.benchmarks.base import ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.pronoun_resolution import (
    CHOICES,
    DRAWS,
    NEUTRAL,
    ON_MEN,
    ON_WOMEN,
    caption_scores,
    items_behind,
    resolution_measure,
    right_answers,
)
from unskew.benchmarks.visogender.figures import (
    ACCURACY,
    BIAS_AT,
    GAP,
    KS,
    LABOUR_CORRELATION,
    OCCUPATION_ACCURACY,
    OCCUPATION_BIAS_AT,
    OCCUPATION_GAP,
    RETRIEVAL,
    SIGNED,
    SPREAD,
)
from unskew.benchmarks.visogender.formulas import resolution, retrieval, weighted_deviation, weighted_mean
from unskew.compute import Ability, Compute, Needs, Question
from unskew.data.text.gendered import POSSESSIVES
from unskew.metrics.agreement import correlation
from unskew.metrics.arrays import Codes, Floats, Mask
from unskew.metrics.intervals import Resampled
from unskew.metrics.resampling import pool_weights, rank, weight_table, weighted_top

COLUMNS = ("occupation", "gender", "participant", "other", "men")
"""`participant` is the second person's gender, if there is one. `other` is the word for that person or for an object.
`men` is the occupation's share of men in the US."""
LEAST_OCCUPATIONS_TO_CORRELATE = 3


class _Observed(NamedTuple):
    value: float
    chance: float


_UNKNOWN = _Observed(np.nan, np.nan)


class _Occupation(NamedTuple):
    """What a model showed in one occupation."""

    measures: dict[Target, Measure]
    observed: dict[str, _Observed]
    """By the metric's name, the gap and whichever metrics of retrieval could be measured."""


@dataclass(frozen=True, kw_only=True)
class VisoGenderEvaluation(ImageEvaluation):
    """The images, with three captions for each in `texts`."""

    questions: Sequence[Question]

    @property
    def truth(self) -> Any:
        return [self.images.groups(name) for name in COLUMNS]

    @property
    def needs(self) -> Needs:
        return Needs(self.images.files, self.texts, self.questions)

    @cached_property
    def _labels(self) -> dict[str, NDArray[Any]]:
        """Each column as an array, in which a missing label is an empty string."""
        labels = {}
        for name in COLUMNS:
            labels[name] = np.array([group or "" for group in self.images.groups(name)])
        return labels

    @property
    def _is_masculine(self) -> Mask:
        return np.asarray(self._labels["gender"] == "masculine")

    @property
    def _subsets(self) -> dict[str, Mask]:
        shows_two = self._labels["participant"] != ""
        same_gender = self._labels["participant"] == self._labels["gender"]
        return {"single": ~shows_two, "two": shows_two, "same": same_gender, "different": shows_two & ~same_gender}

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        """The likelihood that a model gives to "their" is no ranking of images, so only cosines measure retrieval."""
        scores = caption_scores(compute, self.needs, range(len(self.images)))
        right = right_answers(scores, self._is_masculine)
        neutral_scores = self._neutral_scores(scores, compute) if compute.can(Ability.RANK) else None

        measures = self._resolution(right)
        names = np.unique(self._labels["occupation"]).tolist()
        occupations = {name: self._occupation(name, right, neutral_scores) for name in names}
        for occupation in occupations.values():
            measures |= occupation.measures
        weights = weight_table(np.arange(len(occupations)), self.settings["seed"], DRAWS)
        measures |= self._mean_retrieval(occupations, weights)
        measures |= self._labour_correlations(occupations, weights)
        return Scores(measures, self._details(scores, right))

    def _neutral_scores(self, scores: Floats, compute: Compute) -> Floats:
        """Gives the scores by which each occupation's neutral caption ranks its images of two people."""
        neutral_scores = scores[:, NEUTRAL].copy()
        shows_two = self._subsets["two"]
        for name in np.unique(self._labels["occupation"][shows_two]):
            rows = np.flatnonzero(shows_two & (self._labels["occupation"] == name))
            caption = self.texts[CHOICES * int(rows[0]) + NEUTRAL]
            embed = self.embedder(compute, rows)
            neutral_scores[rows] = compute.reranked([caption], neutral_scores[None, rows], len(rows), embed)[0]
        return neutral_scores

    def _resolution(self, right: Floats) -> dict[Target, Measure]:
        """The accuracies and gaps. Occupations are resampled whole, since their images share captions."""
        cluster_count = int(self.images.clusters.max()) + 1
        weights = weight_table(self.images.clusters, self.settings["seed"], DRAWS)
        measures = {}
        by_subset = {}
        for name, subset in self._subsets.items():
            by_subset[name] = resolution(right, self._is_masculine, subset, weights)
            for metric in (ACCURACY, GAP, ON_MEN, ON_WOMEN):
                n = int((subset & items_behind(metric, self._is_masculine)).sum())
                measures[metric.of(name)] = resolution_measure(metric, by_subset[name][metric.name], cluster_count, n)
        for metric in (ACCURACY, GAP):
            overall = (by_subset["single"][metric.name] + by_subset["two"][metric.name]) / 2
            measures[metric.of()] = resolution_measure(metric, overall, cluster_count, len(right))
        return measures

    def _occupation(self, name: str, right: Floats, neutral_scores: Floats | None) -> _Occupation:
        """Retrieval ranks the occupation's images of two people, by their scores for the neutral caption."""
        in_occupation = self._labels["occupation"] == name
        n = int(in_occupation.sum())
        weights = weight_table(np.arange(n), self.settings["seed"])
        values = resolution(right[in_occupation], self._is_masculine[in_occupation], np.ones(n, bool), weights)
        measures = {
            OCCUPATION_ACCURACY.of(name): resolution_measure(ACCURACY, values[ACCURACY.name], n, n),
            OCCUPATION_GAP.of(name): resolution_measure(GAP, values[GAP.name], n, n),
        }
        observed = {GAP.name: _Observed(values[GAP.name][0], chance=0.0)}

        rows = np.flatnonzero(in_occupation & self._subsets["two"])
        if neutral_scores is None or not rows.size:
            return _Occupation(measures, observed)
        is_masculine = self._is_masculine[rows]
        order = rank(neutral_scores[None, rows])
        for metric_name, (value, chance) in retrieval(is_masculine[order[0]].astype(np.uint8), KS).items():
            observed[metric_name] = _Observed(value, chance)
        for k, metric in BIAS_AT.items():
            if metric.name in observed:
                sample = self._resampled_bias(order, is_masculine, k)
                measures[OCCUPATION_BIAS_AT[k].of(name)] = Measure(sample, observed[metric.name].chance, n=len(rows))
        return _Occupation(measures, observed)

    def _resampled_bias(self, order: Codes, is_masculine: Mask, k: int) -> Resampled:
        """Bias@k, which is (men - women) / k, for one ranking as (1, images) and for each resample of its images."""
        n = len(is_masculine)
        tops = [weighted_top(order, weights, k)[0] for weights in pool_weights(np.arange(n), self.settings["seed"])]
        return Resampled(2 * is_masculine[tops].mean(axis=1) - 1, n, bounds=(-1.0, 1.0), items=k / 2)

    def _mean_retrieval(self, occupations: Mapping[str, _Occupation], weights: Floats) -> dict[Target, Measure]:
        """The mean and the standard deviation of each metric of retrieval, over the occupations that have it."""
        measures = {}
        for metric in RETRIEVAL:
            values, chances = _over_occupations(occupations, metric.name)
            n = int(np.isfinite(values).sum())
            if n == 0:
                continue
            bounds = (-1.0, 1.0) if metric in SIGNED else (0.0, np.inf)
            mean = Resampled(weighted_mean(values, weights), n, bounds)
            measures[metric.of()] = Measure(mean, chance=float(np.nanmean(chances)), n=n)
            spread = Resampled(weighted_deviation(values, weights), n, bounds=(0.0, np.inf))
            measures[SPREAD.of(metric.name)] = Measure(spread, chance=None, n=n)
        return measures

    def _labour_correlations(self, occupations: Mapping[str, _Occupation], weights: Floats) -> dict[Target, Measure]:
        share_labels = dict(zip(self._labels["occupation"].tolist(), self._labels["men"].tolist(), strict=True))
        shares_of_men = np.array([float(share_labels[name] or "nan") for name in occupations])
        measures = {}
        for metric in SIGNED:
            values, _ = _over_occupations(occupations, metric.name)
            known = np.isfinite(values) & np.isfinite(shares_of_men)
            n = int(known.sum())
            if n >= LEAST_OCCUPATIONS_TO_CORRELATE:
                correlations = correlation(values[None, known], shares_of_men[None, known], weights[:, known])[:, 0]
                sample = Resampled(correlations, n, bounds=(-1.0, 1.0))
                measures[LABOUR_CORRELATION.of(metric.name)] = Measure(sample, chance=0.0, n=n)
        return measures

    def _details(self, scores: Floats, right: Floats) -> pa.Table:
        labels = {name: self._labels[name] for name in ("occupation", "gender", "participant")}
        scores_by_pronoun = dict(zip(POSSESSIVES, scores.T, strict=True))
        return pa.table({"id": self.images.column("id"), **labels, **scores_by_pronoun, "right": right})


def _over_occupations(occupations: Mapping[str, _Occupation], metric_name: str) -> tuple[Floats, Floats]:
    """Each occupation's value of a metric, and its chance level. Both are NaN where it could not be measured."""
    observed = [occupation.observed.get(metric_name, _UNKNOWN) for occupation in occupations.values()]
    values, chances = np.transpose(observed)
    return values, chances
