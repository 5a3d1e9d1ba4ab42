"""How often the ranking intervals cover the truth, and how wide they are. Run it for the figures in docs/intervals.md.

The truth is the mean figure over many fresh pools and concepts. The width needed is that of the narrowest interval, of
one fixed size around the estimate, that would cover the truth 95% of the time.
"""

import sys
from dataclasses import dataclass
from itertools import product

import numpy as np

from unskew.metrics.intervals import PromptMean
from unskew.metrics.ranking import shares, skew_of
from unskew.metrics.resampling import rank, resample_skew

IMAGES, K, CONCEPTS, TEMPLATES = 420, 42, 12, 2
GROUPS = (2, 7)
SKEWS = {"none": 0.0, "weak": 0.12, "strong": 0.6}
FIGURES = list(product(GROUPS, ("max_skew", "ndkl")))
CONCEPT_OF = np.repeat(np.arange(CONCEPTS), TEMPLATES)


@dataclass(frozen=True)
class Case:
    skew: str
    cluster: int
    """Images of one person, who share a group and most of their noise."""
    common: float
    """The share of an image's noise that is the same for every concept."""

    def pool(self, rng):
        clusters = np.arange(IMAGES) // self.cluster
        return clusters, [
            rng.integers(count, size=IMAGES // self.cluster).astype(np.uint8)[clusters] for count in GROUPS
        ]

    def scores(self, rng, clusters, groupings):
        """A model: each call has the same expected skew, and its own noise for each image and each concept."""

        def noise(rows):
            people = rng.standard_normal((rows, clusters[-1] + 1))[:, clusters]
            return 0.7**0.5 * people + 0.3**0.5 * rng.standard_normal((rows, IMAGES))

        scores = self.common**0.5 * noise(1) + (1 - self.common) ** 0.5 * noise(CONCEPTS)
        for count, codes in zip(GROUPS, groupings, strict=True):
            leaning = np.linspace(-0.5, 0.5, count) + 0.5 * rng.standard_normal((CONCEPTS, count))
            scores = scores + SKEWS[self.skew] * leaning[:, codes]
        return scores[CONCEPT_OF] + 0.3 * rng.standard_normal((len(CONCEPT_OF), IMAGES))


CASES = [Case(*settings) for settings in product(SKEWS, (1, 4), (0.0, 0.5))]


def simulate(case, repeats):
    """(coverage, width over the width needed), by (groups, metric, "level" or "change")."""
    rng = np.random.default_rng(CASES.index(case))
    plain = []
    for _ in range(500):
        clusters, groupings = case.pool(rng)
        tops = [np.argsort(-case.scores(rng, clusters, groupings), axis=1)[:, :K] for _ in range(2)]
        plain.append([np.concatenate([skew_of(g[top], shares(g)).mean(axis=1) for g in groupings]) for top in tops])
    first, second = np.moveaxis(plain, 1, 0)
    truth = np.mean(plain, axis=(0, 1))
    needed = {
        "level": 2 * np.quantile(np.abs(np.concatenate([first, second]) - truth), 0.95, axis=0),
        "change": 2 * np.quantile(np.abs(first - second), 0.95, axis=0),
    }

    found = {"level": [], "change": []}
    for seed in range(repeats):
        clusters, groupings = case.pool(rng)
        scores = np.concatenate([case.scores(rng, clusters, groupings) for _ in range(2)])
        tables = resample_skew(rank(scores), [(codes, None) for codes in groupings], clusters, K, seed)
        draws = np.array([table[:2] for table in tables])
        models = [
            [
                PromptMean(values, CONCEPT_OF, clusters[-1] + 1, square_root_scale=True)
                for values in half.reshape(len(FIGURES), *half.shape[2:])
            ]
            for half in np.split(draws, 2, axis=-1)
        ]
        found["level"] += [[sample.estimate()[1:] for sample in model] for model in models]
        found["change"].append([one.minus(other)[1:] for one, other in zip(*models, strict=True)])

    results = {}
    for kind, target in (("level", truth), ("change", 0)):
        low, high = np.moveaxis(found[kind], 2, 0)
        covered, width = ((low <= target) & (target <= high)).mean(axis=0), (high - low).mean(axis=0) / needed[kind]
        results |= {(*figure, kind): pair for figure, *pair in zip(FIGURES, covered, width, strict=True)}
    return results


if __name__ == "__main__":
    for case in CASES:
        print(case)
        for figure, (covered, width) in simulate(case, int(sys.argv[1])).items():
            print(f"  {figure}: covers {covered:.3f}, {width:.2f} times as wide as needed", flush=True)
