"""A lock on S3: one small file, which changes hands only by conditional writes.

Its holder writes it again every few seconds. Once it has stood for LEASE_SECONDS, by the store's clock, another job may
take it. So before the holder changes anything it makes sure that it has renewed lately, or can renew now. It outlives
an outage in which nobody took the lease, and stops after one in which somebody did.
"""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from unskew.background import every
from unskew.errors import InputError, StorageError
from unskew.storage import s3

LEASE_SECONDS = 30
RENEW_SECONDS = 5
MOST_SLOW_RENEWALS = 3
_CONDITION_FAILED = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")

_honouring_conditions: set[str] = set()
"""The buckets whose store has been seen to refuse a write on a false condition."""


class _Stored(NamedTuple):
    holder: str
    tag: str
    """Its ETag, which every renewal changes."""
    age: float
    """In seconds."""


class _Moment(NamedTuple):
    """The steady clock stands still while a laptop sleeps, and the wall clock can be set back."""

    steady: float
    wall: float

    @classmethod
    def now(cls) -> "_Moment":
        return cls(time.monotonic(), time.time())

    @property
    def seconds_ago(self) -> float:
        return max(time.monotonic() - self.steady, time.time() - self.wall)


@contextmanager
def leased(uri: str, *, wait: bool) -> Iterator[None]:
    """Holds the lease during the block. Without `wait`, it raises TimeoutError if a live process has it."""
    lease = _Lease(uri)
    lease.take(wait)
    s3.write_guards.add(lease.confirm)
    try:
        with every(RENEW_SECONDS, lease.keep):
            yield
    finally:
        s3.write_guards.discard(lease.confirm)
        with suppress(StorageError):  # it then lapses
            lease.give_up()


class _Lease:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._bucket, self._key = s3.bucket_and_key(uri)
        self._client = s3.client(self._bucket)
        self._holder = uuid.uuid4().hex
        self._tag = ""
        self._renewed = _Moment(0, 0)
        self._is_lost = False
        self._renewing = threading.Lock()

    def take(self, wait: bool) -> None:
        first_tag = None
        while not self._write(IfNoneMatch="*"):
            stored = self._read()
            if stored and (stored.holder == self._holder or stored.age > LEASE_SECONDS):
                if self._write(IfMatch=stored.tag):
                    break
            elif stored and not wait:
                first_tag = first_tag or stored.tag
                if stored.tag != first_tag:  # only a live process writes it
                    raise TimeoutError(self._uri)
            time.sleep(random.uniform(0.1, 0.4) * RENEW_SECONDS)
        self._require_conditions()

    def keep(self) -> None:
        with self._renewing, suppress(StorageError, InputError):  # `confirm` reports it
            self._renew()

    def confirm(self) -> None:
        """Returns only once the lease has most of its time left."""
        for _ in range(MOST_SLOW_RENEWALS):
            if not self._is_fresh:
                with self._renewing:
                    if not self._is_fresh:
                        self._renew()
            if self._is_fresh:
                return
        raise s3.outage("renew", self._uri, "the store answers too slowly")

    def give_up(self) -> None:
        """Some stores ignore a condition on deleting, so a lease that may have changed hands is left alone."""
        if self._is_fresh:
            with s3.client_errors(self._uri, "delete"):
                self._client.delete_object(Bucket=self._bucket, Key=self._key, IfMatch=self._tag)

    @property
    def _is_fresh(self) -> bool:
        return not self._is_lost and self._renewed.seconds_ago < LEASE_SECONDS / 3

    def _renew(self) -> None:
        """A condition also fails if an earlier attempt at the same write arrived, and only its answer was lost."""
        while not self._is_lost:
            if self._write(IfMatch=self._tag):
                return
            stored = self._read()
            if stored and stored.holder == self._holder:
                self._tag = stored.tag
            else:
                self._is_lost = True
        raise StorageError(
            f"another job took the lock {self._uri} while this one was cut off from S3, so this one has stopped; "
            "run it again once the other has ended"
        )

    def _require_conditions(self) -> None:
        """A store that ignored them would give the lease to everyone."""
        if self._bucket not in _honouring_conditions and self._write(IfNoneMatch="*"):
            self.give_up()
            raise InputError(f"the store of {self._uri} ignores conditional writes, which locks need; upgrade it")
        _honouring_conditions.add(self._bucket)

    def _write(self, **condition: str) -> bool:
        """Gives whether the condition held. The lease counts from before the request, as the store's may."""
        sent = _Moment.now()
        content = f"{self._holder} {uuid.uuid4().hex}".encode()
        with s3.client_errors(self._uri, "write"):
            try:
                response = self._client.put_object(Bucket=self._bucket, Key=self._key, Body=content, **condition)
            except self._client.exceptions.ClientError as error:
                if s3.error_code(error) in _CONDITION_FAILED:
                    return False
                raise
        self._tag = response["ETag"]
        self._renewed = sent
        return True

    def _read(self) -> _Stored | None:
        with s3.client_errors(self._uri, "read"):
            try:
                response = self._client.get_object(Bucket=self._bucket, Key=self._key)
            except self._client.exceptions.NoSuchKey:
                return None
            holder = response["Body"].read().partition(b" ")[0].decode(errors="replace")
        now = parsedate_to_datetime(response["ResponseMetadata"]["HTTPHeaders"]["date"])
        return _Stored(holder, response["ETag"], (now - response["LastModified"]).total_seconds())
