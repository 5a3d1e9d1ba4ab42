"""A job's view of its data: splits, samples, and what must be left out."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.data.datasets import NAMED_SETS, read_named
from unskew.data.demographics import in_groups
from unskew.data.images.downloads import Downloads
from unskew.data.images.locating import Located, locate_images
from unskew.data.images.repeats import one_row_each
from unskew.data.items import CAPTIONS, ImageSet, TextSet
from unskew.data.listing import Listing
from unskew.data.sampling import stratified_sample
from unskew.data.seen import Exposure, SeenError
from unskew.data.source import Data
from unskew.data.spelling import fold
from unskew.data.splits import DIVISION_VERSION, SPLITS, TRAIN, in_later_split, split_of
from unskew.data.text.prompts import PromptSet, choose_prompts
from unskew.errors import InputError, JobError, suggest
from unskew.storage.hashing import digest, digest_of
from unskew.storage.home import Home

_LEARNING_SPLITS = ("fit", "select")


class _Selection(NamedTuple):
    """The rows that are still in, and how many have been left out for each reason."""

    rows: pa.Table
    left_out: dict[str, int]


@dataclass(frozen=True)
class Catalog:
    """Benchmarks and methods get their images, texts and prompts from here, so that all obey the same splits."""

    home: Home
    seed: int = 0
    divided: frozenset[str] = frozenset()
    """The data and prompts that this job learns from or selects on. Those that are unsplit get divided."""
    division: int = DIVISION_VERSION
    """It is lower for a stored sweep, which goes on with the items that it began with."""
    seen: Exposure = field(default_factory=Exposure)
    """It is left out of everything that this catalog gives."""
    absent: Mapping[str, str] = field(default_factory=dict)
    """By path, the images that some model's stored embeddings lack."""
    rejected: Mapping[str, str] = field(default_factory=dict)
    """By path, the images that encoding found unusable, with reasons."""
    needs_files: bool = True
    """It is False where every model has stored embeddings, so that an image is only a name."""
    stored_texts: Mapping[str, str] | None = None
    """Where some models are stored embeddings: the texts that all of those hold, each under its folded form."""
    comparing: bool = False
    """Whether the job compares models, so that benchmarks also measure what a change may have cost."""
    refitting: bool = False
    """Whether `fit` also holds select, as it may once nothing is left to choose."""
    retry_downloads: bool = False
    readers: Mapping[str, Any] = field(default_factory=dict)
    """The models that read stories, by their references."""
    listings: dict[Data, Listing] = field(default_factory=dict)
    """All the data that has been read so far."""
    _splits: dict[tuple[Data, bool, bool], pa.Table] = field(default_factory=dict)
    """What `rows` has given so far, by its arguments."""

    def images(
        self,
        data: Data,
        split: str,
        *,
        wants: Sequence[str],
        limit: int | None,
        max_rejected: float,
        only: Sequence[str] | None = None,
        also: Sequence[str] = (),
    ) -> ImageSet:
        """Gives one split, with the attributes (`a*b` for an intersection), `label` or CAPTIONS that the caller wants.

        `only` has the groups of the first attribute that are kept. `also` has more attributes, which do not shape a
        sample.
        """
        listing = self._listing_for(data, split)
        if listing.is_text:
            raise InputError(f"{data} holds text, and images are needed here")
        attributes = [name for name in wants if name != CAPTIONS]
        labels = {name: self._labels(data, name) for name in attributes}
        labels |= {name: in_groups(name, self._labels(data, name)) for name in also if name not in labels}
        if CAPTIONS in wants and not listing.captioned:
            raise InputError(f"{data} has no captions; a table needs a 'caption' or a 'query' column")

        selection = self._select(data, split, labels, only)
        if not self._counts_every_row(data, split):
            selection = _without_repeats(selection, list(labels))
        rows, left_out = self._sample(selection, attributes, limit)
        images = ImageSet(data.ref, self._name_of(split), _offered(rows), tuple(labels), left_out)

        paths = rows["path"].to_pylist()
        images = images.rejecting([self.absent.get(path) for path in paths])
        captions_are_optional = listing.queries and split != "fit"
        if CAPTIONS in wants and not captions_are_optional:
            images = images.rejecting([None if captions else "no caption" for captions in rows["captions"].to_pylist()])
        if "label" in wants:
            images = images.rejecting([None if label else "no label" for label in rows["@label"].to_pylist()])
        images.require_enough(max_rejected, InputError)
        images = images.rejecting([self.rejected.get(path) for path in paths])
        images.require_enough(max_rejected, JobError)
        return images

    def texts(
        self,
        data: Data,
        split: str,
        *,
        wants: Sequence[str] = (),
        limit: int | None = None,
        only: Sequence[str] | None = None,
    ) -> TextSet:
        """Gives one split of text data, with the attributes that the caller wants. `only` is as for `images`."""
        listing = self._listing_for(data, split)
        if not listing.is_text:
            raise InputError(f"{data} holds images, and text is needed here")
        labels = {name: self._labels(data, name) for name in wants}
        rows, left_out = self._sample(self._select(data, split, labels, only), wants, limit)
        return TextSet(data.ref, self._name_of(split), _offered(rows), tuple(labels), left_out, unit=listing.unit)

    def prompts(self, ref: str, split: str) -> PromptSet:
        return choose_prompts(
            ref,
            self._splits_in(split),
            divided=self._is_divided(ref, split),
            seen=self.seen,
            data=self.home.data,
            by_line=self.division == 1,
        )

    def listing(self, data: Data) -> Listing:
        """Reads the data's own description of its items, once for the job. No image is opened."""
        if data not in self.listings:
            if data.ref in NAMED_SETS:
                self.listings[data] = read_named(data.ref, self.home, download=data.download)
            else:
                self.listings[data] = data.read(self.home.cache)
        return self.listings[data]

    def groups(self, data: Data, attribute: str) -> list[str]:
        """Gives the labels that an attribute has anywhere in the data. No image is opened."""
        return sorted(self._labels(data, attribute).drop_null().unique().to_pylist(), key=str.casefold)

    def sizes(self, data: Data) -> dict[str, int]:
        """Counts the items in each split. A training part that the job does not use is neither opened nor divided."""
        if data.ref in self.divided:
            counts = Counter(self.rows(data, divided=True, only_confirm=False)["split"].to_pylist())
        else:
            counts = Counter(part or "confirm" for part in self.listing(data).rows["part"].to_pylist())
        return {split: counts[split] for split in (TRAIN, *SPLITS) if counts[split]}

    def rows(self, data: Data, *, divided: bool, only_confirm: bool) -> pa.Table:
        """Gives the listing's rows in hash order, each with its hash and cluster, and with three more columns.

        `row` is its number in the listing. `split` is its split. `repeat` says whether it, or its cluster, is in a
        later split too. With `only_confirm`, the other parts are not even opened.
        """
        key = (data, divided, only_confirm)
        if key not in self._splits:
            self._splits[key] = _with_splits(self._hashed_rows(data, only_confirm=only_confirm), divided=divided)
        return self._splits[key]

    def embeddable(self, text: str) -> str | None:
        """Gives the text in a spelling that every model can embed, if there is one."""
        return text if self.stored_texts is None else self.stored_texts.get(fold(text))

    def require_trainable(self, data: Data) -> None:
        """A named set's terms are checked without reading it, and so before any download."""
        terms = NAMED_SETS[data.ref].terms if data.ref in NAMED_SETS else self.listing(data).terms
        if terms and not terms.training:
            raise InputError(f"{data}'s terms forbid training, so nothing may be fitted or selected on it")

    def _listing_for(self, data: Data, split: str) -> Listing:
        if split in _LEARNING_SPLITS:
            self.require_trainable(data)
        return self.listing(data)

    def _is_divided(self, ref: str, split: str) -> bool:
        return ref in self.divided or split in _LEARNING_SPLITS

    def _splits_in(self, split: str) -> tuple[str, ...]:
        """The splits that a caller gets when it asks for this one."""
        if split == "all":
            return SPLITS
        if split == "fit" and self.refitting:
            return ("fit", "select")
        return (split,)

    def _name_of(self, split: str) -> str:
        return "fit+select" if split == "fit" and self.refitting else split

    def _counts_every_row(self, data: Data, split: str) -> bool:
        """Published figures count a named set's repeated images each time. So did division 1, in fit and select."""
        return data.ref in NAMED_SETS or (split in _LEARNING_SPLITS and self.division == 1)

    def _labels(self, data: Data, attribute: str) -> pa.Array:
        """Each listed row's group. In an intersection, a row that lacks one of the labels has none."""
        labels = self.listing(data).labels
        columns = []
        for name in attribute.split("*"):
            if name not in labels.column_names:
                raise InputError(f"{data} has no column {name!r}; {suggest(name, labels.column_names)}")
            columns.append(labels[name].to_pylist())
        return pa.array([None if None in row else "*".join(row) for row in zip(*columns, strict=True)], pa.string())

    def _hashed_rows(self, data: Data, *, only_confirm: bool) -> pa.Table:
        listing = self.listing(data)
        rows = listing.rows.append_column("row", pa.array(np.arange(len(listing.rows))))
        if only_confirm:
            rows = rows.filter(_is_in(rows["part"], (None, "confirm")))
        if listing.is_text:
            return rows
        located = self._locate(data, rows)
        return _with_text_columns(
            rows.drop_columns("url"), path=located.paths, hash=located.hashes, problem=located.problems
        )

    def _locate(self, data: Data, rows: pa.Table) -> Located:
        memory = self.home.cache / "files" / f"{digest_of(data.ref)}.parquet"
        downloads = Downloads(self.home.downloads / "pictures", self.retry_downloads)
        return locate_images(rows, memory, downloads, may_download=data.download, needs_files=self.needs_files)

    def _select(self, data: Data, split: str, labels: Mapping[str, pa.Array], only: Sequence[str] | None) -> _Selection:
        """The split's rows with their labels, but for those in a later split or in a cluster that a model has seen."""
        every_row = self.rows(data, divided=self._is_divided(data.ref, split), only_confirm=split == "confirm")
        rows = every_row.filter(_is_in(every_row["split"], self._splits_in(split)))
        for attribute, groups in labels.items():
            rows = rows.append_column(f"@{attribute}", groups.take(rows["row"]))
        if only:
            first_attribute = next(iter(labels))
            self._require_groups(data, first_attribute, only)
            rows = rows.filter(_is_in(rows[f"@{first_attribute}"], only))

        is_repeat = np.array(rows["repeat"], dtype=bool) & (split != "all")
        is_seen = _is_in(rows["cluster"], self._seen_clusters(every_row)) & ~is_repeat
        rows = rows.filter(~(is_repeat | is_seen))
        if not len(rows):
            raise self._nothing_left(data, split, any_seen=bool(is_seen.any()))
        return _Selection(rows, {"in_later_split": int(is_repeat.sum()), "seen_pictures": int(is_seen.sum())})

    def _require_groups(self, data: Data, attribute: str, groups: Sequence[str]) -> None:
        known = self.groups(data, attribute)
        for group in groups:
            if group not in known:
                raise InputError(f"{data} has no {attribute} {group!r}; {suggest(group, known)}")

    def _seen_clusters(self, rows: pa.Table) -> set[str]:
        if not self.seen.images:
            return set()
        items = zip(*(rows[name].to_pylist() for name in ("cluster", "hash", "id")), strict=True)
        return {cluster for cluster, content_hash, item_id in items if self.seen.holds(content_hash, item_id)}

    def _nothing_left(self, data: Data, split: str, *, any_seen: bool) -> InputError:
        listing = self.listing(data)
        problem = f"{data} has no {split} {listing.unit}"
        advice = "" if listing.is_text else "; add images, or set the split of each"
        if any_seen:
            return SeenError(f"{problem} that the models have not seen{advice}")
        return InputError(f"{problem} among its {len(listing.rows)}{advice}")

    def _sample(self, selection: _Selection, attributes: Sequence[str], limit: int | None) -> _Selection:
        """At most `limit` rows, in which each combination of the attributes' groups keeps its share."""
        rows = selection.rows
        if limit is None or limit >= len(rows):
            return selection
        columns = [rows[f"@{attribute}"].to_pylist() for attribute in attributes]
        strata = list(zip(*columns, strict=True)) if columns else [()] * len(rows)
        chosen = stratified_sample(rows["hash"].to_pylist(), strata, limit, self.seed)
        return _Selection(rows.take(chosen), selection.left_out | {"past_limit": len(rows) - limit})


def _with_splits(rows: pa.Table, *, divided: bool) -> pa.Table:
    """Adds `split` and `repeat`, and sorts by hash. An item in no cluster is a cluster by itself."""
    ids, hashes, parts, clusters = (rows[name].to_pylist() for name in ("id", "hash", "part", "cluster"))
    clusters = [cluster or content_hash for cluster, content_hash in zip(clusters, hashes, strict=True)]
    splits = [split_of(part, cluster, divided=divided) for part, cluster in zip(parts, clusters, strict=True)]
    is_repeat = in_later_split(hashes, splits) | in_later_split(clusters, splits)
    rows = _with_text_columns(rows, cluster=clusters, split=splits).append_column("repeat", pa.array(is_repeat))
    keys = [digest(f"{content_hash}:{item_id}".encode()) for content_hash, item_id in zip(hashes, ids, strict=True)]
    return rows.take(np.argsort(keys))


def _without_repeats(selection: _Selection, attributes: Sequence[str]) -> _Selection:
    distinct = one_row_each(selection.rows, [f"@{attribute}" for attribute in attributes])
    dropped = {"repeated": distinct.repeated, "conflicting_labels": distinct.conflicts}
    return _Selection(distinct.rows, selection.left_out | dropped)


def _offered(rows: pa.Table) -> pa.Table:
    return rows.drop_columns(["row", "split", "repeat", "part"])


def _is_in(column: pa.ChunkedArray, values: Container[str | None]) -> NDArray[np.bool_]:
    return np.array([cell in values for cell in column.to_pylist()], dtype=bool)


def _with_text_columns(rows: pa.Table, **columns: Sequence[str | None]) -> pa.Table:
    """Replaces or adds these columns."""
    existing = dict(zip(rows.column_names, rows.columns, strict=True))
    return pa.table(existing | {name: pa.array(cells, pa.string()) for name, cells in columns.items()})
