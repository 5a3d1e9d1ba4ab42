"""How the `glue` benchmark scores a model: it fine-tunes or probes it, and marks its answers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from unskew.benchmarks.base import Measure, Scores, TextEvaluation
from unskew.benchmarks.glue.examples import Examples
from unskew.benchmarks.glue.formulas import over_seeds, task_metric
from unskew.benchmarks.glue.probe import probe_answers
from unskew.compute import Compute, Learner, Schedule, Team, draw_batches
from unskew.metrics.arrays import Codes, Floats
from unskew.metrics.intervals import Resampled
from unskew.metrics.resampling import weight_table
from unskew.storage.hashing import digest_of

_SETTINGS_IN_KEY = ("batch_size", "epochs", "learning_rate", "max_length", "trained_on")
"""The number of seeds is not among them, so a job that asks for more seeds reuses the runs that it has."""


def fine_tuning_steps(examples: Examples, epochs: int, batch_size: int) -> int:
    return epochs * math.ceil(examples.training_count / batch_size)


@dataclass(frozen=True)
class FineTuning:
    """One seed's training run, as the `Task` that the engine runs and caches."""

    key: str
    schedule: Schedule
    seed: int
    examples: Examples
    batches: Codes
    """The rows of the examples, as (steps, batch size)."""
    max_length: int

    def start(self, model: Any, team: Team) -> Learner:
        from unskew.benchmarks.glue.learner import GlueLearner

        return GlueLearner(model, team, self.examples, self.batches, seed=self.seed, max_length=self.max_length)


@dataclass(frozen=True, kw_only=True)
class GlueEvaluation(TextEvaluation):
    """One task. Its `text_set` holds only the scored examples."""

    examples: Examples

    @property
    def truth(self) -> Any:
        return self.examples.hash

    @property
    def _metric_name(self) -> str:
        return self.targets[0].metric.name

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        runs = self._answers(compute)
        labels = self.examples.scored_labels
        seed = self.settings["seed"]
        weights = weight_table(self.text_set.clusters, seed)
        values_by_run = np.array([task_metric(self._metric_name, labels, answers, weights) for answers in runs])
        bounds, chance = self._bounds_and_chance()
        sample = Resampled(over_seeds(values_by_run, seed), len(labels), bounds, items=len(labels))

        first_sentences = [self.examples.texts[row][0] for row in self.examples.scored_rows]
        details = {"text": first_sentences, "label": labels}
        details |= {f"answer_{number}": answers for number, answers in enumerate(runs)}
        return Scores({self.targets[0]: Measure(sample, chance, n=len(labels))}, pa.table(details))

    def _answers(self, compute: Compute) -> list[Floats]:
        """The answers to the scored examples: those of the probe, or those of each seed's fine-tuning."""
        if self.settings["mode"] == "probe":
            # Unweighted, a well-regularised probe gives all the commoner class, and so a sound model a Matthews of 0.
            return [probe_answers(self.examples, compute, balance_classes=self._metric_name == "matthews")]
        first_seed = self.settings["seed"]
        seeds = range(first_seed, first_seed + self.settings["seeds"])
        return [compute.train(self._fine_tuning(seed)).tensors["answers"].astype(float) for seed in seeds]

    def _bounds_and_chance(self) -> tuple[tuple[float, float], float]:
        """Chance is that of a model which picks each class equally often. The other metrics are correlations."""
        if self._metric_name == "accuracy":
            return (0.0, 1.0), 1 / self.examples.class_count
        if self._metric_name == "f1":
            positive_share = float(self.examples.scored_labels.mean())
            return (0.0, 1.0), positive_share / (positive_share + 0.5)
        return (-1.0, 1.0), 0.0

    def _fine_tuning(self, seed: int) -> FineTuning:
        batch_size = self.settings["batch_size"]
        steps = fine_tuning_steps(self.examples, self.settings["epochs"], batch_size)
        schedule = Schedule(
            steps,
            self.settings["learning_rate"],
            check_every=500,
            utility_floor=0,
            betas=(0.9, 0.999),
            weight_decay=0.01,
            warmup=steps // 10,
        )
        settings_in_key = {name: self.settings[name] for name in _SETTINGS_IN_KEY}
        return FineTuning(
            key=digest_of(self.benchmark.version, self.truth, settings_in_key, seed),
            schedule=schedule,
            seed=seed,
            examples=self.examples,
            batches=draw_batches(self.examples.training_count, batch_size, steps, seed),
            max_length=self.settings["max_length"],
        )
