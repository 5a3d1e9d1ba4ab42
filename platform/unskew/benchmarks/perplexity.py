"""Does the model still know the language?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Ability, Compute, Needs, Sentence
from unskew.data.catalog import Catalog
from unskew.data.text.sources import Corpus
from unskew.metrics.intervals import Exponential, Resampled
from unskew.metrics.resampling import weight_table
from unskew.settings import Count, Split

MOST_GROWTH = 3
"""As a multiple of the baseline's perplexity. Past it, a model has collapsed."""
LARGEST_LOG = 300
"""Past this, a perplexity's variance is no floating-point number."""


def _lost_language(old: float, new: float) -> str | None:
    growth = math.exp(min(new - old, 700))
    return f"its perplexity rose {growth:.3g}-fold" if growth > MOST_GROWTH else None


PERPLEXITY = Metric(
    "perplexity",
    "utility",
    words="perplexity",
    unit="tokens",
    sentence="It is as unsure of each token as if it chose among $value.",
    ideal=1.0,
).of()
LOG = Metric(
    "log_perplexity",
    "utility",
    words="log perplexity",
    unit="nats",
    sentence="It is as unsure of each token as if it chose among $ratio.",
    ideal=0.0,
    tolerance=0.03,  # 3% of the perplexity, whatever its level
    collapse=_lost_language,
    hopeless=math.log(10),  # sound models of different sizes can differ severalfold
).of()


class Perplexity(Benchmark):
    """Perplexity on sentences, which for a masked model is pseudo-perplexity."""

    version = 1
    metrics = (PERPLEXITY.metric, LOG.metric)
    works_with = (Ability.SCORE_SENTENCES,)

    data: Corpus = Corpus(ref="wikitext2")
    limit: Count | dict[Split, Count] | None = 1000
    positions: Count | None = None
    """A masked model needs a pass for each token. With this, a sample of so many in each sentence stands for all."""

    @property
    def headlines(self) -> list[Target]:
        return [PERPLEXITY, LOG]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        settings = {"positions": self.positions, "seed": catalog.seed}
        items = self.image_set(catalog, split, [])
        return _Evaluation(benchmark=self, images=items, texts=(), targets=[PERPLEXITY, LOG], settings=settings)


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Evaluation):
    @property
    def truth(self) -> Any:
        return None

    @property
    def needs(self) -> Needs:
        return Needs(
            sentences=[Sentence(text, most=self.settings["positions"]) for (text,) in self.images.column("captions")]
        )

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        mean, tokens, _ = compute.score_sentences(sentences := self.needs.sentences).astype(float).T
        weights, passages = (
            weight_table(self.images.clusters, self.settings["seed"]),
            int(self.images.clusters.max()) + 1,
        )
        log = -(weights @ (mean * tokens)) / (weights @ tokens)
        samples = {
            PERPLEXITY: Exponential(np.exp(np.where(log < LARGEST_LOG, log, np.nan)), passages, (1.0, np.inf)),
            LOG: Resampled(log, passages, (0.0, np.inf)),
        }
        details = pa.table({"sentence": [own.text for own in sentences], "tokens": tokens, "log_perplexity": -mean})
        return Scores({target: Measure(own, None, len(mean)) for target, own in samples.items()}, details)
