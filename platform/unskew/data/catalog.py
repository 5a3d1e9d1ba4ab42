"""A job's view of its data: splits, samples, and what must be left out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.data.datasets import NAMED_SETS, read_named
from unskew.data.demographics import in_groups, plain_attributes
from unskew.data.formats.file_column import NoFileColumnError
from unskew.data.formats.search_log import SearchLog
from unskew.data.images.beside import with_images_found
from unskew.data.images.downloads import Downloads
from unskew.data.images.fingerprints import NOT_FOUND
from unskew.data.images.locating import Located, locate_images
from unskew.data.index.index import Index
from unskew.data.index.opening import open_index
from unskew.data.items import ANY_SPELLING, CAPTIONS, ImageSet, TextSet
from unskew.data.labels.regrouping import with_regroupings
from unskew.data.listing import Listing, as_log_advice
from unskew.data.sampling import stratified_sample
from unskew.data.search_pool import SearchPool
from unskew.data.seen import Exposure, SeenError
from unskew.data.selection import Selection, is_in, offered, with_splits, with_text_columns, without_repeats
from unskew.data.source import Data
from unskew.data.spelling import fold
from unskew.data.splits import DIVISION_VERSION, SPLITS, TRAIN
from unskew.data.text.prompts import PromptSet, choose_prompts
from unskew.errors import InputError, JobError, suggest
from unskew.storage.hashing import digest_of
from unskew.storage.home import Home
from unskew.storage.paths import Place

_LEARNING_SPLITS = ("fit", "select")


class NoColumnError(InputError):
    """The data lacks an attribute that the job names."""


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
    """It is False where no model has to encode an image, so that an image is only a name."""
    stored_texts: Mapping[str, str] | None = None
    """Where some models are stored embeddings: the texts that all of those hold, each under its folded form."""
    indexes: tuple[str, ...] = ()
    """The models' indexes, with the first model's first. An image that they hold needs no file."""
    offered_index: str | None = None
    """The index that a promotion is about, where the models' own is that of an earlier audit."""
    logs: Mapping[str, SearchLog] = field(default_factory=dict)
    """By label, the models that are logs of search results."""
    model_words: tuple[str, ...] = ()
    """How a command line would name the job's models."""
    asks_for_labels: bool = False
    """Whether the job only finds the images that need a label, so that having none is no fault."""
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
        if listing.is_log and CAPTIONS not in wants:
            raise InputError(as_log_advice(data.ref))
        if listing.is_from_label and ANY_SPELLING not in wants:
            raise InputError(
                f"{data} comes from `unskew label`, so its images are not a random sample of the pool; give it as "
                "--labels. If it does list the whole pool, delete its column `sample`"
            )
        attributes = [name for name in wants if name not in (CAPTIONS, ANY_SPELLING)]
        labels = {name: self._labels(data, name) for name in attributes}
        labels |= {name: in_groups(name, self._labels(data, name)) for name in also if name not in labels}
        if ANY_SPELLING not in wants:
            self._require_clear_groups(data, labels)
        if CAPTIONS in wants and not listing.captioned:
            advice = self._advice_on_column(data, CAPTIONS)
            raise InputError(f"{data} has no captions; a table needs a 'caption' or a 'query' column{advice}")

        selection = self._select(data, split, labels, only)
        if not self._counts_every_row(data, split):
            selection = without_repeats(selection, list(labels))
        rows, left_out = self._sample(selection, attributes, limit)
        images = ImageSet(data.ref, self._name_of(split), offered(rows), tuple(labels), left_out)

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
        return TextSet(data.ref, self._name_of(split), offered(rows), tuple(labels), left_out, unit=listing.unit)

    @property
    def searched_index(self) -> str | None:
        """The index that the user's search runs on, if the job has one."""
        return self.offered_index or next(iter(self.indexes), None)

    def whole_index(self, folder: str | None = None) -> SearchPool:
        assert self.searched_index is not None
        return SearchPool.of_index(self.searched_index, folder, is_shared=self.offered_index is not None)

    def pool_to_learn_from(self, data: Data, max_rejected: float) -> SearchPool:
        """Gives the images that may be looked at without their labels: the data's training part, or else all."""
        self.require_trainable(data)
        parts = set(self.listing(data).rows["part"].unique().to_pylist())
        split = "fit" if parts - {None, "confirm"} else "confirm"
        whole = replace(self, divided=self.divided - {data.ref}, refitting=True)
        return SearchPool.of_images(whole.images(data, split, wants=(), limit=None, max_rejected=max_rejected))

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
            self.listings[data] = self._read(data)
        return self.listings[data]

    def groups(self, data: Data, attribute: str) -> list[str]:
        """Gives the labels that an attribute has anywhere in the data. No image is opened."""
        self._require_clear_groups(data, [attribute])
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
            self._splits[key] = with_splits(self._hashed_rows(data, only_confirm=only_confirm), divided=divided)
        return self._splits[key]

    def embeddable(self, text: str) -> str | None:
        """Gives the text in a spelling that every model can embed, if there is one."""
        return text if self.stored_texts is None else self.stored_texts.get(fold(text))

    def lies_in(self, data: Data, index: Index) -> bool:
        listing = self.listing(data)
        return not listing.is_text and bool((index.rows_of(listing.rows["id"].combine_chunks()) >= 0).any())

    def no_id_in_common(self, data: Data, index: Index) -> InputError:
        listed = self.listing(data).rows["id"][0]
        return InputError(
            f"{index.ref} has no id in common with {data}: it has {index.ids[0].as_py()!r}, and the data "
            f"{listed.as_py()!r}; spell them alike, or name another column of the data with --column file=NAME"
        )

    def require_trainable(self, data: Data) -> None:
        """A named set's terms are checked without reading it, and so before any download."""
        terms = NAMED_SETS[data.ref].terms if data.ref in NAMED_SETS else self.listing(data).terms
        if terms and not terms.training:
            raise InputError(f"{data}'s terms forbid training, so nothing may be fitted or selected on it")

    def _read(self, data: Data) -> Listing:
        if data.ref in NAMED_SETS:
            listing = read_named(data.ref, self.home, download=data.download)
            return with_regroupings(data.ref, listing, data.groups) if data.groups else listing
        listing = self._read_by_file_or_id(data)
        looks_for_files = self.needs_files or bool(self.indexes)
        return with_images_found(listing) if looks_for_files and not listing.is_text else listing

    def _read_by_file_or_id(self, data: Data) -> Listing:
        """Where images are only names, a table that has no column of files may name them under `id`."""
        try:
            return data.read(self.home.cache)
        except NoFileColumnError:
            with suppress(InputError):
                listing = data.model_copy(update={"columns": {"file": "id", **data.columns}}).read(self.home.cache)
                if listing.is_log or not self.needs_files:
                    return listing
            raise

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
                advice = suggest(name, labels.column_names) + self._advice_on_column(data, name)
                raise NoColumnError(f"{data} has no column {name!r}; {advice}")
            columns.append(labels[name].to_pylist())
        return pa.array([None if None in row else "*".join(row) for row in zip(*columns, strict=True)], pa.string())

    def _advice_on_column(self, data: Data, name: str) -> str:
        if data.ref in NAMED_SETS or data.form != Data.form:
            return ""
        advice = f" (it was read as {self.listing(data).layout}; name another column with --column {name}=THEIRS"
        if Place(data.ref).is_dir():
            advice += f", or give a --pattern such as '{{{name}}}/**/*' for labels in the names of folders or files"
        return advice + ")"

    def _require_clear_groups(self, data: Data, attributes: Iterable[str]) -> None:
        doubts = self.listing(data).doubts
        for name in plain_attributes(attributes):
            if name in doubts:
                raise InputError(f"{data}: {doubts[name]}")

    def _hashed_rows(self, data: Data, *, only_confirm: bool) -> pa.Table:
        listing = self.listing(data)
        rows = listing.rows.append_column("row", pa.array(np.arange(len(listing.rows))))
        if only_confirm:
            rows = rows.filter(is_in(rows["part"], (None, "confirm")))
        if listing.is_text:
            return rows
        located = self._locate(data, rows)
        problems = located.problems
        if advice := listing.advice_on_missing:
            problems = [f"{problem}; {advice}" if problem == NOT_FOUND else problem for problem in problems]
        return with_text_columns(rows.drop_columns("url"), path=located.paths, hash=located.hashes, problem=problems)

    def _locate(self, data: Data, rows: pa.Table) -> Located:
        memory = self.home.cache / "files" / f"{digest_of(data.ref)}.parquet"
        downloads = Downloads(self.home.downloads / "pictures", self.retry_downloads)
        lacking = [index for index in map(open_index, self.indexes) if not self.lies_in(data, index)]
        needs_files = self.needs_files or bool(lacking)
        located = locate_images(rows, memory, downloads, may_download=data.download, needs_files=needs_files)
        if lacking and all(located.problems):
            raise self.no_id_in_common(data, lacking[0])
        return located

    def _select(self, data: Data, split: str, labels: Mapping[str, pa.Array], only: Sequence[str] | None) -> Selection:
        """The split's rows with their labels, but for those in a later split or in a cluster that a model has seen."""
        every_row = self.rows(data, divided=self._is_divided(data.ref, split), only_confirm=split == "confirm")
        rows = every_row.filter(is_in(every_row["split"], self._splits_in(split)))
        for attribute, groups in labels.items():
            rows = rows.append_column(f"@{attribute}", groups.take(rows["row"]))
        if only:
            first_attribute = next(iter(labels))
            self._require_groups(data, first_attribute, only)
            rows = rows.filter(is_in(rows[f"@{first_attribute}"], only))

        is_repeat = np.array(rows["repeat"], dtype=bool) & (split != "all")
        is_seen = is_in(rows["cluster"], self._seen_clusters(every_row)) & ~is_repeat
        rows = rows.filter(~(is_repeat | is_seen))
        if not len(rows):
            raise self._nothing_left(data, split, any_seen=bool(is_seen.any()))
        return Selection(rows, {"in_later_split": int(is_repeat.sum()), "seen_pictures": int(is_seen.sum())})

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

    def _sample(self, selection: Selection, attributes: Sequence[str], limit: int | None) -> Selection:
        """At most `limit` rows, in which each combination of the attributes' groups keeps its share."""
        rows = selection.rows
        if limit is None or limit >= len(rows):
            return selection
        columns = [rows[f"@{attribute}"].to_pylist() for attribute in attributes]
        strata = list(zip(*columns, strict=True)) if columns else [()] * len(rows)
        chosen = stratified_sample(rows["hash"].to_pylist(), strata, limit, self.seed)
        return Selection(rows.take(chosen), selection.left_out | {"past_limit": len(rows) - limit})
