"""A model's parts, loaded for use."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from unskew.errors import InputError
from unskew.models.families.stored_embeddings.lookup import StoredEmbeddings
from unskew.models.folder import Parts
from unskew.models.model import LANGUAGE, WRITERS, Base
from unskew.models.patches.kinds import Patch
from unskew.models.runtime.text_model import TextModel
from unskew.settings import Precision

if TYPE_CHECKING:
    from unskew.models.families.generative.generator import Generator
    from unskew.models.families.language.model import LanguageModel
    from unskew.models.runtime.encoder import Encoder


def open_model(parts: Parts, typed_urls: Collection[str] = ()) -> "Encoder | StoredEmbeddings | TextModel":
    """`typed_urls` are those of the endpoints that the user named in this call, whose hosts may be sent the key."""
    if parts.base.family in LANGUAGE | WRITERS:
        return TextModel(parts.base, parts.patches, typed_urls)
    if parts.base.family == "generative":
        raise InputError(f"{parts.base.weights} writes text, and has no embeddings to give")
    if parts.base.family == "embeddings":
        return StoredEmbeddings(parts.base, parts.patches)
    from unskew.models.runtime.encoder import Encoder, best_device, load_adapter

    return Encoder(load_adapter(parts.base, best_device()), parts.patches)


def open_for_training(
    base: Base, patches: Sequence[Patch], precision: Precision
) -> "Encoder | Generator | LanguageModel":
    from unskew.models.patches.apply import wear
    from unskew.models.runtime.encoder import Encoder, best_device, load_adapter

    if base.family in LANGUAGE:
        from unskew.models.families.language.model import LanguageModel

        wear((model := LanguageModel(base, best_device(), precision)).module, patches)
        return model
    if base.family != "generative":
        return Encoder(load_adapter(base, best_device()), patches, precision)
    from unskew.models.families.generative.generator import Generator

    wear((generator := Generator(base, best_device(), precision, exact=True)).module, patches)
    return generator
