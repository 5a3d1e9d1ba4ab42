"""The Compute protocol, met from the cache where possible and with Ray where not."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
from filelock import FileLock

from unskew.compute import Compute, Embeddings, Fitted, ImageFile, Needs, Task
from unskew.data.decoder import DECODER_VERSION
from unskew.engine.cache import EmbeddingCache
from unskew.engine.cluster import Cluster
from unskew.engine.resources import Pool, Resources, plan_encoders, plan_training
from unskew.engine.worker import EncoderWorker, Stream
from unskew.errors import InputError, JobError
from unskew.files import digest, digest_of
from unskew.home import Home
from unskew.models.model import Model
from unskew.models.patches import Tower, read_tensors, write_tensors
from unskew.models.stored import StoredEmbeddings
from unskew.progress import Progress
from unskew.settings import Precision

Request = tuple[Model, Needs]


@dataclass
class _Backlog:
    """What one tower has yet to encode: paths or texts, by the key of their content."""

    stream: Stream
    items: dict[str, str] = field(default_factory=dict)


@dataclass
class Engine:
    home: Home
    precision: Precision
    resources: Resources
    cluster: Cluster
    progress: Progress
    trial_workers: Pool | None = None
    """Set inside a sweep's trial, whose share of the cluster is planned. On CPUs, it encodes in its own process."""
    work: Counter[str] = field(default_factory=lambda: Counter(images_encoded=0, texts_encoded=0, training_steps=0))
    encoders: Counter[str] = field(default_factory=Counter)
    """Items encoded by each actor, named as `node/process/device`."""
    _stored: dict[str, StoredEmbeddings] = field(default_factory=dict)

    def compute(self, model: Model) -> Compute:
        return self._stored_model(model) if model.base.family == "embeddings" else _Bound(self, model)

    def uncached(self, requests: Sequence[Request]) -> dict[str, int]:
        counts = dict.fromkeys(("images", "texts"), 0)
        for backlog in self._backlogs(requests).values():
            counts[f"{backlog.stream.tower}s"] += len(backlog.items)
        return counts

    def prefetch(self, requests: Sequence[Request]) -> dict[str, str]:
        """Encodes all that is not cached, as one stream. Gives, by path, the pictures that some model cannot use."""
        if backlogs := self._backlogs(requests):
            self._encode(backlogs)
        rejected: dict[str, str] = {}
        for model, needs in requests:
            if needs.images:
                known = self.cache.known(self.tower_key(model, "image"), [image.hash for image in needs.images])
                rejected |= {image.path: problem for image in needs.images if (problem := known.get(image.hash))}
        return rejected

    def train(self, model: Model, task: Task) -> Fitted:
        key = digest_of(model.hash, model.key("text", self.precision), task.key)
        kept, folder = self.home.cache / "fits" / f"{key}.safetensors", self.home.cache / "training" / key
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):  # another job may be making the same fit
            with suppress(InputError):
                return Fitted(*read_tensors(kept))
            pool = self.trial_workers or plan_training(self.cluster.start(), self.resources)[0]
            from unskew.engine.train import Training, train_on_ray

            with self.progress.bar("Training", task.schedule.steps) as update:
                fitted = train_on_ray(Training(task, model.base, model.patches, self.precision, folder), pool, update)
                update(fitted.report["steps"])
            write_tensors(kept, fitted.tensors, fitted.report)
            shutil.rmtree(folder, ignore_errors=True)
        self.work["training_steps"] += fitted.report["steps"] - fitted.report["resumed_from"]
        return fitted

    @property
    def cache(self) -> EmbeddingCache:
        return EmbeddingCache(self.home.cache / "embeddings")

    def tower_key(self, model: Model, tower: Tower) -> str:
        return digest_of(model.key(tower, self.precision), DECODER_VERSION if tower == "image" else None)

    def _stored_model(self, model: Model) -> StoredEmbeddings:
        if model.hash not in self._stored:
            self._stored[model.hash] = StoredEmbeddings(model.base)
        return self._stored[model.hash]

    def _backlogs(self, requests: Sequence[Request]) -> dict[str, _Backlog]:
        """By tower key, so that models which share a tower share its work."""
        backlogs: dict[str, _Backlog] = {}
        for model, needs in requests:
            if model.base.family == "embeddings":
                continue
            wanted: dict[Tower, dict[str, str]] = {
                "image": {image.hash: image.path for image in needs.images},
                "text": {text_key(text): text for text in needs.texts},
            }
            for tower, items in wanted.items():
                stream = Stream(model.base, model.patches, tower, self.precision, self.resources.batch_size)
                backlogs.setdefault(self.tower_key(model, tower), _Backlog(stream)).items.update(items)
        for tower_key, backlog in backlogs.items():
            for key in self.cache.known(tower_key, list(backlog.items)) if backlog.items else ():
                del backlog.items[key]
        return {tower_key: backlog for tower_key, backlog in backlogs.items() if backlog.items}

    def _encode(self, backlogs: dict[str, _Backlog]) -> None:
        tower_keys, streams = list(backlogs), [backlog.stream for backlog in backlogs.values()]
        items = pa.concat_tables(
            pa.table({"stream": [number] * len(todo.items), "key": list(todo.items), "item": list(todo.items.values())})
            for number, todo in enumerate(backlogs.values())
        )
        blocks = self._blocks(streams, items)
        kinds = " and ".join(sorted({f"{stream.tower}s" for stream in streams}))
        done = 0
        with self.progress.bar(f"Encoding {kinds}", len(items)) as update, self.cache.writer() as write:
            for block in blocks:
                numbers = block["stream"].to_numpy()
                for number in set(numbers.tolist()):
                    rows = block.filter(numbers == number)
                    write(tower_keys[number], rows)
                    self.work[f"{streams[number].tower}s_encoded"] += rows["problem"].null_count
                if "encoder" in block.column_names:
                    self.encoders.update(block["encoder"].to_pylist())
                update(done := done + len(block))

    def _blocks(self, streams: list[Stream], items: pa.Table) -> Iterator[pa.Table]:
        pool = self.trial_workers or plan_encoders(self.cluster.start(), self.resources)
        if self.trial_workers and not pool.gpus:
            import torch

            torch.set_num_threads(pool.size * pool.cpus)
            return iter([EncoderWorker(streams)(items)])
        from unskew.engine.encode import encode_on_ray

        return encode_on_ray(streams, items, pool)


def text_key(text: str) -> str:
    return digest(text.encode())


@dataclass(frozen=True)
class _Bound:
    engine: Engine
    model: Model

    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        return self._embed("image", [image.hash for image in images], Needs(images=images))

    def embed_texts(self, texts: Sequence[str]) -> Embeddings:
        return self._embed("text", [text_key(text) for text in texts], Needs(texts=texts))

    def train(self, task: Task) -> Fitted:
        return self.engine.train(self.model, task)

    def _embed(self, tower: Tower, keys: list[str], needs: Needs) -> Embeddings:
        tower_key = self.engine.tower_key(self.model, tower)
        if (found := self.engine.cache.read(tower_key, keys)) is not None:
            return found
        rejected = self.engine.prefetch([(self.model, needs)])
        if (found := self.engine.cache.read(tower_key, keys)) is not None:
            return found
        raise JobError(f"embeddings are missing after encoding: {rejected or 'was the cache deleted meanwhile?'}")
