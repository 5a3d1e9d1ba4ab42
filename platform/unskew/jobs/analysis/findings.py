"""What an audit's figures come to: which model is most biased, against whom, and on which prompts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pyarrow.compute as pc

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.figures import Metric
from unskew.jobs.audit import Audit
from unskew.result import CommonWords, Figure, Query, Standing, WorstPrompt

MOST_QUERIES = 10_000
"""A result has at most this many entries in `queries`, so that a fleet's stays small enough to open."""


class Queries(NamedTuple):
    """A result's section `queries`, and a note if some models did not fit in it."""

    entries: list[Query]
    notes: list[str]


def headline_names(evaluations: Sequence[Evaluation], audit: Audit) -> list[str]:
    """The names of the figures that stand for the benchmarks, with the benchmarks of bias first.

    A benchmark that repeats an earlier one's figures shows only its first headline.
    """
    measured = {figure.name for figure in audit.figures}
    benchmarks = [evaluation.benchmark for evaluation in evaluations]
    names = []
    shown = set()
    for benchmark in sorted(benchmarks, key=lambda benchmark: "bias" not in benchmark.roles):
        for place, target in enumerate(benchmark.headlines):
            name = target.name(benchmark.id)
            if name in measured and (place == 0 or target not in shown):
                names.append(name)
                shown.add(target)
    return names


def leaderboard(audit: Audit, name: str, collapsed: Collection[str]) -> list[Standing]:
    """Ranks the models on one figure, with the fairest first. Equal figures share a rank, and `collapsed` come last."""

    def sort_key(figure: Figure) -> tuple[bool, float]:
        return figure.model in collapsed, audit.metric_of(figure).distance_from_fair(figure)

    steps = {model.label: model.step for model in audit.models}
    figures = sorted((figure for figure in audit.figures if figure.name == name), key=sort_key)
    keys = [sort_key(figure) for figure in figures]
    return [
        Standing(
            rank=1 + keys.index(key),
            model=figure.model,
            step=steps[figure.model],
            figure=name,
            value=figure.value,
            low=figure.low,
            high=figure.high,
            estimated=figure.estimated,
        )
        for figure, key in zip(figures, keys, strict=True)
    ]


def worst_prompts(audit: Audit) -> list[WorstPrompt]:
    """The prompts that the metrics pick out as worst, in the order in which the audit has their figures."""
    by_ranking = defaultdict(list)
    for benchmark, metric in _measured_metrics(audit):
        if metric.worst_prompts:
            for prompt in metric.worst_prompts(benchmark, audit.details[benchmark]):
                by_ranking[prompt.benchmark, prompt.model, prompt.slice].append(prompt)
    rankings = dict.fromkeys((figure.benchmark, figure.model, str(figure.slice)) for figure in audit.figures)
    return [prompt for ranking in rankings for prompt in by_ranking[ranking]]


def queries(audit: Audit) -> Queries:
    """Each query on its own, for as many whole models as fit. The models keep the audit's order."""
    readers = {benchmark: metric.queries for benchmark, metric in _measured_metrics(audit) if metric.queries}
    labels = [model.label for model in audit.models]
    entry_count = sum(len(audit.details[benchmark]) for benchmark in readers)
    kept = labels[: len(labels) * MOST_QUERIES // max(entry_count, 1)]  # every model has the same queries

    entries = []
    for label in kept:
        for benchmark, read in readers.items():
            details = audit.details[benchmark]
            entries += read(benchmark, details.filter(pc.equal(details["model"], label)))
    if kept == labels:
        return Queries(entries, notes=[])
    tables = " and ".join(f"{benchmark}.parquet" for benchmark in readers)
    note = (
        f"result.json has room for {MOST_QUERIES:,} entries in `queries`, so it lists those of {len(kept)} of the "
        f"{len(labels)} models. All {entry_count:,} are in {tables}."
    )
    return Queries(entries, [note])


def common_words(audit: Audit) -> list[CommonWords]:
    """The words that the metrics find for each group, sorted by benchmark, model and group."""
    entries = []
    for benchmark, metric in _measured_metrics(audit):
        if metric.common_words:
            entries += metric.common_words(benchmark, audit.details[benchmark])
    return sorted(entries, key=lambda entry: (entry.benchmark, entry.model, entry.slice, entry.group))


def _measured_metrics(audit: Audit) -> list[tuple[str, Metric]]:
    """Each metric that the audit has figures of, with its benchmark's id."""
    one_figure_each = {(figure.benchmark, figure.metric): figure for figure in audit.figures}
    return [(figure.benchmark, audit.metric_of(figure)) for figure in one_figure_each.values()]
