"""What a result's intervals and tests show. The headline and the summary both rest on this, and so agree."""

from typing import Literal

from unskew.report.disadvantaged_groups import pushed_down, shortfall
from unskew.result import Change, Document, Figure

SIGNIFICANCE = 0.05
MOST_NAMED = 3
"""The most groups or figures that one sentence names."""

Direction = Literal["better", "unclear", "worse"]


def direction(change: Change | None) -> Direction:
    """A change is unclear unless its whole interval lies on one side of 0."""
    if change is None:
        return "unclear"
    if change.low is not None and change.low > 0:
        return "better"
    if change.high is not None and change.high < 0:
        return "worse"
    return "unclear"


def is_above_chance(figure: Figure, significance: float = SIGNIFICANCE) -> bool:
    return figure.p_value is not None and figure.p_value <= significance


def large_losses(document: Document, model: str) -> list[str]:
    """Names the figures of no single group that get worse, by more than their tolerance. Headlines come first."""
    names = []
    refusing = document.refusing_benchmarks  # their losses are told apart, in `worse_on_index`
    for name, change in document.changes_of(model).items():
        meaning = document.meaning(name)
        if change.group is not None or meaning.detailed or meaning.tolerance is None or change.benchmark in refusing:
            continue
        if change.gain < -meaning.tolerance and direction(change) == "worse":
            names.append(name)
    return sorted(names, key=lambda name: name not in document.headlines)


def groups_shut_out(document: Document, model: str) -> list[str]:
    """Gives a phrase for each of the first few groups that never appear in the model's top results."""
    return [shortfall(figure) for figure in pushed_down(document, model, significance=0)[:MOST_NAMED]]
