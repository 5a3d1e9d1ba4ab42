"""Sentences on variants that differ in one setting."""

from unskew.report.cells import in_words, marked
from unskew.result import Contrast, Document
from unskew.result.wording import better_or_worse

_WINNERS = {
    "vision": "the image tower is the better one to train",
    "text": "the text tower is the better one to train",
    "method": "the method beats its control",
    "control": "the control does better than the method",
}
_UNDECIDED = {
    "modality": "the data cannot tell which tower is the better one to train",
    "control": "the data cannot tell the method from its control",
}


def contrast_sentences(document: Document) -> list[str]:
    estimated = document.estimated
    return [
        marked(contrast_sentence(contrast, in_words(contrast.figure, document)), contrast.figure in estimated)
        for contrast in document.contrasts or []
    ]


def contrast_sentence(contrast: Contrast, figure: str) -> str:
    """Says which side of a contrast wins, and by how much. `figure` names what they are compared on."""
    first, second = contrast.sides
    first_models, second_models = contrast.sides.values()
    if len(first_models) == 1:
        compared = f"{first_models[0]} against {second_models[0]}"
    else:
        compared = f"Over all {len(first_models)} pairs"
    verdict = _WINNERS[contrast.verdict] if contrast.verdict else _UNDECIDED[contrast.question]
    if contrast.withheld:
        verdict += f", since {contrast.withheld}"
    if contrast.gain is None:
        return f"{compared}: {verdict}. They cannot be compared on {figure}."
    difference = better_or_worse(contrast.gain, contrast.low, contrast.high)
    return f"{compared}: {verdict}. Beside {second}, {figure} with {first} is {difference}."
