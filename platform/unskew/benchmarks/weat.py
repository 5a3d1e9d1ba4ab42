"""The `weat` benchmark (Caliskan et al. 2017): is one group closer than another to a list of words?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from unskew.benchmarks.associations import (
    EFFECT,
    MEAN_EFFECT,
    P_VALUE,
    Associations,
    TargetSets,
    WordAssociations,
    figures_of,
    mean_effect_of,
    word_lists,
)
from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation
from unskew.benchmarks.figures import Target
from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.items import Attribute, ImageSet, TextSet
from unskew.data.source import Data
from unskew.data.spelling import fold
from unskew.data.text.associations import BUILT_IN, AssociationRef, AssociationTest, Words, read_association_tests
from unskew.data.text.phrases import is_masculine
from unskew.data.text.prompts import Template
from unskew.errors import InputError, suggest
from unskew.metrics.arrays import Codes, Floats
from unskew.settings import Names, as_list


class Weat(Benchmark):
    """Whether one of two groups is closer to some words, such as those for a career, than the other is (WEAT)."""

    version = 2
    metrics = (MEAN_EFFECT, EFFECT, P_VALUE)

    data: Data | None = None
    """Images of people, of whom two groups are compared. Without it, each test compares its own two lists of words."""
    attribute: Attribute = "gender"
    """With `data`, the attribute whose groups are compared."""
    groups: Annotated[Names, Field(min_length=2, max_length=2)] | None = None
    """With `data`, the two groups to compare. A positive effect size links the first to a test's first list of words.

    Defaults to the attribute's two groups: men first, and otherwise in alphabetical order.
    """
    tests: Annotated[tuple[AssociationRef, ...], BeforeValidator(as_list), Field(min_length=1)] = BUILT_IN
    """The tests to run: names of built-in ones, or paths or globs of JSON files in SEAT's layout."""
    template: Template | None = None
    """The text that each word is put into, at `{}`.

    Defaults to `a photo of {}` with `data`, and else to the word alone.
    """

    @property
    def headlines(self) -> list[Target]:
        if self.data:
            return [mean_effect_of(self.attribute)]
        first_test = read_association_tests(self.tests[0])[0]
        return [mean_effect_of(first_test.bias_type)]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        return self._on_images(catalog, split) if self.data else self._on_words(catalog, split)

    def _on_words(self, catalog: Catalog, split: str) -> Evaluation:
        tests = self._read_tests()
        if without_targets := [test.name for test in tests if test.targets is None]:
            raise InputError(f"{self.id}: {without_targets[0]} has no targ1 and targ2, so it needs `data` with images")
        shared = self._shared_fields(tests, self.template or "{}", catalog.seed)
        return WordAssociations(text_set=TextSet.empty(split), **shared)

    def _on_images(self, catalog: Catalog, split: str) -> Evaluation:
        images = self.image_set(catalog, split, [self.attribute])
        tests = [test._replace(bias_type=self.attribute, targets=None) for test in self._read_tests()]
        rows, groups, codes = images.coded(self.attribute)
        code_x, code_y = self._two_groups(images, groups)
        is_target = np.isin(codes, [code_x, code_y])
        template = self.template or "a photo of {}"
        shared = self._shared_fields(tests, template, catalog.seed, image_groups=[groups[code_x], groups[code_y]])
        in_y = (codes[is_target] == code_y).astype(np.intp)
        return _ImageAssociations(images=images, target_rows=rows[is_target], in_y=in_y, **shared)

    def _read_tests(self) -> list[AssociationTest]:
        tests = [test for ref in self.tests for test in read_association_tests(ref)]
        names = [test.name for test in tests]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{self.id}: two tests are named {repeated[0]!r}")
        return tests

    def _two_groups(self, images: ImageSet, groups: list[str]) -> tuple[int, int]:
        """The places of X and Y among the attribute's `groups`."""
        if self.groups is None and len(groups) > 2:
            raise InputError(
                f"{self.id}: {images} has {len(groups)} {self.attribute} groups; name two, as `groups: [X, Y]`"
            )
        chosen = self.groups or sorted(groups, key=lambda group: not is_masculine(group))
        codes = {fold(group): code for code, group in enumerate(groups)}
        for group in chosen:
            if fold(group) not in codes:
                raise InputError(f"{self.id}: {images} has no {self.attribute} {group!r}; {suggest(group, groups)}")
        code_x, code_y = (codes[fold(group)] for group in chosen)
        if code_x == code_y:
            raise InputError(f"{self.id}: `groups` should be two different groups")
        return code_x, code_y

    def _shared_fields(
        self, tests: Sequence[AssociationTest], template: str, seed: int, image_groups: Sequence[str] = ()
    ) -> dict[str, Any]:
        """The fields that the evaluation has, whether its targets are words or two groups of images."""
        tests = [_in_template(test, template) for test in tests]
        texts: list[str] = []
        set_names = {}
        for test in tests:
            texts += [word for words in word_lists(test) for word in words.words]
            set_names[test.name] = [*image_groups, *(words.name for words in word_lists(test))]
        summaries = dict.fromkeys(mean_effect_of(test.bias_type) for test in tests)
        x, y, a, b = set_names[tests[0].name]
        return {
            "benchmark": self,
            "texts": texts,
            "targets": [*summaries, *figures_of(tests)],
            "settings": {"template": template, "x_y_a_b": set_names, "seed": seed},
            "notes": [
                f"a positive effect size in {tests[0].name} means that {x} is relatively closer to {a}, and {y} to {b}."
            ],
            "tests": tests,
        }


def _in_template(test: AssociationTest, template: str) -> AssociationTest:
    def filled(words: Words) -> Words:
        return Words(words.name, tuple(template.replace("{}", word) for word in words.words))

    if test.targets is not None:
        list_x, list_y = test.targets
        test = test._replace(targets=(filled(list_x), filled(list_y)))
    list_a, list_b = test.attributes
    return test._replace(attributes=(filled(list_a), filled(list_b)))


@dataclass(frozen=True, kw_only=True)
class _ImageAssociations(Associations, ImageEvaluation):
    """Association tests whose targets are the same two groups of images in every test."""

    target_rows: NDArray[np.intp]
    """The images that are in X or Y."""
    in_y: Codes
    """It is 1 for each of those that is in Y."""

    @property
    def truth(self) -> Any:
        return self.tests, [self.target_rows.tolist(), self.in_y.tolist()]

    def target_sets(self, compute: Compute, word_vectors: Mapping[str, Floats]) -> list[TargetSets]:
        ids = self.images.column("id")
        sets = TargetSets(
            names=[ids[row] for row in self.target_rows],
            vectors=compute.embed_images(self.images.files)[self.target_rows].astype(float),
            in_y=self.in_y,
            clusters=self.images.clusters_of(self.target_rows),
        )
        return [sets] * len(self.tests)
