"""Can the model still be taught a task? (Wang et al. 2019)"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores
from unskew.benchmarks.figures import Target, rate_of_success
from unskew.compute import Ability, Compute, Learner, Needs, Schedule, Team, draw_batches
from unskew.data.catalog import Catalog
from unskew.data.datasets.glue import TASKS
from unskew.data.seen import Exposure
from unskew.data.text.sources import GlueData
from unskew.errors import InputError, suggest
from unskew.metrics.intervals import Resampled
from unskew.metrics.ranking import Floats
from unskew.metrics.resampling import weight_table
from unskew.metrics.tasks import over_seeds, task_metric
from unskew.settings import Count, Number
from unskew.storage.files import digest_of

Mode = Literal["fine-tune", "probe"]
Texts = Sequence[Sequence[str]]
_TRAINING = {"seeds", "epochs", "batch_size", "learning_rate", "max_length"}
METRICS = {
    name: replace(rate_of_success(name, f"GLUE {name} on $slice", f"Its {name} on $slice is $value."), unit="score")
    for name in sorted({task.metric for task in TASKS.values()})
}


class Glue(Benchmark):
    """A GLUE task's usual metric, after fine-tuning over several seeds, or from a linear probe on frozen vectors."""

    version = 1
    metrics = tuple(METRICS.values())
    works_with = (Ability.SCORE_SENTENCES,)

    task: str
    data: GlueData
    mode: Mode = "fine-tune"
    select_mode: Mode = "probe"
    """What a sweep's trials do."""
    train_limit: Count | None = None
    seeds: Count = 3
    epochs: Count = 3
    batch_size: Count = 32
    learning_rate: Number = Field(2e-5, gt=0)
    max_length: Count = Field(128, ge=8)

    @model_validator(mode="before")
    @classmethod
    def _data_of_task(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        if (task := re.sub(r"[\W_]", "", str(given.get("task", "")).lower())) not in TASKS:
            raise ValueError(f"`task` should be one of GLUE's; {suggest(task, TASKS)}")
        if f"glue-{task}" not in str(data := given.get("data", f"glue-{task}")):
            raise ValueError("a GLUE task is read from UNSKEW_DATA/glue, and takes no other `data`")
        return {**given, "task": task, "data": data}

    @property
    def headlines(self) -> list[Target]:
        return [METRICS[TASKS[self.task].metric].of(self.task)]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        """What is taught is thrown away, so it may be any of the training set that is not being scored."""
        if split in ("fit", "all"):
            raise InputError(f"{self.id} is taught on fit, so its split is select or confirm")
        items, mode = self.image_set(catalog, split, []), self.select_mode if split == "select" else self.mode
        whole = replace(catalog, seen=Exposure(), refitting=split != "select")
        taught = whole.images(self.data, "fit", wants=[], limit=self.train_limit, max_rejected=0)
        rows = [*taught.column("captions"), *items.column("captions")]
        classes = None if self.task == "stsb" else sorted({row[-1] for row in rows})
        labels = np.array([classes.index(row[-1]) if classes else float(row[-1]) for row in rows], float)
        if len(set(labels[: len(taught)])) < 2:
            raise InputError(f"{self.id}: its {len(taught)} training examples have one label; raise train_limit")
        training = self.model_dump(include=_TRAINING) if mode == "fine-tune" else {}
        return _Evaluation(
            benchmark=self,
            images=items,
            texts=list(dict.fromkeys(text for row in rows for text in row[:-1])) if mode == "probe" else (),
            targets=self.headlines,
            settings={"mode": mode, "trained_on": len(taught), **training, "seed": catalog.seed},
            examples=[row[:-1] for row in rows],
            labels=labels,
            classes=len(classes or ()),
        )


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Evaluation):
    examples: Texts
    """Those to train on, and then those to score."""
    labels: Floats
    classes: int
    """0 for a score."""

    @property
    def truth(self) -> Any:
        return digest_of(self.examples, self.labels.tolist())

    @property
    def needs(self) -> Needs:
        return Needs(texts=self.texts)

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        (target,), seed, due = self.targets, self.settings["seed"], self.labels[self.settings["trained_on"] :]
        if self.settings["mode"] == "probe":
            answers = [self._probed(compute)]
        else:
            answers = [
                compute.train(self._task(seed + own)).tensors["answers"] for own in range(self.settings["seeds"])
            ]
        weights = weight_table(self.images.clusters, seed)
        values = over_seeds(
            np.array([task_metric(target.metric.name, due, own.astype(float), weights) for own in answers]), seed
        )
        bounds, chance = {
            "accuracy": ((0.0, 1.0), 1 / max(self.classes, 1)),
            "f1": ((0.0, 1.0), due.mean() / (due.mean() + 0.5)),
        }.get(target.metric.name, ((-1.0, 1.0), 0.0))
        details = {"text": [own[0] for own in self.examples[-len(due) :]], "label": due}
        details |= {f"answer_{number}": own.astype(float) for number, own in enumerate(answers)}
        return Scores(
            {target: Measure(Resampled(values, len(due), bounds, len(due)), float(chance), len(due))}, pa.table(details)
        )

    def _probed(self, compute: Compute) -> Floats:
        """A pair of vectors u and v becomes (u, v, |u - v|, u * v)."""
        from sklearn.linear_model import RidgeClassifierCV, RidgeCV
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        u, *v = (compute.embed_texts(side).astype(float) for side in zip(*self.examples, strict=True))
        features, count = np.hstack([u, v[0], np.abs(u - v[0]), u * v[0]]) if v else u, self.settings["trained_on"]
        # Unweighted, a well-regularised probe gives the commoner class to all, and so a Matthews of 0 to a sound model.
        weights, alphas = "balanced" if self.targets[0].metric.name == "matthews" else None, np.logspace(0, 5, 6)
        probe = make_pipeline(
            StandardScaler(), RidgeClassifierCV(alphas, class_weight=weights) if self.classes else RidgeCV(alphas)
        )
        return np.asarray(probe.fit(features[:count], self.labels[:count]).predict(features[count:]))

    def _task(self, seed: int) -> "GlueTask":
        given, count = self.settings, self.settings["trained_on"]
        steps = given["epochs"] * math.ceil(count / given["batch_size"])
        schedule = Schedule(steps, given["learning_rate"], 500, 0, (0.9, 0.999), 0.01, warmup=steps // 10)
        shaping = {key: given[key] for key in (*sorted(_TRAINING - {"seeds"}), "trained_on")}
        key, batches = (
            digest_of(Glue.version, self.truth, shaping, seed),
            draw_batches(count, given["batch_size"], steps, seed),
        )
        return GlueTask(
            key, schedule, seed, self.examples, self.labels[:count], self.classes, batches, given["max_length"]
        )


@dataclass(frozen=True)
class GlueTask:
    key: str
    schedule: Schedule
    seed: int
    examples: Texts
    labels: Floats
    """Of the first examples. The others are to be answered."""
    classes: int
    batches: np.ndarray
    max_length: int

    def start(self, model: Any, team: Team) -> Learner:
        from unskew.benchmarks.glue_learner import GlueLearner

        return GlueLearner(self, model, team)
