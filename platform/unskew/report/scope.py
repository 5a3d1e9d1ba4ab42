"""Which images a result's claims are about, and whether their groups were labels or estimates."""

from pathlib import PurePosixPath

from unskew.result import Coverage, Document

_MAKE_CLAIMS = ("debias", "sweep")


def measured_on(document: Document) -> str | None:
    """Names the data of the figures of bias, as in `real labels on 3,000 images of fairface`.

    In a document with no such figure, it names that of the others.
    """
    of_bias = [figure for figure in document.figures if document.meaning(figure.name).role == "bias"]
    measured = {(figure.benchmark, figure.split) for figure in of_bias or document.figures}
    estimated = {figure.benchmark for figure in document.figures if figure.estimated}
    phrases = []
    for part in document.coverage:
        if (part.benchmark, part.split) not in measured or not part.data:
            continue
        if part.benchmark in estimated:
            phrases.append(_estimated(part))
        elif of_bias and part.unit == "images":
            phrases.append(f"real labels on {_items(part)}")
        else:
            phrases.append(_items(part))
    return "; ".join(dict.fromkeys(phrases)) or None


def scope_sentence(document: Document) -> str | None:
    """It goes with a verdict, and with a correction's figures. A decision has it from the run that was judged."""
    scope = None
    if document.decision:
        scope = document.decision.measured_on
    elif document.kind in _MAKE_CLAIMS:
        scope = measured_on(document)
    return scope and f"What this rests on: {scope}."


def _estimated(part: Coverage) -> str:
    name = PurePosixPath(part.data).name
    pool = part.settings.get("pool", part.scored)
    if part.only_refuses:
        return (
            f"estimated groups on the index ({name}, {pool:,} images), which can count against a model but never for it"
        )
    return f"estimated groups on {pool:,} images of {name}"


def _items(part: Coverage) -> str:
    """A search ranks its whole pool, and its `scored` is only the sample that gives the desired shares."""
    name = PurePosixPath(part.data).name
    pool = part.settings.get("pool", part.scored)
    if pool > part.scored:
        return f"the first pages of a search among {pool:,} {part.unit} of {name}"
    unlabelled = [group.scored for group in part.groups if group.group is None]
    attributes = {group.attribute for group in part.groups}
    without_any_label = min(unlabelled) if unlabelled and len(unlabelled) == len(attributes) else 0
    return f"{part.scored - without_any_label:,} {part.unit} of {name}"
