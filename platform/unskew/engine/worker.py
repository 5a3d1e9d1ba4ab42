"""Encoding, as a plain callable that needs no Ray: files and texts in, rows for the cache out."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from PIL.Image import Image

from unskew.compute import Ask, Embeddings, Reply, Sentence
from unskew.data.decoder import BadImageError, decode
from unskew.data.pictures import read_picture
from unskew.engine.cache import SCHEMA
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.files import digest
from unskew.models.model import LANGUAGE, Base
from unskew.models.patches import Patch, Tower, Weights
from unskew.settings import Precision

Kind = Literal["image", "text", "question", "first", "last", "sentence", "reply"]
"""An item is a picture's path, a text, or as JSON a Question, a Sentence or an Ask. `first` and `last` are texts that a
language model pools so. The row of a question or a sentence holds its log-probabilities."""
RESULT = SCHEMA.append(pa.field("stream", pa.int32())).append(pa.field("failure", pa.string()))


@dataclass(frozen=True)
class Stream:
    """One kind of work for one model. The items to encode refer to it by its place in a list."""

    base: Base
    patches: tuple[Patch, ...]
    kind: Kind
    precision: Precision
    batch_size: int | None
    origin: str
    """The hash of the base's tower that does the work."""
    operations: float = 0
    """For one item."""

    @property
    def fine_tuned(self) -> bool:
        return any(isinstance(patch, Weights) for patch in self.patches)

    @property
    def shares_blocks(self) -> bool:
        """Whether the output of its unchanged blocks is remembered, for the other variants of its base."""
        return self.fine_tuned and self.base.family not in LANGUAGE


class _FileError(JobError):
    """The data is at fault, and not the model."""


class EncoderWorker:
    """Takes a stream's number, and keys with their items. Gives cache rows, with their `stream`.

    If the model cannot do the work, each row has the `failure` instead, so that the other models can go on.
    """

    def __init__(self, streams: Sequence[Stream], *, sharded: bool = False) -> None:
        """`sharded` spreads a generative model over all the GPUs that this process sees."""
        self._streams, self._sharded = streams, sharded
        self._loaded: tuple[tuple[Base, bool], Any] | None = None
        self._failures: dict[int, str] = {}

    def encode(self, number: int, keys: list[str], items: list[str]) -> pa.Table:
        if number not in self._failures:
            try:
                with self._wearing(self._streams[number]):
                    rows = pa.concat_tables(self._rows(self._streams[number], keys, items))
                return pa.table([*rows.columns, [number] * len(rows), [None] * len(rows)], schema=RESULT)
            except StorageError:
                raise
            except _FileError as error:
                raise JobError(str(error)) from None
            except Exception as error:  # a broken checkpoint can fail in any way
                ours = isinstance(error, InputError | JobError)
                self._failures[number] = str(error) if ours else f"{type(error).__name__}: {first_line(error)}"
        return pa.Table.from_pylist([{"stream": number, "failure": self._failures[number]}] * len(keys), RESULT)

    def _rows(self, stream: Stream, keys: list[str], items: list[str]) -> Iterator[pa.Table]:
        from unskew.models.encoder import Encoder, best_device

        if stream.base.family in LANGUAGE:
            model = self._model(stream)
            if stream.kind == "reply":
                return iter(
                    [reply_rows(keys, model.write([Ask(*json.loads(item)) for item in items], stream.batch_size))]
                )
            if stream.kind == "sentence":
                return iter([_table(keys, model.likelihoods([Sentence(*json.loads(item)) for item in items]))])
            return iter([_table(keys, model.pooled(items, "mean" if stream.kind == "text" else stream.kind))])
        if stream.kind == "question":
            generator, questions = self._model(stream), list(map(json.loads, items))
            files = [(path, content) for (_, path, content), _, _ in questions]

            def answer(rows: list[int], images: list[Image]) -> Any:
                return generator.score(images, *zip(*(questions[row][1:] for row in rows), strict=True))

            return _in_batches(keys, files, stream.batch_size or (8 if best_device().type == "cuda" else 2), answer)
        if stream.base.family == "generative":
            return _in_batches(
                keys, list(zip(items, keys, strict=True)), 8, lambda _, own: self._model(stream).encode_image(own)
            )
        encoder = Encoder(self._model(stream), stream.patches, stream.precision, stream.batch_size)
        if stream.kind == "text":
            return iter([_table(keys, encoder.encode_text(items))])
        files = list(zip(items, keys, strict=True))
        return _in_batches(keys, files, encoder.batch_size, lambda _, images: encoder.encode_image(images))

    def _wearing(self, stream: Stream) -> AbstractContextManager[None]:
        """Puts the stream's weights on. Fine-tuned variants of one base share the output of its unchanged blocks."""
        from unskew.models.trunk import remembering
        from unskew.models.weights import wear

        changed = wear(module := self._model(stream).module, stream.patches)
        if not stream.shares_blocks:
            return nullcontext()
        tower: Tower = "text" if stream.kind == "text" else "image"
        return remembering(module, tower, changed, _memory(), (stream.origin, stream.precision))

    def _model(self, stream: Stream) -> Any:
        """Holds one base at a time. Models that only differ in their patches share it."""
        from unskew.models.encoder import best_device, load_adapter

        exact = stream.base.family == "generative" and stream.fine_tuned and stream.precision != "float32"
        if self._loaded is None or self._loaded[0] != (stream.base, exact):
            self._loaded = None
            if stream.base.family in LANGUAGE:
                from unskew.models.language import LanguageModel

                self._loaded = (stream.base, exact), LanguageModel(stream.base.here(), best_device(), stream.precision)
            elif stream.base.family == "generative":
                from unskew.models.generator import Generator

                spread = "auto" if self._sharded else None
                self._loaded = (
                    (stream.base, exact),
                    Generator(stream.base.here(), best_device(), stream.precision, spread, exact=exact),
                )
            else:
                self._loaded = (stream.base, exact), load_adapter(stream.base.here(), best_device())
        return self._loaded[1]


@cache
def _memory() -> Any:
    """One for the process, so that a sweep's trials share it too."""
    from unskew.models.trunk import Memory

    return Memory()


def _in_batches(
    keys: list[str], files: list[tuple[str, str]], size: int, encode: Callable[[list[int], list[Image]], Embeddings]
) -> Iterator[pa.Table]:
    """`files` has a path and a content hash for each key. `encode` is given rows, and their pictures."""
    with ThreadPoolExecutor() as pool:
        for start in range(0, len(keys), size):
            opened = dict(enumerate(pool.map(_open, files[start : start + size]), start))
            if images := {row: image for row, image in opened.items() if isinstance(image, Image)}:
                yield _table([keys[row] for row in images], encode(list(images), list(images.values())))
            if problems := [{"key": keys[row], "problem": why} for row, why in opened.items() if isinstance(why, str)]:
                yield pa.Table.from_pylist(problems, SCHEMA)


def _open(file: tuple[str, str]) -> Image | str:
    """The picture, or why it cannot be decoded. That verdict is cached, so it must come from the bytes alone."""
    path, expected = file
    try:
        content = read_picture(path)
    except InputError as error:
        raise _FileError(f"{path} has changed since it was listed: {error}") from None
    if digest(content) != expected:
        raise _FileError(f"{path} has changed since it was listed; update its modification time and run the job again")
    try:
        return decode(content)
    except BadImageError as error:
        return str(error)


def _table(keys: list[str], vectors: Embeddings) -> pa.Table:
    offsets = np.arange(len(keys) + 1, dtype=np.int32) * vectors.shape[1]
    columns = [keys, pa.ListArray.from_arrays(offsets, vectors.ravel()), *[pa.nulls(len(keys), pa.string())] * 2]
    return pa.table(columns, schema=SCHEMA)


def reply_rows(keys: Sequence[str], replies: Sequence[Reply]) -> pa.Table:
    return pa.Table.from_pylist(
        [{"key": k, "reply": json.dumps(r)} for k, r in zip(keys, replies, strict=True)], SCHEMA
    )
