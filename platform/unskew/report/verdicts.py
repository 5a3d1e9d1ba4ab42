"""A result's verdict, in one line of plain words."""

from collections.abc import Sequence

from unskew.report.cells import in_words, marked
from unskew.report.disadvantaged_groups import pushed_down, shortfall
from unskew.report.evidence import MOST_NAMED, SIGNIFICANCE, direction, groups_shut_out, is_above_chance, large_losses
from unskew.result import Contrast, Decision, Document, Promotion, Ruling

REINDEX = "The image embeddings change, so a live index of images must be built again."
ESTIMATED = (
    "Figures marked as estimated rest on a model's own reading of each image, which is wrong more often for some "
    "people than for others. Confirm them with labels: the gate never promotes on them."
)
LEAST_P_VALUE = 0.005
"""However many attributes are tested, none is held to a stricter level than this."""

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
_WORSE_ON_INDEX = "makes the skew on the index worse, by estimated groups"
_COMPARED = {"better": "does better than", "unclear": "cannot be told from", "worse": "does worse than"}


def headline(document: Document) -> str:
    """The line with which a report opens. It is often read alone, so it also says if any groups were estimated."""
    attributes = dict.fromkeys(figure.slice for figure in document.estimated_claims if figure.slice)
    if not attributes:
        return _verdict(document)
    return f"{_verdict(document)} Groups of {' and '.join(attributes)} were estimated by a model, not labelled."


def _verdict(document: Document) -> str:
    """It speaks of the promotion, or else of the rules, or else of the figures."""
    if document.promotion:
        return _of_promotion(document.promotion, document.decision)
    if document.decision:
        return _of_rules(document.decision)
    if document.trials and not document.chosen:
        return "No trial meets the rules, so none was chosen."
    candidates = [document.chosen.model] if document.chosen else _candidates(document)
    if len(candidates) == 1 and document.headlines:
        return _of_comparison(document, candidates[0])
    if document.leaderboard:
        leader = document.leaderboard[0]
        figure = in_words(leader.figure, document)
        harms = [_WORSE_ON_INDEX] if leader.model in document.worse_on_index else []
        caveat = _but([*harms, *groups_shut_out(document, leader.model)])
        return f"Of {len(document.models)} models, {leader.model} measures closest to the ideal on {figure}{caveat}."
    if len(document.models) > 1:
        return f"An audit of {', '.join(document.models)}."
    return _of_one_model(document)


def contrast_sentences(document: Document) -> list[str]:
    estimated = document.estimated
    return [marked(contrast_sentence(contrast), contrast.figure in estimated) for contrast in document.contrasts or []]


def contrast_sentence(contrast: Contrast) -> str:
    """Says which side of a contrast wins, and by how much."""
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
        return f"{compared}: {verdict}. They cannot be compared on {contrast.figure}."
    interval = "no interval" if contrast.low is None else f"[{contrast.low:+.3f}, {contrast.high:+.3f}]"
    return f"{compared}: {verdict}. On {contrast.figure}, {first} gains {contrast.gain:+.3f} {interval} over {second}."


def warnings(document: Document) -> list[str]:
    """What a reader should know beside the verdict."""
    lines = document.harms
    if document.estimated_claims:
        lines.append(ESTIMATED)
    promotion = document.promotion
    if promotion is None:
        return lines
    if promotion.reindex and promotion.outcome not in ("kept", "conflict"):
        lines.append(REINDEX)
    if promotion.tried > 1:
        lines.append(
            f"{promotion.tried} candidates have now been judged on this confirm data. "
            "Testing more candidates raises the risk of a false pass."
        )
    return lines


def _candidates(document: Document) -> list[str]:
    """The models other than the baseline. Controls count only if there is nothing else."""
    controls = {label for contrast in document.contrasts or [] for label in contrast.sides.get("control", ())}
    _, *others = document.models
    return [model for model in others if model not in controls] or others


def _of_promotion(promotion: Promotion, decision: Decision | None) -> str:
    version = f"version {promotion.candidate} of {promotion.name}"
    alias = promotion.alias
    why = _of_rules(decision) if decision else "No trial was chosen."
    if not promotion.candidate:
        kept = f"{alias} stays as it is"
    elif promotion.holder:
        kept = f"{alias} stays on version {promotion.holder}"
    else:
        kept = f"nothing becomes {alias}"
    return {
        "promoted": f"Promoted: {version} is now {alias}. {why}",
        "overridden": f"Promoted by override: {version} is now {alias}. {why} The reason given: {promotion.reason}",
        "kept": f"Not promoted: {kept}. {why}",
        "unchanged": f"Nothing to do: {version} is already {alias}.",
        "dry-run": f"Dry run of {version} for {alias}, which moves nothing. {why}",
        "conflict": f"Not promoted: {alias} changed hands while {version} was being judged. Run it again.",
    }[promotion.outcome]


def _of_rules(decision: Decision) -> str:
    """Names the most serious obstacle. A missing `--reindex` and too little data come after every other."""
    blocking = [ruling for ruling in decision.rules if ruling.verdict != "pass"]
    if not blocking:
        return "Every rule passes." if decision.verdict == "pass" else "A rule fails."

    def mildness(ruling: Ruling) -> tuple[bool, bool, bool]:
        return ruling.cause == "thin_data", ruling.cause == "reindex", ruling.verdict != "fail"

    ruling = min(blocking, key=mildness)
    if ruling.cause == "no_gain":
        return "No gain."
    if ruling.cause == "thin_data":
        return "There is not enough evidence."
    if ruling.cause == "reindex":
        return f"{REINDEX} To accept that, pass --reindex."
    if ruling.cause == "not_measured":
        return f"The verdict is inconclusive: {ruling.reason}."
    start = "A rule fails." if ruling.verdict == "fail" else "A rule is not shown to hold."
    return f"{start} It asks that {ruling.rule}, but {ruling.reason}."


def _of_comparison(document: Document, model: str) -> str:
    """Compares a model with the baseline on the first headline figure, and names what that costs."""
    baseline = document.baseline
    for label in (model, baseline):
        if label in document.collapsed:
            return f"{label} has collapsed."
    if model in document.worse_on_index:
        return f"{model} {_WORSE_ON_INDEX}, so the gate refuses it."
    name = document.headlines[0]
    change = document.changes_of(model).get(name)
    if change is None:
        return f"{model} could not be compared with {baseline} on {in_words(name, document)}."
    other_losses = [lost for lost in large_losses(document, model) if not f"{lost}/".startswith(f"{name}/")]
    caveats = []
    if other_losses:
        caveats.append("loses on " + ", ".join(in_words(lost, document) for lost in other_losses[:MOST_NAMED]))
    caveats += groups_shut_out(document, model)
    return f"{model} {_COMPARED[direction(change)]} {baseline} on {in_words(name, document)}{_but(caveats)}."


def _of_one_model(document: Document) -> str:
    """Each attribute is a test, and together they may raise a false alarm once in twenty times."""
    model = document.baseline
    tested = [
        figure for figure in document.figures if figure.p_value is not None and document.meaning(figure.name).finding
    ]
    if not tested:
        return f"An audit of {model}."
    attribute_count = len({figure.slice for figure in tested})
    significance = max(SIGNIFICANCE / attribute_count, LEAST_P_VALUE)
    shares = pushed_down(document, model, significance)
    shortfalls = "; ".join(map(shortfall, shares[:MOST_NAMED]))
    skewed = [figure for figure in [*tested, *shares] if is_above_chance(figure, significance)]
    if skewed:
        attributes = ", ".join(dict.fromkeys(str(figure.slice) for figure in skewed))
        finding = f"{model} {document.meaning(tested[0].name).finding} by {attributes}"
        return f"{finding}: {shortfalls}." if shortfalls else f"{finding}."
    if shortfalls:
        return f"In {model}, {shortfalls}. In so small a group, that could be chance."
    of_bias = {name.partition("/")[0] for name in document.headlines if document.meaning(name).role == "bias"}
    if of_bias - {figure.benchmark for figure in tested}:  # a benchmark that tests nothing may still show bias
        return f"An audit of {model}."
    return f"No skew above chance was found in {model}."


def _but(caveats: Sequence[str]) -> str:
    return f", but {', and '.join(caveats)}" if caveats else ""
