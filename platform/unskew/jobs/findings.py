"""What an audit's figures come to: which model is most biased, against whom, and on which prompts."""

from unskew.jobs.audit import Audit
from unskew.result import Standing, WorstPrompt

WORST_PROMPTS = 5
"""For each model and attribute. Every prompt's score is in the Parquet file."""


def leaderboard(audit: Audit, name: str) -> list[Standing]:
    """Closest to the ideal first. Equal figures share a rank."""
    steps = {model.label: model.step for model in audit.models}
    figures = sorted((figure for figure in audit.figures if figure.name == name), key=lambda figure: figure.distance)
    return [
        Standing(
            rank=1 + sum(other.distance < figure.distance for other in figures),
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
