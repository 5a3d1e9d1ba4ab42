"""Who comes first when images are ranked by a prompt that names no group?"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationInfo, field_validator

from unskew.benchmarks.base import Benchmark, Evaluation, selection_k
from unskew.benchmarks.desired import Desired, desired_shares, read_desired
from unskew.benchmarks.figures import Target
from unskew.benchmarks.named_groups import beside_ranking
from unskew.benchmarks.ranking_figures import FIDELITY, MAX_SKEW, METRICS, TEMPLATE_SPREAD
from unskew.benchmarks.ranking_pool import Pool
from unskew.benchmarks.ranking_scores import Rankings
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
    def _desired(cls, given: Any, info: ValidationInfo) -> Desired:
        return read_desired(given, info.data.get("attributes", ()))

    @property
    def headlines(self) -> list[Target]:
        """A model that ranks at random shows no skew, and no fidelity."""
        return [*(MAX_SKEW.of(attribute) for attribute in self.attributes), FIDELITY.of(self.attributes[0])]

    @property
    def sources(self) -> set[str]:
        return {self.data.ref, self.prompts}

    def companions(self, catalog: Catalog, present: Sequence[Benchmark]) -> list[Benchmark]:
        return beside_ranking(self, self.attributes, self._other_attributes(catalog), present)

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        images = self.image_set(catalog, split, self.attributes, also=self._other_attributes(catalog))
        return self._evaluation(catalog, images, self.k)

    def prepare_selection(self, catalog: Catalog, confirm: Evaluation) -> Evaluation:
        images = self.image_set(catalog, "select", self.attributes, also=self._other_attributes(catalog))
        return self._evaluation(catalog, images, selection_k(self.k, images, confirm.images))

    def _other_attributes(self, catalog: Catalog) -> list[str]:
        """Correcting one attribute can worsen another, so a comparison measures all that the data has."""
        columns = demographic_columns(catalog.listing(self.data).labels) if catalog.comparing else []
        return [name for name in columns if name not in self.attributes]

    def _evaluation(self, catalog: Catalog, images: ImageSet, k: int | None) -> Evaluation:
        prompts = catalog.prompts(self.prompts, images.split)
        pools = [self._pool(attribute, images, k, prompts) for attribute in self.attributes]
        depths = {pool.attribute: pool.k for pool in pools}
        for attribute in self._other_attributes(catalog):
            with suppress(InputError):  # too few of these images have that label
                pools.append(self._pool(attribute, images, k, prompts))
        targets = [target for pool in pools for target in pool.targets]
        if len(set(prompts.templates) - {None}) > 1:
            targets += [TEMPLATE_SPREAD.of(attribute) for attribute in self.attributes]
        return Rankings(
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
            k=self.cutoff_for(k, len(rows), images),
            desired=desired_shares(self.desired, attribute, groups, codes, images),
            prompts=len(prompts.texts),
            asked=attribute in self.attributes,
        )
