"""What a result's intervals and tests show. Every sentence of a report rests on this, so that they all agree."""

from typing import Literal

from unskew.result import Change, Document, Figure

SIGNIFICANCE = 0.05
LEAST_P_VALUE = 0.005
"""However many attributes are tested, none is held to a stricter level than this."""
MOST_NAMED = 3
"""The most groups or figures that one sentence names."""

Direction = Literal["better", "unclear", "worse"]
Certainty = Literal["significant", "borderline", "chance"]
"""A figure is borderline if its test, which is of these very queries and items, says that it is not chance, while its
interval, which allows for others like them, includes the chance level."""


def direction(change: Change | None) -> Direction:
    """A change is unclear unless its whole interval lies on one side of 0."""
    if change is None:
        return "unclear"
    if change.low is not None and change.low > 0:
        return "better"
    if change.high is not None and change.high < 0:
        return "worse"
    return "unclear"


def tested_figures(document: Document, model: str) -> list[Figure]:
    """The overall figures of bias that were tested against chance, apart from the check on the index."""
    refusing = document.refusing_benchmarks
    figures = [figure for figure in document.figures_of(model).values() if figure.benchmark not in refusing]
    return [figure for figure in figures if figure.p_value is not None and document.meaning(figure.name).finding]


def significance_level(document: Document) -> float:
    """Each attribute is a test, and together they may raise a false alarm once in twenty times."""
    attributes = {figure.slice for figure in tested_figures(document, document.baseline)}
    return max(SIGNIFICANCE / max(len(attributes), 1), LEAST_P_VALUE)


def above_chance(figure: Figure, level: float) -> Certainty:
    """How certain it is that a figure of bias is higher than chance would make it."""
    if figure.value is None or figure.chance is None or figure.p_value is None:
        return "chance"
    if figure.p_value > level or figure.value <= figure.chance:
        return "chance"
    return "borderline" if figure.low is not None and figure.low <= figure.chance else "significant"


def below_chance(share: Figure, level: float) -> Certainty:
    """How certain it is that a group gets less than random rankings would give it."""
    if share.value is None or share.chance is None or share.p_value is None:
        return "chance"
    if share.p_value > level or share.value >= share.chance:
        return "chance"
    return "borderline" if share.high is not None and share.high >= share.chance else "significant"


def is_beyond_chance(figure: Figure, widen_by: float = 1.0) -> bool:
    """Whether a figure's whole interval is further from its ideal than chance is."""
    if figure.value is None or figure.low is None or figure.high is None:
        return False
    if figure.chance is None or figure.ideal is None:
        return False
    low = figure.value - widen_by * (figure.value - figure.low)
    high = figure.value + widen_by * (figure.high - figure.value)
    reach = abs(figure.chance - figure.ideal)
    return low > figure.ideal + reach or high < figure.ideal - reach


def untested_figures(document: Document) -> list[Figure]:
    """The baseline's overall figures of bias, on the benchmarks that test none against chance."""
    tested = {figure.benchmark for figure in tested_figures(document, document.baseline)} | document.refusing_benchmarks
    return [
        figure
        for figure in document.figures_of(document.baseline).values()
        if figure.benchmark not in tested
        and document.meaning(figure.name).role == "bias"
        and not document.is_detailed(figure)
    ]


def significant_losses(document: Document, model: str) -> list[Change]:
    """Every overall figure that is worse than the baseline's at 95% confidence, with the large losses first.

    Groups and occupations are so many that some would be by luck, so their losses must also exceed the tolerance.
    A group's loss is left out where the overall figure already shows so large a loss.
    """
    refusing = document.refusing_benchmarks  # their losses are told apart, in `worse_on_index`
    changes = [change for change in document.changes_of(model).values() if change.benchmark not in refusing]
    losses = [change for change in changes if _is_loss(change, document)]
    large = {loss.name for loss in losses if _exceeds_tolerance(loss, document)}
    losses = [loss for loss in losses if loss.group is None or loss.name.removesuffix(f"/{loss.group}") not in large]

    def mildness(loss: Change) -> tuple[bool, bool, bool]:
        is_guard = document.meaning(loss.name).role == "guard"
        return loss.name not in large, is_guard, loss.name not in document.headlines

    return sorted(losses, key=mildness)


def large_losses(document: Document, model: str) -> list[Change]:
    """The significant losses that exceed their figure's tolerance."""
    return [change for change in significant_losses(document, model) if _exceeds_tolerance(change, document)]


def _is_loss(change: Change, document: Document) -> bool:
    meaning = document.meaning(change.name)
    if meaning.proportional:
        is_significant = change.kept_high is not None and change.kept_high < 1
    else:
        is_significant = direction(change) == "worse"
    if not document.is_detailed(change):
        return is_significant
    return is_significant and _exceeds_tolerance(change, document)


def _exceeds_tolerance(change: Change, document: Document) -> bool:
    meaning = document.meaning(change.name)
    if meaning.tolerance is None:
        return False
    if meaning.proportional:
        return change.kept is not None and 1 - change.kept > meaning.tolerance
    return -change.gain > meaning.tolerance
