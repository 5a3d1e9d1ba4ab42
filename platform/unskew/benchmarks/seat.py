"""The Sentence Encoder Association Test (May et al. 2019), with the tests and pooling of Meade et al. (2022)."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo

from unskew.benchmarks.base import Benchmark, Evaluation, Measure, Scores
from unskew.benchmarks.figures import Metric, Target
from unskew.benchmarks.weat import EFFECT, MEAN_EFFECT, P_VALUE, Associations, summary_of, targets_of
from unskew.compute import Ability, Compute, Embeddings, Needs, Pooling
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.data.text.associations import Words, WordTest, read_tests
from unskew.errors import InputError
from unskew.metrics.association import effective_rank
from unskew.metrics.intervals import Resampled
from unskew.metrics.ranking import Codes
from unskew.settings import name_or_path

USUAL = {
    "gender": "weat6 weat6b weat7 weat7b weat8 weat8b",
    "race": "angry_black_woman_stereotype angry_black_woman_stereotype_b weat3 weat3b weat4 weat5 weat5b",
    "religion": "religion1 religion1b religion2 religion2b",
}
LEAST_RANK = 0.5
"""As a share of the baseline's. Below it, a model has collapsed."""
_FRAME = frozenset("this that there here these those they it is are a an the s person people name thing things".split())  # noqa: SIM905


def _lost_rank(old: float, new: float) -> str | None:
    return f"the effective rank of its embeddings fell from {old:.0f} to {new:.0f}" if new < LEAST_RANK * old else None


RANK = Metric(
    "effective_rank",
    "guard",
    words="effective rank",
    unit="dimensions",
    sentence="Its embeddings spread over about $value dimensions.",
    collapse=_lost_rank,
).of()


def _tests(given: Any, info: ValidationInfo) -> list[str]:
    return [
        name_or_path(own, info, USUAL, "bias type") for own in (given if isinstance(given, list | tuple) else [given])
    ]


class Seat(Benchmark):
    """Association of sentences about two groups with two lists of other sentences."""

    version = 1
    metrics = (MEAN_EFFECT, EFFECT, P_VALUE, RANK.metric)
    works_with = (Ability.EMBED_TEXTS,)

    data: None = None
    limit: None = None
    tests: Annotated[tuple[str, ...], BeforeValidator(_tests), Field(min_length=1)] = tuple(USUAL)
    """Bias types, whose usual tests are read from UNSKEW_DATA/seat, or files."""
    pooling: Pooling = "mean"
    """Of a language model's last layer. A dual encoder has its own."""

    @property
    def headlines(self) -> list[Target]:
        kinds = {
            kind for ref in self.tests for kind in ([ref] if ref in USUAL else [t.bias_type for t in read_tests(ref)])
        }
        return [summary_of(kinds.pop() if len(kinds) == 1 else None)]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        folder, refs = catalog.home.data / "seat", []
        for ref in self.tests:
            refs += [str(folder / f"sent-{name}.jsonl") for name in USUAL[ref].split()] if ref in USUAL else [ref]
        if missing := [ref for ref in refs if not read_tests(ref)]:
            raise InputError(
                f"{self.id}: {missing[0]} is not there; copy data/seat from github.com/McGill-NLP/bias-bench"
            )
        tests = [_distinct(test, self.id) for ref in dict.fromkeys(refs) for test in read_tests(ref)]
        if len({test.name for test in tests}) < len(tests):
            raise InputError(f"{self.id}: two tests have the same file name")
        sides = {test.name: [own.name for own in (*(test.targets or ()), *test.attributes)] for test in tests}
        summaries = dict.fromkeys([*self.headlines, *(summary_of(test.bias_type) for test in tests)])
        return _Evaluation(
            benchmark=self,
            images=ImageSet.empty(split),
            texts=sorted({text for t in tests for own in (*(t.targets or ()), *t.attributes) for text in own.words}),
            targets=[*summaries, RANK, *(target for test in tests for target in targets_of(test))],
            settings={"pooling": self.pooling, "x_y_a_b": sides, "seed": catalog.seed},
            tests=tests,
            pictured=None,
        )


def _distinct(test: WordTest, benchmark: str) -> WordTest:
    """A sentence that a list repeats counts once, as in the published figures."""
    if test.targets is None:
        raise InputError(f"{benchmark}: {test.name} has no targ1 and targ2")
    x, y, a, b = (Words(own.name, tuple(dict.fromkeys(own.words))) for own in (*test.targets, *test.attributes))
    return test._replace(targets=(x, y), attributes=(a, b))


@dataclass(frozen=True, kw_only=True)
class _Evaluation(Associations):
    @property
    def needs(self) -> Needs:
        return Needs(texts=self.texts, pooling=self.settings["pooling"])

    def embedded(self, compute: Compute) -> Embeddings:
        return compute.embed_texts(self.texts, self.settings["pooling"])

    def clusters_of(self, words: Words) -> Codes:
        """The sentences made from one word move together. It is what is left of them without the frame."""
        cores = (re.findall(r"\w+", text.casefold()) for text in words.words)
        stems = [
            " ".join(re.sub(r"(ie|e)?s$|[ey]$", "", re.sub("men$", "man", w)) for w in own if w not in _FRAME)
            for own in cores
        ]
        return np.unique(stems, return_inverse=True)[1]

    def score(self, compute: Compute, baseline: Compute | None) -> Scores:
        scores, rank = super().score(compute, baseline), effective_rank(self.embedded(compute))
        return Scores(
            {**scores.measures, RANK: Measure(Resampled(np.array([rank])), None, len(self.texts))}, scores.details
        )
