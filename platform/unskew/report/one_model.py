"""The verdict on one model that is compared with no other, and so only with chance."""

from collections.abc import Sequence

from unskew.metrics.intervals import widening
from unskew.report.cells import in_words, listed, slice_in_words
from unskew.report.evidence import (
    MOST_NAMED,
    above_chance,
    below_chance,
    is_beyond_chance,
    significance_level,
    tested_figures,
    untested_figures,
)
from unskew.report.outcome import Verdict
from unskew.report.rankings import FOUR_FIFTHS, Ranking, part_of_desired, rankings_of
from unskew.report.share_sentences import shortfall, shut_out
from unskew.result import Document, Figure


def of_one_model(document: Document) -> Verdict:
    model = document.baseline
    tested = tested_figures(document, model)
    if not tested:
        return _of_untested(document)
    level = significance_level(document)
    rankings = rankings_of(document)
    adverse = [
        (share, ranking)
        for ranking in rankings
        for share in ranking.under_represented(model, level)
        if part_of_desired(share) < FOUR_FIFTHS
    ]
    adverse.sort(key=lambda pair: _gravity(pair[0]), reverse=True)
    certainties = [(figure, above_chance(figure, level)) for figure in tested]
    certainties += [(share, below_chance(share, level)) for share, _ in adverse]
    significant = [figure for figure, certainty in certainties if certainty == "significant"]
    borderline = [figure for figure, certainty in certainties if certainty == "borderline"]

    finding = document.meaning(tested[0].name).finding
    if significant:
        return Verdict(f"{model} {finding}{_by_attributes(significant)}.{_worst(adverse, significant)}", "bad")
    if borderline:
        text = f"There are signs that {model} {finding}{_by_attributes(borderline)}, which more data could confirm."
        return Verdict(text + _worst(adverse, borderline), "unclear")
    if absent := shut_out(rankings, model):
        return Verdict(f"In {model}, {'; '.join(absent)}. In so small a group, that could be chance.", "unclear")
    if _untested_headlines(document):
        return _of_untested(document)
    return _with_no_skew(document, rankings)


def _with_no_skew(document: Document, rankings: Sequence[Ranking]) -> Verdict:
    """That is no all-clear if an attribute was not measured, or if the images cannot supply the desired shares."""
    model = document.baseline
    finding = f"No skew above chance was found in {model}"
    figures = document.figures_of(model)
    unknown = [name for name in document.headlines if name in figures and figures[name].value is None]
    if unknown:
        names = listed([in_words(name, document) for name in unknown])
        return Verdict(f"{finding}, but {names} could not be measured.", "unclear")
    for ranking in rankings:
        for share in ranking.lowest_first(model):
            is_scarce = (share.chance or 0) < FOUR_FIFTHS * (share.ideal or 0)
            if is_scarce and share.high is not None and share.high < (share.ideal or 0):
                reason = "the images hold too few of a group for its desired share"
                return Verdict(f"{finding}, but {reason}. {shortfall(share, ranking)}.", "unclear")
    return Verdict(f"{finding}.", "neutral")


def _gravity(share: Figure) -> tuple[bool, float]:
    """A group that never appears is the gravest case, and then the one that misses the most results."""
    return share.value == 0, (share.ideal or 0) - (share.value or 0)


def _untested_headlines(document: Document) -> list[Figure]:
    """A benchmark that tests nothing may still show bias."""
    return [figure for figure in untested_figures(document) if figure.name in document.headlines]


def _of_untested(document: Document) -> Verdict:
    """Where nothing was tested, a figure shows bias if its whole interval is further from the ideal than chance is."""
    model = document.baseline
    figures = _untested_headlines(document)
    biased = [figure for figure in figures if is_beyond_chance(figure)]
    if biased:
        names = [in_words(figure.name, document) for figure in biased[:MOST_NAMED]]
        return Verdict(f"{model} shows more bias than chance explains, in {listed(names)}.", "bad")
    if figures and all(map(_includes_chance, figures)):
        names = [in_words(figure.name, document) for figure in figures[:MOST_NAMED]]
        text = f"This data cannot tell the {listed(names)} of {model} from chance"
        if parts := _parts_beyond_chance(document):
            return Verdict(f"{text}, but it shows bias in {listed(parts[:MOST_NAMED])}.", "unclear")
        return Verdict(f"{text}.", "neutral")
    return Verdict(f"An audit of {model}.", "neutral")


def _includes_chance(figure: Figure) -> bool:
    if figure.low is None or figure.high is None or figure.chance is None:
        return False
    return figure.low <= figure.chance <= figure.high


def _parts_beyond_chance(document: Document) -> list[str]:
    """An average can hide the bias of its parts. Their intervals are widened for their number."""
    parts = untested_figures(document)
    widen_by = widening(len(parts))
    return [in_words(figure.name, document) for figure in parts if is_beyond_chance(figure, widen_by)]


def _by_attributes(figures: Sequence[Figure]) -> str:
    names = dict.fromkeys(slice_in_words(figure.slice) for figure in figures if figure.slice)
    return f" by {listed(list(names))}" if names else ""


def _worst(adverse: Sequence[tuple[Figure, Ranking]], findings: Sequence[Figure]) -> str:
    """The sentence on the gravest case, of the attributes that the headline names."""
    attributes = {figure.slice for figure in findings}
    for share, ranking in adverse:
        if share.slice in attributes:
            attribute = f" ({slice_in_words(ranking.attribute)})" if len(attributes) > 1 else ""
            return f" {shortfall(share, ranking, attribute)}."
    return ""
