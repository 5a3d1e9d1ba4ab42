"""Encoding, as a plain callable that needs no Ray: files and texts in, rows for the cache out."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from PIL.Image import Image

from unskew.compute import Ability, Ask, Embeddings, ImageFile, Sentence
from unskew.engine.cache.embeddings import SCHEMA, problem_rows, reply_rows, vector_rows
from unskew.engine.cache.keys import Kind
from unskew.engine.feed import ChangedFileError, Feeder, File, open_images
from unskew.errors import InputError, JobError, StorageError, first_line
from unskew.models.loaded import LoadedModel, Placement, Work
from unskew.models.model import Base
from unskew.models.patches.kinds import Patch, Tower, Weights
from unskew.settings import Precision
from unskew.storage.activations import ActivationFiles

if TYPE_CHECKING:
    from unskew.models.runtime.batching import Batches

RESULT = SCHEMA.append(pa.field("stream", pa.int32())).append(pa.field("failure", pa.string()))
UNIT_TOLERANCE = 1e-2


def tower_for(kind: Kind) -> Tower:
    return "image" if kind in ("image", "question") else "text"


@dataclass(frozen=True)
class Stream:
    """One kind of work for one model. The items to encode refer to it by its position in a list."""

    base: Base
    patches: tuple[Patch, ...]
    kind: Kind
    precision: Precision
    batch_size: int | None
    origin: str
    """The hash of the base's tower that does the work."""
    operations: float = 0
    """The floating-point operations for one item."""
    activations: ActivationFiles | None = None
    blocks_to_train: int | None = None
    """These two are passed on in its `Work`."""

    @property
    def fine_tuned(self) -> bool:
        return any(isinstance(patch, Weights) for patch in self.patches)

    @property
    def shares_blocks(self) -> bool:
        """Whether the output of its unchanged blocks is remembered, for the other variants of its base."""
        return self.fine_tuned and Ability.EMBED_IMAGES in self.base.abilities

    @property
    def work(self) -> Work:
        return Work(
            tower=tower_for(self.kind),
            patches=self.patches,
            batch_size=self.batch_size,
            operations=self.operations,
            activations=self.activations,
            blocks_to_train=self.blocks_to_train,
        )


class Shard(NamedTuple):
    """Some items of one stream, which is given by its position in the worker's list."""

    stream: int
    keys: list[str]
    items: list[str]


class EncoderWorker:
    """Takes a stream's number, and keys with their items. It gives rows for the cache, with their `stream`.

    If the model cannot do the work, each row has the `failure` instead, so that the other models can go on.
    """

    def __init__(self, streams: Sequence[Stream], *, on_gpu: bool, sharded: bool = False, decoders: int = 0) -> None:
        """`sharded` spreads a model over all the GPUs that this process sees, if its family can do that.

        `decoders` is the number of processes that may prepare images ahead of the model.
        """
        self._streams = streams
        self._feeder = Feeder(decoders)
        self._on_gpu = on_gpu
        self._sharded = sharded
        self._loaded: tuple[tuple[Base, Precision], LoadedModel] | None = None
        self._failures: dict[int, str] = {}
        self._batches: dict[int, Batches] = {}

    def encode_block(self, block: Sequence[Shard]) -> pa.Table:
        return pa.concat_tables(self.encode(*shard) for shard in block)

    def encode(self, number: int, keys: list[str], items: list[str]) -> pa.Table:
        from unskew.models.runtime.precision import exact_float32

        if number not in self._failures:
            try:
                with exact_float32():
                    rows = pa.concat_tables(self._rows(number, keys, items))
                return pa.table([*rows.columns, [number] * len(rows), [None] * len(rows)], schema=RESULT)
            except StorageError:
                raise
            except ChangedFileError as error:
                raise JobError(str(error)) from None
            except (InputError, JobError) as error:
                self._failures[number] = str(error)
            except Exception as error:  # a broken checkpoint can fail in any way
                self._failures[number] = f"{type(error).__name__}: {first_line(error)}"
        return pa.Table.from_pylist([{"stream": number, "failure": self._failures[number]}] * len(keys), RESULT)

    def _rows(self, number: int, keys: list[str], items: list[str]) -> list[pa.Table]:
        from unskew.models.runtime.batching import Batches

        stream = self._streams[number]
        model = self._model(stream)
        batches = self._batches.setdefault(number, Batches(model.batch_size(stream.work)))
        with model.doing(stream.work):
            if stream.kind == "image" and model.prepare is not None:
                feeder = Feeder() if stream.base.trusted else self._feeder  # another process lacks the model's code
                return [_prepared_image_rows(model, model.prepare, feeder, keys, items)]
            return batches.run(lambda batch: _batch_rows(model, stream.kind, keys[batch], items[batch]), len(keys))

    def _model(self, stream: Stream) -> LoadedModel:
        """It holds one base at a time. Models that differ only in their patches share it."""
        placement = Placement(self._on_gpu, stream.precision, self._sharded, stream.fine_tuned)
        wanted = stream.base, stream.precision
        if self._loaded is None or self._loaded[0] != wanted or not self._loaded[1].suits(placement):
            self._loaded = None  # so that two are never in memory
            self._loaded = wanted, stream.base.family.load(stream.base.here(), placement)
        return self._loaded[1]


def _batch_rows(model: LoadedModel, kind: Kind, keys: list[str], items: list[str]) -> pa.Table:
    if kind == "image":
        files = list(map(File, items, keys))
        return _image_rows(keys, files, lambda _, images: _checked(model.embed_images(images)))
    if kind == "question":
        return _question_rows(model, keys, items)
    if kind == "reply":
        return reply_rows(keys, model.generate([Ask(*json.loads(item)) for item in items]))
    if kind == "sentence":
        return vector_rows(keys, model.score_sentences([Sentence(*json.loads(item)) for item in items]))
    pooling = "mean" if kind == "text" else kind
    return vector_rows(keys, _checked(model.embed_texts(items, pooling)))


def _question_rows(model: LoadedModel, keys: list[str], items: list[str]) -> pa.Table:
    images, starts, options = zip(*map(json.loads, items), strict=True)
    files = [File(image.path, image.hash) for image in map(ImageFile._make, images)]

    def score(rows: list[int], opened: list[Image]) -> Embeddings:
        return model.score_continuations(opened, [starts[row] for row in rows], [options[row] for row in rows])

    return _image_rows(keys, files, score)


def _image_rows(keys: list[str], files: list[File], run: Callable[[list[int], list[Image]], Embeddings]) -> pa.Table:
    """`run` is given the rows whose files could be decoded, and their images."""
    images, problems = open_images(files)
    tables = [problem_rows({keys[row]: problem for row, problem in problems.items()})]
    if images:
        vectors = run(list(images), list(images.values()))
        tables.append(vector_rows([keys[row] for row in images], vectors))
    return pa.concat_tables(tables)


def _prepared_image_rows(
    model: LoadedModel, prepare: Callable[[Sequence[Image]], object], feeder: Feeder, keys: list[str], paths: list[str]
) -> pa.Table:
    problems: dict[int, str] = {}
    vectors = model.embed_prepared(feeder.prepared(list(map(File, paths, keys)), prepare, problems))
    encoded = [key for row, key in enumerate(keys) if row not in problems]
    rejected = {keys[row]: problem for row, problem in problems.items()}
    return pa.concat_tables([vector_rows(encoded, _checked(vectors)), problem_rows(rejected)])


def _checked(embeddings: Embeddings) -> Embeddings:
    """Every score is a dot product, so rows of another length would give wrong figures with no sign of it."""
    if not np.allclose(np.linalg.norm(embeddings, axis=1), 1, rtol=0, atol=UNIT_TOLERANCE):
        raise JobError("the model gave embeddings that are not of unit length")
    return embeddings
