"""Images on their way to a model: read, checked, decoded and resized, here or in processes that work ahead."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from PIL.Image import Image

from unskew.data.images.content import file_of, read_picture
from unskew.data.images.decoder import BadImageError, decode
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.storage.files import digest
from unskew.storage.paths import Place

File = tuple[str, str]
"""An image's path, and the hash of its content."""
Prepare = Callable[[Sequence[Image]], Any]
CHUNK, CHUNKS_AHEAD = 16, 4
"""The images that one process decodes at a time, which are few so that a GPU soon has its first batch."""
LEAST_SHARED = 512
"""Fewer images are decoded before another process could start."""
REQUESTS, PATIENCE_SECONDS = 16, 120


class ChangedFileError(JobError):
    """The data is at fault, and not the model."""


@dataclass
class Feeder:
    """`decoders` is how many processes may work ahead. They start when first needed, and end with this one."""

    decoders: int = 0
    _orders: list[tuple[Prepare, Sequence[File]]] = field(default_factory=list)

    def prepared(self, files: Sequence[File], prepare: Prepare, problems: dict[int, str]) -> Iterator[Any]:
        """What `prepare` makes of each few images, in order. Those that cannot be decoded go to `problems`."""
        starts = range(0, len(files), CHUNK)
        self._orders[:] = [(prepare, files[start : start + CHUNK]) for start in starts]
        ahead = self.decoders > 0 and (len(files) >= LEAST_SHARED or "_loader" in vars(self))
        for start, done in zip(starts, self._decoded(ahead), strict=True):
            if isinstance(done, Exception):
                raise done
            problems |= {start + row: why for row, why in done[1].items()}
            if done[0] is not None:
                yield done[0]

    def _decoded(self, ahead: bool) -> Iterator[Any]:
        """A decoder that dies or stalls, as when memory or /dev/shm is full, is no fault of the model or the data.

        This process then does the rest, and the next block has half as many.
        """
        given = 0
        try:
            for done in self._loader if ahead else ():
                given += 1
                yield done
        except RuntimeError as error:
            del self._loader
            self.decoders //= 2
            logging.getLogger(__name__).warning("Going on with %d decoders: %s", self.decoders, first_line(error))
        yield from map(_Decoder().__getitem__, self._orders[given:])

    @cached_property
    def _loader(self) -> Any:
        import torch

        return torch.utils.data.DataLoader(
            _Decoder(),  # type: ignore[arg-type]
            batch_size=None,
            sampler=self._orders,
            num_workers=self.decoders,
            prefetch_factor=CHUNKS_AHEAD,
            persistent_workers=True,
            timeout=PATIENCE_SECONDS,
            pin_memory=torch.cuda.is_available(),
            multiprocessing_context="spawn",  # neither Ray's nor Arrow's threads survive a fork
        )


class _Decoder:
    def __getitem__(self, order: tuple[Prepare, Sequence[File]]) -> tuple[Any, dict[int, str]] | Exception:
        """Our own errors are given, since a DataLoader would put a traceback in their messages."""
        prepare, files = order
        try:
            images, problems = open_pictures(files)
        except (ChangedFileError, StorageError) as error:
            return error
        return prepare(list(images.values())) if images else None, problems


def open_pictures(files: Sequence[File]) -> tuple[dict[int, Image], dict[int, str]]:
    """By their places in `files`: the images, and why each of the others cannot be decoded."""
    with ThreadPoolExecutor(REQUESTS) as pool:
        remote = any(Place(file_of(path)).is_remote for path, _ in files)
        opened = dict(enumerate((pool.map if remote else map)(_open, files)))
    images = {row: own for row, own in opened.items() if isinstance(own, Image)}
    return images, {row: own for row, own in opened.items() if isinstance(own, str)}


def _open(file: File) -> Image | str:
    """A verdict that it cannot be decoded is cached, so it must come from the bytes alone."""
    path, expected = file
    try:
        content = read_picture(path)
    except InputError as error:
        raise ChangedFileError(f"{path} has changed since it was listed: {error}") from None
    if digest(content) != expected:
        raise ChangedFileError(
            f"{path} has changed since it was listed; update its modification time and run the job again"
        )
    try:
        return decode(content)
    except BadImageError as error:
        return str(error)
