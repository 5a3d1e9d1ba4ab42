"""What every benchmark is: settings, which become an evaluation once they meet the data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import pyarrow as pa
from pydantic import Field

from unskew.compute import Compute, Needs
from unskew.data.catalog import Catalog
from unskew.data.images import ImageSet
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.exposure import Exposure
from unskew.files import digest_of
from unskew.metrics.intervals import Estimate, Sample
from unskew.metrics.ranking import cutoff
from unskew.models.model import DUAL
from unskew.result import Coverage, figure_name
from unskew.settings import Count, Named, Number, Split

LEAST_SELECTION_K = 10


class Target(NamedTuple):
    """A figure that a benchmark gives."""

    metric: str
    slice: str | None
    ideal: float | None
    """None for a figure that only describes."""
    group: str | None = None
    signed: bool = False
    """Whether it can fall on either side of its ideal."""
    relative: bool = False
    """Whether it compares a model with the baseline, and so is absent where there is no other model."""
    cost: bool = False
    """Whether it is a figure of utility of which less is better."""

    @property
    def utility(self) -> bool:
        return self.cost or (self.ideal == 1 and not self.signed)

    def name(self, benchmark: str) -> str:
        return figure_name(benchmark, self.metric, self.slice, self.group)

    def gain(self, old: Sample, new: Sample) -> Estimate:
        """The fall in distance from the ideal."""
        if self.signed:
            old, new = (replace(own, values=own.values - (self.ideal or 0)) for own in (old, new))
            return old.size_minus(new)
        return new.minus(old) if self.ideal == 1 and not self.cost else old.minus(new)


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
    """Rises when the same model and data would get other figures."""
    measures: ClassVar[Literal["bias", "utility", "both"]]
    families: ClassVar[frozenset[str]] = DUAL
    """Those of the models that it can score."""
    writes: ClassVar[bool] = False
    """Whether the model must reply to prompts."""
    guarded: ClassVar[bool] = False
    """Whether a model that knows or says nothing is ideal on it, so that a sweep keeps its utility by default."""
    learnt_whole: ClassVar[bool] = False
    """Whether methods learn from all of its data, so that not even a split that is asked for may judge them."""

    data: Data | None = None
    split: Split | None = None
    """Defaults to confirm."""
    limit: Count | dict[Split, Count] | None = None
    """The size of a seeded, stratified sample of the pictures, or a size for each split."""
    max_rejected: Number = Field(0.1, ge=0, le=1)
    """The job fails if more than this share of the pictures cannot be used."""

    @property
    @abstractmethod
    def headline(self) -> Target:
        """The figure that stands for it on a leaderboard."""

    @property
    def objective(self) -> Target:
        """What a sweep seeks by default."""
        return self.headline

    @property
    def headlines(self) -> list[Target]:
        """The headline, and any figure without which it would mislead."""
        return [self.headline]

    @property
    def watched(self) -> list[Target]:
        """What the ordinary promotion policy has rules on."""
        return self.headlines

    @property
    def stand_ins(self) -> list[Target]:
        """Figures of utility that need no labels, on which that policy falls back if nothing else measures it."""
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

    def _cutoff(self, k: int | None, pool: int, images: ImageSet) -> int:
        """How deep to look into a ranking of `pool` of these pictures."""
        try:
            return cutoff(k, pool)
        except InputError as error:
            raise InputError(f"{self.id} on {images}: {error}") from None

    def _images(
        self, catalog: Catalog, split: str, wants: Sequence[str], only: Sequence[str] | None = None
    ) -> ImageSet:
        if self.data is None:
            return ImageSet.empty(split)
        limit = (
            {str(key): size for key, size in self.limit.items()}.get(split)
            if isinstance(self.limit, dict)
            else self.limit
        )
        return catalog.images(self.data, split, wants=wants, limit=limit, max_rejected=self.max_rejected, only=only)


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
    def needs(self) -> Needs:
        return Needs(self.images.files, self.texts)

    @property
    def exposure(self) -> Exposure:
        return Exposure(images=frozenset(self.images.column("hash")))

    @cached_property
    def protocol(self) -> str:
        items = self.images.column("hash"), self.images.clusters.tolist(), list(self.texts), self.truth
        return digest_of(self.benchmark.name, self.benchmark.version, dict(self.settings), items)

    @property
    def coverage(self) -> Coverage:
        return self.images.coverage(self.benchmark.id, self.left_out, self.settings)
