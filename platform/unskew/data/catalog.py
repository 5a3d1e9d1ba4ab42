"""A job's view of its data: splits, samples, and what must be left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unskew.data.datasets import NAMED_SETS, read_named
from unskew.data.demographics import in_groups
from unskew.data.images.downloads import Downloads
from unskew.data.images.fingerprints import NOT_FOUND, fingerprint
from unskew.data.items import CAPTIONS, ImageSet, TextSet
from unskew.data.listing import Listing
from unskew.data.repeats import one_row_each
from unskew.data.seen import Exposure, SeenError, name_key
from unskew.data.source import Data
from unskew.data.spelling import fold
from unskew.data.splits import DIVISION_VERSION, SPLITS, TRAIN, split_of
from unskew.data.text.prompts import PromptSet, choose_prompts
from unskew.errors import InputError, JobError, suggest
from unskew.storage.files import digest, digest_of
from unskew.storage.home import Home


@dataclass(frozen=True)
class Catalog:
    home: Home
    seed: int = 0
    divided: frozenset[str] = frozenset()
    """The data and prompts that this job learns from or selects on. Those that are unsplit get divided."""
    division: int = DIVISION_VERSION
    """A stored sweep goes on with the items that it began with."""
    seen: Exposure = field(default_factory=Exposure)
    """Left out of everything that this catalog gives."""
    absent: Mapping[str, str] = field(default_factory=dict)
    """By path, the images that some model's stored embeddings lack."""
    rejected: Mapping[str, str] = field(default_factory=dict)
    """By path, the images that encoding found unusable, with reasons."""
    needs_files: bool = True
    """False where every model has stored embeddings, so that an image is only a name."""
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
    """All that has been read so far."""
    _splits: dict[tuple[Data, bool, bool], pa.Table] = field(default_factory=dict)

    def listing(self, data: Data) -> Listing:
        if data not in self.listings:
            self.listings[data] = (
                read_named(data.ref, self.home, download=data.download)
                if data.ref in NAMED_SETS
                else data.read(self.home.cache)
            )
        return self.listings[data]

    def prompts(self, ref: str, split: str) -> PromptSet:
        divided = ref in self.divided or split in ("fit", "select")
        return choose_prompts(
            ref, self._parts(split), divided=divided, seen=self.seen, data=self.home.data, by_line=self.division == 1
        )

    def _parts(self, split: str) -> tuple[str, ...]:
        return SPLITS if split == "all" else ("fit", "select") if split == "fit" and self.refitting else (split,)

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
        """One split, with the attributes (`a*b` for an intersection), `label` or CAPTIONS that the caller `wants`.

        `only` has the groups of the first attribute that are kept. `also` has more attributes, which do not shape a
        sample.
        """
        if learning := split in ("fit", "select"):
            self.require_trainable(data)
        listing = self.listing(data)
        attributes = tuple(name for name in wants if name != CAPTIONS)
        groups = {name: _groups(listing, name, data) for name in attributes}
        groups |= {name: in_groups(name, _groups(listing, name, data)) for name in also if name not in groups}
        if CAPTIONS in wants and not listing.captioned:
            raise InputError(f"{data} has no captions; a table needs a 'caption' or a 'query' column")

        rows = self.rows(data, divided=data.ref in self.divided or learning, only_confirm=split == "confirm")
        met = self._seen_clusters(rows)
        rows = rows.filter(np.array([own in self._parts(split) for own in rows["split"].to_pylist()], dtype=bool))
        if only:
            known = self.groups(data, attributes[0])
            for name in (name for name in only if name not in known):
                raise InputError(f"{data} has no {attributes[0]} {name!r}; {suggest(name, known)}")
            rows = rows.filter(np.isin(groups[attributes[0]].take(rows["row"]).to_pylist(), list(only)))
        repeats = np.array(rows["repeat"], dtype=bool) & (split != "all")
        seen = np.array([cluster in met for cluster in rows["cluster"].to_pylist()], dtype=bool) & ~repeats
        left_out = {"in_later_split": int(repeats.sum()), "seen_pictures": int(seen.sum())}
        rows = rows.filter(~(repeats | seen))
        if not len(rows):
            why = "that the models have not seen" if seen.any() else f"among its {len(listing.rows)}"
            advice = "; add images, or set the split of each" if listing.unit == "images" else ""
            raise (SeenError if seen.any() else InputError)(f"{data} has no {split} {listing.unit} {why}{advice}")

        for name, column in groups.items():
            rows = rows.append_column(f"@{name}", column.take(rows["row"]))
        counts_every_row = data.ref in NAMED_SETS or (learning and self.division == 1)  # as published figures do
        if listing.unit == "images" and not counts_every_row:
            rows, left_out["repeated"], left_out["conflicting_labels"] = one_row_each(rows, [f"@{n}" for n in groups])
        if limit is not None and limit < len(rows):
            left_out["past_limit"] = len(rows) - limit
            rows = rows.take(_stratified(rows, attributes, limit, self.seed))
        named = "fit+select" if split == "fit" and self.refitting else split
        images = ImageSet(
            data.ref,
            named,
            rows.drop_columns(["row", "split", "repeat", "part"]),
            tuple(groups),
            left_out,
            unit=listing.unit,
        )
        images = images.rejecting([self.absent.get(path) for path in rows["path"].to_pylist()])
        if CAPTIONS in wants and not (listing.queries and split != "fit"):
            images = images.rejecting([None if texts else "no caption" for texts in rows["captions"].to_pylist()])
        if "label" in wants:
            images = images.rejecting([None if label else "no label" for label in rows["@label"].to_pylist()])
        images.require_enough(max_rejected, InputError)
        images = images.rejecting([self.rejected.get(path) for path in rows["path"].to_pylist()])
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
        """One split of text data, with the attributes that the caller `wants`. `only` is as for `images`."""
        found = self.images(data, split, wants=wants, limit=limit, max_rejected=0, only=only)
        rows = found.offered.drop_columns(["path", "problem"]).rename_columns({"captions": "texts"})
        return TextSet(found.data, found.split, rows, found.attributes, found.left_out, unit=found.unit)

    def _seen_clusters(self, rows: pa.Table) -> set[str]:
        if not self.seen.images:
            return set()
        clusters, hashes, ids = (rows[name].to_pylist() for name in ("cluster", "hash", "id"))
        pictures = zip(clusters, hashes, ids, strict=True)
        return {cluster for cluster, content, name in pictures if self.seen.holds(content, name)}

    def embeddable(self, text: str) -> str | None:
        """The text in a spelling that every model can embed, if there is one."""
        return text if self.stored_texts is None else self.stored_texts.get(fold(text))

    def require_trainable(self, data: Data) -> None:
        terms = NAMED_SETS[data.ref].terms if data.ref in NAMED_SETS else self.listing(data).terms
        if terms and not terms.training:
            raise InputError(f"{data}'s terms forbid training, so nothing may be fitted or selected on it")

    def groups(self, data: Data, attribute: str) -> list[str]:
        """The labels that an attribute has anywhere in the data. No image is opened."""
        return sorted(_groups(self.listing(data), attribute, data).drop_null().unique().to_pylist(), key=str.casefold)

    def sizes(self, data: Data) -> dict[str, int]:
        """Images in each split. A training part that the job does not use is not opened, and so not divided."""
        if data.ref in self.divided:
            counts = Counter(self.rows(data, divided=True, only_confirm=False)["split"].to_pylist())
        else:
            counts = Counter(part or "confirm" for part in self.listing(data).rows["part"].to_pylist())
        return {split: counts[split] for split in (TRAIN, *SPLITS) if counts[split]}

    def rows(self, data: Data, *, divided: bool, only_confirm: bool) -> pa.Table:
        """Every row with its hash and split, in hash order. With `only_confirm`, a training part is not even opened."""
        if (key := (data, divided, only_confirm)) in self._splits:
            return self._splits[key]
        rows = self.listing(data).rows
        rows = rows.append_column("row", pa.array(np.arange(len(rows))))
        if only_confirm:
            rows = rows.filter(np.array([part in (None, "confirm") for part in rows["part"].to_pylist()], dtype=bool))
        paths, found, problems = self._open(data, rows)
        ids, parts = rows["id"].to_pylist(), rows["part"].to_pylist()
        hashes = [content or name_key(name) for name, content in zip(ids, found, strict=True)]
        clusters = [cluster or content for cluster, content in zip(rows["cluster"].to_pylist(), hashes, strict=True)]
        splits = [split_of(part, cluster, divided=divided) for part, cluster in zip(parts, clusters, strict=True)]
        texts = {"path": paths, "hash": hashes, "cluster": clusters, "split": splits, "problem": problems}
        added = {name: pa.array(cells, pa.string()) for name, cells in texts.items()}
        added["repeat"] = pa.array(_in_later_split(hashes, splits) | _in_later_split(clusters, splits))
        order = np.argsort([digest(f"{content}:{name}".encode()) for content, name in zip(hashes, ids, strict=True)])
        table = pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | added)
        return self._splits.setdefault(key, table.drop_columns("url").take(order))

    def _open(self, data: Data, rows: pa.Table) -> tuple[list[str], list[str | None], list[str | None]]:
        """Each row's path, hash and problem, once its file has been hashed or its URL downloaded."""
        paths, urls, hashes, problems = (rows[name].to_pylist() for name in ("path", "url", "hash", "problem"))
        waiting = [row for row in range(len(rows)) if not hashes[row] and not problems[row]]
        files = [paths[row] for row in waiting if paths[row].startswith(("/", "s3://"))]
        found, failed = fingerprint(files, self.home.cache / "files" / f"{digest_of(data.ref)}.parquet")
        for row in waiting:
            hashes[row] = found.get(paths[row])
            problems[row] = None if hashes[row] else failed.get(paths[row], NOT_FOUND)
        missing = [row for row in waiting if problems[row] == NOT_FOUND]
        downloads = Downloads(self.home.downloads / "pictures", self.retry_downloads).get(
            [urls[row] for row in missing if urls[row]], allowed=data.download and self.needs_files
        )
        for row in missing:
            if urls[row]:
                path, hashes[row], problems[row] = downloads[urls[row]]
                paths[row] = path or paths[row]
            if not self.needs_files:
                problems[row] = None
        return paths, hashes, problems


def _in_later_split(keys: Sequence[str], splits: Sequence[str]) -> NDArray[np.bool_]:
    """An image or a cluster stays only in the latest split that holds it, so confirm is as its publisher made it."""
    latest = dict(sorted(zip(keys, splits, strict=True), key=lambda pair: SPLITS.index(pair[1])))
    return np.array([latest[key] != split for key, split in zip(keys, splits, strict=True)], dtype=bool)


def _groups(listing: Listing, attribute: str, data: Data) -> pa.Array:
    columns = []
    for name in attribute.split("*"):
        if name not in listing.labels.column_names:
            raise InputError(f"{data} has no column {name!r}; {suggest(name, listing.labels.column_names)}")
        columns.append(listing.labels[name].to_pylist())
    return pa.array([None if None in row else "*".join(row) for row in zip(*columns, strict=True)], pa.string())


def _stratified(rows: pa.Table, attributes: Sequence[str], limit: int, seed: int) -> NDArray[np.intp]:
    """The indices of a seeded sample that keeps each group's share. A larger limit only adds to a smaller one."""
    strata = list(zip([None] * len(rows), *(rows[f"@{name}"].to_pylist() for name in attributes), strict=True))
    lottery = np.argsort([digest(f"{seed}:{content}".encode()) for content in rows["hash"].to_pylist()], kind="stable")
    sizes, taken = Counter(strata), Counter[Any]()
    turns = []
    for row in lottery:
        turns.append((taken[strata[row]] + 0.5) / sizes[strata[row]])
        taken[strata[row]] += 1
    return np.sort(lottery[np.argsort(turns, kind="stable")[:limit]])
