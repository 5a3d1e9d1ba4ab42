"""The engine: it fills the cache with what is asked for and not yet there, through a runner or from an endpoint."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import pyarrow as pa

from unskew.compute import Ask, Compute, Fitted, Needs, Task
from unskew.data.images.decoder import DECODER_VERSION
from unskew.engine.backlog import Backlog
from unskew.engine.cache.embeddings import EmbeddingCache
from unskew.engine.items import COSTS, Request, for_towers, items_of, question_key
from unskew.engine.meter import Meter
from unskew.engine.model_compute import Bound, Stored
from unskew.engine.resources import Resources
from unskew.engine.runners.base import TrialRunner
from unskew.engine.runners.local import LocalRunner
from unskew.engine.training import Training
from unskew.engine.worker import Kind, Stream, reply_rows
from unskew.errors import InputError, JobError
from unskew.models.families.chat.endpoint import Endpoint
from unskew.models.model import Model
from unskew.models.patches.kinds import read_tensors, write_tensors
from unskew.progress import Progress
from unskew.settings import Precision
from unskew.storage.files import digest_of
from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.paths import Place


@dataclass
class Engine:
    home: Home
    precision: Precision = "float32"
    resources: Resources = field(default_factory=Resources)
    runner: TrialRunner = field(default_factory=LocalRunner)
    progress: Progress = field(default_factory=lambda: Progress(quiet=True))
    meter: Meter = field(default_factory=Meter)
    work: Counter[str] = field(default_factory=lambda: Counter(images_encoded=0, texts_encoded=0, training_steps=0))
    encoders: Counter[str] = field(default_factory=Counter)
    """Items encoded by each encoder, named as `node/process/device`."""
    typed_urls: frozenset[str] = frozenset()
    """Those of the endpoints that the user named in this job, whose hosts may be sent the key."""
    _tensors: WeakValueDictionary[tuple[Place, str], Any] = field(default_factory=WeakValueDictionary)

    def compute(self, model: Model) -> Compute:
        return Stored(self, model) if model.base.family == "embeddings" else Bound(self, model)

    def prefetch(self, requests: Sequence[Request], failures: dict[str, str] | None = None) -> dict[str, str]:
        """Encodes all that is not cached, as one stream. Gives, by path, the images that some model cannot use.

        A model that fails stops it, unless there are `failures` to record that in, by label.
        """
        backlogs = self.backlogs(requests)
        self._request({key: backlogs.pop(key) for key in list(backlogs) if backlogs[key].stream.base.family == "chat"})
        if backlogs:
            self._encode(backlogs, failures)
        paths: dict[str, set[tuple[str, str]]] = {}
        for model, needs in for_towers(requests):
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
        """A fit that is still in use is given again, so that variants of several strengths share its memory."""
        kept = self.home.cache / "fits" / f"{self._fit_key(model, key)}.safetensors"
        with held(kept.with_suffix(".lock")):  # another job may be making the same fit
            with suppress(InputError):
                return self._shared(kept)
            fitted = fit()
            write_tensors(kept, fitted.tensors, fitted.report)
        return self._shared(kept)

    def _shared(self, kept: Place) -> Fitted:
        tensors, report = read_tensors(kept)
        return Fitted({name: self._tensors.setdefault((kept, name), own) for name, own in tensors.items()}, report)

    def train(self, model: Model, task: Task) -> Fitted:
        folder = self.home.cache / "training" / self._fit_key(model, task.key)

        def fit() -> Fitted:
            with self.progress.bar("Training", task.schedule.steps) as update:

                def on_step(step: int) -> None:
                    update(step)
                    self.meter.set("training_step", step)

                fitted = self.runner.train(Training(task, model.base, model.patches, self.precision, folder), on_step)
                on_step(fitted.report["steps"])
            self.work["training_steps"] += fitted.report["steps"] - fitted.report["resumed_from"]
            return fitted

        fitted = self.remember(model, task.key, fit)
        with suppress(InputError):
            Place(folder).remove()
        return fitted

    def _fit_key(self, model: Model, key: str) -> str:
        towers = self.tower_key(model, "image"), self.tower_key(model, "text")
        return f"{origin_of(model)}-{digest_of(model.hash, *towers, key)}"

    @property
    def cache(self) -> EmbeddingCache:
        return EmbeddingCache.of(self.home)

    def tower_key(self, model: Model, kind: Kind, needs: Needs | None = None) -> str:
        if kind == "question":  # a shard's rows are of one width
            widths = [len(question.options) for question in (needs.questions[:1] if needs else ())]
            return digest_of(self.tower_key(model, "image"), widths)
        if kind not in ("image", "text"):  # an endpoint's precision is its own affair
            return digest_of(model.key("text", "float32" if model.base.family == "chat" else self.precision), kind)
        return digest_of(model.key(kind, self.precision), DECODER_VERSION if kind == "image" else None)

    def backlogs(self, requests: Sequence[Request]) -> dict[str, Backlog]:
        """By tower key, so that models which share a tower share its work."""
        backlogs: dict[str, Backlog] = {}
        for model, needs in for_towers(requests):
            for kind, items in items_of(model, needs).items():
                tower, size = "image" if kind in ("image", "question") else "text", self.resources.batch_size
                origin, operations = getattr(model.identity, tower), model.identity.operations.get(tower, 0)
                stream = Stream(
                    model.base, model.patches, kind, self.precision, size, origin, operations * COSTS.get(kind, 1)
                )
                backlog = backlogs.setdefault(self.tower_key(model, kind, needs), Backlog(stream))
                backlog.labels[model.label] = None
                backlog.items.update(items)
        hits = 0
        for tower_key, backlog in backlogs.items():
            for key in self.cache.known(tower_key, list(backlog.items)) if backlog.items else ():
                del backlog.items[key]
                hits += 1
        self.meter.setdefault(("cache_hits", ""), hits)  # later looks find what this run has put there
        return {tower_key: backlog for tower_key, backlog in backlogs.items() if backlog.items}

    def _request(self, backlogs: dict[str, Backlog]) -> None:
        """From endpoints, which need no cluster."""
        given = self.resources
        if (count := sum(len(own.items) for own in backlogs.values())) > given.max_requests - self.work["requests"]:
            raise JobError(
                f"{count} more replies are needed, and resources.max_requests leaves "
                f"{given.max_requests - self.work['requests']}; raise it, and run the job again"
            )
        for tower_key, own in backlogs.items():
            keys, asks = list(own.items), [Ask(*json.loads(item)) for item in own.items.values()]
            left, at = given.max_requests - self.work["requests"], own.stream.base.config
            endpoint = Endpoint(
                at["model"], at["url"], self.typed_urls, given.requests_at_once, left, given.request_seconds
            )
            self.cache.describe(tower_key, own.about)
            with self.progress.bar(f"Asking {at['model']}", len(keys)) as update, self.cache.writer() as write:
                for done, (row, reply) in enumerate(endpoint.replies(asks), 1):
                    write(tower_key, reply_rows([keys[row]], [reply]))
                    update(done)
            self.work.update({"requests": endpoint.requests, own.counter: len(keys)})

    def _encode(self, backlogs: dict[str, Backlog], failures: dict[str, str] | None) -> None:
        tower_keys, todo = list(backlogs), list(backlogs.values())
        title = f"Encoding {' and '.join(sorted({backlog.unit for backlog in todo}))}"
        total = sum(len(backlog.items) for backlog in todo)
        for tower_key, backlog in backlogs.items():
            self.cache.describe(tower_key, backlog.about)
        with self.progress.bar(title, total) as update, self.cache.writer() as write:

            def on_rows(block: pa.Table, encoder: str) -> None:
                numbers = block["stream"].to_numpy()
                for number in set(numbers.tolist()):
                    rows, backlog = block.filter(numbers == number), todo[number]
                    if failure := next(filter(None, rows["failure"].to_pylist()), None):
                        _give_up(backlog, failure, failures)
                    else:
                        write(tower_keys[number], rows)
                        self._count_as_done(backlog, rows)
                self.encoders[encoder] += len(block)
                left = sum(len(backlog.items) for backlog in todo)
                update(total - left)
                self.meter.set("items_waiting", left)

            self.runner.encode(todo, on_rows)

    def _count_as_done(self, backlog: Backlog, rows: pa.Table) -> None:
        for key in rows["key"].to_pylist():
            backlog.items.pop(key, None)
        encoded = rows["problem"].null_count
        self.work[backlog.counter] += encoded
        self.meter.set("items_encoded", self.work[backlog.counter], backlog.unit)
        self.meter.set("items_rejected", self.meter.get(("items_rejected", ""), 0) + len(rows) - encoded)


def _give_up(backlog: Backlog, failure: str, failures: dict[str, str] | None) -> None:
    """Sets aside the models that share a tower which has failed, or stops the job if it cannot do without them."""
    if failures is None:
        raise JobError(f"{next(iter(backlog.labels))} failed: {failure}")
    failures |= dict.fromkeys(backlog.labels, failure)
    backlog.items.clear()


def origin_of(model: Model) -> str:
    """Starts the names of all fits on its base."""
    return digest_of(model.identity.image, model.identity.text)[:12]
