"""How a result's models relate to each other, and which of them a reader asks about first."""

from unskew.compute import Ability
from unskew.models.families import abilities_of
from unskew.result import Document

MOST_IN_FOCUS = 3


def in_focus(document: Document) -> list[str]:
    """The baseline, and those that a reader asks about first: the chosen model, or else the least and most biased."""
    baseline, *others = document.models
    if document.chosen:
        return [baseline, document.chosen.model]
    if len(document.models) <= MOST_IN_FOCUS:
        return [baseline, *others]
    ranked = [standing.model for standing in document.leaderboard or [] if standing.model != baseline]
    return [baseline, ranked[0], ranked[-1]]


def candidates(document: Document) -> list[str]:
    """The chosen model, or else all but the baseline. Controls count only if there is nothing else."""
    if document.chosen:
        return [document.chosen.model]
    controls = {label for contrast in document.contrasts or [] for label in contrast.sides.get("control", ())}
    _, *others = document.models
    return [model for model in others if model not in controls] or others


def subject_of(document: Document) -> str:
    """The model that the verdict is about: the only candidate, or else the best model, which may be the baseline."""
    offered = candidates(document)
    if len(offered) == 1:
        return offered[0]
    return document.leaderboard[0].model if document.leaderboard else document.baseline


def is_correction(document: Document, label: str) -> bool:
    """Whether the model is the baseline with further patches. Only then are the two a "before" and an "after"."""
    baseline = document.models[document.baseline]
    model = document.models[label]
    earlier_patches = [patch["hash"] for patch in baseline["patches"]]
    patches = [patch["hash"] for patch in model["patches"]]
    if len(patches) <= len(earlier_patches) or patches[: len(earlier_patches)] != earlier_patches:
        return False
    return bool(model["base"] == baseline["base"] or model["parent"] == baseline["ref"])


def has_index(document: Document, label: str) -> bool:
    """Whether a search keeps this model's image embeddings. A log has none, nor has a model that writes."""
    return Ability.RANK in abilities_of(document.models[label]["family"])


def needs_new_index(document: Document, label: str) -> bool:
    """Whether the model embeds images differently from the baseline."""
    return bool(document.models[label]["image_tower"] != document.models[document.baseline]["image_tower"])
