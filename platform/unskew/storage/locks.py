"""Locks that hold between machines, and that a killed job does not keep."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock

from unskew.storage.lease import leased
from unskew.storage.paths import Address, Place


@contextmanager
def held(address: Address, *, wait: bool = True) -> Iterator[None]:
    """Holds the lock at this path during the block. Without `wait`, it raises TimeoutError if a live process has it."""
    lock = Place(address)
    if lock.is_remote:
        with leased(str(lock / "lease"), wait=wait):
            yield
    else:
        lock.local.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock.local, blocking=wait):
            yield
