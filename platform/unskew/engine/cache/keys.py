"""The cache's keys. A key holds all that changes the answer, and nothing else."""

from collections.abc import Sequence
from typing import Literal

from unskew.compute import Ask, Question, Sentence
from unskew.data.images.decoder import DECODER_VERSION
from unskew.data.text.built_in import word_lists_hash
from unskew.models.model import Model
from unskew.plugins import plugin_versions
from unskew.settings import Precision
from unskew.storage.hashing import digest, digest_of

Kind = Literal["image", "text", "question", "first", "last", "sentence", "reply"]
"""What a model is asked for. An item is an image's path, a text, or as JSON a Question, a Sentence or an Ask.

`first` and `last` are texts that a language model pools so. A question or a sentence gets its log-probabilities.
"""
REPLY_VERSION = 2
"""It rises when the same request would give another reply, as when a model's thinking is treated otherwise."""


def text_key(text: str) -> str:
    return digest(text.encode())


def question_key(question: Question) -> str:
    """It starts with the image's key, so that all that was asked about an image can be deleted from the cache."""
    return f"{question.image.hash}:{digest_of(question.start, question.options)}"


def request_key(request: Sentence | Ask) -> str:
    """It starts with the text's key, for the same reason."""
    text, *settings = request
    return f"{text_key(str(text))}:{digest_of(settings)}"


def tower_key(model: Model, kind: Kind, precision: Precision, questions: Sequence[Question] = ()) -> str:
    """Names the folder that holds a model's answers of one kind. Models that share a tower share it."""
    if kind == "image":
        of_index = [model.index.key] if model.index else []
        return digest_of(model.key("image", precision), DECODER_VERSION, *of_index)
    if kind == "text":
        return digest_of(model.key("text", precision), None)
    if kind == "question":  # a shard's rows are of one width
        widths = [len(question.options) for question in questions[:1]]
        return digest_of(tower_key(model, "image", precision), widths)
    if model.runs_on == "endpoint":  # the job's precision does not reach it
        precision = "float32"
    if kind == "reply":
        return digest_of(model.key("text", precision), kind, REPLY_VERSION)
    return digest_of(model.key("text", precision), kind)


def fit_key(model: Model, precision: Precision, key: str) -> str:
    """Names a fit. `key` is the method's or benchmark's, and hashes all else that shapes it."""
    towers = tower_key(model, "image", precision), tower_key(model, "text", precision)
    return f"{base_prefix(model)}-{digest_of(model.hash, *towers, key, extensions_hash())}"


def base_prefix(model: Model) -> str:
    """It starts the names of all fits on the model's base."""
    return digest_of(model.identity.image, model.identity.text)[:12]


def extensions_hash() -> str:
    """Hashes what can change a fit or a score with no change to a job or to unskew's code."""
    return digest_of(word_lists_hash(), plugin_versions())
