"""The Compute protocol, met from the cache where possible and with Ray where not."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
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
from unskew.models.patches import Patch, finished, inside, read_tensors, routes, write_tensors
from unskew.models.stored import StoredEmbeddings
from unskew.progress import Progress
from unskew.settings import Precision

Request = tuple[Model, Needs]


@dataclass
class Backlog:
    """What one tower has yet to encode: items, by the key of their content."""

    stream: Stream
    operations: Mapping[str, float]
    labels: dict[str, None] = field(default_factory=dict)
    """Those of the models that share the tower, in order."""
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
        return _Stored(self, model) if model.base.family == "embeddings" else _Bound(self, model)

    def prefetch(self, requests: Sequence[Request], failures: dict[str, str] | None = None) -> dict[str, str]:
        """Encodes all that is not cached, as one stream. Gives, by path, the pictures that some model cannot use.

        A model that fails stops it, unless there are `failures` to record that in, by label.
        """
        if backlogs := self.backlogs(requests):
            self._encode(backlogs, failures)
        paths: dict[str, set[tuple[str, str]]] = {}
        for model, needs in _for_towers(requests):
            if model.base.family == "generative" and needs.questions:
                pairs = {(question_key(question), question.image.path) for question in needs.questions}
                paths.setdefault(self.tower_key(model, "question", needs), set()).update(pairs)
            else:
                paths.setdefault(self.tower_key(model, "image"), set()).update((i.hash, i.path) for i in needs.images)
        rejected: dict[str, str] = {}
        for tower_key, pairs in paths.items():
            known = self.cache.known(tower_key, [key for key, _ in pairs]) if pairs else {}
            rejected |= {path: problem for key, path in pairs if (problem := known.get(key))}
        return rejected

    def remember(self, model: Model, key: str, fit: Callable[[], Fitted]) -> Fitted:
        kept = self.home.cache / "fits" / f"{self._fit_key(model, key)}.safetensors"
        kept.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(kept.with_suffix(".lock")):  # another job may be making the same fit
            with suppress(InputError):
                return Fitted(*read_tensors(kept))
            fitted = fit()
            write_tensors(kept, fitted.tensors, fitted.report)
        return Fitted(*read_tensors(kept))

    def train(self, model: Model, task: Task) -> Fitted:
        folder = self.home.cache / "training" / self._fit_key(model, task.key)

        def fit() -> Fitted:
            pool = self.trial_workers or plan_training(self.cluster.start(), self.resources)[0]
            from unskew.engine.train import Training, train_on_ray

            folder.parent.mkdir(parents=True, exist_ok=True)
            with self.progress.bar("Training", task.schedule.steps) as update:
                training = Training(task, model.base, model.patches, self.precision, folder, self.resources.fsdp)
                fitted = train_on_ray(training, pool, update)
                update(fitted.report["steps"])
            self.work["training_steps"] += fitted.report["steps"] - fitted.report["resumed_from"]
            return fitted

        fitted = self.remember(model, task.key, fit)
        shutil.rmtree(folder, ignore_errors=True)
        return fitted

    def _fit_key(self, model: Model, key: str) -> str:
        return digest_of(model.hash, self.tower_key(model, "image"), self.tower_key(model, "text"), key)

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
        for model, needs in _for_towers(requests):
            for kind, items in _items(model, needs).items():
                origin = getattr(model.identity, "text" if kind == "text" else "image")
                stream = Stream(model.base, model.patches, kind, self.precision, self.resources.batch_size, origin)
                backlog = backlogs.setdefault(
                    self.tower_key(model, kind, needs), Backlog(stream, model.identity.operations)
                )
                backlog.labels[model.label] = None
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
                            raise JobError(f"{next(iter(backlog.labels))} failed: {failure}")
                        failures |= dict.fromkeys(backlog.labels, failure)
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


def _for_towers(requests: Sequence[Request]) -> Iterator[Request]:
    """As the cache sees them: with only the patches that each item meets inside its tower."""
    for model, needs in requests:
        yield replace(model, patches=inside(model.patches)), Needs(needs.images, questions=needs.questions)
        texts = [*needs.texts, *needs.optional]
        for patches, rows in routes(model.patches, texts) if model.base.family != "generative" else ():
            yield replace(model, patches=patches), Needs(texts=[texts[row] for row in rows])


def _items(model: Model, needs: Needs) -> dict[Kind, dict[str, str]]:
    if model.base.family == "embeddings":
        return {}
    if model.base.family == "generative" and needs.questions:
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
        keys = list(map(question_key, questions))
        return self._get(self.model.patches, "question", keys, Needs(questions=questions))

    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        keys = [image.hash for image in images]
        return finished(self.model.patches, self._get(inside(self.model.patches), "image", keys, Needs(images)))

    def embed_texts(self, texts: Sequence[str]) -> Embeddings:
        parts, places = [], []
        for patches, rows in routes(self.model.patches, texts):
            own = [texts[row] for row in rows]
            parts.append(self._get(patches, "text", list(map(text_key, own)), Needs(texts=own)))
            places += rows
        return finished(self.model.patches, np.concatenate(parts)[np.argsort(places)], texts)

    def can_embed(self, texts: Sequence[str]) -> bool:
        return not self.generative

    def train(self, task: Task) -> Fitted:
        return self.engine.train(self.model, task)

    def remember(self, key: str, fit: Callable[[], Fitted]) -> Fitted:
        return self.engine.remember(self.model, key, fit)

    def _get(self, patches: tuple[Patch, ...], kind: Kind, keys: list[str], needs: Needs) -> Embeddings:
        model = replace(self.model, patches=patches)
        tower_key = self.engine.tower_key(model, kind, needs)
        if (found := self.engine.cache.read(tower_key, keys)) is not None:
            return found
        rejected = self.engine.prefetch([(model, needs)])
        if (found := self.engine.cache.read(tower_key, keys)) is not None:
            return found
        raise JobError(f"embeddings are missing after encoding: {rejected or 'was the cache deleted meanwhile?'}")


class _Stored(_Bound):
    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings:
        return self._stored.encode_image(image.id for image in images)

    def embed_texts(self, texts: Sequence[str]) -> Embeddings:
        return self._stored.encode_text(texts)

    def can_embed(self, texts: Sequence[str]) -> bool:
        return self._stored.holds(texts)

    @property
    def _stored(self) -> StoredEmbeddings:
        return StoredEmbeddings(self.model.base, self.model.patches)
