"""Locks that hold between machines, and that a killed job does not keep."""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from unskew.background import every
from unskew.errors import StorageError
from unskew.storage.paths import Address, Place

LEASE_SECONDS, RENEW_SECONDS = 30, 5


@contextmanager
def held(address: Address, *, wait: bool = True) -> Iterator[None]:
    """Without `wait`, raises TimeoutError if a live process holds it."""
    lock = Place(address)
    if not lock.is_remote:
        lock.local.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock.local, blocking=wait):
            yield
        return
    claim = _claim(lock, wait)

    def renew() -> None:
        with suppress(StorageError):
            Place(claim).write_bytes(b"")

    try:
        with every(RENEW_SECONDS, renew):
            yield
    finally:
        with suppress(StorageError):  # it then lapses
            Place(claim).remove()


def _claim(lock: Place, wait: bool) -> str:
    """Writes a claim and then lists all claims, so of two at once at least one sees the other, and steps back.

    A claim that is not renewed lapses. Its age is told by the store's clock alone.
    """
    first_seen: dict[str, float] = {}
    while True:
        Place(claim := str(lock / uuid.uuid4().hex)).write_bytes(b"")
        others = {entry.path: entry.modified for entry in Place(lock).entries()}
        if (now := others.pop(claim, None)) is None:  # the listing took so long that it has lapsed
            continue
        live = {path: renewed for path, renewed in others.items() if now - renewed < LEASE_SECONDS}
        if not live:
            for path in others:
                Place(path).remove()
            return claim
        Place(claim).remove()
        if not wait and any(first_seen.setdefault(path, renewed) < renewed for path, renewed in live.items()):
            raise Timeout(str(lock))
        time.sleep(random.uniform(0.1, 0.4) * RENEW_SECONDS)
