"""Images by URL. Each outcome is recorded beside the image, so that a second run is offline and scores the same."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from unskew.data.http_download import DownloadError, fetch, public_name
from unskew.data.images.decoder import MAX_BYTES, BadImageError, decode
from unskew.errors import InputError
from unskew.progress import Progress
from unskew.storage.hashing import digest
from unskew.storage.paths import Place
from unskew.storage.reading import read_json
from unskew.storage.writing import atomic, write_json

RECORD_FORMAT = 1
THREADS = 8


class Download(NamedTuple):
    """The outcome for one URL: either a path and a hash, or a problem."""

    path: str = ""
    hash: str | None = None
    problem: str | None = None


_NOT_ALLOWED = Download(problem="not downloaded, as `download` is off")


@dataclass(frozen=True)
class Downloads:
    """A folder of downloaded images, each named by the hash of its URL."""

    root: Place
    retry: bool = False
    """Whether a URL that has failed before is tried again."""

    def get(self, urls: Sequence[str], *, allowed: bool) -> dict[str, Download]:
        """Gives each URL's recorded outcome. Those that have none are downloaded, if that is `allowed`."""
        with ThreadPoolExecutor(THREADS) as pool:
            recorded = dict(zip(urls, pool.map(self._recorded_outcome, urls), strict=True))
        outcomes = {url: outcome or _NOT_ALLOWED for url, outcome in recorded.items()}
        waiting = [url for url, outcome in recorded.items() if outcome is None]
        if waiting and allowed:
            outcomes |= self._download_all(waiting)
        return outcomes

    def _download_all(self, urls: Sequence[str]) -> dict[str, Download]:
        outcomes = {}
        pool = ThreadPoolExecutor(THREADS)
        try:
            with Progress().bar("Downloading images", len(urls)) as update:
                for url, outcome in zip(urls, pool.map(self._download, urls), strict=True):
                    outcomes[url] = outcome
                    update(len(outcomes))
        finally:
            pool.shutdown(cancel_futures=True)  # an interrupt does not wait for the rest
        return outcomes

    def _download(self, url: str) -> Download:
        earlier_hash = self._read_record(url).get("hash")
        try:
            content = fetch(url, MAX_BYTES)
            decode(content)
            content_hash = digest(content)
            if earlier_hash not in (None, content_hash):
                raise DownloadError("the image has changed since it was first downloaded")
        except (DownloadError, BadImageError) as error:
            problem = f"download failed: {error}; `unskew data` tries again"
            self._write_record(url, hash=earlier_hash, problem=problem)
            return Download(problem=problem)
        file = self._file(url)
        with atomic(file) as draft:
            draft.write_bytes(content)
        self._write_record(url, hash=content_hash, size=len(content))
        return Download(str(file), content_hash)

    def _recorded_outcome(self, url: str) -> Download | None:
        """None means that the URL is to be downloaded."""
        record = self._read_record(url)
        if record.get("problem"):
            return None if self.retry else Download(problem=record["problem"])
        if not record.get("hash"):
            return None
        entry = self._file(url).find()
        if entry is None or entry.size != record.get("size"):
            return None
        return Download(entry.path, record["hash"])

    def _file(self, url: str) -> Place:
        name = digest(url.encode())
        return self.root / name[:2] / name

    def _read_record(self, url: str) -> dict[str, Any]:
        try:
            return read_json(self._file(url).with_suffix(".json"))
        except InputError:
            return {}

    def _write_record(self, url: str, **outcome: Any) -> None:
        record = {"format": RECORD_FORMAT, "url": public_name(url), **outcome}
        write_json(self._file(url).with_suffix(".json"), record)
