"""Images by URL. Each outcome is recorded beside the image, so that a second run is offline and scores the same."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from unskew.data.images.decoder import MAX_BYTES, BadImageError, decode
from unskew.errors import InputError
from unskew.progress import Progress
from unskew.storage.files import atomic, digest, read_json, write_json
from unskew.storage.paths import Place
from unskew.version import VERSION

RECORD_FORMAT = 1
SILENCE_SECONDS = 10.0
DEADLINE_SECONDS = 30.0
PAUSES = (0.5, 2.0)
"""Before the second try and the third."""
THREADS = 8
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DownloadError(InputError):
    """Its message holds no URL, since a URL may hold a secret."""

    def __init__(self, message: str, *, passing: bool = False) -> None:
        super().__init__(message)
        self.passing = passing


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def public_name(url: str) -> str:
    """Names a URL without its credentials or query, and still apart from URLs that differ only there."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return f"a malformed URL #{digest(url.encode())[:8]}"
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return name if name == url else f"{name}#{digest(url.encode())[:8]}"


def fetch(url: str, max_bytes: int, deadline: float | None = None) -> bytes:
    """The body, within a size and a time. A failure that may pass is tried again."""
    for pause in PAUSES:
        try:
            return _fetch_once(url, max_bytes, deadline or DEADLINE_SECONDS)
        except DownloadError as error:
            if not error.passing:
                raise
        time.sleep(pause)
    return _fetch_once(url, max_bytes, deadline or DEADLINE_SECONDS)


def _fetch_once(url: str, max_bytes: int, deadline: float) -> bytes:
    import requests
    import urllib3

    if not is_url(url):
        raise DownloadError("only http and https URLs are downloaded")
    end, body, too_large = time.monotonic() + deadline, bytearray(), f"larger than {max_bytes:,} bytes"
    headers = {"User-Agent": f"unskew/{VERSION}"}
    # requests would read a redirect's body whole, however large, unless it is closed first.
    hooks = {"response": lambda response, **_: response.close() if response.is_redirect else None}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=SILENCE_SECONDS, hooks=hooks) as response:
            if (status := response.status_code) != HTTPStatus.OK:
                raise DownloadError(f"HTTP status {status}", passing=status >= 500 or status in _PASSING)
            if (response.raw.length_remaining or 0) > max_bytes:
                raise DownloadError(too_large)
            while chunk := response.raw.read1(1 << 16, decode_content=True):
                body += chunk
                if len(body) > max_bytes:
                    raise DownloadError(too_large)
                if time.monotonic() > end:
                    raise DownloadError(f"took more than {deadline:g} seconds")
    except (ValueError, requests.TooManyRedirects) as error:
        if isinstance(error, DownloadError):
            raise
        raise DownloadError(f"the URL, or one that it leads to, cannot be used ({type(error).__name__})") from None
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise DownloadError(f"the connection failed ({type(error).__name__})", passing=True) from None
    return bytes(body)


class Download(NamedTuple):
    path: str
    hash: str | None
    problem: str | None


@dataclass(frozen=True)
class Downloads:
    root: Place
    retry: bool = False
    """Whether a URL that has failed before is tried again."""

    def get(self, urls: Sequence[str], *, allowed: bool) -> dict[str, Download]:
        with ThreadPoolExecutor(THREADS) as pool:
            found = dict(zip(urls, pool.map(self._recall, urls), strict=True))
        waiting = [url for url, known in found.items() if known is None]
        results = {
            url: known or Download("", None, "not downloaded, as `download` is off") for url, known in found.items()
        }
        if waiting and allowed:
            pool = ThreadPoolExecutor(THREADS)
            try:
                with Progress().bar("Downloading images", len(waiting)) as update:
                    for done, (url, result) in enumerate(zip(waiting, pool.map(self._download, waiting), strict=True)):
                        results[url] = result
                        update(done + 1)
            finally:
                pool.shutdown(cancel_futures=True)
        return results

    def _file(self, url: str) -> Place:
        name = digest(url.encode())
        return self.root / name[:2] / name

    def _record(self, url: str) -> dict[str, Any]:
        with suppress(InputError):
            return read_json(self._file(url).with_suffix(".json"))
        return {}

    def _recall(self, url: str) -> Download | None:
        record, file = self._record(url), self._file(url)
        if record.get("problem"):
            return None if self.retry else Download("", None, record["problem"])
        whole = record.get("hash") and (entry := Place(file).find()) and entry.size == record.get("size")
        return Download(str(file), record["hash"], None) if whole else None

    def _download(self, url: str) -> Download:
        file, earlier = self._file(url), self._record(url).get("hash")
        record = {"format": RECORD_FORMAT, "url": public_name(url)}
        try:
            decode(content := fetch(url, MAX_BYTES))
            if earlier not in (None, hashed := digest(content)):
                raise DownloadError("the image has changed since it was first downloaded")
        except (DownloadError, BadImageError) as error:
            problem = f"download failed: {error}; `unskew data` tries again"
            write_json(file.with_suffix(".json"), record | {"hash": earlier, "problem": problem})
            return Download("", None, problem)
        with atomic(file) as draft:
            draft.write_bytes(content)
        write_json(file.with_suffix(".json"), record | {"hash": hashed, "size": len(content)})
        return Download(str(file), hashed, None)
