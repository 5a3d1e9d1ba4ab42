"""Findings in plain words."""

from unskew.result import Contrast

_WINNERS = {
    "vision": "vision carries more of the bias",
    "text": "text carries more of the bias",
    "method": "the method beats its control",
    "control": "the control does better than the method",
}
_UNDECIDED = {
    "modality": "the data cannot tell which modality carries more of the bias",
    "control": "the data cannot tell the method from its control",
}


def contrast_sentence(contrast: Contrast) -> str:
    (first, ours), (second, theirs) = contrast.sides.items()
    whom = f"{ours[0]} against {theirs[0]}" if len(ours) == 1 else f"Over all {len(ours)} pairs"
    span = "no interval" if contrast.low is None else f"[{contrast.low:+.3f}, {contrast.high:+.3f}]"
    verdict = _WINNERS[contrast.verdict] if contrast.verdict else _UNDECIDED[contrast.question]
    if contrast.withheld:
        verdict += f", since {contrast.withheld}"
    return f"{whom}: {verdict}. On {contrast.figure}, {first} gains {contrast.gain or 0:+.3f} {span} over {second}."
