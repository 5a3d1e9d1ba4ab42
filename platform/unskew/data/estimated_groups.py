"""From an attribute's descriptions and a model's vectors to an estimator of its groups."""

from collections.abc import Callable, Sequence

from unskew.compute import Embeddings
from unskew.data.text.descriptions import Descriptions, PresenceDescriptions, descriptions_of
from unskew.metrics.estimation import Estimator, fit_estimator
from unskew.metrics.presence import Presence, PresenceTexts, fit_presence, presence_for_people

EmbedTexts = Callable[[Sequence[str]], Embeddings]


def estimator_of(described: Descriptions, images: Embeddings, embed: EmbedTexts) -> Estimator:
    """Fits to a random sample of a pool. The estimator's groups are in the order of `described.names`."""
    groups = {group: embed(described.groups[group]) for group in described.names}
    presence = fit_presence(images, _embedded(described.presence, embed))
    return fit_estimator(images, groups, presence, worded_alike=described.worded_alike)


def presence_texts() -> list[str]:
    return descriptions_of("gender").presence.texts


def presence_of(people: Embeddings, embed: EmbedTexts) -> Presence:
    """For a fit on real labels, whose images all show people. It embeds the `presence_texts`."""
    return presence_for_people(people, _embedded(descriptions_of("gender").presence, embed))


def _embedded(described: PresenceDescriptions, embed: EmbedTexts) -> PresenceTexts:
    vectors = embed(described.texts)

    def rows_of(texts: list[str]) -> Embeddings:
        return vectors[[described.texts.index(text) for text in texts]]

    return PresenceTexts(
        people=rows_of(described.people),
        alike=rows_of(described.alike),
        mixed=rows_of(described.mixed),
        nobody=rows_of(described.nobody),
        sides=rows_of(described.sides),
    )
