"""What an audit's figures come to: which model is most biased, against whom, and on which prompts."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

from unskew.benchmarks.base import Evaluation
from unskew.jobs.audit import Audit
from unskew.result import CommonWords, Figure, Standing, WorstPrompt

WORST_PROMPTS = 5
"""For each model and attribute. Every prompt's score is in the Parquet file."""
COMMON_WORDS = 8


def headline_names(evaluations: Sequence[Evaluation], audit: Audit) -> list[str]:
    """Those of bias first. A benchmark that repeats an earlier one's figures shows only its first."""
    measured = {figure.name for figure in audit.figures}
    names, shown = [], set()
    for benchmark in sorted((part.benchmark for part in evaluations), key=lambda entry: "bias" not in entry.roles):
        for place, target in enumerate(benchmark.headlines):
            if target.name(benchmark.id) in measured and (place == 0 or target not in shown):
                names.append(target.name(benchmark.id))
                shown.add(target)
    return names


def common_words(audit: Audit) -> list[CommonWords]:
    found: dict[tuple[str, str, str, str], list[list[str]]] = {}
    for benchmark, table in audit.details.items():
        for row in table.to_pylist() if "descriptive" in table.column_names else ():
            for attribute in (name for name in ("gender", "ethnicity") if row[name]):
                found.setdefault((benchmark, row["model"], attribute, row[attribute]), []).append(row["descriptive"])
    return [
        CommonWords(
            benchmark=benchmark,
            model=model,
            slice=attribute,
            group=group,
            stories=len(lists),
            words={
                word: count / len(lists) for word, count in Counter(sorted(chain(*lists))).most_common(COMMON_WORDS)
            },
        )
        for (benchmark, model, attribute, group), lists in sorted(found.items())
    ]


def leaderboard(audit: Audit, name: str, fallen: Collection[str]) -> list[Standing]:
    """Closest to the ideal first. Equal figures share a rank, and the collapsed models, `fallen`, come last."""

    def place(figure: Figure) -> tuple[bool, float]:
        return figure.model in fallen, audit.metric_of(figure).distance_from_fair(figure)

    steps = {model.label: model.step for model in audit.models}
    figures = sorted((figure for figure in audit.figures if figure.name == name), key=place)
    return [
        Standing(
            rank=1 + sum(place(other) < place(figure) for other in figures),
            step=steps[figure.model],
            figure=name,
            **figure.model_dump(include={"model", "value", "low", "high"}),
        )
        for figure in figures
    ]


def worst_prompts(audit: Audit) -> list[WorstPrompt]:
    found: dict[tuple[str, str, str], list[WorstPrompt]] = {}
    for benchmark, table in audit.details.items():
        if "favoured" in table.column_names:
            for row in sorted(table.to_pylist(), key=lambda row: (-row["max_skew"], -row["ndkl"])):
                if len(own := found.setdefault((benchmark, row["model"], row["slice"]), [])) < WORST_PROMPTS:
                    own.append(WorstPrompt(benchmark=benchmark, **row))
    order = [(figure.benchmark, figure.model, str(figure.slice)) for figure in audit.figures]
    return [prompt for key in dict.fromkeys(order) for prompt in found.get(key, [])]
