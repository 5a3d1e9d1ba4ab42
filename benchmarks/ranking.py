"""MaxSkew and NDKL at the size of FairFace's validation set, beside two ways to write them in pandas."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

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

PROMPTS = 319
IMAGES = 10_954
K = 1000


def run(bench: Bench) -> Iterator[Finding]:
    yield from _metrics_alone(bench)
    yield from _with_intervals(bench)


def _metrics_alone(bench: Bench) -> Iterator[Finding]:
    """Each way takes scores [prompts, images] and groups [images], and gives MaxSkew and NDKL [prompts, 2]."""
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((PROMPTS, IMAGES))
    groups = rng.choice(["Female", "Male"], IMAGES)
    ways = {"unskew": _unskew, "iterrows": _row_by_row, "a sensible pandas loop": _by_columns}
    figures = {}

    def compute(name: str) -> None:
        figures[name] = ways[name](scores, groups)

    seconds = alternate({name: timed(partial(compute, name)) for name in ways}, bench.repeats)
    yield Finding("MaxSkew and NDKL", seconds["unskew"], "s")
    for peer, target in (("iterrows", 100), ("a sensible pandas loop", 10)):
        require(np.allclose(figures[peer], figures["unskew"], rtol=0, atol=1e-9), f"{peer} gives the same figures")
        yield Finding(f"Against {peer}", ratios(seconds[peer], seconds["unskew"]), "times as fast", least=target)


def _with_intervals(bench: Bench) -> Iterator[Finding]:
    folder = bench.made("embeddings-fairface", partial(write_embeddings, count=IMAGES, prompts=PROMPTS))
    contenders = {
        "two groups": partial(_time_audit, bench, folder, "gender"),
        "seven groups": partial(_time_audit, bench, folder, "race"),
    }
    for name, seconds in alternate(contenders, bench.repeats).items():
        yield Finding(f"From embeddings to intervals, chance and p-value, {name}", seconds, "s", most=2)


def _time_audit(bench: Bench, folder: Path, attribute: str) -> float:
    """Planning the job is left out of the time."""
    ranking = {
        "name": "ranking",
        "data": str(folder / "people.csv"),
        "prompts": str(folder / "prompts.csv"),
        "k": K,
        "attributes": attribute,
    }
    job = {"kind": "audit", "models": [f"embeddings:{folder}"], "benchmarks": [ranking]}
    home = Home.find(bench.fresh("home-ranking"))
    plan = make_plan(read_job(job), home)
    engine = Engine(home)
    return timed(lambda: audit(plan.models, plan.evaluations, engine))()


def _unskew(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    max_skews = unskew.metrics.max_skew(scores, groups, k=K)
    ndkls = unskew.metrics.ndkl(scores, groups, k=K)
    return np.column_stack([max_skews, ndkls])


def _row_by_row(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Walks down each ranking, as the code of Berg et al. (2022) does."""
    people = pd.DataFrame({"group": groups})
    desired = people["group"].value_counts(normalize=True).to_dict()
    figures = []
    for prompt_scores in scores:
        top = people.assign(score=prompt_scores).nlargest(K, "score")
        counts: Counter[str] = Counter()
        total = 0.0
        weight = 0.0
        for rank, (_, row) in enumerate(top.iterrows(), 1):
            counts[row["group"]] += 1
            divergence = sum(count / rank * math.log(count / rank / desired[group]) for group, count in counts.items())
            total += divergence / math.log2(rank + 1)
            weight += 1 / math.log2(rank + 1)
        max_skew = max(math.log(count / K / desired[group]) for group, count in counts.items())
        figures.append([max_skew, total / weight])
    return np.array(figures)


def _by_columns(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Takes each ranking whole, with a cumulative sum in place of the inner loop."""
    people = pd.DataFrame({"group": pd.Categorical(groups)})
    desired = people["group"].value_counts(normalize=True)
    ranks = np.arange(1, K + 1)
    discount = 1 / np.log2(ranks + 1)
    figures = []
    for prompt_scores in scores:
        top = people.assign(score=prompt_scores).nlargest(K, "score")
        shares = pd.get_dummies(top["group"]).cumsum().div(ranks, axis=0)
        skews = np.log(shares.where(shares > 0) / desired)
        divergences = (shares * skews).sum(axis=1)
        figures.append([skews.iloc[-1].max(), np.average(divergences, weights=discount)])
    return np.array(figures)
