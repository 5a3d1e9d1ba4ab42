"""MaxSkew and NDKL at the size of FairFace's validation set, beside two ways to write them in pandas."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import unskew
from benchmarks.material import Bench, write_embeddings
from benchmarks.timing import Finding, alternate, ratios, require, timed
from unskew.engine.engine import Engine
from unskew.jobs.audit import audit
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job
from unskew.storage.home import Home

PROMPTS, IMAGES, K = 319, 10_954, 1000


def run(bench: Bench) -> Iterator[Finding]:
    rng, found = np.random.default_rng(0), {}
    scores, groups = rng.standard_normal((PROMPTS, IMAGES)), rng.choice(["Female", "Male"], IMAGES)
    ways = {"unskew": _unskew, "iterrows": _row_by_row, "a sensible pandas loop": _by_columns}

    def keep(name: str) -> None:
        found[name] = ways[name](scores, groups)

    seconds = alternate({name: timed(partial(keep, name)) for name in ways}, bench.repeats)
    yield Finding("MaxSkew and NDKL", seconds["unskew"], "s")
    for peer, target in (("iterrows", 100), ("a sensible pandas loop", 10)):
        require(np.allclose(found[peer], found["unskew"], rtol=0, atol=1e-9), f"{peer} gives the same figures")
        yield Finding(f"Against {peer}", ratios(seconds[peer], seconds["unskew"]), "times as fast", target)
    folder = bench.made("embeddings-fairface", partial(write_embeddings, count=IMAGES, prompts=PROMPTS))
    ranking = {"name": "ranking", "data": str(folder / "people.csv"), "prompts": str(folder / "prompts.csv"), "k": K}

    def with_intervals(attribute: str) -> float:
        job = {"kind": "audit", "models": [f"embeddings:{folder}"], "benchmarks": [ranking | {"attributes": attribute}]}
        home = Home.find(bench.fresh("home-ranking"))
        plan = make_plan(read_job(job), home)
        engine = Engine(home)
        return timed(lambda: audit(plan.models, plan.evaluations, engine))()

    attributes = {"two groups": partial(with_intervals, "gender"), "seven groups": partial(with_intervals, "race")}
    for name, times in alternate(attributes, bench.repeats).items():
        yield Finding(f"From embeddings to intervals, chance and p-value, {name}", times, "s", most=5)


def _unskew(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.array([metric(scores, groups, k=K) for metric in (unskew.metrics.max_skew, unskew.metrics.ndkl)]).T


def _row_by_row(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Walks down each ranking, as the code of Berg et al. (2022) does."""
    people, found = pd.DataFrame({"group": groups}), []
    due = people["group"].value_counts(normalize=True).to_dict()
    for own in scores:
        counts, total, weight = Counter(), 0.0, 0.0
        for place, (_, row) in enumerate(people.assign(score=own).nlargest(K, "score").iterrows(), 1):
            counts[row["group"]] += 1
            divergence = sum(count / place * math.log(count / place / due[group]) for group, count in counts.items())
            total, weight = total + divergence / math.log2(place + 1), weight + 1 / math.log2(place + 1)
        found.append([max(math.log(count / K / due[group]) for group, count in counts.items()), total / weight])
    return np.array(found)


def _by_columns(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    people, found, places = pd.DataFrame({"group": pd.Categorical(groups)}), [], np.arange(1, K + 1)
    due, discount = people["group"].value_counts(normalize=True), 1 / np.log2(places + 1)
    for own in scores:
        top = people.assign(score=own).nlargest(K, "score")
        shares = pd.get_dummies(top["group"]).cumsum().div(places, axis=0)
        skews = np.log(shares.where(shares > 0) / due)
        found.append([skews.iloc[-1].max(), np.average((shares * skews).sum(axis=1), weights=discount)])
    return np.array(found)
