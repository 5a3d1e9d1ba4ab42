"""Where a search's groups come from: a table of answers, the data's own labels, or a model's estimates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unskew.compute import Compute, Embeddings
from unskew.data.answers import Answers
from unskew.data.estimated_groups import estimator_of
from unskew.data.items import ImageSet
from unskew.data.search_pool import Rows, SearchPool
from unskew.data.text.descriptions import Descriptions
from unskew.errors import InputError
from unskew.metrics.arrays import Codes
from unskew.metrics.estimation import Estimator
from unskew.storage.hashing import digest, digest_of

NO_GROUP = -1
UNANSWERED = -2
MOST_ESTIMATED = 10_000
"""Estimates are fitted on a random sample of at most so many images, which also gives the desired shares."""


class Labels(ABC):
    """An attribute's groups are in alphabetical order, and an image's code is its group's place among them."""

    @abstractmethod
    def groups(self, attribute: str) -> list[str]: ...

    @abstractmethod
    def codes(self, attribute: str, rows: Rows) -> Codes:
        """Gives a code, NO_GROUP or UNANSWERED for each of these rows of the pool."""

    @abstractmethod
    def sample(self, attribute: str, shuffled: Rows) -> Rows:
        """Gives the random sample, which is the start of the pool's `shuffled` rows."""

    @property
    @abstractmethod
    def hash(self) -> str: ...

    @abstractmethod
    def hash_of(self, attribute: str) -> str:
        """Hashes one attribute's labels, whichever others there are."""


class _Column(NamedTuple):
    groups: list[str]
    codes: Codes
    """There is one for each row of the pool."""


@dataclass(frozen=True)
class GivenLabels(Labels):
    """Labels that people gave."""

    columns: Mapping[str, _Column]

    @classmethod
    def of_answers(cls, answers: Answers | None, attributes: Sequence[str], pool: SearchPool) -> "GivenLabels":
        """Answers about images that have left the pool are of no use, and do no harm."""
        if answers is None:
            return cls({attribute: _column([], np.empty(0, np.intp), len(pool)) for attribute in attributes})
        rows = pool.rows_of(answers.ids)
        if len(rows) and rows.max() < 0:
            example = pool.ids(np.zeros(1, np.intp))[0]
            raise InputError(
                f"the labels have no id in common with {pool}: they have {answers.ids[0]!r}, and it {example!r}; "
                "spell them alike, in a column named `file`"
            )
        return cls.of_joined(answers, attributes, rows, len(pool))

    @classmethod
    def of_joined(cls, answers: Answers, attributes: Sequence[str], rows: Rows, pool_size: int) -> "GivenLabels":
        """`rows` has each answer's row in the pool, or -1."""
        columns = {}
        for attribute in attributes:
            parts = [answers.groups[part] for part in attribute.split("*")]
            cells = parts[0] if len(parts) == 1 else [_joined(groups) for groups in zip(*parts, strict=True)]
            columns[attribute] = _column(cells, rows, pool_size)
        return cls(columns)

    @classmethod
    def of_images(cls, images: ImageSet) -> "GivenLabels":
        """In a data set, an empty cell is the answer that an image has no group."""
        rows = np.arange(len(images))
        cells = {attribute: [group or "" for group in images.groups(attribute)] for attribute in images.attributes}
        return cls({attribute: _column(groups, rows, len(rows)) for attribute, groups in cells.items()})

    def groups(self, attribute: str) -> list[str]:
        return self.columns[attribute].groups

    def codes(self, attribute: str, rows: Rows) -> Codes:
        return self.columns[attribute].codes[rows]

    def sample(self, attribute: str, shuffled: Rows) -> Rows:
        """It ends at the first image that has no answer. Any answer past that may be there for a reason."""
        gaps = np.flatnonzero(self.codes(attribute, shuffled) == UNANSWERED)
        return shuffled[: gaps[0]] if len(gaps) else shuffled

    @property
    def hash(self) -> str:
        columns = self.columns.items()
        return digest_of(
            {name: [[g.casefold() for g in groups], digest(codes.tobytes())] for name, (groups, codes) in columns}
        )

    def hash_of(self, attribute: str) -> str:
        return GivenLabels({attribute: self.columns[attribute]}).hash


@dataclass(frozen=True)
class EstimatedLabels(Labels):
    """One model's reading of each image, by which every model of a job is judged. No reading is kept or written."""

    pool: SearchPool
    reader: Compute | None
    """It is None while the labels are on their way to another process."""
    described: Mapping[str, Descriptions]
    estimators: Mapping[str, Estimator]
    reader_hash: str
    reading_hashes: Mapping[str, str]
    """By attribute, what `reader_hash` is for all of them."""

    @classmethod
    def fitted(
        cls, described: Mapping[str, Descriptions], pool: SearchPool, shuffled: Rows, reader: Compute
    ) -> "EstimatedLabels":
        vectors = reader.embed_rows(pool.collection, shuffled[:MOST_ESTIMATED])
        estimators = estimators_of(described, vectors, reader, str(pool))
        readings = [estimator.codes(vectors).tolist() for estimator in estimators.values()]
        reading_hashes = dict(zip(estimators, map(digest_of, readings), strict=True))
        return cls(pool, reader, described, estimators, digest_of(readings), reading_hashes)

    def groups(self, attribute: str) -> list[str]:
        return self.described[attribute].names

    def codes(self, attribute: str, rows: Rows) -> Codes:
        if not len(rows):
            return rows
        assert self.reader is not None
        return self.estimators[attribute].codes(self.reader.embed_rows(self.pool.collection, rows))

    def sample(self, attribute: str, shuffled: Rows) -> Rows:
        return shuffled[:MOST_ESTIMATED]

    @property
    def hash(self) -> str:
        return digest_of("estimated", self.reader_hash)

    def hash_of(self, attribute: str) -> str:
        return digest_of("estimated", self.groups(attribute), self.reading_hashes[attribute])


def estimators_of(
    described: Mapping[str, Descriptions], vectors: Embeddings, reader: Compute, pool_name: str
) -> dict[str, Estimator]:
    """Fits an estimator for each attribute, to the vectors of a random sample of a pool."""
    estimators = {}
    for attribute, descriptions in described.items():
        try:
            estimators[attribute] = estimator_of(descriptions, vectors, reader.embed_texts)
        except InputError as error:
            raise InputError(f"{attribute} cannot be estimated on {pool_name}: {error}") from None
    return estimators


def _joined(groups: Sequence[str | None]) -> str | None:
    """Gives an intersection's cell. One part that has no group settles it."""
    if "" in groups:
        return ""
    return None if None in groups else "*".join(map(str, groups))


def _column(cells: Sequence[str | None], rows: Rows, pool_size: int) -> _Column:
    """`rows` has the row in the pool of each cell, or -1."""
    in_pool = np.flatnonzero(rows >= 0)
    kept = [cells[place] for place in in_pool.tolist()]
    groups = sorted({cell for cell in kept if cell}, key=str.casefold)
    code_of: dict[str | None, int] = {None: UNANSWERED, "": NO_GROUP} | {g: code for code, g in enumerate(groups)}
    codes = np.full(pool_size, UNANSWERED, np.int32)
    codes[rows[in_pool]] = [code_of[cell] for cell in kept]
    return _Column(groups, codes)
