"""A model's parts, loaded for use."""

from typing import TYPE_CHECKING

from unskew.errors import InputError
from unskew.models.folder import Parts
from unskew.models.stored import StoredEmbeddings

if TYPE_CHECKING:
    from unskew.models.encoder import Encoder


def open_model(parts: Parts) -> "Encoder | StoredEmbeddings":
    if parts.base.family == "generative":
        raise InputError(f"{parts.base.weights} writes text, and has no embeddings to give")
    if parts.base.family == "embeddings":
        return StoredEmbeddings(parts.base, parts.patches)
    from unskew.models.encoder import Encoder, best_device, load_adapter

    return Encoder(load_adapter(parts.base, best_device()), parts.patches)
