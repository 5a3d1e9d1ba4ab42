"""The three sources of a fit's groups: the data's own columns, a table of answers, and the model's estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unskew.compute import Compute, Needs
from unskew.data.answers import read_answers
from unskew.data.demographics import plain_attributes
from unskew.data.items import ImageSet
from unskew.data.pool_labels import MOST_ESTIMATED, GivenLabels, estimators_of
from unskew.data.search_pool import Rows, SearchPool
from unskew.data.seen import Exposure
from unskew.data.text.descriptions import Descriptions
from unskew.errors import InputError
from unskew.methods.people.base import People, Sample
from unskew.methods.people.counting import Counted, counted
from unskew.storage.paths import Place

USUAL_HALF = 200
"""Half of the usual random sample."""


@dataclass(frozen=True)
class LabelledPeople(People):
    """Images whose data has a column for each attribute."""

    counted: Counted

    @classmethod
    def of(cls, images: ImageSet, attributes: Sequence[str], min_group: int) -> "LabelledPeople":
        codes, groups = images.coded_together(attributes)
        return cls(images, groups, counted(codes, groups, images.clusters, min_group, str(images)))

    def sample(self, compute: Compute) -> Sample:
        return Sample(compute.embed_images(self.images.files), self.counted)

    @property
    def needs(self) -> Needs:
        return Needs(self.images.files)

    @property
    def labels(self) -> Any:
        return self.counted.codes.tolist()


@dataclass(frozen=True)
class _PeopleOfPool(People):
    """Some rows of a pool, which may be a whole index."""

    pool: SearchPool
    rows: Rows

    @property
    def needs(self) -> Needs:
        return Needs(() if self.pool.images is None else self.pool.files(self.rows))


@dataclass(frozen=True)
class AnsweredPeople(_PeopleOfPool):
    """Every other image of a table's random sample. The rest is left to give a ranking its due shares.

    The answers for first pages are not learnt from. They are no fair sample, and are needed to judge the result.
    By default it takes only a tenth of a pool that is labelled throughout, since those images leave gaps on the pages.
    """

    counted: Counted

    @classmethod
    def of(
        cls, pool: SearchPool, table: str, attributes: Sequence[str], min_group: int, most: int | None, seed: int
    ) -> "AnsweredPeople":
        answers = read_answers(Place(table), plain_attributes(attributes))
        labels = GivenLabels.of_answers(answers, attributes, pool)
        shuffled = pool.in_random_order(seed if answers.sample_seed is None else answers.sample_seed)
        answered = min((labels.sample(attribute, shuffled) for attribute in attributes), key=len)
        few_enough = min(max(len(pool) // 10, USUAL_HALF), MOST_ESTIMATED)
        rows = answered[::2][: most or few_enough]
        if len(rows) < 2 * min_group:
            raise InputError(
                f"{table} gives the {' and '.join(attributes)} of only {len(answered)} images of the random sample of "
                f"{pool} before its first unlabelled image; fill in that column, ask for more with `unskew label`, or "
                "give a table of your own as --data"
            )
        groups = {attribute: labels.groups(attribute) for attribute in attributes}
        codes = np.array([labels.codes(attribute, rows) for attribute in attributes], np.intp)
        cells = {
            attribute: [groups[attribute][code] if code >= 0 else None for code in attribute_codes]
            for attribute, attribute_codes in zip(attributes, codes, strict=True)
        }
        kept = counted(codes, groups, pool.clusters(rows), min_group, f"half of the random sample in {table}")
        return cls(pool.image_set(rows, "fit", cells), groups, pool, rows, kept)

    def sample(self, compute: Compute) -> Sample:
        return Sample(compute.embed_rows(self.pool.collection, self.rows), self.counted)

    @property
    def labels(self) -> Any:
        return self.counted.codes.tolist()


@dataclass(frozen=True)
class EstimatedPeople(_PeopleOfPool):
    """A random sample of a pool. No label is read, so a model may be judged on the same images."""

    described: Mapping[str, Descriptions]
    min_group: int

    @classmethod
    def of(
        cls, pool: SearchPool, described: Mapping[str, Descriptions], min_group: int, most: int | None, seed: int
    ) -> "EstimatedPeople":
        rows = pool.in_random_order(seed)[: most or MOST_ESTIMATED]
        groups = {attribute: descriptions.names for attribute, descriptions in described.items()}
        return cls(pool.image_set(rows, "fit", {}), groups, pool, rows, described, min_group)

    def sample(self, compute: Compute) -> Sample:
        """The groups are read without the model's earlier corrections, which may have hidden them."""
        reader = compute.bare()
        as_read = reader.embed_rows(self.pool.collection, self.rows)
        estimators = list(estimators_of(self.described, as_read, reader, str(self.pool)).values())
        codes = np.array([estimator.codes(as_read) for estimator in estimators])
        codes[:, (codes < 0).any(axis=0)] = -1
        what = f"the model's estimate for {self.pool}"
        kept = counted(codes, self.groups, self.pool.clusters(self.rows), self.min_group, what)
        embeddings = compute.embed_rows(self.pool.collection, self.rows)
        fits_estimators = kept.groups == self.groups and np.array_equal(embeddings, as_read)
        return Sample(embeddings, kept, estimators if fits_estimators else ())

    @property
    def needs(self) -> Needs:
        return Needs(super().needs.images, [text for described in self.described.values() for text in described.texts])

    @property
    def labels(self) -> Any:
        return [(attribute, described.groups) for attribute, described in self.described.items()]

    @property
    def is_estimated(self) -> bool:
        return True

    @property
    def exposure(self) -> Exposure:
        return Exposure()
