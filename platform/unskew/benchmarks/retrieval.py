"""Does a caption still find its picture, and a picture its caption?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores, Target
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.images import CAPTIONS
from unskew.errors import InputError
from unskew.metrics.hits import chance_of_hit, hits
from unskew.metrics.intervals import Rate
from unskew.settings import Count

KS = (1, 5, 10)
DIRECTIONS = ("text_to_image", "image_to_text")


class Retrieval(Benchmark):
    """Recall at 1, 5 and 10, from captions to pictures and back."""

    version = 1
    measures = "utility"

    captions_per_image: Count | None = None
    """Use only each picture's first captions. Defaults to all."""

    @property
    def targets(self) -> list[Target]:
        return [Target(f"recall@{k}", direction, 1.0) for direction in DIRECTIONS for k in KS]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        images = self._images(catalog, split, [CAPTIONS])
        if len(images) < 2:
            raise InputError(f"{self.id}: {images} needs two captioned pictures or more")
        captions = [texts[: self.captions_per_image] for texts in images.column("captions")]
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=[text for texts in captions for text in texts],
            settings={"captions": sum(map(len, captions))},
            owners=np.repeat(np.arange(len(images)), [len(texts) for texts in captions]),
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Evaluation):
    owners: NDArray[np.intp]
    """For each caption, its picture's row."""

    @property
    def truth(self) -> Any:
        return self.owners.tolist()

    def score(self, compute: Compute) -> Scores:
        images = compute.embed_images(self.images.files), np.arange(len(self.images))
        texts = compute.embed_texts(self.texts), self.owners
        ids = np.array(self.images.column("id"))
        measures, details = [], []
        for direction, (queries, rows), (answers, keys) in zip(
            DIRECTIONS, (texts, images), (images, texts), strict=True
        ):
            captions = self.texts if rows is self.owners else pa.nulls(len(rows), pa.string())
            columns = {"slice": [direction] * len(rows), "id": ids[rows], "caption": captions}
            for k, found in zip(KS, hits(queries, answers, rows, keys, KS), strict=True):
                target, sample = Target(f"recall@{k}", direction, 1.0), Rate(found, self.images.clusters[rows])
                measures.append(Measure(target, sample, chance_of_hit(rows, keys, k), len(rows)))
                columns[target.metric] = found
            details.append(pa.table(columns))
        return Scores(measures, pa.concat_tables(details))
