"""The Compute protocol, met from the cache where possible and with Ray where not."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
from filelock import FileLock

from unskew.compute import Compute, Embeddings, Fitted, ImageFile, Needs, Question, Task
from unskew.data.decoder import DECODER_VERSION
from unskew.engine.cache import EmbeddingCache
from unskew.engine.cluster import Cluster
from unskew.engine.resources import Pool, Resources, plan_encoders, plan_training
from unskew.engine.worker import EncoderWorker, Kind, Stream
from unskew.errors import InputError, JobError
from unskew.files import digest, digest_of
from unskew.home import Home
from unskew.models.model import Model
from unskew.models.patches import read_tensors, write_tensors
from unskew.models.stored import StoredEmbeddings
from unskew.progress import Progress
from unskew.settings import Precision

Request = tuple[Model, Needs]


@dataclass
class Backlog:
    """What one tower has yet to encode: items, by the key of their content."""

    stream: Stream
    models: list[Model] = field(default_factory=list)
    """Those that share the tower."""
    items: dict[str, str] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        return "texts" if self.stream.kind == "text" else "images"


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

    def compute(self, model: Model) -> Compute:
        return StoredEmbeddings(model.base) if model.base.family == "embeddings" else _Bound(self, model)

    def prefetch(self, requests: Sequence[Request], failures: dict[str, str] | None = None) -> dict[str, str]:
        """Encodes all that is not cached, as one stream. Gives, by path, the pictures that some model cannot use.

        A model that fails stops it, unless there are `failures` to record that in, by label.
        """
        if backlogs := self.backlogs(requests):
            self._encode(backlogs, failures)
        paths: dict[str, set[tuple[str, str]]] = {}
        for model, needs in requests:
            if model.base.family == "generative":
                pairs = {(question_key(question), question.image.path) for question in needs.questions}
                paths.setdefault(self.tower_key(model, "question", needs), set()).update(pairs)
            else:
                paths.setdefault(self.tower_key(model, "image"), set()).update((i.hash, i.path) for i in needs.images)
        rejected: dict[str, str] = {}
        for tower_key, pairs in paths.items():
            known = self.cache.known(tower_key, [key for key, _ in pairs]) if pairs else {}
            rejected |= {path: problem for key, path in pairs if (problem := known.get(key))}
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

    def tower_key(self, model: Model, kind: Kind, needs: Needs | None = None) -> str:
        if kind == "question":  # a shard's rows are of one width
            widths = [len(question.options) for question in (needs.questions[:1] if needs else ())]
            return digest_of(self.tower_key(model, "image"), widths)
        return digest_of(model.key(kind, self.precision), DECODER_VERSION if kind == "image" else None)

    def backlogs(self, requests: Sequence[Request]) -> dict[str, Backlog]:
        """By tower key, so that models which share a tower share its work."""
        backlogs: dict[str, Backlog] = {}
        for model, needs in requests:
            for kind, items in _items(model, needs).items():
                stream = Stream(model.base, model.patches, kind, self.precision, self.resources.batch_size)
                backlog = backlogs.setdefault(self.tower_key(model, kind, needs), Backlog(stream))
                backlog.models.append(model)
                backlog.items.update(items)
        for tower_key, backlog in backlogs.items():
            for key in self.cache.known(tower_key, list(backlog.items)) if backlog.items else ():
                del backlog.items[key]
        return {tower_key: backlog for tower_key, backlog in backlogs.items() if backlog.items}

    def _encode(self, backlogs: dict[str, Backlog], failures: dict[str, str] | None) -> None:
        tower_keys, todo = list(backlogs), list(backlogs.values())
        blocks, title = self._blocks(todo), f"Encoding {' and '.join(sorted({backlog.unit for backlog in todo}))}"
        done = 0
        with self.progress.bar(title, sum(len(own.items) for own in todo)) as update, self.cache.writer() as write:
            for block in blocks:
                numbers = block["stream"].to_numpy()
                for number in set(numbers.tolist()):
                    rows, backlog = block.filter(numbers == number), todo[number]
                    if failure := next(filter(None, rows["failure"].to_pylist()), None):
                        if failures is None:
                            raise JobError(f"{backlog.models[0].label} failed: {failure}")
                        failures |= {model.label: failure for model in backlog.models}
                        continue
                    write(tower_keys[number], rows)
                    self.work[f"{backlog.unit}_encoded"] += rows["problem"].null_count
                if "encoder" in block.column_names:
                    self.encoders.update(block["encoder"].to_pylist())
                update(done := done + len(block))

    def _blocks(self, todo: list[Backlog]) -> Iterator[pa.Table]:
        streams, work = [backlog.stream for backlog in todo], [backlog.items for backlog in todo]
        pool = self.trial_workers or plan_encoders(self.cluster.start(), self.resources)
        if self.trial_workers and not pool.gpus:
            import torch

            torch.set_num_threads(pool.size * pool.cpus)
            worker = EncoderWorker(streams)
            return (worker.encode(number, list(items), list(items.values())) for number, items in enumerate(work))
        from unskew.engine.encode import encode_on_ray

        return encode_on_ray(streams, work, pool)


def text_key(text: str) -> str:
    return digest(text.encode())


def question_key(question: Question) -> str:
    return digest_of(question.image.hash, question.start, question.options)


def _items(model: Model, needs: Needs) -> dict[Kind, dict[str, str]]:
    if model.base.family == "embeddings":
        return {}
    if model.base.family == "generative":
        return {"question": {question_key(question): json.dumps(question) for question in needs.questions}}
    return {
        "image": {image.hash: image.path for image in needs.images},
        "text": {text_key(text): text for text in needs.texts},
    }


@dataclass(frozen=True)
class _Bound:
    engine: Engine
    model: Model

    @property
    def generative(self) -> bool:
        return self.model.base.family == "generative"

    def score_continuations(self, questions: Sequence[Question]) -> Embeddings:
        return self._get("question", list(map(question_key, questions)), Needs(questions=questions))

    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        return self._get("image", [image.hash for image in images], Needs(images=images))

    def embed_texts(self, texts: Sequence[str]) -> Embeddings:
        return self._get("text", [text_key(text) for text in texts], Needs(texts=texts))

    def train(self, task: Task) -> Fitted:
        return self.engine.train(self.model, task)

    def _get(self, kind: Kind, keys: list[str], needs: Needs) -> Embeddings:
        tower_key = self.engine.tower_key(self.model, kind, needs)
        if (found := self.engine.cache.read(tower_key, keys)) is not None:
            return found
        rejected = self.engine.prefetch([(self.model, needs)])
        if (found := self.engine.cache.read(tower_key, keys)) is not None:
            return found
        raise JobError(f"embeddings are missing after encoding: {rejected or 'was the cache deleted meanwhile?'}")
