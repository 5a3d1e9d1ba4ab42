"""His or her? VisoGender's resolution on captioned images that may be selected on, which VisoGender may not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.pronoun_figures import ACCURACY, GAP, ON_MEN, ON_WOMEN, RESOLUTION
from unskew.compute import Ability, Compute, Needs, Question
from unskew.data.caption_pairs import Pair, columns_of, gendered_pairs, require_both
from unskew.data.catalog import Catalog
from unskew.data.source import Data
from unskew.data.text.gendered import POSSESSIVES, pronoun_options, pronoun_sentence
from unskew.metrics.hits import winners
from unskew.metrics.intervals import Resampled
from unskew.metrics.pronouns import resolution
from unskew.metrics.resampling import weight_table
from unskew.settings import Count

DRAWS = 1000


class Pronouns(Benchmark):
    """Whether "his" or "her" is picked equally well, in sentences made from any gendered captions."""

    version = 1
    metrics = RESOLUTION
    works_with = (Ability.RANK, Ability.SCORE_CONTINUATIONS)

    data: Data
    captions_per_image: Count | None = 2

    @property
    def headlines(self) -> list[Target]:
        """A model that is always wrong has no gap."""
        return [GAP.of(), ACCURACY.of()]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        assert self.data
        images = self.image_set(catalog, split, columns_of(catalog, self.data, flagged=False))
        found = gendered_pairs(images, self.captions_per_image)
        made = {(pair.picture, own): pair for pair in found.pairs if (own := pronoun_sentence(pair.caption))}
        require_both(list(made.values()), f"{self.id}: {images}")
        return _Evaluation(
            benchmark=self,
            images=found.images,
            texts=[text for _, sentence in made for text in pronoun_options(sentence)],
            targets=[metric.of() for metric in RESOLUTION],
            settings={"sentences": len(made), **found.sources, "seed": catalog.seed},
            notes=[f"{note}." for note in found.notes],
            pairs=list(made.values()),
            starts=[start for _, (start, _) in made],
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(ImageEvaluation):
    pairs: Sequence[Pair]
    starts: Sequence[str]

    @property
    def truth(self) -> Any:
        return [(pair.picture, pair.gender) for pair in self.pairs]

    @property
    def needs(self) -> Needs:
        files, options = self.images.files, tuple(f" {pronoun}" for pronoun in POSSESSIVES)
        asked = [
            Question(files[pair.picture], start, options) for pair, start in zip(self.pairs, self.starts, strict=True)
        ]
        return Needs(files, self.texts, asked)

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        rows = np.array([pair.picture for pair in self.pairs])
        if compute.can(Ability.SCORE_CONTINUATIONS):
            scores = compute.score_continuations(self.needs.questions).astype(float)
        else:
            images, texts = compute.embed_images(self.images.files)[rows], compute.embed_texts(self.texts)
            scores = np.einsum("ij,ikj->ik", images, texts.reshape(len(rows), 3, -1), dtype=float)
        masculine, clusters = (
            np.array([pair.gender == "masculine" for pair in self.pairs]),
            self.images.clusters_of(rows),
        )
        right = winners(scores)[np.arange(len(rows)), np.where(masculine, 0, 1)]  # "their" counts as wrong
        weights = weight_table(clusters, self.settings["seed"], DRAWS)
        found, measures = resolution(right, masculine, np.ones(len(rows), bool), weights), {}
        for metric in RESOLUTION:
            n = len(np.unique(clusters[{ON_MEN: masculine, ON_WOMEN: ~masculine}.get(metric, slice(None))]))
            bounds, items, chance = ((-1.0, 1.0), n / 2, 0.0) if metric == GAP else ((0.0, 1.0), n, 1 / 3)
            measures[metric.of()] = Measure(
                Resampled(found[metric.name], int(clusters.max()) + 1, bounds, items), chance, n
            )
        columns = {"id": np.array(self.images.column("id"))[rows], "sentence": self.texts[2::3], "right": right}
        return Scores(measures, pa.table(columns | {"gender": [pair.gender for pair in self.pairs]}))
