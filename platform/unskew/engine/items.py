"""From what is asked of a model to the items that the cache holds, each under the key of its content."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unskew.compute import Ask, Needs, Pooling, Question, Sentence
from unskew.engine.worker import Kind
from unskew.models.model import LANGUAGE, Model
from unskew.models.patches.kinds import inside, instructed, routes
from unskew.storage.files import digest, digest_of

Request = tuple[Model, Needs]
COSTS = {"sentence": 4, "reply": 10}
"""Roughly, in embeddings of a short text."""


def text_key(text: str) -> str:
    return digest(text.encode())


def question_key(question: Question) -> str:
    """It starts with the image's own key, so that the image can be deleted from the cache."""
    return f"{question.image.hash}:{digest_of(question.start, question.options)}"


def longer_key(item: Sentence | Ask) -> str:
    return f"{text_key(item[0])}:{digest_of(item[1:])}"


def text_kind(model: Model, pooling: Pooling) -> Kind:
    return pooling if model.base.family in LANGUAGE and pooling != "mean" else "text"


def for_towers(requests: Sequence[Request]) -> Iterator[Request]:
    """As the cache sees them: with only the patches that each item meets inside its tower."""
    for model, needs in requests:
        asks = [instructed(model.patches, ask) for ask in needs.asks]
        yield replace(model, patches=inside(model.patches)), replace(needs, texts=(), optional=(), asks=asks)
        texts = [*needs.texts, *needs.optional]
        for patches, rows in routes(model.patches, texts) if model.base.family != "generative" else ():
            yield replace(model, patches=patches), Needs(texts=[texts[row] for row in rows], pooling=needs.pooling)


def items_of(model: Model, needs: Needs) -> dict[Kind, dict[str, str]]:
    if model.base.family == "embeddings":
        return {}
    if model.base.family == "generative" and needs.questions:
        return {"question": {question_key(question): json.dumps(question) for question in needs.questions}}
    return {
        "image": {image.hash: image.path for image in needs.images},
        text_kind(model, needs.pooling): {text_key(text): text for text in needs.texts},
        "sentence": {longer_key(own): json.dumps(own) for own in needs.sentences},
        "reply": {longer_key(own): json.dumps(own) for own in needs.asks},
    }
