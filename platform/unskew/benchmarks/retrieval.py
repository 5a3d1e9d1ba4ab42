"""The `retrieval` benchmark: does a caption or a query still find its image, and an image its text?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target, rate_of_success
from unskew.compute import Compute, Cosines, Embeddings
from unskew.data.catalog import Catalog
from unskew.data.items import CAPTIONS
from unskew.data.source import Data
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.metrics.arrays import Codes
from unskew.metrics.hits import Rescore, chance_of_hit, hits
from unskew.metrics.intervals import Rate
from unskew.settings import Count

KS = (1, 5, 10)
RECALL_AT = {
    k: rate_of_success(
        f"recall@{k}",
        f"recall@{k} ($slice)",
        f"$percent of the searches have the right match in the top {k}.",
    )
    for k in KS
}
TEXT_TO_IMAGE = "text_to_image"
IMAGE_TO_TEXT = "image_to_text"


class _Caption(NamedTuple):
    text: str
    image_row: int


class _Match(NamedTuple):
    """A text, and an image that is right for it."""

    text_row: int
    image_row: int


class Retrieval(Benchmark):
    """How often a caption or a query finds its image in the top 1, 5 and 10 results, and an image its text."""

    version = 1
    metrics = tuple(RECALL_AT.values())
    reads_captions = True

    data: Data
    """Images with a `caption` column, or a table that pairs each `query` with its relevant images."""
    captions_per_image: Count | None = None
    """Uses only the first so many captions of each image. Defaults to all."""

    @property
    def headlines(self) -> list[Target]:
        return [RECALL_AT[1].of(TEXT_TO_IMAGE)]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        images = self.image_set(catalog, split, [CAPTIONS])
        captions = []
        for row, image_texts in enumerate(images.column("captions")):
            captions += [_Caption(text, row) for text in image_texts[: self.captions_per_image]]
        if len(images) < 2 or not captions:
            raise InputError(f"{self.id}: {images} needs two images or more, with captions or queries")

        if catalog.listing(self.data).queries:
            texts, matches = _as_queries(captions)
        else:
            texts, matches = _as_captions(captions)
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=texts,
            targets=[recall.of(direction) for direction in (TEXT_TO_IMAGE, IMAGE_TO_TEXT) for recall in self.metrics],
            settings={"texts": len(texts)},
            matches=np.transpose(matches),
        )


def _as_captions(captions: Sequence[_Caption]) -> tuple[list[str], list[_Match]]:
    """A caption belongs to its one image, even if another image has the same caption."""
    texts = [caption.text for caption in captions]
    return texts, [_Match(row, caption.image_row) for row, caption in enumerate(captions)]


def _as_queries(captions: Sequence[_Caption]) -> tuple[list[str], list[_Match]]:
    """A query is asked once, however it is spelt, and every image that lists it is right for it."""
    spellings = {fold(text): text for text in sorted(caption.text for caption in captions)}
    text_rows = {folded: row for row, folded in enumerate(sorted(spellings))}
    matches = {_Match(text_rows[fold(caption.text)], caption.image_row) for caption in captions}
    return [spellings[folded] for folded in text_rows], sorted(matches)


@dataclass(frozen=True)
class _Search:
    """One direction of retrieval."""

    direction: str
    queries: Embeddings
    answers: Embeddings
    matches: Codes
    """As (2, matches): the place of a query, and that of an answer which is right for it."""
    image_rows: Codes
    """The image that stands for each query, in the details and when queries are resampled."""
    query_texts: Sequence[str | None]
    rescore: Rescore | None = None


@dataclass(frozen=True, kw_only=True)
class _Evaluation(ImageEvaluation):
    matches: Codes
    """As (2, matches): the place of a text, and the row of an image that is right for it."""

    @property
    def truth(self) -> Any:
        return self.matches.tolist()

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        image_vectors = compute.embed_images(self.images.files)
        text_vectors = compute.embed_texts(self.texts)
        forwards = self._recalls(self._text_to_image(text_vectors, image_vectors, compute))
        backwards = self._recalls(self._image_to_text(image_vectors, text_vectors))
        measures = {**forwards.measures, **backwards.measures}
        return Scores(measures, pa.concat_tables([forwards.details, backwards.details]))

    def _text_to_image(self, text_vectors: Embeddings, image_vectors: Embeddings, compute: Compute) -> _Search:
        def reranked(block: slice, cosines: Cosines) -> Cosines:
            return compute.reranked(self.texts[block], cosines, max(KS), lambda rows: image_vectors[rows])

        text_rows, image_rows = self.matches
        _, first_matches = np.unique(text_rows, return_index=True)
        return _Search(
            direction=TEXT_TO_IMAGE,
            queries=text_vectors,
            answers=image_vectors,
            matches=self.matches,
            image_rows=image_rows[first_matches],
            query_texts=self.texts,
            rescore=reranked,
        )

    def _image_to_text(self, image_vectors: Embeddings, text_vectors: Embeddings) -> _Search:
        """An image that no text matches is not a query."""
        text_rows, image_rows = self.matches
        matched_rows, query_places = np.unique(image_rows, return_inverse=True)
        return _Search(
            direction=IMAGE_TO_TEXT,
            queries=image_vectors[matched_rows],
            answers=text_vectors,
            matches=np.stack([query_places, text_rows]),
            image_rows=matched_rows,
            query_texts=[None] * len(matched_rows),
        )

    def _recalls(self, search: _Search) -> Scores:
        query_count = len(search.queries)
        clusters = self.images.clusters_of(search.image_rows)
        measures = {}
        details = {
            "slice": [search.direction] * query_count,
            "id": np.array(self.images.column("id"))[search.image_rows],
            "caption": pa.array(search.query_texts, pa.string()),
        }
        hits_by_k = hits(search.queries, search.answers, search.matches, KS, search.rescore)
        for k, is_hit in zip(KS, hits_by_k, strict=True):
            recall = RECALL_AT[k]
            chance = chance_of_hit(search.matches, len(search.answers), k)
            measures[recall.of(search.direction)] = Measure(Rate(is_hit, clusters), chance, n=query_count)
            details[recall.name] = is_hit
        return Scores(measures, pa.table(details))
