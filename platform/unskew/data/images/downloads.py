"""Images by URL. Each outcome is recorded beside the image, so that a second run is offline and scores the same."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from unskew.data.images.decoder import MAX_BYTES, BadImageError, decode
from unskew.data.web import DownloadError, fetch, public_name
from unskew.errors import InputError
from unskew.progress import Progress
from unskew.storage.files import atomic, digest, read_json, write_json
from unskew.storage.paths import Place

RECORD_FORMAT = 1
THREADS = 8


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
