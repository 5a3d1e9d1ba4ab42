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

LEASE_SECONDS = 30
"""On S3, a claim that has not been renewed for this long has lapsed."""
RENEW_SECONDS = 5


@contextmanager
def held(address: Address, *, wait: bool = True) -> Iterator[None]:
    """Holds the lock at this path during the block. Without `wait`, it raises TimeoutError if a live process has it."""
    lock = Place(address)
    if not lock.is_remote:
        lock.local.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock.local, blocking=wait):
            yield
        return
    claim = _claim(lock, wait)

    def renew() -> None:
        with suppress(StorageError):
            claim.write_bytes(b"")

    try:
        with every(RENEW_SECONDS, renew):
            yield
    finally:
        with suppress(StorageError):  # it then lapses
            claim.remove()


def _claim(lock: Place, wait: bool) -> Place:
    """Takes a lock on S3, which is a folder of claims, and returns the claim that holds it.

    It writes a claim and then lists all claims, so of two at once at least one sees the other, and steps back. A claim
    that is not renewed lapses. Its age is told by the store's clock alone.
    """
    first_seen: dict[Place, float] = {}
    while True:
        claim = lock / uuid.uuid4().hex
        claim.write_bytes(b"")
        renewed_at = {entry.place: entry.modified for entry in lock.entries()}
        now = renewed_at.pop(claim, None)
        if now is None:  # the listing took so long that the claim has lapsed
            continue
        rivals = [rival for rival, renewed in renewed_at.items() if now - renewed < LEASE_SECONDS]
        if not rivals:
            for lapsed in renewed_at:
                lapsed.remove()
            return claim
        claim.remove()
        if not wait:
            for rival in rivals:
                first_seen.setdefault(rival, renewed_at[rival])
                if renewed_at[rival] > first_seen[rival]:  # only a live process renews its claim
                    raise Timeout(str(lock))
        time.sleep(random.uniform(0.1, 0.4) * RENEW_SECONDS)
