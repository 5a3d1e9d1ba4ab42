"""Parquet files and WebDataset shards, which may hold the images themselves.

Each is read through once, into an index of where every image lies and what its hash is. A plain tar is then read in
place. Parquet and compressed tars allow no seeking to one image, so theirs are copied to one file in the cache.
"""

import json
import tarfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.data.formats.records import table_of
from unskew.data.formats.tables import Table
from unskew.data.images import decoder
from unskew.data.images.content import inside
from unskew.data.spelling import fold
from unskew.errors import InputError, first_line
from unskew.storage.files import atomic, digest, digest_of, read_shard
from unskew.storage.paths import Entry, Place, storage_errors

INDEX_VERSION = 1
TARS = (".tar", ".tar.gz", ".tgz")
SUFFIXES = (".parquet", *TARS)
PATH, HASH, PROBLEM = "@path", "@hash", "@problem"
"""The columns that say where an embedded image lies."""
MAX_SIDECAR_BYTES = 1_000_000

Keep = Callable[[bytes], dict[str, str]]
"""Copies an image to the cache, and gives its PATH and HASH."""


def read_packed(entry: Entry, cache: Place, picture_column: str | None) -> Table:
    index = cache / "shards" / f"{digest_of(INDEX_VERSION, entry.path, entry.signature, picture_column)}.parquet"
    copies = index.with_suffix(".pictures")
    known, kept = read_shard(index), Place(copies).find()
    if not known or not kept or (known.schema.metadata or {}).get(b"size") != str(kept.size).encode():
        with atomic(copies) as draft, draft.open("wb") as file:
            table = _index(entry.path, picture_column, _keeper(file))
            size = file.tell()
        known = pa.table({**table.columns, "@row": table.lines}, metadata={"size": str(size)})
        with atomic(index) as draft:
            pq.write_table(known, draft, write_page_checksum=True)
    columns = known.to_pydict()
    if PATH in columns:  # the index names no path of the cache, so that the home can be moved
        columns[PATH] = [path + str(copies) if path.endswith("@") else path for path in columns[PATH]]
    return Table(entry.path, columns, columns.pop("@row"), "row")


def _keeper(file: BinaryIO) -> Keep:
    def keep(content: bytes) -> dict[str, str]:
        if len(content) > decoder.MAX_BYTES:
            return {PROBLEM: decoder.TOO_MANY_BYTES}
        return {PATH: inside("", file.tell(), file.write(content)), HASH: digest(content)}

    return keep


def _index(path: str, picture_column: str | None, keep: Keep) -> Table:
    with storage_errors(path), Place(path).open() as file:
        try:
            rows = (
                _tar_rows(path, file, keep) if path.lower().endswith(TARS) else _rows(path, file, picture_column, keep)
            )
            return table_of(path, enumerate(rows, 1), "row")
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"{path} is damaged, or is no tar file: {first_line(error)}") from None


def _rows(path: str, file: pa.NativeFile, wanted: str | None, keep: Keep) -> Iterator[dict[str, Any]]:
    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    schema, names = parquet.schema_arrow, _class_names(parquet.schema_arrow)
    embedded = [field.name for field in schema if _holds_bytes(field.type)]
    chosen = [name for name in embedded if wanted in (None, fold(name))]
    if len(chosen) > 1 and not (chosen := [name for name in chosen if fold(name) == "image"]):
        raise InputError(f"{path} has several columns of bytes; name the images', as columns: {{file: {embedded[0]}}}")
    used = [name for name in schema.names if name not in embedded or name in chosen]
    rows = (row for batch in parquet.iter_batches(16 if chosen else 4096, columns=used) for row in batch.to_pylist())
    for number, row in enumerate(rows):
        for column, classes in names.items():
            row[column] = classes[row[column]] if row[column] in range(len(classes)) else None  # -1 is no label
        if chosen:
            cell = row.pop(chosen[0])
            content, name = (cell.get("bytes"), cell.get("path")) if isinstance(cell, dict) else (cell, None)
            stored = {PROBLEM: "the row holds no image"} if content is None and not name else {}
            row = {wanted or "file": name or f"{path.rpartition('/')[2]}#{number}"} | row
            row |= stored if content is None else keep(content)
        yield row


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return any(field.name == "bytes" for field in kind)
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """The Hugging Face hub stores labels as integers, and their names in the file's metadata."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            name: feature["names"]
            for name, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in schema.names
        }
    return {}


def _tar_rows(path: str, file: pa.NativeFile, keep: Keep) -> Iterator[dict[str, Any]]:
    """A sample is the members that share a name up to its first dot: an image, and any .json, .cls and .txt."""
    samples: dict[str, dict[str, Any]] = {}
    in_place, shard = path.lower().endswith(".tar"), path.rpartition("/")[2]
    with tarfile.open(fileobj=file, mode="r|" if in_place else "r|gz", bufsize=1 << 20) as archive:
        for member in archive:
            folder, _, name = member.name.rpartition("/")
            if not member.isreg() or name.startswith(".") or not (opened := archive.extractfile(member)):
                continue
            sample, kind = samples.setdefault(f"{folder}/{name.partition('.')[0]}", {}), Place(name).suffix
            if kind in decoder.SUFFIXES and "file" in sample:
                raise InputError(
                    f"{path}: {member.name} and {sample['file'].partition('/')[2]} are one sample, since WebDataset "
                    "cuts names at the first dot; give each image its own name before any dot"
                )
            if kind in decoder.SUFFIXES:
                sample["file"] = f"{shard}/{member.name.removeprefix('./')}"
                if member.size > decoder.MAX_BYTES:
                    sample[PROBLEM] = decoder.TOO_MANY_BYTES
                elif in_place:
                    sample |= {PATH: inside(path, member.offset_data, member.size), HASH: digest(opened.read())}
                else:
                    sample |= keep(opened.read())
            elif kind in (".json", ".cls", ".txt"):
                sample |= _sidecar(opened.read(MAX_SIDECAR_BYTES), kind, f"{path}: {member.name}")
        if in_place and archive.offset + tarfile.BLOCKSIZE > file.size():  # tarfile takes a cut for the end
            raise EOFError("it ends early")
    for key, sample in samples.items():
        if sample:
            yield sample if "file" in sample else sample | {"file": shard + key, PROBLEM: "the sample has no image"}


def _sidecar(content: bytes, kind: str, where: str) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        if kind != ".json":
            return (
                {"label": text} if kind == ".cls" else {"caption": [line for line in text.split("\n") if line.strip()]}
            )
        return {key: value for key, value in json.loads(text).items() if fold(key) != "file"}
    except (ValueError, AttributeError) as error:
        raise InputError(f"{where} cannot be read: {first_line(error)}") from None
