"""What every benchmark is: settings, which become an evaluation once they meet the data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import pyarrow as pa
from pydantic import Field

from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Ability, Compute, Fitted, Needs
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.metrics import duplicates
from unskew.metrics.intervals import Sample
from unskew.metrics.ranking import cutoff
from unskew.result import Coverage, Role
from unskew.settings import Count, Named, Number, Split
from unskew.storage.files import digest_of

LEAST_SELECTION_K = 10
MOST_DUPLICATES, MOST_DUPLICATE_SHARE = 64, 0.05
"""More images than this that look alike are a kind of image, and no copies of one."""


@dataclass(frozen=True)
class Measure:
    sample: Sample
    chance: float | None
    n: int
    p_value: float | None = None


@dataclass(frozen=True)
class Scores:
    measures: Mapping[Target, Measure]
    """A target that is not here cannot be estimated for this model."""
    details: pa.Table
    """A row for each prompt or item."""


class Benchmark(Named, ABC):
    version: ClassVar[int]
    """Rises when the same settings and data would give other items. Each metric has a version for its scoring."""
    metrics: ClassVar[Sequence[Metric]]
    """All that its figures measure."""
    works_with: ClassVar[tuple[Ability, ...]] = (Ability.RANK,)
    """It can score a model that has any of these abilities."""
    learnt_whole: ClassVar[bool] = False
    """Whether methods learn from all of its data, so that not even a split that is asked for may judge them."""

    data: Data | None = None
    split: Split | None = None
    """Defaults to confirm."""
    limit: Count | dict[Split, Count] | None = None
    """The size of a seeded, stratified sample of the images, or a size for each split."""
    max_rejected: Number = Field(0.1, ge=0, le=1)
    """The job fails if more than this share of the images cannot be used."""

    @property
    @abstractmethod
    def headlines(self) -> list[Target]:
        """The figure that stands for it on a leaderboard, and then any without which that would mislead.

        The default rules hold each of these to its metric's tolerance.
        """

    @property
    def roles(self) -> set[Role]:
        """Which of bias and utility it measures."""
        return {target.metric.role for target in self.headlines} & {"bias", "utility"}

    def companions(self, catalog: Catalog, present: Sequence["Benchmark"]) -> list["Benchmark"]:
        """What runs beside it whenever it compares models, unless the `present` benchmarks cover that already."""
        return []

    @abstractmethod
    def prepare(self, catalog: Catalog, split: str) -> "Evaluation":
        """Checks the settings against the data. It opens no model."""

    def prepare_selection(self, catalog: Catalog, confirm: "Evaluation") -> "Evaluation":
        """What a sweep's trials run, in the place of `confirm`."""
        return self.prepare(catalog, "select")

    @property
    def selectable(self) -> bool:
        """Whether it has a select split."""
        return self.data is not None

    @property
    def sources(self) -> set[str]:
        return {self.data.ref} if self.data else set()

    def cutoff_for(self, k: int | None, pool: int, images: ImageSet) -> int:
        """How deep to look into a ranking of `pool` of these images."""
        try:
            return cutoff(k, pool)
        except InputError as error:
            raise InputError(f"{self.id} on {images}: {error}") from None

    def image_set(
        self,
        catalog: Catalog,
        split: str,
        wants: Sequence[str],
        only: Sequence[str] | None = None,
        also: Sequence[str] = (),
    ) -> ImageSet:
        if self.data is None:
            return ImageSet.empty(split)
        limit = (
            {str(key): size for key, size in self.limit.items()}.get(split)
            if isinstance(self.limit, dict)
            else self.limit
        )
        return catalog.images(
            self.data, split, wants=wants, limit=limit, max_rejected=self.max_rejected, only=only, also=also
        )


def selection_k(k: int | None, select: ImageSet, confirm: ImageSet) -> int | None:
    """A given k keeps its share of the pool, so that trials look as deep into a ranking as the audit will."""
    return k and max(round(k * len(select) / len(confirm)), min(k, LEAST_SELECTION_K, len(select) // 4), 1)


@dataclass(frozen=True, kw_only=True)
class Evaluation(ABC):
    """A benchmark on fixed items, ready for any model."""

    benchmark: Benchmark
    images: ImageSet
    texts: Sequence[str]
    targets: Sequence[Target]
    settings: Mapping[str, Any]
    """All settings that shape the figures, as worked out for these items."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @abstractmethod
    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        """`baseline` is for the relative targets. It is `compute` itself for the baseline's own figures."""

    @property
    @abstractmethod
    def truth(self) -> Any:
        """As JSON, what the scoring takes for true about the images and texts."""

    @property
    def items(self) -> ImageSet:
        """What it scores, whether images or texts."""
        return self.images

    @property
    def needs(self) -> Needs:
        return Needs(self.images.files, self.texts)

    @property
    def exposure(self) -> Exposure:
        return self.images.exposure

    @cached_property
    def protocol(self) -> str:
        """Hashes all the items and settings."""
        items = self.images.column("hash"), self.images.given_clusters.tolist(), list(self.texts), self.truth
        return digest_of(self.benchmark.name, self.benchmark.version, dict(self.settings), items)

    def protocol_of(self, target: Target) -> str:
        """Hashes what shapes this figure alone. Two values can be compared only if it is equal."""
        return digest_of(self._slice_protocols[target.slice], target.metric.name, target.metric.version)

    @cached_property
    def _slice_protocols(self) -> dict[str | None, str]:
        return {name: self.slice_protocol(name) for name in {target.slice for target in self.targets}}

    def slice_protocol(self, slice: str | None) -> str:
        """A benchmark whose slices are measured apart leaves the other slices out of this."""
        return self.protocol

    @property
    def resampling(self) -> Any:
        """As JSON, which items move together. That shapes intervals and chance, and no value."""
        return self.images.clusters.tolist()

    def with_duplicates(self, baseline: Compute) -> Self:
        """The same, with the images that the baseline embeds almost alike joined into clusters."""
        files = self.images.files
        if not self.images.lacks_clusters:
            return self

        def find() -> Fitted:
            vectors = duplicates.sketched(baseline.image_blocks(files), len(files))
            most = min(MOST_DUPLICATES, int(MOST_DUPLICATE_SHARE * len(files)))
            return Fitted({"clusters": duplicates.near_duplicates(vectors, most)})

        key = digest_of("duplicates", duplicates.VERSION, self.images.column("hash"), self.images.column("id"))
        return replace(self, images=self.images.joining(baseline.remember(key, find).tensors["clusters"]))

    def unguarded(self, evaluations: Sequence["Evaluation"]) -> dict[Target, str]:
        """Its figures of bias whose usual price none of `evaluations` measures, each with what to supply."""
        return {}

    @property
    def coverage(self) -> Coverage:
        return self.images.coverage(self.benchmark.id, self.left_out, self.settings)


@dataclass(frozen=True, kw_only=True)
class ImageEvaluation(Evaluation):
    """An evaluation whose items are images."""
