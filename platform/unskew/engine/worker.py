"""Encoding, as a plain callable that needs no Ray: files and texts in, rows for the cache out."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from PIL.Image import Image

from unskew.compute import Ask, Embeddings, Reply, Sentence
from unskew.engine.cache.embeddings import SCHEMA
from unskew.engine.feed import ChangedFileError, Feeder, File, open_pictures
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.models.model import LANGUAGE, Base
from unskew.models.patches.kinds import Patch, Tower, Weights
from unskew.settings import Precision

if TYPE_CHECKING:
    import torch

    from unskew.models.runtime.batching import Batches

Kind = Literal["image", "text", "question", "first", "last", "sentence", "reply"]
"""An item is an image's path, a text, or as JSON a Question, a Sentence or an Ask. `first` and `last` are texts that a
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


class Shard(NamedTuple):
    """Some items of one stream, which is given by its place in the worker's list."""

    stream: int
    keys: list[str]
    items: list[str]


class EncoderWorker:
    """Takes a stream's number, and keys with their items. Gives cache rows, with their `stream`.

    If the model cannot do the work, each row has the `failure` instead, so that the other models can go on.
    """

    def __init__(self, streams: Sequence[Stream], *, on_gpu: bool, sharded: bool = False, decoders: int = 0) -> None:
        """`sharded` spreads a generative model over all the GPUs that this process sees. `decoders` are the processes
        that prepare a dual encoder's images ahead of it."""
        self._streams, self._feeder = streams, Feeder(decoders)
        self._on_gpu, self._sharded = on_gpu, sharded
        self._loaded: tuple[tuple[Base, bool], Any] | None = None
        self._failures: dict[int, str] = {}
        self._batches: dict[int, Batches] = {}

    def encode_block(self, block: Sequence[Shard]) -> pa.Table:
        return pa.concat_tables(self.encode(*shard) for shard in block)

    def encode(self, number: int, keys: list[str], items: list[str]) -> pa.Table:
        if number not in self._failures:
            stream = self._streams[number]
            try:
                with self._wearing(stream):
                    batches = self._batches.setdefault(number, _batches_for(stream, self._device))
                    rows = pa.concat_tables(self._rows(stream, batches, keys, items))
                return pa.table([*rows.columns, [number] * len(rows), [None] * len(rows)], schema=RESULT)
            except StorageError:
                raise
            except ChangedFileError as error:
                raise JobError(str(error)) from None
            except Exception as error:  # a broken checkpoint can fail in any way
                ours = isinstance(error, InputError | JobError)
                self._failures[number] = str(error) if ours else f"{type(error).__name__}: {first_line(error)}"
        return pa.Table.from_pylist([{"stream": number, "failure": self._failures[number]}] * len(keys), RESULT)

    def _rows(self, stream: Stream, batches: "Batches", keys: list[str], items: list[str]) -> Iterable[pa.Table]:
        model = self._model(stream)
        if stream.base.family in LANGUAGE:
            return batches.run(lambda part: _language_rows(model, stream, keys[part], items[part]), len(keys))
        if stream.kind == "question":
            questions = list(map(json.loads, items))

            def answer(rows: list[int], images: list[Image]) -> Any:
                return model.score(images, *zip(*(questions[row][1:] for row in rows), strict=True))

            return _in_batches(keys, [(path, content) for (_, path, content), _, _ in questions], batches, answer)
        if stream.base.family == "generative":
            return _in_batches(
                keys, list(zip(items, keys, strict=True)), batches, lambda _, own: model.encode_image(own)
            )
        return self._dual_rows(model, stream, batches, keys, items)

    def _dual_rows(
        self, adapter: Any, stream: Stream, batches: "Batches", keys: list[str], items: list[str]
    ) -> list[pa.Table]:
        from unskew.models.runtime.encoder import Encoder
        from unskew.models.runtime.kernels import quickest_kernels

        encoder, problems = Encoder(adapter, stream.patches, stream.precision, batches), dict[int, str]()
        with quickest_kernels(encoder.device):
            if stream.kind == "text":
                return [_table(keys, encoder.encode_text(items))]
            feeder = Feeder() if stream.base.trusted else self._feeder  # another process lacks the model's own code
            vectors = encoder.encode_pixels(
                feeder.prepared(list(zip(items, keys, strict=True)), adapter.prepare, problems)
            )
        return [
            _table([key for row, key in enumerate(keys) if row not in problems], vectors),
            _rejected(keys, problems),
        ]

    def _wearing(self, stream: Stream) -> AbstractContextManager[None]:
        """Puts the stream's weights on. Fine-tuned variants of one base share the output of its unchanged blocks."""
        from unskew.models.patches.apply import wear
        from unskew.models.runtime.activation_cache import remembering

        changed = wear(module := self._model(stream).module, stream.patches)
        if not stream.shares_blocks:
            return nullcontext()
        tower: Tower = "text" if stream.kind == "text" else "image"
        return remembering(module, tower, changed, _memory(), (stream.origin, stream.precision))

    def _model(self, stream: Stream) -> Any:
        """Holds one base at a time. Models that only differ in their patches share it."""
        from unskew.models.runtime.encoder import load_adapter

        exact = stream.base.family == "generative" and stream.fine_tuned and stream.precision != "float32"
        if self._loaded is None or self._loaded[0] != (stream.base, exact):
            self._loaded = None
            if stream.base.family in LANGUAGE:
                from unskew.models.families.language.model import LanguageModel

                self._loaded = (stream.base, exact), LanguageModel(stream.base.here(), self._device, stream.precision)
            elif stream.base.family == "generative":
                from unskew.models.families.generative.generator import Generator

                spread = "auto" if self._sharded else None
                self._loaded = (
                    (stream.base, exact),
                    Generator(stream.base.here(), self._device, stream.precision, spread, exact=exact),
                )
            else:
                self._loaded = (stream.base, exact), load_adapter(stream.base.here(), self._device)
        return self._loaded[1]

    @property
    def _device(self) -> "torch.device":
        import torch

        from unskew.models.runtime.encoder import best_device

        return best_device() if self._on_gpu else torch.device("cpu")


@cache
def _memory() -> Any:
    """One for the process, so that a sweep's trials share it too."""
    from unskew.models.runtime.activation_cache import Memory

    return Memory()


def forget_activations() -> None:
    """Frees the unchanged blocks' output that this process has kept."""
    _memory.cache_clear()


def _batches_for(stream: Stream, device: "torch.device") -> "Batches":
    from unskew.models.runtime.batching import Batches, batch_size_for

    if stream.base.family in LANGUAGE:  # it makes its own batches, so this only matters once it has been halved
        return Batches(sys.maxsize)
    if stream.base.family == "generative":
        return Batches(stream.batch_size or (8 if device.type == "cuda" else 2))
    return Batches(stream.batch_size or batch_size_for(stream.operations, device))


def _language_rows(model: Any, stream: Stream, keys: list[str], items: list[str]) -> pa.Table:
    if stream.kind == "reply":
        return reply_rows(keys, model.write([Ask(*json.loads(item)) for item in items], stream.batch_size))
    if stream.kind == "sentence":
        return _table(keys, model.likelihoods([Sentence(*json.loads(item)) for item in items]))
    return _table(keys, model.pooled(items, "mean" if stream.kind == "text" else stream.kind))


def _in_batches(
    keys: list[str], files: list[File], batches: "Batches", encode: Callable[[list[int], list[Image]], Embeddings]
) -> list[pa.Table]:
    """`encode` is given rows, and their images."""

    def run(part: slice) -> pa.Table:
        images, problems = open_pictures(files[part])
        rows, tables = [part.start + row for row in images], [_rejected(keys[part], problems)]
        if rows:
            tables.append(_table([keys[row] for row in rows], encode(rows, list(images.values()))))
        return pa.concat_tables(tables)

    return batches.run(run, len(keys))


def _rejected(keys: list[str], problems: Mapping[int, str]) -> pa.Table:
    return pa.Table.from_pylist([{"key": keys[row], "problem": why} for row, why in problems.items()], SCHEMA)


def _table(keys: list[str], vectors: Embeddings) -> pa.Table:
    offsets = np.arange(len(keys) + 1, dtype=np.int32) * vectors.shape[1]
    columns = [keys, pa.ListArray.from_arrays(offsets, vectors.ravel()), *[pa.nulls(len(keys), pa.string())] * 2]
    return pa.table(columns, schema=SCHEMA)


def reply_rows(keys: Sequence[str], replies: Sequence[Reply]) -> pa.Table:
    return pa.Table.from_pylist(
        [{"key": k, "reply": json.dumps(r)} for k, r in zip(keys, replies, strict=True)], SCHEMA
    )
