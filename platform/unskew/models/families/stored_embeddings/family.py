"""`embeddings:FOLDER`: a model that exists here only as the embeddings that it gave elsewhere."""

from collections.abc import Collection, Sequence

from unskew.compute import Ability
from unskew.models.families.stored_embeddings.lookup import IMAGES_FILE, TEXTS_FILE, StoredEmbeddings
from unskew.models.family import Family, Reference, Source
from unskew.models.files.hub import Files
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch


class StoredEmbeddingsFamily(Family):
    """Each of a base's two files stands for a tower.

    That of texts may be missing until a job has listed them, and that of images where an index takes its place.
    """

    name = "embeddings"
    description = "is a dual encoder"
    abilities = frozenset({Ability.EMBED_IMAGES, Ability.EMBED_TEXTS, Ability.RANK})
    scheme = "embeddings:"
    needs_scheme = True
    runs_on = "lookup"
    export_usage = "The original model is served elsewhere, so this folder holds no weights."

    def split(self, ref: str) -> Reference:
        return Reference(self.scheme, ref.removeprefix(self.scheme))

    def locate(self, source: Source) -> Base:
        source.refuse_processor()
        folder = source.ref.removeprefix(self.scheme)
        names = [IMAGES_FILE, TEXTS_FILE]
        return Base(self, Files.open(folder, names).having(names))

    def identify(self, base: Base) -> Identity:
        hashes = base.weights.hashes()
        return Identity(image=hashes.get(IMAGES_FILE, ""), text=hashes.get(TEXTS_FILE, ""))

    def lookup(self, base: Base, patches: Sequence[Patch]) -> StoredEmbeddings:
        return StoredEmbeddings(base, patches)

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> StoredEmbeddings:
        return self.lookup(base, patches)
