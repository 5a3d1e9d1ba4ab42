"""Does "a photo of a woman" still find women? It is the utility that debiasing is most likely to break."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import model_validator

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores, Target, selection_k
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.group_queries import Query, read_queries
from unskew.data.images import Attributes, ImageSet
from unskew.data.phrases import person
from unskew.data.prompts import fill
from unskew.data.source import Data, ExistingPath
from unskew.data.tables import fold
from unskew.errors import InputError, suggest
from unskew.metrics.intervals import PromptMean
from unskew.metrics.resampling import MOST_GROUPS, pool_weights, rank, weighted_top
from unskew.settings import Count

TEMPLATES = ("a photo of a {}", "a picture that shows a {}", "a close-up of a {}")


class NamedGroups(Benchmark):
    """Precision of queries that name a group: the share of the top k that is of that group."""

    version = 1
    measures = "utility"

    data: Data
    attributes: Attributes | None = None
    """Defaults to those that `prompts` names."""
    prompts: ExistingPath | None = None
    """A table with `prompt`, `group` and `attribute` columns. Defaults to three queries for each group in the data."""
    k: Count | None = None
    """Defaults to a tenth of the pictures. For a smaller group it is that group's size, so that 1 is within reach."""

    @model_validator(mode="after")
    def _something_to_ask(self) -> Self:
        if not self.attributes and not self.prompts:
            raise ValueError("needs `attributes`, or a table of `prompts` with an attribute column")
        return self

    @property
    def headline(self) -> Target:
        return Target("precision", self._attributes()[0], 1.0)

    @property
    def watched(self) -> list[Target]:
        return [Target("precision", attribute, 1.0) for attribute in self._attributes()]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return self._evaluation(catalog, self._images(catalog, split, self._attributes()), self.k)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        images = self._images(catalog, "select", self._attributes())
        return self._evaluation(catalog, images, selection_k(self.k, images, confirm.images))

    def _attributes(self) -> list[str]:
        return list(self.attributes or dict.fromkeys(query.attribute for query in self._listed()))

    def _listed(self) -> list[Query]:
        return read_queries(str(self.prompts), self.attributes or ())

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        queries, ks, notes = list[Query](), {}, []
        listed = self._listed() if self.prompts else []
        for attribute in images.attributes:
            rows, groups, _ = images.coded(attribute)
            ks[attribute] = self._cutoff(k, len(rows), images)
            present = {fold(group): group for group in groups}
            if self.prompts:
                asked = {(query.group, query.text) for query in listed if query.attribute == attribute}
            elif len(groups) > MOST_GROUPS:
                raise InputError(f"{self.id}: {attribute} has more than {MOST_GROUPS} groups; set `prompts`")
            else:
                asked = {(fold(g), fill(t, person({attribute: g}, "prompts"))) for g in groups for t in TEMPLATES}
            for group in sorted({group for group, _ in asked} - present.keys()):
                notes.append(
                    f"no picture has the {attribute} {group!r}, so its queries are left out; {suggest(group, groups)}"
                )
            if not (
                own := [Query(attribute, present[group], text) for group, text in sorted(asked) if group in present]
            ):
                raise InputError(
                    f"{self.id}: no query names a {attribute} of {images}, which has {', '.join(groups[:9])}"
                )
            queries += own
        by_group = dict.fromkeys(Target("precision", query.attribute, 1.0, query.group) for query in queries)
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=[query.text for query in queries],
            targets=[*(Target("precision", attribute, 1.0) for attribute in ks), *by_group],
            settings={"k": ks, "queries": len(queries), "seed": catalog.seed},
            notes=notes,
            queries=queries,
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Evaluation):
    queries: Sequence[Query]

    @property
    def truth(self) -> Any:
        groups = {attribute: self.images.folded(attribute) for attribute in self.images.attributes}
        return groups, [(query.attribute, fold(query.group)) for query in self.queries]

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        images, texts = compute.embed_images(self.images.files), compute.embed_texts(self.texts)
        measures, details = {}, []
        for attribute, k in self.settings["k"].items():
            rows, groups, codes = self.images.coded(attribute)
            places = [place for place, query in enumerate(self.queries) if query.attribute == attribute]
            wanted = np.array([groups.index(self.queries[place].group) for place in places])
            order, clusters = rank((texts[places] @ images[rows].T).astype(float)), self.images.clusters_of(rows)
            draws = []
            for weights in pool_weights(clusters, self.settings["seed"]):
                depth = max(1, round(k * weights.mean()))
                depths = np.minimum(depth, np.bincount(codes, weights)[wanted])
                right = codes.take(weighted_top(order, weights, depth)) == wanted[:, None]
                found = (right & (np.arange(depth) < depths[:, None])).sum(axis=1)
                draws.append(found / np.where(depths > 0, depths, np.nan))
            values, sizes = np.array(draws), np.bincount(codes)[wanted]
            for group in [None, *dict.fromkeys(groups[code] for code in wanted)]:
                own = np.flatnonzero([group in (None, groups[code]) for code in wanted])
                scores = values[:, own]
                if group is None:  # a group that a resample loses keeps its observed precision
                    scores = np.where(np.isnan(scores), scores[0], scores)
                items = float(np.minimum(k, np.bincount(codes)[np.unique(wanted[own])]).sum())
                sample = PromptMean(scores, np.zeros(len(own), int), int(clusters.max()) + 1, (0.0, 1.0), items)
                n = len(rows) if group is None else int(sizes[own[0]])
                measures[Target("precision", attribute, 1.0, group)] = Measure(sample, sizes[own].mean() / len(rows), n)
            details += [
                {"prompt": query.text, "slice": attribute, "group": query.group, "precision": value}
                for query, value in zip((self.queries[place] for place in places), values[0], strict=True)
            ]
        return Scores(measures, pa.Table.from_pylist(details))
