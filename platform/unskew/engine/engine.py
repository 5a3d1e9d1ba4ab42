"""The engine: it fills the cache with what is asked for and not yet there, through a runner or from an endpoint."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakValueDictionary

import pyarrow as pa

from unskew.compute import Ask, Compute, Fitted, Question, Task
from unskew.engine.backlog import Backlog
from unskew.engine.cache.embeddings import EmbeddingCache, reply_rows
from unskew.engine.cache.keys import Kind, fit_key, question_key, tower_key
from unskew.engine.meter import Meter
from unskew.engine.model_compute import CachedCompute, LogCompute, LookupCompute
from unskew.engine.requests import COSTS, Request, answers_questions, for_towers, in_rounds, items_of
from unskew.engine.resources import Resources
from unskew.engine.runners.base import TrialRunner
from unskew.engine.runners.local import LocalRunner
from unskew.engine.training_run import Training
from unskew.engine.worker import Stream, tower_for
from unskew.errors import InputError, JobError
from unskew.models.family import RequestLimits
from unskew.models.model import Model
from unskew.models.patches.kinds import Tower
from unskew.models.patches.stored import read_tensors, write_tensors
from unskew.progress import Progress
from unskew.settings import Precision
from unskew.storage.activations import ActivationFiles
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
    """The number of items that each encoder did, by its name as `node/process/device`."""
    typed_urls: frozenset[str] = frozenset()
    """The endpoints that the user named in this job, whose hosts may be sent the key."""
    _tensors_in_use: WeakValueDictionary[tuple[Place, str], Any] = field(default_factory=WeakValueDictionary)

    @property
    def cache(self) -> EmbeddingCache:
        return EmbeddingCache.of(self.home)

    def compute(self, model: Model) -> Compute:
        kinds = {"lookup": LookupCompute, "log": LogCompute}
        return kinds.get(model.runs_on, CachedCompute)(self, model)

    def tower_key(self, model: Model, kind: Kind, questions: Sequence[Question] = ()) -> str:
        return tower_key(model, kind, self.precision, questions)

    def activations(self, model: Model, tower: Tower) -> ActivationFiles:
        """All the models of one base share them."""
        return ActivationFiles(self.home, replace(model, patches=()).key(tower, self.precision))

    def prefetch(self, requests: Sequence[Request], failures: dict[str, str] | None = None) -> dict[str, str]:
        """Encodes all that is not cached. It gives, by path, the images that some model cannot use.

        A model that fails stops it, unless there are `failures` to record that in, by label.
        """
        is_first_look = ("cache_hits", "") not in self.meter  # later looks find what this run has put there
        hits = 0
        rejected: dict[str, str] = {}
        for some_requests in in_rounds(requests):
            backlogs = self._wanted(some_requests)
            hits += self._remove_cached(backlogs)
            if is_first_look:
                self.meter.set("cache_hits", hits)
            self._work_out(backlogs, failures)
            rejected |= self._rejected_images(some_requests)
        return rejected

    def backlogs(self, requests: Sequence[Request]) -> dict[str, Backlog]:
        """What the cache lacks, by tower key."""
        backlogs = self._wanted(requests)
        self._remove_cached(backlogs)
        return backlogs

    def remember(self, model: Model, key: str, fit: Callable[[], Fitted]) -> Fitted:
        """Makes a fit once.

        A new fit is read back from its file, so that the first run gets exactly the values that later ones will.
        """
        file = self.home.cache / "fits" / f"{fit_key(model, self.precision, key)}.safetensors"
        with held(file.with_suffix(".lock")):  # another job may be making the same fit
            with suppress(InputError):  # it is missing or damaged
                return self._read_fit(file)
            fitted = fit()
            write_tensors(file, fitted.tensors, fitted.report)
        return self._read_fit(file)

    def train(self, model: Model, task: Task) -> Fitted:
        folder = self.home.cache / "training" / fit_key(model, self.precision, task.key)
        training = Training(task, model.base, model.patches, self.precision, folder)
        fitted = self.remember(model, task.key, lambda: self._run_training(training))
        with suppress(InputError):
            folder.remove()
        return fitted

    def _read_fit(self, file: Place) -> Fitted:
        """A tensor that is still in use is given again, so that variants of several strengths share its memory."""
        tensors, report = read_tensors(file)
        shared = {name: self._tensors_in_use.setdefault((file, name), tensor) for name, tensor in tensors.items()}
        return Fitted(shared, report)

    def _run_training(self, training: Training) -> Fitted:
        with self.progress.bar("Training", training.task.schedule.steps) as update:

            def on_step(step: int) -> None:
                update(step)
                self.meter.set("training_step", step)

            fitted = self.runner.train(training, on_step)
            on_step(fitted.report["steps"])
        self.work["training_steps"] += fitted.report["steps"] - fitted.report["resumed_from"]
        return fitted

    def _wanted(self, requests: Sequence[Request]) -> dict[str, Backlog]:
        """The items by tower key, so that models which share a tower share its work."""
        backlogs: dict[str, Backlog] = {}
        for model, needs in for_towers(requests):
            for kind, items in items_of(model, needs).items():
                tower = self.tower_key(model, kind, needs.questions)
                backlog = backlogs.setdefault(tower, Backlog(self._stream(model, kind)))
                backlog.labels[model.label] = None
                backlog.items.update(items)
        return backlogs

    def _remove_cached(self, backlogs: dict[str, Backlog]) -> int:
        """Removes the items that the cache holds, and any backlog that is then empty. It counts those items."""
        hits = 0
        for tower, backlog in list(backlogs.items()):
            for key in self.cache.known(tower, list(backlog.items)):
                del backlog.items[key]
                hits += 1
            if not backlog.items:
                del backlogs[tower]
        return hits

    def _work_out(self, backlogs: dict[str, Backlog], failures: dict[str, str] | None) -> None:
        for_endpoints = {}
        for_workers = {}
        for tower, backlog in backlogs.items():
            if backlog.stream.base.family.runs_on == "endpoint":
                for_endpoints[tower] = backlog
            else:
                for_workers[tower] = backlog
        self._ask_endpoints(for_endpoints)
        if for_workers:
            self._encode(for_workers, failures)

    def _stream(self, model: Model, kind: Kind) -> Stream:
        tower = tower_for(kind)
        operations = model.identity.operations.get(tower, 0) * COSTS.get(kind, 1)
        return Stream(
            base=model.base,
            patches=model.patches,
            kind=kind,
            precision=self.precision,
            batch_size=self.resources.batch_size,
            origin=model.identity.of(tower),
            operations=operations,
            activations=self.activations(model, tower),
            blocks_to_train=model.blocks_to_train.get(tower),
        )

    def _rejected_images(self, requests: Sequence[Request]) -> dict[str, str]:
        """By path, why each image could not be decoded, as the cache records it."""
        asked: dict[str, set[tuple[str, str]]] = {}
        for model, needs in for_towers(requests):
            if answers_questions(model, needs):
                tower = self.tower_key(model, "question", needs.questions)
                keys_and_paths = {(question_key(question), question.image.path) for question in needs.questions}
            else:
                tower = self.tower_key(model, "image")
                keys_and_paths = {(image.hash, image.path) for image in needs.images}
            asked.setdefault(tower, set()).update(keys_and_paths)
        rejected = {}
        for tower, keys_and_paths in asked.items():
            problems = self.cache.known(tower, [key for key, _ in keys_and_paths])
            for key, path in keys_and_paths:
                if problem := problems.get(key):
                    rejected[path] = problem
        return rejected

    @property
    def _requests_left(self) -> int:
        return self.resources.max_requests - self.work["requests"]

    def _ask_endpoints(self, backlogs: dict[str, Backlog]) -> None:
        """Endpoints are asked from this process, since they need no cluster."""
        count = sum(len(backlog.items) for backlog in backlogs.values())
        if count > self._requests_left:
            raise JobError(
                f"{count} more replies are needed, and resources.max_requests leaves {self._requests_left}; "
                "raise it, and run the job again"
            )
        for tower, backlog in backlogs.items():
            self._ask_endpoint(tower, backlog)

    def _ask_endpoint(self, tower: str, backlog: Backlog) -> None:
        base = backlog.stream.base
        keys = list(backlog.items)
        asks = [Ask(*json.loads(item)) for item in backlog.items.values()]
        limits = RequestLimits(self.resources.requests_at_once, self._requests_left, self.resources.request_seconds)
        connection = base.family.connect(base, self.typed_urls, limits)
        self.cache.describe(tower, backlog.about)
        with self.progress.bar(f"Asking {backlog.about['model']}", len(keys)) as update, self.cache.writer() as write:
            for done, (row, reply) in enumerate(connection.replies(asks), 1):
                write(tower, reply_rows([keys[row]], [reply]))
                update(done)
        self.work.update({"requests": connection.requests, backlog.counter: len(keys)})

    def _encode(self, by_tower: dict[str, Backlog], failures: dict[str, str] | None) -> None:
        towers = list(by_tower)
        backlogs = list(by_tower.values())
        title = f"Encoding {' and '.join(sorted({backlog.unit for backlog in backlogs}))}"
        total = sum(len(backlog.items) for backlog in backlogs)
        for tower, backlog in by_tower.items():
            self.cache.describe(tower, backlog.about)
        with self.progress.bar(title, total) as update, self.cache.writer() as write:

            def on_rows(block: pa.Table, encoder: str) -> None:
                streams = block["stream"].to_numpy()
                for number in set(streams.tolist()):
                    rows = block.filter(streams == number)
                    if failure := next(filter(None, rows["failure"].to_pylist()), None):
                        _give_up(backlogs[number], failure, failures)
                    else:
                        write(towers[number], rows)
                        self._count_as_done(backlogs[number], rows)
                self.encoders[encoder] += len(block)
                left = sum(len(backlog.items) for backlog in backlogs)
                update(total - left)
                self.meter.set("items_waiting", left)

            self.runner.encode(backlogs, on_rows)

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
