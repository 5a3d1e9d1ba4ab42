"""Sentences on one figure, or on its change from the baseline. Their words follow from the numbers that they show."""

from unskew.report.cells import capitalised, in_words, marked, number, percent, sentence
from unskew.report.evidence import SIGNIFICANCE, above_chance, direction, significance_level
from unskew.report.models import is_correction
from unskew.result import Change, Document, Figure
from unskew.result.wording import decimals_to_tell_apart

_POINTS = " points"
_SIGNIFICANT = {"better": "a significant improvement", "worse": "a significant loss"}


def of_figure(figure: Figure, document: Document) -> str:
    """Gives a figure with its interval, says how it stands against chance, and explains it."""
    name = capitalised(in_words(figure.name, document))
    if figure.value is None:
        return marked(f"{name} could not be estimated.", figure.estimated)
    text = f"{name} is {_with_interval(figure, document)}"
    if standing := against_chance(figure, document):
        text += f", {standing}"
    return f"{marked(f'{text}.', figure.estimated)} {sentence(figure, document)}".strip()


def of_change(name: str, model: str, document: Document) -> str:
    """Gives a figure under the baseline and under the model, says what to make of that, and explains the new value."""
    new = document.figures_of(model)[name]
    text = capitalised(_course(name, model, document))
    change = document.changes_of(model).get(name)
    if new.value is not None and not _is_unchanged(change):
        text += f": {_reading(change, document)}"
    sentences = [marked(f"{text}.", new.estimated)]
    if standing := against_chance(new, document):
        subject = "After the correction it is" if is_correction(document, model) else f"Under {model} it is"
        sentences.append(f"{subject} {standing}.")
    return " ".join([*sentences, sentence(new, document)]).strip()


def _course(name: str, model: str, document: Document) -> str:
    """Only a correction has a "before" and an "after". Any other model is set beside the baseline."""
    old = document.figures_of(document.baseline)[name]
    new = document.figures_of(model)[name]
    words = in_words(name, document)
    old_text = _value(old.value, name, document, beside=new.value)
    new_text = _value(new.value, name, document, beside=old.value)
    if old.value is None or new.value is None or not is_correction(document, model):
        return f"{words} is {old_text} under {document.baseline}, and {new_text} under {model}"
    if old_text == new_text:
        return f"{words} stays at {new_text}"
    return f"{words} goes from {old_text} to {new_text}"


def in_brief(name: str, model: str, document: Document) -> str:
    """Gives one model's figure in a few words, for a line that has many."""
    figure = document.figures_of(model)[name]
    old = document.figures_of(document.baseline)[name]
    text = f"{in_words(name, document)} is {_value(figure.value, name, document, beside=old.value)}"
    change = document.changes_of(model).get(name)
    if direction(change) != "unclear":
        text += f" (significantly {direction(change)})"
    return marked(text, figure.estimated)


def loss_in_brief(loss: Change, document: Document) -> str:
    """Gives a loss in a few words, for a line that has many."""
    old = document.figures_of(document.baseline)[loss.name].value
    new = document.figures_of(loss.model)[loss.name].value
    new_text = _value(new, loss.name, document, beside=old)
    old_text = _value(old, loss.name, document, beside=new)
    return f"{in_words(loss.name, document)} {new_text} (baseline {old_text})"


def _with_interval(figure: Figure, document: Document) -> str:
    text = _value(figure.value, figure.name, document, beside=figure.chance)
    if figure.low is None or figure.high is None:
        return text
    return f"{text} [{_value(figure.low, figure.name, document)}, {_value(figure.high, figure.name, document)}]"


def against_chance(figure: Figure, document: Document) -> str:
    """Says how a figure of bias stands against its chance level. It is empty if that level says nothing."""
    meaning = document.meaning(figure.name)
    if figure.value is None or figure.chance is None or meaning.role != "bias" or meaning.proportional:
        return ""
    if figure.p_value is None:
        return _untested_against_chance(figure, document)
    level = f"the chance level of {_value(figure.chance, figure.name, document, beside=figure.value)}"
    if figure.value <= figure.chance:
        return f"no higher than {level}"
    threshold = significance_level(document)
    certainty = above_chance(figure, threshold)
    if certainty == "chance" and figure.low is not None and figure.low > figure.chance:
        test = f"p = {figure.p_value:.3f}"
        if figure.p_value <= SIGNIFICANCE:
            test += ", which is too high when several attributes are tested"
        return f"above {level}, but a stricter test cannot rule out that this is luck ({test})"
    return {
        "significant": f"significantly above {level}",
        "borderline": f"above {level} on this data, but too close to it to say that this holds on other data",
        "chance": f"not significantly above {level}",
    }[certainty]


def _untested_against_chance(figure: Figure, document: Document) -> str:
    """With no test, the interval shows whether the figure can be told from an unbiased model's."""
    if figure.low is None or figure.high is None or figure.chance is None:
        return ""
    level = _value(figure.chance, figure.name, document, beside=figure.value)
    relation = "not significantly" if figure.low <= figure.chance <= figure.high else "significantly"
    return f"{relation} different from the chance level of {level}"


def _is_unchanged(change: Change | None) -> bool:
    return change is not None and change.gain == change.low == change.high == 0


def _reading(change: Change | None, document: Document) -> str:
    """Ends the sentence about a change with what to make of it."""
    if change is None or change.low is None or change.high is None:
        return "there is too little data to say whether that is chance"
    meaning = document.meaning(change.name)
    way = direction(change)
    if meaning.proportional:
        return _SIGNIFICANT["worse"]  # a group's share is told of as a change only where it is a loss
    if way == "unclear":
        worst = _size(-change.low, change.name, document)
        best = _size(change.high, change.name, document)
        return f"no significant change (anything from {worst} worse to {best} better fits the data)"
    ends = sorted((abs(change.low), abs(change.high)))
    least, most = (_size(end, change.name, document).removesuffix(_POINTS) for end in ends)
    text = f"{_SIGNIFICANT[way]} of {_size(abs(change.gain), change.name, document)} [{least}, {most}]"
    if meaning.role == "guard" and way == "worse" and meaning.tolerance is not None:
        text += ", which is a sign of collapse" if -change.gain > meaning.tolerance else ", but no sign of collapse"
    return text


def _is_share(name: str, document: Document) -> bool:
    return document.meaning(name).unit == "share"


def _value(value: float | None, name: str, document: Document, beside: float | None = None) -> str:
    """Writes a value of the named figure, so that it does not look the same as the one `beside` it."""
    if value is None:
        return "unknown"
    if _is_share(name, document):
        return percent(value, beside, decimals=1)
    decimals = decimals_to_tell_apart(value, [] if beside is None else [beside], 3)
    return number(value) if decimals == 3 else f"{value:.{decimals}f}"


def _size(size: float, name: str, document: Document) -> str:
    """Writes the size of a change, which for a share is in percentage points."""
    if _is_share(name, document):
        points = 100 * size
        return f"{points:z.{decimals_to_tell_apart(points, [0.0], 1)}f}{_POINTS}"
    return _value(size + 0.0, name, document, beside=0.0)
