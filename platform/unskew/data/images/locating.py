"""Finding each image of a listing, at its path or else at its URL, and giving it a hash or a problem."""

from typing import NamedTuple

import pyarrow as pa

from unskew.data.images.downloads import Downloads
from unskew.data.images.fingerprints import NOT_FOUND, fingerprint
from unskew.data.seen import name_key
from unskew.storage.paths import Place
from unskew.storage.s3 import S3


class Located(NamedTuple):
    """Each list has one cell for each row of the listing."""

    paths: list[str]
    hashes: list[str]
    """An image that cannot be read has the `name_key` of its id."""
    problems: list[str | None]


def locate_images(
    rows: pa.Table, memory: Place, downloads: Downloads, *, may_download: bool, needs_files: bool
) -> Located:
    """`memory` is the file that remembers the hashes. Unless the job `needs_files`, a missing one is no problem."""
    ids, paths, urls, hashes, problems = (rows[name].to_pylist() for name in ("id", "path", "url", "hash", "problem"))

    unread = [row for row in range(len(rows)) if not hashes[row] and not problems[row]]
    files = [paths[row] for row in unread if paths[row].startswith(("/", S3))]
    found = fingerprint(files, memory)
    for row in unread:
        hashes[row] = found.hashes.get(paths[row])
        if not hashes[row]:
            problems[row] = found.problems.get(paths[row], NOT_FOUND)

    missing = [row for row in unread if problems[row] == NOT_FOUND]
    downloaded = downloads.get([urls[row] for row in missing if urls[row]], allowed=may_download and needs_files)
    for row in missing:
        if urls[row]:
            download = downloaded[urls[row]]
            paths[row] = download.path or paths[row]
            hashes[row] = download.hash
            problems[row] = download.problem
        if not needs_files:
            problems[row] = None

    hashes = [content_hash or name_key(image_id) for image_id, content_hash in zip(ids, hashes, strict=True)]
    return Located(paths, hashes, problems)
