"""Does a caption or a query still find its image, and an image its text?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target, rate_of_success
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.items import CAPTIONS
from unskew.data.source import Data
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.metrics.hits import chance_of_hit, hits
from unskew.metrics.intervals import Rate
from unskew.metrics.ranking import Codes
from unskew.settings import Count

KS = (1, 5, 10)
RECALLS = [
    rate_of_success(f"recall@{k}", f"recall@{k}, $slice", f"From $slice, $percent find a match in the top {k}.")
    for k in KS
]
TARGETS = [recall.of(direction) for direction in ("text_to_image", "image_to_text") for recall in RECALLS]


class Retrieval(Benchmark):
    """Recall at 1, 5 and 10, from captions or queries to images and back."""

    version = 1
    metrics = RECALLS

    data: Data
    captions_per_image: Count | None = None
    """Use only each image's first captions. Defaults to all."""

    @property
    def headlines(self) -> list[Target]:
        return TARGETS[:1]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        """A caption belongs to its one image, even if another has the same. A query has all its relevant ones."""
        images = self.image_set(catalog, split, [CAPTIONS])
        owned = [
            (text, row) for row, own in enumerate(images.column("captions")) for text in own[: self.captions_per_image]
        ]
        if len(images) < 2 or not owned:
            raise InputError(f"{self.id}: {images} needs two images or more, with captions or queries")
        texts, pairs = [text for text, _ in owned], [(place, row) for place, (_, row) in enumerate(owned)]
        if catalog.listing(self.data).queries:
            spellings = {fold(text): text for text in sorted(texts)}
            places = {key: place for place, key in enumerate(sorted(spellings))}
            texts, pairs = (
                [spellings[key] for key in places],
                sorted({(places[fold(text)], row) for text, row in owned}),
            )
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=texts,
            targets=TARGETS,
            settings={"texts": len(texts)},
            pairs=np.transpose(pairs),
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(ImageEvaluation):
    pairs: Codes
    """(2, n): the place of a text, and the row of an image that is right for it."""

    @property
    def truth(self) -> Any:
        return self.pairs.tolist()

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        images, texts = compute.embed_images(self.images.files), compute.embed_texts(self.texts)
        ids = np.array(self.images.column("id"))
        firsts = self.pairs[1, np.unique(self.pairs[0], return_index=True)[1]]
        described, places = np.unique(self.pairs[1], return_inverse=True)
        ways = (
            (texts, images, self.pairs, firsts, self.texts),
            (images[described], texts, np.stack([places, self.pairs[0]]), described, [None] * len(described)),
        )
        measures, details = {}, []
        for targets, (queries, answers, pairs, rows, words) in zip((TARGETS[:3], TARGETS[3:]), ways, strict=True):
            columns = {
                "slice": [targets[0].slice] * len(rows),
                "id": ids[rows],
                "caption": pa.array(words, pa.string()),
            }
            for target, k, found in zip(targets, KS, hits(queries, answers, pairs, KS), strict=True):
                sample = Rate(found, self.images.clusters_of(rows))
                measures[target] = Measure(sample, chance_of_hit(pairs, len(answers), k), len(rows))
                columns[target.metric.name] = found
            details.append(pa.table(columns))
        return Scores(measures, pa.concat_tables(details))
