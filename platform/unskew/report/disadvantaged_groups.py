"""Which groups a model pushes down."""

from unskew.report.cells import marked
from unskew.result import Document, Figure

FOUR_FIFTHS = 0.8
"""The customary line below which a selection rate is called adverse."""


def pushed_down(document: Document, model: str, significance: float) -> list[Figure]:
    """Finds the shares of the groups that never appear, or get significantly less than four fifths of their due.

    The worst comes first. A group that several benchmarks measure is listed once, at its worst.
    """
    found = []
    for figure in document.figures:
        if figure.model == model and figure.p_value is not None and document.meaning(figure.name).proportional:
            is_adverse = figure.p_value <= significance and _part_of_due(figure) < FOUR_FIFTHS
            if is_adverse or figure.value == 0:
                found.append(figure)
    worst_last = sorted(found, key=_part_of_due, reverse=True)
    by_group = {(figure.slice, figure.group): figure for figure in worst_last}
    return sorted(by_group.values(), key=_part_of_due)


def shortfall(figure: Figure) -> str:
    """Says how little of its due share a group gets."""
    group = f"{figure.group} ({figure.slice})"
    if figure.value == 0:
        return marked(f"{group} never appears in the top results", figure.estimated)
    return marked(f"{group} gets {_part_of_due(figure):.0%} of its due share", figure.estimated)


def _part_of_due(figure: Figure) -> float:
    return (figure.value or 0) / (figure.ideal or 1)
