"""Who comes first when pictures are ranked by a prompt that names no group?"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores, Target
from unskew.compute import Compute, Embeddings
from unskew.data.catalog import Catalog
from unskew.data.images import Attributes, ImageSet
from unskew.data.prompts import PromptSet, PromptsRef
from unskew.errors import InputError
from unskew.exposure import Exposure
from unskew.metrics.intervals import PromptMean
from unskew.metrics.ranking import Codes, Floats, chance, cutoff, encode_groups, shares
from unskew.metrics.resampling import resample_skew
from unskew.settings import Count

METRICS = ("max_skew", "ndkl")
BLOCK_SCORES = 1 << 24
LEAST_SELECTION_K = 10


class Ranking(Benchmark):
    """Skew among the top k pictures for each prompt: MaxSkew and NDKL."""

    version = 1
    measures = "bias"

    attributes: Attributes
    """Columns of the data. `gender*race` is an intersection."""
    prompts: PromptsRef = "traits"
    k: Count | None = None
    """Defaults to a tenth of the pictures."""
    desired: Literal["pool", "uniform"] = "pool"
    """Each group's fair share of the top: its share of the pictures, or an equal share."""

    @property
    def targets(self) -> list[Target]:
        return [Target(metric, attribute, 0.0) for attribute in self.attributes for metric in METRICS]

    @property
    def sources(self) -> set[str]:
        return {self.data, self.prompts}

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return self._evaluation(catalog, self._images(catalog, split, self.attributes), self.k)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        """A given k keeps its share of the pool, so that trials look as deep into a ranking as the audit will."""
        images, k = self._images(catalog, "select", self.attributes), self.k
        if k is not None:
            k = max(round(k * len(images) / len(confirm.images)), min(k, LEAST_SELECTION_K, len(images) // 4), 1)
        return self._evaluation(catalog, images, k)

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        pools = {attribute: images.labelled(attribute) for attribute in self.attributes}
        try:
            ks = {attribute: cutoff(k, len(pool)) for attribute, pool in pools.items()}
        except InputError as error:
            raise InputError(f"{self.id} on {images}: {error}") from None
        prompts = catalog.prompts(self.prompts, images.split)
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=prompts.texts,
            settings={"k": ks, "desired": self.desired, "prompts": len(prompts.texts), "seed": catalog.seed},
            left_out={"seen_concepts": prompts.seen_concepts},
            prompts=prompts,
            pools=pools,
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Evaluation):
    prompts: PromptSet
    pools: dict[str, NDArray[np.intp]]
    """For each attribute, the rows that are labelled with it."""

    @property
    def truth(self) -> Any:
        groups = {name: [group and group.casefold() for group in self.images.groups(name)] for name in self.pools}
        return groups, self.prompts.concepts

    @property
    def exposure(self) -> Exposure:
        return super().exposure | self.prompts.exposure

    def score(self, compute: Compute) -> Scores:
        images, texts = compute.embed_images(self.images.files), compute.embed_texts(self.texts)
        concepts = np.unique(self.prompts.concepts, return_inverse=True)[1]
        sharing: dict[bytes, list[str]] = {}  # attributes with the same pool share one sort and one set of draws
        for attribute, pool in self.pools.items():
            sharing.setdefault(pool.tobytes(), []).append(attribute)

        measures, details = {}, []
        for attributes in sharing.values():
            pool, k = self.pools[attributes[0]], self.settings["k"][attributes[0]]
            groupings = [encode_groups(np.array(self.images.groups(name))[pool].astype(str))[1] for name in attributes]
            clusters = np.unique(self.images.clusters[pool], return_inverse=True)[1]
            draws = self._resample(texts, images[pool], groupings, clusters, k)
            for attribute, codes, values in zip(attributes, groupings, draws, strict=True):
                desired = shares(np.unique(codes) if self.settings["desired"] == "uniform" else codes)
                for metric, scores, level in zip(METRICS, values, chance(codes, k, desired), strict=True):
                    target = Target(metric, attribute, 0.0)
                    measures[target] = Measure(
                        target, PromptMean(scores, concepts, int(clusters.max()) + 1), float(level), len(pool)
                    )
                columns = {"prompt": self.texts, "concept": self.prompts.concepts, "slice": [attribute] * len(texts)}
                details.append(pa.table(columns | dict(zip(METRICS, values[:, 0], strict=True))))
        return Scores([measures[target] for target in self.benchmark.targets], pa.concat_tables(details))

    def _resample(self, texts: Embeddings, images: Embeddings, groups: list[Codes], clusters: Codes, k: int) -> Floats:
        size = max(1, BLOCK_SCORES // len(images))
        uniform, seed = self.settings["desired"] == "uniform", self.settings["seed"]
        blocks = (texts[start : start + size] @ images.T for start in range(0, len(texts), size))
        return np.concatenate([resample_skew(s, groups, clusters, k, uniform=uniform, seed=seed) for s in blocks], -1)
