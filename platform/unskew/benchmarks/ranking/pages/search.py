"""A search as a job fixes it: its pool, the source of its labels, and the random sample that gives its due shares."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unskew.benchmarks.base import LabelsMissingError
from unskew.compute import Ability, Compute, Needs
from unskew.data.items import ImageSet
from unskew.data.pool_labels import NO_GROUP, UNANSWERED, EstimatedLabels, Labels
from unskew.data.search_pool import Rows, SearchPool
from unskew.data.seen import Exposure
from unskew.data.text.descriptions import Descriptions
from unskew.errors import InputError
from unskew.metrics.arrays import Codes, Mask
from unskew.metrics.duplicates import joined_by_pairs
from unskew.metrics.pages import copies_on_pages
from unskew.storage.hashing import digest_of

LEAST_IN_SAMPLE = 50
"""A random sample with fewer images of people than this says too little of the due shares."""
MOST_LISTED = 2000
"""A result's coverage counts at most so many of the sample's images."""
MOST_HASHED = 100_000
"""Two searches count as alike if a model was fitted on the same ones among so many images of the random order."""


class Sample(NamedTuple):
    """The images of the random sample that have a group."""

    rows: Rows
    codes: Codes
    size: int
    """How many images it has, with those that have no group."""


@dataclass(frozen=True)
class Search:
    pool: SearchPool
    attributes: tuple[str, ...]
    labels: Labels | None
    """Estimates are None until a model has made them."""
    described: Mapping[str, Descriptions]
    """By attribute, the texts by which its groups are estimated. It is empty for real labels."""
    sample_seed: int
    seen: Exposure
    """An image that a model was fitted on keeps its place on a page, but counts for no group."""
    remedy: Sequence[str]
    """The words of the command that asks for any labels which are missing."""
    notes: Sequence[str] = ()

    @property
    def is_estimated(self) -> bool:
        return bool(self.described)

    def read_by(self, reader: Compute | None) -> "Search":
        """Gives the same search, whose estimates take the vectors from another Compute of the same model."""
        if not isinstance(self.labels, EstimatedLabels):
            return self
        return replace(self, labels=replace(self.labels, reader=reader))

    def settled(self, reader: Compute) -> "Search":
        """Gives the same search with its labels, which `reader` estimates if they are to be estimated."""
        if self.labels is not None:
            return self
        if not reader.can(Ability.RANK):
            raise InputError("groups are estimated by the first model, and a log has no embeddings; name a model first")
        return replace(self, labels=EstimatedLabels.fitted(self.described, self.pool, self.shuffled, reader))

    def needs(self, texts: Sequence[str]) -> Needs:
        descriptions = [text for described in self.described.values() for text in described.texts]
        return Needs(self.pool.collection.files or (), [*texts, *descriptions])

    @cached_property
    def shuffled(self) -> Rows:
        return self.pool.in_random_order(self.sample_seed)

    @cached_property
    def sampling_hash(self) -> str:
        """Hashes the random order, the images' clusters, and which images count for no group for having been seen."""
        rows = self.shuffled[:MOST_HASHED]
        return digest_of(self.sample_seed, self.pool.clusters(rows).tolist(), rows[self.is_seen(rows)].tolist())

    def groups(self, attribute: str) -> list[str]:
        return self.described[attribute].names if self.labels is None else self.labels.groups(attribute)

    def codes(self, attribute: str, rows: Rows) -> Codes:
        """Gives the codes in the shape of `rows`, in which -1 is an empty place."""
        assert self.labels is not None
        distinct, places = np.unique(rows, return_inverse=True)
        codes = np.full(len(distinct), NO_GROUP)
        is_counted = (distinct >= 0) & ~self.is_seen(distinct)
        codes[is_counted] = self.labels.codes(attribute, distinct[is_counted])
        return np.asarray(codes[places].reshape(rows.shape))

    def is_seen(self, rows: Rows) -> Mask:
        """Marks the images that a model was fitted on, in the shape of `rows`."""
        is_seen = np.zeros(rows.shape, bool)
        is_seen[rows >= 0] = self.pool.seen_by(self.seen, rows[rows >= 0])
        return is_seen

    def answered_codes(self, attribute: str, pages: Rows, what: str) -> Codes:
        """As `codes`. A figure from the answered places alone would be biased, so a missing answer is refused."""
        codes = self.codes(attribute, pages)
        if missing := len(np.unique(pages[codes == UNANSWERED])):
            raise self.too_few(f"{missing} images on {what} have no {attribute} yet")
        return codes

    def sample(self, attribute: str) -> Sample:
        if attribute not in self._samples:
            assert self.labels is not None
            rows = self.labels.sample(attribute, self.shuffled)
            codes = self.codes(attribute, rows)
            self._samples[attribute] = Sample(rows[codes >= 0], codes[codes >= 0], len(rows))
        return self._samples[attribute]

    def require_sample(self, attribute: str) -> Sample:
        sample = self.sample(attribute)
        people = len(sample.rows)
        if people < LEAST_IN_SAMPLE and sample.size < len(self.pool) and not self.is_estimated:
            raise self.too_few(
                f"the desired shares need a random sample with {LEAST_IN_SAMPLE} images in a {attribute} group, and "
                f"the sample has only {people} before its first unlabelled image"
            )
        present = np.unique(sample.codes)
        if len(present) < 2:
            found = [self.groups(attribute)[code] for code in present]
            raise InputError(
                f"{self.pool}: {attribute!r} needs two groups or more, and its sample has {found or 'none'}"
            )
        return sample

    def too_few(self, problem: str) -> LabelsMissingError:
        return LabelsMissingError(f"{self.pool}: {problem}; get the rest with: {shlex.join(self.remedy)}")

    def clusters(self, pages: Rows, compute: Compute) -> Codes:
        """Gives each place the row that stands for its image's cluster, in which its copies are too."""
        rows, places = np.unique(pages, return_inverse=True)
        places = places.reshape(pages.shape)
        is_image = rows >= 0
        clusters = np.where(is_image, self.pool.clusters(np.maximum(rows, 0)), -1)
        if compute.can(Ability.RANK):
            vectors = compute.embed_rows(self.pool.collection, np.maximum(rows, 0))
            clusters = joined_by_pairs(clusters, copies_on_pages(np.where(pages >= 0, places, -1), vectors))
        return np.asarray(clusters[places])

    @cached_property
    def items(self) -> ImageSet:
        """What a result counts: the rows of the data, or else the start of the sample. It shows no estimates."""
        if self.pool.images is not None and self.pool.images.attributes and not self.is_estimated:
            return self.pool.images
        named = () if self.labels is None or self.is_estimated else self.attributes
        size = min([MOST_LISTED, *(self.sample(attribute).size for attribute in named)])
        rows = self.shuffled[:size]
        cells = {}
        for attribute in named:
            groups = self.groups(attribute)
            cells[attribute] = [groups[code] if code >= 0 else None for code in self.codes(attribute, rows)]
        return self.pool.image_set(rows, self.pool.split, cells)

    @cached_property
    def _samples(self) -> dict[str, Sample]:
        return {}
