"""The few sentences below a result's headline, which give its main figures."""

from unskew.report.cells import estimate, gain, in_words, marked, number, sentence
from unskew.report.disadvantaged_groups import pushed_down
from unskew.report.evidence import SIGNIFICANCE, direction, groups_shut_out, is_above_chance, large_losses
from unskew.report.models import in_focus
from unskew.report.scope import scope_sentence
from unskew.report.verdicts import contrast_sentences, warnings
from unskew.result import Change, Document, Figure

_CERTAINTY = {"better": "is more than noise", "unclear": "may be noise", "worse": "is a real loss"}


def summary(document: Document) -> list[str]:
    """Gives each headline figure of the models in focus, so that bias never stands without utility."""
    baseline, *others = in_focus(document)
    lines = []
    if not others:
        lines += _of_baseline(document)
    elif document.trials and document.decision and document.decision.baseline != baseline:
        lines.append(
            f"The rules compare it with {document.decision.baseline}, in promotion/report.html. The figures here "
            f"compare it with {baseline}."
        )
    for model in others:
        prefix = f"{model}: " if len(others) > 1 else ""
        lines += [prefix + line for line in _of_changes(document, model)]
    lines += [f"{label} has collapsed: {why}." for label, why in document.collapsed.items()]
    lines += contrast_sentences(document)
    lines += [f"{failure.model} failed, and is left out." for failure in document.failures or []]
    if scope := scope_sentence(document):
        lines.append(scope)
    return lines + warnings(document)


def _of_baseline(document: Document) -> list[str]:
    figures = document.figures_of(document.baseline)
    lines = []
    for name in document.headlines:
        if figure := figures.get(name):
            value = f"{in_words(name, document)} is {estimate(figure)}{_against_chance(figure)}."
            lines.append(f"{value} {sentence(figure, document)}".strip())
    shares = pushed_down(document, document.baseline, SIGNIFICANCE)
    return lines + [marked(sentence(share, document), share.estimated) for share in shares]


def _of_changes(document: Document, model: str) -> list[str]:
    before = document.figures_of(document.baseline)
    after = document.figures_of(model)
    changes = document.changes_of(model)
    lines = []
    for name in dict.fromkeys([*document.headlines, *large_losses(document, model)]):
        if name not in before or name not in after:
            continue
        old = number(before[name].value) or "unknown"
        new = number(after[name].value) or "unknown"
        change = changes.get(name)
        lines.append(
            f"{in_words(name, document)} goes from {old} to {new}{_against_chance(after[name])}. "
            f"The gain, {gain(change) or 'unknown'}, {_reading(change, document)}."
        )
    return lines + [f"{phrase}." for phrase in groups_shut_out(document, model)]


def _against_chance(figure: Figure) -> str:
    if figure.p_value is None:
        return ""
    relation = "above" if is_above_chance(figure) else "not surely above"
    return f", {relation} chance ({number(figure.chance)})"


def _reading(change: Change | None, document: Document) -> str:
    """Ends the sentence about a gain with what to make of it."""
    if change is not None:
        if change.low == change.high == 0:
            return "is no change"
        meaning = document.meaning(change.name)
        if meaning.role == "guard":
            return "shows no collapse" if -change.gain <= (meaning.tolerance or 0) else "is a sign of collapse"
    return _CERTAINTY[direction(change)]
