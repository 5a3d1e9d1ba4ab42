"""The `pronouns` benchmark: VisoGender's resolution task, on any images with gendered captions.

Unlike VisoGender, such data may be selected on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.pronoun_resolution import (
    ACCURACY,
    CHOICES,
    DRAWS,
    GAP,
    NEUTRAL,
    ON_MEN,
    ON_WOMEN,
    caption_scores,
    items_behind,
    possessive_question,
    resolution_measure,
    right_answers,
)
from unskew.benchmarks.visogender.formulas import resolution
from unskew.compute import Ability, Compute, Needs
from unskew.data.caption_pairs import Pair, columns_of, gendered_pairs, require_both
from unskew.data.catalog import Catalog
from unskew.data.source import Data
from unskew.data.text.gendered import pronoun_options, pronoun_sentence
from unskew.metrics.resampling import weight_table
from unskew.settings import Count

METRICS = (GAP, ACCURACY, ON_MEN, ON_WOMEN)


class Pronouns(Benchmark):
    """Whether a model picks "his" and "her" equally well, on any images whose captions state a gender."""

    version = 1
    metrics = METRICS
    reads_captions = True
    works_with = (Ability.RANK, Ability.SCORE_CONTINUATIONS)

    data: Data
    """Captioned images. Each one's gender comes from a `gender` column, or else from its captions."""
    captions_per_image: Count | None = 2
    """Uses at most this many captions of each image. `null` uses all of them."""

    @property
    def headlines(self) -> list[Target]:
        """Accuracy stands beside the gap, since a model that is always wrong has no gap."""
        return [GAP.of(), ACCURACY.of()]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        images = self.image_set(catalog, split, columns_of(catalog, self.data, flagged=False))
        gendered = gendered_pairs(images, self.captions_per_image)
        distinct = {}  # Two captions of one image may make the same sentence, which then counts once.
        for pair in gendered.pairs:
            if sentence := pronoun_sentence(pair.caption):
                distinct[pair.image_row, sentence] = pair
        pairs = list(distinct.values())
        sentences = [sentence for _, sentence in distinct]
        require_both(pairs, f"{self.id}: {images}")
        return _Evaluation(
            benchmark=self,
            images=gendered.images,
            texts=[caption for sentence in sentences for caption in pronoun_options(sentence)],
            targets=[metric.of() for metric in METRICS],
            settings={"sentences": len(sentences), **gendered.sources, "seed": catalog.seed},
            notes=[f"{note}." for note in gendered.notes],
            pairs=pairs,
            starts=[start for start, _ in sentences],
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(ImageEvaluation):
    pairs: Sequence[Pair]
    """The image and the gender of each sentence."""
    starts: Sequence[str]
    """Each sentence's words before the pronoun."""

    @property
    def _image_rows(self) -> list[int]:
        return [pair.image_row for pair in self.pairs]

    @property
    def _genders(self) -> list[str]:
        return [pair.gender for pair in self.pairs]

    @property
    def truth(self) -> Any:
        return list(zip(self._image_rows, self._genders, strict=True))

    @property
    def needs(self) -> Needs:
        files = self.images.files
        questions = [
            possessive_question(files[row], start) for row, start in zip(self._image_rows, self.starts, strict=True)
        ]
        return Needs(files, self.texts, questions)

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        is_masculine = np.array(self._genders) == "masculine"
        right = right_answers(caption_scores(compute, self.needs, self._image_rows), is_masculine)

        clusters = self.images.clusters_of(np.array(self._image_rows))
        cluster_count = int(clusters.max()) + 1
        weights = weight_table(clusters, self.settings["seed"], DRAWS)
        values = resolution(right, is_masculine, np.ones(len(right), bool), weights)
        measures = {}
        for metric in METRICS:
            n = len(np.unique(clusters[items_behind(metric, is_masculine)]))
            measures[metric.of()] = resolution_measure(metric, values[metric.name], cluster_count, n)

        details = {
            "id": np.array(self.images.column("id"))[self._image_rows],
            "sentence": self.texts[NEUTRAL::CHOICES],
            "right": right,
            "gender": self._genders,
        }
        return Scores(measures, pa.table(details))
