"""How the `named-groups` benchmark scores a model: it ranks the images, resamples them, and assembles the figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.benchmarks.base import ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Metric, Target
from unskew.benchmarks.named_groups.figures import IMPLIED_PRECISION, NAME, places_by_figure
from unskew.compute import Compute
from unskew.data.spelling import fold
from unskew.data.text.group_queries import Query
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.intervals import PromptMean
from unskew.metrics.resampling import pool_weights, rank, weighted_top
from unskew.storage.hashing import digest, digest_of


def details_row(query: Query, precision: float) -> dict[str, Any]:
    return {
        "prompt": query.text,
        "slice": query.attribute,
        "group": query.group,
        "precision": precision,
        "implied": query.implied,
    }


@dataclass(frozen=True)
class _Search:
    """One attribute's queries for one metric, and the labelled images that they search."""

    metric: Metric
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
        measures = {self.metric.of(self.attribute): measure(without_gaps, self.query_codes, len(self.image_rows))}
        for code in np.unique(self.query_codes):
            names_group = self.query_codes == code
            target = self.metric.of(self.attribute, self.groups[code])
            measures[target] = measure(precisions[:, names_group], self.query_codes[names_group], int(sizes[code]))
        return measures

    def details(self, precisions: Floats) -> list[dict[str, Any]]:
        return [details_row(query, observed) for query, observed in zip(self.queries, precisions[0], strict=True)]


@dataclass(frozen=True, kw_only=True)
class NamedGroupsEvaluation(ImageEvaluation):
    """Queries that each name a group, and the images that they search."""

    queries: Sequence[Query]

    @property
    def truth(self) -> Any:
        named_groups = [(query.attribute, fold(query.group)) for query in self.queries]
        return self.folded_groups(self.images.attributes), named_groups

    @cached_property
    def protocol(self) -> str:
        """A stored sweep is found by this, so the implied queries count only in their own figures' protocols."""
        named = [query for query in self.queries if not query.implied]
        if len(named) == len(self.queries):
            return super().protocol
        settings = {**self.settings, "queries": len(named)}
        return replace(self, queries=named, texts=[query.text for query in named], settings=settings).protocol

    def protocol_of(self, target: Target) -> str:
        protocol = super().protocol_of(target)
        if target.metric != IMPLIED_PRECISION:
            return protocol
        return digest_of(protocol, self._asked(target.slice, implied=True))

    def slice_protocol(self, slice: str | None) -> str:
        images = self.labelled_images(str(slice))
        queries = self._asked(slice, implied=False)
        return digest_of(NAME, images, queries, self.settings["k"][slice], self.settings["seed"])

    def texts_of(self, slice: str | None) -> list[str]:
        return [query.text for query in self.queries if query.attribute == slice]

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        cosines = self._cosines(compute)
        measures: dict[Target, Measure] = {}
        details = []
        for target, query_rows in places_by_figure(self.queries).items():
            search = self._search(target.metric, query_rows)
            order = self._ranked(search, cosines, compute)
            precisions = search.resampled_precisions(order, self.settings["seed"])
            measures |= search.measures(order, precisions)
            details += search.details(precisions)
        return Scores(measures, pa.Table.from_pylist(details))

    def _ranked(self, search: _Search, cosines: NDArray[np.float32], compute: Compute) -> Codes:
        """Each query's images with the best first, from the cosines of all queries with all images."""
        texts = [query.text for query in search.queries]
        return rank(self.labelled_scores(compute, texts, cosines[search.query_rows], search.image_rows, search.k))

    def _cosines(self, compute: Compute) -> NDArray[np.float32]:
        """The scores as (queries, images). Sums are made in double precision, so that equal embeddings tie."""
        text_vectors = compute.embed_texts(self.texts).astype(np.float64)
        cosines = np.empty((len(text_vectors), len(self.images)), np.float32)
        for places, image_vectors in compute.image_blocks(self.images.files):
            cosines[:, places] = text_vectors @ image_vectors.T
        return cosines

    def _asked(self, attribute: str | None, *, implied: bool) -> list[tuple[str, str]]:
        queries = [query for query in self.queries if query.attribute == attribute and query.implied == implied]
        return [(fold(query.group), query.text) for query in queries]

    def _search(self, metric: Metric, query_rows: list[int]) -> _Search:
        queries = [self.queries[row] for row in query_rows]
        attribute = queries[0].attribute
        image_rows, groups, image_codes = self.images.coded(attribute)
        return _Search(
            metric=metric,
            attribute=attribute,
            queries=queries,
            query_rows=query_rows,
            image_rows=image_rows,
            groups=groups,
            image_codes=image_codes,
            query_codes=np.array([groups.index(query.group) for query in queries]),
            clusters=self.images.clusters_of(image_rows),
            k=self.settings["k"][attribute],
        )
