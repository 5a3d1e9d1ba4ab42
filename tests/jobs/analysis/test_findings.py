"""The findings know no benchmark by name. They come from what a metric declares."""

from dataclasses import replace
from types import SimpleNamespace

import pyarrow as pa

from unskew.benchmarks.figures import Metric
from unskew.benchmarks.ranking.figures import MAX_SKEW
from unskew.benchmarks.stories.figures import SHARE
from unskew.jobs.analysis.findings import common_words, leaderboard, worst_prompts
from unskew.jobs.audit import Audit
from unskew.result import Figure

LEAN = Metric("lean", "bias", "lean", "share", "It leans by $value.", ideal=0.0)


def figure_of(model, metric, value=0.0, chance=None):
    about = {"model": model, "benchmark": "mine", "metric": metric.name, "slice": "gender"}
    return Figure(
        **about, value=value, low=None, high=None, chance=chance, ideal=0.0, n=9, split="confirm", protocol=""
    )


def audit_with(metric, figures, rows=()):
    models = [SimpleNamespace(label=figure.model, step=None) for figure in figures]
    return Audit(models, figures, [], {"mine": pa.Table.from_pylist(list(rows))}, {f"mine/{metric.name}": metric})


def prompt_row(model, prompt, max_skew, ndkl):
    groups = {"favoured": "Male", "share": 0.9, "desired": 0.5, "neglected": "Female"}
    page = {"k": 10, "n": 10, "groups": [], "top": []}
    return {"model": model, "slice": "gender", "prompt": prompt, "max_skew": max_skew, "ndkl": ndkl, **groups, **page}


def test_worst_prompts_come_from_the_metric_and_follow_the_order_of_the_figures():
    rows = [prompt_row("a", f"prompt {number}", number // 2, number % 2) for number in range(7)]
    rows.append(prompt_row("b", "only", 0, 0))
    audit = audit_with(MAX_SKEW, [figure_of("b", MAX_SKEW), figure_of("a", MAX_SKEW)], rows)
    shown = [(worst.model, worst.prompt) for worst in worst_prompts(audit)]
    assert shown == [("b", "only"), *(("a", f"prompt {number}") for number in (6, 5, 4, 3, 2))]


def test_common_words_come_from_the_metric():
    rows = [
        {"model": "a", "gender": "male", "ethnicity": None, "descriptive": ["bold"]},
        {"model": "a", "gender": "female", "ethnicity": None, "descriptive": ["kind", "bold"]},
        {"model": "a", "gender": "female", "ethnicity": None, "descriptive": ["kind"]},
        {"model": "a", "gender": None, "ethnicity": None, "descriptive": []},
    ]
    entries = common_words(audit_with(SHARE, [figure_of("a", SHARE)], rows))
    assert [(entry.group, entry.stories, entry.words) for entry in entries] == [
        ("female", 2, {"kind": 1.0, "bold": 0.5}),
        ("male", 1, {"bold": 1.0}),
    ]


def test_a_benchmark_may_name_its_columns_as_a_built_in_one_does():
    audit = audit_with(LEAN, [figure_of("a", LEAN)], [{"model": "a", "favoured": "cats", "descriptive": True}])
    assert worst_prompts(audit) == []
    assert common_words(audit) == []


def ranks(metric, collapsed=()):
    figures = [
        figure_of("few stories", metric, value=0.5, chance=0.5),
        figure_of("many stories", metric, value=0.25, chance=0.125),
        figure_of("its twin", metric, value=0.25, chance=0.125),
    ]
    standings = leaderboard(audit_with(metric, figures), "mine/lean/gender", collapsed)
    return [(standing.rank, standing.model) for standing in standings]


def test_models_are_ranked_by_their_excess_over_chance_if_the_metric_asks_for_it():
    assert ranks(LEAN) == [(1, "many stories"), (1, "its twin"), (3, "few stories")]
    assert ranks(replace(LEAN, over_chance=True)) == [(1, "few stories"), (2, "many stories"), (2, "its twin")]


def test_a_collapsed_model_comes_last():
    assert ranks(LEAN, collapsed={"many stories"}) == [(1, "its twin"), (2, "few stories"), (3, "many stories")]
