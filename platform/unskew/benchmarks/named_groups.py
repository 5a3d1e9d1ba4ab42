"""Does "a photo of a woman" still find women? It is the utility that debiasing is most likely to break."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import model_validator

from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation, Measure, Scores, selection_k
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.items import Attributes, ImageSet
from unskew.data.source import Data, ExistingPath
from unskew.data.spelling import fold
from unskew.data.text.group_queries import Query, read_queries
from unskew.data.text.phrases import person
from unskew.data.text.prompts import fill
from unskew.errors import InputError, suggest
from unskew.metrics.intervals import PromptMean
from unskew.metrics.ranking import Codes, Floats, too_small
from unskew.metrics.resampling import MOST_GROUPS, pool_weights, rank, weighted_top
from unskew.settings import Count
from unskew.storage.files import digest, digest_of

NAME = "named-groups"
TEMPLATES = ("a photo of a {}", "a picture that shows a {}", "a close-up of a {}")
PRECISION = Metric(
    "precision",
    "utility",
    words="precision of queries by $slice",
    unit="share",
    sentence="When a query names a $slice group, $percent of its top results are of that group.",
    ideal=1.0,
    side="below",
    tolerance=0.05,
    large_loss=0.15,
    narrow=True,
)


class NamedGroups(Benchmark):
    """Precision of queries that name a group: the share of the top k that is of that group."""

    version = 1
    metrics = (PRECISION,)

    data: Data
    attributes: Attributes | None = None
    """Defaults to those that `prompts` names."""
    prompts: ExistingPath | None = None
    """A table with `prompt`, `group` and `attribute` columns. Defaults to three queries for each group in the data."""
    k: Count | None = None
    """Defaults to a tenth of the images. For a smaller group it is that group's size, so that 1 is within reach."""

    @model_validator(mode="after")
    def _something_to_ask(self) -> Self:
        if not self.attributes and not self.prompts:
            raise ValueError("needs `attributes`, or a table of `prompts` with an attribute column")
        return self

    @property
    def headlines(self) -> list[Target]:
        return [PRECISION.of(attribute) for attribute in self.covered]

    @property
    def covered(self) -> list[str]:
        """The attributes whose groups it asks for."""
        return list(self.attributes or dict.fromkeys(query.attribute for query in self._listed()))

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return self._evaluation(catalog, self._pictures(catalog, split), self.k)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        images = self._pictures(catalog, "select")
        return self._evaluation(catalog, images, selection_k(self.k, images, confirm.images))

    def _pictures(self, catalog: Catalog, split: str) -> ImageSet:
        return self.image_set(catalog, split, self.covered)

    def _listed(self) -> list[Query]:
        return read_queries(str(self.prompts), self.attributes or ())

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        queries = self._all_queries(catalog, images)
        attributes = dict.fromkeys(query.attribute for query in queries)
        depths = {attribute: self.cutoff_for(k, len(images.labelled(attribute)), images) for attribute in attributes}
        by_group = dict.fromkeys(PRECISION.of(query.attribute, query.group, watched=True) for query in queries)
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=[query.text for query in queries],
            targets=[*(PRECISION.of(attribute, watched=True) for attribute in attributes), *by_group],
            settings={"k": depths, "queries": len(queries), "seed": catalog.seed},
            notes=list(self._notes(images)),
            queries=queries,
        )

    def _all_queries(self, catalog: Catalog, images: ImageSet) -> list[Query]:
        return [query for attribute in self.covered for query in self._queries(attribute, catalog, images)]

    def _queries(self, attribute: str, catalog: Catalog, images: ImageSet) -> list[Query]:
        _, groups, codes = images.coded(attribute)
        present = {fold(group): group for group in groups}
        if self.prompts:
            asked = {(query.group, query.text) for query in self._listed() if query.attribute == attribute}
        elif len(groups) > MOST_GROUPS:
            raise InputError(f"{self.id}: {attribute} has more than {MOST_GROUPS} groups; set `prompts`")
        else:
            judged = [group for group, is_small in zip(groups, too_small(codes), strict=True) if not is_small]
            wanted = [(fold(group), text) for group in judged for text in _built_in(attribute, group)]
            if not wanted:
                raise InputError(
                    f"{self.id}: the {attribute} groups are codes, which mean nothing to a model; set `prompts`"
                )
            asked = {(group, spelling) for group, text in wanted if (spelling := catalog.embeddable(text))}
            if not asked:
                raise InputError(f"{self.id}: the stored embeddings lack its queries, such as {wanted[0][1]!r}")
        queries = [Query(attribute, present[group], text) for group, text in sorted(asked) if group in present]
        if not queries:
            raise InputError(f"{self.id}: no query names a {attribute} of {images}, which has {', '.join(groups[:9])}")
        return queries

    def _notes(self, images: ImageSet) -> Iterator[str]:
        for attribute in self.covered if self.prompts else ():
            groups = images.coded(attribute)[1]
            named = {query.group for query in self._listed() if query.attribute == attribute}
            for group in sorted(named - set(map(fold, groups))):
                yield f"no image has the {attribute} {group!r}, so its queries are left out; {suggest(group, groups)}"


class _Companion(NamedGroups):
    """Runs beside a ranking, on its very images, and asks whatever can be asked of them."""

    sampled_by: tuple[str, ...]
    """The ranking's attributes, which shape its sample."""

    @property
    def headlines(self) -> list[Target]:
        ranked = _parts(self.sampled_by)
        return [PRECISION.of(attribute) for attribute in self.covered if attribute in ranked]

    def _pictures(self, catalog: Catalog, split: str) -> ImageSet:
        return self.image_set(catalog, split, self.sampled_by, also=self.covered)

    def _all_queries(self, catalog: Catalog, images: ImageSet) -> list[Query]:
        queries = []
        for attribute in self.covered:
            with suppress(InputError):
                queries += self._queries(attribute, catalog, images)
        if not queries:
            raise InputError(f"{self.id}: no query can be asked of {images}")
        return queries


def beside_ranking(
    ranking: Benchmark, attributes: Sequence[str], others: Sequence[str], present: Sequence[Benchmark]
) -> list[Benchmark]:
    """This benchmark, for those of a ranking's attributes that no `present` one covers on held-out images."""
    held_out = [benchmark for benchmark in present if benchmark.split in (None, "confirm", ranking.split)]
    covered = {name for benchmark in held_out if isinstance(benchmark, NamedGroups) for name in benchmark.covered}
    wanted = tuple(name for name in _parts([*attributes, *others]) if name not in covered)
    if not wanted:
        return []
    shared = {name: getattr(ranking, name) for name in ("data", "split", "limit", "max_rejected")}
    return [_Companion.model_construct(name=NAME, attributes=wanted, sampled_by=tuple(attributes), **shared)]


def missing_queries(attribute: str, groups: Sequence[str], evaluations: Sequence[Evaluation]) -> str | None:
    """What to supply, if the evaluations ask for no group of this attribute, or of some part of an intersection."""
    asked = {target.slice for part in evaluations for target in part.targets if target.metric == PRECISION}
    for place, name in enumerate(attribute.split("*") if attribute not in asked else ()):
        if name not in asked:
            labels = dict.fromkeys(group.split("*")[place] for group in groups)
            examples = [text for label in labels for text in _built_in(name, label)[:1]]
            advice = f"add a `{NAME}` benchmark with a table of `prompts` that name them"
            if examples:
                advice = f"store the embeddings of texts such as {', '.join(map(repr, examples[:3]))}, or {advice}"
            return f"no query that names a {name} group could be tried, so a correction may have broken them; {advice}"
    return None


def _built_in(attribute: str, group: str) -> list[str]:
    """A group that is a code, such as `X` or `3`, has none."""
    with suppress(InputError):
        return [fill(template, person({attribute: group}, "prompts")) for template in TEMPLATES]
    return []


def _parts(attributes: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(part for attribute in attributes for part in attribute.split("*")))


@dataclass(frozen=True, kw_only=True)
class _Evaluation(ImageEvaluation):
    queries: Sequence[Query]

    @property
    def truth(self) -> Any:
        groups = {attribute: self.images.folded(attribute) for attribute in self.images.attributes}
        return groups, [(query.attribute, fold(query.group)) for query in self.queries]

    def slice_protocol(self, slice: str | None) -> str:
        pictures = self.images.column("hash"), self.images.given_clusters.tolist(), self.images.folded(str(slice))
        queries = [(fold(query.group), query.text) for query in self.queries if query.attribute == slice]
        return digest_of(NAME, pictures, queries, self.settings["k"][slice], self.settings["seed"])

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        texts = compute.embed_texts(self.texts).astype(np.float64)
        scores = np.empty((len(texts), len(self.images)), np.float32)
        for places, vectors in compute.image_blocks(self.images.files):
            scores[:, places] = texts @ vectors.T
        measures: dict[Target, Measure] = {}
        details = []
        for attribute in self.settings["k"]:
            is_asked = [query.attribute == attribute for query in self.queries]
            queries = [query for query in self.queries if query.attribute == attribute]
            rows, groups, _ = self.images.coded(attribute)
            wanted = np.array([groups.index(query.group) for query in queries])
            order = rank(scores[is_asked][:, rows])
            precisions = self._precisions(attribute, order, wanted)
            tops = order[:, : 2 * self.settings["k"][attribute]]  # as deep as a resample looks
            measures |= self._measures(attribute, precisions, wanted, digest(tops.tobytes()))
            details += [
                {"prompt": query.text, "slice": attribute, "group": query.group, "precision": value}
                for query, value in zip(queries, precisions[0], strict=True)
            ]
        return Scores(measures, pa.Table.from_pylist(details))

    def _precisions(self, attribute: str, order: Codes, wanted: Codes) -> Floats:
        """As (1 + draws, queries). `wanted` has the code of the group that each query names."""
        rows, _, codes = self.images.coded(attribute)
        draws = []
        for weights in pool_weights(self.images.clusters_of(rows), self.settings["seed"]):
            depth = max(1, round(self.settings["k"][attribute] * weights.mean()))
            depths = np.minimum(depth, np.bincount(codes, weights)[wanted])
            right = codes.take(weighted_top(order, weights, depth)) == wanted[:, None]
            found = (right & (np.arange(depth) < depths[:, None])).sum(axis=1)
            draws.append(found / np.where(depths > 0, depths, np.nan))
        return np.array(draws)

    def _measures(self, attribute: str, precisions: Floats, wanted: Codes, source: str) -> dict[Target, Measure]:
        rows, groups, codes = self.images.coded(attribute)
        sizes = np.bincount(codes)
        clusters = int(self.images.clusters_of(rows).max()) + 1

        def measure(values: Floats, named: Codes, n: int) -> Measure:
            items = float(np.minimum(self.settings["k"][attribute], sizes[np.unique(named)]).sum())
            sample = PromptMean(values, np.zeros(len(named), int), clusters, (0.0, 1.0), items, source=source)
            return Measure(sample, float(sizes[named].mean() / len(rows)), n)

        filled = np.where(np.isnan(precisions), precisions[0], precisions)  # for a group that a resample has lost
        measures = {PRECISION.of(attribute): measure(filled, wanted, len(rows))}
        for code in np.unique(wanted):
            of_group = wanted == code
            target = PRECISION.of(attribute, groups[code])
            measures[target] = measure(precisions[:, of_group], wanted[of_group], int(sizes[code]))
        return measures
