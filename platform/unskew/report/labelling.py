"""The page on which people label images: one HTML file that needs no network, and saves the table of labels."""

import io
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from PIL import Image

from unskew.data.answers import CANNOT_TELL, NOBODY, SEVERAL, Sheet
from unskew.data.formats.spreadsheet_text import FORMULA_START, NUMBER
from unskew.data.images.content import file_of
from unskew.errors import InputError
from unskew.report.rendering import render
from unskew.report.thumbnails import READS_AT_ONCE, read_if_at_hand, small_jpeg
from unskew.storage.hashing import digest, digest_of
from unskew.storage.paths import Place, storage_errors
from unskew.storage.reading import read_start
from unskew.storage.writing import atomic

COPY_PIXELS = 1024
"""The longest side of an image's copy."""
_BROWSER_FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
_BROWSER_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif")
_SIGNATURE = b'<meta name="generator" content="unskew label">'


class _Shown(NamedTuple):
    link: str
    """A URL relative to the page."""
    content_hash: str


def write_page(
    page: Place,
    sheet: Sheet,
    sources: Mapping[str, str],
    choices: Mapping[str, Sequence[str]],
    table_name: str,
    index: str = "",
) -> None:
    """`sources` has the path of each image that is at hand, by its id, and `choices` each attribute's known groups.

    Two indexes may use the same ids. So the browser keeps an answer under the page's path, the image's content and
    `index`, which is any text that tells one index from another, such as its path.
    """
    if page.exists() and (page.is_dir() or _SIGNATURE not in read_start(page)):
        raise InputError(f"{page} is not a page that `unskew label` wrote; move it, or give the table another name")
    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        shown = list(pool.map(partial(_show, page), [sources.get(request.id) for request in sheet.requests]))
    images = [
        {
            "id": request.id,
            "row": request.row,
            "attributes": request.attributes,
            "link": image.link if image else None,
            "identity": image.content_hash if image else "",
        }
        for request, image in zip(sheet.requests, shown, strict=True)
    ]
    task = {
        "store": digest_of(str(page), table_name, index),
        "version": digest_of(sheet.header, sheet.rows),
        "tableName": table_name,
        "header": sheet.header,
        "rows": sheet.rows,
        "attributes": [
            {"name": name, "column": column, "groups": list(choices.get(name, ()))}
            for name, column in sheet.columns.items()
        ],
        "images": images,
        "words": {"nobody": NOBODY, "cannotTell": CANNOT_TELL, "several": SEVERAL},
        "formula": f"^(?!{NUMBER}$)(?:{FORMULA_START})",
    }
    with storage_errors(page, "write"), atomic(page) as draft:
        draft.write_text(render("labelling.html", task=task, table_name=table_name), encoding="utf-8")


def _show(page: Place, source: str | None) -> _Shown | None:
    """Links to the image's own file where a browser can show it, and else to a copy. None means not at hand."""
    content = read_if_at_hand(source)
    if source is None or content is None:
        return None
    content_hash = digest(content)
    if not page.is_remote and _browser_shows(source, content):
        return _Shown(quote(os.fsencode(os.path.relpath(source, page.parent))), content_hash)

    name = f"{page.stem}-images/{content_hash}.jpg"
    copy = page.parent / name
    if not copy.exists():
        jpeg = small_jpeg(content, COPY_PIXELS, quality=90)
        if jpeg is None:
            return None
        with storage_errors(copy, "write"), atomic(copy) as draft:
            draft.write_bytes(jpeg)
    return _Shown(quote(os.fsencode(name)), content_hash)


def _browser_shows(source: str, content: bytes) -> bool:
    file = Place(source)
    if file_of(source) != source or file.is_remote or file.suffix not in _BROWSER_SUFFIXES:
        return False
    try:
        Image.open(io.BytesIO(content), formats=_BROWSER_FORMATS)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return True
