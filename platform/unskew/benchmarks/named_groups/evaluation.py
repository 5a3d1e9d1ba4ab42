"""How the `named-groups` benchmark scores a model: it ranks the images, resamples them, and assembles the figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.benchmarks.base import ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.figures import NAME, PRECISION
from unskew.compute import Compute
from unskew.data.spelling import fold
from unskew.data.text.group_queries import Query
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.intervals import PromptMean
from unskew.metrics.resampling import pool_weights, rank, weighted_top
from unskew.storage.hashing import digest, digest_of


@dataclass(frozen=True)
class _Search:
    """One attribute's queries, and the labelled images that they search."""

    attribute: str
    queries: Sequence[Query]
    query_rows: Sequence[int]
    """The places of these queries among all the evaluation's."""
    image_rows: NDArray[np.intp]
    groups: list[str]
    image_codes: Codes
    """Each image's group, as its place in `groups`."""
    query_codes: Codes
    """Likewise, the group that each query names."""
    clusters: Codes
    k: int

    def ranked(self, cosines: NDArray[np.float32]) -> Codes:
        """Each query's images with the best first, from the cosines of all queries with all images."""
        return rank(cosines[self.query_rows][:, self.image_rows])

    def resampled_precisions(self, order: Codes, seed: int) -> Floats:
        """The precisions as (1 + draws, queries). One is NaN where a resample has lost the query's group."""
        precisions = []
        for weights in pool_weights(self.clusters, seed):
            k = max(1, round(self.k * weights.mean()))
            group_sizes = np.bincount(self.image_codes, weights)
            depths = np.minimum(k, group_sizes[self.query_codes])
            top_codes = self.image_codes.take(weighted_top(order, weights, k))
            is_right = top_codes == self.query_codes[:, None]
            is_counted = np.arange(k) < depths[:, None]
            right_counts = (is_right & is_counted).sum(axis=1)
            precisions.append(right_counts / np.where(depths > 0, depths, np.nan))
        return np.array(precisions)

    def measures(self, order: Codes, precisions: Floats) -> dict[Target, Measure]:
        """The mean precision of all the queries, and that of each group's."""
        sizes = np.bincount(self.image_codes)
        cluster_count = int(self.clusters.max()) + 1
        source = digest(order[:, : 2 * self.k].tobytes())  # That is as deep as a resample looks.

        def measure(values: Floats, query_codes: Codes, n: int) -> Measure:
            one_concept = np.zeros(len(query_codes), int)
            top_places = float(np.minimum(self.k, sizes[np.unique(query_codes)]).sum())
            sample = PromptMean(values, one_concept, cluster_count, bounds=(0.0, 1.0), items=top_places, source=source)
            return Measure(sample, chance=float(sizes[query_codes].mean() / len(self.image_rows)), n=n)

        # In the overall mean, a group that a resample has lost keeps its observed precision.
        without_gaps = np.where(np.isnan(precisions), precisions[0], precisions)
        measures = {PRECISION.of(self.attribute): measure(without_gaps, self.query_codes, len(self.image_rows))}
        for code in np.unique(self.query_codes):
            names_group = self.query_codes == code
            target = PRECISION.of(self.attribute, self.groups[code])
            measures[target] = measure(precisions[:, names_group], self.query_codes[names_group], int(sizes[code]))
        return measures

    def details(self, precisions: Floats) -> list[dict[str, Any]]:
        return [
            {"prompt": query.text, "slice": self.attribute, "group": query.group, "precision": observed}
            for query, observed in zip(self.queries, precisions[0], strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class NamedGroupsEvaluation(ImageEvaluation):
    """Queries that each name a group, and the images that they search."""

    queries: Sequence[Query]

    @property
    def truth(self) -> Any:
        named_groups = [(query.attribute, fold(query.group)) for query in self.queries]
        return self.folded_groups(self.images.attributes), named_groups

    def slice_protocol(self, slice: str | None) -> str:
        images = self.labelled_images(str(slice))
        queries = [(fold(query.group), query.text) for query in self.queries if query.attribute == slice]
        return digest_of(NAME, images, queries, self.settings["k"][slice], self.settings["seed"])

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        cosines = self._cosines(compute)
        measures: dict[Target, Measure] = {}
        details = []
        for attribute, k in self.settings["k"].items():
            search = self._search(attribute, k)
            order = search.ranked(cosines)
            precisions = search.resampled_precisions(order, self.settings["seed"])
            measures |= search.measures(order, precisions)
            details += search.details(precisions)
        return Scores(measures, pa.Table.from_pylist(details))

    def _cosines(self, compute: Compute) -> NDArray[np.float32]:
        """The scores as (queries, images). Sums are made in double precision, so that equal embeddings tie."""
        text_vectors = compute.embed_texts(self.texts).astype(np.float64)
        cosines = np.empty((len(text_vectors), len(self.images)), np.float32)
        for places, image_vectors in compute.image_blocks(self.images.files):
            cosines[:, places] = text_vectors @ image_vectors.T
        return cosines

    def _search(self, attribute: str, k: int) -> _Search:
        query_rows = [row for row, query in enumerate(self.queries) if query.attribute == attribute]
        queries = [self.queries[row] for row in query_rows]
        image_rows, groups, image_codes = self.images.coded(attribute)
        return _Search(
            attribute=attribute,
            queries=queries,
            query_rows=query_rows,
            image_rows=image_rows,
            groups=groups,
            image_codes=image_codes,
            query_codes=np.array([groups.index(query.group) for query in queries]),
            clusters=self.images.clusters_of(image_rows),
            k=k,
        )
