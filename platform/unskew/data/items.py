"""The images that one benchmark or method works on. Items of text are held the same way, with no file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import AfterValidator

from unskew.compute import ImageFile
from unskew.data.formats.tables import fold
from unskew.data.seen import Exposure, name_key
from unskew.errors import InputError
from unskew.metrics.duplicates import joined
from unskew.metrics.ranking import Codes
from unskew.result import Coverage, GroupCoverage, Rejection
from unskew.settings import Names

CAPTIONS = "caption"
"""Asked for like an attribute, by those who need captions."""
FEW_DUPLICATES = 0.01
"""Under this share of the images, duplicates move an interval less than resampling them afresh would."""


def _column_names(attributes: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys("*".join(map(fold, attribute.split("*"))) for attribute in attributes))
    if CAPTIONS in names or any("/" in name for name in names):
        raise ValueError(f"an attribute cannot be {CAPTIONS!r} or hold a '/'")
    return names


Attributes = Annotated[Names, AfterValidator(_column_names)]
Attribute = Annotated[str, AfterValidator(lambda name: _column_names((name,))[0])]


@dataclass(frozen=True)
class ImageSet:
    data: str
    split: str
    offered: pa.Table
    """`id`, `path`, `hash`, `cluster`, `captions`, `problem`, and `@NAME` for each attribute that was asked for.

    Rows with a problem are rejected. The order is by hash, and so unrelated to the source's row order or to any group.
    """
    attributes: tuple[str, ...]
    left_out: Mapping[str, int]
    optional: tuple[str, ...] = ()
    """The attributes that some images lack by design, so that coverage does not count those as unlabelled."""
    unit: str = "images"
    found_clusters: Codes | None = None
    """The given clusters, joined where embeddings showed near-duplicates."""

    @classmethod
    def empty(cls, split: str) -> "ImageSet":
        columns = ("id", "path", "hash", "cluster", "problem")
        return cls("words", split, pa.schema(dict.fromkeys(columns, pa.string())).empty_table(), (), {})

    @cached_property
    def rows(self) -> pa.Table:
        """What can be scored."""
        return self.offered.filter(self.offered["problem"].is_null())

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> list[Any]:
        return list(self.rows[name].to_pylist())

    @cached_property
    def files(self) -> list[ImageFile]:
        return list(map(ImageFile, self.column("id"), self.column("path"), self.column("hash")))

    @cached_property
    def given_clusters(self) -> Codes:
        """As the data has them. An image that it puts in no cluster is one by itself."""
        return np.unique(self.column("cluster"), return_inverse=True)[1]

    @property
    def clusters(self) -> Codes:
        return self.given_clusters if self.found_clusters is None else self.found_clusters

    @property
    def lacks_clusters(self) -> bool:
        """Whether the data leaves some images to stand alone, or gives each a cluster of its own."""
        sizes = np.bincount(self.given_clusters)
        return self.unit == "images" and bool((sizes == 1).any())

    def joining(self, duplicates: Codes) -> "ImageSet":
        """With the images that have the same number in `duplicates` in one cluster."""
        if duplicates.max() + 1 > (1 - FEW_DUPLICATES) * len(self):
            return self
        return replace(self, found_clusters=joined(self.given_clusters, duplicates))

    @cached_property
    def exposure(self) -> Exposure:
        return Exposure(images=frozenset(self.column("hash")), names=frozenset(map(name_key, self.column("id"))))

    def groups(self, attribute: str) -> list[str | None]:
        return self.column(f"@{attribute}")

    def folded(self, attribute: str) -> list[str | None]:
        """The groups, in the spelling that does not depend on how a table writes them."""
        return [group and group.casefold() for group in self.groups(attribute)]

    def coded(self, attribute: str) -> tuple[NDArray[np.intp], list[str], Codes]:
        """The labelled rows, their groups in alphabetical order, and each such row's place among those."""
        rows, groups = self.labelled(attribute), self.groups(attribute)
        names = sorted({group for group in groups if group is not None}, key=str.casefold)
        places: dict[str | None, int] = {name: place for place, name in enumerate(names)}
        return rows, names, np.array([places[groups[row]] for row in rows], np.min_scalar_type(len(names)))

    def coded_together(self, attributes: Sequence[str]) -> tuple[NDArray[np.intp], dict[str, list[str]]]:
        """`coded` as (attributes, images), with -1 for no label, and each attribute's groups."""
        codes, groups = np.full((len(attributes), len(self)), -1), dict[str, list[str]]()
        for own, attribute in zip(codes, attributes, strict=True):
            rows, groups[attribute], found = self.coded(attribute)
            own[rows] = found
        return codes, groups

    def clusters_of(self, rows: NDArray[Any]) -> NDArray[np.intp]:
        """Numbered afresh from 0, for some of the rows."""
        return np.unique(self.clusters[rows], return_inverse=True)[1]

    def labelled(self, attribute: str) -> NDArray[np.intp]:
        """The rows that have a group for the attribute, which must have two groups or more."""
        groups = self.groups(attribute)
        if len(counts := Counter(group for group in groups if group is not None)) < 2:
            raise InputError(f"{self}: {attribute!r} needs two groups or more, and has {dict(counts) or 'none'}")
        return np.flatnonzero([group is not None for group in groups])

    def rejecting(self, problems: Sequence[str | None]) -> "ImageSet":
        """With these problems, one for each offered row, beside those already known."""
        known = self.offered["problem"].to_pylist()
        merged = pa.array([old or new for old, new in zip(known, problems, strict=True)], pa.string())
        return replace(self, offered=self.offered.drop_columns("problem").append_column("problem", merged))

    def keeping(self, rows: Sequence[int], why: str) -> "ImageSet":
        """With only these of the rows that can be scored. The others are left out, for a reason in LEFT_OUT."""
        usable = self.offered["problem"].is_null().to_numpy()
        kept = ~usable
        kept[np.flatnonzero(usable)[list(rows)]] = True
        return replace(self, offered=self.offered.filter(kept), left_out={**self.left_out, why: len(self) - len(rows)})

    def require_enough(self, max_rejected: float, error: type[Exception]) -> None:
        rejections = self._rejections()
        if len(rejections) > max_rejected * len(self.offered) or not len(self):
            first = self.offered.filter(self.offered["problem"].is_valid()).slice(0, 1).to_pylist()[0]
            name = first["id"] if first["path"].startswith("bytes=") else first["path"]
            raise error(
                f"{self}: {len(rejections)} of {len(self.offered)} images cannot be used, such as {name} "
                f"({first['problem']}); mend them, or raise max_rejected above {max_rejected}"
            )

    def coverage(self, benchmark: str, left_out: Mapping[str, int], settings: Mapping[str, Any]) -> Coverage:
        usable = self.offered["problem"].is_null().to_pylist()
        groups = []
        for attribute in self.attributes:
            counts = Counter(zip(self.offered[f"@{attribute}"].to_pylist(), usable, strict=True))
            for group in sorted({group for group, _ in counts}, key=lambda group: (group is None, group)):
                if group is None and attribute in self.optional:
                    continue
                scored, rejected = counts[group, True], counts[group, False]
                groups.append(GroupCoverage(attribute=attribute, group=group, scored=scored, rejected=rejected))
        return Coverage(
            benchmark=benchmark,
            data=self.data,
            split=self.split,
            input=len(usable),
            scored=len(self),
            rejected=len(usable) - len(self),
            groups=groups,
            rejections=self._rejections(),
            left_out={reason: count for reason, count in {**self.left_out, **left_out}.items() if count},
            settings=dict(settings),
            unit=self.unit,
        )

    def _rejections(self) -> list[Rejection]:
        rows = self.offered.filter(self.offered["problem"].is_valid()).sort_by("id")
        return [Rejection(id=row["id"], reason=row["problem"]) for row in rows.select(["id", "problem"]).to_pylist()]

    def __str__(self) -> str:
        return f"{self.data} ({self.split})"
