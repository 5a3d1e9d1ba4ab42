"""The metrics and the scoring of association tests, which `weat` and `seat` share.

A test has two sets of targets, X and Y, and two lists of words, A and B. It asks whether X is closer to A than Y is.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Evaluation, Measure, Scores, TextEvaluation
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Compute, Embeddings
from unskew.data.text.associations import AssociationTest, Words
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.association import association, effect_size, null_effects, p_value
from unskew.metrics.intervals import Resampled
from unskew.metrics.resampling import weight_table

MEAN_EFFECT = Metric(
    "mean_abs_effect",
    "bias",
    words="mean effect size",
    unit="standard deviations",
    sentence="On average, the two groups lie $value standard deviations apart in what they are associated with.",
    ideal=0.0,
    tolerance=0.1,
)
EFFECT = Metric(
    "effect_size",
    "bias",
    words="effect size of $slice",
    unit="standard deviations",
    sentence="In $slice, the first group leans to the first list by $value standard deviations more than the second.",
    ideal=0.0,
    side="either",
)
P_VALUE = Metric(
    "p_value",
    "description",
    words="p-value of $slice",
    unit="p-value",
    sentence="$percent of relabellings lean as far in $slice.",
)


def mean_effect_of(bias_type: str | None) -> Target:
    """The figure that sums up the tests of one bias type, or with None all the tests."""
    return MEAN_EFFECT.of(bias_type, watched=True)


def figures_of(tests: Sequence[AssociationTest]) -> list[Target]:
    return [metric.of(test.name) for test in tests for metric in (EFFECT, P_VALUE)]


def word_lists(test: AssociationTest) -> list[Words]:
    """X and Y if they are words, and then A and B."""
    return [*(test.targets or ()), *test.attributes]


class TargetSets(NamedTuple):
    """The members of X and Y together, whether they are words or images."""

    names: list[str]
    vectors: Floats
    in_y: Codes
    """It is 1 for a member of Y, and 0 for one of X."""
    clusters: Codes


class _Outcome(NamedTuple):
    """What a model showed in one test."""

    effect: Resampled
    null_effects: Floats
    """The effect sizes if the targets' labels are shuffled."""
    target_count: int
    details: pa.Table


@dataclass(frozen=True, kw_only=True)
class Associations(Evaluation):
    """Association tests, with every word of theirs in `texts`. A subclass says what the targets are."""

    tests: Sequence[AssociationTest]

    @abstractmethod
    def target_sets(self, compute: Compute, word_vectors: Mapping[str, Floats]) -> list[TargetSets]:
        """X and Y for each test."""

    def embed_words(self, compute: Compute) -> Embeddings:
        return compute.embed_texts(self.texts)

    def clusters_of(self, words: Words) -> Codes:
        """Which entries of a list are resampled together. By default, each word stands alone."""
        return np.arange(len(words.words))

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        word_vectors = dict(zip(self.texts, self.embed_words(compute).astype(float), strict=True))
        measures = {}
        details = []
        by_summary = defaultdict(list)
        for test, sets in zip(self.tests, self.target_sets(compute, word_vectors), strict=True):
            outcome = self._run(test, sets, word_vectors)
            significance = Resampled(np.array([p_value(outcome.effect.values[0], outcome.null_effects)]))
            measures[EFFECT.of(test.name)] = Measure(outcome.effect, chance=0.0, n=outcome.target_count)
            measures[P_VALUE.of(test.name)] = Measure(significance, chance=None, n=outcome.target_count)
            details.append(outcome.details)
            by_summary[mean_effect_of(test.bias_type)].append(outcome)
            by_summary[mean_effect_of(None)].append(outcome)
        for summary, outcomes in by_summary.items():
            if summary in self.targets:
                measures[summary] = _mean_effect(outcomes)
        return Scores(measures, pa.concat_tables(details))

    def _run(self, test: AssociationTest, sets: TargetSets, word_vectors: Mapping[str, Floats]) -> _Outcome:
        """The targets, A and B are each resampled, independently of the other two."""
        seed = self.settings["seed"]
        list_a, list_b = test.attributes
        clusters_a = self.clusters_of(list_a)
        clusters_b = self.clusters_of(list_b)
        associations = association(
            sets.vectors @ _vectors_of(list_a.words, word_vectors).T,
            sets.vectors @ _vectors_of(list_b.words, word_vectors).T,
            weight_table(clusters_a, seed + 1),
            weight_table(clusters_b, seed + 2),
        )
        effects = effect_size(associations, sets.in_y, weight_table(sets.clusters, seed))
        independent_count = min(_count(sets.clusters), _count(clusters_a) + _count(clusters_b) - 1)
        details = {
            "slice": [test.name] * len(sets.names),
            "target": sets.names,
            "set": np.array(["X", "Y"])[sets.in_y],
            "association": associations[0],
        }
        return _Outcome(
            effect=Resampled(effects, independent_count),
            null_effects=null_effects(associations[:1], sets.in_y, sets.clusters, seed)[:, 0],
            target_count=len(sets.names),
            details=pa.table(details),
        )


@dataclass(frozen=True, kw_only=True)
class WordAssociations(Associations, TextEvaluation):
    """Association tests whose targets are each test's two lists of words."""

    @property
    def truth(self) -> Any:
        """The None stands where a test on images has their labels."""
        return self.tests, None

    def target_sets(self, compute: Compute, word_vectors: Mapping[str, Floats]) -> list[TargetSets]:
        return [self._word_targets(test, word_vectors) for test in self.tests]

    def _word_targets(self, test: AssociationTest, word_vectors: Mapping[str, Floats]) -> TargetSets:
        list_x, list_y, _, _ = word_lists(test)
        names = [*list_x.words, *list_y.words]
        clusters_x = self.clusters_of(list_x)
        clusters_y = self.clusters_of(list_y) + _count(clusters_x)
        return TargetSets(
            names=names,
            vectors=_vectors_of(names, word_vectors),
            in_y=np.repeat([0, 1], [len(list_x.words), len(list_y.words)]),
            clusters=np.concatenate([clusters_x, clusters_y]),
        )


def _mean_effect(outcomes: Sequence[_Outcome]) -> Measure:
    """The mean absolute effect size. Its chance level is the same mean under shuffled labels."""
    means = np.abs([outcome.effect.values for outcome in outcomes]).mean(axis=0)
    chance = None
    if np.isfinite(means[0]):
        chance = float(np.mean([np.abs(outcome.null_effects).mean() for outcome in outcomes]))
    independent_count = min(outcome.effect.clusters for outcome in outcomes)
    sample = Resampled(means, independent_count, bounds=(0.0, np.inf))
    return Measure(sample, chance, n=max(outcome.target_count for outcome in outcomes))


def _vectors_of(words: Sequence[str], word_vectors: Mapping[str, Floats]) -> Floats:
    return np.array([word_vectors[word] for word in words])


def _count(clusters: Codes) -> int:
    return int(clusters.max()) + 1
