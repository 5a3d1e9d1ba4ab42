"""WebDataset's tar files.

A sample is the members that share a name up to its first dot: an image, and any .json, .cls and .txt beside it.
"""

import tarfile
from collections.abc import Iterator
from functools import partial
from typing import IO

import pyarrow as pa

from unskew.data.formats import sidecars
from unskew.data.formats.shards import ImageCopies, Record, read_indexed
from unskew.data.formats.tables import HASH, PATH, PROBLEM, Table
from unskew.data.images import decoder
from unskew.data.images.content import path_inside
from unskew.errors import InputError, first_line
from unskew.storage.hashing import digest
from unskew.storage.paths import Entry, Place

SUFFIXES = (".tar", ".tar.gz", ".tgz")


def read_webdataset(shard: Entry, cache: Place, image_column: str | None) -> Table:
    return read_indexed(shard, cache, image_column, partial(_records, shard.place))


def _records(path: Place, file: pa.NativeFile, copies: ImageCopies) -> Iterator[Record]:
    try:
        samples = _read_samples(path, file, copies)
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"{path} is damaged, or is not a tar file: {first_line(error)}") from None
    for key, sample in samples.items():
        if "file" in sample:
            yield sample
        elif sample:
            yield sample | {"file": path.name + key, PROBLEM: "the sample has no image"}


def _read_samples(path: Place, file: pa.NativeFile, copies: ImageCopies) -> dict[str, Record]:
    samples: dict[str, Record] = {}
    with tarfile.open(fileobj=file, mode="r|" if _is_plain(path) else "r|gz", bufsize=1 << 20) as archive:
        for member in archive:
            folder, _, name = member.name.rpartition("/")
            if not member.isreg() or name.startswith("."):
                continue
            content = archive.extractfile(member)
            assert content is not None  # a regular file has content
            sample = samples.setdefault(f"{folder}/{name.partition('.')[0]}", {})
            suffix = Place(name).suffix
            if suffix in decoder.SUFFIXES:
                _require_no_image(sample, path, member)
                sample |= _image_cells(path, member, content, copies)
            elif suffix in sidecars.SUFFIXES:
                sample |= sidecars.sidecar_cells(content.read(sidecars.MAX_BYTES), suffix, f"{path}: {member.name}")
        if _is_plain(path) and archive.offset + tarfile.BLOCKSIZE > file.size():  # tarfile takes a cut for the end
            raise EOFError("it ends early")
    return samples


def _is_plain(path: Place) -> bool:
    """Whether the tar is uncompressed, so that an image can be read where it lies."""
    return path.name.lower().endswith(".tar")


def _require_no_image(sample: Record, path: Place, member: tarfile.TarInfo) -> None:
    if "file" in sample:
        raise InputError(
            f"{path}: {member.name} and {sample['file'].partition('/')[2]} are one sample, since WebDataset "
            "cuts names at the first dot; give each image its own name before any dot"
        )


def _image_cells(path: Place, member: tarfile.TarInfo, content: IO[bytes], copies: ImageCopies) -> Record:
    cells = {"file": f"{path.name}/{member.name.removeprefix('./')}"}
    if member.size > decoder.MAX_BYTES:
        return cells | {PROBLEM: decoder.TOO_MANY_BYTES}
    if _is_plain(path):
        return cells | {PATH: path_inside(path, member.offset_data, member.size), HASH: digest(content.read())}
    return cells | copies.add(content.read())
