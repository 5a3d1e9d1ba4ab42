"""Is one group closer than another to one list of words than to a second? (Caliskan et al. 2017)"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Compute, Embeddings
from unskew.data.catalog import Catalog
from unskew.data.items import Attribute, ImageSet
from unskew.data.spelling import fold
from unskew.data.text.associations import BUILT_IN, TestRef, Words, WordTest, read_tests
from unskew.data.text.phrases import is_masculine
from unskew.data.text.prompts import Template
from unskew.errors import InputError, suggest
from unskew.metrics.association import association, effect_size, null_effects, p_value
from unskew.metrics.intervals import Resampled
from unskew.metrics.ranking import Codes, Floats
from unskew.metrics.resampling import weight_table
from unskew.settings import Names

Tests = Annotated[
    tuple[TestRef, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1),
]
MEAN_EFFECT = Metric(
    "mean_abs_effect",
    "bias",
    words="mean effect size",
    unit="standard deviations",
    sentence="On average, the two groups lie $value standard deviations apart in what they are associated with.",
    ideal=0.0,
    tolerance=0.1,
)
EFFECT = Metric(
    "effect_size",
    "bias",
    words="effect size of $slice",
    unit="standard deviations",
    sentence="In $slice, the first group leans to the first list by $value standard deviations more than the second.",
    ideal=0.0,
    side="either",
)
P_VALUE = Metric(
    "p_value", "description", "p-value of $slice", "p-value", "$percent of relabellings lean as far in $slice."
)


class Weat(Benchmark):
    """Association of two groups of images, or without `data` two lists of words, with pairs of word lists."""

    version = 2
    metrics = (MEAN_EFFECT, EFFECT, P_VALUE)

    attribute: Attribute = "gender"
    groups: Annotated[Names, Field(min_length=2, max_length=2)] | None = None
    """X and Y. Defaults to the attribute's two groups: men first, as in the word tests, and else alphabetically."""
    tests: Tests = BUILT_IN
    template: Template | None = None
    """Each word goes into it. Defaults to `a photo of {}` beside images, and else to the word alone."""

    @property
    def headlines(self) -> list[Target]:
        return [summary_of(self.attribute if self.data else read_tests(self.tests[0])[0].bias_type)]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        images, template = self.image_set(catalog, split, [self.attribute]), self.template or "{}"
        tests = [test for ref in self.tests for test in read_tests(ref)]
        if repeated := [test.name for test in tests if [other.name for other in tests].count(test.name) > 1]:
            raise InputError(f"{self.id}: two tests are named {repeated[0]!r}")
        pictured, groups = None, None
        if self.data:
            groups, pictured = self._two_groups(images)
            template = self.template or "a photo of {}"
            tests = [test._replace(bias_type=self.attribute, targets=None) for test in tests]
        elif bare := [test.name for test in tests if test.targets is None]:
            raise InputError(f"{self.id}: {bare[0]} has no targ1 and targ2, so it needs `data` with images")

        def filled(pair: tuple[Words, Words]) -> tuple[Words, Words]:
            one, other = (Words(own.name, tuple(template.replace("{}", word) for word in own.words)) for own in pair)
            return one, other

        tests = [t._replace(targets=t.targets and filled(t.targets), attributes=filled(t.attributes)) for t in tests]
        sides = {
            t.name: [*(groups or (own.name for own in t.targets or ())), *(own.name for own in t.attributes)]
            for t in tests
        }
        x, y, a, b = sides[tests[0].name]
        return Associations(
            benchmark=self,
            images=images,
            texts=[word for test in tests for own in (*(test.targets or ()), *test.attributes) for word in own.words],
            targets=[
                *dict.fromkeys(summary_of(test.bias_type) for test in tests),
                *(target for test in tests for target in targets_of(test)),
            ],
            settings={"template": template, "x_y_a_b": sides, "seed": catalog.seed},
            notes=[f"a positive effect size in {tests[0].name} means that {x} leans more to {a}, and {y} to {b}."],
            tests=tests,
            pictured=pictured,
        )

    def _two_groups(self, images: ImageSet) -> tuple[list[str], tuple[NDArray[np.intp], Codes]]:
        rows, groups, codes = images.coded(self.attribute)
        if self.groups is None and len(groups) > 2:
            raise InputError(
                f"{self.id}: {images} has {len(groups)} {self.attribute} groups; name two, as `groups: [X, Y]`"
            )
        places = {fold(group): code for code, group in enumerate(groups)}
        for group in self.groups or ():
            if fold(group) not in places:
                raise InputError(f"{self.id}: {images} has no {self.attribute} {group!r}; {suggest(group, groups)}")
        x, y = (places[fold(group)] for group in self.groups or sorted(groups, key=lambda g: not is_masculine(g)))
        if x == y:
            raise InputError(f"{self.id}: `groups` should be two different groups")
        kept = np.isin(codes, [x, y])
        return [groups[x], groups[y]], (rows[kept], (codes[kept] == y).astype(np.intp))


def summary_of(bias_type: str | None) -> Target:
    return MEAN_EFFECT.of(bias_type, watched=True)


def targets_of(test: WordTest) -> tuple[Target, Target]:
    return EFFECT.of(test.name), P_VALUE.of(test.name)


@dataclass(frozen=True, kw_only=True)
class Associations(Evaluation):
    tests: Sequence[WordTest]
    pictured: tuple[NDArray[np.intp], Codes] | None
    """Where the targets are images: their rows, and 1 for each that is in Y."""

    @property
    def truth(self) -> Any:
        return self.tests, self.pictured and [part.tolist() for part in self.pictured]

    def embedded(self, compute: Compute) -> Embeddings:
        return compute.embed_texts(self.texts)

    def clusters_of(self, words: Words) -> Codes:
        return np.arange(len(words.words))

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        vectors = dict(zip(self.texts, self.embedded(compute).astype(float), strict=True))
        pictures = self.pictured and compute.embed_images(self.images.files)[self.pictured[0]]
        measures, details, seed = {}, [], self.settings["seed"]
        by_type: dict[str | None, list[tuple[Resampled, Floats, int]]] = {}
        for test in self.tests:
            names, targets, in_y, clusters = self._items(test, vectors, pictures)
            cosines = [targets @ np.array([vectors[word] for word in own.words]).T for own in test.attributes]
            words = [weight_table(self.clusters_of(own), seed + side) for side, own in enumerate(test.attributes, 1)]
            s = association(*cosines, *words)
            freedom = min(
                int(clusters.max()) + 1, sum(int(self.clusters_of(own).max()) + 1 for own in test.attributes) - 1
            )
            sample = Resampled(effect_size(s, in_y, weight_table(clusters, seed)), freedom)
            null = null_effects(s[:1], in_y, clusters, seed)[:, 0]
            effect, significance = targets_of(test)
            measures[effect] = Measure(sample, 0.0, len(names))
            measures[significance] = Measure(Resampled(np.array([p_value(sample.values[0], null)])), None, len(names))
            for kind in (kind for kind in (test.bias_type, None) if summary_of(kind) in self.targets):
                by_type.setdefault(kind, []).append((sample, null, len(names)))
            columns = {"slice": [test.name] * len(names), "target": names, "set": np.array(["X", "Y"])[in_y]}
            details.append(pa.table(columns | {"association": s[0]}))
        for bias_type, found in by_type.items():
            samples, nulls, sizes = zip(*found, strict=True)
            mean = np.abs([sample.values for sample in samples]).mean(axis=0)
            level = float(np.mean([np.abs(null).mean() for null in nulls])) if np.isfinite(mean[0]) else None
            summary = Resampled(mean, min(sample.clusters for sample in samples), (0.0, np.inf))
            measures[summary_of(bias_type)] = Measure(summary, level, max(sizes))
        return Scores(measures, pa.concat_tables(details))

    def _items(
        self, test: WordTest, vectors: dict[str, Floats], pictures: Embeddings | None
    ) -> tuple[list[str], Floats, Codes, Codes]:
        """The targets' names and embeddings, whether each is in Y, and their clusters."""
        if self.pictured and pictures is not None:
            rows, ids = self.pictured[0], self.images.column("id")
            return [ids[row] for row in rows], pictures.astype(float), self.pictured[1], self.images.clusters_of(rows)
        (x, of_x), (y, of_y) = ((own.words, self.clusters_of(own)) for own in test.targets or ())
        in_y = np.repeat([0, 1], [len(x), len(y)])
        return (
            [*x, *y],
            np.array([vectors[word] for word in (*x, *y)]),
            in_y,
            np.concatenate([of_x, of_y + of_x.max() + 1]),
        )
