"""Locks that hold between machines, and that a killed job does not keep."""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from unskew.background import every
from unskew.errors import StorageError
from unskew.storage import paths as storage
from unskew.storage.places import Place, S3Path

LEASE_SECONDS, RENEW_SECONDS = 30, 5


@contextmanager
def held(lock: Place, *, wait: bool = True) -> Iterator[None]:
    """Without `wait`, raises TimeoutError if a live process holds it."""
    if isinstance(lock, Path):
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, blocking=wait):
            yield
        return
    claim = _claim(lock, wait)

    def renew() -> None:
        with suppress(StorageError):
            storage.write(claim, b"")

    try:
        with every(RENEW_SECONDS, renew):
            yield
    finally:
        with suppress(StorageError):  # it then lapses
            storage.remove(claim)


def _claim(lock: S3Path, wait: bool) -> str:
    """Writes a claim and then lists all claims, so of two at once at least one sees the other, and steps back.

    A claim that is not renewed lapses. Its age is told by the store's clock alone.
    """
    first_seen: dict[str, float] = {}
    while True:
        storage.write(claim := str(lock / uuid.uuid4().hex), b"")
        others = {entry.path: entry.modified for entry in storage.entries(str(lock))}
        if (now := others.pop(claim, None)) is None:  # the listing took so long that it has lapsed
            continue
        live = {path: renewed for path, renewed in others.items() if now - renewed < LEASE_SECONDS}
        if not live:
            for path in others:
                storage.remove(path)
            return claim
        storage.remove(claim)
        if not wait and any(first_seen.setdefault(path, renewed) < renewed for path, renewed in live.items()):
            raise Timeout(str(lock))
        time.sleep(random.uniform(0.1, 0.4) * RENEW_SECONDS)
