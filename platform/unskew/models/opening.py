"""A model's parts, loaded for use."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from unskew.errors import InputError
from unskew.models.folder import Parts
from unskew.models.model import LANGUAGE, WRITERS, Base
from unskew.models.patches import Patch
from unskew.models.stored import StoredEmbeddings
from unskew.models.text_model import TextModel
from unskew.settings import Precision

if TYPE_CHECKING:
    from unskew.models.encoder import Encoder
    from unskew.models.generator import Generator
    from unskew.models.language import LanguageModel


def open_model(parts: Parts, typed_urls: Collection[str] = ()) -> "Encoder | StoredEmbeddings | TextModel":
    """`typed_urls` are those of the endpoints that the user named in this call, whose hosts may be sent the key."""
    if parts.base.family in LANGUAGE | WRITERS:
        return TextModel(parts.base, parts.patches, typed_urls)
    if parts.base.family == "generative":
        raise InputError(f"{parts.base.weights} writes text, and has no embeddings to give")
    if parts.base.family == "embeddings":
        return StoredEmbeddings(parts.base, parts.patches)
    from unskew.models.encoder import Encoder, best_device, load_adapter

    return Encoder(load_adapter(parts.base, best_device()), parts.patches)


def open_for_training(
    base: Base, patches: Sequence[Patch], precision: Precision
) -> "Encoder | Generator | LanguageModel":
    from unskew.models.encoder import Encoder, best_device, load_adapter
    from unskew.models.weights import wear

    if base.family in LANGUAGE:
        from unskew.models.language import LanguageModel

        wear((model := LanguageModel(base, best_device(), precision)).module, patches)
        return model
    if base.family != "generative":
        return Encoder(load_adapter(base, best_device()), patches, precision)
    from unskew.models.generator import Generator

    wear((generator := Generator(base, best_device(), precision, exact=True)).module, patches)
    return generator
