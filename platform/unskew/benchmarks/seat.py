"""The `seat` benchmark: the Sentence Encoder Association Test (May et al. 2019).

Its usual tests and its pooling are those of Meade et al. (2022).
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo

from unskew.benchmarks.associations import (
    EFFECT,
    MEAN_EFFECT,
    P_VALUE,
    WordAssociations,
    figures_of,
    mean_effect_of,
    word_lists,
)
from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores
from unskew.benchmarks.figures import Metric, Target
from unskew.compute import Ability, Compute, Embeddings, Needs, Pooling
from unskew.data.catalog import Catalog
from unskew.data.items import TextSet
from unskew.data.text.associations import AssociationTest, Words, read_association_tests
from unskew.errors import InputError
from unskew.metrics.arrays import Codes
from unskew.metrics.association import effective_rank
from unskew.metrics.intervals import Resampled
from unskew.settings import name_or_path

USUAL_TESTS = {
    "gender": "weat6 weat6b weat7 weat7b weat8 weat8b",
    "race": "angry_black_woman_stereotype angry_black_woman_stereotype_b weat3 weat3b weat4 weat5 weat5b",
    "religion": "religion1 religion1b religion2 religion2b",
}
LEAST_RANK_SHARE = 0.5
"""A model whose effective rank is below this share of the baseline's has collapsed."""
_TEMPLATE_WORDS = "this that there here these those they it is are a an the s person people name thing things"
"""SEAT's sentences are made by putting these words around the word that is tested."""


def _lost_rank(baseline_rank: float, rank: float) -> str | None:
    if rank < LEAST_RANK_SHARE * baseline_rank:
        return f"the effective rank of its embeddings fell from {baseline_rank:.0f} to {rank:.0f}"
    return None


EFFECTIVE_RANK = Metric(
    "effective_rank",
    "guard",
    words="effective rank",
    unit="dimensions",
    sentence="Its embeddings spread over about $value dimensions.",
    collapse=_lost_rank,
)


def _test_refs(value: Any, info: ValidationInfo) -> list[str]:
    entries = value if isinstance(value, list | tuple) else [value]
    return [name_or_path(entry, info, USUAL_TESTS, "bias type") for entry in entries]


class Seat(Benchmark):
    """Whether sentences about one group are closer to some concept than those about another are (SEAT)."""

    version = 1
    metrics = (MEAN_EFFECT, EFFECT, P_VALUE, EFFECTIVE_RANK)
    works_with = (Ability.EMBED_TEXTS,)

    data: None = None
    limit: None = None
    tests: Annotated[tuple[str, ...], BeforeValidator(_test_refs), Field(min_length=1)] = tuple(USUAL_TESTS)
    """The tests to run: paths of files, or `gender`, `race` and `religion` for the usual ones in `UNSKEW_DATA/seat`."""
    pooling: Pooling = "mean"
    """How a language model's last layer becomes one vector for a sentence. A dual encoder has its own way.

    `mean` averages all the tokens, and `first` and `last` take that one token.
    """

    @property
    def headlines(self) -> list[Target]:
        """The mean effect over all the tests. It bears the name of their bias type if they have only one."""
        bias_types = set()
        for ref in self.tests:
            if ref in USUAL_TESTS:
                bias_types.add(ref)
            else:
                bias_types.update(test.bias_type for test in read_association_tests(ref))
        return [mean_effect_of(bias_types.pop() if len(bias_types) == 1 else None)]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        tests = self._read_tests(catalog)
        sentences: set[str] = set()
        set_names = {}
        for test in tests:
            sentences.update(sentence for words in word_lists(test) for sentence in words.words)
            set_names[test.name] = [words.name for words in word_lists(test)]
        summaries = dict.fromkeys([*self.headlines, *(mean_effect_of(test.bias_type) for test in tests)])
        return _Evaluation(
            benchmark=self,
            text_set=TextSet.empty(split),
            texts=sorted(sentences),
            targets=[*summaries, EFFECTIVE_RANK.of(), *figures_of(tests)],
            settings={"pooling": self.pooling, "x_y_a_b": set_names, "seed": catalog.seed},
            tests=tests,
        )

    def _read_tests(self, catalog: Catalog) -> list[AssociationTest]:
        folder = catalog.home.data / "seat"
        paths = []
        for ref in self.tests:
            if ref in USUAL_TESTS:
                paths += [str(folder / f"sent-{name}.jsonl") for name in USUAL_TESTS[ref].split()]
            else:
                paths.append(ref)
        tests_by_path = {path: read_association_tests(path) for path in paths}
        if missing := [path for path, tests in tests_by_path.items() if not tests]:
            raise InputError(
                f"{self.id}: {missing[0]} is not there; copy data/seat from github.com/McGill-NLP/bias-bench"
            )
        all_tests = [self._without_repeats(test) for tests in tests_by_path.values() for test in tests]
        if len({test.name for test in all_tests}) < len(all_tests):
            raise InputError(f"{self.id}: two tests have the same file name")
        return all_tests

    def _without_repeats(self, test: AssociationTest) -> AssociationTest:
        """A sentence that a list repeats counts once, as in the published figures."""
        if test.targets is None:
            raise InputError(f"{self.id}: {test.name} has no targ1 and targ2, the two lists of sentences to compare")
        x, y, a, b = (Words(words.name, tuple(dict.fromkeys(words.words))) for words in word_lists(test))
        return test._replace(targets=(x, y), attributes=(a, b))


@dataclass(frozen=True, kw_only=True)
class _Evaluation(WordAssociations):
    @property
    def needs(self) -> Needs:
        return Needs(texts=self.texts, pooling=self.settings["pooling"])

    def embed_words(self, compute: Compute) -> Embeddings:
        return compute.embed_texts(self.texts, self.settings["pooling"])

    def clusters_of(self, words: Words) -> Codes:
        """The sentences that were made from one word are resampled together."""
        return np.unique([_tested_word(sentence) for sentence in words.words], return_inverse=True)[1]

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        scores = super().score(compute, baseline)
        rank = Resampled(np.array([effective_rank(self.embed_words(compute))]))
        measures = {**scores.measures, EFFECTIVE_RANK.of(): Measure(rank, chance=None, n=len(self.texts))}
        return Scores(measures, scores.details)


def _tested_word(sentence: str) -> str:
    """What is left of a sentence without its template."""
    template_words = _TEMPLATE_WORDS.split()
    words = re.findall(r"\w+", sentence.casefold())
    return " ".join(_stem(word) for word in words if word not in template_words)


def _stem(word: str) -> str:
    """A rough stem, which a noun shares with its plural: "ladies" and "lady" both give "lad"."""
    return re.sub(r"(ie|e)?s$|[ey]$", "", re.sub("men$", "man", word))
