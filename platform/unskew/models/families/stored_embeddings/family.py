"""`embeddings:FOLDER`: a model that exists here only as the embeddings that it gave elsewhere."""

from collections.abc import Collection, Sequence
from pathlib import Path

from unskew.compute import Ability
from unskew.models.families.stored_embeddings.lookup import StoredEmbeddings
from unskew.models.family import Family, Reference, Source
from unskew.models.files.hub import Files, file_hash
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch

STORED_FILES = ("images.parquet", "texts.parquet")


class StoredEmbeddingsFamily(Family):
    """Each of a base's two files stands for a tower."""

    name = "embeddings"
    description = "is a dual encoder"
    abilities = frozenset({Ability.EMBED_IMAGES, Ability.EMBED_TEXTS, Ability.RANK})
    scheme = "embeddings:"
    needs_scheme = True
    runs_on = "lookup"
    export_usage = "The base is served elsewhere, so this folder holds no weights."

    def split(self, ref: str) -> Reference:
        return Reference(self.scheme, ref.removeprefix(self.scheme))

    def locate(self, source: Source) -> Base:
        source.refuse_processor()
        folder = source.ref.removeprefix(self.scheme)
        for name in STORED_FILES:
            Files.open(folder, [name])
        return Base(self, Files(Path(folder), STORED_FILES))

    def identify(self, base: Base) -> Identity:
        images, texts = base.weights.paths
        return Identity(image=file_hash(images), text=file_hash(texts))

    def lookup(self, base: Base, patches: Sequence[Patch]) -> StoredEmbeddings:
        return StoredEmbeddings(base, patches)

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> StoredEmbeddings:
        return self.lookup(base, patches)
