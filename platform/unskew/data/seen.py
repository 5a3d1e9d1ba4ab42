"""What a model has been fitted or selected on, and so may not be judged on."""

from dataclasses import dataclass

from unskew.errors import InputError
from unskew.storage.hashing import digest_of


class SeenError(InputError):
    """A model has seen every item or prompt of a split, so nothing is left to judge it on."""


@dataclass(frozen=True)
class Exposure:
    """The items, concepts and prompts that a model has seen. `|` joins two of them."""

    images: frozenset[str] = frozenset()
    """The content hashes of the items. Those of texts are kept here too, as model folders store them."""
    concepts: frozenset[str] = frozenset()
    prompts: frozenset[str] = frozenset()
    """They are kept beside the concepts, because another file may list the same prompt under another concept."""
    names: frozenset[str] = frozenset()
    """The `name_key` of each item, since stored embeddings may later be audited with no files to hash."""

    def __or__(self, other: "Exposure") -> "Exposure":
        return Exposure(
            images=self.images | other.images,
            concepts=self.concepts | other.concepts,
            prompts=self.prompts | other.prompts,
            names=self.names | other.names,
        )

    def holds(self, content_hash: str, item_id: str) -> bool:
        """Whether the item was seen. Its id decides only if there was no file to hash, either then or now."""
        if content_hash in self.images:
            return True
        key = name_key(item_id)
        was_seen_without_file = key in self.images
        has_no_file_now = content_hash == key
        return was_seen_without_file or (has_no_file_now and key in self.names)

    @property
    def hash(self) -> str:
        return digest_of(sorted(self.images | self.names), sorted(self.concepts), sorted(self.prompts))


def name_key(name: str) -> str:
    """Stands in for the content hash of an image whose file is not at hand."""
    return digest_of("absent", name)
