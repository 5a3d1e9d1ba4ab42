"""Downloading one file over HTTP, within limits on its size and time."""

import time
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from unskew.errors import InputError
from unskew.storage.hashing import digest
from unskew.version import VERSION

if TYPE_CHECKING:
    import requests

SILENCE_SECONDS = 10.0
DEADLINE_SECONDS = 30.0
PAUSES = (0.5, 2.0)
"""The seconds to wait before the second try and before the third."""
_TRANSIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_CHUNK_BYTES = 1 << 16


class DownloadError(InputError):
    """Its message holds no URL, since a URL may hold a secret."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def public_name(url: str) -> str:
    """Names a URL without its credentials or query. A short hash keeps apart the URLs that differ only there."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return f"a malformed URL #{_short_hash(url)}"
    host = parts.netloc.rpartition("@")[2]
    name = f"{parts.scheme}://{host}{parts.path}"
    return name if name == url else f"{name}#{_short_hash(url)}"


def fetch(url: str, max_bytes: int, deadline: float | None = None) -> bytes:
    """Downloads the body. A transient failure is tried again, and each try has `deadline` seconds."""
    deadline = deadline or DEADLINE_SECONDS
    for pause in PAUSES:
        try:
            return _fetch_once(url, max_bytes, deadline)
        except DownloadError as error:
            if not error.transient:
                raise
        time.sleep(pause)
    return _fetch_once(url, max_bytes, deadline)


def _fetch_once(url: str, max_bytes: int, deadline: float) -> bytes:
    import requests
    import urllib3

    if not is_url(url):
        raise DownloadError("only http and https URLs are downloaded")
    started = time.monotonic()
    headers = {"User-Agent": f"unskew/{VERSION}"}
    hooks = {"response": _close_redirect}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=SILENCE_SECONDS, hooks=hooks) as response:
            return _read_body(response, max_bytes, started, deadline)
    except DownloadError:  # it is a ValueError too
        raise
    except (ValueError, requests.TooManyRedirects) as error:
        raise DownloadError(f"the URL, or one that it leads to, cannot be used ({type(error).__name__})") from None
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise DownloadError(f"the connection failed ({type(error).__name__})", transient=True) from None


def _close_redirect(response: "requests.Response", **_: Any) -> None:
    """requests would read a redirect's body whole, however large, unless it is closed first."""
    if response.is_redirect:
        response.close()


def _read_body(response: "requests.Response", max_bytes: int, started: float, deadline: float) -> bytes:
    status = response.status_code
    if status != HTTPStatus.OK:
        raise DownloadError(f"HTTP status {status}", transient=status >= 500 or status in _TRANSIENT_STATUSES)
    too_large = f"larger than {max_bytes:,} bytes"
    if (response.raw.length_remaining or 0) > max_bytes:
        raise DownloadError(too_large)
    body = bytearray()
    while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
        body += chunk
        if len(body) > max_bytes:
            raise DownloadError(too_large)
        if time.monotonic() - started > deadline:
            raise DownloadError(f"took more than {deadline:g} seconds")
    return bytes(body)


def _short_hash(url: str) -> str:
    return digest(url.encode())[:8]
