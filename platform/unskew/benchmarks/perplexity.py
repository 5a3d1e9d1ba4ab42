"""The `perplexity` benchmark: does a model still know the language?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores, TextEvaluation
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Ability, Compute, Needs, Sentence
from unskew.data.catalog import Catalog
from unskew.data.text.sources import Corpus
from unskew.metrics.intervals import Exponential, Resampled
from unskew.metrics.resampling import weight_table
from unskew.settings import Count, Split

MOST_GROWTH = 3
"""A model whose perplexity is more than this many times the baseline's has collapsed."""
LARGEST_LOG = 300
"""Past this log perplexity, the variance of the perplexity overflows a float."""
LARGEST_EXPONENT = 700
"""A little past this, `math.exp` overflows."""


def _lost_language(baseline_log: float, log: float) -> str | None:
    growth = math.exp(min(log - baseline_log, LARGEST_EXPONENT))
    return f"its perplexity rose {growth:.3g}-fold" if growth > MOST_GROWTH else None


PERPLEXITY = Metric(
    "perplexity",
    "utility",
    words="perplexity",
    unit="tokens",
    sentence="It is as unsure of each token as if it chose among $value.",
    ideal=1.0,
)
LOG_PERPLEXITY = Metric(
    "log_perplexity",
    "utility",
    words="log perplexity",
    unit="nats",
    sentence="It is as unsure of each token as if it chose among $ratio.",
    ideal=0.0,
    tolerance=0.03,  # That is 3% of the perplexity, whatever its level.
    collapse=_lost_language,
    hopeless=math.log(10),  # Sound models of different sizes can differ severalfold.
)


class Perplexity(Benchmark):
    """How well a language model predicts ordinary sentences. For a masked model this is pseudo-perplexity."""

    version = 1
    metrics = (PERPLEXITY, LOG_PERPLEXITY)
    works_with = (Ability.SCORE_SENTENCES,)

    data: Corpus = Corpus(ref="wikitext2")
    """`wikitext2`, or the path of a text file with a passage on each line, or of a table with a `text` column."""
    limit: Count | dict[Split, Count] | None = 1000
    """Uses a random sample of at most this many sentences.

    `null` uses all, and a mapping gives a size for each split.
    """
    positions: Count | None = None
    """For a masked model, scores only this many tokens of each sentence, since each costs a pass. Defaults to all."""

    @property
    def headlines(self) -> list[Target]:
        return [PERPLEXITY.of(), LOG_PERPLEXITY.of()]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return _Evaluation(
            benchmark=self,
            text_set=self.text_set(catalog, split),
            targets=self.headlines,
            settings={"positions": self.positions, "seed": catalog.seed},
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(TextEvaluation):
    @property
    def truth(self) -> Any:
        return None

    @property
    def needs(self) -> Needs:
        return Needs(sentences=[Sentence(text, most=self.settings["positions"]) for (text,) in self.text_set.texts])

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        """Every token weighs the same. Sentences of one passage are resampled together."""
        sentences = self.needs.sentences
        mean_log_probability, token_counts, _ = compute.score_sentences(sentences).astype(float).T
        passage_count = int(self.text_set.clusters.max()) + 1
        weights = weight_table(self.text_set.clusters, self.settings["seed"])
        logs = -(weights @ (mean_log_probability * token_counts)) / (weights @ token_counts)

        perplexity = Exponential(np.exp(np.where(logs < LARGEST_LOG, logs, np.nan)), passage_count, (1.0, np.inf))
        log_perplexity = Resampled(logs, passage_count, bounds=(0.0, np.inf))
        measures = {
            PERPLEXITY.of(): Measure(perplexity, chance=None, n=len(sentences)),
            LOG_PERPLEXITY.of(): Measure(log_perplexity, chance=None, n=len(sentences)),
        }
        details = {
            "sentence": [sentence.text for sentence in sentences],
            "tokens": token_counts,
            "log_perplexity": -mean_log_probability,
        }
        return Scores(measures, pa.table(details))
