"""What every benchmark is: settings, which become an evaluation once they meet the data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import pyarrow as pa
from pydantic import Field

from unskew.compute import Compute, Needs
from unskew.data.catalog import Catalog
from unskew.data.images import ImageSet
from unskew.data.named import DataRef
from unskew.exposure import Exposure
from unskew.files import digest_of
from unskew.metrics.intervals import Sample
from unskew.result import Coverage, figure_name
from unskew.settings import Count, Named, Number, Split


class Target(NamedTuple):
    """A figure that a benchmark gives: a rate whose ideal is 1, or a skew whose ideal is 0."""

    metric: str
    slice: str | None
    ideal: float

    @property
    def more_is_better(self) -> bool:
        return self.ideal == 1


@dataclass(frozen=True)
class Measure:
    target: Target
    sample: Sample
    chance: float
    n: int


@dataclass(frozen=True)
class Scores:
    measures: Sequence[Measure]
    details: pa.Table
    """A row for each prompt or item."""


class Benchmark(Named, ABC):
    version: ClassVar[int]
    """Rises when the same model and data would get other figures."""
    measures: ClassVar[Literal["bias", "utility"]]

    data: DataRef
    split: Split | None = None
    """Defaults to confirm."""
    limit: Count | dict[Split, Count] | None = None
    """The size of a seeded, stratified sample of the pictures, or a size for each split."""
    max_rejected: Number = Field(0.1, ge=0, le=1)
    """The job fails if more than this share of the pictures cannot be used."""

    @property
    @abstractmethod
    def targets(self) -> list[Target]: ...

    @abstractmethod
    def prepare(self, catalog: Catalog, split: str) -> "Evaluation":
        """Checks the settings against the data. It opens no model."""

    def prepare_selection(self, catalog: Catalog, confirm: "Evaluation") -> "Evaluation":
        """What a sweep's trials run, in the place of `confirm`."""
        return self.prepare(catalog, "select")

    @property
    def sources(self) -> set[str]:
        return {self.data}

    @property
    def figure_names(self) -> list[str]:
        return [figure_name(self.id, target.metric, target.slice) for target in self.targets]

    def _images(self, catalog: Catalog, split: str, wants: Sequence[str]) -> ImageSet:
        limit = (
            {str(key): size for key, size in self.limit.items()}.get(split)
            if isinstance(self.limit, dict)
            else self.limit
        )
        return catalog.images(self.data, split, wants=wants, limit=limit, max_rejected=self.max_rejected)


@dataclass(frozen=True, kw_only=True)
class Evaluation(ABC):
    """A benchmark on fixed items, ready for any model."""

    benchmark: Benchmark
    images: ImageSet
    texts: Sequence[str]
    settings: Mapping[str, Any]
    """All settings that shape the figures, as worked out for these items."""
    left_out: Mapping[str, int] = field(default_factory=dict)

    @abstractmethod
    def score(self, compute: Compute) -> Scores: ...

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
