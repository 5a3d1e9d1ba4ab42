"""The classes that every benchmark is made of.

A `Benchmark` holds a job's settings. Its `prepare` fixes the items, and returns an `Evaluation`. That evaluation's
`score` then runs once for each model, and returns `Scores`, which hold a `Measure` for each figure.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from unskew.benchmarks.figures import Metric, Target
from unskew.benchmarks.near_duplicates import duplicate_images
from unskew.compute import Ability, Compute, Cosines, Embeddings, EmbedRows, Needs
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet, Items, TextSet
from unskew.data.seen import Exposure
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.metrics.intervals import Sample
from unskew.result import Coverage, Fingerprint, Role
from unskew.settings import Count, Named, Number, Split
from unskew.storage.hashing import digest_of

PEOPLE_COMPARED = 500


class LabelsMissingError(InputError):
    """A model shows images that nobody has labelled yet."""


@dataclass(frozen=True)
class Measure:
    """What one model showed on one figure.

    It holds observations, and not a number. The figure's value, its interval and its paired change from the baseline
    are all worked out from them. A share of 200 items with two choices each, for example, is
    `Measure(Rate(is_right, images.clusters), chance=0.5, n=200)`.
    """

    sample: Sample
    """A `Rate` for a share of items, a `PromptMean` for a mean over prompts, or `Resampled` for any other bootstrap.

    Two models' samples are paired by position, so the items and the resamples must be the same for every model.
    """
    chance: float | None
    """The value that a model which answers at random would get, or None if there is no such value."""
    n: int
    """The number of items behind the figure."""
    p_value: float | None = None
    """How often a model that saw no groups would be this far above chance, if that was tested."""


@dataclass(frozen=True)
class Scores:
    """All that one model showed on one evaluation."""

    measures: Mapping[Target, Measure]
    """A target that is not here cannot be estimated for this model, and is reported without a value."""
    details: pa.Table
    """A row for each prompt or item, which is saved with the result.

    The columns are the benchmark's choice, but must be the same for every model. The audit adds `model` to them.
    """


class Benchmark(Named, ABC):
    """A way to measure models, with the settings that a job gives it.

    A subclass sets `version` and `metrics`, and implements `headlines` and `prepare`. Its own settings are pydantic
    fields, which job files and `--set` accept at once. Users see its docstring, and those of its fields.
    """

    version: ClassVar[int]
    """Raise it when the same settings and data would give other items. Each metric has a version for its scoring."""
    metrics: ClassVar[Sequence[Metric]]
    """Every metric that its figures use."""
    works_with: ClassVar[tuple[Ability, ...]] = (Ability.RANK,)
    """It can score a model that has any one of these abilities."""
    reads_captions: ClassVar[bool] = False
    """Whether its `data` is captioned images."""
    only_refuses: ClassVar[bool] = False
    """Whether it is a companion whose figures may count against a model, and never for it."""
    learnt_whole: ClassVar[bool] = False
    """Whether methods learn from all of its data, so that not even a split that is asked for may judge them."""

    data: Data | None = None
    """The data set to measure on."""
    split: Split | None = None
    """Which split of the data to measure on. Defaults to the confirmation split (`confirm`).

    Corrections learn from `fit`, sweeps choose on `select`, and `all` takes the three together.
    """
    limit: Count | dict[Split, Count] | None = None
    """Uses a random sample of at most this many items, in which each group keeps its share. Defaults to all items.

    A mapping, such as `{select: 500}`, gives a size for each split.
    """
    max_rejected: Number = Field(0.1, ge=0, le=1)
    """The job fails if more than this share of the images is missing or unreadable."""

    @property
    def versions(self) -> Any:
        """As JSON, its name and version, and those of its metrics."""
        return self.name, self.version, [(metric.name, metric.version) for metric in self.metrics]

    @property
    @abstractmethod
    def headlines(self) -> list[Target]:
        """The figure that stands for this benchmark on a leaderboard, and then any without which that would mislead.

        The default rules hold each of these to its metric's tolerance, so at least one metric must have a tolerance.
        """

    @abstractmethod
    def prepare(self, catalog: Catalog, split: str) -> "Evaluation":
        """Checks the settings against the data, and fixes the items of one split. It must not open a model.

        It raises `InputError` if the settings do not suit the data. Any random draw takes its seed from `catalog.seed`.
        """

    def prepare_selection(self, catalog: Catalog, confirm: "Evaluation") -> "Evaluation":
        """Prepares what a sweep's trials run. `confirm` is the evaluation that will judge the chosen trial."""
        return self.prepare(catalog, "select")

    def companions(self, catalog: Catalog, present: Sequence["Benchmark"]) -> list["Benchmark"]:
        """The benchmarks that run beside this one whenever it compares models, less what `present` covers already."""
        return []

    def notes_on_method(self, method: Named) -> list[str]:
        """Sentences that warn a reader, if the method's settings do not match what this benchmark measures."""
        return []

    @property
    def roles(self) -> set[Role]:
        """Which of bias and utility its headlines measure."""
        return {target.metric.role for target in self.headlines} & {"bias", "utility"}

    @property
    def selectable(self) -> bool:
        """Whether it has a select split, on which a sweep may compare its trials."""
        return self.data is not None

    @property
    def sources(self) -> set[str]:
        """The references of the data and the prompts that it reads, which a sweep divides into splits."""
        return {self.data.ref} if self.data else set()

    def image_set(self, catalog: Catalog, split: str, wants: Sequence[str], also: Sequence[str] = ()) -> ImageSet:
        """The images of one split of `data`, as the settings `limit` and `max_rejected` have them.

        `wants` names what is needed of each image: columns of the data such as `gender`, intersections such as
        `gender*race`, `label` for its class, or `caption`. `ImageSet.groups` then gives a column. A limited sample is
        stratified by these columns. `also` names further columns, which do not shape the sample.
        """
        return catalog.images(
            self._required_data(),
            split,
            wants=wants,
            limit=self._limit_of(split),
            max_rejected=self.max_rejected,
            also=also,
        )

    def text_set(
        self, catalog: Catalog, split: str, wants: Sequence[str] = (), only: Sequence[str] | None = None
    ) -> TextSet:
        """Like `image_set`, for data whose items are texts. `only` keeps some groups of the first wanted column."""
        return catalog.texts(self._required_data(), split, wants=wants, limit=self._limit_of(split), only=only)

    def _required_data(self) -> Data:
        if self.data is None:
            raise InputError(f"{self.id} needs `data`")
        return self.data

    def _limit_of(self, split: str) -> int | None:
        if isinstance(self.limit, dict):
            return {str(name): size for name, size in self.limit.items()}.get(split)
        return self.limit


@dataclass(frozen=True, kw_only=True)
class Evaluation(ABC):
    """A benchmark on fixed items, ready to score any model.

    Subclass `ImageEvaluation` or `TextEvaluation` as a frozen, keyword-only dataclass, and implement `score` and
    `truth`. Override `needs` if `score` asks for more than embeddings of the images and of `texts`. An evaluation is
    sent to other processes, so it must be picklable.
    """

    benchmark: Benchmark
    texts: Sequence[str] = ()
    """The prompts or captions that `score` embeds."""
    targets: Sequence[Target]
    """Every figure that it gives, the benchmark's headlines included, in the order in which they are reported."""
    settings: Mapping[str, Any]
    """As JSON, all settings that shape the figures, as worked out for these items. Include the seed if it is used."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Counts of what the benchmark itself left out, by the keys of `result.LEFT_OUT`."""
    notes: Sequence[str] = ()
    """What a reader of the figures should know. Each is shown after the benchmark's id and a colon."""
    caveats: Sequence[str] = ()
    """Further notes that change what a verdict on the figures means. A report shows them beside the verdict."""

    @property
    @abstractmethod
    def items(self) -> Items:
        """The rows of data that it scores, whether they are images or texts."""

    @abstractmethod
    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        """Measures the model behind `compute`. It may ask only for what `needs` lists.

        `baseline` serves the metrics that are `relative`. It is None if no models are compared, and is `compute` itself
        when the baseline is scored.
        """

    @property
    @abstractmethod
    def truth(self) -> Any:
        """As JSON, the labels that the scoring relies on. They are hashed into the protocol.

        It may be None if the items, `texts` and `settings` already say everything.
        """

    @property
    def needs(self) -> Needs:
        """All that `score` will ask of a model, so that the engine can compute it beforehand in one pass."""
        return Needs(texts=self.texts)

    @property
    def exposure(self) -> Exposure:
        """What a model has seen, once it has been selected on this evaluation."""
        return self.items.exposure

    @property
    def coverage(self) -> Coverage:
        """The result's account of what was scored, rejected and left out."""
        coverage = self.items.coverage(self.benchmark.id, self.left_out, self.settings)
        added = {"only_refuses": self.benchmark.only_refuses, "fingerprints": self._fingerprints}
        return coverage.model_copy(update=added)

    @cached_property
    def _fingerprints(self) -> list[Fingerprint]:
        return [self.fingerprint(name) for name in dict.fromkeys(target.slice for target in self.targets)]

    def fingerprint(self, slice: str | None) -> Fingerprint:
        """Hashes apart the items, texts and labels behind one slice's figures."""
        labels = digest_of(self.items.folded(slice)) if slice in self.items.attributes else None
        return Fingerprint(slice=slice, items=self._items_hash, texts=digest_of(self.texts_of(slice)), labels=labels)

    @cached_property
    def _items_hash(self) -> str:
        return digest_of(self.items.column("hash"), self.items.given_clusters.tolist())

    def texts_of(self, slice: str | None) -> list[str]:
        """Those of `texts` that one slice's figures rest on."""
        return list(self.texts)

    @cached_property
    def protocol(self) -> str:
        """A hash of all the items and settings."""
        content = (self.items.column("hash"), self.items.given_clusters.tolist(), list(self.texts), self.truth)
        return digest_of(self.benchmark.name, self.benchmark.version, dict(self.settings), content)

    def protocol_of(self, target: Target) -> str:
        """A hash of what shapes this figure alone. Two values can be compared only if it is equal."""
        return digest_of(self._slice_protocols[target.slice], target.metric.name, target.metric.version)

    @cached_property
    def _slice_protocols(self) -> dict[str | None, str]:
        slices = {target.slice for target in self.targets}
        return {name: self.slice_protocol(name) for name in slices}

    def slice_protocol(self, slice: str | None) -> str:
        """A hash of what shapes one slice's figures. If slices are measured apart, it can leave the others out."""
        return self.protocol

    @property
    def resampling(self) -> Any:
        """As JSON, which items are resampled together. That shapes intervals and chance, but no value."""
        return self.items.clusters.tolist()

    def with_duplicates(self, baseline: Compute) -> Self:
        """A copy in which items that the baseline embeds almost alike are resampled together."""
        return self

    def settled(self, baseline: Compute, untouched: Compute) -> Self:
        """A copy with what only the first model can decide. `untouched` is that model without its output patches."""
        return self

    def read_by(self, untouched: Compute | None) -> Self:
        """A copy that asks this Compute for what `settled` asked of `untouched`. With None, it can be pickled."""
        return self

    @property
    def is_estimated(self) -> bool:
        """Whether its groups are a model's own estimates, on which nothing is promoted."""
        return False

    def some_people(self, compute: Compute) -> Embeddings | None:
        """A sample of the images of people that it ranks, to compare with those that a model was fitted on."""
        return None

    def unguarded(self, evaluations: Sequence["Evaluation"]) -> dict[Target, str]:
        """Its figures of bias whose usual cost in utility none of `evaluations` measures, each with what to supply."""
        return {}


@dataclass(frozen=True, kw_only=True)
class ImageEvaluation(Evaluation):
    """An evaluation whose items are images.

    `Benchmark.prepare` builds a subclass of it from `benchmark=self`, `images=self.image_set(...)`, and the `texts`,
    `targets` and `settings`. `score` can then call `compute.embed_images(self.images.files)` and
    `compute.embed_texts(self.texts)`, which give unit vectors in the order asked for.
    """

    images: ImageSet
    """Pass its `clusters` to each sample, so that near-duplicates do not count as independent evidence."""

    @property
    def items(self) -> ImageSet:
        return self.images

    @property
    def needs(self) -> Needs:
        return Needs(self.images.files, self.texts)

    def with_duplicates(self, baseline: Compute) -> Self:
        if not self.images.lacks_clusters:
            return self
        return replace(self, images=self.images.joining(duplicate_images(self.images, baseline)))

    def labelled_scores(
        self, compute: Compute, texts: Sequence[str], cosines: Cosines, rows: NDArray[np.intp], k: int
    ) -> Cosines:
        """Gives the scores by which the model ranks these rows of the images, for a look at their top k.

        `cosines` covers all the images, since a re-ranker meets those that have no label too.
        """
        files = self.images.files
        depth = math.ceil(k * len(files) / len(rows))
        return compute.reranked(texts, cosines, depth, self.embedder(compute, np.arange(len(files))))[:, rows]

    def embedder(self, compute: Compute, rows: NDArray[np.intp]) -> EmbedRows:
        """Gives what `compute.reranked` needs, for a ranking of these rows of the images."""
        files = self.images.files
        return lambda columns: compute.embed_images([files[row] for row in rows[columns]])

    def folded_groups(self, attributes: Iterable[str]) -> dict[str, list[str | None]]:
        """Each image's group by attribute, for `truth`. The spelling does not depend on how a table writes it."""
        return {attribute: self.images.folded(attribute) for attribute in attributes}

    def labelled_images(self, attribute: str) -> Any:
        """As JSON, the images with their clusters and one attribute's groups, for `slice_protocol`."""
        return self.images.column("hash"), self.images.given_clusters.tolist(), self.images.folded(attribute)


@dataclass(frozen=True, kw_only=True)
class TextEvaluation(Evaluation):
    """An evaluation that involves no images."""

    text_set: TextSet
    """It comes from `Benchmark.text_set`, or is `TextSet.empty(split)` if the benchmark reads no `data`."""

    @property
    def items(self) -> TextSet:
        return self.text_set
