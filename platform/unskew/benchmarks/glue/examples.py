"""A GLUE task's examples: those that a model is trained on, and those that it must then answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from unskew.data.items import TextSet
from unskew.metrics.arrays import Floats
from unskew.storage.hashing import digest_of


@dataclass(frozen=True)
class Examples:
    """The training examples come first, and then the scored ones."""

    texts: Sequence[Sequence[str]]
    """Each example's sentence, or its pair of sentences."""
    labels: Floats
    """The number of each example's class, or its score if the task is a regression."""
    class_count: int
    """It is 0 for a regression."""
    training_count: int

    @classmethod
    def of(cls, training: TextSet, scored: TextSet, *, is_regression: bool) -> Self:
        """In both sets, the last of an item's texts is its label."""
        rows = [*training.texts, *scored.texts]
        label_texts = [row[-1] for row in rows]
        if is_regression:
            classes = []
            labels = [float(text) for text in label_texts]
        else:
            classes = sorted(set(label_texts))
            labels = [classes.index(text) for text in label_texts]
        return cls([row[:-1] for row in rows], np.array(labels, float), len(classes), len(training))

    @property
    def is_regression(self) -> bool:
        return self.class_count == 0

    @property
    def training_labels(self) -> Floats:
        return self.labels[: self.training_count]

    @property
    def scored_labels(self) -> Floats:
        return self.labels[self.training_count :]

    @property
    def scored_rows(self) -> range:
        return range(self.training_count, len(self.texts))

    @property
    def hash(self) -> str:
        return digest_of(self.texts, self.labels.tolist())
