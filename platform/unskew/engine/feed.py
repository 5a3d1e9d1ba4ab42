"""Images on their way to a model: read, checked, decoded and resized, here or in processes that work ahead."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from PIL.Image import Image

from unskew.data.images.content import file_of, read_image
from unskew.data.images.decoder import BadImageError, decode
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.storage.hashing import digest
from unskew.storage.paths import Place

Prepare = Callable[[Sequence[Image]], Any]
CHUNK = 16
"""One process decodes this many images at a time. They are few, so that a GPU soon has its first batch."""
CHUNKS_AHEAD = 4
LEAST_SHARED = 512
"""Fewer images than this are decoded before another process could start."""
REQUESTS_AT_ONCE = 16
PATIENCE_SECONDS = 120


class File(NamedTuple):
    path: str
    hash: str
    """That of its content, when it was listed."""


class ChangedFileError(JobError):
    """The data is at fault, and not the model."""


class _Order(NamedTuple):
    prepare: Prepare
    files: Sequence[File]


class _Chunk(NamedTuple):
    prepared: Any
    """It is None if no file could be decoded."""
    problems: dict[int, str]


class Feeder:
    """`decoders` is how many processes may work ahead. They start when first needed, and end with this one."""

    def __init__(self, decoders: int = 0) -> None:
        self.decoders = decoders
        self._orders: list[_Order] = []
        self._loader: Any = None

    def prepared(self, files: Sequence[File], prepare: Prepare, problems: dict[int, str]) -> Iterator[Any]:
        """Gives what `prepare` makes of each few images, in order. Those that cannot be decoded go to `problems`."""
        starts = range(0, len(files), CHUNK)
        self._orders[:] = [_Order(prepare, files[start : start + CHUNK]) for start in starts]  # the loader's sampler
        if self._loader is None and self.decoders > 0 and len(files) >= LEAST_SHARED:
            self._loader = self._new_loader()
        for start, chunk in zip(starts, self._chunks(), strict=True):
            if isinstance(chunk, Exception):
                raise chunk
            problems |= {start + row: problem for row, problem in chunk.problems.items()}
            if chunk.prepared is not None:
                yield chunk.prepared

    def _chunks(self) -> Iterator[_Chunk | Exception]:
        """A decoder that dies or stalls, as when memory or /dev/shm is full, is no fault of the model or the data.

        This process then does the rest, and the next block has half as many decoders.
        """
        done = 0
        if self._loader is not None:
            try:
                for chunk in self._loader:
                    done += 1
                    yield chunk
            except RuntimeError as error:
                self._loader = None
                self.decoders //= 2
                logging.getLogger(__name__).warning("Going on with %d decoders: %s", self.decoders, first_line(error))
        for order in self._orders[done:]:
            yield _Decoder()[order]

    def _new_loader(self) -> Any:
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
    """A DataLoader's data set, whose indices are orders."""

    def __getitem__(self, order: _Order) -> _Chunk | Exception:
        """Our errors are returned, since a DataLoader would put a traceback in their messages."""
        try:
            images, problems = open_images(order.files)
        except (ChangedFileError, StorageError) as error:
            return error
        prepared = order.prepare(list(images.values())) if images else None
        return _Chunk(prepared, problems)


def open_images(files: Sequence[File]) -> tuple[dict[int, Image], dict[int, str]]:
    """By their positions in `files`: the images, and why each of the others cannot be decoded."""
    if any(Place(file_of(file.path)).is_remote for file in files):
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            outcomes = list(pool.map(_open, files))
    else:
        outcomes = list(map(_open, files))
    images = {row: outcome for row, outcome in enumerate(outcomes) if isinstance(outcome, Image)}
    problems = {row: outcome for row, outcome in enumerate(outcomes) if isinstance(outcome, str)}
    return images, problems


def _open(file: File) -> Image | str:
    """A verdict that a file cannot be decoded is cached, so it must come from the bytes alone."""
    changed = f"{file.path} has changed since it was listed"
    try:
        content = read_image(file.path)
    except InputError as error:
        raise ChangedFileError(f"{changed}: {error}") from None
    if digest(content) != file.hash:
        raise ChangedFileError(f"{changed}; update its modification time and run the job again")
    try:
        return decode(content)
    except BadImageError as error:
        return str(error)
