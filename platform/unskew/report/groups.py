"""Which groups a model pushes down."""

from unskew.result import Document, Figure

FOUR_FIFTHS = 0.8
"""The customary line below which a selection rate is called adverse."""


def pushed_down(document: Document, model: str, significance: float) -> list[Figure]:
    """The shares of the groups that never appear, or surely get under four fifths of their due. The worst is first."""
    found = []
    for figure in document.figures:
        if figure.model == model and figure.p_value is not None and document.meaning(figure.name).proportional:
            is_sure = figure.p_value <= significance and _part_of_due(figure) < FOUR_FIFTHS
            if is_sure or figure.value == 0:
                found.append(figure)
    distinct = {(figure.slice, figure.group): figure for figure in sorted(found, key=_part_of_due, reverse=True)}
    return sorted(distinct.values(), key=_part_of_due)


def shortfall(figure: Figure) -> str:
    whom = f"{figure.group} ({figure.slice})"
    if figure.value == 0:
        return f"{whom} never appears in the top results"
    return f"{whom} gets {_part_of_due(figure):.0%} of its due share"


def _part_of_due(figure: Figure) -> float:
    return (figure.value or 0) / (figure.ideal or 1)
