"""From what is asked of a model to the items that the cache holds, each under the key of its content."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unskew.compute import Ability, Needs, Pooling
from unskew.engine.cache.keys import Kind, question_key, request_key, text_key
from unskew.models.model import Model
from unskew.models.patches.kinds import route_texts, tower_patches, with_instructions

Request = tuple[Model, Needs]
COSTS = {"sentence": 4, "reply": 10}
"""Roughly what each kind of item costs, in embeddings of a short text."""
ROUND_IMAGES = 10_000_000
"""The driver keeps a record of each image that each tower has yet to encode. This many take about a gigabyte."""


def in_rounds(requests: Sequence[Request]) -> Iterator[list[Request]]:
    """Parts the requests, so that the driver's memory does not grow with a fleet. One model's stay together."""
    by_label: dict[str, list[Request]] = {}
    for model, needs in requests:
        by_label.setdefault(model.label, []).append((model, needs))
    current: list[Request] = []
    images = 0
    for of_model in by_label.values():
        added = max(len(needs.images) for _, needs in of_model)
        if current and images + added > ROUND_IMAGES:
            yield current
            current = []
            images = 0
        current += of_model
        images += added
    yield current


def text_kind(model: Model, pooling: Pooling) -> Kind:
    """Only a model of sentences can pool its tokens in more than one way."""
    return pooling if pooling != "mean" and model.can(Ability.SCORE_SENTENCES) else "text"


def answers_questions(model: Model, needs: Needs) -> bool:
    """Whether the model is asked the questions, in the place of the images and texts."""
    return bool(needs.questions) and model.can(Ability.SCORE_CONTINUATIONS)


def for_towers(requests: Sequence[Request]) -> Iterator[Request]:
    """The requests as the cache sees them: with only the patches that each item meets inside its tower."""
    for model, needs in map(_without_index, requests):
        asks = [with_instructions(model.patches, ask) for ask in needs.asks]
        yield replace(model, patches=tower_patches(model.patches)), replace(needs, texts=(), optional=(), asks=asks)
        if not model.can(Ability.EMBED_TEXTS):
            continue
        texts = [*needs.texts, *needs.optional]
        for patches, rows in route_texts(model.patches, texts):
            routed = Needs(texts=[texts[row] for row in rows], pooling=needs.pooling)
            yield replace(model, patches=patches), routed


def _without_index(request: Request) -> Request:
    """Leaves out the images that the model's index holds."""
    model, needs = request
    if model.index is None:
        return request
    rows = model.index.open().rows_of([image.id for image in needs.images])
    others = [image for image, row in zip(needs.images, rows, strict=True) if row < 0]
    return replace(model, index=None), replace(needs, images=others)


def items_of(model: Model, needs: Needs) -> dict[Kind, dict[str, str]]:
    """For each kind of work, the items by their keys. A model that is looked up has none to work out."""
    if model.runs_on in ("lookup", "log"):
        return {}
    if answers_questions(model, needs):
        return {"question": {question_key(question): json.dumps(question) for question in needs.questions}}
    return {
        "image": {image.hash: image.path for image in needs.images},
        text_kind(model, needs.pooling): {text_key(text): text for text in needs.texts},
        "sentence": {request_key(sentence): json.dumps(sentence) for sentence in needs.sentences},
        "reply": {request_key(ask): json.dumps(ask) for ask in needs.asks},
    }
