"""The `zeroshot` benchmark: does a model still name what an image shows?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Target, rate_of_success
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.source import Data
from unskew.data.spelling import tidy
from unskew.data.text.prompts import Template
from unskew.errors import InputError
from unskew.metrics.hits import hits
from unskew.metrics.intervals import Rate

ACCURACY = rate_of_success("accuracy", "zero-shot accuracy", "$percent of the images get the right class.")


class ZeroShot(Benchmark):
    """How often a model picks the right class for an image, from the names of the classes alone."""

    version = 1
    metrics = (ACCURACY,)

    data: Data
    """Images, with each one's class in a `label` column or as the name of its folder."""
    templates: tuple[Template, ...] = Field(("a photo of a {}.",), min_length=1)
    """The texts that each class's name is put into, at `{}`. The mean of their embeddings stands for the class."""

    @property
    def headlines(self) -> list[Target]:
        return [ACCURACY.of()]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        """The classes are those of the whole data set, so that a split or a sample is no easier than the whole."""
        images = self.image_set(catalog, split, ["label"])
        labels = catalog.listing(self.data).labels["label"].drop_null().unique().to_pylist()
        classes = sorted(set(map(_class_name, labels)))
        if len(classes) < 2:
            raise InputError(f"{self.id}: {self.data} needs two classes or more, and has only {classes[0]!r}")
        if all(name.isdigit() for name in classes):
            raise InputError(f"{self.id}: the classes of {self.data} are numbers; name them in a file, as `classes`")
        return _Evaluation(
            benchmark=self,
            images=images,
            texts=[template.replace("{}", name) for name in classes for template in self.templates],
            targets=self.headlines,
            settings={"templates": list(self.templates), "classes": len(classes)},
            classes=classes,
        )


def _class_name(label: str) -> str:
    return tidy(label.replace("_", " ")).lower()


@dataclass(frozen=True, kw_only=True)
class _Evaluation(ImageEvaluation):
    classes: list[str]
    """The names are sorted, and `texts` has each one's filled templates in turn."""

    @property
    def truth(self) -> Any:
        return [_class_name(str(label)) for label in self.images.groups("label")]

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        image_vectors = compute.embed_images(self.images.files)
        text_vectors = compute.embed_texts(self.texts)
        class_vectors = text_vectors.reshape(len(self.classes), -1, text_vectors.shape[1]).mean(axis=1)
        class_vectors /= np.linalg.norm(class_vectors, axis=1, keepdims=True)

        labels = self.truth
        right_pairs = np.stack([np.arange(len(labels)), np.searchsorted(self.classes, labels)])
        (right,) = hits(image_vectors, class_vectors, right_pairs, [1])
        measure = Measure(Rate(right, self.images.clusters), chance=1 / len(self.classes), n=len(right))
        details = pa.table({"id": self.images.column("id"), "label": labels, "accuracy": right})
        return Scores({ACCURACY.of(): measure}, details)
