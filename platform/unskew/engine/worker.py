"""Encoding, as a plain callable that needs no Ray: files and texts in, rows for the cache out."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from PIL.Image import Image

from unskew.compute import Embeddings
from unskew.data.decoder import BadImageError, decode
from unskew.engine.cache import SCHEMA
from unskew.errors import JobError
from unskew.files import digest
from unskew.models.model import Base
from unskew.models.patches import Patch, Tower
from unskew.settings import Precision

if TYPE_CHECKING:
    from unskew.models.adapter import Adapter
    from unskew.models.encoder import Encoder


@dataclass(frozen=True)
class Stream:
    """One tower of one model. The items to encode refer to it by its place in a list."""

    base: Base
    patches: tuple[Patch, ...]
    tower: Tower
    precision: Precision
    batch_size: int | None


class EncoderWorker:
    """Takes rows of `stream`, `key` and `item` (a path or a text). Gives cache rows, with their `stream`."""

    def __init__(self, streams: Sequence[Stream]) -> None:
        self._streams = streams
        self._loaded: tuple[Base, Adapter] | None = None

    def __call__(self, items: pa.Table) -> pa.Table:
        numbers = items["stream"].to_numpy()
        results = []
        for number in dict.fromkeys(numbers.tolist()):
            stream, rows = self._streams[number], items.filter(numbers == number)
            encoder, keys, values = self._encoder(stream), rows["key"].to_pylist(), rows["item"].to_pylist()
            if stream.tower == "text":
                parts = [_rows(keys, encoder.encode_text(values))]
            else:
                parts = list(_encode_files(encoder, keys, values))
            results += [part.append_column("stream", pa.array([number] * len(part), pa.int32())) for part in parts]
        return pa.concat_tables(results)

    def _encoder(self, stream: Stream) -> "Encoder":
        """Holds one base at a time. Models that only differ in their patches share it."""
        from unskew.models.encoder import Encoder, best_device, load_adapter

        if self._loaded is None or self._loaded[0] != stream.base:
            self._loaded = None
            self._loaded = stream.base, load_adapter(stream.base, best_device())
        return Encoder(self._loaded[1], stream.patches, stream.precision, stream.batch_size)


def _encode_files(encoder: "Encoder", keys: list[str], paths: list[str]) -> Iterator[pa.Table]:
    with ThreadPoolExecutor() as pool:
        for start in range(0, len(keys), encoder.batch_size):
            batch = keys[start : start + encoder.batch_size]
            opened = dict(zip(batch, pool.map(_open, batch, paths[start:]), strict=True))
            images = {key: image for key, image in opened.items() if isinstance(image, Image)}
            if images:
                yield _rows(list(images), encoder.encode_image(images.values()))
            if problems := [{"key": key, "problem": why} for key, why in opened.items() if isinstance(why, str)]:
                yield pa.Table.from_pylist(problems, SCHEMA)


def _open(key: str, path: str) -> Image | str:
    """The picture, or why it cannot be decoded. That verdict is cached, so it must come from the bytes alone."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise JobError(f"cannot read {path} any more: {error.strerror}") from None
    if digest(content) != key:
        raise JobError(f"{path} has changed since it was listed; update its modification time and run the job again")
    try:
        return decode(content)
    except BadImageError as error:
        return str(error)


def _rows(keys: list[str], vectors: Embeddings) -> pa.Table:
    offsets = np.arange(len(keys) + 1, dtype=np.int32) * vectors.shape[1]
    columns = [keys, pa.ListArray.from_arrays(offsets, vectors.ravel()), pa.nulls(len(keys), pa.string())]
    return pa.table(columns, schema=SCHEMA)
