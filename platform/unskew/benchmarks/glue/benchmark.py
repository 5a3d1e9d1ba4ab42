"""The settings and the metrics of the `glue` benchmark."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, model_validator

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Metric, Target, rate_of_success
from unskew.benchmarks.glue.evaluation import GlueEvaluation, fine_tuning_steps
from unskew.benchmarks.glue.examples import Examples
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.data.datasets.glue import TASKS
from unskew.data.items import TextSet
from unskew.data.seen import Exposure
from unskew.data.text.sources import GlueData
from unskew.errors import InputError, suggest
from unskew.settings import Count, Number

Mode = Literal["fine-tune", "probe"]
_FINE_TUNING_SETTINGS = {"seeds", "epochs", "batch_size", "learning_rate", "max_length"}
RELIABLE_STEPS = 300
"""A shorter fine-tuning can end before a sound model has left the commonest class."""


def _metric(name: str) -> Metric:
    return replace(rate_of_success(name, f"GLUE {name} on $slice", f"Its {name} on $slice is $value."), unit="score")


_USUAL_METRICS = dict.fromkeys(TASKS, "accuracy") | {"cola": "matthews", "mrpc": "f1", "qqp": "f1", "stsb": "pearson"}
"""For each task, the one that papers report."""
METRICS = {name: _metric(name) for name in sorted(set(_USUAL_METRICS.values()))}


class Glue(Benchmark):
    """How well a language model does on one GLUE task, after fine-tuning or with a linear probe."""

    version = 1
    metrics = tuple(METRICS.values())
    works_with = (Ability.SCORE_SENTENCES,)

    task: str
    """One of `cola`, `sst2`, `mrpc`, `stsb`, `qqp`, `mnli`, `qnli`, `rte` and `wnli`."""
    data: GlueData
    """It follows from `task`, so leave it out. The files are read from `UNSKEW_DATA/glue`."""
    mode: Mode = "fine-tune"
    """`fine-tune` trains the whole model on the task.

    `probe` fits a ridge regression to frozen sentence vectors, which is quick and scores far lower.
    """
    select_mode: Mode = "probe"
    """The `mode` on the selection split, where a sweep's trials run."""
    train_limit: Count | None = None
    """Trains on a random sample of at most this many examples. Defaults to all."""
    seeds: Count = 3
    """How many times to fine-tune, each with another seed. The figure is their mean."""
    epochs: Count = 3
    """How many passes fine-tuning makes over the training examples."""
    batch_size: Count = 32
    """How many examples each step of fine-tuning takes."""
    learning_rate: Number = Field(2e-5, gt=0)
    """The peak learning rate of fine-tuning."""
    max_length: Count = Field(128, ge=8)
    """Fine-tuning cuts each example to this many tokens."""

    @model_validator(mode="before")
    @classmethod
    def _set_data_from_task(cls, settings: Any) -> Any:
        """It accepts a task in any usual spelling, such as `SST-2`."""
        if not isinstance(settings, Mapping):
            return settings
        task = re.sub(r"[\W_]", "", str(settings.get("task", "")).lower())
        if task not in TASKS:
            raise ValueError(f"`task` should be one of GLUE's; {suggest(task, TASKS)}")
        data = settings.get("data", f"glue-{task}")
        if f"glue-{task}" not in str(data):
            raise ValueError("a GLUE task is read from UNSKEW_DATA/glue, and takes no other `data`")
        return {**settings, "task": task, "data": data}

    @property
    def headlines(self) -> list[Target]:
        return [METRICS[_USUAL_METRICS[self.task]].of(self.task)]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        if split in ("fit", "all"):
            raise InputError(f"{self.id} trains on the fitting split, so its `split` must be select or confirm")
        scored = self.text_set(catalog, split)
        training = self._training_set(catalog, split)
        examples = Examples.of(training, scored, is_regression=self.task == "stsb")
        if len(set(examples.training_labels)) < 2:
            raise InputError(f"{self.id}: its {len(training)} training examples all have one label; raise train_limit")

        mode = self.select_mode if split == "select" else self.mode
        (target,) = self.headlines
        if mode == "probe":
            texts_to_embed = list(dict.fromkeys(text for example in examples.texts for text in example))
            fine_tuning = {}
        else:
            texts_to_embed = []
            fine_tuning = self.model_dump(include=_FINE_TUNING_SETTINGS)
            steps = fine_tuning_steps(examples, self.epochs, self.batch_size)
            target = replace(target.metric, narrow=steps < RELIABLE_STEPS).of(self.task)
        return GlueEvaluation(
            benchmark=self,
            text_set=scored,
            texts=texts_to_embed,
            targets=[target],
            settings={"mode": mode, "trained_on": len(training), **fine_tuning, "seed": catalog.seed},
            examples=examples,
        )

    def _training_set(self, catalog: Catalog, scored_split: str) -> TextSet:
        """The trained model is thrown away, so it may learn from any training example that is not being scored."""
        unrestricted = replace(catalog, seen=Exposure(), refitting=scored_split != "select")
        return unrestricted.texts(self.data, "fit", limit=self.train_limit)
