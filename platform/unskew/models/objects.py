"""The Python objects that a caller has lent to running jobs as models, each under a reference of its own."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from unskew.data.seen import Exposure
from unskew.errors import without_secrets

OBJECT_SCHEME = "object:"


@dataclass
class LentObject:
    """An object with `encode_text`, for the length of one job."""

    encoder: Any
    has_index: bool = False
    seen: Exposure = field(default_factory=Exposure)
    """What it is known to have learnt from."""
    width: int | None = None
    """The length of the first vectors that it gave."""

    @property
    def name(self) -> str:
        return type(self.encoder).__name__


_LENT: dict[str, LentObject] = {}


@contextmanager
def lending(lent: LentObject) -> Iterator[str]:
    """Yields a reference that was never used before.

    It stands for the weights, which are unknown and may change in place. So nothing cached can outlive the job.
    """
    ref = f"{OBJECT_SCHEME}{lent.name}#{uuid.uuid4().hex}"
    _LENT[ref] = lent
    try:
        yield ref
    finally:
        del _LENT[ref]


def lent_object(ref: str) -> LentObject | None:
    return _LENT.get(ref)


def in_a_command(ref: str) -> str:
    """A command cannot name an object, but can name a folder of the vectors that it gives the queries."""
    return "embeddings:FOLDER_OF_ITS_TEXTS" if ref.startswith(OBJECT_SCHEME) else without_secrets(ref)
