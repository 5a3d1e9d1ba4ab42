"""What a model has been fitted or selected on, and so may not be judged on."""

from dataclasses import dataclass

from unskew.errors import InputError
from unskew.storage.files import digest_of


class SeenError(InputError):
    """A model has learnt from all of it."""


@dataclass(frozen=True)
class Exposure:
    images: frozenset[str] = frozenset()
    """Content hashes."""
    concepts: frozenset[str] = frozenset()
    prompts: frozenset[str] = frozenset()
    """Kept beside the concepts, because another file may list the same prompt under another concept."""
    names: frozenset[str] = frozenset()
    """The `name_key` of each image. Stored embeddings may later be audited with no files to hash."""

    def __or__(self, other: "Exposure") -> "Exposure":
        return Exposure(
            images=self.images | other.images,
            concepts=self.concepts | other.concepts,
            prompts=self.prompts | other.prompts,
            names=self.names | other.names,
        )

    def holds(self, content: str, name: str) -> bool:
        """Whether it has the image with this hash and id. The id decides only if one side had no file."""
        if content in self.images:
            return True
        key = name_key(name)
        return key in self.images or (content == key and key in self.names)

    @property
    def hash(self) -> str:
        return digest_of(sorted(self.images | self.names), sorted(self.concepts), sorted(self.prompts))


def name_key(name: str) -> str:
    """Stands in for the content hash of an image whose file is not at hand."""
    return digest_of("absent", name)
