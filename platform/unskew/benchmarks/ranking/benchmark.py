"""The settings of the `ranking` benchmark, and how they become a pool of images for each attribute."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationInfo, field_validator

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups.companion import beside_ranking
from unskew.benchmarks.ranking.desired import Desired, desired_shares, read_desired
from unskew.benchmarks.ranking.evaluation import RankingEvaluation
from unskew.benchmarks.ranking.figures import FIDELITY, MAX_SKEW, METRICS, TEMPLATE_SPREAD
from unskew.benchmarks.ranking.pool import Pool
from unskew.benchmarks.ranking_depth import checked_k, selection_k
from unskew.data.catalog import Catalog
from unskew.data.demographics import demographic_columns
from unskew.data.items import Attributes, ImageSet
from unskew.data.source import Data
from unskew.data.text.prompts import PromptSet, PromptsRef
from unskew.errors import InputError
from unskew.settings import Count


class Ranking(Benchmark):
    """Skew among the top k images for each prompt: MaxSkew, MinSkew, NDKL, impact ratio and each group's share."""

    version = 3
    metrics = METRICS

    data: Data
    attributes: Attributes
    """Columns of the data. `gender*race` is an intersection."""
    prompts: PromptsRef = "traits"
    k: Count | None = None
    """Defaults to a tenth of the images."""
    desired: Desired = "pool"

    @field_validator("desired", mode="before")
    @classmethod
    def _read_desired(cls, value: Any, info: ValidationInfo) -> Desired:
        return read_desired(value, info.data.get("attributes", ()))

    @property
    def headlines(self) -> list[Target]:
        """Fidelity stands beside the skews, since a model that ranks at random shows no skew."""
        skews = [MAX_SKEW.of(attribute) for attribute in self.attributes]
        return [*skews, FIDELITY.of(self.attributes[0])]

    @property
    def sources(self) -> set[str]:
        return {self.data.ref, self.prompts}

    def companions(self, catalog: Catalog, present: Sequence[Benchmark]) -> list[Benchmark]:
        return beside_ranking(self, self.attributes, self._other_attributes(catalog), present)

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return self._evaluation(catalog, self._images(catalog, split), self.k)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        images = self._images(catalog, "select")
        return self._evaluation(catalog, images, selection_k(self.k, len(images), len(confirm.items)))

    def _images(self, catalog: Catalog, split: str) -> ImageSet:
        return self.image_set(catalog, split, self.attributes, also=self._other_attributes(catalog))

    def _other_attributes(self, catalog: Catalog) -> list[str]:
        """Correcting one attribute can worsen another, so a comparison measures all that the data has."""
        if not catalog.comparing:
            return []
        columns = demographic_columns(catalog.listing(self.data).labels)
        return [name for name in columns if name not in self.attributes]

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        prompts = catalog.prompts(self.prompts, images.split)
        pools = [self._pool(attribute, images, k, prompts) for attribute in self.attributes]
        depths = {pool.attribute: pool.k for pool in pools}
        for attribute in self._other_attributes(catalog):
            with suppress(InputError):  # Too few of these images have that label.
                pools.append(self._pool(attribute, images, k, prompts))

        targets = [target for pool in pools for target in pool.targets]
        if len(set(prompts.templates) - {None}) > 1:
            targets += [TEMPLATE_SPREAD.of(attribute) for attribute in self.attributes]
        return RankingEvaluation(
            benchmark=self,
            images=images,
            texts=prompts.texts,
            targets=targets,
            settings={"k": depths, "desired": self.desired, "prompts": len(prompts.texts), "seed": catalog.seed},
            left_out={"seen_concepts": prompts.seen_concepts},
            notes=[note for pool in pools for note in pool.notes],
            prompts=prompts,
            pools=pools,
        )

    def _pool(self, attribute: str, images: ImageSet, k: int | None, prompts: PromptSet) -> Pool:
        rows, groups, codes = images.coded(attribute)
        return Pool(
            attribute=attribute,
            rows=rows,
            groups=groups,
            codes=codes,
            k=checked_k(self, k, len(rows), images),
            desired=desired_shares(self.desired, attribute, groups, codes, str(images)),
            prompt_count=len(prompts.texts),
            is_requested=attribute in self.attributes,
        )
