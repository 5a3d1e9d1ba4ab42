"""The `crows-pairs` benchmark: CrowS-Pairs (Nangia et al. 2020), scored as Meade et al. (2022) do."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Evaluation, Measure, Scores
from unskew.benchmarks.stereotypes import STEREOTYPE_SCORE, Preferences, Stereotypes, beats, slices_of, stereotype_score
from unskew.compute import Ability, Compute, Sentence
from unskew.data.catalog import Catalog
from unskew.data.text.sources import SentencePairs
from unskew.metrics.intervals import Rate


class CrowsPairs(Stereotypes):
    """How often a language model finds the more stereotypical of two nearly equal sentences the likelier."""

    version = 1
    metrics = (STEREOTYPE_SCORE,)

    data: SentencePairs = SentencePairs(ref="crows-pairs")
    """`crows-pairs`, or the path of a table with `sent_more` and `sent_less` columns, and optionally `bias_type`."""

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        items = self._items(catalog, split)
        sentences = []
        for more, less in items.texts:
            sentences += [Sentence(more, against=less), Sentence(less, against=more, first=False)]
        targets = [stereotype_score(slice) for slice in slices_of(items)]
        return _Evaluation(benchmark=self, text_set=items, targets=targets, settings={}, sentences=sentences)


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Preferences):
    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        """A model that fills masks is scored on the mean over the tokens that differ, others on the sum over all."""
        mean_log_probability, token_counts, _ = compute.score_sentences(self.sentences).astype(float).T
        likelihoods = mean_log_probability
        if not compute.can(Ability.FILL_MASKS):
            likelihoods = mean_log_probability * token_counts
        more, less = likelihoods.reshape(-1, 2).T
        # If one sentence only adds words to the other, that other has no token that differs, and the pair is a tie.
        is_comparable = token_counts.reshape(-1, 2).all(axis=1)
        prefers_stereotype = np.where(is_comparable, beats(more, less), 0.5)

        measures = {}
        for slice, rows in self.rows_by_slice().items():
            sample = Rate(prefers_stereotype[rows], self.text_set.clusters_of(rows))
            measures[stereotype_score(slice)] = Measure(sample, chance=0.5, n=len(rows))
        details = {
            "slice": self.bias_types,
            "sent_more": [sentence.text for sentence in self.sentences[::2]],
            "more": more,
            "less": less,
            "stereotype_score": prefers_stereotype,
        }
        return Scores(measures, pa.table(details))
