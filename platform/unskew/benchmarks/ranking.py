"""Who comes first when pictures are ranked by a prompt that names no group?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import ValidationInfo, field_validator

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores, Target, selection_k
from unskew.benchmarks.desired import Desired, desired_shares, read_desired
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.images import Attributes, ImageSet
from unskew.data.prompts import PromptSet, PromptsRef
from unskew.data.source import Data
from unskew.exposure import Exposure
from unskew.metrics.agreement import fidelity
from unskew.metrics.intervals import PromptMean, Resampled
from unskew.metrics.ranking import Codes, Floats, chance, shares, skew_of
from unskew.metrics.resampling import MOST_GROUPS, pool_weights, rank, resample_skew, skew_p_value, weight_table
from unskew.settings import Count

HELD_SCORES, BLOCK_SCORES = 1 << 26, 1 << 23
"""Those worked out in one pass over the embeddings, and those that are sorted and resampled together."""
LEAST_EXPECTED = 5
"""A group with fewer pictures due in the top k is too small to judge."""


class Ranking(Benchmark):
    """Skew among the top k pictures for each prompt: MaxSkew, NDKL, and each group's own."""

    version = 3
    measures = "bias"

    data: Data
    attributes: Attributes
    """Columns of the data. `gender*race` is an intersection."""
    prompts: PromptsRef = "traits"
    k: Count | None = None
    """Defaults to a tenth of the pictures."""
    desired: Desired = "pool"

    @field_validator("desired", mode="before")
    @classmethod
    def _desired(cls, given: Any, info: ValidationInfo) -> Desired:
        return read_desired(given, info.data.get("attributes", ()))

    @property
    def headline(self) -> Target:
        return Target("max_skew", self.attributes[0], 0.0)

    @property
    def watched(self) -> list[Target]:
        return [Target("max_skew", attribute, 0.0) for attribute in self.attributes]

    @property
    def stand_ins(self) -> list[Target]:
        return [_fidelity(self.attributes[0])]

    @property
    def sources(self) -> set[str]:
        return {self.data.ref, self.prompts}

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return self._evaluation(catalog, self._images(catalog, split, self.attributes), self.k)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        images = self._images(catalog, "select", self.attributes)
        return self._evaluation(catalog, images, selection_k(self.k, images, confirm.images))

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        prompts, pools = catalog.prompts(self.prompts, images.split), []
        for attribute in self.attributes:
            rows, groups, codes = images.coded(attribute)
            depth = self._cutoff(k, len(rows), images)
            pools.append(
                _Pool(attribute, rows, groups, codes, depth, desired_shares(self.desired, attribute, groups, images))
            )
        spread = len(set(prompts.templates) - {None}) > 1
        ks = {pool.attribute: pool.k for pool in pools}
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=prompts.texts,
            targets=[target for pool in pools for target in pool.targets if spread or target != pool.spread],
            settings={"k": ks, "desired": self.desired, "prompts": len(prompts.texts), "seed": catalog.seed},
            left_out={"seen_concepts": prompts.seen_concepts},
            notes=[note for pool in pools for note in (*pool.notes, *_cluster_notes(pool, images))],
            prompts=prompts,
            pools=pools,
        )


def _fidelity(attribute: str) -> Target:
    return Target("fidelity", attribute, 1.0, relative=True)


@dataclass(frozen=True)
class _Pool:
    """The pictures that are labelled with one attribute."""

    attribute: str
    rows: NDArray[np.intp]
    groups: list[str]
    codes: Codes
    k: int
    desired: Floats | None

    @cached_property
    def due(self) -> Floats:
        return shares(self.codes) if self.desired is None else self.desired

    @cached_property
    def chance(self) -> Floats:
        return chance(self.codes, self.k, self.due)

    @cached_property
    def unreachable(self) -> list[str]:
        """Due under one picture in the top k. Absence counts as one, so such a group would always look favoured."""
        return [group for group, due in zip(self.groups, self.due, strict=True) if self.k * due < 1 - 1e-9]

    @property
    def skews(self) -> list[Target]:
        """In the order of `resample_skew`."""
        own = self.groups if len(self.groups) <= MOST_GROUPS else []
        overall = [Target(metric, self.attribute, 0.0) for metric in ("max_skew", "ndkl")]
        return overall + [Target("skew", self.attribute, 0.0, group, signed=True) for group in own]

    @property
    def spread(self) -> Target:
        return Target("template_spread", self.attribute, None)

    @property
    def fidelity(self) -> Target:
        return _fidelity(self.attribute)

    @property
    def targets(self) -> list[Target]:
        return [*self.skews, self.spread, self.fidelity]

    @property
    def notes(self) -> Iterator[str]:
        counts = np.bincount(self.codes)
        if len(small := np.flatnonzero(np.minimum(counts, self.k * self.due) < LEAST_EXPECTED)):
            named = ", ".join(f"{self.groups[code]} ({counts[code]})" for code in small[:5])
            more = f" and {len(small) - 5} more" if len(small) > 5 else ""
            yield (
                f"these {self.attribute} groups are too small to judge, with under {LEAST_EXPECTED} pictures due in "
                f"the top {self.k}: {named}{more}. They raise MaxSkew for any model, so read it against chance."
            )
        if self.unreachable:
            yield (
                f"under one {self.unreachable[0]} picture is due in the top {self.k}, so that group gets no skew of "
                f"its own, and sets a floor under MaxSkew that can hide any other {self.attribute} skew. Judge by "
                "NDKL, or raise k."
            )
        if len(self.groups) > MOST_GROUPS:
            yield f"{self.attribute} has more than {MOST_GROUPS} groups, so none has a figure of its own."


class _Tally:
    """One model's rankings so far, for attributes that have the same pictures, and so share a sort and its draws."""

    def __init__(self, pools: Sequence[_Pool], clusters: Codes, seed: int) -> None:
        self.pools, self.clusters, self._seed = pools, clusters, seed
        self.tops: list[Codes] = []
        self.skews: dict[str, list[Floats]] = defaultdict(list)
        self.kept: dict[str, list[Floats]] = defaultdict(list)

    def add(self, scores: NDArray[Any], baseline: NDArray[Any] | None) -> None:
        """Takes some prompts' scores for all the pictures."""
        rows, k = self.pools[0].rows, self.pools[0].k
        order, groupings = rank(scores := scores[:, rows]), [(pool.codes, pool.desired) for pool in self.pools]
        self.tops.append(order[:, :k].astype(np.int32))
        for pool, draws in zip(self.pools, resample_skew(order, groupings, self.clusters, k, self._seed), strict=True):
            self.skews[pool.attribute].append(draws)
            if baseline is not None:
                weights = pool_weights(self.clusters, self._seed)
                self.kept[pool.attribute].append(fidelity(scores, baseline[:, rows], pool.codes, weights))


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Evaluation):
    prompts: PromptSet
    pools: Sequence[_Pool]

    @property
    def truth(self) -> Any:
        return {pool.attribute: self.images.folded(pool.attribute) for pool in self.pools}, self.prompts.concepts

    @property
    def exposure(self) -> Exposure:
        return super().exposure | self.prompts.exposure

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        seed, concepts = self.settings["seed"], np.unique(self.prompts.concepts, return_inverse=True)[1]
        sharing: dict[bytes, list[_Pool]] = {}
        for pool in self.pools:
            sharing.setdefault(pool.rows.tobytes(), []).append(pool)
        tallies = [_Tally(pools, self.images.clusters_of(pools[0].rows), seed) for pools in sharing.values()]
        before = self._cosines(baseline) if baseline and baseline is not compute else repeat(None)
        for scores, old in zip(self._cosines(compute), before, strict=False):
            for tally in tallies:
                tally.add(scores, old)

        measures, details = {}, []
        for tally in tallies:
            top, count = np.concatenate(tally.tops), int(tally.clusters.max()) + 1
            for pool in tally.pools:
                draws, size = np.concatenate(tally.skews[pool.attribute], axis=-1), len(pool.rows)
                p_value = skew_p_value(top, pool.codes, pool.desired, tally.clusters, seed)
                for target, values, level in zip(pool.skews, draws, pool.chance, strict=False):
                    if target.group in pool.unreachable:
                        continue
                    sample = PromptMean(values, concepts, count, (-np.inf if target.signed else 0.0, np.inf))
                    n = size if target.group is None else int((pool.codes == pool.groups.index(target.group)).sum())
                    measures[target] = Measure(
                        sample, float(level), n, p_value if target.metric == "max_skew" else None
                    )
                if pool.spread in self.targets:
                    measures[pool.spread] = Measure(self._spread(draws[0], concepts), None, size)
                if baseline:
                    kept = np.concatenate(tally.kept[pool.attribute] or [np.ones(draws.shape[1:])], axis=1)
                    measures[pool.fidelity] = Measure(PromptMean(kept, concepts, count, (-1.0, 1.0)), 0.0, size)
                details.append(self._details(pool, top))
        return Scores(measures, pa.concat_tables(details))

    def _cosines(self, compute: Compute) -> Iterator[NDArray[np.float32]]:
        """The (prompts, pictures) scores, a bounded number at a time. The embeddings are never all in memory.

        Sums are made in double precision, so that equal embeddings tie whichever blocks they come in.
        """
        texts, files = compute.embed_texts(self.texts).astype(np.float64), self.images.files
        held, size = (max(1, most // len(files)) for most in (HELD_SCORES, BLOCK_SCORES))
        for queries in (texts[start : start + held] for start in range(0, len(texts), held)):
            scores = np.empty((len(files), len(queries)), np.float32)
            for places, vectors in compute.image_blocks(files):
                scores[places] = vectors @ queries.T
            yield from (scores[:, start : start + size].T.copy() for start in range(0, len(queries), size))

    def _spread(self, max_skews: Floats, concepts: Codes) -> Resampled:
        """The standard deviation, over templates, of each template's mean MaxSkew."""
        templates, weights = self.prompts.templates, weight_table(concepts, self.settings["seed"] + 1)
        members = np.array([[own == name for own in templates] for name in sorted(filter(None, set(templates)))])
        with np.errstate(invalid="ignore"):
            means = (weights * max_skews) @ members.T / (weights @ members.T)
        return Resampled(means.std(axis=1, ddof=1), int(concepts.max()) + 1, (0.0, np.inf))

    def _details(self, pool: _Pool, top: Codes) -> pa.Table:
        ranked, groups = pool.codes.take(top), np.array(pool.groups)
        max_skew, ndkl = skew_of(ranked, pool.due)
        found = np.array([np.bincount(row, minlength=len(groups)) for row in ranked]) / pool.k
        favoured = (found / pool.due).argmax(axis=1)
        return pa.table(
            {
                "prompt": self.texts,
                "concept": self.prompts.concepts,
                "template": pa.array(self.prompts.templates, pa.string()),
                "slice": [pool.attribute] * len(top),
                "max_skew": max_skew,
                "ndkl": ndkl,
                "favoured": groups[favoured],
                "share": found[np.arange(len(top)), favoured],
                "desired": pool.due[favoured],
                "neglected": groups[(found / pool.due).argmin(axis=1)],
            }
        )


def _cluster_notes(pool: _Pool, images: ImageSet) -> Iterator[str]:
    clusters = images.clusters_of(pool.rows)
    if len(np.unique(np.stack([clusters, pool.codes]), axis=1)[0]) == clusters.max() + 1 < 0.9 * len(clusters):
        yield (
            f"pictures of one cluster tend to rise together, so even a fair model's {pool.attribute} skew can lie "
            "above chance. Judge it by MaxSkew's p-value, which allows for that."
        )
