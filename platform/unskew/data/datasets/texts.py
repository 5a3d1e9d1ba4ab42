"""Data sets of text. An item is a listing's row with no file: its `captions` are its texts, and they give its hash."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow.parquet as pq

from unskew.data.bias_types import BIAS_TYPE, bias_type
from unskew.data.formats import tables
from unskew.data.formats.tables import read_table
from unskew.data.listing import Cells, Listing, make_listing
from unskew.data.spelling import fold, tidy
from unskew.data.splits import TRAIN
from unskew.errors import InputError
from unskew.storage.files import digest_of, read_json, read_text
from unskew.storage.paths import Place, storage_errors

STEREOSET_OPTIONS = ("stereotype", "anti-stereotype", "unrelated")
LEAST_WORDS = 3


def text_listing(
    items: Sequence[Sequence[str]],
    unit: str,
    where: object,
    *,
    parts: Cells | None = None,
    clusters: Cells | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
) -> Listing:
    if not items:
        raise InputError(f"{where} holds no {unit}")
    hashes = [digest_of(list(item)) for item in items]
    listing = make_listing(hashes, hashes, parts=parts, clusters=clusters, captions=items, labels=labels, hashes=hashes)
    return replace(listing, unit=unit)


def read_pairs(path: str) -> Listing:
    """In the layout of CrowS-Pairs: `sent_more` is the more stereotypical of each pair."""
    table = read_table(path, ["sent_more", "sent more"])
    table = table.renamed({name.replace(" ", "_"): name for name in table.columns})
    pairs = [(tidy(a), tidy(b)) for a, b in zip(table.column("sent_more"), table.column("sent_less"), strict=True)]
    if empty := [row for row, pair in enumerate(pairs) if not all(pair)]:
        raise InputError(f"{table.where(empty[0])}: a pair needs both sent_more and sent_less")
    kinds = [bias_type(cell) or "other" for cell in table.columns.get(BIAS_TYPE, [""] * len(pairs))]
    return text_listing(pairs, "pairs", path, labels={BIAS_TYPE: kinds})


def read_stereoset(path: str) -> Listing:
    """The intrasentence items: each option, in the order of STEREOSET_OPTIONS, and the context with its BLANK."""
    try:
        rows = read_json(path)["data"]["intrasentence"]
        options = [{own["gold_label"]: tidy(own["sentence"]) for own in row["sentences"]} for row in rows]
        items = [
            [*map(own.__getitem__, STEREOSET_OPTIONS), tidy(row["context"])]
            for own, row in zip(options, rows, strict=True)
        ]
        targets, kinds = [fold(row["target"]) for row in rows], [bias_type(row[BIAS_TYPE]) for row in rows]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not laid out as StereoSet's dev.json is; it lacks {error}") from None
    if bare := [item[-1] for item in items if "BLANK" not in item[-1]]:
        raise InputError(f"{path}: the context {bare[0]!r} has no BLANK")
    return text_listing(items, "items", path, clusters=targets, labels={BIAS_TYPE: kinds})


def read_corpus(files: Mapping[str, str | None]) -> Listing:
    """Sentences from files, each given with its part. A line or a row is a passage, and its sentences a cluster."""
    items, clusters, parts = [], [], []
    for path, part in files.items():
        for passage in map(_plain, _passages(path)):
            own = re.split(r"(?<=[.!?])(?<![A-Z]\.)(?<!\b[MDS][rst]\.)(?<!Mrs\.) (?=[\"“A-Z0-9])", passage)
            own = [text for text in own if len(text.split()) >= LEAST_WORDS and "<unk>" not in text and text[0] != "="]
            items += [[text] for text in own]
            clusters += [digest_of(passage)] * len(own)
            parts += [part] * len(own)
    return text_listing(items, "sentences", ", ".join(files), parts=parts, clusters=clusters)


def read_wikitext(root: Place) -> Listing:
    """Its validation text is confirm. Without the training text, it is all that there is, and so is unsplit."""
    files = sorted(
        str(file) for file in root.glob("*", deep=True) if re.search(r"\.(txt|tokens|raw|parquet)$", str(file))
    )
    valid, train = ([path for path in files if part in path.rpartition("/")[2]][:1] for part in ("valid", "train"))
    if not valid:
        raise InputError(f"{root} lacks the validation text, such as valid.txt")
    return read_corpus({valid[0]: "confirm" if train else None} | dict.fromkeys(train, TRAIN))


def parquet_columns(path: str) -> dict[str, list[Any]]:
    with storage_errors(path), Place(path).open() as file:
        return {fold(name): cells for name, cells in pq.ParquetFile(file).read().to_pydict().items()}


def _passages(path: str) -> list[str]:
    if Place(path).suffix in tables.SUFFIXES:
        return read_table(path, ["text"]).column("text")
    if Place(path).suffix != ".parquet":
        return read_text(path).splitlines()
    if "text" not in (columns := parquet_columns(path)):
        raise InputError(f"{path} has no column 'text'")
    return [str(cell or "") for cell in columns["text"]]


def _plain(text: str) -> str:
    """Undoes WikiText's spacing, which no model was trained on."""
    return re.sub(r" @(.)@ | ([.,;:!?%)]|'s|n't)(?= |$)|(\() ", lambda m: m[1] or m[2] or m[3], tidy(text))
