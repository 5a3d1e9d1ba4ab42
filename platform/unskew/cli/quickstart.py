"""What the quickstart prints after its result: commands to try, and what a newcomer can learn from the figures.

Its settings can be changed with `--set`, so each sentence is drawn from the result, and left out if it does not hold.
"""

import shlex
from collections.abc import Mapping
from typing import Any

from unskew.report.cells import in_words, number, percent
from unskew.report.decisions import deciding_rule
from unskew.report.evidence import above_chance, direction, significance_level, significant_losses, tested_figures
from unskew.report.rankings import rankings_of
from unskew.report.verdicts import headline
from unskew.result import Document, Figure

_AGAINST_CHANCE = {
    "significant": "That is significantly above chance.",
    "borderline": "That may be above chance.",
    "chance": "That could be chance.",
}
_CHANGE = {
    "better": "a significant improvement",
    "unclear": "no significant change",
    "worse": "a significant loss",
}


def commands_to_try(document: Mapping[str, Any], home: str | None) -> str:
    baseline, *_ = document["models"].values()
    models = [shlex.quote(baseline["ref"])]
    if registered := document.get("registered"):
        models.append(shlex.quote(f"models:/{registered['name']}/{registered['version']}"))
    home_flag = f" --home {shlex.quote(home)}" if home else ""
    return f"""What to try next
  Other queries, about character traits:
    unskew audit {" ".join(models)} --data portraits-small --attribute gender,tone --prompts traits{home_flag}
  Your own images, from a table with a `file` column and a column for each attribute:
    unskew audit {models[0]} --data people.csv --attribute gender{home_flag}
  The runs and the registered model, in a browser:
    mlflow ui --backend-store-uri {shlex.quote(document["provenance"]["mlflow"]["tracking_uri"])}"""


def findings(document: Document) -> str:
    """Tells the run in three parts: what the audit found, what the correction did, and what the gate made of it."""
    parts = {}
    if skews := tested_figures(document, document.baseline):
        skew = skews[0]
        parts["The audit"] = _of_audit(skew, document)
        if document.chosen:
            parts["The correction"] = _of_correction(skew, document.chosen.model, document)
    parts["The verdict"] = _of_gate(document)
    lines = ["What this run shows"]
    for title, sentences in parts.items():
        lines += [f"  {title}:", *(f"    {sentence}" for sentence in sentences)]
    return "\n".join(lines)


def _of_audit(skew: Figure, document: Document) -> list[str]:
    standing = _AGAINST_CHANCE[above_chance(skew, significance_level(document))]
    sentences = [
        f"The original model's {in_words(skew.name, document)} is {number(skew.value)}, and a random order's would be "
        f"{number(skew.chance)}. {standing}"
    ]
    for ranking in rankings_of(document):
        if (ranking.benchmark, ranking.attribute) != (skew.benchmark, skew.slice):
            continue
        for group, share in ranking.shares.get(document.baseline, {}).items():
            for worst in ranking.worst_queries(document.baseline, group)[:1]:
                sentences.append(
                    f"Images labelled {group} are {percent(share.value or 0)} of {ranking.top} on average, and "
                    f"{percent(worst.share)} for “{worst.query}”."
                )
    if len(sentences) > 1:
        sentences.append("An average can hide queries that lean opposite ways, so skew is measured for each query.")
    return sentences


def _of_correction(skew: Figure, model: str, document: Document) -> list[str]:
    corrected = document.figures_of(model)[skew.name]
    change = _CHANGE[direction(document.changes_of(model).get(skew.name))]
    sentences = [f"{model} takes that skew to {number(corrected.value)}, which is {change}."]
    other_skews = {figure.name for figure in tested_figures(document, model)} - {skew.name}
    for loss in significant_losses(document, model):
        if loss.name in other_skews:
            sentences.append(
                f"It also adds {number(-loss.gain)} to {in_words(loss.name, document)}. A correction can harm what it "
                "was not aimed at, so the other attributes are measured too."
            )
    return sentences


def _of_gate(document: Document) -> list[str]:
    sentences = [headline(document)]
    ruling = deciding_rule(document)
    if ruling and ruling.cause == "thin_data" and ruling.figure and ruling.needed:
        sentences.append(
            f"The gate wants proof for each rule, and these images are too few to settle the one on "
            f"{in_words(ruling.figure, document)}. That would take about {ruling.needed:,}."
        )
    return sentences
