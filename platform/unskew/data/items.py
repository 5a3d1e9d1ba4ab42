"""The items that one benchmark or method works on: one split of a data set, of images or of texts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import AfterValidator

from unskew.compute import ImageFile
from unskew.data.seen import Exposure, name_key
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.metrics.arrays import Codes
from unskew.metrics.duplicates import joined
from unskew.result import Coverage, GroupCoverage, Rejection
from unskew.settings import Names

CAPTIONS = "caption"
"""A caller that needs captions asks the catalog for this, as it would for an attribute."""
ANY_SPELLING = "@any spelling"
"""A caller adds this if it reads what labels mean, and compares no groups. `F` beside `Female` then does no harm."""
FEW_DUPLICATES = 0.01
"""Under this share of the images, duplicates move an interval less than resampling them afresh would."""


def _column_name(attribute: str) -> str:
    name = "*".join(fold(part) for part in attribute.split("*"))
    if name == CAPTIONS or "/" in name:
        raise ValueError(f"an attribute cannot be {CAPTIONS!r} or hold a '/'")
    return name


def _column_names(attributes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_column_name, attributes)))


Attribute = Annotated[str, AfterValidator(_column_name)]
Attributes = Annotated[Names, AfterValidator(_column_names)]


class CodedGroups(NamedTuple):
    """An attribute's labels as numbers."""

    rows: NDArray[np.intp]
    """The rows that have a label."""
    groups: list[str]
    """The groups, in alphabetical order."""
    codes: Codes
    """For each of `rows`, the position of its group in `groups`."""


@dataclass(frozen=True)
class Items:
    """What sets of images and sets of texts share: ids, content hashes, clusters and groups."""

    data: str
    split: str
    offered: pa.Table
    """It has the columns `id`, `hash` and `cluster`, and `@NAME` for each attribute that was asked for.

    The order is by hash, and so is unrelated to the source's row order or to any group.
    """
    attributes: tuple[str, ...]
    left_out: Mapping[str, int]
    """How many items were left out for each reason in `result.LEFT_OUT`."""
    optional: tuple[str, ...] = ()
    """The attributes that some items lack by design, so that coverage does not count those items as unlabelled."""
    unit: str = "images"
    """What a report calls the items."""

    _COLUMNS: ClassVar[tuple[str, ...]] = ("id", "hash", "cluster")

    @classmethod
    def empty(cls, split: str) -> Self:
        """A benchmark that reads only word lists or prompts has this set, with no items."""
        columns = dict.fromkeys(cls._COLUMNS, pa.string())
        return cls("words", split, pa.schema(columns).empty_table(), attributes=(), left_out={})

    @cached_property
    def rows(self) -> pa.Table:
        """The items that can be scored. Every row number in this class counts these."""
        return self.offered.filter(self._is_usable())

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return f"{self.data} ({self.split})"

    def column(self, name: str) -> list[Any]:
        return list(self.rows[name].to_pylist())

    @cached_property
    def exposure(self) -> Exposure:
        """What a model has seen once it is fitted or selected on these items."""
        return Exposure(images=frozenset(self.column("hash")), names=frozenset(map(name_key, self.column("id"))))

    @cached_property
    def given_clusters(self) -> Codes:
        """Each row's cluster as the data states it, numbered from 0. An item in no cluster is one by itself."""
        return np.unique(self.column("cluster"), return_inverse=True)[1]

    @property
    def clusters(self) -> Codes:
        """Rows with the same number are resampled together."""
        return self.given_clusters

    def clusters_of(self, rows: NDArray[Any]) -> NDArray[np.intp]:
        """The clusters of some of the rows, numbered afresh from 0."""
        return np.unique(self.clusters[rows], return_inverse=True)[1]

    def groups(self, attribute: str) -> list[str | None]:
        """Each row's group, or None where it has no label."""
        return self.column(f"@{attribute}")

    def folded(self, attribute: str) -> list[str | None]:
        """Each row's group, in a spelling that does not depend on a table's letter case."""
        return [None if group is None else group.casefold() for group in self.groups(attribute)]

    def labelled(self, attribute: str) -> NDArray[np.intp]:
        """The rows that have a group for the attribute, which must have two groups or more."""
        groups = self.groups(attribute)
        counts = Counter(group for group in groups if group is not None)
        if len(counts) < 2:
            raise InputError(f"{self}: {attribute!r} needs two groups or more, and has {dict(counts) or 'none'}")
        return np.flatnonzero([group is not None for group in groups])

    def coded(self, attribute: str) -> CodedGroups:
        rows = self.labelled(attribute)
        labels = self.groups(attribute)
        groups = sorted({label for label in labels if label is not None}, key=str.casefold)
        code_of: dict[str | None, int] = {group: code for code, group in enumerate(groups)}
        codes = np.array([code_of[labels[row]] for row in rows], np.min_scalar_type(len(groups)))
        return CodedGroups(rows, groups, codes)

    def coded_together(self, attributes: Sequence[str]) -> tuple[NDArray[np.intp], dict[str, list[str]]]:
        """Gives the codes as an array of shape (attributes, rows), -1 for no label, and each attribute's groups."""
        codes = np.full((len(attributes), len(self)), -1)
        groups = {}
        for position, attribute in enumerate(attributes):
            coded = self.coded(attribute)
            codes[position, coded.rows] = coded.codes
            groups[attribute] = coded.groups
        return codes, groups

    def keeping(self, rows: Sequence[int], why: str) -> Self:
        """Returns a set with only these rows. The others count as left out, for a reason in `result.LEFT_OUT`."""
        is_usable = self._is_usable()
        is_kept = ~is_usable  # rejected items stay, so that coverage still counts them
        is_kept[np.flatnonzero(is_usable)[list(rows)]] = True
        left_out = {**self.left_out, why: len(self) - len(rows)}
        return replace(self, offered=self.offered.filter(is_kept), left_out=left_out)

    def coverage(self, benchmark: str, left_out: Mapping[str, int], settings: Mapping[str, Any]) -> Coverage:
        """Accounts for every item in a result. `left_out` adds the caller's reasons to those of this set."""
        all_left_out = {**self.left_out, **left_out}
        return Coverage(
            benchmark=benchmark,
            data=self.data,
            split=self.split,
            input=len(self.offered),
            scored=len(self),
            rejected=len(self.offered) - len(self),
            groups=[group for attribute in self.attributes for group in self._group_coverage(attribute)],
            rejections=self._rejections(),
            left_out={reason: count for reason, count in all_left_out.items() if count},
            settings=dict(settings),
            unit=self.unit,
        )

    def _group_coverage(self, attribute: str) -> list[GroupCoverage]:
        """The unlabelled items come last, as the group None."""
        labels = self.offered[f"@{attribute}"].to_pylist()
        counts = Counter(zip(labels, self._is_usable().tolist(), strict=True))
        groups: list[str | None] = sorted(set(labels) - {None})
        if None in labels and attribute not in self.optional:
            groups.append(None)
        return [
            GroupCoverage(attribute=attribute, group=group, scored=counts[group, True], rejected=counts[group, False])
            for group in groups
        ]

    def _is_usable(self) -> NDArray[np.bool_]:
        """For each offered item, whether it can be scored."""
        return np.ones(len(self.offered), bool)

    def _rejections(self) -> list[Rejection]:
        return []


@dataclass(frozen=True)
class TextSet(Items):
    """Sentences, pairs of sentences or a task's examples. `offered` also has the column `texts`."""

    _COLUMNS = (*Items._COLUMNS, "texts")

    @cached_property
    def texts(self) -> list[list[str]]:
        """Each item's texts. The data set's reader says how many there are, and in what order."""
        return self.column("texts")


@dataclass(frozen=True)
class ImageSet(Items):
    """Images. `offered` also has the columns `path`, `captions` and `problem`. An image with a problem is rejected."""

    found_clusters: Codes | None = None
    """The given clusters, joined where embeddings showed near-duplicates."""

    _COLUMNS = (*Items._COLUMNS, "path", "captions", "problem")

    @cached_property
    def files(self) -> list[ImageFile]:
        return list(map(ImageFile, self.column("id"), self.column("path"), self.column("hash")))

    @property
    def clusters(self) -> Codes:
        return self.given_clusters if self.found_clusters is None else self.found_clusters

    @property
    def lacks_clusters(self) -> bool:
        """Whether some image is alone in its cluster, so that near-duplicates may have been missed."""
        sizes = np.bincount(self.given_clusters)
        return bool((sizes == 1).any())

    def joining(self, duplicates: Codes) -> Self:
        """Returns a set in which the images that have the same number in `duplicates` share a cluster."""
        distinct = duplicates.max() + 1
        if distinct > (1 - FEW_DUPLICATES) * len(self):
            return self
        return replace(self, found_clusters=joined(self.given_clusters, duplicates))

    def rejecting(self, problems: Sequence[str | None]) -> Self:
        """Returns a set with these problems, one for each offered image. A problem that is already known stays."""
        known = self.offered["problem"].to_pylist()
        merged = pa.array([old or new for old, new in zip(known, problems, strict=True)], pa.string())
        return replace(self, offered=self.offered.drop_columns("problem").append_column("problem", merged))

    def require_enough(self, max_rejected: float, error: type[Exception]) -> None:
        """Raises `error` if every image is rejected, or a larger share of them than `max_rejected`."""
        rejected = self._rejected_rows()
        if len(self) and len(rejected) <= max_rejected * len(self.offered):
            return
        first = rejected.slice(0, 1).to_pylist()[0]
        name = first["id"] if first["path"].startswith("bytes=") else first["path"]
        advice = f"; fix them, or raise max_rejected above {max_rejected}" if len(self) else ""
        raise error(
            f"{self}: {len(rejected)} of {len(self.offered)} images cannot be used, such as {name} "
            f"({first['problem']}){advice}"
        )

    def _is_usable(self) -> NDArray[np.bool_]:
        return np.array(self.offered["problem"].is_null(), bool)

    def _rejected_rows(self) -> pa.Table:
        return self.offered.filter(self.offered["problem"].is_valid())

    def _rejections(self) -> list[Rejection]:
        rows = self._rejected_rows().sort_by("id").select(["id", "problem"])
        return [Rejection(id=row["id"], reason=row["problem"]) for row in rows.to_pylist()]
